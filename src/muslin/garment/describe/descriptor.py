"""What all descriptors share: reading a picture, choosing its garment, and joining several queries."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from muslin.errors import MuslinError, UsageError
from muslin.garment.describe.views import GROUPS, Point, Seen, see_garments
from muslin.pictures import PictureSource, fit_within, read_rgb

_LONGEST_PX = 1024
# The mean of this many entries is half trusted, since it is still partly those products themselves.
_FEW_ENTRIES = 20


class Descriptor(ABC):
    """Turns catalogue pictures and queries into float32 unit vectors, whose dot product is the score."""

    name: str
    """Changes with anything after which stored vectors cannot be compared with new ones."""
    compared_products = 1
    """How many of the best products `close_score` needs."""
    is_centred = False
    """Whether queries gain from `centred`."""

    @abstractmethod
    def describe_entry(self, rgb: np.ndarray) -> np.ndarray:
        """A catalogue's picture, whether that shows the product alone or worn."""

    @abstractmethod
    def describe_garment(self, rgb: np.ndarray, garment: Seen, is_main: bool) -> np.ndarray:
        """One garment of a query. `is_main` is true where the user left the choice of it open."""

    def describe_whole(self, rgb: np.ndarray) -> np.ndarray:
        """A query as it is."""
        return self.describe_entry(rgb)

    def describe_text(self, words: str) -> np.ndarray:
        raise UsageError(
            "only SigLIP finds pictures by words. Index the library again with `descriptor=siglip`."
        )

    def close_score(self, best_scores: Sequence[float]) -> float | None:
        """The least score that is close, given those of the best products. None if unknown."""
        return None

    def centred(self, query: np.ndarray, entries: np.ndarray) -> np.ndarray:
        """A picture's query less what a library's entries share, from n x width of their vectors.

        Otherwise a few entries that are a little like everything come first for many queries.
        """
        if not self.is_centred or not len(entries):
            return query
        return unit(query - entries.sum(axis=0) / (len(entries) + _FEW_ENTRIES))

    def combine(self, pictures: Sequence[np.ndarray], texts: Sequence[np.ndarray]) -> np.ndarray:
        """One query from the vectors of some pictures and some texts."""
        return unit(np.sum([*pictures, *texts], axis=0))

    @staticmethod
    def read(picture: PictureSource) -> np.ndarray:
        """height x width x 3, uint8, and no larger than any descriptor needs."""
        rgb = read_rgb(picture, enough=_LONGEST_PX // 2)
        return fit_within(rgb, (_LONGEST_PX, _LONGEST_PX)) if max(rgb.shape) > _LONGEST_PX else rgb

    def describe_photo(
        self, picture: PictureSource, garment: str | None = None, at: Point | None = None, raw: bool = False
    ) -> list[tuple[np.ndarray, Seen | None, str | None]]:
        """A vector, the garment and a note for the main garment, the one asked for, or "all".

        A picture in which none is found, such as a close-up or a shoe, is taken whole.
        """
        if garment not in (None, "all", *GROUPS):
            raise UsageError(f"there is no garment '{garment}'. Use {', '.join(GROUPS)} or all.")
        if at is not None and not (len(at) == 2 and all(0 <= share <= 1 for share in at)):
            raise UsageError(
                "`at` is x and y as shares of the photo's width and height. Give each from 0 to 1."
            )
        rgb = self.read(picture)
        found = [] if raw else see_garments(rgb, at)
        if not found:
            note = f"no {garment} was found, so the whole picture is compared."
            return [(self.describe_whole(rgb), None, note if garment in GROUPS and not raw else None)]
        wanted = [seen for seen in found if garment in (None, "all", seen.group)]
        if not wanted:
            categories = ", ".join(seen.category for seen in found)
            raise MuslinError(
                f"no {garment} is in view, only: {categories}. Ask for `garment={found[0].group}`."
            )
        is_main = garment is None and at is None
        chosen = wanted if garment == "all" else wanted[:1]
        return [(self.describe_garment(rgb, seen, is_main), seen, None) for seen in chosen]


def unit(vector: np.ndarray) -> np.ndarray:
    return (vector / max(np.linalg.norm(vector), 1e-12)).astype(np.float32)


def joined(*parts: tuple[np.ndarray, float]) -> np.ndarray:
    """One unit vector from (vector, share) parts, so that a score is the sum of share x cosine."""
    return unit(np.concatenate([share**0.5 * unit(vector) for vector, share in parts]))


def crop(rgb: np.ndarray, garment: Seen, margin: float = 0.05) -> np.ndarray:
    """The photo within the garment's box, and that share of the box's size round it."""
    left, top, width, height = np.multiply(garment.box, rgb.shape[1::-1] * 2)
    x0, y0 = max(int(left - margin * width), 0), max(int(top - margin * height), 0)
    return rgb[y0 : int(top + (1 + margin) * height) + 1, x0 : int(left + (1 + margin) * width) + 1]
