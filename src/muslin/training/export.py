"""Write any module as a model file, and read its weights back."""

import copy
import io
import json
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from torch import Tensor, nn

from muslin.errors import MuslinError, UsageError, naming
from muslin.files import atomic_path
from muslin.model.card import CARD_KEY, Card
from muslin.model.runtime import Model, read_model_file

Storage = Literal["float32", "float16", "int8"]

_OPSET = 20
STORED, SCALE = ":stored", ":scale"
_UNUSED_KEY = "muslin.unused"
# Biases and other small tensors are sensitive to rounding, and cost nothing to keep whole.
_WORTH_COMPRESSING = 1024


@dataclass(frozen=True)
class Export:
    module: nn.Module
    inputs: Mapping[str, Tensor]
    """An example of each input, in the order of the module's arguments."""
    outputs: tuple[str, ...]
    card: Card
    dynamic: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    """For an input or output, the axes whose length may vary, each with a name."""
    rewrite: Callable[[onnx.GraphProto], None] | None = None
    """Turns the graph into a faster one that gives the same results."""
    tolerance: float = 1e-3
    """How far the file's results may lie from torch's, as a share of the largest."""


def export_model(export: Export, path: Path, storage: Storage = "float32") -> Model:
    """Write the model file, provided that it gives what torch gives with the same stored weights."""
    module = copy.deepcopy(export.module).cpu().float().eval()
    round_weights(module, storage)
    inputs = {name: example.detach().cpu().contiguous() for name, example in export.inputs.items()}
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        expected = module(*inputs.values())
        model = _trace(module, inputs, export)
    in_file = {tensor.name for tensor in model.graph.initializer}
    unused = sorted(set(module.state_dict()) - in_file)
    helper.set_model_props(model, {CARD_KEY: export.card.to_json(), _UNUSED_KEY: json.dumps(unused)})
    if storage != "float32":
        _compress(model.graph, _compressible(module), storage)
    if export.rewrite:
        export.rewrite(model.graph)
    with atomic_path(path) as partial:
        partial.write_bytes(model.SerializeToString())
        del model, module
        loaded = Model(partial, gpu=False)  # Where torch ran, so that only the file can differ.
        results = loaded.run(**{name: example.numpy() for name, example in inputs.items()})
        for name, wanted in zip(
            export.outputs, [expected] if isinstance(expected, Tensor) else expected, strict=True
        ):
            _check(name, results[name], wanted.numpy(), export.tolerance)
    loaded.path = path
    return loaded


def _trace(module: nn.Module, inputs: Mapping[str, Tensor], export: Export) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # Folding and merging would rename the weights, and fine-tuning finds them by name.
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(export.outputs),
            dynamic_axes={name: dict(axes) for name, axes in export.dynamic.items()},
            opset_version=_OPSET,
            dynamo=False,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for value in [value for value in model.graph.input if value.name not in inputs]:
        model.graph.input.remove(value)
    return model


def _check(name: str, result: np.ndarray, wanted: np.ndarray, tolerance: float) -> None:
    result, wanted = result.astype(np.float64), wanted.astype(np.float64)
    # Rounding alone can tip a threshold at a few values. A wrong graph shows in far more, or as NaN.
    error = np.quantile(np.abs(result - wanted), 0.999) if result.shape == wanted.shape else np.inf
    if not error <= tolerance * max(1.0, np.abs(wanted).max()):
        raise MuslinError(
            f"the model file's '{name}' differs from torch's by {error:.2g}, so it was not written. "
            "Check that the weights are finite and that the network draws no random numbers."
        )


def _compressible(module: nn.Module) -> dict[str, Tensor]:
    return {
        name: weight
        for name, weight in module.named_parameters(remove_duplicate=False)
        if weight.ndim > 1 and weight.numel() >= _WORTH_COMPRESSING
    }


def _stored(weight: Tensor, storage: Storage) -> tuple[Tensor, Tensor | None]:
    """The values as the file holds them and, for 8 bits, each channel's scale."""
    if storage == "float16":
        return weight.half(), None
    scale = weight.abs().amax(tuple(range(1, weight.ndim)), keepdim=True).clamp_min(1e-20) / 127
    return (weight / scale).round().to(torch.int8), scale


@torch.no_grad()
def round_weights(module: nn.Module, storage: Storage) -> None:
    """Give the module the weights that a model file with this storage would run with."""
    if storage != "float32":
        for weight in _compressible(module).values():
            values, scale = _stored(weight, storage)
            weight.copy_(values if scale is None else values * scale)


def _compress(graph: onnx.GraphProto, weights: Mapping[str, Tensor], storage: Storage) -> None:
    # The runtime folds a Cast and a Mul of constants at load. It would leave DequantizeLinear to every run.
    restoring = []
    for tensor in [tensor for tensor in graph.initializer if tensor.name in weights]:
        name = tensor.name
        values, scale = _stored(weights[name].detach(), storage)
        tensor.CopyFrom(numpy_helper.from_array(values.numpy(), name + STORED))
        cast = name if scale is None else name + ":float"
        restoring.append(helper.make_node("Cast", [name + STORED], [cast], to=onnx.TensorProto.FLOAT))
        if scale is not None:
            graph.initializer.append(numpy_helper.from_array(scale.numpy(), name + SCALE))
            restoring.append(helper.make_node("Mul", [cast, name + SCALE], [name]))
    for node in reversed(restoring):
        graph.node.insert(0, node)


def _parse(path: Path) -> onnx.ModelProto:
    try:
        return onnx.load_from_string(read_model_file(path))
    except DecodeError:
        raise UsageError(
            f"{path}: this is not a whole model file. Name an .onnx file from muslin train."
        ) from None


def _weights(model: onnx.ModelProto) -> dict[str, Tensor]:
    stored = {t.name: torch.from_numpy(numpy_helper.to_array(t).copy()) for t in model.graph.initializer}
    weights = {}
    for name, values in stored.items():
        if name.endswith(STORED):
            name = name.removesuffix(STORED)
            weights[name] = values.float() * stored.get(name + SCALE, 1.0)
        elif not name.endswith(SCALE):
            weights[name] = values
    return weights


def _metadata(model: onnx.ModelProto, key: str, default: str) -> str:
    return next((entry.value for entry in model.metadata_props if entry.key == key), default)


def read_card(path: Path) -> Card:
    text = _metadata(_parse(path), CARD_KEY, "")
    with naming(path):
        return Card.from_json(text)


def read_weights(path: Path) -> dict[str, Tensor]:
    """A model file's weights as floats, under the names that they had in the module."""
    return _weights(_parse(path))


def load_weights(module: nn.Module, path: Path, prefix: str = "") -> None:
    """Give the module a model file's weights, or those of them whose names start with `prefix`.

    What the file never held, such as a head that serves training only, stays as it is.
    """
    model = _parse(path)
    weights = {k.removeprefix(prefix): v for k, v in _weights(model).items() if k.startswith(prefix)}
    unused = json.loads(_metadata(model, _UNUSED_KEY, "[]"))
    wanted = {k: v.shape for k, v in module.state_dict().items() if prefix + k not in unused}
    found = {name: weight.shape for name, weight in weights.items()}
    if found != wanted:
        name = min(name for name, _ in found.items() ^ wanted.items())
        raise UsageError(
            f"{path}: its network is not this recipe's (they differ at {name}). "
            "Use the recipe and the settings that it was trained with."
        )
    module.load_state_dict(weights, strict=False)
