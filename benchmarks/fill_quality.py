"""Fill beside the baselines and any other models, on a data set's test split or on the real silhouettes.

Usage: python benchmarks/fill_quality.py DRAPES|DATA [--model NAME=FILE]... [--clean] [--limit N]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from muslin.drape.baselines import straight_skirt, two_tone
from muslin.drape.dataset import read_dataset
from muslin.drape.fill import fill
from muslin.drape.mesh import Mesh, read_mesh
from muslin.drape.outline.silhouette import find_silhouette
from muslin.drape.render import TopView, top_view
from muslin.drape.skirt import Filled
from muslin.drape.tester import Tester, drape_coefficient
from muslin.model import load_model
from muslin.pictures import read_grey, write_picture
from muslin.pictures.sheet import contact_sheet
from muslin.quality.scores import cosine, skirt_correlation, skirt_error
from muslin.tasks import translate

BANDS = (0.3, 0.5, 0.7, 0.85)
# As measured on the real silhouettes, for a 300 mm specimen.
CENTRE_ERROR_MM = 1.8
EDGE_ERROR_MM = 0.35


@dataclass(frozen=True)
class Case:
    picture: np.ndarray
    tester: Tester
    truth: TopView
    centre: np.ndarray

    def skirt(self, from_mm: float = 0) -> np.ndarray:
        y, x = np.indices(self.picture.shape)
        radii_mm = np.hypot(x - self.centre[0], y - self.centre[1]) * self.tester.mm_per_pixel
        return self.truth.mask & (radii_mm > self.tester.disk_radius_mm + from_mm)


def photographed(mesh: Mesh, tester: Tester, size: tuple[int, int], rng: np.random.Generator) -> Case:
    """A black-on-white JPEG with a ragged edge, of a drape that stands off the picture's centre."""
    pixels_per_mm = tester.specimen_mm / 300 / tester.mm_per_pixel
    centre = (np.array(size) - 1) / 2 + rng.normal(0, CENTRE_ERROR_MM * pixels_per_mm, 2)
    large = (3 * size[0], 3 * size[1])
    mask = top_view(mesh, large, tester.mm_per_pixel / 3, tuple(3 * centre + 1)).binary
    shifts = cv2.resize(
        rng.normal(size=(size[1] // 5, size[0] // 5, 2)), large, interpolation=cv2.INTER_CUBIC
    )
    places = (
        np.dstack(np.indices(mask.shape)[::-1]) + shifts * 3 * EDGE_ERROR_MM * pixels_per_mm / shifts.std()
    )
    ragged = cv2.remap(mask, places.astype(np.float32), None, cv2.INTER_LINEAR)
    grey = 255 - cv2.resize(ragged, size, interpolation=cv2.INTER_AREA)
    picture = read_grey(cv2.imencode(".jpg", grey, (cv2.IMWRITE_JPEG_QUALITY, 75))[1].tobytes())
    return Case(picture, tester, top_view(mesh, size, tester.mm_per_pixel, tuple(centre)), centre)


def simulated_cases(folder: Path, clean: bool = False, limit: int | None = None) -> Iterator[Case]:
    dataset, rng = read_dataset(folder), np.random.default_rng(0)
    pairs = [pair for pair in dataset.pairs if pair.split == "test"]
    for index in rng.permutation(len(pairs))[:limit]:
        mesh = dataset.mesh(pairs[index])
        if clean:
            view = top_view(mesh, dataset.size, dataset.tester.mm_per_pixel)
            yield Case(view.binary, dataset.tester, view, (np.array(dataset.size) - 1) / 2)
        else:
            yield photographed(mesh, dataset.tester, dataset.size, rng)


def real_cases(data: Path) -> Iterator[Case]:
    tester = Tester(mm_per_pixel=1.396)
    for path in sorted((data / "cusick/meshes").glob("*/*.obj")):
        picture = read_grey(data / "cusick/silhouettes" / path.parent.name / f"{path.stem}.jpg")
        yield Case(picture, tester, top_view(read_mesh(path), (256, 256), 1.396), np.array([127.5, 127.5]))


def results(case: Case, models: dict[str, str]) -> dict[str, Filled | np.ndarray]:
    silhouette = find_silhouette(case.picture, case.tester)
    # Models from picture to picture get the cleaned silhouette, as they saw it in training.
    binary = (silhouette.coverage() >= 0.5) * np.uint8(255)
    made = {
        "silhouette": binary,
        "two-tone": two_tone(silhouette),
        "straight skirt": straight_skirt(silhouette),
    }
    for name, path in models.items():
        model = load_model(path)
        made[name] = (
            fill(silhouette, model=model)
            if model.card.task == "fill"
            else read_grey(translate(binary, model))
        )
    made["shipped"] = fill(silhouette)
    made["shipped, no scale"] = fill(case.picture, replace(case.tester, mm_per_pixel=None))
    return made


def report(cases: Iterator[Case], models: dict[str, str], sheet: Path | None = None) -> None:
    scores, coefficients, rows, away = defaultdict(list), [], [], []
    for case in cases:
        skirt, target, made = case.skirt(), case.truth.shaded, results(case, models)
        coefficients.append(
            drape_coefficient(case.truth.mask.sum() * case.tester.mm_per_pixel**2, case.tester)
        )
        for name, result in made.items():
            picture = np.asarray(result)
            has_height = isinstance(result, Filled)
            height = np.abs(result.height_mm - case.truth.height_mm)[skirt].mean() if has_height else np.nan
            on_skirt = skirt_error(picture, target, skirt), skirt_correlation(picture, target, skirt)
            scores[name].append((cosine(picture, target), *on_skirt, height))
        shipped = np.asarray(made["shipped"])
        if (outer := case.skirt(10) & (shipped > 0)).any():
            away.append(skirt_correlation(shipped, target, outer))
        if len(rows) < 8:
            rows.append([*map(np.asarray, made.values()), target])
    bands = np.digitize(coefficients, BANDS)
    print(f"{len(bands)} drapes; {np.bincount(bands)} in the bands of drape coefficient split at {BANDS}")
    print(
        "method | cosine | its variance | skirt error | skirt correlation | height mm | skirt error by band"
    )
    for name, values in scores.items():
        table = np.array(values)
        mean = table.mean(axis=0)
        by_band = " ".join(f"{table[bands == band, 1].mean():.1f}" for band in np.unique(bands))
        figures = f"{mean[0]:.4f} | {table[:, 0].var():.1e} | {mean[1]:.2f} | {mean[2]:.3f} | {mean[3]:.2f}"
        print(f"{name} | {figures} | {by_band}")
    print(f"shipped: skirt correlation from 10 mm outside the disk: {np.mean(away):.3f}")
    if sheet:
        write_picture(sheet, contact_sheet(rows, (200, 200), [*scores, "truth"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", action="append", default=[], metavar="NAME=FILE")
    parser.add_argument("--clean", action="store_true", help="Use the rendered silhouettes as they are.")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--sheet", type=Path)
    args = parser.parse_args()
    is_real = (args.folder / "cusick").is_dir()
    report(
        real_cases(args.folder) if is_real else simulated_cases(args.folder, args.clean, args.limit),
        dict(model.split("=", 1) for model in args.model),
        args.sheet,
    )
