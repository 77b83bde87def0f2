"""Where a photo was taken from, as far as the cover disk, the reference picture, EXIF and the user say."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.cover import Cover
from muslin.drape.outline.exif import focal_length_px, names_a_lens
from muslin.drape.outline.perspective import (
    Camera,
    camera_above,
    camera_of_cover,
    cameras_of_circle,
    pinhole,
    true_outline_mm,
)
from muslin.drape.tester import Tester
from muslin.errors import MuslinError

# The network has learned from cameras up to 32 degrees off the axis, and down to 1.1 specimens away.
MOST_TILT_DEG = 30
NEAREST_IN_SPECIMENS = 1.1
# A reference circle this much flatter than round was seen from 10 degrees off its axis, or more.
_TILTED = 0.985
# Uneven folds pull a shadow's centroid off the disk's centre by less than this many overhangs.
_MOST_OFF_CENTRE = 0.25
# EXIF gives the focal length in whole millimetres, of about 26.
_SAME_LENS = 0.05
_FAR_MM = 1e5


class UnknownCamera(Exception):
    """The picture shows perspective, and nothing says how much."""


def find_camera(
    size: tuple[int, int], exif: Mapping[int, Any], outline: np.ndarray, cover: Cover | None, tester: Tester
) -> Camera | None:
    """The camera that saw this outline (N x 2, in pixels). None where there is no sign of one, or no scale.

    A distance that the user gives outranks EXIF.
    """
    distance_mm, focal_px = tester.camera_distance_mm, focal_length_px(exif, size)
    if cover:
        camera = _settled(lambda f: camera_of_cover(pinhole(size, f), cover), size, focal_px, distance_mm)
    elif distance_mm == math.inf:
        return None
    elif tester.reference:
        if focal_px and tester.focal_px and not math.isclose(focal_px, tester.focal_px, rel_tol=_SAME_LENS):
            raise MuslinError("its lens or zoom is not the reference picture's. Take both alike.")
        focal_px = focal_px or tester.focal_px
        axes = sorted(tester.reference[3:5])
        if not (focal_px or distance_mm or names_a_lens(exif) or axes[0] < _TILTED * axes[1]):
            return None
        camera = _camera_of_reference(size, focal_px, outline, tester)
    elif scale := tester.mm_per_pixel:
        if not (distance_mm or names_a_lens(exif)):
            return None
        if not (height_mm := distance_mm or scale * (focal_px or 0)):
            raise UnknownCamera
        camera = camera_above(pinhole(size, height_mm / scale), height_mm, outline, tester)
    elif distance_mm and focal_px:
        camera = camera_above(pinhole(size, focal_px), distance_mm, outline, tester)
    else:
        return None
    _check_range(camera, tester)
    return camera


def _settled(
    camera_at: Callable[[float], Camera],
    size: tuple[int, int],
    focal_px: float | None,
    distance_mm: float | None,
) -> Camera:
    """The camera of that focal length, or of the one that puts it at that distance."""
    if distance_mm:
        focal_px = float(max(size))
        for _ in range(6):  # The distance is very nearly in proportion to the focal length.
            focal_px *= min(distance_mm, _FAR_MM) / camera_at(focal_px).distance_mm
    if not focal_px:
        raise UnknownCamera
    return camera_at(focal_px)


def _camera_of_reference(
    size: tuple[int, int], focal_px: float | None, outline: np.ndarray, tester: Tester
) -> Camera:
    """Of the cameras that fit the reference circle, the one from which the drape hangs round the disk.

    An ellipse fits two tilts. And a phone that points down cannot tell which way is up, so it may have
    saved this photo turned by quarter turns against the reference picture.
    """
    assert tester.reference and tester.picture_size
    radius_mm, x, y, first, second, angle_deg = tester.reference
    width, height = tester.picture_size
    for _ in range(4):
        if (width, height) == size:
            cameras = _both_tilts(size, focal_px, (radius_mm, x, y, first, second, angle_deg), tester)
            offsets = [np.hypot(*polygon.centroid(true_outline_mm(one, outline, tester))) for one in cameras]
            if min(offsets) < _MOST_OFF_CENTRE * tester.overhang_mm:
                return cameras[int(np.argmin(offsets))]
        x, y, angle_deg, width, height = height - 1 - y, x, angle_deg + 90, height, width
    raise MuslinError(
        "the drape does not hang where the reference picture has the disk, so the camera has moved. "
        "Keep it on a stand, or lay the printed cover disk on the specimen."
    )


def _both_tilts(
    size: tuple[int, int], focal_px: float | None, reference: tuple[float, ...], tester: Tester
) -> list[Camera]:
    def cameras_at(focal: float) -> list[Camera]:
        return cameras_of_circle(pinhole(size, focal), reference)

    return cameras_at(_settled(lambda f: cameras_at(f)[0], size, focal_px, tester.camera_distance_mm).lens.fx)


def _check_range(camera: Camera, tester: Tester) -> None:
    if not camera.tilt_deg <= MOST_TILT_DEG:
        raise MuslinError(
            f"the camera is {camera.tilt_deg:.0f} degrees off the disk's axis, and beyond {MOST_TILT_DEG} "
            "too much of the hem is hidden. Retake it from above."
        )
    if camera.distance_mm < NEAREST_IN_SPECIMENS * tester.specimen_mm:
        raise MuslinError(
            f"the camera comes out {camera.distance_mm:.0f} mm from the disk, which is too near to see "
            "the hem. Step back, or give `camera_distance` if the photo was cropped."
        )
