"""A 3x3 convolution as a product of 8-bit integers."""

import onnx

from muslin.training.export import SCALE, STORED
from muslin.training.rewrite.graph import Convolution, replace_convolutions

# In a layer with fewer input channels, rearranging the pixels costs what the product saves.
_WORTH_INTEGERS = 128
_END = 2**31


def compute_in_integers(graph: onnx.GraphProto) -> None:
    """For weights stored in 8 bits: im2col, then one integer matrix product.

    Activations are quantised dynamically, by their range at each run, so no calibration is needed.
    ONNX Runtime's ConvInteger would do the same at under half the speed.
    """
    replace_convolutions(graph, _integer_product, lambda conv: conv.inputs >= _WORTH_INTEGERS)


def _integer_product(conv: Convolution) -> str:
    add = conv.add
    quantised = add("DynamicQuantizeLinear", conv.padded())
    activation_scale, zero_point = f"{quantised}:scale", f"{quantised}:zero_point"
    conv.nodes[-1].output.extend([activation_scale, zero_point])
    pixels = add("Transpose", quantised, perm=[0, 2, 3, 1])
    taps = [
        add("Slice", pixels, [y, x], [y - 2 or _END, x - 2 or _END], [1, 2], conv.strides)
        for y in range(3)
        for x in range(3)
    ]
    weights = add("Reshape", add("Transpose", conv.weight + STORED, perm=[2, 3, 1, 0]), [-1, conv.outputs])
    product = add("MatMulInteger", add("Concat", *taps, axis=3), weights, zero_point)
    scale = add("Mul", activation_scale, add("Reshape", conv.weight + SCALE, [-1]))
    result = add("Add", add("Mul", add("Cast", product, to=onnx.TensorProto.FLOAT), scale), conv.bias)
    return add("Transpose", result, perm=[0, 3, 1, 2])
