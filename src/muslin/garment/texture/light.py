"""The light on any garment that a catalogue has laid out, as factors over the draft."""

import cv2
import numpy as np

from muslin.garment.segment.morphology import depth_in
from muslin.garment.texture.retouch import Cut

# The share of the light that is lost at the garment's edges, which sets white cloth off from a white page,
# on a sleeve beside the trunk, and in a seam.
_EDGE_SHADOW, _SLEEVE_SHADOW, _SEAM_SHADOW = 0.16, 0.3, 0.14
# As shares of the trunk's width: how far a seam lies from a hem, and from the waist.
_HEM, _WAISTBAND = 0.04, 0.09
_MOSTLY = 0.7
# Inside the neck: the light that is left, the share of it that has bounced, what the rim's shadow takes,
# and what is lost for each pixel further down.
_INSIDE_LIGHT, _SECOND_BOUNCE, _RIM_SHADOW, _FALL_OFF = 0.98, 0.15, 0.5, 0.004


def outside_light(cut: Cut, alpha: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """From 0 to 1. Where the photo hid a hem or a waistband, it draws that seam."""
    trunk, cloth = cut.trunk.astype(np.float32), alpha / np.float32(255)
    rim = 1 - cv2.GaussianBlur(cloth, (0, 0), 2.5, sigmaY=1)
    beside_trunk = cv2.GaussianBlur(trunk, (0, 0), 2) * (1 - trunk) * cloth
    below_shoulders = np.linspace(-0.3, 2, len(cloth), dtype=np.float32).clip(0.3, 1)[:, None]
    light = 1 - _EDGE_SHADOW * rim - _SLEEVE_SHADOW * beside_trunk * below_shoulders
    seams, hidden = _seams(alpha, cut) * cloth, 1 - cv2.blur(kept, (5, 5))
    # A short stretch would not line up with the real seam beside it.
    for half in (np.s_[: len(seams) // 2], np.s_[len(seams) // 2 :]):
        seams[half] *= (seams[half] * hidden[half]).sum() > _MOSTLY * seams[half].sum()
    return light * (1 - _SEAM_SHADOW * seams * hidden)


def _seams(alpha: np.ndarray, cut: Cut) -> np.ndarray:
    """From 0 to 1: the groove of each seam that runs across."""
    width, cloth = np.median(cut.trunk.sum(axis=1)[cut.trunk.any(axis=1)]), alpha / np.float32(255)
    rows = np.arange(len(cloth))[:, None]
    top, bottom = np.flatnonzero(cut.trunk.any(axis=1))[[0, -1]]
    # Adding up coverage measures to a fraction of a pixel, so a sloping seam has no steps.
    off = np.where(
        rows > bottom - 0.25 * width, cv2.blur(cloth[::-1].cumsum(axis=0)[::-1], (5, 1)) - _HEM * width, 9
    )
    off[cut.on_sleeves] = 9
    if not cut.opening.any():
        off = np.where(rows < top + 0.2 * width, cloth.cumsum(axis=0) - _WAISTBAND * width, off)
    return np.exp(-2 * off**2, dtype=np.float32)


def inside_light(opening: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """For each of RGB, on the inside of the back. The front's rim casts a shadow on it."""
    below = np.arange(len(opening), dtype=np.float32)[:, None] - int(opening.any(axis=1).argmax())
    reach = 1 + 0.2 * depth_in(opening).max()
    open_sky = cv2.GaussianBlur(np.roll(opening, 1, axis=0).astype(np.float32), (0, 0), reach)
    light = _INSIDE_LIGHT * (1 - _RIM_SHADOW * (1 - open_sky)) / (1 + _FALL_OFF * below.clip(0))
    # Light that has met the cloth twice is deeper in hue, and pale cloth lights its own lining.
    pale = (colour / 255).clip(0.15).astype(np.float32)
    return pale**_SECOND_BOUNCE * (1 - (1 - light)[..., None] * (1 - 0.45 * pale**3))
