"""Layers that the networks share."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.training.networks.convolutions import Conv, TransposedConv

Norm = Literal["instance", "instance-affine", "batch", "pixel", "none"]
Upsampling = Literal["transposed", "resize"]


class InstanceNorm(nn.InstanceNorm2d):
    """Batch norm on each picture alone, whose kernel keeps the channels-last layout and is far faster."""

    def __init__(self, channels: int, affine: bool) -> None:
        super().__init__(channels, affine=affine)

    def forward(self, input: Tensor) -> Tensor:
        if torch.jit.is_tracing():
            return self._by_rows(input)
        # Without a float32 weight, the kernel would round the statistics to the input's half precision.
        weight = self.weight if self.affine else torch.ones(self.num_features, device=input.device)
        normed = [
            functional.batch_norm(picture, None, None, weight, self.bias, training=True, eps=self.eps)
            for picture in (input.split(1) if len(input) > 1 else [input])
        ]
        return torch.cat(normed) if len(normed) > 1 else normed[0]

    def _by_rows(self, maps: Tensor) -> Tensor:
        # ONNX Runtime's own operator adds up a map in one run, which is 0.1% out on a large plain background.
        def mean(values: Tensor) -> Tensor:
            return values.mean(3, keepdim=True).mean(2, keepdim=True)

        centred = maps - mean(maps)
        scale = (mean(centred * centred) + self.eps).rsqrt()
        if not self.affine:
            return centred * scale
        return centred * (scale * self.weight.view(-1, 1, 1)) + self.bias.view(-1, 1, 1)


class PixelNorm(nn.LayerNorm):
    """Normalises each pixel over its channels.

    Instance norm lets a generator set a whole feature map's scale with one spike, which shows as a droplet.
    Here a pixel has no hold on any other.
    """

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def normalisation(norm: Norm, channels: int) -> nn.Module:
    match norm:
        case "instance" | "instance-affine":
            return InstanceNorm(channels, affine=norm == "instance-affine")
        case "batch":
            return nn.BatchNorm2d(channels)
        case "pixel":
            return PixelNorm(channels)
        case "none":
            return nn.Identity()


def pyramid_pool() -> nn.Module:
    """One level down pix2pixHD's picture pyramid."""
    return nn.AvgPool2d(3, stride=2, padding=1, count_include_pad=False)


def upsample_conv(upsampling: Upsampling, inputs: int, outputs: int, kernel: int) -> nn.Module:
    """A layer that doubles the height and the width."""
    if upsampling == "transposed":
        return TransposedConv(inputs, outputs, kernel)
    # Every output pixel gets the same taps, so no checkerboard can form (Odena et al., 2016).
    return nn.Sequential(
        nn.Upsample(scale_factor=2), Conv(inputs, outputs, 3, padding=1, padding_mode="replicate")
    )


@torch.no_grad()
def initialise(network: nn.Module, deviation: float) -> None:
    """Weights from N(0, deviation), and biases of 0."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            module.weight.normal_(0, deviation)
            if module.bias is not None:
                module.bias.zero_()


def conv(given: int, width: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """A convolution, batch norm and ReLU, as Muslin's own small networks use them."""
    return nn.Sequential(
        nn.Conv2d(given, width, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(width),
        nn.ReLU(inplace=True),
    )


def doubling(given: int, width: int) -> nn.Sequential:
    """Twice the height and the width, by a sub-pixel convolution."""
    return nn.Sequential(nn.Conv2d(given, 4 * width, 1), nn.PixelShuffle(2))
