"""MobileNetV3-Large (Howard et al., 2019), under the parameter names of its ImageNet weights."""

from typing import Self

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from muslin.model import Source
from muslin.quality.learned import as_imagenet

WEIGHTS = "timm/mobilenetv3_large_100.ra_in1k"
SOURCE = Source(WEIGHTS, "Apache-2.0", "Ross Wightman; trained on ImageNet-1k")
WIDTHS = (16, 24, 40, 112, 160)
"""Channels at strides 2, 4, 8, 16 and 32."""

# Each block's kernel, hidden width, output width, stride and squeezed width (0 for none).
_STAGES = (
    ((3, 64, 24, 2, 0), (3, 72, 24, 1, 0)),
    ((5, 72, 40, 2, 24), (5, 120, 40, 1, 32), (5, 120, 40, 1, 32)),
    ((3, 240, 80, 2, 0), (3, 200, 80, 1, 0), (3, 184, 80, 1, 0), (3, 184, 80, 1, 0)),
    ((3, 480, 112, 1, 120), (3, 672, 112, 1, 168)),
    ((5, 672, 160, 2, 168), (5, 960, 160, 1, 240), (5, 960, 160, 1, 240)),
)


def imagenet_input(pixels: Tensor) -> Tensor:
    """8-bit RGB pictures with channels last, as networks trained on ImageNet expect them."""
    return as_imagenet(pixels.permute(0, 3, 1, 2).float() / 255)


class _Separable(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 3, 1, 1, groups=width, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv_pw = nn.Conv2d(width, width, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bn2(self.conv_pw(self.bn1(self.conv_dw(x)).relu()))


class _SqueezeExcite(nn.Module):
    def __init__(self, width: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce = nn.Conv2d(width, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        pooled = nn.functional.adaptive_avg_pool2d(x, 1)
        return x * nn.functional.hardsigmoid(self.conv_expand(self.conv_reduce(pooled).relu()))


class _InvertedResidual(nn.Module):
    def __init__(self, given: int, block: tuple[int, int, int, int, int], activation: nn.Module) -> None:
        super().__init__()
        kernel, hidden, width, stride, squeezed = block
        self.conv_pw = nn.Conv2d(given, hidden, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(hidden)
        self.conv_dw = nn.Conv2d(hidden, hidden, kernel, stride, kernel // 2, groups=hidden, bias=False)
        self.bn2 = nn.BatchNorm2d(hidden)
        self.se = _SqueezeExcite(hidden, squeezed) if squeezed else nn.Identity()
        self.conv_pwl = nn.Conv2d(hidden, width, 1, bias=False)
        self.bn3 = nn.BatchNorm2d(width)
        self.activation = activation
        self.skips = stride == 1 and given == width

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(self.bn1(self.conv_pw(x)))
        y = self.activation(self.bn2(self._depthwise(y)))
        y = self.bn3(self.conv_pwl(self.se(y)))
        return x + y if self.skips else y

    def _depthwise(self, x: Tensor) -> Tensor:
        conv = self.conv_dw
        if conv.stride == (1, 1) or not x.requires_grad or not self.training:
            return conv(x)
        # The same values, but a CPU takes this gradient several times faster than a strided one's.
        dense = nn.functional.conv2d(x, conv.weight, None, 1, conv.padding, 1, conv.groups)
        return dense[..., ::2, ::2].contiguous(memory_format=torch.channels_last)


def _is_wide(module: nn.Module) -> bool:
    return isinstance(module, nn.Conv2d) and module.kernel_size == (5, 5)


class MobileNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_stem = nn.Conv2d(3, 16, 3, 2, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(16)
        self.blocks = nn.ModuleList([nn.Sequential(_Separable(16))])
        given = 16
        for number, stage in enumerate(_STAGES):
            blocks = nn.Sequential()
            for block in stage:
                blocks.append(_InvertedResidual(given, block, nn.ReLU() if number < 2 else nn.Hardswish()))
                given = block[2]
            self.blocks.append(blocks)
        # Edge filters and 5x5 kernels gain little from fine-tuning, and cost most of a CPU's backward pass.
        for module in (*self._first_layers(), *(m for m in self.modules() if _is_wide(m))):
            module.requires_grad_(False)

    def _first_layers(self) -> tuple[nn.Module, ...]:
        return self.conv_stem, self.bn1, self.blocks[0], self.blocks[1]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._first_layers():
            module.eval()
        return self

    def load_imagenet(self) -> None:
        weights = load_file(hf_hub_download(WEIGHTS, "model.safetensors"))
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """Features at each stride, from 8-bit RGB pictures with channels last."""
        x = nn.functional.hardswish(self.bn1(self.conv_stem(imagenet_input(pixels))))
        features = []
        for number, stage in enumerate(self.blocks):
            x = stage(x)
            if number != 3:
                features.append(x)
        return features
