"""Retailers' front photos against their own flat pictures, beside the cut-out and the mean outline.

Designs are chosen on every other product ("design"), and figures are reported on the rest ("report").

Usage: python benchmarks/flatten_retail.py DATA [design|report]
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from muslin import MuslinError
from muslin.garment.catalogue import framed, laid_on
from muslin.garment.cut_out import cut_out
from muslin.garment.flatten import SIZE, Layout, choose, flatten_garment
from muslin.garment.kinds import CATEGORIES
from muslin.garment.segment import find_garments
from muslin.pictures import read_grey, read_rgb, resize

PAGE = (256, 341)
BLANK = np.zeros((*PAGE[::-1], 4), np.uint8)


def on_page(rgba):
    """Cropped to its mask's box, and fitted to nine tenths of the page."""
    return framed([rgba], (rgba[..., 3] > 127).view(np.uint8), PAGE, margin=0.05)[0]


def products(data):
    """Each row of the table, with its folder and its true flat picture."""
    with (data / "retail/products.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        folder = row["folder"] = data / "retail" / row["product"]
        flat = read_rgb(folder / "flat.jpg")
        row["flat"] = on_page(
            np.dstack([flat, resize(read_grey(folder / "flat-mask.png"), flat.shape[1::-1])])
        )
    return rows


def with_a_front(rows, half):
    return [row for row in rows[half == "report" :: 2] if (row["folder"] / "front.jpg").exists()]


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def mean_outline(row, rows):
    """Of the other products of its true kind, or of its true category where there are none."""
    others = [other for other in rows if other is not row and other["category"] == row["category"]]
    alike = [other for other in others if other["kind"] == row["kind"]] or others
    return np.mean([other["flat"][..., 3] for other in alike], axis=0) > 127


def attempt(row):
    """The category that is found, and each method's page. A refusal scores as a blank page."""
    try:
        garment = choose(find_garments(read_rgb(row["folder"] / "front.jpg")), CATEGORIES[row["category"]])
    except MuslinError:
        return None, {"Muslin": BLANK, "cut-out": BLANK}
    made = {"Muslin": flatten_garment(garment, Layout()).transparent, "cut-out": cut_out(garment, SIZE)}
    return garment.category, {method: on_page(rgba) for method, rgba in made.items()}


def main(data, half="report"):
    from muslin.quality.learned import PerceptualMetrics

    rows, judge, scores = products(Path(data)), PerceptualMetrics(["dists"]), defaultdict(list)
    for row in with_a_front(rows, half):
        category, made = attempt(row)
        dists = judge.scores({method: laid_on(page) for method, page in made.items()}, laid_on(row["flat"]))
        outlines = {method: page[..., 3] > 127 for method, page in made.items()}
        outlines["mean outline"] = mean_outline(row, rows)
        line = {f"DISTS {method}": 100 * score["dists"] for method, score in dists.items()}
        line |= {f"IoU {method}": iou(mask, row["flat"][..., 3] > 127) for method, mask in outlines.items()}
        for group in (row["category"], "all"):
            scores[group].append(line | {"right category": category == row["category"]})
    for group in (name for name in (*CATEGORIES, "all") if name in scores):
        means = (f"{name} {np.mean([line[name] for line in scores[group]]):.3g}" for name in scores[group][0])
        print(f"{group:9} of {len(scores[group]):2}:", ", ".join(means))


if __name__ == "__main__":
    main(*sys.argv[1:])
