"""Describe a garment as a unit vector that lies near the vector of the same garment in another picture."""

from muslin.garment.describe.choice import as_choice, default_choice, load_descriptor
from muslin.garment.describe.descriptor import Descriptor

__all__ = ["Descriptor", "as_choice", "default_choice", "load_descriptor"]
