"""What the landmark regressor sees: a worn garment as masks, with no colour to mislead it."""

from enum import IntEnum

import cv2
import numpy as np

from muslin.garment.segment.classes import Keypoint

SIDE_PX = 128
MARGIN = 1.3
"""The masks' side, over the longer side of the garment's box."""


class Region(IntEnum):
    BACKGROUND = 0
    GARMENT = 1
    SKIN = 2
    OCCLUDER = 3
    """Hair, an accessory, or a jacket over the garment."""
    OTHER_CLOTHES = 4
    OFF_PHOTO = 5


CHANNELS = len(Region) - 1 + 2


def regressor_input(regions: np.ndarray, keypoints: np.ndarray, lower: bool, covered: float) -> np.ndarray:
    """SIDE_PX x SIDE_PX x CHANNELS, uint8: a mask of each region, then the left limb and the right.

    regions: a Region for each pixel. keypoints: in those pixels, NaN where unknown.
    The limbs are the legs for a `lower` garment, and else the arms. Each fades towards its root.
    covered: the probability that other clothes lie in front at the waist, and so count as occluders.
    """
    shades = 255 * np.eye(len(Region))
    shades[[Region.OCCLUDER, Region.OTHER_CLOTHES], Region.OTHER_CLOTHES] = 255 * covered, 255 * (1 - covered)
    planes = [shade.take(regions) for shade in shades[1:].astype(np.uint8)]
    root = Keypoint.HIP if lower else Keypoint.SHOULDER
    for side in (0, 1):
        plane, joints = np.zeros_like(regions), keypoints[root + side : root + 6 : 2]
        for bone, brightness in ((joints[:2], 140), (joints[1:], 255)):
            if np.isfinite(bone).all():
                cv2.polylines(plane, [bone.round().astype(np.int32)], False, brightness, 3)
        planes.append(plane)
    return cv2.merge(planes)
