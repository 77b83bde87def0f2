"""How a hem differs along the warp, along the weft and on the bias."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from muslin.drape import polygon
from muslin.drape.tester import Tester

QUARTER_TURN = np.array([1, -1, 1] * 5 + [-1, 1])
"""A quarter turn swaps warp and weft, and multiplies the features by this."""

_RAYS = 360
# The harmonics that pass as broad and as fine folds: each band's start, flat top and end.
_FOLD_BANDS = ((2, 5, 9, 13), (8, 13, 25, 30))
_FOLD_DEG = 45


def directional_features(outline_mm: np.ndarray, warp_deg: float, tester: Tester) -> np.ndarray:
    """17 values, in overhangs, for an outline (N x 2, y up) whose warp lies at that angle from x.

    They are the cosine terms of orders 0, 2 and 4 of the hem's reach, of the depths of its broad and its fine
    folds, and of the reach of its nodes and its troughs; then those of orders 6 and 8 of its reach.
    """
    reach = (_radii(polygon.turned(outline_mm, -warp_deg)) - tester.disk_radius_mm) / tester.overhang_mm
    spectrum, orders = np.fft.fft(reach), np.arange(_RAYS)
    folds = [
        2 * np.abs(np.fft.ifft(spectrum * np.interp(orders, band, (0, 1, 1, 0)))) for band in _FOLD_BANDS
    ]
    nearby = sliding_window_view(np.pad(reach, _FOLD_DEG // 2, "wrap"), _FOLD_DEG)
    cosines = np.fft.rfft([reach, *folds, nearby.max(axis=1), nearby.min(axis=1)]).real / _RAYS
    return np.concatenate([cosines[:, [0, 2, 4]].ravel(), cosines[0, [6, 8]]])


def stiffest_direction_deg(outlines_mm: Iterable[np.ndarray]) -> float:
    """Cloth reaches farthest along its stiffer yarns, which gives its outline a second harmonic."""
    second = np.mean([np.fft.rfft(_radii(outline))[2] for outline in outlines_mm])
    return float(np.degrees(-np.angle(second) / 2) % 180)


def _radii(outline_mm: np.ndarray) -> np.ndarray:
    return polygon.radii(outline_mm - polygon.centroid(outline_mm), _RAYS)
