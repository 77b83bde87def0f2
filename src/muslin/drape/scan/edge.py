"""Find where the cloth ends, and cut the sheet there."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from muslin.drape.camera import dot, length, moved
from muslin.drape.scan.growth import SPOKES, STEP_MM, smooth_around
from muslin.drape.scan.sheet import MIN_FACING, Sheet
from muslin.drape.scan.views import View

_ON_HEM_MM = 2.5
_PROBE_RINGS = 2
_SHADOW_CELL_MM, _SHADOW_GAP_MM = 2.5, 8


def find_hem(rings: np.ndarray, views: Sequence[View], noise_mm: float) -> tuple[np.ndarray, float]:
    """Where each spoke ends, in rings, and the share of the hem that was seen."""
    first = len(rings) * 2 // 5
    sheet = Sheet.of(rings[first:])
    ends = np.max([_last_points(sheet, view, noise_mm) for view in views], axis=0)
    # The points also stop where something hides the cloth. At the hem, a camera had a clear view past them.
    beyond = np.minimum(np.rint(ends).astype(int) + _PROBE_RINGS, len(rings) - first - 1)
    probes = beyond * SPOKES + np.arange(SPOKES)
    is_hem = (ends > 0) & np.any([_has_clear_view(view, sheet, probes) for view in views], axis=0)

    # A round specimen's hem is all but one ring. Only a hem that is plainly not is followed closely.
    hem = _envelope(ends, is_hem, ndimage.percentile_filter(ends, 70, SPOKES // 6, mode="wrap"), 300)
    if np.count_nonzero(is_hem & (np.abs(ends - hem) * STEP_MM > _ON_HEM_MM)) > 0.15 * is_hem.sum() > 0:
        known = np.interp(np.arange(SPOKES), np.flatnonzero(is_hem), ends[is_hem], period=SPOKES)
        hem = _envelope(ends, is_hem, ndimage.median_filter(known, 7, mode="wrap"), 2)
    return (first + hem).clip(1, len(rings) - 1), float(np.mean(np.abs(ends - hem) * STEP_MM < _ON_HEM_MM))


def _last_points(sheet: Sheet, view: View, noise_mm: float) -> np.ndarray:
    """How far along each spoke, in rings, the view's last point on the sheet lies."""
    points = view.points[length(view.points) > length(sheet.vertices).min() - 2]
    near, index = sheet.nearest(points)
    normals, offsets = sheet.normals[index], points[near] - sheet.vertices[index]
    sights = normals if view.camera is None else view.sight_lines(points[near])
    # Noise moves a point along its line of sight only, so where that line meets the sheet is exact.
    facing = dot(normals, sights)
    slide_mm = dot(offsets, normals) / np.maximum(facing, MIN_FACING)
    offsets -= sights * slide_mm[:, None]
    is_cloth = (facing > MIN_FACING) & (np.abs(slide_mm) < 1 + 2.5 * noise_mm) & (length(offsets) < 5)
    places, ends = index // SPOKES + dot(offsets, sheet.outward[index]) / STEP_MM, np.zeros(SPOKES)
    np.maximum.at(ends, index[is_cloth] % SPOKES, places[is_cloth])
    return ends


def _has_clear_view(view: View, sheet: Sheet, probes: np.ndarray) -> np.ndarray:
    """Whether those vertices face the view's camera, with none of its points in the way."""
    if view.camera is None:
        return np.ones(len(probes), bool)
    both = moved(np.concatenate([sheet.vertices[probes], view.points]), np.linalg.inv(view.camera))
    cells = both[:, :2] / np.maximum(both[:, 2:], 1) * (both[0, 2] / _SHADOW_CELL_MM)
    column, row = (cells - cells[0] + 256).clip(0, 511).astype(int).T
    nearest_mm = np.full(512 * 512, np.inf)
    np.minimum.at(nearest_mm, row * 512 + column, both[:, 2])
    is_open = (nearest_mm[row * 512 + column] > both[:, 2] - _SHADOW_GAP_MM)[: len(probes)]
    return is_open & (dot(sheet.normals[probes], view.sight_lines(sheet.vertices[probes])) > 1.5 * MIN_FACING)


def _envelope(ends: np.ndarray, is_hem: np.ndarray, guess: np.ndarray, stiffness: float) -> np.ndarray:
    """A smooth curve along the outer side of the ends, since cameras lose pixels at an edge and gain none."""
    hem = guess
    for tolerance_mm in (6, 4, _ON_HEM_MM, _ON_HEM_MM):
        miss_mm = (ends - hem) * STEP_MM
        weights = np.maximum(1 - (miss_mm / tolerance_mm) ** 2, 0) ** 2 * np.where(
            miss_mm > 0, 1, 0.3 * is_hem
        )
        hem = smooth_around(np.where(weights > 0, ends, guess), np.maximum(weights, 1e-3), stiffness)
    return hem


def cut(rings: np.ndarray, hem: np.ndarray) -> np.ndarray:
    """The same sheet, with its last ring on the hem."""
    places = np.linspace(0, hem, round(hem.mean()) + 1)
    before = np.minimum(places.astype(int), len(rings) - 2)
    share, spokes = (places - before)[..., None], np.arange(SPOKES)
    return (1 - share) * rings[before, spokes] + share * rings[before + 1, spokes]
