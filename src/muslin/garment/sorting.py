"""A second opinion on an outfit, from a larger network that looks at the clothes alone."""

import cv2
import numpy as np

from muslin.garment.parts import FAMILIES, Part
from muslin.garment.stages import softmax
from muslin.garment.window import Window
from muslin.model import Model, load_model
from muslin.pictures import resize

CLOSE_UP = (168, 308)
"""What the sorter sees."""
STREET_SET = "Clothing Co-Parsing"
"""What it learned from."""
_MARGIN = 0.07
# Width over height. A close-up is stretched by at most a third either way.
_PROPORTIONS = (0.41, 0.73)
_DOUBT = 0.06
_SHARE = 0.65


def may_be_sorted(model: Model) -> bool:
    """A model that owes nothing to the street set stays that way."""
    return any(source.name == STREET_SET for source in model.card.data)


def in_doubt(chances: np.ndarray) -> bool:
    """Whether the parser cannot tell which garment the cloth belongs to."""
    families = [chances[::2, ::2, family].sum(axis=2) for family in FAMILIES]
    return bool(np.max(families, axis=0).sum() < (1 - _DOUBT) * np.sum(families))


def with_second_opinion(
    photo: np.ndarray, window: Window, chances: np.ndarray, figure: np.ndarray
) -> np.ndarray:
    """The parser's probabilities over the window, blended with the sorter's round that figure's clothes."""
    clothes = figure & (chances[..., Part.T_SHIRT :].sum(axis=2) > 0.4)
    if not clothes.any():
        return chances
    centre, size = box_round(clothes)
    corner, (width, height) = (centre - size / 2).round().astype(int), size.round().astype(int)
    scale = window.height / len(chances)
    box = Window(window.left + corner[0] * scale, window.top + corner[1] * scale, height * scale)
    close_up = resize(box.cut(photo, (round(CLOSE_UP[1] * width / height), CLOSE_UP[1])), CLOSE_UP)
    logits = load_model(None, "sorter", ("sort",)).run(close_up=close_up[None])["parts"][0]
    second = cv2.resize(np.ascontiguousarray(softmax(logits, 0).transpose(1, 2, 0)), (width, height))
    start, end = corner.clip(0), np.minimum(corner + (width, height), chances.shape[1::-1])
    (left, top), (right, bottom) = start - corner, end - corner
    blended = chances.copy()
    region = blended[start[1] : end[1], start[0] : end[0]]
    region += _SHARE * (second[top:bottom, left:right] - region)
    return blended


def box_round(clothes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre, and the width and height, of the close-up of that mask."""
    left, top, width, height = cv2.boundingRect(clothes.view(np.uint8))
    wide, high = np.add((width, height), _MARGIN * np.array([1.5, 2]) * max(width, height))
    size = np.array([max(wide, _PROPORTIONS[0] * high), max(high, wide / _PROPORTIONS[1])])
    return np.array([left + width / 2, top + height / 2]), size
