import copy

import pytest
import torch
from torch import nn

from muslin.training.networks.convolutions import Conv, TransposedConv
from muslin.training.networks.discriminators import WholePicture
from muslin.training.networks.generators import CoarseToFine, UNet
from muslin.training.networks.layers import InstanceNorm, initialise, normalisation, upsample_conv
from muslin.training.optimizers import Adam


def weights_in(design):
    with torch.device("meta"):
        return sum(weight.numel() for weight in design.build(3, 3).parameters())


def test_the_generators_have_the_sizes_that_the_originals_report():
    assert round(weights_in(CoarseToFine()) / 1e6) == 183
    assert round(weights_in(CoarseToFine(64, enhancers=0, downsamplings=2)) / 1e6, 3) == 11.378
    assert round(weights_in(UNet()) / 1e6, 1) == 54.4


def test_the_second_papers_networks_have_its_layers():
    def kernels(network, kind):
        return [module.weight.shape[2:] for module in network.modules() if isinstance(module, kind)]

    generator, discriminator = UNet(2, kernel=3).build(1, 1), WholePicture(2).build(1, (286, 286))
    assert kernels(generator, nn.Conv2d) == kernels(generator, nn.ConvTranspose2d) == [(3, 3)] * 8
    assert (kernels(discriminator, nn.Conv2d), len(kernels(discriminator, nn.Linear))) == ([(3, 3)] * 4, 2)
    pictures = torch.zeros(1, 1, 286, 286)
    assert generator(pictures).shape == pictures.shape
    assert discriminator(pictures)[0][-1].shape == (1, 1)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Conv(5, 80, 3, padding=1, padding_mode="reflect"),
        lambda: Conv(5, 80, 3, padding=1, padding_mode="replicate"),
        lambda: Conv(5, 80, 3, stride=2, padding=1),
        lambda: Conv(5, 80, 4, stride=2, padding=2),
        lambda: TransposedConv(80, 5, 3),
        lambda: TransposedConv(80, 5, 4),
    ],
)
def test_im2col_gives_the_values_and_gradients_of_torchs_convolution(build):
    torch.manual_seed(0)
    layer = build().to(memory_format=torch.channels_last)
    maps = torch.randn(2, layer.in_channels, 5, 6, requires_grad=True)
    ours, torchs = layer.train()(maps), layer.eval()(maps)
    assert "Convolution" in torchs.grad_fn.name() and "Convolution" not in ours.grad_fn.name()
    torch.testing.assert_close(ours, torchs)
    upstream, leaves = torch.randn_like(ours), [maps, *layer.parameters()]
    gradients = (torch.autograd.grad(result, leaves, upstream) for result in (ours, torchs))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_the_fast_instance_norm_is_torchs():
    maps = torch.randn(3, 4, 5, 6).contiguous(memory_format=torch.channels_last) * 3 + 1
    torch.testing.assert_close(InstanceNorm(4, affine=False)(maps), nn.InstanceNorm2d(4)(maps))


@pytest.mark.parametrize(("upsampling", "checkered"), [("transposed", True), ("resize", False)])
def test_resize_convolution_makes_no_checkerboard(upsampling, checkered):
    torch.manual_seed(0)
    made = upsample_conv(upsampling, 4, 1, 3)(torch.ones(1, 4, 8, 8))[..., 2:-2, 2:-2]
    assert (made.std() > 1e-4) == checkered


@pytest.mark.parametrize(("norm", "spreads"), [("instance", True), ("pixel", False)])
def test_under_pixel_norm_a_spike_has_no_hold_on_the_rest_of_the_picture(norm, spreads):
    maps = torch.randn(1, 4, 8, 8)
    spiked = maps.clone()
    spiked[0, 0, 0, 0] = 1000
    layer = normalisation(norm, 4)
    assert torch.allclose(layer(maps)[..., 1:, :], layer(spiked)[..., 1:, :]) != spreads


def test_weights_start_from_the_papers_normal_distribution():
    torch.manual_seed(0)
    layer = nn.Conv2d(64, 64, 3)
    initialise(layer, 0.02)
    assert (layer.weight.mean().item(), layer.weight.std().item()) == pytest.approx((0, 0.02), abs=4e-4)


def test_adam_moves_channels_last_weights_as_torchs_plain_adam_does():
    torch.manual_seed(0)
    plain = nn.Conv2d(4, 6, 3)
    ours = copy.deepcopy(plain).to(memory_format=torch.channels_last)
    optimizers = torch.optim.Adam(plain.parameters(), 0.01), Adam(0.01).build(ours.parameters())
    for maps in torch.randn(3, 2, 4, 5, 5):
        for layer, optimizer in zip((plain, ours), optimizers, strict=True):
            optimizer.zero_grad()
            layer(maps).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    torch.testing.assert_close(
        *(optimizer.state_dict()["state"] for optimizer in optimizers), atol=1e-3, rtol=1e-4
    )
