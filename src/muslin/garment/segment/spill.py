"""Skin, hair and backdrop that have spilled into a garment's mask, told by their colours."""

import cv2
import numpy as np

from muslin.garment.segment.morphology import dilated, eroded
from muslin.garment.warp.masks import Region

_LEVELS = 20
# A colour belongs to a region if it is this many times commoner there than deep inside the garment.
_ODDS = 12
# In the close-up's pixels: how far a spill may reach, and the widest strand of hair.
_REACH_PX, _STRAND_PX = 16, 5
# As a share of a region's pixels: a colour that is rarer than this says nothing.
_RARE = 5e-4


def resembles(picture: np.ndarray, regions: np.ndarray, region: Region) -> np.ndarray:
    """The garment's pixels whose colour is common in that region and rare in the garment's core."""
    mask = regions == Region.GARMENT
    core, other = eroded(mask, _REACH_PX), eroded(regions == region, 2)
    if not core.any() or not other.any():
        return np.zeros_like(mask)
    telling = _palette(picture, other) > _ODDS * _palette(picture, core) + _RARE
    red, green, blue = (picture[mask].T.astype(np.uint16) * _LEVELS) >> 8
    mask[mask] = telling[red, green, blue]
    return mask


def without_spills(picture: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The regions, with skin and strands of hair followed on into the garment's mask.

    Only what joins its region counts, so a print in skin's own tone stays.
    """
    corrected = regions.copy()
    for region in (Region.SKIN, Region.OCCLUDER):
        alike = resembles(picture, regions, region)
        if region is Region.OCCLUDER:
            # Anything wider may be a trim of the hair's colour.
            alike &= ~dilated(eroded(alike, _STRAND_PX // 2), _STRAND_PX // 2 + 1)
        count, patches = cv2.connectedComponents(dilated(alike, 1).view(np.uint8))
        joined = np.bincount(patches[dilated(regions == region, 1)], minlength=count) > 0
        corrected[alike & joined.take(patches.astype(int))] = region
    return corrected


def _palette(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The share of the masked pixels near each colour."""
    counts = cv2.calcHist([picture], [0, 1, 2], mask.view(np.uint8), [_LEVELS] * 3, [0, 256] * 3)
    near = np.eye(_LEVELS) + 0.3 * (np.eye(_LEVELS, k=1) + np.eye(_LEVELS, k=-1))
    return near @ np.tensordot(near, np.asarray(counts) / mask.sum(), 1) @ near
