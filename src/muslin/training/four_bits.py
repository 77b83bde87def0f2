"""Linear layers whose weights are fixed at four bits, and which a model file multiplies as integers."""

from typing import Any

import torch
from torch import Tensor, nn

_ZERO = 8
"""The level that stands for 0, of 0 to 15."""


class FourBitLinear(nn.Module):
    """Only the bias learns."""

    packed: Tensor
    scale: Tensor

    def __init__(self, given: int, width: int) -> None:
        super().__init__()
        self.register_buffer("packed", torch.zeros(given // 2, width, dtype=torch.uint8))
        self.register_buffer("scale", torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        product = _Product.apply(x, self.packed, self.scale)
        return product + self.bias.to(product.dtype)

    @torch.no_grad()
    def imitate(self, weight: Tensor, bias: Tensor, inputs: Tensor) -> None:
        """Become the layer nearest to the given one, for inputs like these."""
        inputs = inputs.flatten(0, -2).float()
        mean = inputs.mean(0)
        levels, self.scale = _rounded(weight, (inputs - mean).T @ (inputs - mean))
        first, second = (levels.T + _ZERO).to(torch.uint8).chunk(2)
        self.packed = (first << 4 | second).contiguous()
        self.bias.copy_(bias + (weight - levels * self.scale[:, None]) @ mean)


def _rounded(weight: Tensor, scatter: Tensor) -> tuple[Tensor, Tensor]:
    """Whole levels and each row's scale. Later columns make up for the rounding of earlier ones.

    This is GPTQ (Frantar et al., ICLR 2023), with the busiest inputs first.
    """

    def levels(values: Tensor, scale: Tensor) -> Tensor:
        return (values / scale).round().clamp(-_ZERO, _ZERO - 1)

    largest = weight.abs().amax(1, keepdim=True).clamp_min(1e-12)
    scales = torch.linspace(0.4, 1, 13)[:, None, None] * largest / (_ZERO - 0.5)
    errors = torch.stack([(levels(weight, s) * s - weight).square() @ scatter.diag() for s in scales])
    scale = scales[errors.argmin(0), torch.arange(len(weight)), 0]

    order = scatter.diag().argsort(descending=True)
    damped = scatter[order][:, order].double() + 0.01 * scatter.diag().mean() * torch.eye(len(order))
    steps = torch.linalg.cholesky(torch.linalg.inv(damped), upper=True).float()
    columns = weight.T[order].clone()
    for index, column in enumerate(columns):
        error = (column - levels(column, scale) * scale) / steps[index, index]
        columns[index:].addr_(steps[index, index:], error, alpha=-1)
    return levels(columns[order.argsort()], scale).T, scale


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, packed: Tensor, scale: Tensor) -> Tensor:
        kind = (
            torch.get_autocast_dtype(x.device.type) if torch.is_autocast_enabled(x.device.type) else x.dtype
        )
        context.weight = torch.cat([packed >> 4, packed & 15]).to(kind).sub_(_ZERO).mul_(scale.to(kind))
        return x.to(kind) @ context.weight

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient @ context.weight.T, None, None

    @staticmethod
    def symbolic(graph: Any, x: Any, packed: Any, scale: Any) -> Any:
        def constant(value: int, kind: torch.dtype = torch.uint8) -> Any:
            return graph.op("Constant", value_t=torch.tensor(value, dtype=kind))

        # The runtime unpacks the weights once, at load, and fuses the rest into one operation.
        halves = (
            graph.op("BitShift", packed, constant(4), direction_s="RIGHT"),
            graph.op("BitwiseAnd", packed, constant(15)),
        )
        types = torch.onnx.TensorProtoDataType
        weight = graph.op("Cast", graph.op("Concat", *halves, axis_i=0), to_i=types.INT8)
        levels, step, zero = graph.op("DynamicQuantizeLinear", x, outputs=3)
        product = graph.op("MatMulInteger", levels, weight, zero, constant(_ZERO, torch.int8))
        return graph.op("Mul", graph.op("Cast", product, to_i=types.FLOAT), graph.op("Mul", step, scale))
