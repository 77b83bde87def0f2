"""Move a rough outline on to a picture's edges, to a fraction of a pixel."""

import cv2
import numpy as np

from muslin.drape import polygon

_STEP_PX = 0.5
_SMOOTHING_PX = 0.7
# Samples beyond each end of the search, which smoothing and differences use up.
_SPARE = 5
_LEAST_POINTS = 16


def snap_to_outermost(
    pixels: np.ndarray, outline: np.ndarray, inward_px: int = 2, floor: float = 0, share: float = 0.6
) -> np.ndarray:
    """Each point moved to the outermost steep slope from two pixels outside it, or else dropped.

    A slope is steep above `floor`, in grey levels a pixel, and above `share` of the steepest on its normal.
    """
    points, normals = _with_normals(outline, 1.5)
    moves, slopes = _peaks(pixels, points, normals, 2, inward_px)
    steep = slopes > np.maximum(floor, share * slopes.max(axis=1, keepdims=True))
    rows = np.flatnonzero(steep.any(axis=1))
    if len(rows) < _LEAST_POINTS:
        return points
    moves = moves[rows, steep[rows].argmax(axis=1)]
    # A speck pulls a few neighbours away from the rest.
    kept = np.abs(moves - _running_median(moves, 5)) < 1
    moved = (points[rows] + normals[rows] * moves[:, None])[kept]
    return polygon.resampled(moved, 1) if len(moved) >= _LEAST_POINTS else points


def snap_to_nearest(pixels: np.ndarray, outline: np.ndarray, doubt_px: float) -> np.ndarray:
    """For a photo: each point moved to the likeliest edge, given that it is off by about `doubt_px`.

    Prints and shadows offer edges too, so a point follows its neighbours where it disagrees with them.
    """
    points, normals = _with_normals(outline, 1.5)
    reach_px = int(np.ceil(2.5 * doubt_px))
    moves, slopes = _peaks(pixels, points, normals, reach_px, reach_px)
    best = (slopes * np.exp(-0.5 * (moves / doubt_px) ** 2)).argmax(axis=1)
    moves = moves[np.arange(len(points)), best]
    usual = _running_median(moves, int(3 * doubt_px) + 3)
    moves = np.where(np.abs(moves - usual) < 1, moves, usual)
    return polygon.resampled(points + normals * polygon.smoothed(moves, doubt_px)[:, None], 1)


def _with_normals(outline: np.ndarray, sigma_px: float) -> tuple[np.ndarray, np.ndarray]:
    """Points a pixel apart on the smoothed outline, and their outward normals."""
    points = polygon.smoothed(polygon.resampled(outline, 1), sigma_px)
    tangents = polygon.rolled(points, -1) - polygon.rolled(points, 1)
    normals = tangents[:, ::-1] * (1, -1) * np.sign(polygon.signed_area(points))
    return points, normals / np.maximum(np.hypot(*normals.T), 1e-9)[:, None]


def _peaks(
    pixels: np.ndarray, points: np.ndarray, normals: np.ndarray, outward_px: int, inward_px: int
) -> tuple[np.ndarray, np.ndarray]:
    """The peaks of slope along each normal, outermost first: how far out each lies, and how steep it is.

    Both are points x samples, and 0 where a sample is no peak. Slopes are in grey levels a pixel.
    """
    offsets = np.arange(outward_px + _SPARE * _STEP_PX, -inward_px - (_SPARE + 0.5) * _STEP_PX, -_STEP_PX)
    x, y = ((points[:, i, None] + normals[:, i, None] * offsets).astype(np.float32) for i in (0, 1))
    profiles = cv2.remap(pixels.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    profiles = cv2.GaussianBlur(polygon.smoothed(profiles, 1), (9, 1), _SMOOTHING_PX / _STEP_PX)
    slopes = np.abs(profiles[:, 2:] - profiles[:, :-2]) / (2 * _STEP_PX)
    slopes = np.maximum.reduce(cv2.split(slopes))[:, _SPARE - 2 : 2 - _SPARE]
    before, middle, after = slopes[:, :-2], slopes[:, 1:-1], slopes[:, 2:]
    is_peak = (middle > before) & (middle >= after)
    # The top of the parabola through three samples.
    within = (before - after) / (2 * np.where(is_peak, before - 2 * middle + after, 1))
    return (offsets[_SPARE:-_SPARE] - _STEP_PX * within) * is_peak, middle * is_peak


def _running_median(values: np.ndarray, reach: int) -> np.ndarray:
    windows = np.arange(len(values))[:, None] + np.arange(-reach, reach + 1)
    return np.sort(values.take(windows, mode="wrap"))[:, reach]
