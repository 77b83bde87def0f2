"""Convolutions that train faster on a CPU where a feature map is small and its layer wide.

Torch's CPU kernel rearranges the weights at every call, forwards and backwards. Deep in a generator there are
far more weights than pixels, so that costs more than the arithmetic. These layers rearrange the pixels
instead (im2col), and multiply them with channels-last weights where they lie.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _is_weight_bound(maps: Tensor, pixels: int, channels: int) -> bool:
    """Whether im2col's matrix, with a row for each of `pixels`, is no larger than the weights."""
    on_cpu_in_float = maps.is_cpu and not torch.is_autocast_enabled("cpu")
    return not torch.jit.is_tracing() and on_cpu_in_float and len(maps) * pixels <= channels


def _as_matrix(weight: Tensor) -> Tensor:
    return weight.permute(0, 2, 3, 1).flatten(1)


class Conv(nn.Conv2d):
    """`nn.Conv2d` with a square kernel, stride and padding, and no groups or dilation."""

    def forward(self, input: Tensor) -> Tensor:
        kernel, stride, padding = self.kernel_size[0], self.stride[0], int(self.padding[0])
        pixels = input.shape[2] * input.shape[3] // stride**2
        if not (self.training and _is_weight_bound(input, pixels, self.out_channels)):
            return super().forward(input)
        mode = "constant" if self.padding_mode == "zeros" else self.padding_mode
        padded = functional.pad(input, (padding,) * 4, mode).permute(0, 2, 3, 1)
        windows = padded.unfold(1, kernel, stride).unfold(2, kernel, stride)
        patches = windows.permute(0, 1, 2, 4, 5, 3).flatten(3)  # batch x height x width x (y, x, channel)
        return functional.linear(patches, _as_matrix(self.weight), self.bias).permute(0, 3, 1, 2)


class TransposedConv(nn.ConvTranspose2d):
    """`nn.ConvTranspose2d` that doubles each side, with a padding of 1."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__(inputs, outputs, kernel, stride=2, padding=1, output_padding=kernel % 2)

    def forward(self, input: Tensor) -> Tensor:  # type: ignore[override]
        height, width = input.shape[2:]
        if not (self.training and _is_weight_bound(input, height * width, self.in_channels)):
            return super().forward(input)
        patches = input.permute(0, 2, 3, 1).flatten(1, 2) @ _as_matrix(self.weight)
        # Fold wants batch x (channel, y, x) x pixels.
        columns = patches.unflatten(2, (-1, self.out_channels)).permute(0, 3, 2, 1).flatten(1, 2)
        maps = functional.fold(columns, (2 * height, 2 * width), self.kernel_size, padding=1, stride=2)
        return maps.contiguous(memory_format=torch.channels_last) + self.bias[:, None, None]  # type: ignore[index]
