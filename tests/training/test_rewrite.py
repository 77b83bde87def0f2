import onnx
import pytest
import torch
from torch import nn

from muslin.model import Card, Model
from muslin.training.export import Export, export_model, load_weights
from muslin.training.rewrite.integers import compute_in_integers
from muslin.training.rewrite.winograd import use_winograd


def export_of(layer, rewrite=None):
    axes = {"x": {0: "batch", 2: "height", 3: "width"}}
    return Export(layer, {"x": torch.randn(1, layer.in_channels, 4, 4)}, ("y",), Card("test"), axes, rewrite)


@pytest.mark.parametrize("padding", ["reflect", "zeros"])
def test_winograds_form_is_the_convolution_at_even_and_odd_sizes(tmp_path, padding):
    layer = nn.Conv2d(512, 8, 3, padding=1, padding_mode=padding).requires_grad_(False)
    model = export_model(export_of(layer, use_winograd), tmp_path / "a.onnx")
    assert b"DepthToSpace" in model.path.read_bytes()
    for size in ((2, 2), (5, 8), (6, 3)):
        maps = torch.randn(2, 512, *size)
        torch.testing.assert_close(
            torch.tensor(model.run(x=maps.numpy())["y"]), layer(maps), atol=1e-4, rtol=0
        )
    load_weights(nn.Conv2d(512, 8, 3), model.path)


@pytest.mark.parametrize("stride", [1, 2])
def test_the_integer_product_is_the_convolution_within_its_rounding(tmp_path, stride):
    torch.manual_seed(0)
    layer = nn.Conv2d(128, 8, 3, stride, padding=1).requires_grad_(False)
    path = export_model(export_of(layer), tmp_path / "a.onnx", "int8").path
    model = onnx.load(path)
    compute_in_integers(model.graph)
    assert "Conv" not in {node.op_type for node in model.graph.node}
    onnx.save(model, path)
    maps = torch.randn(2, 128, 7, 10).relu()
    torch.testing.assert_close(
        torch.tensor(Model(path).run(x=maps.numpy())["y"]), layer(maps), atol=0.02, rtol=0
    )
