"""Winograd's form of a 3x3 convolution: 16 products for each 2x2 pixels, in place of 36."""

import numpy as np
import onnx

from muslin.training.rewrite.graph import Convolution, replace_convolutions

# In a layer with fewer input channels, rearranging the pixels costs what the product saves.
_WORTH_WINOGRAD = 512

# F(2, 3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016): B^T, G and A^T.
_INPUT_TRANSFORM = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]], np.float32)
_FILTER_TRANSFORM = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
_OUTPUT_TRANSFORM = np.array([[1, 1, 1, 0], [0, 1, -1, -1]], np.float32)


def use_winograd(graph: onnx.GraphProto) -> None:
    """Rewrite the graph's wide convolutions in place. The results stay the same."""
    replace_convolutions(
        graph, _winograd, lambda conv: conv.inputs >= _WORTH_WINOGRAD and conv.strides == [1, 1]
    )


def _winograd(conv: Convolution) -> str:
    add, source = conv.add, conv.padded()
    # The runtime folds this at load, so the file keeps its plain weights.
    filter_transform = np.kron(_FILTER_TRANSFORM, _FILTER_TRANSFORM).reshape(16, 3, 3)
    weights = add("Einsum", filter_transform, conv.weight, equation="kyx,oiyx->koi")

    sides = add("Shape", source, start=2)
    planes = add("Reshape", source, conv.join([-1, 1], sides))
    filters = np.kron(_INPUT_TRANSFORM, _INPUT_TRANSFORM).reshape(16, 1, 4, 4)
    # The extra row and column complete the last tile of an odd side.
    tiles = add("Conv", planes, filters, strides=[2, 2], pads=[0, 0, 1, 1])
    grid = add("Shape", tiles, start=2)
    tiles = add("Reshape", tiles, conv.join(add("Shape", source, end=2), [16, -1]))
    products = add("MatMul", weights, add("Transpose", tiles, perm=[0, 2, 1, 3]))

    blocks = add(
        "MatMul", np.kron(_OUTPUT_TRANSFORM, _OUTPUT_TRANSFORM), add("Reshape", products, [0, 16, -1])
    )
    pixels = add("DepthToSpace", add("Reshape", blocks, conv.join([0, -1], grid)), blocksize=2, mode="DCR")
    pixels = add("Slice", pixels, [0, 0], add("Sub", sides, [2]), [2, 3])
    return add("Add", pixels, add("Reshape", conv.bias, [-1, 1, 1]))
