"""What the segmenter and flatten see of each garment in a photo. Descriptors reach them only through here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from muslin.errors import MuslinError
from muslin.garment.catalogue import page_colour as page_colour
from muslin.garment.flatten import flatten_part
from muslin.garment.outfit import KINDS, garments_in
from muslin.garment.parse import parse
from muslin.garment.parts import GARMENTS, Scene
from muslin.model import ModelSource, load_model

GROUPS = tuple(KINDS)
FEATURES = len(KINDS)
_FLAT_SIZE = (288, 384)

Point = tuple[float, float]
"""x and y, as shares of a photo's width and height."""


@dataclass(frozen=True, eq=False)
class Seen:
    """One garment in a photo."""

    group: str
    """ "top", "bottom" or "dress"."""
    category: str
    worn: bool
    mask: np.ndarray
    """Booleans over the whole photo."""
    features: np.ndarray
    """What the segmenter makes of it. They can be compared only between equal `features_name`."""
    flat: Callable[[], np.ndarray]
    """Gives it laid flat on a white page, in RGB."""

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, width and height, as shares of the photo's width and height."""
        shares = np.divide(cv2.boundingRect(self.mask.view(np.uint8)), self.mask.shape[::-1] * 2)
        left, top, width, height = shares.round(4).tolist()
        return left, top, width, height


def features_name() -> str:
    return load_model(None, "flatten").fingerprint[:8]


def segmenter_file(model: ModelSource) -> Path:
    """The file of a model that `see_garments` can use."""
    return load_model(model, "flatten", ("flatten",)).path


def see_garments(rgb: np.ndarray, at: Point | None = None, model: ModelSource = None) -> list[Seen]:
    """The main garment first, or the one nearest to the point `at`. A photo may show none."""
    loaded = load_model(model, "flatten", ("flatten",))
    parsed = parse(rgb, loaded)
    try:
        parts = garments_in(parsed)
    except MuslinError:
        return []
    worn, size = parsed.scene is Scene.WORN, rgb.shape[1::-1]
    seen = [
        Seen(
            group=next(name for name, own in KINDS.items() if part in own),
            category=part.category,
            worn=worn,
            mask=cv2.resize(np.isin(parsed.parts[parsed.photo_box], part if worn else GARMENTS) * 1.0, size)
            > 0.5,
            features=np.array([part in own for own in KINDS.values()], np.float32),
            flat=partial(lambda part: flatten_part(rgb, parsed, part, _FLAT_SIZE, loaded).picture, part),
        )
        for part in parts
    ]
    seen = [garment for garment in seen if garment.mask.any()]
    if at is not None:
        point = np.multiply(at, size)[::-1]
        seen.sort(key=lambda garment: np.hypot(*(np.argwhere(garment.mask) - point).T).min())
    return seen
