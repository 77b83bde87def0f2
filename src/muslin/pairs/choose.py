"""Choose, among one product's pictures, the worn and the flat one that make the best pair."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from muslin.errors import MuslinError
from muslin.garment.describe import load_descriptor
from muslin.garment.describe.colour import colour_histogram
from muslin.garment.describe.views import Seen, page_colour, see_garments
from muslin.pairs.shop import Product
from muslin.pictures import read_rgb, resize

THUMBNAIL = (24, 32)
# Shops put the front view first, so a later picture has to match better by this much.
_COST_OF_A_LATER_PLACE = 0.03
_LEAST_SHARED_COLOUR = 0.5
_LEAST_SIDE_PX = 192


@dataclass(frozen=True, eq=False)
class Choice:
    worn: Path
    flat: Path
    category: str
    doubts: tuple[str, ...]
    worn_descriptor: np.ndarray
    flat_descriptor: np.ndarray
    worn_thumbnail: np.ndarray
    flat_thumbnail: np.ndarray
    unreadable: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Shot:
    path: Path
    pixels: np.ndarray
    garments: list[Seen]

    def garment(self, group: str) -> Seen:
        """The one of that group, or else the main one."""
        return next((garment for garment in self.garments if garment.group == group), self.garments[0])

    def described(self, group: str) -> np.ndarray:
        return load_descriptor("built-in").describe_garment(self.pixels, self.garment(group), is_main=True)

    def colours(self, group: str) -> np.ndarray:
        return colour_histogram(self.pixels, self.garment(group).mask)

    @property
    def has_backdrop(self) -> bool:
        """False for a close-up of a print, which can pass for a person and would be the best match."""
        sides = resize(self.pixels, (48, 64))[:, (0, -1)].astype(np.int16)
        return bool(np.mean(np.abs(np.diff(sides, axis=0)).max(axis=2) <= 2) > 0.5)


def choose(product: Product, model: Path | None = None) -> Choice:
    if not product.pictures and not product.missing:
        raise MuslinError("it has no pictures. Add some, or take it out of the table.")
    shots, unreadable = _look_at(product, model)
    worn = [shot for shot in shots if shot.garments[0].worn]
    flats = [shot for shot in shots if not shot.garments[0].worn]
    if not worn or not flats:
        missing = "the garment alone" if worn else "it worn" if flats else "a garment"
        raise MuslinError(
            unreadable[0] if unreadable else f"none of its pictures shows {missing}. Add one that does."
        )
    worn = [shot for shot in worn if shot.has_backdrop] or worn
    flats = [shot for shot in flats if page_colour(shot.pixels) is not None] or flats
    group = flats[0].garments[0].group
    worn = [shot for shot in worn if shot.garment(group).group == group] or worn

    queries, entries = (np.array([shot.described(group) for shot in side]) for side in (worn, flats))
    lateness = np.add.outer(np.arange(len(worn)), np.arange(len(flats)))
    i, j = np.unravel_index(
        np.argmax(queries @ entries.T - _COST_OF_A_LATER_PLACE * lateness), lateness.shape
    )
    on_person, alone = worn[i], flats[j]
    doubts = {
        "the flat picture is not on a plain, light page": page_colour(alone.pixels) is None,
        "the worn and the flat garment differ in colour": (
            on_person.colours(group) @ alone.colours(group) < _LEAST_SHARED_COLOUR
        ),
        f"a picture is under {_LEAST_SIDE_PX} pixels wide or high": (
            min(*on_person.pixels.shape[:2], *alone.pixels.shape[:2]) < _LEAST_SIDE_PX
        ),
    }
    return Choice(
        on_person.path,
        alone.path,
        alone.garments[0].category,
        tuple(doubt for doubt, applies in doubts.items() if applies),
        queries[i],
        entries[j],
        resize(on_person.pixels, THUMBNAIL),
        resize(alone.pixels, THUMBNAIL),
        tuple(unreadable),
    )


def _look_at(product: Product, model: Path | None) -> tuple[list[_Shot], list[str]]:
    """The pictures that show a garment, and a message for each that cannot be read."""
    shots, unreadable = [], list(product.missing)
    for path in product.pictures:
        try:
            pixels = read_rgb(path, enough=384)
        except MuslinError as error:
            unreadable.append(f"{path}: {error}")
            continue
        # A swatch, a size chart or a label shows no garment, and is passed over.
        if garments := see_garments(pixels, model=model):
            shots.append(_Shot(path, pixels, garments))
    return shots, unreadable
