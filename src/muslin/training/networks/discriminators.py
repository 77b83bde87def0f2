"""Discriminators. Each returns, for every scale, its feature maps with the logits last."""

from dataclasses import dataclass
from itertools import pairwise

from torch import Tensor, nn

from muslin.training.networks.layers import Norm, halving, normalisation

Verdicts = list[list[Tensor]]


@dataclass(frozen=True)
class PatchGan:
    """The Markovian discriminator. With three strided layers, each logit sees 70x70 pixels."""

    scales: int = 1
    width: int = 64
    layers: int = 3
    """Strided convolutions. One plain convolution follows them, then the one that gives the logits."""
    norm: Norm = "instance"

    def build(self, channels: int, size: tuple[int, int] | None = None) -> nn.Module:
        return _Pyramid([self._stages(channels) for _ in range(self.scales)])

    def _stages(self, channels: int) -> list[nn.Module]:
        widths = [channels, *(self.width * min(2**depth, 8) for depth in range(self.layers + 1))]
        stages: list[nn.Module] = [
            nn.Sequential(
                nn.Conv2d(inputs, outputs, 4, stride=2 if depth < self.layers else 1, padding=2),
                normalisation(self.norm if depth else "none", outputs),
                nn.LeakyReLU(0.2),
            )
            for depth, (inputs, outputs) in enumerate(pairwise(widths))
        ]
        return [*stages, nn.Conv2d(widths[-1], 1, 4, padding=2)]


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
                nn.Conv2d(inputs, outputs, 3, stride=2, padding=1),
                normalisation(self.norm if depth else "none", outputs),
                nn.LeakyReLU(0.2),
            )
            for depth, (inputs, outputs) in enumerate(pairwise(widths))
        ]
        columns, rows = (-(-side // 2**self.layers) for side in size)
        dense = nn.Sequential(
            nn.Flatten(),
            nn.Linear(widths[-1] * rows * columns, self.hidden),
            nn.LeakyReLU(0.2),
            nn.Linear(self.hidden, 1),
        )
        return _Pyramid([[*stages, dense]])


Discriminator = PatchGan | WholePicture


class _Pyramid(nn.Module):
    def __init__(self, scales: list[list[nn.Module]]) -> None:
        super().__init__()
        self.scales = nn.ModuleList(nn.Sequential(*stages) for stages in scales)
        self.halve = halving()

    def forward(self, pictures: Tensor) -> Verdicts:
        verdicts: Verdicts = []
        for stages in self.scales:
            pictures = self.halve(pictures) if verdicts else pictures
            features = [pictures]
            for stage in stages.children():
                features.append(stage(features[-1]))
            verdicts.append(features[1:])
        return verdicts
