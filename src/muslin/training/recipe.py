"""What every recipe says about its training, and the table of named recipes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from muslin.errors import UsageError
from muslin.model.card import Card
from muslin.model.runtime import SHIPPED
from muslin.training.export import Storage
from muslin.training.optimizers import Adam, Constant, Optimizer, Schedule
from muslin.training.run import RunFolder
from muslin.training.task import Task

Precision = Literal["auto", "float32", "bfloat16", "float16"]

# Each loads on first use, since they import this module and need different libraries.
_NAMED = {
    "tiled-clothes": ("muslin.training.papers", "TILED_CLOTHES"),
    "pix2pixhd": ("muslin.training.papers", "PIX2PIXHD"),
    "drape-filling": ("muslin.training.papers", "DRAPE_FILLING"),
    "pix2pix": ("muslin.training.papers", "PIX2PIX"),
    "fill": ("muslin.training.fill.recipe", "FILL"),
    "segmenter": ("muslin.training.garment.segmenter.recipe", "RECIPE"),
    "flatten-synthetic": ("muslin.training.garment.synthetic.recipe", "RECIPE"),
    "retoucher": ("muslin.training.garment.retoucher.recipe", "RECIPE"),
    "flatten": ("muslin.training.garment.flatten", "RECIPE"),
}


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    steps: int = 0
    """Where this is 0, `epochs` sets the length."""
    epochs: float = 0
    batch_size: int = 1
    """For each process."""
    seed: int = 0
    optimizer: Optimizer = Adam()  # noqa: RUF009 (it is frozen)
    schedule: Schedule = Constant()  # noqa: RUF009
    clip_norm: float = 0.0
    average: float = 0.0
    """Decay of a moving average of the weights, which is then what is validated and exported."""
    validate_every: int = 500
    precision: Precision = "auto"
    keep: Literal["best", "latest"] = "best"
    """Which checkpoint becomes the model file."""
    storage: Storage = "float32"
    start: str = ""
    """A model file, or a shipped model's name, whose weights are fine-tuned."""

    @abstractmethod
    def build(self, data: Path) -> Task:
        """The networks, data and losses. Torch is seeded when this is called."""

    def continuing(self, card: Card) -> Recipe:
        """The recipe with what it must share with the model that it fine-tunes, such as layer sizes."""
        return self

    def resuming(self, saved: Mapping[str, Any]) -> Recipe:
        """The recipe as it must be to carry on a run that was saved with these settings."""
        return self

    def migrate(self, folder: RunFolder) -> None:  # noqa: B027 (most recipes have nothing to migrate)
        """Make a run from an earlier release one that this recipe can carry on."""

    def total_steps(self, examples: int, processes: int) -> int:
        return self.steps or math.ceil(self.epochs * examples / (self.batch_size * processes))

    def check(self) -> None:
        """Refuse values with which no run could work."""
        for name, valid, remedy in (
            ("steps", self.steps > 0 or (self.steps == 0 and self.epochs > 0), "1 or more, or set epochs"),
            ("batch_size", self.batch_size > 0, "1 or more"),
            ("validate_every", self.validate_every > 0, "1 or more"),
            ("seed", self.seed >= 0, "0 or more"),
            ("average", 0 <= self.average < 1, "at least 0 and under 1"),
        ):
            if not valid:
                raise UsageError(f"{name} cannot be {getattr(self, name)}. Make it {remedy}.")


def named_recipe(name: str) -> Recipe:
    if name.lower() not in _NAMED:
        raise UsageError(f"there is no recipe '{name}'. Use {', '.join(_NAMED)}, or a .toml file.")
    module, attribute = _NAMED[name.lower()]
    return getattr(import_module(module), attribute)


def starting_file(start: str) -> Path:
    for path in (Path(start), SHIPPED / f"{start}.onnx"):
        if path.is_file():
            return path
    shipped = ", ".join(sorted(path.stem for path in SHIPPED.glob("*.onnx")))
    raise UsageError(f"{start}: there is no such model file. Name one, or a shipped model ({shipped}).")
