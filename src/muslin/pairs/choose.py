"""Choose, among one product's pictures, the worn and the flat one that make the best pair."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from muslin.errors import MuslinError
from muslin.garment.catalogue import page_colour
from muslin.garment.describe import describe_catalogue, describe_query
from muslin.garment.outfit import KINDS, garments_in
from muslin.garment.parse import Parse, parse
from muslin.garment.parts import Part, Scene
from muslin.model import load_model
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
    parsed: Parse
    garments: list[Part]

    @property
    def has_backdrop(self) -> bool:
        """False for a close-up of a print, which can pass for a person and would be the best match."""
        sides = resize(self.pixels, (48, 64))[:, (0, -1)].astype(np.int16)
        return bool(np.mean(np.abs(np.diff(sides, axis=0)).max(axis=2) <= 2) > 0.5)


def choose(product: Product, model: Path | None = None) -> Choice:
    if not product.pictures:
        raise MuslinError("it has no pictures. Add some, or take it out of the table.")
    shots, unreadable = _look_at(product, model)
    worn = [shot for shot in shots if shot.parsed.scene is Scene.WORN]
    flats = [shot for shot in shots if shot.parsed.scene is Scene.FLAT]
    if not worn or not flats:
        missing = "the garment alone" if worn else "it worn" if flats else "a garment"
        raise MuslinError(
            unreadable[0] if unreadable else f"none of its pictures shows {missing}. Add one that does."
        )
    worn = [shot for shot in worn if shot.has_backdrop] or worn
    flats = [shot for shot in flats if page_colour(shot.pixels) is not None] or flats
    kind = next(name for name, parts in KINDS.items() if flats[0].garments[0] in parts)
    showing = [shot for shot in worn if set(shot.garments) & set(KINDS[kind])]
    worn = showing or worn

    queries = np.array([describe_query(shot.pixels, kind if showing else None, model=model) for shot in worn])
    entries = np.array([describe_catalogue(shot.pixels) for shot in flats])
    lateness = np.add.outer(np.arange(len(worn)), np.arange(len(flats)))
    i, j = np.unravel_index(
        np.argmax(queries @ entries.T - _COST_OF_A_LATER_PLACE * lateness), lateness.shape
    )
    on_person, alone = worn[i], flats[j]
    part = next((part for part in on_person.garments if part in KINDS[kind]), on_person.garments[0])
    doubts = {
        "the flat picture is not on a plain, light page": page_colour(alone.pixels) is None,
        "the worn and the flat garment differ in colour": (
            np.sqrt(_colours(on_person, part) * _colours(alone, alone.garments[0])).sum()
            < _LEAST_SHARED_COLOUR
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
    parser = load_model(model, "flatten", ("flatten",))
    shots, unreadable = [], []
    for path in product.pictures:
        try:
            pixels = read_rgb(path, enough=384)
        except MuslinError as error:
            unreadable.append(f"{path}: {error}")
            continue
        parsed = parse(pixels, parser)
        # A swatch, a size chart or a label shows no garment, and is passed over.
        with suppress(MuslinError):
            shots.append(_Shot(path, pixels, parsed, garments_in(parsed)))
    return shots, unreadable


def _colours(shot: _Shot, part: Part) -> np.ndarray:
    """A garment's colour histogram, blurred most in lightness, which the body's shading changes."""
    lab = cv2.cvtColor(shot.parsed.picture, cv2.COLOR_RGB2LAB)[shot.parsed.parts == part]
    counts = np.histogramdd(lab, (16, 48, 48), [(0, 256), (32, 224), (32, 224)])[0]
    counts = gaussian_filter(counts, (1.5, 1.2, 1.2), mode="reflect")
    return counts / max(counts.sum(), 1)
