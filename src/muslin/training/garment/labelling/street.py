"""The street photos' own labels as layers, with each garment's kind settled by SigLIP."""

from pathlib import Path

import numpy as np
from PIL import Image

from muslin.garment.kinds import KINDS
from muslin.garment.segment.classes import Layer
from muslin.training.garment.labels import Worn

# Indices of Clothing Co-Parsing's classes.csv. Every class not named here is an accessory.
_BODY = {0: Layer.BACKGROUND, 41: Layer.SKIN, 19: Layer.HAIR}
_CLASSES = {
    "t-shirt": (6, 8, 22, 26, 48, 49, 51, 54, 55),
    "shirt": (5, 38),
    "jacket": (4, 10, 11, 13, 24, 46),
    "trousers": (31, 40),
    "jeans": (25,),
    "skirt": (42,),
    "dress": (14, 35),
}
_CATEGORY = {index: category for category, indices in _CLASSES.items() for index in indices}
_LEGGINGS = 27
# A "dress" that starts this far down the figure, under a top, is a skirt.
_WAIST = 0.3
# The set's names are often wrong within a group, as "trousers" for jeans, and seldom across groups.
_PRIOR_IN_GROUP, _PRIOR_ELSEWHERE = 0.15, 0.002


def street_garments(label: Path) -> tuple[np.ndarray, Worn]:
    """The layers of all but the clothes, which count as accessories there, and the garments."""
    classes = np.asarray(Image.open(label))
    table = np.full(256, Layer.ACCESSORY, np.uint8)
    table[list(_BODY)] = list(_BODY.values())
    worn = [(_CATEGORY[index], classes == index) for index in np.unique(classes) if index in _CATEGORY]
    categories = {category for category, _ in worn}
    # Leggings are hosiery under another garment, and trousers when worn alone.
    if not categories & {"trousers", "jeans", "skirt", "dress"} and (classes == _LEGGINGS).any():
        worn.append(("trousers", classes == _LEGGINGS))
    rows = np.flatnonzero(classes.any(axis=1))
    for place, (category, mask) in enumerate(worn):
        starts_at = (np.percentile(np.nonzero(mask)[0], 2) - rows[0]) / len(rows)
        if category == "dress" and categories & {"t-shirt", "shirt"} and starts_at > _WAIST:
            worn[place] = ("skirt", mask)
    return table[classes], worn


def prior(layer: Layer, category: str | None) -> list[float]:
    """The weight of each of KINDS, for a garment in that layer that its labeller put in that category."""
    group = next((kind.group for kind in KINDS if kind.category == category), None)
    weights = [
        1.0
        if category in (None, kind.category)
        else _PRIOR_IN_GROUP
        if kind.group == group
        else _PRIOR_ELSEWHERE
        for kind in KINDS
    ]
    # Asked about a strip of an inner garment, SigLIP would name the jacket round it.
    possible = [
        (kind.group == "bottom") == (layer is Layer.LOWER)
        and (layer is not Layer.INNER or kind.category != "jacket" or category == "jacket")
        for kind in KINDS
    ]
    return np.multiply(weights, possible).tolist()
