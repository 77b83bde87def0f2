"""Trace a picture of two tones, cut at the middle one: a drape, and perhaps its disk, stage or page."""

import cv2
import numpy as np

from muslin.drape.outline.edges import snap_to_outermost
from muslin.drape.outline.regions import is_cut_off, nested, sort_out
from muslin.drape.outline.shape import LENIENT, Shape

_MOST_PATCHES = 8


def trace_two_tones(grey: np.ndarray) -> tuple[list[Shape], bool]:
    """The shapes of a silhouette, and whether its fabric is cut off; nothing for any other picture."""
    calm = cv2.medianBlur(grey, 3)
    counts = cv2.calcHist([calm], [0], None, [256], [0, 256]).ravel()
    cut = int(cv2.threshold(calm, 0, 255, cv2.THRESH_OTSU)[0]) + 1
    if not counts[:cut].any() or not counts[cut:].any():
        return [], False
    dark, light = int(counts[:cut].argmax()), cut + int(counts[cut:].argmax())
    mask = (calm > (dark + light) / 2).view(np.uint8)
    margin = (light - dark) / 8
    stray = (np.abs(np.arange(256) - dark) > margin) & (np.abs(np.arange(256) - light) > margin)
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    if np.count_nonzero(cv2.LUT(calm, stray.view(np.uint8)) > rim) > 0.01 * min(
        counts[:cut].sum(), counts[cut:].sum()
    ):
        return [], False
    if np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.5:
        mask = 1 - mask
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    # Two tones in many patches are a print, whose gaps at the hem are cloth too.
    if sum(cv2.contourArea(contour) > 0.0005 * mask.size for contour in contours) > _MOST_PATCHES:
        return [], False
    rough, open_ones = sort_out(contours, mask.shape, LENIENT)
    shapes = nested([Shape(snap_to_outermost(grey, outline)) for outline in rough])
    return shapes, is_cut_off(shapes, open_ones, mask.shape)
