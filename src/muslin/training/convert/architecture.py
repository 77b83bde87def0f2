"""Tell a generator's architecture from its layers' shapes, and build it with their weights."""

import re
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from muslin.errors import MuslinError, UsageError
from muslin.training.convert.checkpoint import Layers
from muslin.training.networks.generators import CoarseToFine, Generator, UNet
from muslin.training.networks.layers import InstanceNorm, Norm

Statistics = Literal["picture", "stored"]

_UNKNOWN = "Only pix2pix's U-Net and ResNet and pix2pixHD's global and local generators convert."


def _convolutions(layers: Layers) -> Layers:
    return {name: parts for name, parts in layers.items() if "weight" in parts and parts["weight"].ndim == 4}


def _norms(layers: Layers) -> Layers:
    convolutions = _convolutions(layers)
    return {name: parts for name, parts in layers.items() if name not in convolutions}


def read_design(layers: Layers, statistics: Statistics) -> tuple[Generator, int, int]:
    """The generator, and its counts of input and output planes."""
    weights = {name: parts["weight"] for name, parts in _convolutions(layers).items()}
    if len(weights) < 4 or not all(weight.numel() for weight in weights.values()):
        raise MuslinError(f"it has too few convolutions for a generator. {_UNKNOWN}")
    first, *_, last = weights.values()
    norm = _read_norm(layers, statistics)
    if first.shape[2] == 4:
        return UNet(len(first), len(weights) // 2, norm=norm), first.shape[1], last.shape[1]

    modules = list(dict.fromkeys(name.partition(".")[0] for name in weights))
    coarse = modules[0]
    if any(not re.fullmatch(rf"{coarse}\d+_[12]", module) for module in modules[1:]):
        raise MuslinError(f"the order of its modules ({', '.join(modules)}) cannot be told. {_UNKNOWN}")
    # A residual block's layers lie deeper than the module's own, as model.10.conv_block.1 and model.4.
    in_blocks = [name for name in weights if name.count(".") > 1]

    def count(module: str, in_block: bool) -> int:
        return sum(name.startswith(module + ".") and (name in in_blocks) == in_block for name in weights)

    design = CoarseToFine(
        width=last.shape[1],
        enhancers=len(modules) // 2,
        downsamplings=max(1, (count(coarse, in_block=False) - 1) // 2),
        coarse_blocks=count(coarse, in_block=True) // 2,
        fine_blocks=count(f"{coarse}1_2", in_block=True) // 2,
        norm=norm,
        # A block that pads with zeros has no padding layer before its first convolution.
        block_padding="zeros" if any(name.endswith(".0") for name in in_blocks) else "reflect",
    )
    if design.multiple > 1024:
        raise MuslinError(f"it halves its picture more than ten times. {_UNKNOWN}")
    return design, first.shape[1], len(last)


def _read_norm(layers: Layers, statistics: Statistics) -> Norm:
    parts = {part for norm in _norms(layers).values() for part in norm}
    if statistics == "stored":
        if "running_mean" not in parts:
            raise UsageError("the checkpoint has no stored statistics. Leave out `statistics`.")
        return "batch"
    if "weight" in parts:
        return "instance-affine"  # What a batch norm is while it trains, or tests, on one picture.
    # With no weights, instance norm leaves one trace: pix2pix gives the convolutions before it a bias.
    return "instance" if parts or "bias" in next(iter(layers.values())) else "none"


def build_with_weights(layers: Layers, design: Generator, inputs: int, outputs: int) -> nn.Module:
    with torch.device("meta"):
        network = design.build(inputs, outputs)
    modules = list(network.modules())
    _fill([m for m in modules if isinstance(m, nn.Conv2d | nn.ConvTranspose2d)], _convolutions(layers))
    if design.norm in ("batch", "instance-affine"):
        _fill([m for m in modules if isinstance(m, InstanceNorm | nn.BatchNorm2d)], _norms(layers))
    return network.eval()


def _fill(modules: Sequence[nn.Module], layers: Layers) -> None:
    if len(modules) != len(layers):
        raise MuslinError(f"its layers do not make a whole generator. {_UNKNOWN}")
    for module, (name, parts) in zip(modules, layers.items(), strict=True):
        if "bias" in parts and "weight" not in parts:
            raise MuslinError(f"{name}.weight is missing. Save the checkpoint again.")
        state: dict[str, Tensor] = {}
        for part, wanted in module.state_dict().items():
            neutral = torch.full((), float(part == "weight"), dtype=wanted.dtype)
            state[part] = parts.get(part, neutral.expand(wanted.shape)).to(wanted.dtype)
            if state[part].shape != wanted.shape:
                raise MuslinError(f"{name}.{part} has an unexpected shape. {_UNKNOWN}")
        module.load_state_dict({part: tensor.contiguous() for part, tensor in state.items()}, assign=True)
