"""A task's networks with their optimisers: one step, one validation, and all the state behind them."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from muslin.errors import MuslinError
from muslin.training.processes import (
    average_over_processes,
    compute_type,
    reuse_freed_memory,
    share_batch_statistics,
)
from muslin.training.recipe import Recipe
from muslin.training.task import Batch, Task

Weights = Mapping[str, Tensor]


class Learner:
    def __init__(self, recipe: Recipe, task: Task, device: torch.device) -> None:
        self.recipe, self.task = recipe, task
        task.device = device
        if device.type == "cpu":
            reuse_freed_memory()
        self.networks = nn.ModuleDict(task.networks).train()
        for module in (*task.networks.values(), *task.frozen.values()):
            module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for module in task.frozen.values():
            module.eval()
        if torch.distributed.is_initialized():
            share_batch_statistics(self.networks)
        self._parameters = {
            name: parameters
            for name, network in task.networks.items()
            if (parameters := [p for p in network.parameters() if p.requires_grad])
        }
        self._choices = {name: task.optimizer(name, recipe.optimizer) for name in self._parameters}
        self._optimizers = {name: self._choices[name].build(p) for name, p in self._parameters.items()}
        self._type = compute_type(recipe.precision, device)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._type == torch.float16)
        self._average = _copied(self.networks.state_dict()) if recipe.average else {}

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.task.device.type, self._type, enabled=self._type != torch.float32)

    def step(self, batch: Batch, step: int, steps: int) -> dict[str, float]:
        """Update every network from the same forward pass, and return each loss term."""
        with self._autocast():
            losses = {name: terms for name, terms in self.task.losses(batch, step / steps).items() if terms}
        for order, (name, terms) in enumerate(losses.items(), 1):
            total = torch.stack([term.float() for term in terms.values()]).sum()
            self._scaler.scale(total).backward(
                inputs=self._parameters[name], retain_graph=order < len(losses)
            )
        named = {f"{name}.{key}": term for name, terms in losses.items() for key, term in terms.items()}
        values = torch.stack([term.detach().float() for term in named.values()])
        gradients = [p.grad for name in losses for p in self._parameters[name] if p.grad is not None]
        average_over_processes([values, *gradients])
        report = dict(zip(named, values.tolist(), strict=True))
        for key, value in report.items():
            if not math.isfinite(value):
                raise MuslinError(
                    f"the loss {key} became {value} at step {step + 1}; the checkpoints are older. "
                    "Train again with a lower optimizer.learning_rate, or with precision=float32."
                )
        for name in losses:
            self._update(name, self.recipe.schedule(step / steps))
        self._scaler.update()
        self._update_ema(step)
        return report

    def _update(self, name: str, learning_rate_factor: float) -> None:
        optimizer = self._optimizers[name]
        optimizer.param_groups[0]["lr"] = self._choices[name].learning_rate * learning_rate_factor
        if self.recipe.clip_norm:
            self._scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(self._parameters[name], self.recipe.clip_norm)
        self._scaler.step(optimizer)
        optimizer.zero_grad()

    def _update_ema(self, step: int) -> None:
        if self._average:
            # A short memory at first, so that the random starting weights are soon forgotten.
            decay = min(self.recipe.average, (1 + step) / (10 + step))
            for name, value in self.networks.state_dict().items():
                if value.is_floating_point():
                    self._average[name].lerp_(value, 1 - decay)

    def weights(self) -> Weights:
        """Those to validate and export. They change with the next step."""
        return self._average or self.networks.state_dict()

    @contextmanager
    def evaluating(self, weights: Weights | None = None) -> Iterator[None]:
        """Inside, the networks hold `weights`, or else `self.weights()`, and learn nothing."""
        weights = weights or self._average
        training = _copied(self.networks.state_dict()) if weights else None
        if weights:
            self.networks.load_state_dict(weights)
        self.networks.eval()
        try:
            with torch.no_grad(), self._autocast():
                yield
        finally:
            self.networks.train()
            if training:
                self.networks.load_state_dict(training)

    def state(self) -> dict[str, Any]:
        return {
            "networks": self.networks.state_dict(),
            "optimizers": {name: optimizer.state_dict() for name, optimizer in self._optimizers.items()},
            "average": self._average,
            "scaler": self._scaler.state_dict(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.networks.load_state_dict(state["networks"])
        for name, optimizer in self._optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])
        for name, value in self._average.items():
            value.copy_(state["average"][name])
        if state["scaler"]:
            self._scaler.load_state_dict(state["scaler"])


def _copied(weights: Weights) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in weights.items()}
