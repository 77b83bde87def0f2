"""A photo of a dressed person -> a flat catalogue picture of a garment, in the photo's own pixels."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from muslin.errors import UsageError
from muslin.files import PICTURE_SIDES
from muslin.garment.body import find_body
from muslin.garment.bottoms import cut_skirt, cut_trousers
from muslin.garment.catalogue import framed, page_colour
from muslin.garment.finish import finish, on_white
from muslin.garment.outfit import check_kind, chosen_garment, garments_in
from muslin.garment.parse import CANVAS, Parse, parse
from muslin.garment.parts import GARMENTS, LEGWEAR, Part, Scene
from muslin.garment.pattern import on_page
from muslin.garment.sew import Layout, draft, sew
from muslin.garment.stages import VIEW
from muslin.garment.tops import cut_top
from muslin.model import Model, ModelSource, load_model
from muslin.pictures import PictureSource, letterbox, read_rgb, resize, write_picture

SIZE = (768, 1024)


@dataclass(frozen=True)
class Flattened:
    picture: np.ndarray
    """RGB, on white."""
    category: str
    confidence: float
    """From 0 to 1: how sure the parser is of the garment, lowered as more of it had to be filled in."""
    alpha: np.ndarray
    """The garment's coverage, from 0 to 255."""
    filled: np.ndarray
    """255 where the cloth was filled in rather than seen."""
    already_flat: bool = False

    @property
    def transparent(self) -> np.ndarray:
        """RGBA, with the white of the page taken out of the outline's pixels."""
        alpha = cv2.cvtColor(self.alpha, cv2.COLOR_GRAY2RGB)
        return np.dstack([255 - cv2.divide(255 - self.picture, alpha, scale=255), self.alpha])

    def save(self, path: Path | str, transparent: bool = False) -> None:
        write_picture(path, self.transparent if transparent else self.picture)


def flatten(
    photo: PictureSource, garment: str | None = None, size: tuple[int, int] = SIZE, model: ModelSource = None
) -> Flattened:
    """The "top", "bottom" or "dress" in the photo, or else its main garment, on a page of (width, height)."""
    check_kind(garment)
    pixels, parsed, loaded = look_at(photo, size, model)
    return flatten_part(pixels, parsed, chosen_garment(parsed, garment), size, loaded)


def flatten_outfit(
    photo: PictureSource, size: tuple[int, int] = SIZE, model: ModelSource = None
) -> list[Flattened]:
    """Each garment in the photo, the main one first."""
    pixels, parsed, loaded = look_at(photo, size, model)
    return [flatten_part(pixels, parsed, part, size, loaded) for part in garments_in(parsed)]


def look_at(
    photo: PictureSource, size: tuple[int, int], model: ModelSource
) -> tuple[np.ndarray, Parse, Model]:
    if len(size) != 2 or any(side not in PICTURE_SIDES for side in size):
        raise UsageError(
            f"the size cannot be {size}. Give (width, height), "
            f"each from {PICTURE_SIDES[0]} to {PICTURE_SIDES[-1]}."
        )
    loaded = load_model(model, "flatten", ("flatten",))
    # A garment may take up only half of the photo's shorter side.
    pixels = read_rgb(photo, enough=2 * max(*size, SIZE[0]))
    return pixels, parse(pixels, loaded), loaded


def flatten_part(
    photo: np.ndarray, parsed: Parse, part: Part, size: tuple[int, int], model: Model
) -> Flattened:
    if parsed.scene is Scene.FLAT:
        return _as_it_is(photo, parsed, part, size)
    body = find_body(parsed)
    if part in LEGWEAR:
        cut = cut_trousers(parsed, body, part)
    else:
        cut = cut_skirt(parsed, body) if part is Part.SKIRT else cut_top(parsed, body, part, model)
    outline = np.vstack([panel.outline for panel in cut.panels])
    layout = Layout(*on_page(outline, VIEW))
    drafted = draft(parsed, cut, layout)
    scale = min(size[0] / VIEW[0], size[1] / VIEW[1])
    page = (round(VIEW[0] * scale), round(VIEW[1] * scale))
    colours, alpha = finish(sew(photo, parsed, cut, layout, drafted, page), cut, layout, drafted, model)
    filled = cv2.resize(~drafted.seen * np.uint8(255), page, interpolation=cv2.INTER_NEAREST)
    seen = drafted.seen.sum() / max(np.count_nonzero(drafted.alpha), 1)
    confidence = float(parsed.certainty[part] * min(seen / 0.8, 1))
    picture = letterbox(on_white(colours, alpha), size)
    alpha, filled = (letterbox(mask, size, 0) for mask in (alpha, filled * (alpha > 127)))
    return Flattened(picture, part.category, round(confidence, 3), alpha, filled)


def cut_out_part(
    photo: np.ndarray, parsed: Parse, part: Part, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The colours and coverage of a garment as it is, framed as a catalogue would frame it."""
    parts = GARMENTS if parsed.scene is Scene.FLAT else part
    own = np.isin(parsed.parts, parts) * np.uint8(255)
    enlarged = max(1, round(size[1] / cv2.boundingRect(own)[3]))
    picture = parsed.window.cut(photo, (CANVAS[0] * enlarged, CANVAS[1] * enlarged))
    return framed(picture, resize(own, picture.shape[1::-1]), size)


def _as_it_is(photo: np.ndarray, parsed: Parse, part: Part, size: tuple[int, int]) -> Flattened:
    page = page_colour(photo)
    own = (parsed.parts[parsed.photo_box] >= Part.T_SHIRT) * np.uint8(255)
    alpha = letterbox(cv2.resize(own, photo.shape[1::-1]), size, 0)
    picture = letterbox(photo, size, 255 if page is None else int(page.mean()))
    confidence = round(float(parsed.certainty[part]), 3)
    return Flattened(picture, part.category, confidence, alpha, np.zeros_like(alpha), already_flat=True)
