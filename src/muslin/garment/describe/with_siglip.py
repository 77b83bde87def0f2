"""The default descriptor: SigLIP's embedding, beside the garment's exact colours."""

from collections.abc import Sequence

import numpy as np

from muslin.garment.describe.colour import BINS, colour_histogram
from muslin.garment.describe.descriptor import Descriptor, crop, joined, unit
from muslin.garment.describe.siglip import Siglip
from muslin.garment.describe.views import Seen

_METHOD = 0
_COLOUR_SHARE = 0.15


class WithSiglip(Descriptor):
    def __init__(self, siglip: Siglip) -> None:
        self._siglip = siglip
        self.name = f"siglip-{_METHOD}-{siglip.fingerprint}"

    def describe_entry(self, rgb: np.ndarray) -> np.ndarray:
        return _vector(self._siglip.embed_picture(rgb), colour_histogram(rgb))

    def describe_garment(self, rgb: np.ndarray, garment: Seen, is_main: bool) -> np.ndarray:
        if not garment.worn:
            return self.describe_entry(rgb)
        views = [crop(rgb, garment), *[rgb] * is_main]
        return _vector(
            np.sum([*map(self._siglip.embed_picture, views)], axis=0), colour_histogram(rgb, garment.mask)
        )

    def describe_text(self, words: str) -> np.ndarray:
        return joined((self._siglip.embed_text(words), 1), (np.zeros(BINS), 0))

    def combine(self, pictures: Sequence[np.ndarray], texts: Sequence[np.ndarray]) -> np.ndarray:
        parts = ((pictures, 1), (texts, 3))
        return unit(np.sum([weight * unit(np.sum(part, axis=0)) for part, weight in parts if part], axis=0))


def _vector(embedding: np.ndarray, colours: np.ndarray) -> np.ndarray:
    return joined((embedding, 1 - _COLOUR_SHARE), (colours, _COLOUR_SHARE))
