"""Find a target's corners in a picture."""

from functools import lru_cache

import cv2
import numpy as np

from muslin.drape.camera import length
from muslin.drape.markers import MARKERS
from muslin.drape.scan.target import BAR_BACK, FLAT, T_FACES, Target

Corners = tuple[np.ndarray, np.ndarray]
"""Indices into the target's corners, and their pixels."""

_SEARCH_SIDE = 1600
_MIN_CORNERS = 10
_UNTIL_SETTLED = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, 40, 1e-3)


def find_corners(grey: np.ndarray, target: Target) -> dict[int, Corners]:
    """The corners of each face that shows."""
    scale = min(1.0, _SEARCH_SIDE / max(grey.shape))
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if min(small.shape) < 32:
        return {}
    outlines, ids, _ = cv2.aruco.ArucoDetector(MARKERS).detectMarkers(small)
    # Clutter passes for a marker now and then, but not for this many.
    if ids is not None and len(ids) >= _MIN_CORNERS:
        outlines = [((outline + 0.5) / scale - 0.5).astype(np.float32) for outline in outlines]
        found = {face: _marked_face(grey, target, face, outlines, ids.ravel()) for face in T_FACES}
        if faces := {face: corners for face, corners in found.items() if corners}:
            # At a steep slant the markers blur into the corners, so such a face counts only when alone.
            squash = {face: _foreshortening(target, *corners) for face, corners in faces.items()}
            return {face: faces[face] for face in faces if squash[face] >= min(0.45, max(squash.values()))}
    pattern = (target.columns, target.rows)
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    seen, pixels = cv2.findChessboardCorners(small, pattern, flags=flags)
    if not seen:
        seen, pixels = cv2.findChessboardCornersSB(small, pattern)
    if not seen:
        return {}
    grid = (pixels.reshape(target.rows, target.columns, 2) + 0.5) / scale - 0.5
    if _goes_on(grey, grid):
        return {}
    pixels = _sharpened(grey, _settled(grey, grid).reshape(-1, 2), 0.35 * _square_px(grid))
    return {FLAT: (np.arange(len(pixels)), pixels)}


def likenesses(target: Target) -> list[np.ndarray]:
    """The renumberings of a flat board's corners under which it looks the same; the first changes nothing."""
    index = np.arange(target.columns * target.rows).reshape(target.rows, target.columns)
    dark = np.indices((target.rows - 1, target.columns - 1)).sum(axis=0) % 2
    return [
        np.rot90(index, turns).ravel() for turns in range(4) if np.array_equal(np.rot90(dark, turns), dark)
    ]


def _foreshortening(target: Target, index: np.ndarray, pixels: np.ndarray) -> float:
    """A square's least width over its greatest, in the picture."""
    flat = target.corners[index, :2]
    stretch = np.linalg.svdvals(np.linalg.lstsq(flat - flat.mean(axis=0), pixels - pixels.mean(axis=0))[0])
    return float(stretch[1] / stretch[0])


def _square_px(grid: np.ndarray) -> float:
    return float(min(length(np.diff(grid, axis=axis)).min() for axis in (0, 1)))


def _square_shades(grey: np.ndarray, grid: np.ndarray) -> np.ndarray:
    middles = (grid[:-1, :-1] + grid[1:, :-1] + grid[:-1, 1:] + grid[1:, 1:]) / 4
    return cv2.remap(grey, middles.astype(np.float32), None, cv2.INTER_LINEAR).astype(float)


def _contrast(shades: np.ndarray) -> float:
    """How much lighter the odd squares are than the even ones."""
    odd = np.indices(shades.shape).sum(axis=0) % 2 == 1
    return float(shades[odd].mean() - shades[~odd].mean())


def _goes_on(grey: np.ndarray, grid: np.ndarray) -> bool:
    """Whether the corners are only part of a larger board, which each camera would cut elsewhere."""
    wider = np.pad(grid, ((2, 2), (2, 2), (0, 0)), "reflect", reflect_type="odd")
    shades = _square_shades(grey, wider)
    inside = abs(_contrast(shades[2:-2, 2:-2]))
    beyond = (shades[:1, 2:-2], shades[-1:, 2:-2], shades[2:-2, :1], shades[2:-2, -1:])
    return any(abs(_contrast(strip)) > 0.7 * inside for strip in beyond)


def _settled(grey: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The grid as seen from the front, turned so that its first square is dark where that is possible."""
    (ax, ay), (bx, by) = grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]
    if ax * by - ay * bx < 0:
        grid = grid[::-1]
    turned = [np.rot90(grid, turns) for turns in range(4)]
    return next((g for g in turned if g.shape == grid.shape and _contrast(_square_shades(grey, g)) > 0), grid)


def _sharpened(grey: np.ndarray, pixels: np.ndarray, reach_px: float) -> np.ndarray:
    half = int(np.clip(round(reach_px), 2, 25))
    start = np.ascontiguousarray(pixels, np.float32)
    return cv2.cornerSubPix(grey, start, (half, half), (-1, -1), _UNTIL_SETTLED).reshape(-1, 2).astype(float)


@lru_cache(maxsize=4)
def _detector(target: Target, face: int) -> cv2.aruco.CharucoDetector:
    return cv2.aruco.CharucoDetector(target.marked_board(face))


def _marked_face(
    grey: np.ndarray, target: Target, face: int, outlines: list[np.ndarray], ids: np.ndarray
) -> Corners | None:
    detector = _detector(target, face)
    own = np.flatnonzero(np.isin(ids, detector.getBoard().getIds()))
    if len(own) < _MIN_CORNERS // 2:
        return None
    found, numbers, _, _ = detector.detectBoard(
        grey, markerCorners=[outlines[i] for i in own], markerIds=ids[own, None]
    )
    if numbers is None:
        return None
    pixels, index = found.reshape(-1, 2).astype(float), numbers.ravel().astype(np.int64)
    if face == BAR_BACK:
        off_stem_mm = np.abs(target.corners[index, 0] - target.squares_mm[0] / 2) - target.thickness_mm / 2
        pixels, index = pixels[off_stem_mm > target.square_mm / 4], index[off_stem_mm > target.square_mm / 4]
    if (
        len(index) < _MIN_CORNERS
        or np.linalg.matrix_rank(target.corners[index] - target.corners[index[0]]) < 2
    ):
        return None
    return index, pixels
