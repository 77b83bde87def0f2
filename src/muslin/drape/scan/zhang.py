"""A camera's intrinsics from its views of a plane (Zhang, IEEE PAMI 22(11), 2000)."""

from collections.abc import Sequence

import cv2
import numpy as np

from muslin.drape.camera import Lens, Size
from muslin.errors import MuslinError

_MIN_VIEWS = 3
_VIEWS_FOR_K3 = 10
_MIN_TILT_DEGREES = 10
_MAX_FOCAL_DOUBT = 0.02


def estimate_lens(corners: Sequence[np.ndarray], pixels: Sequence[np.ndarray], size: Size) -> Lens:
    """The lens that best takes each view's flat corners to its pixels."""
    remedy = "Add shots with the target tilted different ways, or give the camera's row in intrinsics.csv."
    if len(corners) < _MIN_VIEWS:
        raise MuslinError(
            f"its intrinsics need {_MIN_VIEWS} views of the target, and it has {len(corners)}. {remedy}"
        )
    undetermined = MuslinError(f"its views of the target are too alike to determine its intrinsics. {remedy}")
    try:
        _, matrix, distortion, turns, _, doubts, _, _ = cv2.calibrateCameraExtended(
            [view.astype(np.float32) for view in corners],
            [view.astype(np.float32) for view in pixels],
            size,
            np.eye(3),
            np.zeros(5),
            flags=0 if len(corners) >= _VIEWS_FOR_K3 else cv2.CALIB_FIX_K3,
        )
    except cv2.error:
        raise undetermined from None
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    is_tilted = (normals @ normals.T).min() < np.cos(np.radians(_MIN_TILT_DEGREES))
    if not (is_tilted and doubts.ravel()[0] < _MAX_FOCAL_DOUBT * matrix[0, 0]):
        raise undetermined
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    return Lens(*size, fx, fy, cx, cy, tuple(distortion.ravel().tolist()))
