"""Train a recipe on a data set, or carry its run on."""

import math
import os
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from muslin.errors import UsageError
from muslin.files import DEFAULT_OUTPUT
from muslin.training.export import read_card
from muslin.training.learner import Learner
from muslin.training.loop import Loop
from muslin.training.overrides import override, read_overrides
from muslin.training.processes import join_processes
from muslin.training.recipe import Recipe, named_recipe, starting_file
from muslin.training.run import RunFolder


@dataclass(frozen=True)
class Trained:
    """Where a run stands, and the model file that it has written."""

    model: Path
    step: int
    steps: int
    scores: dict[str, float]
    """Validation scores of the weights in the model file. Only the first of many processes has them."""
    seconds: float
    """Spent on steps, over all invocations."""
    waiting_seconds: float
    """The part of `seconds` spent waiting for data."""

    @property
    def finished(self) -> bool:
        """False for a run that was paused, and can be carried on."""
        return self.step >= self.steps


def train(
    recipe: Recipe | str | os.PathLike[str],
    data: str | os.PathLike[str],
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
    *,
    minutes: float | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Trained:
    """Train into the folder `output`. The same call again carries on exactly where the last one stopped.

    `recipe` is a Recipe, its name, or a TOML file that names one. After `minutes`, it pauses and exports.
    """
    deadline = time.monotonic() + (math.inf if minutes is None else 60 * minutes)
    recipe, data, folder = resolve_recipe(recipe, overrides), Path(data), RunFolder(Path(output))
    if not data.exists():
        raise UsageError(f"{data}: there is no such file or folder. Check the path.")
    if folder.path.is_file() or folder.path.suffix.lower() == ".onnx":
        raise UsageError(f"`output={output}`: a run is a folder, with model.onnx inside. Name a folder.")
    if recipe.start:
        recipe = recipe.continuing(read_card(starting_file(recipe.start)))
    if folder.latest.exists():
        recipe = recipe.resuming(folder.load(folder.latest)["identity"])
    processes = join_processes()
    torch.manual_seed(recipe.seed)
    task = recipe.build(data)
    with folder.claimed() if processes.is_main_process else nullcontext():
        if folder.latest.exists() and processes.is_main_process:
            recipe.migrate(folder)
        processes.wait_for_everyone()
        resuming = folder.latest.exists()
        if recipe.start and not resuming:
            task.start_from(starting_file(recipe.start))
        loop = Loop(Learner(recipe, task, processes.device), folder, processes, data)
        if resuming:
            loop.resume()
        loop.run(deadline)
        scores = loop.export() if processes.is_main_process else {}
    processes.wait_for_everyone()
    history = loop.history
    return Trained(folder.model, history.step, loop.steps, scores, history.seconds, history.waiting_seconds)


def resolve_recipe(
    recipe: Recipe | str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> Recipe:
    if not isinstance(recipe, Recipe):
        if Path(recipe).suffix.lower() == ".toml":
            changes = read_overrides(Path(recipe))
            if "recipe" not in changes:
                raise UsageError(f'{recipe}: it names no recipe. Begin it with: recipe = "tiled-clothes"')
            recipe = _with(named_recipe(str(changes.pop("recipe"))), changes)
        else:
            recipe = named_recipe(str(recipe))
    recipe = _with(recipe, overrides or {})
    recipe.check()
    return recipe


def _with(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    # A length in epochs would go unheard beside the recipe's own count of steps.
    return override(recipe, {"steps": 0, **changes} if "epochs" in changes else changes)
