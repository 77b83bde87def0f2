"""The descriptor that needs no download: a garment's colours, and the segmenter's features of it."""

import numpy as np

from muslin.garment.describe.colour import colour_histogram
from muslin.garment.describe.descriptor import Descriptor, joined
from muslin.garment.describe.views import FEATURES, Seen, features_name, see_garments

_METHOD = 1
_COLOUR_SHARE = 0.6


class BuiltIn(Descriptor):
    is_centred = True

    def __init__(self) -> None:
        self.name = f"built-in-{_METHOD}-{features_name()}"

    def describe_entry(self, rgb: np.ndarray) -> np.ndarray:
        found = see_garments(rgb)
        return self.describe_garment(rgb, found[0], True) if found else self.describe_whole(rgb)

    def describe_garment(self, rgb: np.ndarray, garment: Seen, is_main: bool) -> np.ndarray:
        return joined(
            (colour_histogram(rgb, garment.mask), _COLOUR_SHARE), (garment.features, 1 - _COLOUR_SHARE)
        )

    def describe_whole(self, rgb: np.ndarray) -> np.ndarray:
        return joined((colour_histogram(rgb), 1), (np.zeros(FEATURES), 0))
