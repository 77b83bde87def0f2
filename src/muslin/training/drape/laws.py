"""The data sets that the fill model learns from, and the two laws that are fitted to them.

One law estimates a picture's scale, and the other a bending length from the drape coefficient.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from muslin.drape import stiffness
from muslin.drape.dataset import DataSet, Design, make_dataset
from muslin.drape.indicators import centred_radii
from muslin.drape.outline import scale
from muslin.drape.outline.silhouette import find_silhouette
from muslin.drape.tester import Tester, drape_coefficient
from muslin.errors import MuslinError
from muslin.tables import read_table

# The specimen's and the disk's diameters, the fabrics, and the drapes of each.
_SETS = (
    (300, 180, 300, 6),
    (240, 120, 120, 4),
    (240, 180, 60, 4),
    (360, 180, 40, 4),
    (270, 180, 80, 2),
    (300, 250, 40, 2),
    (240, 100, 60, 2),
    (180, 60, 60, 2),
)
# Beyond these drape coefficients a drape hardly changes with the bending length.
_LIMPEST, _STIFFEST = 0.02, 0.97
_RIDGE = 1e-4


@dataclass(frozen=True)
class Sample:
    train: bool
    tester: Tester
    bending_length_mm: float
    coefficient: float
    radii_mm: np.ndarray


def data_sets(folder: Path) -> list[DataSet]:
    """Simulate them, or finish them, each in a subfolder."""
    return [
        make_dataset(
            folder / f"{specimen}-{disk}", Design(Tester(specimen, disk), fabrics, drapes, turns=0, seed=seed)
        )
        for seed, (specimen, disk, fabrics, drapes) in enumerate(_SETS, 1)
    ]


def samples_of(data: DataSet) -> Iterator[Sample]:
    table = read_table(data.folder / "fabrics.csv", ("fabric", "bending_length_mm"))
    lengths = {table.text(row, "fabric"): table.number(row, "bending_length_mm") for row in table.rows}
    for pair in data.pairs:
        try:
            shadow = find_silhouette(data.folder / pair.picture("silhouettes"), data.tester)
        except MuslinError as error:
            print(f"{data.folder}: {pair.name}: {error}")
            continue
        coefficient, radii_mm = drape_coefficient(shadow.area_mm2, data.tester), centred_radii(shadow, 360)
        yield Sample(pair.split == "train", data.tester, lengths[pair.fabric], coefficient, radii_mm)


def fit_laws(samples: Sequence[Sample]) -> dict[str, np.ndarray]:
    """Their entries of fitted.json, from the training split."""
    samples = [one for one in samples if one.train]
    # The radii are in millimetres, so the true scale is 1.
    above_bound = [-np.log(scale.scale_bounds(one.radii_mm, one.tester)[0]) for one in samples]
    scale_weights = _ridge([scale.scale_terms(one.radii_mm, one.tester) for one in samples], above_bound)

    samples = [one for one in samples if _LIMPEST < one.coefficient < _STIFFEST]
    logs = [np.log(one.bending_length_mm / one.tester.overhang_mm) for one in samples]
    ratios = [one.tester.disk_mm / one.tester.specimen_mm for one in samples]
    return {
        "scale": scale_weights,
        "bending": _ridge([stiffness.bending_terms(one.coefficient, one.tester) for one in samples], logs),
        "tester_ratios": np.array([min(ratios), max(ratios)]),
        "coefficients": np.array([min(one.coefficient for one in samples), _STIFFEST]),
    }


def _ridge(rows: list[np.ndarray], values: list[float]) -> np.ndarray:
    terms = np.array(rows)
    return np.linalg.solve(terms.T @ terms + _RIDGE * np.eye(terms.shape[1]), terms.T @ values)


def error_table(samples: Sequence[Sample]) -> str:
    """Each tester's mean errors on the fabrics that were not fitted, in Markdown."""
    rows = ["| Tester | Drapes | Scale error | Bending length error |", "|---|---|---|---|"]
    for tester in dict.fromkeys(one.tester for one in samples):
        group = [one for one in samples if one.tester == tester and not one.train]
        scales = [abs(scale.estimate_scale(one.radii_mm, tester) - 1) for one in group]
        lengths = [
            abs(estimate / one.bending_length_mm - 1)
            for one in group
            if (estimate := stiffness.bending_length_mm(one.coefficient, tester)[0])
        ]
        sizes = f"{tester.specimen_mm:g}/{tester.disk_mm:g}"
        rows.append(f"| {sizes} | {len(group)} | {np.mean(scales):.1%} | {np.mean(lengths):.1%} |")
    return "\n".join(rows)
