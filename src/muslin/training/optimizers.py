"""Optimisers and learning-rate schedules, as recipe fields."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch


class _ChannelsLastAdamW(torch.optim.AdamW):
    """Torch's fused CPU kernel copies each gradient that is not contiguous, as a channels-last one is not.

    Adam treats every weight alike, so the kernel is given views with their axes in the order of memory.
    """

    def _init_group(self, group: Any, *lists: list[torch.Tensor]) -> bool:
        has_complex = super()._init_group(group, *lists)
        weights, gradients, means, squares = lists[:4]
        for place, weight in enumerate(weights):
            if weight.is_cpu and weight.ndim == 4 and not weight.is_contiguous():
                for tensors in (weights, gradients, means, squares):
                    tensors[place] = tensors[place].permute(0, 2, 3, 1)
        return has_complex


@dataclass(frozen=True)
class Adam:
    learning_rate: float = 2e-4
    beta1: float = 0.9
    beta2: float = 0.999
    weight_decay: float = 0.0
    """Decoupled, as in AdamW."""

    def build(self, parameters: Iterable[torch.Tensor]) -> torch.optim.Optimizer:
        return _ChannelsLastAdamW(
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
