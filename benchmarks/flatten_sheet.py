"""Flatten 60 unpicked photos for judging at full size, and hold the confidence against the verdicts on them.

They are 20 each, evenly spaced, of the shop's styles, the retailers' reported half and the street test split.
flatten_verdicts.csv holds a model's verdicts on the shipped weights' results.

Usage: python benchmarks/flatten_sheet.py DATA FOLDER
"""

import csv
import sys
from pathlib import Path

import numpy as np
from flatten_retail import products, with_a_front

import muslin
from muslin.pictures import read_rgb, write_picture
from muslin.pictures.sheet import contact_sheet

EACH = 20
BANDS = (0, 0.4, 0.6, 0.8, 1.001)


def photos(data):
    styles = {path.name.split("-")[0]: path for path in sorted(data.glob("shop/media/**/*_main.jpg"))}
    retail = [row["folder"] / "front.jpg" for row in with_a_front(products(data), "report")]
    for paths in (list(styles.values())[::2], retail, sorted(data.glob("parsing/photo/*1.jpg"))):
        yield from (paths[index] for index in np.linspace(0, len(paths) - 1, EACH).astype(int))


def main(data, folder):
    confidences = {}
    for number, path in enumerate(photos(data)):
        try:
            result = muslin.flatten(path)
        except muslin.MuslinError:
            result = None
        confidences[path.relative_to(data).as_posix()] = result.confidence if result else 0
        pair = [read_rgb(path), *([result.picture] if result else [])]
        write_picture(folder / f"{number:02}.png", contact_sheet([pair], (768, 1024)))
    with Path(__file__).with_name("flatten_verdicts.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    confidence, fit = np.array([(confidences[row["photo"]], row["fit"] == "yes") for row in rows]).T
    print(f"fit to publish: {fit.sum():.0f} of {len(fit)}; by source {fit.reshape(-1, EACH).sum(axis=1)}")
    for band in range(1, len(BANDS)):
        if (within := np.digitize(confidence, BANDS) == band).any():
            print(
                f"confidence from {BANDS[band - 1]}: mean {confidence[within].mean():.2f},",
                f"{fit[within].sum():.0f} of {within.sum()} fit",
            )
    gaps = confidence[fit > 0, None] - confidence[fit == 0]
    print(f"area under the ROC curve {(np.sign(gaps).mean() + 1) / 2:.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
