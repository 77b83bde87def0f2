"""Faster forms of the wide 3x3 convolutions in which a large generator spends most of its time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from muslin.training.export import SCALE, STORED

# In a narrower layer, rearranging the pixels costs what the product saves.
_WORTH_WINOGRAD = 512
_WORTH_INTEGERS = 128
_END = 2**31

# F(2, 3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).
_OF_PIXELS = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]], np.float32)
_OF_WEIGHTS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
_OF_PRODUCTS = np.array([[1, 1, 1, 0], [0, 1, -1, -1]], np.float32)


class _Convolution:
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


def multiply_less(graph: onnx.GraphProto) -> None:
    """Winograd's form: the same result from 16 products for each 2x2 pixels, in place of 36."""
    _replace(graph, _winograd, lambda conv: conv.inputs >= _WORTH_WINOGRAD and conv.strides == [1, 1])


def compute_in_integers(graph: onnx.GraphProto) -> None:
    """For weights stored in 8 bits: one integer product of a layer's patches and its weights.

    Activations are scaled by their own range at each run, so no calibration pictures are needed.
    ONNX Runtime's ConvInteger would do the same at under half the speed.
    """
    _replace(graph, _integer_product, lambda conv: conv.inputs >= _WORTH_INTEGERS)


def _replace(
    graph: onnx.GraphProto, build: Callable[[_Convolution], str], suits: Callable[[_Convolution], bool]
) -> None:
    shapes = {tensor.name.removesuffix(STORED): tuple(tensor.dims) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        shape = shapes.get(node.input[1], ()) if node.op_type == "Conv" else ()
        if shape[2:] == (3, 3) and suits(conv := _Convolution(node, shape)):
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


def _winograd(conv: _Convolution) -> str:
    add, source = conv.add, conv.padded()
    # The runtime folds this at load, so the file keeps its plain weights.
    spread = np.kron(_OF_WEIGHTS, _OF_WEIGHTS).reshape(16, 3, 3)
    weights = add("Einsum", spread, conv.weight, equation="kyx,oiyx->koi")

    sides = add("Shape", source, start=2)
    planes = add("Reshape", source, conv.join([-1, 1], sides))
    filters = np.kron(_OF_PIXELS, _OF_PIXELS).reshape(16, 1, 4, 4)
    # The extra row and column complete the last tile of an odd side.
    tiles = add("Conv", planes, filters, strides=[2, 2], pads=[0, 0, 1, 1])
    grid = add("Shape", tiles, start=2)
    tiles = add("Reshape", tiles, conv.join(add("Shape", source, end=2), [16, -1]))
    products = add("MatMul", weights, add("Transpose", tiles, perm=[0, 2, 1, 3]))

    blocks = add("MatMul", np.kron(_OF_PRODUCTS, _OF_PRODUCTS), add("Reshape", products, [0, 16, -1]))
    pixels = add("DepthToSpace", add("Reshape", blocks, conv.join([0, -1], grid)), blocksize=2, mode="DCR")
    pixels = add("Slice", pixels, [0, 0], add("Sub", sides, [2]), [2, 3])
    return add("Add", pixels, add("Reshape", conv.bias, [-1, 1, 1]))


def _integer_product(conv: _Convolution) -> str:
    add = conv.add
    levels = add("DynamicQuantizeLinear", conv.padded())
    step, zero = f"{levels}:step", f"{levels}:zero"
    conv.nodes[-1].output.extend([step, zero])
    pixels = add("Transpose", levels, perm=[0, 2, 3, 1])
    taps = [
        add("Slice", pixels, [y, x], [y - 2 or _END, x - 2 or _END], [1, 2], conv.strides)
        for y in range(3)
        for x in range(3)
    ]
    matrix = add("Reshape", add("Transpose", conv.weight + STORED, perm=[2, 3, 1, 0]), [-1, conv.outputs])
    product = add("MatMulInteger", add("Concat", *taps, axis=3), matrix, zero)
    scale = add("Mul", step, add("Reshape", conv.weight + SCALE, [-1]))
    result = add("Add", add("Mul", add("Cast", product, to=onnx.TensorProto.FLOAT), scale), conv.bias)
    return add("Transpose", result, perm=[0, 3, 1, 2])
