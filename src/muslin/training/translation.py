"""Picture-to-picture training with a conditional GAN, as in both papers."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from muslin.errors import UsageError
from muslin.files import MESH_SUFFIXES, PICTURE_SIDES
from muslin.model.card import Card, Source
from muslin.model.planes import CHANNELS, from_planes, to_planes
from muslin.model.translate import TASK, Conventions, pad
from muslin.pictures.sheet import contact_sheet
from muslin.quality.scores import psnr
from muslin.training.export import Export
from muslin.training.faster import multiply_less
from muslin.training.losses import GanLosses, Loss
from muslin.training.networks.discriminators import Discriminator
from muslin.training.networks.generators import Generator
from muslin.training.networks.layers import initialise
from muslin.training.overrides import override, settings
from muslin.training.pictures import PairPictures, fingerprint, split_pairs
from muslin.training.recipe import Recipe
from muslin.training.task import Batch, Example, Task, Terms

Kind = Literal["auto", "grey", "rgb", "rgba"]

_LEAST = {"width": 1, "scales": 1, "layers": 1, "hidden": 1, "depth": 2}
_SHEET_ROWS = 6
_SHEET_SIDE = 256


@dataclass(frozen=True, kw_only=True)
class Translation(Recipe):
    size: tuple[int, int]
    """Width and height, to which each picture is stretched."""
    generator: Generator
    discriminator: Discriminator
    losses: tuple[Loss, ...]
    conditional: bool = True
    """Whether the discriminator sees the input beside the picture that it judges."""
    deviation: float = 0.02
    """Of the starting weights."""
    flips: bool = True
    jitter: int = 0
    """Pictures are stretched this many pixels larger than `size`, then cropped at random."""
    reverse: bool = False
    """Learn to make each pair's input from its target."""
    input: Kind = "auto"
    output: Kind = "auto"
    data_name: str = ""
    data_licence: str = "not stated"

    def build(self, data: Path) -> Task:
        return TranslationTask(self, data)

    def check(self) -> None:
        super().check()
        if not all(side in PICTURE_SIDES for side in self.size) or self.jitter < 0:
            raise UsageError(
                f"size takes a width and a height from {PICTURE_SIDES[0]} to {PICTURE_SIDES[-1]}, "
                "and jitter is 0 or more."
            )
        for name, value in settings(self).items():
            least = _LEAST.get(name.rpartition(".")[2], 0)
            if type(value) in (int, float) and value < least:
                raise UsageError(f"{name} cannot be {value}. Make it {least} or more.")

    def continuing(self, card: Card) -> Recipe:
        if card.task != TASK or card.conventions.get("input") == "labels" or card.conventions.get("edges"):
            raise UsageError(
                "this recipe fine-tunes picture-to-picture models. For a shipped model, use its own recipe."
            )
        kinds = {side: card.conventions[side] for side in ("input", "output")}
        return override(self, kinds | {k: v for k, v in card.recipe.items() if k.startswith("generator.")})


def export_generator(generator: nn.Module, conventions: Conventions, card: Card) -> Export:
    """The generator as a model that `translate` runs at any size."""
    side = 96 + conventions.padding(96)
    planes = (conventions.classes or CHANNELS[conventions.input]) + conventions.edges
    example = torch.rand(1, planes, side, 2 * side, generator=torch.Generator().manual_seed(0)) * 2 - 1
    axes = {0: "batch", 2: "height", 3: "width"}
    card = replace(card, conventions=asdict(conventions))
    return Export(
        generator, {"input": example}, ("output",), card, {"input": axes, "output": axes}, multiply_less
    )


class TranslationTask(Task):
    def __init__(self, recipe: Translation, data: Path) -> None:
        self.recipe, self.data = recipe, data
        self.objective = GanLosses(recipe.losses)
        training, validation = split_pairs(data, recipe.reverse)
        if training[0].target.suffix.lower() in MESH_SUFFIXES:
            raise UsageError(f"{data}: its targets are meshes. Make pictures of them with muslin render.")
        loaded_size = (recipe.size[0] + recipe.jitter, recipe.size[1] + recipe.jitter)
        self.training = PairPictures(training, loaded_size)
        self.validation = PairPictures(validation, recipe.size)
        self.examples, self.fingerprint = len(training), fingerprint(training)

        source, target, bits = self.training.kinds()
        source = source if recipe.input == "auto" else recipe.input
        target = target if recipe.output == "auto" else recipe.output
        design = recipe.generator
        self.conventions = Conventions(source, target, bits, recipe.size, design.multiple, design.smallest)
        if design.norm == "batch" and recipe.batch_size == 1 and not torch.distributed.is_initialized():
            # Trained on one picture at a time, the network relies on that picture's own statistics.
            design = replace(design, norm="instance-affine")
        self.generator = design.build(CHANNELS[source], CHANNELS[target])
        judged = CHANNELS[target] + recipe.conditional * CHANNELS[source]
        self.discriminator = recipe.discriminator.build(judged, recipe.size)
        self.networks = {"generator": self.generator, "discriminator": self.discriminator}
        self.frozen = {"losses": self.objective}
        for network in self.networks.values():
            initialise(network, recipe.deviation)

    def example(self, index: int, rng: np.random.Generator) -> Example:
        width, height = self.recipe.size
        left, top = rng.integers(0, self.recipe.jitter + 1, 2)
        direction = -1 if self.recipe.flips and rng.random() < 0.5 else 1
        return self._as_example(
            *(
                pixels[top : top + height, left : left + width][:, ::direction]
                for pixels in self.training[index]
            )
        )

    def _as_example(self, source: np.ndarray, target: np.ndarray) -> Example:
        return {
            "input": pad(to_planes(source, self.conventions.input), self.conventions),
            "target": to_planes(target, self.conventions.output),
        }

    def _cropped(self, pictures: Tensor) -> Tensor:
        return pictures[:, :, : self.recipe.size[1], : self.recipe.size[0]]

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        made = self._cropped(self.generator(batch["input"]))
        condition = self._cropped(batch["input"]) if self.recipe.conditional else None
        generating, judging = self.objective(made, batch["target"], self.discriminator, condition)
        return {"generator": generating, "discriminator": judging}

    def _results(self) -> Iterator[list[np.ndarray]]:
        """The planes of each validation input, result and target."""
        for index in range(len(self.validation)):
            batch = self.collate([self._as_example(*self.validation[index])])
            pictures = (batch["input"], self.generator(batch["input"]), batch["target"])
            yield [self._cropped(planes)[0].float().cpu().numpy() for planes in pictures]

    def validate(self) -> dict[str, float]:
        l1, decibels = zip(
            *(
                (np.abs(made - target).mean() / 2, psnr(from_planes(made), from_planes(target)))
                for _, made, target in self._results()
            ),
            strict=True,
        )
        return {"l1": fmean(l1), "psnr": fmean(decibels)}

    def sheet(self) -> np.ndarray:
        width, height = (round(side * _SHEET_SIDE / max(self.recipe.size)) or 1 for side in self.recipe.size)
        rows = [list(map(from_planes, row)) for row in islice(self._results(), _SHEET_ROWS)]
        return contact_sheet(rows, (width, height), ("input", "result", "target"))

    def export(self) -> Export:
        source = Source(self.recipe.data_name or self.data.resolve().name, self.recipe.data_licence)
        return export_generator(self.generator, self.conventions, Card(TASK, data=(source,)))
