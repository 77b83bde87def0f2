"""Garments photographed alone at home, outlined by SAM and named by SigLIP within their owners' labels."""

import csv
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path

import cv2
import numpy as np

from muslin.garment.kinds import KINDS
from muslin.garment.segment.classes import Layer
from muslin.training.garment.labelling.teachers import Outliner, kind_probabilities

# Each label of the set, with how many of its photos are used, and the kinds that it may stand for.
_LABELS = {
    "T-Shirt": (50, ("t-shirt", "polo")),
    "Longsleeve": (65, ("long-sleeved top", "sweatshirt", "jumper", "cardigan", "hoodie")),
    "Hoodie": (85, ("hoodie",)),
    "Polo": (35, ("polo",)),
    "Undershirt": (40, ("tank top", "bra")),
    "Top": (35, ("tank top", "bra", "blouse", "t-shirt")),
    "Shirt": (40, ("shirt", "blouse")),
    "Blouse": (12, ("shirt", "blouse")),
    "Outwear": (65, ("jacket", "hoodie", "coat", "waistcoat")),
    "Blazer": (18, ("blazer",)),
    "Pants": (75, ("trousers", "joggers", "leggings", "jeans")),
    "Shorts": (70, ("shorts",)),
    "Skirt": (45, ("skirt",)),
    "Dress": (40, ("dress", "jumpsuit")),
    "Shoes": (14, ()),
    "Hat": (14, ()),
}
# Points that lie on most garments, as shares of the picture. The second set suits trousers.
_PROMPTS = ([(0.5, 0.5)], [(0.45, 0.3), (0.55, 0.3)], [(0.5, 0.33), (0.4, 0.6), (0.6, 0.6)])
_LEAST_SCORE, _LEAST_AGREEMENT = 0.7, 0.93
# The share of the picture's rim that a garment may touch before it is more likely the bed.
_MOST_RIM = 0.2
_LARGEST_HOLE = 0.004
_WIDEST_HOOK = 0.2


def home_photos(clothing_dataset: Path, picked: Container[str]) -> Iterator[tuple[Path, str]]:
    """The first adults' garments of each label, and those picked by name, each with its label."""
    taken: Counter[str] = Counter()
    with (clothing_dataset / "images.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            path, label = clothing_dataset / "images" / f"{row['image']}.jpg", row["label"]
            if row["kids"] == "False" and path.is_file():
                taken[label] += 1
                if taken[label] <= _LABELS.get(label, (0,))[0] or path.stem in picked:
                    yield path, label


def label_home(photo: np.ndarray, label: str) -> tuple[np.ndarray, dict[Layer, list[float]]] | None:
    """The layers and kinds of one photo, or None where SAM is in doubt. Shoes and hats are accessories."""
    size = np.array(photo.shape[1::-1])
    outliner = Outliner(photo)
    guesses = [guess for points in _PROMPTS for guess in outliner.masks(np.array(points) * size)]
    plausible = [(mask, score) for mask, score in guesses if score > _LEAST_SCORE and _rim(mask) < _MOST_RIM]
    if not plausible:
        return None
    rough = _whole(max(plausible, key=lambda guess: guess[0].mean() * guess[1] ** 4)[0])
    mask, agreement = outliner.refined(rough)
    mask = _whole(mask)
    names = _LABELS[label][1]
    if agreement < _LEAST_AGREEMENT or mask.mean() < (0.15 if names else 0.03):
        return None
    if not names:
        return mask * np.uint8(Layer.ACCESSORY), {}
    mask = _without_hook(mask)
    kinds = [1.0 if kind.name in names else 1e-4 for kind in KINDS]
    if kinds.count(1.0) > 1:
        kinds = kind_probabilities(photo, mask, kinds)
    layer = Layer.LOWER if KINDS[np.argmax(kinds)].group == "bottom" else Layer.UPPER
    return mask * np.uint8(layer), {layer: kinds}


def _without_hook(mask: np.ndarray) -> np.ndarray:
    """SAM often counts a hanger as part of what hangs on it. Its hook is all above the first wide row."""
    spans = np.array([np.ptp(np.flatnonzero(row)) if row.any() else 0 for row in mask])
    return mask & (np.arange(len(mask)) >= (spans > _WIDEST_HOOK * spans.max()).argmax())[:, None]


def _rim(mask: np.ndarray) -> float:
    return float(np.concatenate([mask[1], mask[-2], mask[:, 1], mask[:, -2]]).mean())


def _whole(mask: np.ndarray) -> np.ndarray:
    """The largest piece, with the small holes filled that SAM leaves for buttons and labels."""
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    mask = mask & (pieces == np.append(0, boxes[1:, cv2.CC_STAT_AREA]).argmax())
    _, holes, boxes, _ = cv2.connectedComponentsWithStats((~mask).astype(np.uint8))
    return mask | (boxes[:, cv2.CC_STAT_AREA] < _LARGEST_HOLE * mask.sum())[holes]
