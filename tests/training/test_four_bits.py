import pytest
import torch
from torch import nn

from muslin.model import Card
from muslin.training.export import Export, export_model, load_weights
from muslin.training.four_bits import FourBitLinear


@pytest.fixture(scope="module")
def layers():
    """A plain layer, its imitation, and inputs whose channels go together, as a network's do."""
    torch.manual_seed(0)
    plain, small = nn.Linear(256, 192), FourBitLinear(256, 192)
    inputs = torch.randn(3000, 40) @ torch.randn(40, 256) / 6 + 0.2 * torch.randn(3000, 256) + 1
    small.imitate(plain.weight, plain.bias, inputs[:2000])
    return plain, small, inputs[2000:]


def test_rounding_with_the_inputs_in_mind_halves_the_error_of_plain_rounding(layers):
    plain, small, inputs = layers
    step = plain.weight.abs().amax(1, keepdim=True) / 7
    rounded = nn.functional.linear(inputs, (plain.weight / step).round() * step, plain.bias)
    assert (small(inputs) - plain(inputs)).norm() < 0.5 * (rounded - plain(inputs)).norm()


def test_the_gradient_is_that_of_the_same_weights_in_a_plain_layer(layers):
    _, small, inputs = layers
    weight = (small(torch.eye(256)) - small.bias).detach()
    x = inputs[:5].clone().requires_grad_()
    made, wanted = (torch.autograd.grad(y.square().sum(), x)[0] for y in (small(x), x @ weight + small.bias))
    torch.testing.assert_close(made, wanted, atol=1e-4, rtol=1e-4)


def test_the_file_holds_half_a_byte_a_weight_and_gives_them_back(layers, tmp_path):
    plain, small, inputs = layers
    export = Export(small, {"x": inputs}, ("y",), Card("test"), tolerance=0.03)
    model = export_model(export, tmp_path / "a.onnx")
    assert model.path.stat().st_size < 0.62 * plain.weight.numel()
    assert abs(model.run(x=inputs.numpy())["y"] - plain(inputs).detach().numpy()).mean() < 0.03
    again = FourBitLinear(256, 192)
    load_weights(again, model.path)
    assert torch.equal(again(inputs), small(inputs))
