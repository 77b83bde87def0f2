"""What a photo's EXIF says of its lens."""

import math
from collections.abc import Mapping
from typing import Any

from PIL.ExifTags import Base

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}


def names_a_lens(exif: Mapping[int, Any]) -> bool:
    return bool(_number(exif, Base.FocalLength) or _number(exif, Base.FocalLengthIn35mmFilm))


def focal_length_px(exif: Mapping[int, Any], size: tuple[int, int]) -> float | None:
    """For the picture at this size, which may have been shrunk but not cropped."""
    taken = sorted(_number(exif, tag) for tag in (Base.ExifImageWidth, Base.ExifImageHeight))
    if taken[0] and not math.isclose(taken[0] / taken[1], min(size) / max(size), rel_tol=0.02):
        return None
    if equivalent_mm := _number(exif, Base.FocalLengthIn35mmFilm):
        return equivalent_mm * math.hypot(*size) / _FULL_FRAME_DIAGONAL_MM
    unit_mm = _MM_PER_RESOLUTION_UNIT.get(int(_number(exif, Base.FocalPlaneResolutionUnit) or 2), math.inf)
    focal_px = _number(exif, Base.FocalLength) * _number(exif, Base.FocalPlaneXResolution) / unit_mm
    return focal_px * max(size) / (taken[1] or max(size)) or None


def _number(exif: Mapping[int, Any], tag: int) -> float:
    """0 where the tag is missing or is no number above 0, as cameras write for "unknown"."""
    try:
        value = float(exif.get(tag, 0))
    except TypeError, ValueError:
        return 0.0
    return value if 0 < value < math.inf else 0.0
