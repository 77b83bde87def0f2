"""A network that runs round the outline, so that turning the drape turns its answer."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.drape.fill import RAYS

STEPS = 24
"""Places along each ray, from the disk's edge to the outline."""
_STRIDE = 4
_FINE_WIDTH = 48


def wrapped(x: Tensor, by: int) -> Tensor:
    """The last axis continued round the circle at both ends."""
    if x.ndim == 4 and x.requires_grad and not torch.jit.is_tracing():
        # Slicing in the channels-last order keeps the gradients in that order, which saves a third of a step.
        x = x.permute(0, 2, 3, 1)
        return torch.cat([x[:, :, -by:], x, x[:, :, :by]], dim=2).permute(0, 3, 1, 2)
    return torch.cat([x[..., -by:], x, x[..., :by]], dim=-1)


class RoundConv(nn.Conv2d):
    """A convolution along a closed outline. It is 2D, one row high, since that has the fast kernels."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, dilation: int = 1, stride: int = 1) -> None:
        super().__init__(inputs, outputs, (1, size), (1, stride), dilation=(1, dilation))
        self.margin = (dilation * (size - 1) + 1 - stride) // 2

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(wrapped(x, self.margin))


class Block(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.first = RoundConv(width, width, dilation=dilation)
        # The whole outline tells how stiff the fabric is, and that shapes every fold.
        self.whole = nn.Conv2d(width, width, 1, bias=False)
        self.norm = nn.BatchNorm2d(width)
        self.second = RoundConv(width, width)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(
            functional.silu(self.norm(self.first(x) + self.whole(x.mean(-1, keepdim=True))))
        )


class SkirtNetwork(nn.Module):
    """From each ray's reach, in overhangs, and the disk's share of the specimen's diameter.

    It gives the drop and the normal's z (batch x rays x steps) as corrections to the straight skirt's,
    and the offset of the disk's centre. Lengths are in overhangs.
    """

    def __init__(self, width: int, dilations: tuple[int, ...]) -> None:
        super().__init__()
        self.near = RoundConv(7, _FINE_WIDTH, 7)
        self.down = RoundConv(_FINE_WIDTH, width, 2 * _STRIDE, stride=_STRIDE)
        self.blocks = nn.Sequential(*(Block(width, dilation) for dilation in dilations))
        self.up = nn.Conv2d(width, _FINE_WIDTH, 1)
        self.fine = Block(_FINE_WIDTH, 2)
        self.surface = nn.Conv2d(_FINE_WIDTH, 2 * (STEPS - 1), 1)
        self.pull = nn.Conv2d(_FINE_WIDTH, 1, 1, bias=False)
        nn.init.zeros_(self.surface.weight)
        nn.init.zeros_(self.pull.weight)

    def forward(self, reach: Tensor, disk: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        around = wrapped(reach, 6)
        # The straight skirt is smoothed, or the outline's every flaw would run up it as a streak.
        out = functional.avg_pool1d(functional.avg_pool1d(around[:, None, 2:-2], 5, 1), 5, 1)[:, 0].clamp(
            0, 1
        )
        down = (1 - out**2 + 0.02).sqrt()
        slope = (around[:, 8:-4] - around[:, 4:-8]) * 10
        bend = (around[:, 12:] + around[:, :-12] - 2 * reach) * 8
        tester = (disk - 0.6) * 8 + torch.zeros_like(reach)
        # The last feature is the outline's lean to one side, which tells of a misplaced centre.
        angles = torch.arange(RAYS, device=reach.device) * (2 * math.pi / RAYS)
        directions = torch.stack([angles.cos(), angles.sin()])
        lean = (_first_order(reach, directions)[..., None] * directions).sum(1) * 15
        waves = (reach - reach.mean(1, keepdim=True)) * 4
        features = [3 * reach - 1.5, 3 * down - 2, waves, slope.tanh(), bend.tanh(), tester, lean]
        near = functional.silu(self.near(torch.stack(features, -1)[:, None].permute(0, 3, 1, 2)))
        far = wrapped(self.up(self.blocks(self.down(near))), 1)
        far = functional.interpolate(far, scale_factor=(1.0, float(_STRIDE)), mode="bilinear")
        fine = self.fine(near + far.permute(0, 2, 3, 1)[:, :, _STRIDE:-_STRIDE].permute(0, 3, 1, 2))
        drop, normal_z = (0.2 * self.surface(fine).permute(0, 2, 3, 1).flatten(1, 2).float()).chunk(2, dim=-1)
        share = torch.arange(1, STEPS, device=reach.device) / (STEPS - 1)
        # The cloth leaves the disk's edge level.
        edge = torch.zeros_like(reach)[..., None]
        return (
            torch.cat([edge, 0.5 * drop + down[..., None] * share], -1),
            torch.cat([edge + 1, normal_z + 0.5 * (1 + out[..., None])], -1),
            0.1 * _first_order(self.pull(fine).float()[:, 0, 0], directions),
        )


def _first_order(values: Tensor, directions: Tensor) -> Tensor:
    """The x and y whose projection on each ray fits the values best."""
    return 2 * (values[:, None] * directions).mean(-1)
