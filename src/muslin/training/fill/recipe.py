"""Train the fill model, from nothing or from the shipped one."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from muslin.drape.fill import RAYS
from muslin.drape.outline.silhouette import Silhouette
from muslin.drape.render import DIFFUSE
from muslin.drape.skirt import Filled
from muslin.drape.tester import Tester
from muslin.errors import UsageError
from muslin.model import Card, Source
from muslin.pictures.sheet import contact_sheet
from muslin.training.export import Export, Storage
from muslin.training.fill import examples
from muslin.training.fill.network import STEPS, SkirtNetwork
from muslin.training.optimizers import Adam, Cosine, Optimizer, Schedule
from muslin.training.recipe import Recipe
from muslin.training.task import Batch, Example, Task, Terms

_SIMULATED = Source("drapes simulated by muslin dataset", "Apache-2.0", commercial_use=True)
_VALIDATED_DRAPES = 256
_CONVENTIONS = {
    "reach": f"batch x {RAYS}: (outline's radius - disk's radius) / overhang, anticlockwise from +x",
    "disk": "batch x 1: disk's diameter / specimen's diameter",
    "drop": f"batch x {RAYS} x {STEPS}: depth below the disk in overhangs, from its edge to the outline",
    "normal_z": "as drop: the z of the unit normal",
    "offset": "batch x 2: the disk's centre from the rays' origin, in overhangs",
}


@dataclass(frozen=True, kw_only=True)
class FillRecipe(Recipe):
    steps: int = 5000
    batch_size: int = 24
    optimizer: Optimizer = Adam(learning_rate=2e-3, beta2=0.99, weight_decay=0.02)  # noqa: RUF009 (frozen)
    schedule: Schedule = Cosine()  # noqa: RUF009
    clip_norm: float = 1.0
    average: float = 0.99
    storage: Storage = "float16"
    width: int = 96
    dilations: tuple[int, ...] = (1, 2, 4, 8, 16, 1)
    noise: float = 1.0
    """How faulty the outlines are made, where 1 is like 256-pixel pictures from a real tester."""
    inherited: tuple[Source, ...] = ()
    """What the model that is fine-tuned had learned from."""

    def continuing(self, card: Card) -> FillRecipe:
        if card.task != "fill":
            raise UsageError(f"{self.start}: this is a {card.task} model. Start from a fill model.")
        # Unless told otherwise, fine-tune briefly and gently: a laboratory has few meshes.
        usual = FillRecipe()
        gentle = {
            "steps": 400,
            "validate_every": 50,
            "optimizer": replace(usual.optimizer, learning_rate=4e-4),
        }
        changes: dict[str, Any] = {k: v for k, v in gentle.items() if getattr(self, k) == getattr(usual, k)}
        return replace(
            self,
            width=card.recipe["width"],
            dilations=tuple(card.recipe["dilations"]),
            inherited=card.data,
            **changes,
        )

    def build(self, data: Path) -> Task:
        return FillTask(self, data)


class FillTask(Task):
    score = "skirt_error"

    def __init__(self, recipe: FillRecipe, data: Path) -> None:
        self.recipe, self.datasets = recipe, examples.find_datasets(data)
        self.network = SkirtNetwork(recipe.width, recipe.dilations)
        self.networks = {"network": self.network}
        self.fingerprint = examples.fingerprint(self.datasets)
        training, held = (examples.drapes_of(self.datasets, split) for split in ("train", "val"))
        if not training or not held:
            raise UsageError(f"{data}: there are too few drapes to train and validate on. Give 10 or more.")
        self.examples = len(training)
        self._training = examples.survey_all(training)
        self._held = examples.survey_all(held[:: 1 + len(held) // _VALIDATED_DRAPES])
        rng = np.random.default_rng(0)
        self._validation = [examples.example(drape, rng, recipe.noise) for drape in self._held]

    def example(self, index: int, rng: np.random.Generator) -> Example:
        return examples.example(self._training[index], rng, self.recipe.noise)

    def _errors(self, batch: Batch) -> Terms:
        """Each example's mean error over its skirt, in the network's own units."""
        drop, normal_z, offset = self.network(batch["reach"], batch["disk"])
        return {
            "normal": ((normal_z - batch["normal_z"]).abs() * batch["area"]).mean((1, 2)),
            "height": ((drop - batch["drop"]).abs() * batch["area"]).mean((1, 2)),
            "centre": (offset - batch["offset"]).abs().mean(1),
        }

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        return {"network": {name: errors.mean() for name, errors in self._errors(batch).items()}}

    def validate(self) -> dict[str, float]:
        errors = {k: v.cpu().numpy() for k, v in self._errors(self.collate(self._validation)).items()}
        overhangs_mm = np.array([drape.tester.overhang_mm for drape in self._held])
        return {
            "skirt_error": float(255 * DIFFUSE * errors["normal"].mean()),
            "height_error_mm": float((errors["height"] * overhangs_mm).mean()),
            "centre_error_mm": float((errors["centre"] * overhangs_mm).mean()),
        }

    def sheet(self) -> np.ndarray:
        chosen = np.unique(np.linspace(0, len(self._held) - 1, 8).astype(int))
        batch = self.collate([self._validation[index] for index in chosen])
        made = self.network(batch["reach"], batch["disk"])[1].cpu().numpy()
        rows = []
        for index, normal_z in zip(chosen, made, strict=True):
            example, held = self._validation[index], self._held[index].tester
            tester = Tester(held.specimen_mm, held.disk_mm, held.specimen_mm / 200)
            silhouette = Silhouette.from_radii(
                tester.disk_radius_mm + example["reach"] * tester.overhang_mm, tester
            )
            offset = tuple(example["offset"] * tester.overhang_mm)
            pictures = [
                Filled(silhouette, example["drop"], n.clip(0, 1), offset).picture
                for n in (normal_z, example["normal_z"])
            ]
            rows.append([silhouette.coverage(), *pictures])
        return contact_sheet(rows, (220, 220), ("silhouette", "filled", "true"))

    def export(self) -> Export:
        own = [
            _SIMULATED if d.simulated else Source(f"meshes in {d.folder.resolve().name}", "unknown")
            for d in self.datasets
        ]
        names = ("drop", "normal_z", "offset")
        return Export(
            self.network,
            {name: self.collate(self._validation[:1])[name] for name in ("reach", "disk")},
            names,
            Card("fill", _CONVENTIONS, data=tuple(dict.fromkeys([*self.recipe.inherited, *own]))),
            {name: {0: "batch"} for name in ("reach", "disk", *names)},
        )


FILL = FillRecipe()
