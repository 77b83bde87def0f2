"""Depth cameras around the disk -> a hanging mesh."""

from muslin.errors import require_extra

require_extra("lab", "scipy")

from muslin.drape.scan.calibration import calibrate
from muslin.drape.scan.rig import Rig
from muslin.drape.scan.scanning import scan
from muslin.drape.scan.surface import Scan
from muslin.drape.scan.virtual import VirtualRig

__all__ = ["Rig", "Scan", "VirtualRig", "calibrate", "scan"]
