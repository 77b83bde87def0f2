"""A drape tester: a round specimen over a smaller round disk, seen from above."""

import math
import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from muslin.errors import MuslinError, UsageError

if TYPE_CHECKING:
    from muslin.pictures import PictureSource

# Diameters of specimen and disk. ISO 9073-9 keeps its disk and suits the specimen to the fabric.
NAMED_TESTERS = {
    "cusick": (300.0, 180.0),
    "cusick-limp": (240.0, 180.0),
    "cusick-stiff": (360.0, 180.0),
    "small": (240.0, 120.0),
}


@dataclass(frozen=True)
class Tester:
    """A drape tester's two diameters, with what is known of its pictures' scale and camera."""

    specimen_mm: float = 300.0
    """The diameter of the flat specimen."""
    disk_mm: float = 180.0
    """The diameter of the supporting disk."""
    mm_per_pixel: float | None = None
    """The scale of its pictures, where that is known."""
    picture_size: tuple[int, int] | None = None
    """The width and height of the reference picture that gave the scale, if one did."""
    camera_distance_mm: float | None = None
    """From the lens to the disk's centre. None leaves it to each photo's EXIF; infinity is parallel light."""
    reference: tuple[float, ...] | None = None
    """The circle in the reference picture: its true radius in mm, then its ellipse's centre (x, y) and
    semi-axes in pixels, and the first axis's angle in degrees from x towards y."""
    focal_px: float | None = None
    """The focal length that the reference picture's EXIF gave."""

    __test__ = False  # pytest would collect any class named Test*.

    def __post_init__(self) -> None:
        if not 0 < self.disk_mm < self.specimen_mm < math.inf:
            raise UsageError(
                f"a {self.specimen_mm:g} mm specimen cannot hang over a {self.disk_mm:g} mm disk. "
                "Give two diameters above 0, with `specimen` the larger."
            )
        if self.mm_per_pixel is not None and not 0 < self.mm_per_pixel < math.inf:
            raise UsageError(f"`mm_per_pixel={self.mm_per_pixel:g}` is no scale. Give a number above 0.")
        if self.camera_distance_mm is not None and not self.camera_distance_mm >= self.specimen_mm:
            raise UsageError(
                f"`camera_distance={self.camera_distance_mm:g}` is nearer than the specimen is wide. "
                "Give the distance from the lens to the disk's centre in millimetres, such as 800."
            )
        # JSON brings tuples back as lists, which would make equal testers differ.
        for name in ("picture_size", "reference"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(value))

    def at_scale(self, mm_per_pixel: float | None) -> Tester:
        """The same diameters with no camera, for top views at that scale."""
        return Tester(self.specimen_mm, self.disk_mm, mm_per_pixel)

    @classmethod
    def named(cls, name: str, mm_per_pixel: float | None = None) -> Tester:
        """One of NAMED_TESTERS, by its name or by its diameters, as in "240/120"."""
        for known, (specimen_mm, disk_mm) in NAMED_TESTERS.items():
            if name.strip().lower() in (known, f"{specimen_mm:g}/{disk_mm:g}"):
                return cls(specimen_mm, disk_mm, mm_per_pixel)
        choices = ", ".join(f"{known} ({sizes[0]:g}/{sizes[1]:g})" for known, sizes in NAMED_TESTERS.items())
        raise UsageError(f"there is no tester '{name}'. Use {choices}, or `specimen` and `disk`.")

    @property
    def specimen_radius_mm(self) -> float:
        return self.specimen_mm / 2

    @property
    def disk_radius_mm(self) -> float:
        return self.disk_mm / 2

    @property
    def overhang_mm(self) -> float:
        """The flat length of cloth from the disk's edge to the hem."""
        return self.specimen_radius_mm - self.disk_radius_mm

    @property
    def specimen_mm2(self) -> float:
        return math.pi * self.specimen_radius_mm**2

    @property
    def disk_mm2(self) -> float:
        return math.pi * self.disk_radius_mm**2


CUSICK = Tester()


def make_tester(
    specimen: float | None = None,
    disk: float | None = None,
    mm_per_pixel: float | None = None,
    name: str | None = None,
    disk_picture: PictureSource | None = None,
    specimen_picture: PictureSource | None = None,
    camera_distance: float | None = None,
    *,
    default: Tester = CUSICK,
) -> Tester:
    """A tester from a user's options, with lengths in mm. What they leave out comes from `default`.

    The scale is `mm_per_pixel`, or comes from a picture of the bare disk or of the flat specimen that was
    taken from where the drapes are. A new scale replaces the default's camera too.
    """
    scales = [scale for scale in (mm_per_pixel, disk_picture, specimen_picture) if scale is not None]
    if len(scales) > 1:
        raise UsageError(
            "the scale is given twice. Use one of `mm_per_pixel`, `disk_picture` and `specimen_picture`."
        )
    sizes = default if name is None else Tester.named(name)
    tester = default.at_scale(mm_per_pixel) if scales else default
    tester = replace(
        tester,
        specimen_mm=sizes.specimen_mm if specimen is None else specimen,
        disk_mm=sizes.disk_mm if disk is None else disk,
        camera_distance_mm=tester.camera_distance_mm if camera_distance is None else camera_distance,
    )
    reference = specimen_picture if disk_picture is None else disk_picture
    if reference is None:
        return tester
    from muslin.drape.outline.reference import with_reference

    shows: Literal["disk", "specimen"] = "specimen" if disk_picture is None else "disk"
    try:
        return with_reference(tester, reference, shows)
    except MuslinError as error:
        subject = reference if isinstance(reference, str | os.PathLike) else f"the {shows}'s picture"
        raise UsageError(f"{subject}: {error}") from None


def drape_coefficient(shadow_mm2: float, tester: Tester) -> float:
    """Share of the overhanging ring that the shadow covers (ISO 9073-9)."""
    return (shadow_mm2 - tester.disk_mm2) / (tester.specimen_mm2 - tester.disk_mm2)
