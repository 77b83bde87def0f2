"""Optimisers and learning-rate schedules, as recipe fields."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Adam:
    learning_rate: float = 2e-4
    beta1: float = 0.9
    beta2: float = 0.999
    weight_decay: float = 0.0
    """Decoupled, as in AdamW."""

    def build(self, parameters: Iterable[torch.Tensor]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            parameters,
            self.learning_rate,
            (self.beta1, self.beta2),
            weight_decay=self.weight_decay,
            fused=True,
        )


@dataclass(frozen=True)
class GradientDescent:
    learning_rate: float = 1e-4

    def build(self, parameters: Iterable[torch.Tensor]) -> torch.optim.Optimizer:
        return torch.optim.SGD(parameters, self.learning_rate)


Optimizer = Adam | GradientDescent


# A schedule gives the share of the learning rate to use, from the share of the steps already taken.
# It has no state, so a resumed run cannot restart it.


@dataclass(frozen=True)
class Constant:
    def __call__(self, progress: float) -> float:
        return 1.0


@dataclass(frozen=True)
class Cosine:
    warmup: float = 0.03
    floor: float = 0.02

    def __call__(self, progress: float) -> float:
        if progress < self.warmup:
            height = progress / self.warmup
        else:
            height = (1 + math.cos(math.pi * (progress - self.warmup) / (1 - self.warmup))) / 2
        return self.floor + (1 - self.floor) * height


@dataclass(frozen=True)
class LinearDecay:
    after: float = 0.5

    def __call__(self, progress: float) -> float:
        return 1.0 if progress <= self.after else (1 - progress) / (1 - self.after)


Schedule = Constant | Cosine | LinearDecay
