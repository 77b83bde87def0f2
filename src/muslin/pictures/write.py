"""Encode and write pictures. The same pixels always give the same bytes."""

from pathlib import Path

import cv2
import numpy as np

from muslin.errors import MuslinError, UsageError
from muslin.files import PICTURE_OUTPUT_SUFFIXES, write_bytes

_SETTINGS = {".jpg": (cv2.IMWRITE_JPEG_QUALITY, 95), ".jpeg": (cv2.IMWRITE_JPEG_QUALITY, 95)}
_DEEP = (".png", ".tif", ".tiff")
_TRANSPARENT = (*_DEEP, ".webp")


def encode_picture(pixels: np.ndarray, suffix: str = ".png") -> bytes:
    """The file for a grey, RGB or RGBA array of 8 or 16 bits."""
    suffix = suffix.lower()
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if suffix not in PICTURE_OUTPUT_SUFFIXES:
        raise UsageError(f"'{suffix}' pictures cannot be written. Use {', '.join(PICTURE_OUTPUT_SUFFIXES)}.")
    if channels == 4 and suffix not in _TRANSPARENT:
        raise UsageError(f"a {suffix} file cannot hold transparency. Use .png.")
    if pixels.dtype != np.uint8 and suffix not in _DEEP:
        raise UsageError(f"a {suffix} file cannot hold more than 8 bits. Use .png.")
    if channels > 1:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if channels == 3 else cv2.COLOR_RGBA2BGRA)
    done, content = cv2.imencode(suffix, pixels, _SETTINGS.get(suffix, ()))
    if not done:
        raise MuslinError(f"the picture is too large for a {suffix} file. Use .png.")
    return content.tobytes()


def write_picture(path: Path | str, pixels: np.ndarray) -> None:
    """Write a picture atomically, in the format that its suffix names."""
    write_bytes(Path(path), encode_picture(pixels, Path(path).suffix))
