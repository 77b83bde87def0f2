"""Picture-to-picture generators, from -1..1 to -1..1. Layers are registered in running order."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.training.networks.convolutions import Conv
from muslin.training.networks.layers import Norm, Upsampling, normalisation, pyramid_pool, upsample_conv


@dataclass(frozen=True)
class CoarseToFine:
    """pix2pixHD's generator. With no enhancers it is the coarse module alone, which is pix2pix's ResNet."""

    width: int = 32
    """Channels at full size. They double with each halving."""
    enhancers: int = 1
    """Fine modules, each at twice the size of the one inside it."""
    downsamplings: int = 4
    coarse_blocks: int = 9
    fine_blocks: int = 3
    norm: Norm = "instance"
    upsampling: Upsampling = "transposed"
    block_padding: Literal["reflect", "zeros"] = "reflect"

    @property
    def multiple(self) -> int:
        """A picture's sides must be multiples of this."""
        return 2 ** max(1, self.enhancers + self.downsamplings)

    @property
    def smallest(self) -> int:
        return max(2 * self.multiple, 4 * 2**self.enhancers)

    def build(self, inputs: int, outputs: int) -> nn.Module:
        width = self.width * 2**self.enhancers
        widths = [width * 2**depth for depth in range(self.downsamplings)]
        network: nn.Module = nn.Sequential(
            self._stem(inputs, width),
            *map(self._down, widths),
            *(self._block(width * 2**self.downsamplings) for _ in range(self.coarse_blocks)),
            *map(self._up, reversed(widths)),
        )
        for _ in range(self.enhancers):
            width //= 2
            front = nn.Sequential(self._stem(inputs, width), self._down(width))
            back = nn.Sequential(*(self._block(2 * width) for _ in range(self.fine_blocks)), self._up(width))
            network = _LocalEnhancer(network, front, back)
        return nn.Sequential(network, _Head(width, outputs, 7, padding=3, padding_mode="reflect"), nn.Tanh())

    def _activated(self, convolution: nn.Module, channels: int) -> nn.Module:
        return nn.Sequential(convolution, normalisation(self.norm, channels), nn.ReLU(inplace=True))

    def _stem(self, inputs: int, width: int) -> nn.Module:
        return self._activated(Conv(inputs, width, 7, padding=3, padding_mode="reflect"), width)

    def _down(self, width: int) -> nn.Module:
        return self._activated(Conv(width, 2 * width, 3, stride=2, padding=1), 2 * width)

    def _up(self, width: int) -> nn.Module:
        return self._activated(upsample_conv(self.upsampling, 2 * width, width, 3), width)

    def _block(self, width: int) -> nn.Module:
        first, second = (Conv(width, width, 3, padding=1, padding_mode=self.block_padding) for _ in "12")
        return _ResidualBlock(self._activated(first, width), second, normalisation(self.norm, width))


class _Head(nn.Conv2d):
    """Runtimes compute 16 channels at a time, so a model file makes each 2x2 block of pixels in one go."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.jit.is_tracing() or self.bias is None:
            return super().forward(input)
        shifted = [functional.pad(self.weight, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)]
        weight = torch.stack(shifted, 1).reshape(4 * self.out_channels, self.in_channels, 8, 8)
        bias = torch.stack([self.bias] * 4, 1).reshape(-1)
        blocks = functional.conv2d(functional.pad(input, (3, 3, 3, 3), "reflect"), weight, bias, stride=2)
        return functional.pixel_shuffle(blocks, 2)


class _ResidualBlock(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class _LocalEnhancer(nn.Module):
    def __init__(self, coarse: nn.Module, front: nn.Module, back: nn.Module) -> None:
        super().__init__()
        self.downsample, self.coarse, self.front, self.back = pyramid_pool(), coarse, front, back

    def forward(self, pictures: Tensor) -> Tensor:
        return self.back(self.coarse(self.downsample(pictures)) + self.front(pictures))  # Fig. 1


@dataclass(frozen=True)
class UNet:
    """pix2pix's generator: `depth` strided convolutions, as many transposed ones, and skips between them."""

    width: int = 64
    depth: int = 8
    kernel: Literal[3, 4] = 4
    """4 in pix2pix. The second paper's 3 takes pictures of any size."""
    dropout: float = 0.0
    """In training only, so that a model gives the same picture every time."""
    norm: Norm = "instance-affine"
    upsampling: Upsampling = "transposed"

    @property
    def multiple(self) -> int:
        return 1 if self.kernel % 2 else 2**self.depth

    @property
    def smallest(self) -> int:
        # Instance norm needs more than one pixel at the deepest level that has it.
        return 2 ** (self.depth - 1) + 1 if self.kernel % 2 else 2**self.depth

    def build(self, inputs: int, outputs: int) -> nn.Module:
        widths = [self.width * min(2**level, 8) for level in range(self.depth)]
        downs, ups = [], []
        for level, width in enumerate(widths):
            outermost, innermost = level == 0, level == self.depth - 1
            above = widths[level - 1]
            down = Conv(inputs if outermost else above, width, self.kernel, stride=2, padding=1)
            up = upsample_conv(
                self.upsampling,
                width if innermost else 2 * width,
                outputs if outermost else above,
                self.kernel,
            )
            if outermost:
                downs.append(nn.Sequential(down))
                ups.append(nn.Sequential(nn.ReLU(), up, nn.Tanh()))
                continue
            dropout = nn.Dropout(self.dropout if level > 3 and not innermost else 0.0)
            downs.append(
                nn.Sequential(
                    nn.LeakyReLU(0.2), down, normalisation("none" if innermost else self.norm, width)
                )
            )
            ups.append(nn.Sequential(nn.ReLU(), up, normalisation(self.norm, above), dropout))
        return _UNet(downs, ups[::-1], trims=self.multiple == 1)


class _UNet(nn.Module):
    def __init__(self, downs: list[nn.Sequential], ups: list[nn.Sequential], trims: bool) -> None:
        super().__init__()
        self.downs, self.ups, self.trims = nn.ModuleList(downs), nn.ModuleList(ups), trims

    def forward(self, pictures: Tensor) -> Tensor:
        skips = []
        for down in self.downs:
            skips.append(pictures)
            pictures = down(pictures)
        for up in self.ups:
            skip = skips.pop()
            pictures = up(pictures)
            if self.trims:  # An odd side was rounded up on the way down.
                pictures = pictures[:, :, : skip.shape[2], : skip.shape[3]]
            if skips:
                pictures = torch.cat([skip, pictures], 1)
        return pictures


Generator = CoarseToFine | UNet
