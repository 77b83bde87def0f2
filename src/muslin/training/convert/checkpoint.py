"""Read a generator's layers from a checkpoint, without running any of its code."""

import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from muslin.errors import MuslinError
from muslin.files import refuse_lfs_pointer
from muslin.model.torch_file import read_torch_file

Layers = dict[str, dict[str, Tensor]]
"""Each layer's tensors under its name, in the order that the layers run."""

# One ONNX file holds 2 GB.
MAX_PARAMETERS = 500_000_000
_WRAPPERS = re.compile(r"^((module|_orig_mod|netG)\.)+")
# Modules may have any names, but each layer must be numbered, since only that tells their order.
_GENERATOR_KEY = re.compile(r"[A-Za-z_]+(\d{1,2}_[12])?(\.([A-Za-z_]+|\d{1,4}))*\.\d{1,4}\.\w+")


def read_layers(path: Path) -> Layers:
    generators = list(_generators(_unpickled(path)))
    if len(generators) != 1:
        raise MuslinError(
            f"it holds {len(generators) or 'no'} pix2pix or pix2pixHD generators. "
            "Name a file with one, such as latest_net_G.pth."
        )
    tensors = generators[0]
    if sum(tensor.numel() for tensor in tensors.values()) > MAX_PARAMETERS:
        raise MuslinError(
            f"it is over the limit of {MAX_PARAMETERS // 10**6} million weights. Use a smaller one."
        )
    layers: Layers = {}
    for key in sorted(tensors, key=lambda key: _place(key.rpartition(".")[0])):
        if not tensors[key].isfinite().all():
            raise MuslinError(f"{key} is not finite, so its training had failed. Use an earlier checkpoint.")
        name, _, part = key.rpartition(".")
        layers.setdefault(name, {})[part] = tensors[key].detach().float()
    return layers


def _unpickled(path: Path) -> Any:
    if not path.is_file():
        raise MuslinError("there is no such file. Name a checkpoint, such as latest_net_G.pth.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return read_torch_file(path)
    except PermissionError:
        raise
    except Exception:  # A damaged file fails in as many ways as the unpickler has.
        refuse_lfs_pointer(path)
        raise MuslinError(
            "it is damaged, or holds more than tensors, and Muslin runs no code from a file. "
            "Save it with torch.save(network.state_dict(), path)."
        ) from None


def _generators(content: Any, depth: int = 0) -> Iterator[dict[str, Tensor]]:
    """State dicts with either tool's names, also where a training script has wrapped them in a dict."""
    if not isinstance(content, Mapping) or not content:
        return
    named = {_WRAPPERS.sub("", str(key)): value for key, value in content.items()}
    if all(_GENERATOR_KEY.fullmatch(key) and _is_plain(value) for key, value in named.items()):
        # A discriminator has such names too, but its first layer is 4x4 and not nested.
        if not any(key.partition(".")[2] == "0.weight" for key in named):
            yield named
    elif depth < 2:
        for value in content.values():
            yield from _generators(value, depth + 1)


def _is_plain(value: Any) -> bool:
    return (
        isinstance(value, Tensor)
        and value.layout == torch.strided
        and value.is_cpu
        and not value.is_quantized
    )


def _place(name: str) -> tuple[list[int], list[int]]:
    """The coarse module comes first, then each enhancer's front and back; within them, the numbers tell."""
    module, _, rest = name.partition(".")
    return [*map(int, re.findall(r"\d+", module))], [*map(int, re.findall(r"\d+", rest))]
