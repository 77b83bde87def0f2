"""The `sorter` recipe: learn to tell an outfit's garments apart, from labelled street photos."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from muslin.garment.parts import FAMILIES, GARMENTS, Part
from muslin.garment.sorting import CLOSE_UP, box_round
from muslin.garment.window import PADDING
from muslin.model import Card
from muslin.pictures.sheet import contact_sheet
from muslin.training.export import Export
from muslin.training.garment import dino, sources
from muslin.training.garment.networks import Sorter
from muslin.training.garment.parser import PALETTE
from muslin.training.garment.scenes import (
    View,
    cropped,
    dyed,
    elsewhere,
    photographed,
    read_index,
    split_entries,
)
from muslin.training.optimizers import Adam, Cosine
from muslin.training.recipe import Recipe
from muslin.training.task import Batch, Example, Task, Terms

_CELLS = (4 * CLOSE_UP[0] // dino.PATCH, 4 * CLOSE_UP[1] // dino.PATCH)
_SAMPLES_FOR_ROUNDING = 32
# Without this, shorts are taken for skirts, and dresses for two pieces.
_EMPHASIS = {Part.TROUSERS: 1.6, Part.JEANS: 1.6, Part.DRESS: 1.3}


@dataclass(frozen=True, kw_only=True)
class SorterRecipe(Recipe):
    hold_out_every: int = 20
    """One photo in this many is kept for validation."""

    def build(self, data: Path) -> Task:
        return SorterTask(self, data)


class SorterTask(Task):
    score = "iou"
    higher_is_better = True

    def __init__(self, recipe: SorterRecipe, labels: Path) -> None:
        street = [entry for entry in read_index(labels) if entry.set == "street"]
        clothed = [entry for entry in street if entry.view.parts.max() >= Part.T_SHIRT]
        self.entries, held_out = split_entries(clothed, recipe.hold_out_every)
        self.checks = [_arrays(_close_up(entry.view)) for entry in held_out]
        self.examples, self.sorter = len(self.entries), Sorter()
        if not recipe.start:
            rng = np.random.default_rng(recipe.seed)
            drawn = rng.permutation(self.examples)[:_SAMPLES_FOR_ROUNDING]
            self.sorter.backbone.load_pretrained(
                self.collate([self.example(i, rng) for i in drawn])["close_up"]
            )
        self.networks = {"sorter": self.sorter}

    def example(self, index: int, rng: np.random.Generator) -> Example:
        view = self.entries[index].view
        view = _close_up(_part_of(view, rng) if rng.random() < 0.25 else view, rng)
        # Colour is most of what tells jeans from trousers, so they keep theirs.
        view = dyed(view, rng, (Part.SKIRT,)) if rng.random() < 0.6 else view
        view = elsewhere(view, self.entries, rng) if rng.random() < 0.15 else view
        return _arrays(replace(view, picture=photographed(view.picture, rng)))

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        logits, truth = self.sorter(batch["close_up"]).float(), batch["parts"].long()
        weights = logits.new_tensor([_EMPHASIS.get(part, 1) for part in Part])
        made, true = _by_family(logits.softmax(1)), _by_family(_one_hot(truth))
        # Pixels alone would let a coat outweigh the shirt under it.
        overlap = 2 * (made * true).sum(2) / ((made + true).sum(2) + 1)
        worn = true.sum(2) > 0.01 * true.shape[2]
        return {
            "sorter": {
                "parts": functional.cross_entropy(logits, truth, weights, label_smoothing=0.02),
                "garments": 0.5 * ((1 - overlap) * worn).sum() / worn.sum().clamp_min(1),
            }
        }

    def _found(self, batch: Batch) -> Tensor:
        return torch.cat([self.sorter(some).argmax(1) for some in batch["close_up"].split(8)])

    def validate(self) -> dict[str, float]:
        batch = self.collate(self.checks)
        found, truth = _one_hot(self._found(batch)), _one_hot(batch["parts"].long())
        made, true = _by_family(found), _by_family(truth)
        shared = torch.einsum("btp,bmp->btm", true, made)
        ious = shared / (true.sum(2)[..., None] + made.sum(2)[:, None] - shared).clamp_min(1)
        in_view = true.sum(2) > 0.1 * true.sum((1, 2))[:, None]
        votes = torch.einsum("bthw,bmhw->btm", truth[:, GARMENTS], found[:, GARMENTS]).float()
        named = votes.argmax(2) == torch.arange(len(GARMENTS), device=votes.device)
        return {
            "iou": ious.diagonal(0, 1, 2)[in_view].mean().item(),
            "iou_however_named": ious.amax(2)[in_view].mean().item(),
            "category": named[votes.sum(2) > 0.1 * votes.sum((1, 2))[:, None]].float().mean().item(),
        }

    def sheet(self) -> np.ndarray:
        batch = self.collate(self.checks[:16])
        rows = (
            batch["close_up"].cpu().numpy(),
            PALETTE[self._found(batch).cpu()],
            PALETTE[batch["parts"].cpu()],
        )
        return contact_sheet([list(row) for row in rows], (84, 154))

    def export(self) -> Export:
        card = Card("sort", {"close_up": CLOSE_UP}, data=(sources.STREET, dino.SOURCE))
        example = {"close_up": torch.tensor(self.checks[0]["close_up"])[None]}
        # The file also rounds what goes into each product, to eight bits.
        return Export(self.sorter, example, ("parts",), card, tolerance=0.2)


def _part_of(view: View, rng: np.random.Generator) -> View:
    """The photo as if it had been taken at half length, or from the waist down."""
    _, top, _, height = cv2.boundingRect(view.parts)
    cut = top + int(rng.uniform(0.42, 0.75) * height)
    lost = np.s_[cut:] if rng.random() < 0.8 else np.s_[: top + int(rng.uniform(0.15, 0.4) * height)]
    picture, parts = view.picture.copy(), view.parts.copy()
    picture[lost], parts[lost] = PADDING, Part.BACKGROUND
    return replace(view, picture=picture, parts=parts) if (parts >= Part.T_SHIRT).any() else view


def _close_up(view: View, rng: np.random.Generator | None = None) -> View:
    centre, size = box_round(view.parts >= Part.T_SHIRT)
    degrees, mirror = 0.0, 1
    if rng is not None:
        centre += rng.normal(0, 0.03, 2) * size
        size *= rng.uniform(0.9, 1.2) * rng.uniform(0.92, 1.08, 2)
        degrees, mirror = rng.normal(0, 4), rng.choice([-1, 1])
    stretch = mirror * (CLOSE_UP[0] / size[0]) / (CLOSE_UP[1] / size[1])
    return cropped(view, centre, size[1], degrees, stretch, CLOSE_UP)


def _arrays(view: View) -> Example:
    parts = cv2.resize(view.parts, _CELLS, interpolation=cv2.INTER_NEAREST_EXACT)
    return {"close_up": view.picture, "parts": parts}


def _one_hot(parts: Tensor) -> Tensor:
    return functional.one_hot(parts, len(Part)).movedim(-1, 1).float()


def _by_family(planes: Tensor) -> Tensor:
    """Each family's share of each pixel, with the pixels in one row."""
    return torch.stack([planes[:, family].sum(1).flatten(1) for family in FAMILIES], 1)


RECIPE = SorterRecipe(
    # Longer runs learn the set's wrong names by heart.
    steps=1300,
    batch_size=8,
    optimizer=Adam(learning_rate=1.5e-3, weight_decay=0.1),
    schedule=Cosine(),
    clip_norm=1,
    average=0.995,
    validate_every=650,
    keep="latest",
    storage="int8",
)
