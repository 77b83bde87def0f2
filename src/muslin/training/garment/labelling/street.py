"""The street photos' own labels, in Muslin's parts."""

from pathlib import Path

import numpy as np
from PIL import Image

from muslin.garment.parts import BOTTOMS, TOPS, Part

# Indices of Clothing Co-Parsing's classes.csv. Every class not named here is an accessory.
_CLASSES = {
    Part.BACKGROUND: (0,),
    Part.SKIN: (41,),
    Part.HAIR: (19,),
    Part.T_SHIRT: (6, 8, 22, 26, 48, 49, 51, 54, 55),
    Part.SHIRT: (5, 38),
    Part.JACKET: (4, 10, 11, 13, 24, 46),
    Part.TROUSERS: (31, 40),
    Part.JEANS: (25,),
    Part.SKIRT: (42,),
    Part.DRESS: (14, 35),
}
_LEGGINGS = 27


def street_parts(label: Path) -> np.ndarray:
    """The part of each pixel, as the set's authors named it."""
    classes = np.asarray(Image.open(label))
    table = np.full(256, Part.ACCESSORY, np.uint8)
    for part, indices in _CLASSES.items():
        table[list(indices)] = part
    # Leggings are hosiery under another garment, and trousers when worn alone.
    if not np.isin(table[classes], (*BOTTOMS, Part.DRESS)).any():
        table[_LEGGINGS] = Part.TROUSERS
    return table[classes]


def with_skirts_renamed(parts: np.ndarray) -> np.ndarray:
    """The set calls many skirts "dress": one that starts at the waist, under a top, is a skirt."""
    dress, top = parts == Part.DRESS, np.isin(parts, TOPS)
    if not dress.any() or not top.any():
        return parts
    person = np.flatnonzero(parts.any(axis=1))
    starts_at = (np.percentile(np.nonzero(dress)[0], 2) - person[0]) / len(person)
    return np.where(dress, Part.SKIRT, parts).astype(np.uint8) if starts_at > 0.3 else parts
