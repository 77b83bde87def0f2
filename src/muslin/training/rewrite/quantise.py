"""Multiply by a model file's 8-bit weights as integers, which is two or three times as quick."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from muslin.model.integers import CANNOT_SATURATE, signed_codes
from muslin.training.export import SCALE, STORED


def with_integer_products(graph: onnx.GraphProto) -> None:
    """Rewrite each linear layer whose weights are stored in eight bits. Its input is rounded at run time."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    transposed = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Transpose"}
    nodes, replaced = [], set()
    for node in graph.node:
        weight = transposed.get(node.input[1], "") if node.op_type == "MatMul" else ""
        if weight + SCALE in tensors:
            _recode(tensors[weight + STORED], tensors[weight + SCALE])
            nodes += _product(node.input[0], weight, node.output[0])
            replaced |= {node.input[1], weight, weight + ":float"}
        else:
            nodes.append(node)
    kept = [node for node in nodes if node.output[0] not in replaced]
    graph.ClearField("node")
    graph.node.extend(kept)
    graph.doc_string = CANNOT_SATURATE


def _recode(stored: onnx.TensorProto, scale: onnx.TensorProto) -> None:
    codes, steps = signed_codes(numpy_helper.to_array(stored) * numpy_helper.to_array(scale))
    stored.CopyFrom(numpy_helper.from_array(codes, stored.name))
    scale.CopyFrom(numpy_helper.from_array(steps[:, None], scale.name))


def _product(given: str, weight: str, result: str) -> list[onnx.NodeProto]:
    """The runtime works out the weights' side once, at load, and fuses the rest into one operation."""
    make = helper.make_node
    row, codes, scales, rounded, step, zero, whole, real, scale = (
        f"{result}:{number}" for number in range(9)
    )
    return [
        make("Transpose", [weight + STORED], [codes]),
        make("Constant", [], [row], value=numpy_helper.from_array(np.array([-1]))),
        make("Reshape", [weight + SCALE, row], [scales]),
        make("DynamicQuantizeLinear", [given], [rounded, step, zero]),
        make("MatMulInteger", [rounded, codes, zero], [whole]),
        make("Cast", [whole], [real], to=onnx.TensorProto.FLOAT),
        make("Mul", [step, scales], [scale]),
        make("Mul", [real, scale], [result]),
    ]
