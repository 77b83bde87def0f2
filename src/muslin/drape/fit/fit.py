"""Fit a fabric to its captures, and show its simulated drapes beside them."""

import math
import os
from collections import defaultdict
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from muslin.batch import Line, as_lines, run_resumable
from muslin.drape import polygon
from muslin.drape.anisotropy import directional_features, stiffest_direction_deg
from muslin.drape.captures import Paths, Progress, find_captures, no_progress, place_of_input, shown
from muslin.drape.fill import fill
from muslin.drape.fit.inference import fabric_of, infer, simulated_range
from muslin.drape.measure import DrapeSource, measure
from muslin.drape.outline.silhouette import Silhouette, joined
from muslin.drape.render import picture_scale, top_view
from muslin.drape.simulate import Fabric, simulate
from muslin.drape.simulate.fabric import GRAVITY
from muslin.drape.stiffness import interval_factors
from muslin.drape.tester import CUSICK, Tester, drape_coefficient
from muslin.errors import MuslinError, UsageError, naming
from muslin.files import DEFAULT_OUTPUT, PICTURE_OUTPUT_SUFFIXES, Input, plan_outputs
from muslin.pictures import write_picture
from muslin.pictures.sheet import contact_sheet

# Instruments were compared with the length from the drape coefficient. Real fits lie this far from it.
_REAL_CLOTH_ERROR = 0.08
_SHOWN = 3
_TILE = (300, 300)
_NO_WARP = (
    "the warp's direction is not known, so the captures are taken to lie alike and the stiffer direction is "
    "called the warp. Give `warp_angle`, or use the cover disk."
)


@dataclass(frozen=True)
class Fit:
    """The elastic sheet that drapes as the specimen does."""

    fabric: Fabric
    """Ready for `simulate`. The drape says little of its bias, shear and stretch."""
    errors: tuple[float, float]
    """The standard errors of the warp's and the weft's lengths that the captures leave, as shares."""
    weight_gsm: float | None
    note: str | None
    captures: tuple[Silhouette, ...] = field(repr=False, compare=False)
    """Each with the warp's angle that was used."""

    @property
    def bending_length_warp_mm(self) -> float:
        """The bending length along the warp."""
        return self.fabric.bending_lengths_mm[0]

    @property
    def bending_length_weft_mm(self) -> float:
        """The bending length along the weft."""
        return self.fabric.bending_lengths_mm[1]

    def as_line(self) -> Line:
        """Ready for JSON. The intervals are meant to hold 90% of instruments' readings of real cloth."""
        line: Line = {"captures": len(self.captures)}
        for yarn, length_mm, error in zip(
            ("warp", "weft"), self.fabric.bending_lengths_mm, self.errors, strict=False
        ):
            low, high = interval_factors(math.hypot(error, _REAL_CLOTH_ERROR))
            line[f"bending_length_{yarn}_error_mm"] = length_mm * error
            for end, factor in (("", 1), ("_low", low), ("_high", high)):
                line[f"bending_length_{yarn}{end}_mm"] = length_mm * factor
                if self.weight_gsm:
                    line[f"rigidity_{yarn}{end}_unm"] = (
                        self.weight_gsm * GRAVITY * (length_mm * factor / 100) ** 3
                    )
        tester = self.captures[0].tester
        line["drape_coefficient"] = np.mean(
            [drape_coefficient(one.area_mm2, tester) for one in self.captures]
        )
        line |= {"specimen_mm": tester.specimen_mm, "disk_mm": tester.disk_mm}
        line = {
            key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in line.items()
        }
        return line | ({"note": self.note} if self.note else {})

    @cached_property
    def picture(self) -> np.ndarray:
        """RGB: up to three captures, filled, each beside a simulated drape. The warp runs across."""
        tester = self.captures[0].tester.at_scale(None)
        scale = picture_scale(tester, _TILE)
        rows = []
        for seed, capture in enumerate(self.captures[:_SHOWN]):
            outline_mm = polygon.turned(capture.outline_mm, -(capture.warp_angle_deg or 0))
            real = fill(Silhouette.from_outline(outline_mm, tester.at_scale(scale))).picture
            simulated = top_view(simulate(self.fabric, tester, seed), real.shape[::-1], scale).shaded
            rows.append([real, simulated])
        lengths = f"{self.bending_length_warp_mm:.1f}/{self.bending_length_weft_mm:.1f} mm"
        return contact_sheet(rows, _TILE, ["Captured, warp across", f"Simulated, {lengths}"])


def fit(
    captures: DrapeSource | Iterable[DrapeSource],
    tester: Tester = CUSICK,
    warp_angle: float | None = None,
    weight: float | None = None,
) -> Fit:
    """A fabric's bending lengths in warp and weft, from captures of it, or from their folder. Six are enough.

    `warp_angle` is in degrees anticlockwise from the picture's right; a cover disk's own arrow outranks it.
    `weight`, in g/m2, adds the rigidities.
    """
    _check_options(tester, warp_angle, weight)
    if isinstance(captures, str | os.PathLike):
        captures = [item.path for item in find_captures([captures])]
    elif isinstance(captures, bytes | np.ndarray) or not isinstance(captures, Iterable):
        captures = [captures]
    hems = []
    for number, source in enumerate(captures, 1):
        with naming(source if isinstance(source, str | os.PathLike) else f"capture {number}"):
            hems.append(_hem(source, tester))
    if not hems:
        raise UsageError("there are no captures. Give at least one; six are enough.")
    unmarked = [hem for hem in hems if hem.warp_angle_deg is None]
    notes = list(dict.fromkeys(hem.note for hem in hems if hem.note))
    if unmarked and warp_angle is None:
        warp_angle = stiffest_direction_deg(hem.outline_mm for hem in unmarked)
        notes.append(_NO_WARP)
    hems = [replace(hem, warp_angle_deg=warp_angle) if hem in unmarked else hem for hem in hems]

    features = np.array(
        [directional_features(hem.outline_mm, hem.warp_angle_deg or 0, tester) for hem in hems]
    )
    limpest, stiffest = simulated_range(tester) or (0, 1)
    if not limpest <= features[:, 0].mean() <= stiffest:
        state, size = (
            ("hangs straight down", "smaller") if features[:, 0].mean() < limpest else ("lies flat", "larger")
        )
        raise MuslinError(f"the fabric all but {state}, which hides its stiffness. Cut a {size} specimen.")
    parameters, covariance = infer(features, tester)
    to_lengths = np.array([[1, 0.5], [1, -0.5]])
    warp_error, weft_error = np.sqrt(np.diag(to_lengths @ covariance[:2, :2] @ to_lengths.T)).tolist()
    fabric = fabric_of(parameters, tester, weight or Fabric.weight_gsm)
    return Fit(fabric, (warp_error, weft_error), weight, joined(notes), tuple(hems))


def fit_files(
    paths: Paths,
    tester: Tester = CUSICK,
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
    *,
    warp_angle: float | None = None,
    weight: float | None = None,
    references: Paths = (),
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Generator[Line]:
    """Fit each fabric's folder as the command does, with a line and a picture.

    A capture that fails gets a line of its own, and the fit goes on without it.
    """
    _check_options(tester, warp_angle, weight)
    by_folder = defaultdict(list)
    for item in find_captures(paths, references, Path(output)):
        by_folder[place_of_input(item).fabric].append(item.path)
    folders = [Input(Path(shown(folder)), Path(f"{folder.name}-fit.png")) for folder in by_folder]
    jobs = list(
        zip(by_folder.values(), plan_outputs(folders, Path(output), PICTURE_OUTPUT_SUFFIXES), strict=True)
    )
    work = partial(_fit_folder, tester=tester, warp_angle=warp_angle, weight=weight)
    names = [folder.path for folder in folders]
    with closing(run_resumable(work, jobs, names, workers=workers)) as outcomes:
        for name, outcome in zip(names, progress(outcomes, len(jobs)), strict=True):
            yield from as_lines(name, outcome)


def _fit_folder(
    job: tuple[list[Path], Path], tester: Tester, warp_angle: float | None, weight: float | None
) -> list[Line]:
    paths, picture = job
    hems, failed = [], []
    for path in paths:
        try:
            hems.append(_hem(path, tester))
        except MuslinError as error:
            failed.append({"input": str(path), "error": str(error)})
    if not hems:
        return failed
    found = fit(hems, tester, warp_angle, weight)
    try:
        write_picture(picture, found.picture)
    except MuslinError as error:
        # A fabric may be too limp to simulate, and its lengths still stand.
        note = joined([text for text in (found.note, f"no simulated drape is shown: {error}") if text])
        return [*failed, {**found.as_line(), "note": note}]
    return [*failed, {**found.as_line(), "output": str(picture)}]


def _check_options(tester: Tester, warp_angle: float | None, weight: float | None) -> None:
    if warp_angle is not None and not math.isfinite(warp_angle):
        raise UsageError(f"`warp_angle={warp_angle}`: give degrees, anticlockwise from the picture's right.")
    if weight is not None and not 5 <= weight <= 5000:
        raise UsageError(f"`weight={weight:g}`: give the fabric's weight in g/m2, such as 180.")
    if simulated_range(tester) is None:
        raise UsageError(
            f"no fabric has been simulated on a tester like {tester.specimen_mm:g}/{tester.disk_mm:g}. "
            "Use a disk of 0.42 to 0.8 of the specimen's diameter."
        )


def _hem(source: DrapeSource, tester: Tester) -> Silhouette:
    silhouette = measure(source, tester).silhouette
    if not silhouette.scale_known:
        raise MuslinError(silhouette.note_with("no length can be fitted."))
    return silhouette
