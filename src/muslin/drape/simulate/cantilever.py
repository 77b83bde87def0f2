"""The cantilever test, on the same shell that drapes: the check against the elastica."""

import numpy as np

from muslin.drape.simulate.fabric import Fabric
from muslin.drape.simulate.sheet import strip_sheet
from muslin.drape.simulate.shell import Shell

_WIDTH_MM = 25.0


def cantilever(fabric: Fabric, length_mm: float, degrees_from_warp: float = 0.0) -> tuple[float, float]:
    """The reach and the drop, in millimetres, of the tip of a level strip that is clamped at one end."""
    sheet = strip_sheet(length_mm, _WIDTH_MM, np.radians(degrees_from_warp), spans=16)
    shell = Shell(sheet, fabric.bending_lengths_mm, fabric.membrane_mm)
    points, _ = shell.settle(
        sheet.flat_mm, stride_mm=length_mm / 8, tolerance_mm=length_mm / 1e5, imbalance=1e-5, damping=0.1
    )
    x, y, z = sheet.surface(points, np.array([0.5]), np.array([1.0]))[0, 0]
    return float(np.hypot(x, y)), float(-z)
