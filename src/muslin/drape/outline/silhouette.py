"""A drape's silhouette: its outline in a picture, where the disk is, and the scale."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.scale import estimate_scale
from muslin.drape.outline.trace import Shape, trace
from muslin.drape.tester import CUSICK, Tester, drape_coefficient
from muslin.errors import MuslinError
from muslin.pictures import PictureSource, read_native

HOW_TO_SCALE = "Give `mm_per_pixel`, `disk_picture` or `specimen_picture`."
# Cutting and tracing may carry a real coefficient this far past 0 or 1.
_COEFFICIENT_SLACK = 0.02
_Y_UP = np.array([1, -1])


@dataclass(frozen=True, eq=False)
class Silhouette:
    size: tuple[int, int]
    """The picture's width and height."""
    outline: np.ndarray
    """N x 2 points (x, y) in pixels, with y down and pixel centres at whole numbers."""
    centre: tuple[float, float]
    """Where the disk's centre is."""
    mm_per_pixel: float
    scale_known: bool
    """False where `mm_per_pixel` is estimated from the outline's shape."""
    tester: Tester

    @classmethod
    def from_outline(cls, outline_mm: np.ndarray, tester: Tester = CUSICK) -> "Silhouette":
        """From points about the disk's centre with y up, placed in the middle of a square picture."""
        scale = tester.mm_per_pixel or tester.specimen_mm / 512
        side = int(np.ceil(1.1 * max(tester.specimen_mm, 2 * np.abs(outline_mm).max()) / scale))
        middle = (side - 1) / 2
        return cls((side, side), outline_mm * _Y_UP / scale + middle, (middle, middle), scale, True, tester)

    @classmethod
    def from_radii(cls, radii_mm: np.ndarray, tester: Tester = CUSICK) -> "Silhouette":
        return cls.from_outline(polygon.from_radii(np.asarray(radii_mm, float)), tester)

    @property
    def note(self) -> str | None:
        """What a user should be told about results that rest on this silhouette."""
        if self.scale_known:
            return None
        return (
            f"the scale is estimated from the outline, at {self.mm_per_pixel:.3g} mm a pixel. {HOW_TO_SCALE}"
        )

    @property
    def outline_mm(self) -> np.ndarray:
        """About the disk's centre, with y up."""
        return (self.outline - self.centre) * _Y_UP * self.mm_per_pixel

    @property
    def area_mm2(self) -> float:
        return polygon.area(self.outline) * self.mm_per_pixel**2

    def radii_mm(self, count: int = 360) -> np.ndarray:
        """The outermost reach from the disk's centre at `count` angles, anticlockwise from the right."""
        return polygon.radii(self.outline_mm, count)

    def coverage(self) -> np.ndarray:
        """The share of each of the picture's pixels that the drape covers."""
        return polygon.coverage(self.outline, self.size)


def find_silhouette(source: PictureSource | Silhouette, tester: Tester = CUSICK) -> Silhouette:
    """The drape in a silhouette of either polarity, a cut-out or a tester's photo."""
    if isinstance(source, Silhouette):
        return source
    pixels = read_native(source)
    size = (pixels.shape[1], pixels.shape[0])
    shapes = trace(pixels)
    # Around the drape may lie the tester's lit stage or a page, and on it the disk.
    place = next((i for i, shape in enumerate(shapes) if shape.is_wavy), None)
    if place is None:
        place = int(len(shapes) > 1 and shapes[0].is_rectangle)
    outline = shapes[place].outline
    middle = polygon.centroid(outline)
    reach = polygon.radii(outline - middle, 360)
    if tester.mm_per_pixel is None:
        # With a scale, the wrong picture shows in its area instead.
        if _is_tailored(outline, reach.mean()):
            raise MuslinError(
                "its outline has straight sides and sharp corners, as a garment has and a drape has not. "
                "Flatten a garment instead. If it is a drape, give `mm_per_pixel`."
            )
        scale = estimate_scale(reach, tester)
    else:
        scale = _checked_scale(tester.mm_per_pixel, polygon.area(outline), size, tester)
    if reach.min() / reach.max() < 0.85 * tester.disk_mm / tester.specimen_mm:
        raise MuslinError(
            f"its outline is too far from round for a {tester.specimen_mm:g} mm specimen on a "
            f"{tester.disk_mm:g} mm disk. Check the picture, `specimen` and `disk`."
        )
    x, y = _disk_centre(middle, shapes[place + 1 :], size, scale, tester)
    return Silhouette(size, outline, (float(x), float(y)), scale, tester.mm_per_pixel is not None, tester)


def with_reference(tester: Tester, picture: PictureSource, shows: Literal["disk", "specimen"]) -> Tester:
    """The tester with the scale that a picture of its bare disk or its flat specimen gives."""
    pixels = read_native(picture)
    outlines = [shape.outline for shape in trace(pixels)]
    reaches = (polygon.radii(outline - polygon.centroid(outline), 360) for outline in outlines)
    # A specimen is cut by hand, so it is less of a circle than a disk is.
    circles = [reach for reach in reaches if reach.std() < 0.015 * reach.mean()]
    if not circles:
        what = "bare disk" if shows == "disk" else "flat specimen"
        raise MuslinError(f"it shows no circle. Give a picture of the {what}, taken from straight above.")
    reach, radius_mm = (
        (circles[-1], tester.disk_radius_mm) if shows == "disk" else (circles[0], tester.specimen_radius_mm)
    )
    scale = radius_mm / float(np.sqrt(np.mean(reach**2)))
    return replace(tester, mm_per_pixel=scale, picture_size=(pixels.shape[1], pixels.shape[0]))


def check_coefficient(shadow_mm2: float, tester: Tester, remedy: str) -> None:
    """Refuse a shadow that is smaller than the disk or larger than the specimen."""
    coefficient = drape_coefficient(shadow_mm2, tester)
    if not -_COEFFICIENT_SLACK <= coefficient <= 1 + _COEFFICIENT_SLACK:
        limit = (
            f"smaller than the {tester.disk_mm:g} mm disk"
            if coefficient < 0
            else f"larger than the {tester.specimen_mm:g} mm specimen"
        )
        raise MuslinError(
            f"the shadow is {limit} (a drape coefficient of {coefficient:.3g}), which cannot be. {remedy}"
        )


def _is_tailored(outline: np.ndarray, radius_px: float) -> bool:
    """Limp drapes have sharp nodes and stiff ones straight sides, but none has both."""
    # Turns are in radians a radius, so a circle's are 1.
    turns = 100 * polygon.turns(polygon.smoothed(polygon.resampled(outline, radius_px / 100), 1.5))
    straight = np.mean(abs(polygon.smoothed(turns, 6)) < 0.5)
    return bool(straight > 0.27 and polygon.smoothed(turns, 3).max() > 12.5)


def _checked_scale(scale: float, area_px: float, size: tuple[int, int], tester: Tester) -> float:
    if tester.picture_size and sorted(tester.picture_size) != sorted(size):
        raise MuslinError(
            f"it is {size[0]}x{size[1]} pixels but the reference picture is {tester.picture_size[0]}x"
            f"{tester.picture_size[1]}, so their scales may differ. Take both alike, or give `mm_per_pixel`."
        )
    check_coefficient(
        area_px * scale**2, tester, f"Check the scale ({scale:.4g} mm a pixel), `specimen` and `disk`."
    )
    return scale


def _disk_centre(
    middle: np.ndarray, inside: list[Shape], size: tuple[int, int], scale: float, tester: Tester
) -> np.ndarray:
    """A visible disk's centre; else the picture's, if the drape is centred on that; else the shadow's."""
    for shape in inside:
        if shape.is_circle:
            return polygon.centroid(shape.outline)
    # Uneven folds pull a shadow's centroid some millimetres off the disk's centre.
    framed = (np.array(size) - 1) / 2
    return framed if np.hypot(*(middle - framed)) * scale < 0.1 * tester.overhang_mm else middle
