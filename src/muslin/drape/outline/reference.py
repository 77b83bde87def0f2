"""Take a tester's scale, and what shows of its camera, from a picture of a circle of known size."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.exif import focal_length_px
from muslin.drape.outline.trace import trace
from muslin.drape.tester import Tester
from muslin.errors import MuslinError
from muslin.pictures import PictureSource, read_exif, read_native

# Of the radius. A specimen is cut by hand, so it is less of a circle than a disk is.
_MOST_MISFIT = 0.015
# This share of the outline must lie that near to the ellipse.
_LEAST_ON_CIRCLE = 0.6
_HALVES = 8
# A circle seen 40 degrees off its axis.
_FLATTEST = 0.77

Ellipse = tuple[float, float, float, float, float]
"""The centre (x, y) and the semi-axes in pixels, and the first axis's angle in degrees from x towards y."""


def with_reference(tester: Tester, picture: PictureSource, shows: Literal["disk", "specimen"]) -> Tester:
    """The tester as a picture of its bare disk, or of its specimen held flat, shows it."""
    pixels = read_native(picture)
    size = (pixels.shape[1], pixels.shape[0])
    circles = [ellipse for shape in trace(pixels) if (ellipse := _ellipse(shape.outline))]
    if not circles:
        what = "bare disk" if shows == "disk" else "flat specimen"
        raise MuslinError(
            f"it shows no circle. Give a picture of the {what}, taken from where the drapes are."
        )
    ellipse, radius_mm = (
        (circles[-1], tester.disk_radius_mm) if shows == "disk" else (circles[0], tester.specimen_radius_mm)
    )
    return replace(
        tester,
        mm_per_pixel=radius_mm / float(np.sqrt(ellipse[2] * ellipse[3])),
        picture_size=size,
        reference=(radius_mm, *ellipse),
        focal_px=focal_length_px(read_exif(picture), size),
    )


def _ellipse(outline: np.ndarray) -> Ellipse | None:
    """The ellipse through most of the outline, if the outline is a circle seen from near its axis."""
    # A post, a shadow or a nick takes part of the edge, so the fit starts from the half that suits most.
    starts = np.linspace(0, len(outline), _HALVES, endpoint=False).astype(int)
    halves = (polygon.rolled(outline, start)[: len(outline) // 2] for start in starts)
    ellipse = min(map(_fitted, [outline, *halves]), key=lambda one: np.median(_misfits(outline, one)))
    for _ in range(3):
        misfits = _misfits(outline, ellipse)
        ellipse = _fitted(outline[misfits <= 3 * np.median(misfits)])
    is_oval = min(ellipse[2:4]) < _FLATTEST * max(ellipse[2:4])
    return (
        None
        if is_oval or np.quantile(_misfits(outline, ellipse), _LEAST_ON_CIRCLE) > _MOST_MISFIT
        else ellipse
    )


def _fitted(points: np.ndarray) -> Ellipse:
    (x, y), (width, height), angle = cv2.fitEllipseDirect(points.astype(np.float32))
    return float(x), float(y), width / 2, height / 2, float(angle)


def _misfits(points: np.ndarray, ellipse: Ellipse) -> np.ndarray:
    """How far each point lies from the ellipse, as a share of its radius."""
    x, y, first, second, angle_deg = ellipse
    along_axes = polygon.turned(points - (x, y), -angle_deg)
    return np.abs(np.hypot(*(along_axes / (first, second)).T) - 1)
