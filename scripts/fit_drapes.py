"""Fit the scale estimate, the bending-length law and the fabric descriptor to simulated drapes.

python scripts/fit_drapes.py DATA_SET...

Each is a folder from `muslin dataset`. The training split is fitted, and the other two are scored.
Libraries hold descriptors, so change DESCRIPTOR in drape/describe.py whenever the fit changes.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from muslin.drape import fitted, polygon, stiffness
from muslin.drape.dataset import read_dataset
from muslin.drape.describe import hem_statistics
from muslin.drape.indicators import centred_radii
from muslin.drape.outline import scale
from muslin.drape.outline.silhouette import Silhouette, find_silhouette
from muslin.drape.tester import Tester, drape_coefficient
from muslin.errors import MuslinError
from muslin.files import write_bytes
from muslin.tables import read_table

# Specimens cut from one fabric differ in bending length by about this share; simulated repeats do not.
SPECIMEN_SCATTER = 0.04
DIAGONAL_SHARE = 0.03
# A library's own pictures are alike, so it cannot learn to ignore pixel steps. The fit overweights them.
PIXEL_STEP_WEIGHT = 8
STIFFEST = 0.97


@dataclass
class Drape:
    fabric: str
    train: bool
    tester: Tester
    bending_length_mm: float
    coefficient: float
    radii_mm: np.ndarray
    statistics: np.ndarray
    shadow: Silhouette


def read(folder):
    data = read_dataset(folder)
    table = read_table(data.folder / "fabrics.csv", ("fabric", "bending_length_mm"))
    lengths = {table.text(row, "fabric"): table.number(row, "bending_length_mm") for row in table.rows}
    for pair in data.pairs:
        try:
            shadow = find_silhouette(data.folder / pair.picture("silhouettes"), data.tester)
        except MuslinError as error:
            print(f"{folder}: {pair.name}: {error}")
            continue
        coefficient = drape_coefficient(shadow.area_mm2, data.tester)
        measured = (coefficient, centred_radii(shadow, 360), hem_statistics(shadow), shadow)
        yield Drape(pair.fabric, pair.split == "train", data.tester, lengths[pair.fabric], *measured)


def regress(terms, values, ridge):
    terms = np.array(terms)
    return np.linalg.solve(terms.T @ terms + ridge * np.eye(terms.shape[1]), terms.T @ values)


def fit_scale(drapes):
    # The radii are in millimetres, so the true scale is 1.
    above_bound = [-np.log(scale.scale_bounds(d.radii_mm, d.tester)[0]) for d in drapes]
    return {"scale": regress([scale.scale_terms(d.radii_mm, d.tester) for d in drapes], above_bound, 1e-4)}


def fit_bending(drapes):
    drapes = [d for d in drapes if 0.02 < d.coefficient < STIFFEST]
    terms = np.array([stiffness.bending_terms(d.coefficient, d.tester) for d in drapes])
    logs = np.log([d.bending_length_mm / d.tester.overhang_mm for d in drapes])
    weights = regress(terms, logs, 1e-4)
    ratios = [d.tester.disk_mm / d.tester.specimen_mm for d in drapes]
    return {
        "bending": weights,
        "bending_interval": np.exp(np.quantile(logs - terms @ weights, (0.05, 0.95))),
        "tester_ratios": np.array([min(ratios), max(ratios)]),
        "coefficients": np.array([min(d.coefficient for d in drapes), STIFFEST]),
    }


def effect_of_pixel_steps(shadow):
    """How the statistics differ between a picture with hard pixels and one with soft edges."""
    soft = replace(shadow, outline=polygon.smoothed(shadow.outline, 2)).coverage()
    hard, smooth = (hem_statistics(find_silhouette(picture, shadow.tester)) for picture in (soft > 0.5, soft))
    return hard - smooth


def fit_descriptor(drapes):
    by_tester = defaultdict(lambda: defaultdict(list))
    for drape in drapes:
        by_tester[drape.tester][drape.fabric].append(drape)
    scatter, repeats = 0, 0
    for fabrics in by_tester.values():
        means = np.array([np.mean([d.statistics for d in group], axis=0) for group in fabrics.values()])
        logs = np.log([group[0].bending_length_mm for group in fabrics.values()])
        trend = np.polynomial.polynomial.polyder(np.polynomial.polynomial.polyfit(logs, means, 4))
        for group, mean, log in zip(fabrics.values(), means, logs, strict=True):
            residuals = np.array([d.statistics for d in group]) - mean
            drift = SPECIMEN_SCATTER * np.polynomial.polynomial.polyval(log, trend)
            scatter += residuals.T @ residuals + (len(group) - 1) * np.outer(drift, drift)
            repeats += len(group) - 1
    within = (scatter + DIAGONAL_SHARE * np.diag(np.diag(scatter))) / repeats
    steps = np.array([effect_of_pixel_steps(drape.shadow) for drape in drapes[::10]])
    within += PIXEL_STEP_WEIGHT * steps.T @ steps / len(steps)
    return {
        "descriptor_mean": np.mean([d.statistics for d in drapes], axis=0),
        "descriptor_whitening": np.linalg.inv(np.linalg.cholesky(within)).T,
    }


def report(drapes):
    print("| Tester | Drapes | Scale error | Bending length error | Within the interval |")
    print("|---|---|---|---|---|")
    for tester in dict.fromkeys(d.tester for d in drapes):
        group = [d for d in drapes if d.tester == tester]
        scales = [abs(scale.estimate_scale(d.radii_mm, tester) - 1) for d in group]
        found = [(d.bending_length_mm, *stiffness.bending_length_mm(d.coefficient, tester)) for d in group]
        errors = [abs(estimate / true - 1) for true, estimate, _, _ in found if estimate]
        held = [(low or 0) <= true <= (high or np.inf) for true, _, low, high in found]
        print(
            f"| {tester.specimen_mm:g}/{tester.disk_mm:g} | {len(group)} | {np.mean(scales):.1%} "
            f"| {np.mean(errors):.1%} | {np.mean(held):.0%} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_sets", nargs="+")
    drapes = [drape for folder in parser.parse_args().data_sets for drape in read(folder)]
    training = [drape for drape in drapes if drape.train]
    results = fit_scale(training) | fit_bending(training) | fit_descriptor(training)
    rows = (
        f"{json.dumps(name)}: {json.dumps(np.round(values, 5).tolist())}" for name, values in results.items()
    )
    write_bytes(fitted.PATH, ("{\n" + ",\n".join(rows) + "\n}\n").encode())
    report([drape for drape in drapes if not drape.train])


if __name__ == "__main__":
    main()
