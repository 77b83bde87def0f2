"""The pattern of a jacket or coat, which is worn too many ways to be read from its outline."""

import cv2
import numpy as np

from muslin.garment import pattern
from muslin.garment.body import SIDES, Body, looked_up
from muslin.garment.panels import Panel
from muslin.garment.parse import Parse
from muslin.garment.parts import Part
from muslin.garment.spans import steadied

CLOSES_AT = 0.36
"""The level of the top button, in trunk lengths below the shoulders."""
_CHEST = 0.365
_WIDEST_GAP = 0.2

# A block with a standing collar and full sleeves, in the order of the pattern's landmarks.
_COLLAR = [(0, -0.245), (0.07, -0.245), (0.135, -0.24), (0.19, -0.165)]
_YOKE = [(0.3, -0.125), (0.41, -0.075), (0.38, 0.12), (_CHEST, 0.33)]
_OVERARM = [(0.475, 0.16), (0.52, 0.41), (0.555, 0.66), (0.575, 0.92), (0.58, 1.17), (0.495, 1.195)]
_UNDERARM = [(0.41, 1.19), (0.395, 0.97), (0.38, 0.75), (0.37, 0.54)]


def as_if_closed(parse: Parse, body: Body, own: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The jacket, with what shows between its open fronts."""
    across = np.ones((1, int(0.6 * body.trunk_px) | 1))
    closed = cv2.morphologyEx(own.view(np.uint8), cv2.MORPH_CLOSE, across) > 0
    return own | closed & (parse.parts > Part.ACCESSORY) & (level > CLOSES_AT)


def jacket_block(chest: float, hem: float) -> np.ndarray:
    """The landmarks of a jacket with that half width, which ends at that level."""
    side = np.column_stack([(0.355, 0.355, 0.365, 0.375), np.linspace(_YOKE[-1][1], hem - 0.025, 5)[1:]])
    block = np.vstack([_COLLAR, _YOKE, side, (0.2, hem - 0.005), (0, hem), _OVERARM, _UNDERARM])
    return block * (np.clip(chest / _CHEST, 0.94, 1.1), 1)


def with_sleeves_clear(landmarks: np.ndarray, side: np.ndarray) -> np.ndarray:
    """The same landmarks, with the sleeves swung out far enough to hang clear of the side seam."""
    sleeve = [*pattern.OVERARM[1:], pattern.CUFF, *pattern.UNDERARM[:-1]]
    x, y = landmarks[list(pattern.UNDERARM[:-1])].T
    drop = y - landmarks[pattern.ARMPIT, 1]
    if drop.max() < 0.25:
        return landmarks
    swing = np.max((np.interp(y, *side.T[::-1]) - x) / drop.clip(0.2)) + 0.05
    swung = landmarks.copy()
    swung[sleeve, 0] += np.clip(swing, 0, 0.35) * (landmarks[sleeve, 1] - landmarks[pattern.ARMPIT, 1]).clip(
        0
    )
    return swung


def jacket_fronts(whole: Panel) -> list[Panel]:
    """Both halves of a body, from its right one. Each is drawn to the middle as far as it hangs open."""
    levels = np.linspace(CLOSES_AT, whole.outline[:, 1].max() - 0.08, 6)
    steps = np.linspace(-0.06, _WIDEST_GAP, 27)
    fronts = []
    for side in SIDES:
        probes = np.dstack(np.meshgrid(side * steps, levels))
        cloth = looked_up(whole.usable, whole.worn_at(probes.reshape(-1, 2)).reshape(probes.shape))
        edges = steps[cloth.argmax(axis=1)]
        # The probe starts on the other front, where a closed jacket has cloth too.
        edges = np.where(edges > steps[0], edges + 0.015, 0)
        gaps = steadied(np.where(cloth.any(axis=1), edges, np.nan) + 1, np.ones(len(levels)), degree=1) - 1
        points = np.array([(side * x, y) for y in (-0.2, 0.05, *levels) for x in (0, 0.18, 0.36)])
        gap = np.interp(points[:, 1], (0, *levels), (0, *gaps.clip(-0.06, _WIDEST_GAP)))
        drawn = points + np.outer(gap * (1 - abs(points[:, 0]) / 0.45), (side, 0))
        fronts.append(Panel(whole.outline * (side, 1), points, whole.worn_at(drawn), whole.usable))
    return fronts
