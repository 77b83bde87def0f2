"""Grow and shrink boolean masks."""

import cv2
import numpy as np


def dilated(mask: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def eroded(mask: np.ndarray, pixels: int) -> np.ndarray:
    return ~dilated(~mask, pixels)


def depth_in(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the mask's edge, or from the picture's where that is nearer."""
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def top_band(mask: np.ndarray) -> np.ndarray:
    """The mask's first rows, a fifth as high as it is wide. On a lower garment, a waistband lies there."""
    _, top, width, _ = cv2.boundingRect(mask.view(np.uint8))
    return mask & (np.arange(len(mask)) <= top + width // 5)[:, None]


def thin_parts(mask: np.ndarray, width: int) -> np.ndarray:
    """What is left when all that is at least that many pixels wide is taken away."""
    return mask & ~dilated(eroded(mask, width // 2), width // 2 + 1)


def joined(patches: np.ndarray, to: np.ndarray) -> np.ndarray:
    """Those of the patches that touch another mask."""
    count, numbers = cv2.connectedComponents(dilated(patches, 1).view(np.uint8))
    return patches & (np.bincount(numbers[dilated(to, 1)], minlength=count) > 0).take(numbers.astype(int))


def mostly_within(patches: np.ndarray, zone: np.ndarray) -> np.ndarray:
    """Those of the patches that lie more in a zone than outside it. Near neighbours count as one."""
    count, numbers = cv2.connectedComponents(dilated(patches, 3).view(np.uint8))
    inside, outside = (
        np.bincount(numbers[patches & part].astype(int), minlength=count) for part in (zone, ~zone)
    )
    return patches & (inside > outside).take(numbers.astype(int))


def without_islands(mask: np.ndarray, least_share: float) -> np.ndarray:
    """Less the patches that hang by a thread at most, and are under that share of the largest."""
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(eroded(mask, 1).view(np.uint8))
    areas = np.append(0, boxes[1:, cv2.CC_STAT_AREA])
    return mask & dilated((areas > least_share * areas.max()).take(numbers.astype(int)), 3)
