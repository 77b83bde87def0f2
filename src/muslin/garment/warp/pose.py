"""Poses from which no pattern can be traced back: seated, and seen from the side."""

import numpy as np

from muslin.garment.segment.classes import Keypoint

# A standing person's thigh falls by about 0.8 of the trunk's length, and nearly straight down.
_LEAST_THIGH_FALL, _STEEPEST_THIGH_DEGREES = 0.4, 45
# From the front, the shoulder joints lie about 0.65 of the trunk's length apart.
_NARROWEST_SHOULDERS = 0.25


def is_seated(keypoints: np.ndarray) -> bool:
    """From KEYPOINTS x 2, with NaN where unknown. What is not in view counts as standing."""
    hips, knees = (keypoints[joint : joint + 2] for joint in (Keypoint.HIP, Keypoint.KNEE))
    across, fall = (knees - hips).T
    raised = np.degrees(np.arctan2(abs(across), fall)) > _STEEPEST_THIGH_DEGREES
    return bool((raised | (fall < _LEAST_THIGH_FALL * _trunk_length(keypoints))).all())


def is_side_on(keypoints: np.ndarray) -> bool:
    shoulders = np.hypot(*(keypoints[Keypoint.SHOULDER] - keypoints[Keypoint.SHOULDER + 1]))
    return bool(shoulders < _NARROWEST_SHOULDERS * _trunk_length(keypoints))


def _trunk_length(keypoints: np.ndarray) -> float:
    shoulders, hips = (
        keypoints[joint : joint + 2].mean(axis=0) for joint in (Keypoint.SHOULDER, Keypoint.HIP)
    )
    return float(np.hypot(*(hips - shoulders)))
