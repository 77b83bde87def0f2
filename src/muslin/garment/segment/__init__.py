"""Step one: a photo -> a mask for each garment, and the wearer's keypoints."""

from muslin.garment.segment.find import Garment, find_garments

__all__ = ["Garment", "find_garments"]
