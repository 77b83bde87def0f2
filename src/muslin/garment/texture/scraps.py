"""Scraps of skin, backdrop and shadow that the garment's mask took in."""

import cv2
import numpy as np

from muslin.garment.segment.morphology import dilated

# A longer mark, as a share of the page's height, is a trim.
_LONGEST = 0.22
# This share of a scrap lies within so many of the draft's pixels of what is not seen.
_LEAST_AT_BORDER, _BORDER_PX = 0.75, 9


def scraps(known: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """The short marks of a suspect colour that lie along the border of the cloth in view."""
    count, marks, boxes, _ = cv2.connectedComponentsWithStats(dilated(suspect, 1).view(np.uint8))
    areas, at_border = (
        np.bincount(marks[suspect & mask], minlength=count) for mask in (known, dilated(~known, _BORDER_PX))
    )
    short = boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) < _LONGEST * len(known)
    return dilated((short & (at_border > _LEAST_AT_BORDER * areas)).take(marks.astype(int)), 1)
