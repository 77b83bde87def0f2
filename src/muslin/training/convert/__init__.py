"""Turn pix2pix and pix2pixHD checkpoints into model files."""

from muslin.training.convert.write import Converted, convert

__all__ = ["Converted", "convert"]
