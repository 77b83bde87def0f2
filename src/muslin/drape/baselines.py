"""Fills that need no learning, which a model has to beat."""

import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.silhouette import Silhouette
from muslin.drape.skirt import Filled

_RAYS = 384
_STEPS = 64
# Without it, the pixel steps of an outline would show as streaks.
_SMOOTHING_RAYS = 1.5


def straight_skirt(silhouette: Silhouette) -> Filled:
    """Each radius runs straight from the disk's edge to the hem, at its flat length."""
    tester = silhouette.tester
    reach = polygon.smoothed(silhouette.radii_mm(_RAYS), _SMOOTHING_RAYS)
    out = np.clip(reach - tester.disk_radius_mm, 1e-3, tester.overhang_mm)[:, None]
    down = np.sqrt(tester.overhang_mm**2 - out**2)
    share = np.linspace(0, 1, _STEPS)
    outward_slope = down / out
    change = (np.roll(outward_slope, -1, axis=0) - np.roll(outward_slope, 1, axis=0)) * _RAYS / (4 * np.pi)
    sideways_slope = change * share * out / (tester.disk_radius_mm + share * out)
    normal_z = 1 / np.sqrt(1 + outward_slope**2 + sideways_slope**2)
    normal_z[:, 0] = 1
    return Filled(silhouette, down * share, normal_z)


def two_tone(silhouette: Silhouette) -> np.ndarray:
    """The disk in its own grey, and all the skirt in the grey of the straight skirt's mean slope."""
    skirt = straight_skirt(silhouette)
    widths = np.maximum(silhouette.radii_mm(_RAYS) - silhouette.tester.disk_radius_mm, 1e-3)
    normal_z = np.ones_like(skirt.normal_z)
    normal_z[:, 1:] = np.average(skirt.normal_z[:, 1:].mean(axis=1), weights=widths)
    return Filled(silhouette, skirt.drop_mm, normal_z).picture
