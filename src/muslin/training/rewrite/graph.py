"""Replace the 3x3 convolutions of an ONNX graph with other nodes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from muslin.training.export import STORED


class Convolution:
    """A Conv node, and the nodes that are to take its place."""

    def __init__(self, node: onnx.NodeProto, shape: Sequence[int]) -> None:
        self.outputs, self.inputs = shape[:2]
        self.source, self.weight, self.bias = node.input
        self.result = node.output[0]
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        self.pads, self.strides = attributes["pads"], attributes["strides"]
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str | list[int] | np.ndarray, **options: Any) -> str:
        """The name of a new node's result. An input is a name or a constant."""
        names = [
            given if isinstance(given, str) else self.add("Constant", value=_tensor(given))
            for given in inputs
        ]
        name = f"{self.result}:{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **options))
        return name

    def join(self, *parts: str | list[int]) -> str:
        return self.add("Concat", *parts, axis=0)

    def padded(self) -> str:
        pads = [0, 0, *self.pads[:2], 0, 0, *self.pads[2:]]
        return self.add("Pad", self.source, pads) if any(pads) else self.source


def _tensor(values: list[int] | np.ndarray) -> onnx.TensorProto:
    return numpy_helper.from_array(np.array(values, np.int64) if isinstance(values, list) else values)


def replace_convolutions(
    graph: onnx.GraphProto, build: Callable[[Convolution], str], suits: Callable[[Convolution], bool]
) -> None:
    shapes = {tensor.name.removesuffix(STORED): tuple(tensor.dims) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        shape = shapes.get(node.input[1], ()) if node.op_type == "Conv" else ()
        if shape[2:] == (3, 3) and suits(conv := Convolution(node, shape)):
            last = helper.make_node("Identity", [build(conv)], node.output)
            nodes += [*conv.nodes, last]
        else:
            nodes.append(node)
    needed = {output.name for output in graph.output}
    kept = []
    for node in reversed(nodes):  # Else weights that are no longer used would still be restored at each load.
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    graph.ClearField("node")
    graph.node.extend(reversed(kept))
