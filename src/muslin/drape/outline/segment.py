"""Segment a drape, or a bare disk, in a photo.

A small network finds it in the whole photo, and looks again at a close crop, mirrored four ways. The
outline then moves on to the photo's own edges. Where the four looks are unsure or disagree, it is in doubt.
"""

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.edges import snap_to_nearest
from muslin.drape.outline.shape import CUT_OFF, NO_DRAPE, Shape, is_round, on_edge
from muslin.errors import MuslinError
from muslin.model import load_model
from muslin.pictures import resize

SIDE = 128
"""Of the pictures that the network learns from, in pixels."""
_CELL = 32
# The close crop is this much wider than the drape, as in training.
_MARGIN = 1.25
_MOST_CROPS = 3
# The outline is traced on a grid this much finer than the network's.
_FINER = 4
# How far off the network's outline usually is, in its own pixels.
_DOUBT_PX = 0.6
# An outline with this share of its area in doubt is no drape's.
_MOST_DOUBT = 0.035
_DOUBT_BAND_PX = (1.5, 8)
_MIRRORS = ((), (0,), (1,), (0, 1))


def segment(photo: np.ndarray) -> Shape:
    """The outline in a photo (height x width x 3, uint8)."""
    size = np.array(photo.shape[1::-1])
    whole = np.maximum(np.rint(size / size.max() * SIDE / _CELL), 2).astype(int) * _CELL
    probabilities = _probabilities(resize(photo, (whole[0], whole[1])), _MIRRORS[::3])
    outline = (_largest_outline(probabilities) + 0.5) * size / whole - 0.5
    for _ in range(_MOST_CROPS):
        corner, side = _box(outline)
        crop = _cropped(photo, corner, side)
        probabilities = _probabilities(resize(crop, (SIDE,) * 2), _MIRRORS)
        fine = cv2.resize(probabilities, None, fx=_FINER, fy=_FINER, interpolation=cv2.INTER_CUBIC)
        traced = _largest_outline(fine)
        outline = (traced + 0.5) * side / len(fine) - 0.5 + corner
        if not on_edge(traced, fine.shape).size and abs(_box(outline)[1] / side - 1) < 0.15:
            break
    doubt = _doubt(fine, traced)
    # The network rounds off a fold that the frame cuts, so one of its pixels from the edge is on it.
    margin_px = side / SIDE
    is_cut_off = (outline < margin_px).any() or (outline > size - 1 - margin_px).any()
    # Edges are sought at the photo's own resolution, or on the fine grid where the photo is finer still.
    zoom = min(1.0, len(fine) / side)
    crop = resize(crop, (round(side * zoom),) * 2)
    doubt_px = max(_DOUBT_PX * len(crop) / SIDE, 0.8)
    snapped = snap_to_nearest(crop, (outline - corner + 0.5) * zoom - 0.5, doubt_px)
    outline = (snapped + 0.5) / zoom - 0.5 + corner
    if is_cut_off and doubt < 4 * _MOST_DOUBT:
        raise MuslinError(CUT_OFF)
    if doubt > _MOST_DOUBT or not is_round(outline):
        raise MuslinError(NO_DRAPE)
    return Shape(outline, doubt)


def _probabilities(photo: np.ndarray, mirrors: tuple[tuple[int, ...], ...]) -> np.ndarray:
    """That each pixel is drape, as the mean over the photo mirrored along those axes."""
    batch = np.array([np.flip(photo, axes) for axes in mirrors], np.float32).transpose(0, 3, 1, 2) / 255
    logits = load_model(None, "drape-segmenter").run(photo=batch)["logits"][:, 0]
    looks = [np.flip(look, axes) for look, axes in zip(logits, mirrors, strict=True)]
    return np.mean(0.5 + 0.5 * np.tanh(np.array(looks) / 2), axis=0)


def _largest_outline(probabilities: np.ndarray) -> np.ndarray:
    contours = cv2.findContours(
        (probabilities > 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )[0]
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < 0.002 * probabilities.size:
        raise MuslinError(NO_DRAPE)
    return largest[:, 0].astype(float)


def _box(outline: np.ndarray) -> tuple[np.ndarray, int]:
    """The corner and the side of the square to crop, in whole pixels."""
    low, high = outline.min(axis=0), outline.max(axis=0)
    side = max(round(_MARGIN * (high - low).max()), 16)
    return np.rint((low + high - side) / 2).astype(int), side


def _cropped(photo: np.ndarray, corner: np.ndarray, side: int) -> np.ndarray:
    shift = np.array([[1, 0, -corner[0]], [0, 1, -corner[1]]], float)
    # Repeating the frame's pixels would draw a cut-off fold out into something like a ruler.
    ground = np.median(np.concatenate([photo[0], photo[-1], photo[:, 0], photo[:, -1]]), axis=0)
    return cv2.warpAffine(photo, shift, (side, side), flags=cv2.INTER_NEAREST, borderValue=ground.tolist())


def _doubt(probabilities: np.ndarray, outline: np.ndarray) -> float:
    """The share of the area that is expected to be wrongly in or out, beyond the edge search's reach.

    What lies deep inside the outline, or far from it, cannot move it, and does not count.
    """
    contour = [outline.astype(np.int32)]
    inside = cv2.drawContours(np.zeros(probabilities.shape, np.float32), contour, 0, 1, cv2.FILLED)
    line = cv2.drawContours(np.ones(probabilities.shape, np.uint8), contour, 0, 0)
    away_px = cv2.distanceTransform(line, cv2.DIST_L2, 3) / _FINER
    near = (_DOUBT_BAND_PX[0] < away_px) & (away_px < _DOUBT_BAND_PX[1])
    return float(np.abs(probabilities.clip(0, 1) - inside)[near].sum()) / polygon.area(outline)
