"""The `parser` recipe: learn the parts, joints and scene of a picture from a folder of labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from muslin.garment.parse import JOINT_CELL
from muslin.garment.parts import BOTTOMS, TOPS, Part
from muslin.garment.stages import VIEW
from muslin.model import Card
from muslin.pictures.sheet import contact_sheet
from muslin.training.export import Export
from muslin.training.garment import backbone, sources
from muslin.training.garment.networks import Parser
from muslin.training.garment.scenes import (
    View,
    empty_view,
    plain_view,
    random_view,
    read_index,
    split_entries,
)
from muslin.training.optimizers import Adam, Cosine
from muslin.training.recipe import Recipe
from muslin.training.task import Task

_SMALL = (128, 160)
PALETTE = np.random.default_rng(3).integers(0, 256, (len(Part), 3), np.uint8)


@dataclass(frozen=True)
class Shares:
    """How often each set is drawn. A set at 0 is left out, and out of the card."""

    street: float = 0.43
    studio: float = 0.34
    home: float = 0.11
    catalogue: float = 0.04
    nothing: float = 0.08


@dataclass(frozen=True, kw_only=True)
class ParserRecipe(Recipe):
    shares: Shares = Shares()
    small_share: float = 0.5
    """This much of the run sees smaller views, which are over twice as quick."""
    hold_out_every: int = 20
    """One picture in this many is kept for validation."""
    own_photos: bool = False
    """The index lists the trainer's own photos, so the card credits no public set."""

    def build(self, data: Path) -> Task:
        return ParserTask(self, data)


class ParserTask(Task):
    score = "iou"
    higher_is_better = True

    def __init__(self, recipe: ParserRecipe, labels: Path) -> None:
        self.shares = {name: share for name, share in vars(recipe.shares).items() if share}
        entries = [entry for entry in read_index(labels) if entry.set in self.shares]
        self.entries, self.held_out = split_entries(entries, recipe.hold_out_every)
        self.sets = {name: [entry for entry in self.entries if entry.set == name] for name in self.shares}
        self.recipe = recipe
        self.examples = len(self.entries)
        self.parser = Parser()
        if not recipe.start:
            self.parser.backbone.load_imagenet()
        self.networks = {"parser": self.parser}

    def example(self, index: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        shares = np.array(list(self.shares.values()))
        entries = self.sets[rng.choice(list(self.shares), p=shares / shares.sum())]
        if not entries:
            return _arrays(empty_view(self.entries, rng))
        return _arrays(random_view(entries[rng.integers(len(entries))], self.entries, rng))

    def losses(self, batch: dict[str, Tensor], progress: float) -> dict[str, dict[str, Tensor]]:
        if progress < self.recipe.small_share:
            batch = _shrunk(batch)
        parts, joints, scene = self.parser(batch["view"])
        weights = torch.ones(len(Part), device=parts.device)
        weights[Part.BACKGROUND] = 0.5
        pixels, truth = parts.movedim(1, -1).flatten(0, 2), batch["parts"].flatten().long()
        return {
            "parser": {
                "parts": functional.cross_entropy(pixels, truth, weights),
                "joints": -0.25 * (joints.float().log_softmax(2) * _heatmaps(batch)).sum(2).mean(),
                "scene": 0.1 * functional.cross_entropy(scene, batch["scene"], label_smoothing=0.02),
            }
        }

    def validate(self) -> dict[str, float]:
        batch = self.collate([_arrays(plain_view(entry)) for entry in self.held_out])
        parts, joints, scene = (
            torch.cat(out) for out in zip(*map(self.parser, batch["view"].split(16)), strict=True)
        )
        found, scores = parts.argmax(1), {}
        for name in self.shares.keys() & {"street", "studio"}:
            rows = [index for index, entry in enumerate(self.held_out) if entry.set == name]
            ious = []
            for group in ((*TOPS, Part.JACKET, Part.DRESS), BOTTOMS):
                members = torch.tensor(group, device=found.device)
                made, true = torch.isin(found[rows], members), torch.isin(batch["parts"][rows], members)
                ious.append(((made & true).sum((1, 2)) / (made | true).sum((1, 2)))[true.sum((1, 2)) > 0])
            scores[f"iou_{name}"] = torch.cat(ious).mean().item()
        heat = _heatmaps(batch)
        hits = heat.gather(2, joints.argmax(2, keepdim=True))[..., 0] > 0.3 * heat.amax(2)
        return {
            "iou": float(np.mean(list(scores.values()))),
            **dict(sorted(scores.items())),
            "joints": hits[batch["joints"][..., 2] > 0.5].float().mean().item(),
            "scene": (scene.argmax(1) == batch["scene"]).float().mean().item(),
        }

    def sheet(self) -> np.ndarray:
        shown = self.held_out[:: len(self.held_out) // 16 + 1]
        batch = self.collate([_arrays(plain_view(entry)) for entry in shown])
        found = self.parser(batch["view"])[0].argmax(1)
        rows = [batch["view"].cpu().numpy(), PALETTE[found.cpu()], PALETTE[batch["parts"].cpu()]]
        return contact_sheet([list(row) for row in rows], (96, 128))

    def export(self) -> Export:
        learned_from = {sources.OF_SET[name] for name in self.shares.keys() & sources.OF_SET.keys()}
        public = (*sorted(learned_from, key=str), sources.LABELLERS)
        data = (*((sources.OWN_PHOTOS,) if self.recipe.own_photos else public), backbone.SOURCE)
        view = torch.tensor(plain_view(self.held_out[0]).picture)[None]
        return Export(
            self.parser,
            {"view": view},
            ("parts", "joints", "scene"),
            Card("parse", data=data),
            dynamic={name: {0: "views"} for name in ("view", "parts", "joints", "scene")},
        )


def _arrays(view: View) -> dict[str, np.ndarray]:
    return {
        "view": view.picture,
        "parts": np.ascontiguousarray(view.parts[::2, ::2]),
        "joints": view.joints.astype(np.float32),
        "scene": np.array(view.scene, np.int64),
    }


def _shrunk(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    view = functional.interpolate(batch["view"].movedim(-1, 1).float(), _SMALL[::-1], mode="bilinear")
    parts = functional.interpolate(
        batch["parts"][:, None], (_SMALL[1] // 2, _SMALL[0] // 2), mode="nearest-exact"
    )
    joints = batch["joints"] * batch["joints"].new_tensor([*np.divide(_SMALL, VIEW), 1])
    return batch | {"view": view.movedim(1, -1), "parts": parts[:, 0], "joints": joints}


def _heatmaps(batch: dict[str, Tensor]) -> Tensor:
    """Each joint's share of each cell and of the outside, which sum to the joint's weight."""
    joints, size = batch["joints"], batch["view"].shape[2:0:-1]
    across, down = (
        (torch.arange(side // JOINT_CELL, device=joints.device) + 0.5) * JOINT_CELL for side in size
    )
    x, y, seen = joints[..., None].unbind(2)
    squared = (down - y - 0.5)[..., None] ** 2 + (across - x - 0.5)[..., None, :] ** 2
    cells = (-squared.flatten(2) / (2 * (0.7 * JOINT_CELL) ** 2)).softmax(2)
    inside = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
    return torch.cat([cells * inside, ~inside], 2) * torch.where(seen > 0, 0.3 + 0.7 * seen, 0)


RECIPE = ParserRecipe(
    steps=6400,
    batch_size=16,
    optimizer=Adam(learning_rate=1.5e-3, weight_decay=0.02),
    schedule=Cosine(),
    validate_every=800,
    storage="float16",
)
