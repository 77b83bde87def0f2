"""What a consumer depth camera makes of true depth."""

import cv2
import numpy as np

_BLOTCH_PX = 1.5
_HOLE_PX, _HOLE_SIGMAS = 2.5, 2.2  # 1.4% of the picture
_GRAZING = (0.15, 0.3)  # No reading beyond 81 degrees, and every reading within 73.
_STEP_MM = 15
_FLYING_SHARE = _LOST_SHARE = 1 / 3


def sense_depth(
    depth_mm: np.ndarray, facing: np.ndarray, noise_mm: float, rng: np.random.Generator
) -> np.ndarray:
    """Whole millimetres in 16 bits, with 0 for no reading.

    `facing` is the cosine of each pixel's angle of incidence. The noise is `noise_mm` on a surface that
    faces the camera and grows as it turns away. Half of its variance is shared between nearby pixels.
    """
    shape = depth_mm.shape
    noise = (rng.standard_normal(shape, np.float32) + _blotches(shape, _BLOTCH_PX, rng)) / np.sqrt(2)
    read_mm = depth_mm + noise * noise_mm / np.sqrt(np.maximum(facing, 0.25))

    # A pixel on either side of a step reads somewhere between the two surfaces, or nothing.
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    near_mm, far_mm = cv2.erode(depth_mm, cross), cv2.dilate(depth_mm, cross)
    on_step = far_mm - near_mm > _STEP_MM + 0.01 * near_mm
    fate, between, grazing = rng.random((3, *shape), np.float32)
    flying = on_step & (near_mm > 0) & (fate < _FLYING_SHARE)
    read_mm = np.where(flying, near_mm + between * (far_mm - near_mm), read_mm)

    lost = (depth_mm == 0) | (on_step & (fate > 1 - _LOST_SHARE))
    lost |= facing < _GRAZING[0] + grazing * (_GRAZING[1] - _GRAZING[0])
    lost |= _blotches(shape, _HOLE_PX, rng) > _HOLE_SIGMAS
    return np.where(lost, 0, np.rint(read_mm).clip(0, 65534)).astype(np.uint16)


def _blotches(shape: tuple[int, ...], size_px: float, rng: np.random.Generator) -> np.ndarray:
    field = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), size_px)
    return field / field.std()
