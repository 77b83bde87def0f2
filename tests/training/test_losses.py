"""Each loss against its equation, worked by hand."""

from math import log

import pytest
import torch
from torch import nn

from muslin import UsageError
from muslin.training.losses import Adversarial, Content, FeatureMatching, GanLosses, Perceptual
from muslin.training.networks.discriminators import PatchGan


def outputs(*probabilities):
    return [[torch.tensor(probabilities).logit()]]


def test_the_adversarial_loss_is_equation_4():
    fake, real = outputs(0.2, 0.4), outputs(0.9, 0.5)
    log_real, log_not_fake = (log(0.9) + log(0.5)) / 2, (log(0.8) + log(0.6)) / 2
    loss = Adversarial(kind="minimax")
    assert loss.discriminator_loss(fake, real).item() == pytest.approx(-(log_real + log_not_fake))
    assert loss.generator_loss(fake).item() == pytest.approx(log_not_fake)
    assert Adversarial(kind="log").generator_loss(fake).item() == pytest.approx(-(log(0.2) + log(0.4)) / 2)


@pytest.mark.parametrize(
    ("kind", "generator", "discriminator"),
    [("least-squares", 1.5**2, 0.5**2 + 0.75**2), ("hinge", 0.5, 0.5 + 0.75)],
)
def test_the_other_adversarial_losses_add_up_over_scales(kind, generator, discriminator):
    fake, real = [[torch.tensor([-0.5])]] * 2, [[torch.tensor([0.25])]] * 2
    assert Adversarial(kind=kind).generator_loss(fake) == 2 * generator
    assert Adversarial(kind=kind).discriminator_loss(fake, real) == 2 * discriminator


@pytest.mark.parametrize("kind", ["minimax", "log", "least-squares", "hinge"])
def test_a_certain_discriminator_gives_no_nan_in_half_precision(kind):
    logits = torch.tensor([-300.0, 300.0], dtype=torch.float16, requires_grad=True)
    loss = Adversarial(kind=kind)
    total = loss.generator_loss([[logits]]) + loss.discriminator_loss([[logits]], [[logits]])
    total.backward()
    assert total.isfinite() and logits.grad.isfinite().all()


def test_feature_matching_is_equation_2():
    real = [[torch.zeros(1, 2, side, side) for side in (8, 4, 2, 2, 1)]]
    fake = [[maps + gap for maps, gap in zip(real[0], (1, -2, 4, 8, 1000), strict=True)]]
    assert FeatureMatching(layers=(3, 1.5, 1.5, 1))(fake, real) == (3 * 1 + 1.5 * 2 + 1.5 * 4 + 1 * 8) / 4
    assert FeatureMatching()(fake * 3, real * 3) == (1 + 2 + 4 + 8) / 4
    with pytest.raises(UsageError, match="4 feature maps"):
        FeatureMatching(layers=(1, 1))(fake, real)


def test_content_is_equation_5():
    assert Content()(torch.tensor([[1.0, -1.0], [0.5, 0.0]]), torch.tensor([[0.0, 1.0], [0.5, 1.0]])) == 1.0


def test_the_perceptual_loss_is_equation_1_on_pictures_from_0_to_1():
    def squares(pictures):
        return [pictures**2]

    fake, target = torch.full((1, 3, 2, 2), 0.0), torch.full((1, 3, 2, 2), 1.0)
    assert Perceptual()(squares, fake, target) == 1**2 - 0.5**2


def test_equation_6_weighs_each_term_and_shows_the_discriminator_the_joined_pair():
    class Discriminator(nn.Module):
        def forward(self, pair):
            assert pair[0, :, 0, 0].tolist() in ([7, 0], [7, 0.5])
            return [[pair, pair[:, 1:]]]

    fake, target, condition = (torch.full((1, 1, 2, 2), value) for value in (0.0, 0.5, 7.0))
    terms = (Adversarial(kind="minimax"), FeatureMatching(10), Content(100), Perceptual(0))
    generator_terms, discriminator_terms = GanLosses(terms)(fake, target, Discriminator(), condition)
    assert {name: term.item() for name, term in generator_terms.items()} == pytest.approx(
        {"adversarial": log(0.5), "feature_matching": 10 * 0.25, "content": 100 * 0.5}
    )
    assert discriminator_terms["adversarial"].item() == pytest.approx(-log(0.5) - log(0.6224593))


def test_missing_vgg_weights_stop_the_run(tmp_path):
    with pytest.raises(UsageError, match=r"timm/vgg16\.tv_in1k.*network=vgg16"):
        GanLosses([Perceptual(network=str(tmp_path / "absent.pth"))])


def test_each_logit_of_the_patchgan_sees_70_pixels_square():
    torch.manual_seed(0)
    pictures = torch.randn(1, 6, 160, 160, requires_grad=True)
    # A norm's statistics span the whole picture, which is no part of the receptive field.
    logits = PatchGan(width=8, norm="none").build(6)(pictures)[0][-1]
    logits[0, 0, 11, 11].backward()
    seen = pictures.grad.abs().sum((0, 1)) > 0
    assert (seen.any(0).sum(), seen.any(1).sum()) == (70, 70)
