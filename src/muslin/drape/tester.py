"""A drape tester: a round specimen over a smaller round disk, seen from above."""

import math
from dataclasses import dataclass

from muslin.errors import UsageError

# Diameters of specimen and disk. ISO 9073-9 keeps its disk and suits the specimen to the fabric.
NAMED_TESTERS = {
    "cusick": (300.0, 180.0),
    "cusick-limp": (240.0, 180.0),
    "cusick-stiff": (360.0, 180.0),
    "small": (240.0, 120.0),
}


@dataclass(frozen=True)
class Tester:
    specimen_mm: float = 300.0
    """The diameter of the flat specimen."""
    disk_mm: float = 180.0
    """The diameter of the supporting disk."""
    mm_per_pixel: float | None = None
    """The scale of its pictures, where that is known."""
    picture_size: tuple[int, int] | None = None
    """The width and height of the reference picture that gave the scale, if one did."""

    __test__ = False  # pytest would collect any class named Test*.

    def __post_init__(self) -> None:
        if not 0 < self.disk_mm < self.specimen_mm < math.inf:
            raise UsageError(
                f"a {self.specimen_mm:g} mm specimen cannot hang over a {self.disk_mm:g} mm disk. "
                "Give two diameters above 0, with --specimen the larger."
            )
        if self.mm_per_pixel is not None and not 0 < self.mm_per_pixel < math.inf:
            raise UsageError(f"--mm-per-pixel {self.mm_per_pixel:g} is no scale. Give a number above 0.")

    @classmethod
    def named(cls, name: str, mm_per_pixel: float | None = None) -> "Tester":
        """One of NAMED_TESTERS, by its name or by its diameters, as in "240/120"."""
        for known, (specimen_mm, disk_mm) in NAMED_TESTERS.items():
            if name.strip().lower() in (known, f"{specimen_mm:g}/{disk_mm:g}"):
                return cls(specimen_mm, disk_mm, mm_per_pixel)
        choices = ", ".join(f"{known} ({sizes[0]:g}/{sizes[1]:g})" for known, sizes in NAMED_TESTERS.items())
        raise UsageError(f"there is no tester '{name}'. Use {choices}, or --specimen and --disk.")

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


def drape_coefficient(shadow_mm2: float, tester: Tester) -> float:
    """Share of the overhanging ring that the shadow covers (ISO 9073-9)."""
    return (shadow_mm2 - tester.disk_mm2) / (tester.specimen_mm2 - tester.disk_mm2)
