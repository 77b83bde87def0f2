"""What a top's worn hem says of its true one."""

import cv2
import numpy as np

from muslin.garment import pattern
from muslin.garment.body import Body, limb_length, looked_up
from muslin.garment.parse import Parse
from muslin.garment.parts import BOTTOMS, Part
from muslin.garment.spans import limb_mask


def cropped(parse: Parse, body: Body, own: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The tailor allows for a tucked hem. Where the midriff is bare, these landmarks end at the worn one."""
    hem = min(_worn_hem(body, own), 2)
    grid = np.dstack(np.meshgrid(np.linspace(-0.15, 0.15, 9), hem + np.array([0.02, 0.045, 0.07])))
    # Folded arms are no midriff.
    forearms = [
        limb_mask(body, own.shape, arm, 0.5 * limb_length(arm), 1.2 * limb_length(arm), 0.08)
        for arm in body.arms
    ]
    places = body.to_canvas(grid)
    clear = looked_up(np.any(forearms, axis=0), places) == 0
    bare = clear & (looked_up(parse.parts, places) == Part.SKIN)
    if not (bare.sum(axis=1) >= np.maximum(0.75 * clear.sum(axis=1), 4)).any():
        return landmarks
    lower, top = [*pattern.SIDE[1:], *pattern.HEMLINE[1:]], landmarks[pattern.ARMPIT, 1]
    share = np.clip((hem + 0.04 - top) / max(landmarks[pattern.HEM_CENTRE, 1] - top, 0.1), 0.25, 1)
    shortened = landmarks.copy()
    shortened[lower, 1] = top + share * (landmarks[lower, 1] - top)
    # Cut off there, the side keeps its own line rather than the flare of the hips.
    side = list(pattern.SIDE)
    shortened[side, 0] = np.interp(shortened[side, 1], *landmarks[side].T[::-1])
    shortened[pattern.HEMLINE[1], 0] = shortened[pattern.HEM, 0] / 2
    return shortened


def bunched(parse: Parse, body: Body, own: np.ndarray, hem: float) -> np.ndarray:
    """The creased cloth just above a waistband, where the garment goes on below it to the level `hem`."""
    if _worn_hem(body, own) > hem - 0.1:
        return np.zeros_like(own)
    below = np.isin(parse.parts, (*BOTTOMS, Part.ACCESSORY))
    return cv2.dilate(below.view(np.uint8), np.ones((int(0.07 * body.trunk_px) + 1, 3)), anchor=(1, 0)) > 0


def _worn_hem(body: Body, own: np.ndarray) -> float:
    x, y = body.from_canvas(np.argwhere(own)[::7, ::-1]).T
    middle = y[abs(x) < 0.15]
    return float(np.percentile(middle, 98)) if len(middle) else np.inf
