"""Multiply by a model file's 8-bit weights as integers, which is about three times as quick."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from muslin.training.export import SCALE, STORED

_ZERO = 128


def with_integer_products(graph: onnx.GraphProto) -> None:
    """Rewrite each linear layer whose weights are stored in eight bits. Its input is rounded at run time.

    Both factors are unsigned: on processors with AVX2 alone, unsigned-by-signed products saturate.
    """
    stored = {
        t.name for t in graph.initializer if t.name.endswith(STORED) and t.data_type == onnx.TensorProto.INT8
    }
    transposed = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Transpose"}
    constants = {"zero:u8": np.uint8(_ZERO), "zero:i32": np.int32(_ZERO), "row": np.array([-1])}
    nodes, replaced = [], set()
    for node in graph.node:
        weight = transposed.get(node.input[1], "") if node.op_type == "MatMul" else ""
        if weight + STORED in stored:
            nodes += _product(node.input[0], weight, node.output[0])
            replaced |= {node.input[1], weight, weight + ":float"}
        else:
            nodes.append(node)
    kept = [node for node in nodes if node.output[0] not in replaced]
    graph.ClearField("node")
    graph.node.extend(kept)
    if replaced:
        graph.node.insert(0, helper.make_node("Identity", ["zero:u8"], ["zero"]))
        for name, value in constants.items():
            graph.node.insert(
                0, helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.asarray(value)))
            )


def _product(given: str, weight: str, result: str) -> list[onnx.NodeProto]:
    """The runtime works out the weights' side once, at load, and fuses the rest into one operation."""
    types, make = onnx.TensorProto, helper.make_node
    wide, shifted, narrow, levels, scales, rounded, step, zero, whole, real, scale = (
        f"{result}:{number}" for number in range(11)
    )
    return [
        make("Cast", [weight + STORED], [wide], to=types.INT32),
        make("Add", [wide, "zero:i32"], [shifted]),
        make("Cast", [shifted], [narrow], to=types.UINT8),
        make("Transpose", [narrow], [levels]),
        make("Reshape", [weight + SCALE, "row"], [scales]),
        make("DynamicQuantizeLinear", [given], [rounded, step, zero]),
        make("MatMulInteger", [rounded, levels, zero, "zero"], [whole]),
        make("Cast", [whole], [real], to=types.FLOAT),
        make("Mul", [step, scales], [scale]),
        make("Mul", [real, scale], [result]),
    ]
