"""Picture-to-picture training with a conditional GAN, as in both papers."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from muslin.errors import UsageError
from muslin.files import MESH_SUFFIXES, PICTURE_SIDES
from muslin.model.card import Card, Source
from muslin.model.planes import CHANNELS, from_planes, label_planes, to_planes
from muslin.model.translate import TASK, Conventions, pad
from muslin.pairs import Pair
from muslin.pictures.sheet import contact_sheet
from muslin.quality.scores import psnr
from muslin.training.export import Export
from muslin.training.losses import GanLosses, Loss
from muslin.training.networks.discriminators import Discriminator
from muslin.training.networks.generators import Generator
from muslin.training.networks.layers import initialise
from muslin.training.overrides import override, settings
from muslin.training.pictures import PairPictures, are_label_maps, count_classes, fingerprint, split_pairs
from muslin.training.recipe import Recipe
from muslin.training.rewrite.winograd import use_winograd
from muslin.training.task import Batch, Example, Task, Terms

Kind = Literal["auto", "grey", "rgb", "rgba"]

_LEAST = {"width": 1, "scales": 1, "layers": 1, "hidden": 1, "depth": 2}
# Each class is a plane of every example.
_MOST_CLASSES = 256
_SHEET_ROWS = 6
_SHEET_SIDE = 256

_log = logging.getLogger(__name__)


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
    input: Literal["auto", "grey", "rgb", "rgba", "labels"] = "auto"
    detect_labels: bool = True
    """Whether an `input` of "auto" may turn out to be "labels"."""
    classes: int = 0
    """Of label maps. 0 counts those in the data."""
    edges: bool = True
    """Whether label maps come with their instances' edges, where the data has instance maps."""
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
        if card.task != TASK:
            raise UsageError(
                "this recipe fine-tunes picture-to-picture models. For a shipped model, use its own recipe."
            )
        conventions = Conventions(**card.conventions)
        if conventions.edges and conventions.input != "labels":
            raise UsageError("a model that takes edges beside a picture cannot be fine-tuned. Train afresh.")
        fields: dict[str, Any] = {"input": conventions.input, "output": conventions.output}
        if conventions.input == "labels":
            fields |= {"classes": conventions.classes, "edges": conventions.edges}
        return override(self, fields | {k: v for k, v in card.recipe.items() if k.startswith("generator.")})

    def resuming(self, saved: Mapping[str, Any]) -> Recipe:
        # A run with no such field took its inputs for pictures, and its networks are built for that.
        return replace(self, detect_labels=saved.get("detect_labels", False))


def export_generator(generator: nn.Module, conventions: Conventions, card: Card) -> Export:
    """The generator as a model that `translate` runs at any size."""
    side = 96 + conventions.padding(96)
    planes = conventions.input_channels
    example = torch.rand(1, planes, side, 2 * side, generator=torch.Generator().manual_seed(0)) * 2 - 1
    axes = {0: "batch", 2: "height", 3: "width"}
    card = replace(card, conventions=asdict(conventions))
    return Export(
        generator, {"input": example}, ("output",), card, {"input": axes, "output": axes}, use_winograd
    )


def _classes(stated: int, pairs: list[Pair]) -> int:
    found = count_classes(pairs)
    if found > (stated or _MOST_CLASSES):
        raise UsageError(
            f"the label maps hold class {found - 1}, past the last of {stated or _MOST_CLASSES} classes. "
            "Number the classes from 0, or set the recipe's classes."
        )
    return stated or found


class TranslationTask(Task):
    def __init__(self, recipe: Translation, data: Path) -> None:
        self.recipe, self.data = recipe, data
        self.objective = GanLosses(recipe.losses)
        training, validation = split_pairs(data, recipe.reverse)
        if training[0].target.suffix.lower() in MESH_SUFFIXES:
            raise UsageError(f"{data}: its targets are meshes. Make pictures of them with muslin render.")
        loaded_size = (recipe.size[0] + recipe.jitter, recipe.size[1] + recipe.jitter)
        labels = recipe.input == "labels" or (
            recipe.input == "auto" and recipe.detect_labels and are_label_maps(training)
        )
        self.training = PairPictures(training, loaded_size, labels)
        self.validation = PairPictures(validation, recipe.size, labels)
        self.examples, self.fingerprint = len(training), fingerprint(training)

        source, target, bits = self.training.kinds()
        source = source if recipe.input == "auto" else recipe.input
        target = target if recipe.output == "auto" else recipe.output
        design = recipe.generator
        self.conventions = Conventions(source, target, bits, recipe.size, design.multiple, design.smallest)
        if labels:
            edges = recipe.edges and training[0].instances is not None
            classes = _classes(recipe.classes, training + validation)
            self.conventions = replace(self.conventions, input="labels", classes=classes, edges=edges)
            _log.info(f"the inputs are label maps of {classes} classes{', with instance edges' * edges}")
        if design.norm == "batch" and recipe.batch_size == 1 and not torch.distributed.is_initialized():
            # Trained on one picture at a time, the network relies on that picture's own statistics.
            design = replace(design, norm="instance-affine")
        self.generator = design.build(self.conventions.input_channels, CHANNELS[target])
        discriminator_channels = CHANNELS[target] + recipe.conditional * self.conventions.input_channels
        self.discriminator = recipe.discriminator.build(discriminator_channels, recipe.size)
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
        conventions = self.conventions
        if conventions.input == "labels":
            edges = source[None, :, :, 1].astype(np.float32)
            planes = np.concatenate([label_planes(source[..., 0], conventions.classes), edges])
            planes = planes[: conventions.input_channels]
        else:
            planes = to_planes(source, conventions.input)
        return {"input": pad(planes, conventions), "target": to_planes(target, conventions.output)}

    def _shown_input(self, planes: np.ndarray) -> np.ndarray:
        if not self.conventions.classes:
            return from_planes(planes)
        palette = np.random.default_rng(0).integers(0, 256, (self.conventions.classes, 3), np.uint8)
        return palette[planes[: self.conventions.classes].argmax(0)]

    def _cropped(self, pictures: Tensor) -> Tensor:
        return pictures[:, :, : self.recipe.size[1], : self.recipe.size[0]]

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        fake = self._cropped(self.generator(batch["input"]))
        condition = self._cropped(batch["input"]) if self.recipe.conditional else None
        generator_terms, discriminator_terms = self.objective(
            fake, batch["target"], self.discriminator, condition
        )
        return {"generator": generator_terms, "discriminator": discriminator_terms}

    def _results(self) -> Iterator[list[np.ndarray]]:
        """The planes of each validation input, result and target."""
        for index in range(len(self.validation)):
            batch = self.collate([self._as_example(*self.validation[index])])
            pictures = (batch["input"], self.generator(batch["input"]), batch["target"])
            yield [self._cropped(planes)[0].float().cpu().numpy() for planes in pictures]

    def validate(self) -> dict[str, float]:
        l1, psnr_db = zip(
            *(
                (np.abs(fake - target).mean() / 2, psnr(from_planes(fake), from_planes(target)))
                for _, fake, target in self._results()
            ),
            strict=True,
        )
        return {"l1": fmean(l1), "psnr": fmean(psnr_db)}

    def sheet(self) -> np.ndarray:
        width, height = (round(side * _SHEET_SIDE / max(self.recipe.size)) or 1 for side in self.recipe.size)
        rows = [
            [self._shown_input(given), from_planes(fake), from_planes(target)]
            for given, fake, target in islice(self._results(), _SHEET_ROWS)
        ]
        return contact_sheet(rows, (width, height), ("input", "result", "target"))

    def export(self) -> Export:
        source = Source(self.recipe.data_name or self.data.resolve().name, self.recipe.data_licence)
        return export_generator(self.generator, self.conventions, Card(TASK, data=(source,)))
