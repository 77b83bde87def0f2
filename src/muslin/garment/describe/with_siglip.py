"""The default descriptor: SigLIP's embedding, beside the garment's exact colours."""

from collections.abc import Sequence

import numpy as np

from muslin.garment.describe.colour import BINS, colour_histogram
from muslin.garment.describe.descriptor import Descriptor, crop, joined, unit
from muslin.garment.describe.siglip import Siglip, statistics
from muslin.garment.describe.views import Seen

_METHOD = 1
_COLOUR_SHARE = 0.15
# The share of a photo that a garment's box fills if the photo is about it rather than about a scene.
_LEAST_SUBJECT = 0.08
# A text's scores spread about half as widely as a photo's, so this gives both about an equal say.
_TEXT_WEIGHT = 2.0
# A right match leads its rivals' mean score by this much. That mean is kept within bounds, since a small
# library has no near rivals, and one that lists a product many times has only near ones.
_LEAD, _RIVALS, _RIVALS_MEAN = 0.08, 5, (0.18, 0.55)


class WithSiglip(Descriptor):
    compared_products = _RIVALS + 1
    is_centred = True

    def __init__(self, siglip: Siglip) -> None:
        self.siglip = siglip
        self.name = f"siglip-{_METHOD}-{siglip.fingerprint}"

    def describe_entry(self, rgb: np.ndarray) -> np.ndarray:
        return _vector(self._embedding(rgb), colour_histogram(rgb))

    def describe_garment(self, rgb: np.ndarray, garment: Seen, is_main: bool) -> np.ndarray:
        if not garment.worn:
            return self.describe_entry(rgb)
        colours = colour_histogram(rgb, garment.mask)
        if np.prod(garment.box[2:]) < _LEAST_SUBJECT or not (is_main or garment.is_subject):
            return _vector(self._embedding(crop(rgb, garment)), colours)
        # A crop shows finer detail, but it misleads if the photo was about another piece of the outfit.
        views = (rgb, crop(rgb, garment)) if garment.is_subject else (rgb,)
        return _vector(
            np.sum([self._embedding(view) for view in views], axis=0), colours + colour_histogram(rgb)
        )

    def describe_text(self, words: str) -> np.ndarray:
        return joined((self.siglip.embed_text(words), 1), (np.zeros(BINS), 0))

    def close_score(self, best_scores: Sequence[float]) -> float:
        return float(np.clip(np.sum(best_scores[1 : _RIVALS + 1]) / _RIVALS, *_RIVALS_MEAN)) + _LEAD

    def combine(self, pictures: Sequence[np.ndarray], texts: Sequence[np.ndarray]) -> np.ndarray:
        parts = ((pictures, 1), (texts, _TEXT_WEIGHT))
        return unit(np.sum([weight * unit(np.sum(part, axis=0)) for part, weight in parts if part], axis=0))

    def _embedding(self, rgb: np.ndarray) -> np.ndarray:
        """SigLIP's, less what all pictures of garments share."""
        return unit(self.siglip.embed_picture(rgb) - statistics()["mean"])


def _vector(embedding: np.ndarray, colours: np.ndarray) -> np.ndarray:
    return joined((embedding, 1 - _COLOUR_SHARE), (colours, _COLOUR_SHARE))
