"""Masks, categories and colours on the street photos set aside for testing.

Usage: python benchmarks/flatten_street.py DATA [MODEL]
"""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from muslin import MuslinError
from muslin.garment.flatten import SIZE, flatten_part, look_at
from muslin.garment.outfit import chosen_garment, garments_in
from muslin.garment.parse import CANVAS
from muslin.garment.parts import LEGWEAR, TOPS, Part
from muslin.training.garment.labelling.street import street_parts, with_skirts_renamed

GROUPS = {
    "top": TOPS,
    "jacket": (Part.JACKET,),
    "legwear": LEGWEAR,
    "skirt": (Part.SKIRT,),
    "dress": (Part.DRESS,),
}
SAME_COLOUR = 10
"""The largest CIE76 difference between two median colours that counts as the right colour."""


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def median_lab(picture, mask):
    return np.median(cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[mask], axis=0)


def on_photo(parsed, shape):
    grid = np.dstack(np.meshgrid(np.arange(shape[1]), np.arange(shape[0])))
    return cv2.remap(
        parsed.parts, parsed.window.from_photo(grid, CANVAS).astype(np.float32), None, cv2.INTER_NEAREST
    )


def scores(photos, model=None):
    rows = defaultdict(list)
    for path in photos:
        truth = with_skirts_renamed(street_parts(path.parents[1] / f"label/{path.stem}.png"))
        photo, parsed, loaded = look_at(path, SIZE, model)
        parts, clothes = on_photo(parsed, truth.shape), truth >= Part.T_SHIRT
        rows["IoU, all the clothes"].append(iou(parts >= Part.T_SHIRT, clothes))
        rows["IoU, all the clothes: the whole person as a baseline"].append(iou(truth > 0, clothes))
        try:
            found = garments_in(parsed)
        except MuslinError:
            found = []
        for name, group in GROUPS.items():
            true = np.isin(truth, group)
            # A sliver of a collar or a cuff is not a garment in view.
            if true.sum() > 0.1 * clothes.sum():
                best = max((iou(parts == part, true) for part in found), default=0)
                for row in ("IoU, each garment", f"IoU, {name}"):
                    rows[row].append(best)
                rows["IoU, each garment, named rightly too"].append(iou(np.isin(parts, group), true))
        for part in (*LEGWEAR, Part.SKIRT, Part.DRESS):
            if (truth == part).sum() > 0.1 * clothes.sum():
                try:
                    chosen = chosen_garment(parsed, "dress" if part is Part.DRESS else "bottom")
                    result = flatten_part(photo, parsed, chosen, (192, 256), loaded)
                    colours = median_lab(result.picture, result.alpha > 127), median_lab(photo, truth == part)
                    named, coloured = chosen is part, np.linalg.norm(np.subtract(*colours)) < SAME_COLOUR
                except MuslinError:
                    named = coloured = False
                rows["right category"].append(named)
                rows["right colour"].append(coloured)
                for row in ("right category and colour", f"right category and colour, {part.category}"):
                    rows[row].append(named and coloured)
    return rows


if __name__ == "__main__":
    test_photos = sorted(Path(sys.argv[1]).glob("parsing/photo/*1.jpg"))
    for name, values in sorted(scores(test_photos, *sys.argv[2:]).items()):
        print(f"{name:56} {np.mean(values):.3f}  of {len(values)}")
