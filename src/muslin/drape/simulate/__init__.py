"""From a fabric's properties to its hanging mesh."""

from muslin.errors import require_extra

require_extra("lab", "scipy", "numba")

from muslin.drape.simulate.cantilever import cantilever
from muslin.drape.simulate.drape import simulate
from muslin.drape.simulate.fabric import Fabric, bending_length_mm, random_fabric

__all__ = ["Fabric", "bending_length_mm", "cantilever", "random_fabric", "simulate"]
