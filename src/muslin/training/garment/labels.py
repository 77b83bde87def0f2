"""A folder of labelled pictures: `index.json`, and a PNG of layers for each."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from muslin.errors import UsageError
from muslin.garment.kinds import CATEGORIES, KINDS
from muslin.garment.segment.classes import KEYPOINTS, Layer, Scene
from muslin.pictures import read_grey, read_rgb

OTHER_SIDE = np.arange(KEYPOINTS) ^ 1
"""For each keypoint, its mirror image."""
Worn = list[tuple[str, np.ndarray]]
"""Each garment's category and mask."""
_WAISTBANDS = {"shows": True, "hidden": False, "": None}
"""What a label may say of the lower garment's waistband."""
_WORN_SETS = ("street", "people", "studio")
_USUAL = {
    "t-shirt": 3,
    "dress": 3,
    "skirt": 2.5,
    "trousers": 2,
    "jeans": 2,
    "shirt": 2.5,
    "jacket": 1.8,
    "hoodie": 1.1,
    "sweatshirt": 1.3,
    "tank top": 1.5,
}
_UNUSUAL = {
    "jumpsuit": 0.15,
    "waistcoat": 0.4,
    "bra": 0.5,
    "cardigan": 0.4,
    "coat": 0.7,
    "blazer": 0.7,
    "shorts": 0.7,
    "leggings": 0.7,
}
STOCK = np.array([(_USUAL | _UNUSUAL).get(kind.name, 1) for kind in KINDS], np.float32)
"""About how much of a shop's stock each of KINDS makes up, in relation to the others."""


@dataclass(frozen=True, eq=False)
class Labelled:
    set: str
    picture_file: Path
    read_layers: Callable[[], np.ndarray]
    keypoints: np.ndarray
    """KEYPOINTS x 3: x and y in pixels, and a weight that is 0 where the place is unknown."""
    kinds: dict[Layer, np.ndarray]
    """For each layer whose garment is named, the probability of each of KINDS."""
    waistband_shows: bool | None = None

    @cached_property
    def picture(self) -> np.ndarray:
        return read_rgb(self.picture_file)

    @cached_property
    def layers(self) -> np.ndarray:
        return self.read_layers()

    @property
    def scene(self) -> Scene:
        return Scene.WORN if self.set in _WORN_SETS else Scene.FLAT if self.kinds else Scene.NOTHING


def read_labels(folder: Path) -> list[Labelled]:
    if not (folder / "index.json").is_file():
        raise UsageError(
            f"{folder}: there is no index.json. Name a folder of labels; see docs/flatten-training.md."
        )
    try:
        return [_labelled(row, folder) for row in json.loads((folder / "index.json").read_bytes())]
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise UsageError(
            f"{folder}: its index.json is not a list of labels ({error!r}). "
            "See docs/flatten-training.md for the form."
        ) from None


def layered(body: np.ndarray, worn: Worn) -> tuple[np.ndarray, dict[Layer, str]]:
    """Each pixel's layer, and the category of the largest garment in each. A jacket lies outermost."""
    layers, categories = body.copy(), dict[Layer, str]()
    for category, mask in sorted(worn, key=lambda garment: (garment[0] != "jacket", -garment[1].sum())):
        layer = (
            Layer.LOWER
            if CATEGORIES[category] == "bottom"
            else Layer.INNER
            if Layer.UPPER in categories
            else Layer.UPPER
        )
        layers[mask] = layer
        categories.setdefault(layer, category)
    return layers, categories


def _from_parts(file: Path) -> tuple[np.ndarray, dict[Layer, str]]:
    """A map may also number each pixel's part: the four layers that are not clothes, then each category."""
    parts = read_grey(file)
    worn = [(category, parts == number) for number, category in enumerate(CATEGORIES, Layer.UPPER)]
    return layered(parts, [(category, mask) for category, mask in worn if mask.any()])


def _labelled(row: dict[str, Any], folder: Path) -> Labelled:
    keypoints = np.array(
        row.get("keypoints") or row.get("joints") or np.zeros((KEYPOINTS, 3)), np.float32
    ).reshape(KEYPOINTS, 3)
    ordered = keypoints[OTHER_SIDE] if keypoints[0, 0] > keypoints[1, 0] else keypoints
    if "parts" in row:
        layers, named = _from_parts(folder / row["parts"])
        read_layers = layers.copy
    else:
        named = {Layer[name.upper()]: kind for name, kind in row["kinds"].items()}
        read_layers = partial(read_grey, folder / row["layers"])
    kinds = {layer: _probabilities(kind) for layer, kind in named.items()}
    shows = _WAISTBANDS[row.get("waistband") or ""]
    return Labelled(row["set"], folder / row["picture"], read_layers, ordered, kinds, shows)


def _probabilities(kind: str | list[float]) -> np.ndarray:
    """From a list of probabilities, or from the name of a kind or a category."""
    named = [kind in (known.name, known.category) for known in KINDS]
    weights = np.array(named if isinstance(kind, str) else kind, np.float32).reshape(len(KINDS))
    if not weights.sum() > 0:
        raise ValueError(f"there is no kind {kind}")
    return weights / weights.sum()


def split_labels(labels: list[Labelled], every: int) -> tuple[list[Labelled], list[Labelled]]:
    """Those to train on, and one in `every` for validation."""
    if every < 2 or len(labels) < 2:
        raise UsageError(
            f"{len(labels)} labelled pictures with hold_out_every = {every} leave none to train on. "
            "Make both 2 or more."
        )
    return [entry for index, entry in enumerate(labels) if index % every], labels[::every]
