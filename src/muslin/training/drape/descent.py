"""The short training loop of the small networks that read drape photos."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from muslin.files import atomic_path

_SAVE_EVERY = 250
_WARM_UP_STEPS = 30
# The learning rate falls to 0 over this last share of the steps.
_COOLING = 0.7
_MOMENTUM, _WEIGHT_DECAY = 0.9, 0.02
# Jordan's quintic, which takes every singular value to near 1 in a few rounds.
_NEWTON_SCHULZ, _ROUNDS = (3.4445, -4.775, 2.0315), 4


@dataclass(frozen=True)
class Recipe:
    drapes: int
    examples: int
    steps: int
    batch: int
    learning_rate: float


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised (Jordan et al., 2024), with steps of the size of AdamW's.

    torch.optim.Muon takes no convolutions, and works in bfloat16, which most processors only emulate.
    """

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        a, b, c = _NEWTON_SCHULZ
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            move = weight.grad.lerp(momentum, _MOMENTUM).flatten(1)
            move /= move.norm() + 1e-12
            for _ in range(_ROUNDS):
                gram = move @ move.T
                move = a * move + (b * gram + c * gram @ gram) @ move
            weight.mul_(1 - group["lr"] * _WEIGHT_DECAY)
            weight.sub_(move.reshape(weight.shape), alpha=0.2 * max(move.shape) ** 0.5 * group["lr"])


def train(
    network: nn.Module, loss: Callable[[nn.Module, Tensor], Tensor], data: Tensor, recipe: Recipe, state: Path
) -> None:
    """Muon for the hidden layers and Adam for the rest. It carries on from the file `state`."""
    network.to(memory_format=torch.channels_last)
    hidden = [weight for weight in network.parameters() if weight.ndim > 1][:-1]
    rest = [weight for weight in network.parameters() if all(weight is not one for one in hidden)]
    optimizers = (Muon(hidden, {"lr": 0.0}), torch.optim.Adam(rest, fused=True))
    parts: list[nn.Module | torch.optim.Optimizer] = [network, *optimizers]
    first = 0
    if state.exists():
        first, *saved = torch.load(state)
        for part, values in zip(parts, saved, strict=True):
            part.load_state_dict(values)
    losses = []
    for step in range(first, recipe.steps):
        torch.manual_seed(step)
        value = loss(network, data[torch.randint(len(data), (recipe.batch,))])
        network.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        share = min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / recipe.steps) / _COOLING)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = share * recipe.learning_rate
            optimizer.step()
        losses.append(value.item())
        if (step + 1) % _SAVE_EVERY == 0:
            with atomic_path(state) as partial:
                torch.save([step + 1, *(part.state_dict() for part in parts)], partial)
            mean = np.mean(losses[-_SAVE_EVERY:])
            print(f"step {step + 1}: loss {mean:.4f}, {time.process_time():.0f} s", flush=True)
