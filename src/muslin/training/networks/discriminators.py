"""Discriminators. Each returns, for every scale, its feature maps with the logits last."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from muslin.training.networks.convolutions import Conv
from muslin.training.networks.layers import Norm, normalisation, pyramid_pool

DiscriminatorOutputs = list[list[Tensor]]
"""For each scale, finest first: each layer's feature maps, and then the logits."""


@dataclass(frozen=True)
class PatchGan:
    """The Markovian discriminator. With three strided layers, each logit sees 70x70 pixels."""

    scales: int = 1
    width: int = 64
    layers: int = 3
    """Strided convolutions. One plain convolution follows them, then the one that gives the logits."""
    norm: Norm = "instance"

    def build(self, channels: int, size: tuple[int, int] | None = None) -> nn.Module:
        return MultiScaleDiscriminator([self._stages(channels) for _ in range(self.scales)])

    def _stages(self, channels: int) -> list[nn.Module]:
        widths = [channels, *(self.width * min(2**depth, 8) for depth in range(self.layers + 1))]
        stages: list[nn.Module] = [
            nn.Sequential(
                Conv(inputs, outputs, 4, stride=2 if depth < self.layers else 1, padding=2),
                normalisation(self.norm if depth else "none", outputs),
                nn.LeakyReLU(0.2),
            )
            for depth, (inputs, outputs) in enumerate(pairwise(widths))
        ]
        return [*stages, Conv(widths[-1], 1, 4, padding=2)]


@dataclass(frozen=True)
class WholePicture:
    """The second paper's discriminator: 3x3 convolutions, then two dense layers that give one logit."""

    width: int = 64
    layers: int = 4
    hidden: int = 128
    norm: Norm = "instance-affine"

    def build(self, channels: int, size: tuple[int, int]) -> nn.Module:
        widths = [channels, *(self.width * min(2**depth, 8) for depth in range(self.layers))]
        stages: list[nn.Module] = [
            nn.Sequential(
                Conv(inputs, outputs, 3, stride=2, padding=1),
                normalisation(self.norm if depth else "none", outputs),
                nn.LeakyReLU(0.2),
            )
            for depth, (inputs, outputs) in enumerate(pairwise(widths))
        ]
        columns, rows = (-(-side // 2**self.layers) for side in size)
        dense = _Dense(
            nn.Flatten(),
            nn.Linear(widths[-1] * rows * columns, self.hidden),
            nn.LeakyReLU(0.2),
            nn.Linear(self.hidden, 1),
        )
        return MultiScaleDiscriminator([[*stages, dense]])


Discriminator = PatchGan | WholePicture


class _Dense(nn.Sequential):
    """Layers so wide that their time goes in reading the weights, not in arithmetic."""

    def forward(self, input: Tensor) -> Tensor:
        # Casting the weights to half precision would cost more than using them.
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class MultiScaleDiscriminator(nn.Module):
    def __init__(self, scales: list[list[nn.Module]]) -> None:
        super().__init__()
        self.scales = nn.ModuleList(nn.Sequential(*stages) for stages in scales)
        self.downsample = pyramid_pool()

    def forward(self, pictures: Tensor) -> DiscriminatorOutputs:
        return self.forward_each([pictures])[0]

    def forward_each(self, batches: Sequence[Tensor]) -> list[DiscriminatorOutputs]:
        """What a call on each batch gives, with one pass over a dense layer's weights for all of them."""
        outputs: list[DiscriminatorOutputs] = [[] for _ in batches]
        for depth, stages in enumerate(self.scales):
            batches = [self.downsample(pictures) for pictures in batches] if depth else batches
            features = [batches]
            for stage in stages.children():
                if isinstance(stage, _Dense):
                    features.append(stage(torch.cat(list(features[-1]))).split([len(b) for b in batches]))
                else:
                    features.append([stage(maps) for maps in features[-1]])
            for output, maps in zip(outputs, zip(*features[1:], strict=True), strict=True):
                output.append(list(maps))
        return outputs
