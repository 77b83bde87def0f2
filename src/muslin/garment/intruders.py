"""Straps, hands, gaps and inner layers that are too thin for a network to cut out of a plain garment."""

import cv2
import numpy as np

from muslin.garment.parts import GARMENTS
from muslin.garment.prints import off_the_ground

# A motif is as surely the garment as its ground is. An intruder is at most this share as sure.
_SURE_AT_THE_RIM, _SURE_WITHIN = 0.88, 0.7
_MOST_MARKED = 0.35
_LEAST_PIXELS = 12


def without_intruders(picture: np.ndarray, parts: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The parts, with each doubtful patch of another colour given to the next likeliest part."""
    settled = parts.copy()
    for part in GARMENTS:
        own = parts == part
        if not own.any():
            continue
        left, top, width, height = cv2.boundingRect(own.view(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        marked = off_the_ground(picture[box].astype(np.float32), own[box])
        if marked.sum() > _MOST_MARKED * own.sum():
            continue
        # The rim is always mixed, and would join all the patches into one.
        inner = cv2.erode(own.view(np.uint8), np.ones((3, 3), np.uint8))[box]
        count, patches, boxes, _ = cv2.connectedComponentsWithStats(marked & inner)
        rows, columns = np.nonzero(own[box])
        step = len(chances) / len(parts)
        verdicts = chances[((rows + top) * step).astype(int), ((columns + left) * step).astype(int)]
        means = np.column_stack([np.bincount(patches[rows, columns], v, count) for v in verdicts.T])
        means = means / (means.sum(axis=1, keepdims=True) + 1e-9)
        at_rim = np.bincount(patches[cv2.erode(inner, np.ones((5, 5), np.uint8)) == 0], minlength=count) > 0
        sure = np.where(at_rim, _SURE_AT_THE_RIM, _SURE_WITHIN)
        doubtful = (means[:, part] < sure * means[0, part]) & (boxes[:, cv2.CC_STAT_AREA] >= _LEAST_PIXELS)
        means[:, part] = 0
        # One is added so that the background is told from no change.
        given = cv2.dilate(((1 + means.argmax(axis=1)) * doubtful).astype(np.uint8)[patches], np.ones((3, 3)))
        changed = own[box] & (given > 0)
        settled[box][changed] = given[changed] - 1
    return settled
