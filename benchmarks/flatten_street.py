"""Masks, categories and colours on the street photos set aside for testing.

Usage: python benchmarks/flatten_street.py DATA
"""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from flatten_retail import iou

from muslin import MuslinError
from muslin.garment.flatten import Layout, choose, flatten_garment
from muslin.garment.kinds import CATEGORIES
from muslin.garment.segment import find_garments
from muslin.pictures import read_rgb
from muslin.training.garment.labelling.street import street_garments

GROUPS = (("t-shirt", "shirt"), ("jacket",), ("trousers", "jeans"), ("skirt",), ("dress",))
SAME_COLOUR = 10
"""The largest CIE76 difference between two median colours that counts as the right colour."""


def median_lab(picture, mask):
    return np.median(cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[mask], axis=0)


def union(worn, categories, shape):
    return np.any(
        [np.zeros(shape, bool), *(mask for category, mask in worn if category in categories)], axis=0
    )


def named_and_coloured(found, category, photo, true):
    try:
        result = flatten_garment(choose(found, CATEGORIES[category]), Layout((192, 256)))
    except MuslinError:
        return False, False
    difference = median_lab(result.picture, result.alpha > 127) - median_lab(photo, true)
    return result.category == category, np.linalg.norm(difference) < SAME_COLOUR


def scores(photos):
    rows = defaultdict(list)
    for path in photos:
        photo, (body, worn) = read_rgb(path), street_garments(path.parents[1] / f"label/{path.stem}.png")
        found, shape = find_garments(photo), body.shape
        masks, clothes = [(g.category, g.mask(shape[::-1])) for g in found], union(worn, CATEGORIES, shape)
        rows["IoU, all the clothes"].append(iou(union(masks, CATEGORIES, shape), clothes))
        rows["IoU, all the clothes: the whole person as a baseline"].append(iou(body > 0, clothes))
        for group in GROUPS:
            # A sliver of a collar or a cuff is not a garment in view.
            if (true := union(worn, group, shape)).sum() > 0.1 * clothes.sum():
                rows["IoU, each garment"].append(max((iou(mask, true) for _, mask in masks), default=0))
                rows["IoU, each garment, named rightly too"].append(iou(union(masks, group, shape), true))
        for category in (name for name, group in CATEGORIES.items() if group != "top"):
            if (true := union(worn, (category,), shape)).sum() > 0.1 * clothes.sum():
                named, coloured = named_and_coloured(found, category, photo, true)
                rows["right category"].append(named)
                rows["right colour"].append(coloured)
                for row in ("right category and colour", f"right category and colour, {category}"):
                    rows[row].append(named and coloured)
    return rows


if __name__ == "__main__":
    for name, values in sorted(scores(sorted(Path(sys.argv[1]).glob("parsing/photo/*1.jpg"))).items()):
        print(f"{name:56} {np.mean(values):.3f}  of {len(values)}")
