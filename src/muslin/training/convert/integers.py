"""Make a model with 8-bit weights also compute in 8 bits, where that is faster."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from muslin.training.export import SCALE, STORED

# Gathering the patches of a narrower layer costs what the integer product saves.
_WORTH_INTEGERS = 128
_END = 2**31


def compute_in_integers(path: Path) -> None:
    """Turn each wide 3x3 convolution into one integer product of its patches and its stored weights.

    Activations are scaled by their own range at each run, so no calibration pictures are needed.
    ONNX Runtime's ConvInteger would do the same at under half the speed.
    """
    model = onnx.load_from_string(path.read_bytes())
    graph = model.graph
    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        shape = shapes.get(node.input[1] + STORED, ()) if node.op_type == "Conv" else ()
        wide = shape[2:] == (3, 3) and shape[1] >= _WORTH_INTEGERS
        nodes += _integer_product(node, shape[0]) if wide else [node]
    needed = {output.name for output in graph.output}
    kept = []
    for node in reversed(nodes):  # Else the float weights would still be restored at each load.
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    graph.ClearField("node")
    graph.node.extend(reversed(kept))
    path.write_bytes(model.SerializeToString())


def _integer_product(conv: onnx.NodeProto, channels: int) -> list[onnx.NodeProto]:
    nodes: list[onnx.NodeProto] = []
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in conv.attribute}
    source, weight, bias = conv.input

    def add(operator: str, *inputs: str, **options: object) -> str:
        name = f"{conv.output[0]}:{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], **options))  # type: ignore[arg-type]
        return name

    def constant(*values: int) -> str:
        return add("Constant", value=numpy_helper.from_array(np.array(values, np.int64)))

    if any(pads := attributes["pads"]):
        source = add("Pad", source, constant(0, 0, *pads[:2], 0, 0, *pads[2:]))
    levels, step, zero = (f"{conv.output[0]}:{name}" for name in ("levels", "step", "zero"))
    nodes.append(helper.make_node("DynamicQuantizeLinear", [source], [levels, step, zero]))
    pixels = add("Transpose", levels, perm=[0, 2, 3, 1])
    axes, strides = constant(1, 2), constant(*attributes["strides"])
    taps = [
        add("Slice", pixels, constant(y, x), constant(y - 2 or _END, x - 2 or _END), axes, strides)
        for y in range(3)
        for x in range(3)
    ]
    matrix = add("Reshape", add("Transpose", weight + STORED, perm=[2, 3, 1, 0]), constant(-1, channels))
    product = add("MatMulInteger", add("Concat", *taps, axis=3), matrix, zero)
    scale = add("Mul", step, add("Reshape", weight + SCALE, constant(-1)))
    result = add("Add", add("Mul", add("Cast", product, to=onnx.TensorProto.FLOAT), scale), bias)
    return [*nodes, helper.make_node("Transpose", [result], conv.output, perm=[0, 3, 1, 2])]
