"""What the segmenter and flatten see of each garment in a photo. Descriptors reach them only through here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from muslin.garment.catalogue import page_colour as page_colour
from muslin.garment.flatten import Layout, flatten_garment
from muslin.garment.kinds import GROUPS as GROUPS
from muslin.garment.segment import Garment, find_garments
from muslin.garment.segment.segmenter import Point as Point
from muslin.model import ModelSource, load_model

FEATURES = 384
_WHOLLY = 0.9
_FLAT = Layout((288, 384))


@dataclass(frozen=True, eq=False)
class Seen:
    """One garment in a photo."""

    group: str
    """ "top", "bottom" or "dress"."""
    category: str
    worn: bool
    is_subject: bool
    """True for the main garment, unless one of another group is wholly in view too."""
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
    return load_model(None, "segment").fingerprint[:8]


def segmenter_file(model: ModelSource) -> Path:
    """The file of a model that `see_garments` can use.

    A flatten model leaves segmenting to the shipped one.
    """
    loaded = load_model(model, "segment", ("segment", "flatten"))
    return (loaded if loaded.card.task == "segment" else load_model(None, "segment")).path


def see_garments(rgb: np.ndarray, at: Point | None = None, model: ModelSource = None) -> list[Seen]:
    """The main garment first, or the one nearest to the point `at`. A photo may show none."""
    found, size = find_garments(rgb, model, at), rgb.shape[1::-1]
    rivalled = any(g.in_view > _WHOLLY and g.named.group != found[0].named.group for g in found)
    seen = [
        Seen(
            g.named.group,
            g.category,
            g.worn,
            g is found[0] and not rivalled,
            g.mask(size),
            g.features,
            partial(_flat, g),
        )
        for g in found
    ]
    return [garment for garment in seen if garment.mask.any()]


def _flat(garment: Garment) -> np.ndarray:
    return flatten_garment(garment, _FLAT).picture
