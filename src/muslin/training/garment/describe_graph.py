"""SigLIP's two towers as ONNX graphs that hold no weights (Zhai and others, ICCV 2023).

Each weight is a named placeholder, which `muslin.garment.describe.siglip` fills from the makers' file.
The encoders' matrix products run in 8 bits.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEADS, LAYERS = 768, 12, 12
_EPSILON = 1e-6


class _Graph:
    def __init__(self, prefix: str, shapes: dict[str, tuple[int, ...]], quantised: bool) -> None:
        self.prefix, self.shapes, self.quantised = prefix, shapes, quantised
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []
        self.linear_inputs: dict[str, str] = {}

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}_{len(self.nodes)}"
        domain, _, kind = kind.rpartition(".")
        self.nodes.append(helper.make_node(kind, inputs, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any, kind: type = np.int64) -> str:
        self.tensors.append(numpy_helper.from_array(np.array(value, kind), f"constant_{len(self.tensors)}"))
        return self.tensors[-1].name

    def weight(self, name: str, shape: tuple[int, ...] | None = None, kind: int = TensorProto.FLOAT) -> str:
        name = self.prefix + name
        tensor = TensorProto(name=name, dims=shape or self.shapes[name], data_type=kind)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="given-at-load")
        self.tensors.append(tensor)
        return name

    def norm(self, name: str, x: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=_EPSILON)

    def linear(self, name: str, x: str) -> str:
        weight = self.op("Transpose", self.weight(f"{name}.weight"))
        return self.op("Add", self.op("MatMul", x, weight), self.weight(f"{name}.bias"))

    def integer_linear(self, name: str, x: str, is_normalised: bool = False) -> str:
        self.linear_inputs[self.prefix + name] = x
        if not self.quantised:
            return self.linear(name, x)
        outputs, inputs = self.shapes[f"{self.prefix}{name}.weight"]
        x = self.op("Mul", x, self.weight(f"{name}.smoothing", (inputs,)))
        codes = self.weight(f"{name}.codes", (inputs, outputs), TensorProto.INT8)
        steps = self.weight(f"{name}.steps", (outputs,))
        bias = self.weight(f"{name}.bias")
        if is_normalised:
            return self.op("com.microsoft.DynamicQuantizeMatMul", x, codes, steps, "", bias)
        # A few tokens are far larger than the rest, so each is scaled to the 8 bits by itself.
        peak = self.op("ReduceMax", self.op("Abs", x), self.constant([-1]))
        product = self.op("com.microsoft.DynamicQuantizeMatMul", self.op("Div", x, peak), codes, steps)
        return self.op("Add", self.op("Mul", product, peak), bias)

    def thirds(self, x: str, axis: int = -1) -> list[str]:
        outputs = [f"{x}_{third}" for third in range(3)]
        self.nodes.append(helper.make_node("Split", [x], outputs, axis=axis, num_outputs=3))
        return outputs

    def attention(self, query: str, key: str, value: str) -> str:
        return self.op("com.microsoft.MultiHeadAttention", query, key, value, num_heads=HEADS)

    def encoder(self, x: str) -> str:
        x = self.op("Add", x, self.weight("embeddings.position_embedding.weight"))
        for layer in (f"encoder.layers.{number}" for number in range(LAYERS)):
            normed = self.norm(f"{layer}.layer_norm1", x)
            mixed = self.attention(
                *self.thirds(self.integer_linear(f"{layer}.self_attn.qkv_proj", normed, True))
            )
            x = self.op("Add", x, self.integer_linear(f"{layer}.self_attn.out_proj", mixed))
            hidden = self.integer_linear(f"{layer}.mlp.fc1", self.norm(f"{layer}.layer_norm2", x), True)
            hidden = self.op("com.microsoft.FastGelu", hidden)
            x = self.op("Add", x, self.integer_linear(f"{layer}.mlp.fc2", hidden))
        return x

    def model(self, given: onnx.ValueInfoProto, embedding: str) -> bytes:
        """An unquantised graph also gives each matrix product's input, under its layer's name."""
        outputs = {"embedding": embedding} | ({} if self.quantised else self.linear_inputs)
        self.nodes += [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, self.prefix, [given], results, self.tensors)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def vision_graph(shapes: dict[str, tuple[int, ...]], quantised: bool = True) -> bytes:
    """1 x 3 x 224 x 224 pixels from -1 to 1 -> an embedding of 1 x 1 x 768."""
    graph = _Graph("vision_model.", shapes, quantised)
    kernel, bias = (graph.weight(f"embeddings.patch_embedding.{part}") for part in ("weight", "bias"))
    patches = graph.op("Conv", "input", kernel, bias, strides=(16, 16))
    tokens = graph.op(
        "Transpose", graph.op("Reshape", patches, graph.constant([1, WIDTH, -1])), perm=(0, 2, 1)
    )
    tokens = graph.norm("post_layernorm", graph.encoder(tokens))

    pooled = graph.linear("head.attention.out_proj", _attention_pool(graph, tokens))
    hidden = graph.op(
        "com.microsoft.FastGelu", graph.linear("head.mlp.fc1", graph.norm("head.layernorm", pooled))
    )
    embedding = graph.op("Add", pooled, graph.linear("head.mlp.fc2", hidden))
    return graph.model(helper.make_tensor_value_info("input", TensorProto.FLOAT, (1, 3, 224, 224)), embedding)


def _attention_pool(graph: _Graph, tokens: str) -> str:
    """Pool the tokens by their attention to one learned probe.

    With a single query, the key projection can go onto the probe and the value projection after the pooling,
    so that neither runs on every token. The keys' bias shifts all scores alike, and drops out.
    """

    def shaped(x: str, *shape: int) -> str:
        return graph.op("Reshape", x, graph.constant(shape))

    weights, biases = (graph.weight(f"head.attention.in_proj_{part}") for part in ("weight", "bias"))
    to_query, to_key, to_value = graph.thirds(shaped(weights, 3 * HEADS, -1, WIDTH), axis=0)
    query_bias, _, value_bias = graph.thirds(shaped(biases, 3 * HEADS, -1, 1), axis=0)
    probe = shaped(graph.weight("head.probe"), WIDTH, 1)
    queries = shaped(graph.op("Add", graph.op("MatMul", to_query, probe), query_bias), HEADS, 1, -1)
    scale = graph.constant((WIDTH // HEADS) ** -0.5, np.float32)
    probes = graph.op("Mul", shaped(graph.op("MatMul", queries, to_key), HEADS, WIDTH), scale)
    scores = graph.op("MatMul", probes, graph.op("Transpose", tokens, perm=(0, 2, 1)))
    means = shaped(graph.op("MatMul", graph.op("Softmax", scores), tokens), HEADS, WIDTH, 1)
    return shaped(graph.op("Add", graph.op("MatMul", to_value, means), value_bias), 1, 1, WIDTH)


def text_graph(shapes: dict[str, tuple[int, ...]], quantised: bool = True) -> bytes:
    """1 x 64 token numbers -> an embedding of 1 x 1 x 768, from the last token."""
    graph = _Graph("text_model.", shapes, quantised)
    tokens = graph.op("Gather", graph.weight("embeddings.token_embedding.weight"), "input")
    last = graph.op("Gather", graph.encoder(tokens), graph.constant([-1]), axis=1)
    embedding = graph.linear("head", graph.norm("final_layer_norm", last))
    return graph.model(helper.make_tensor_value_info("input", TensorProto.INT64, (1, 64)), embedding)
