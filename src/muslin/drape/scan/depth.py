"""Depth pictures and their unit."""

from pathlib import Path

import numpy as np

from muslin.drape.mesh import UNITS_MM
from muslin.errors import MuslinError, UsageError
from muslin.pictures import read_native

MAX_DEPTH_PIXELS = 16_000_000


def parse_depth_unit(unit: str | float | None) -> float | None:
    """Millimetres per depth step, from "mm", "m", "0.1mm" or a number of millimetres."""
    if unit is None:
        return None
    text = str(unit).strip().lower()
    number = text.rstrip("cm ")
    try:
        unit_mm = float(number or 1) * UNITS_MM[text[len(number) :].strip() or "mm"]
    except ValueError, KeyError:
        unit_mm = 0
    if not 0 < unit_mm < np.inf:
        raise UsageError(f"`depth_unit={unit}`: give the size of one depth step, such as mm, m or 0.1mm.")
    return unit_mm


def read_depth(path: Path, unit_mm: float | None = None) -> np.ndarray:
    """Distance along the camera's axis in millimetres, and 0 where there is no reading.

    With no unit, whole numbers are millimetres. So are fractions, unless all are too small for that.
    """
    steps = _read_array(path) if path.suffix.lower() == ".npy" else read_native(path)
    if steps.ndim == 3 and steps.shape[2] == 1:
        steps = steps[..., 0]
    if steps.ndim != 2 or steps.dtype.kind not in "uif" or steps.dtype.itemsize == 1:
        raise MuslinError("this is a preview, not a depth picture. Export one channel of 16 bits or floats.")
    if steps.size > MAX_DEPTH_PIXELS:
        raise MuslinError(
            f"it is over the limit of {MAX_DEPTH_PIXELS // 10**6} megapixels. Export it smaller."
        )
    # 65535 is some makers' mark for no reading.
    depth = np.where((steps > 0) & (steps < 1e9) & (steps != 65535), steps, 0).astype(np.float32)
    if unit_mm is None:
        unit_mm = 1000 if steps.dtype.kind == "f" and depth.max(initial=0) < 100 else 1
    depth *= unit_mm
    return depth


def _read_array(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except Exception:  # NumPy's header parser raises whatever its input leads it to.
        raise MuslinError("this is not a whole NumPy array of numbers. Save it with numpy.save.") from None
