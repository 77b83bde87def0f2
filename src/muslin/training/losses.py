"""The loss terms of both papers, as recipe fields. Equation numbers are the first paper's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import relu, softplus

from muslin.errors import UsageError
from muslin.quality.learned import Vgg
from muslin.training.networks.discriminators import DiscriminatorOutputs, MultiScaleDiscriminator
from muslin.training.task import Terms


def _l1(fake: Tensor, target: Tensor) -> Tensor:
    # In half precision a mean over a whole picture loses its small terms.
    return (fake - target.detach()).abs().mean(dtype=torch.float32)


def _as_rgb(pictures: Tensor) -> Tensor:
    return (pictures[:, :3].expand(-1, 3, -1, -1) + 1) / 2


@dataclass(frozen=True)
class Adversarial:
    """Eq. 4, taken from logits so that it stays finite, and summed over the discriminator's scales."""

    weight: float = 1.0
    kind: Literal["minimax", "log", "least-squares", "hinge"] = "log"
    """The generator minimises log(1 - D) under "minimax", as the papers write it, and -log D under "log"."""

    def generator_loss(self, fake: DiscriminatorOutputs) -> Tensor:
        return torch.stack([self._generator_term(scale[-1].float()).mean() for scale in fake]).sum()

    def discriminator_loss(self, fake: DiscriminatorOutputs, real: DiscriminatorOutputs) -> Tensor:
        terms = [self._term(scale[-1].float(), real=False).mean() for scale in fake]
        terms += [self._term(scale[-1].float(), real=True).mean() for scale in real]
        return torch.stack(terms).sum()

    def _generator_term(self, logits: Tensor) -> Tensor:
        if self.kind == "minimax":
            return -self._term(logits, real=False)
        return -logits if self.kind == "hinge" else self._term(logits, real=True)

    def _term(self, logits: Tensor, real: bool) -> Tensor:
        if self.kind == "least-squares":
            return (logits - float(real)).square()
        wrong_side = -logits if real else logits
        return relu(1 + wrong_side) if self.kind == "hinge" else softplus(wrong_side)


@dataclass(frozen=True)
class FeatureMatching:
    """Eq. 2: the L1 distance between the discriminator's feature maps, averaged over its scales."""

    weight: float = 10.0
    layers: tuple[float, ...] = ()
    """The weight of each feature map, shallowest first. Without them, each has weight 1."""

    def __call__(self, fake: DiscriminatorOutputs, real: DiscriminatorOutputs) -> Tensor:
        count = len(fake[0]) - 1
        if self.layers and len(self.layers) != count:
            raise UsageError(
                f"the discriminator has {count} feature maps. Give feature_matching.layers as many weights."
            )
        distances = [
            weight * _l1(fake_scale[layer], real_scale[layer])
            for fake_scale, real_scale in zip(fake, real, strict=True)
            for layer, weight in enumerate(self.layers or [1.0] * count)
        ]
        return torch.stack(distances).mean()


@dataclass(frozen=True)
class Content:
    """Eq. 5: the L1 distance between the pixels."""

    weight: float = 100.0

    def __call__(self, fake: Tensor, target: Tensor) -> Tensor:
        return _l1(fake, target)


@dataclass(frozen=True)
class Perceptual:
    """Eq. 1: the L1 distance between VGG's feature maps, summed over `layers`."""

    weight: float = 1.0
    layers: tuple[str, ...] = ("relu5_4",)
    network: str = "vgg19"
    """Either vgg19, vgg16, a name on the Hugging Face hub, or a file of weights."""

    def build(self) -> nn.Module:
        try:
            return Vgg(self.layers, self.network)
        except UsageError as error:
            raise UsageError(
                f"{error} For VGG16, set the recipe's losses.perceptual.network=vgg16 "
                "and losses.perceptual.layers=relu5_3."
            ) from None

    def __call__(self, vgg: nn.Module, fake: Tensor, target: Tensor) -> Tensor:
        fake_maps, target_maps = (vgg(_as_rgb(pictures)) for pictures in (fake, target))
        return torch.stack([_l1(*pair) for pair in zip(fake_maps, target_maps, strict=True)]).sum()


Loss = Adversarial | FeatureMatching | Content | Perceptual


class GanLosses(nn.Module):
    """Eq. 6: the weighted terms of the generator and the discriminator. A weight of 0 drops its term."""

    def __init__(self, terms: Sequence[Loss]) -> None:
        super().__init__()
        self.terms = [term for term in terms if term.weight]
        self.adversarial = any(isinstance(term, Adversarial) for term in self.terms)
        if not self.terms:
            raise UsageError("every loss has weight 0. Give one a weight, such as losses.content.weight=100.")
        for term in self.terms:
            if isinstance(term, Perceptual):
                self.vgg = term.build()

    def forward(
        self,
        fake: Tensor,
        target: Tensor,
        discriminator: nn.Module | None = None,
        condition: Tensor | None = None,
    ) -> tuple[Terms, Terms]:
        """The generator's terms and the discriminator's. Without a discriminator, its terms are left out.

        All pictures are batch x channels x height x width, from -1 to 1. `condition` is the generator's
        input, which a conditional discriminator sees beside each picture.
        """
        on_fake: DiscriminatorOutputs = []
        on_real: DiscriminatorOutputs = []
        if discriminator is not None and self.adversarial:
            inputs = [
                pictures if condition is None else torch.cat([condition, pictures], 1)
                for pictures in (fake, target)
            ]
            on_fake, on_real = (
                discriminator.forward_each(inputs)
                if isinstance(discriminator, MultiScaleDiscriminator)
                else map(discriminator, inputs)
            )
        generator_terms: Terms = {}
        discriminator_terms: Terms = {}
        for term in self.terms:
            match term:
                case Adversarial() if on_fake:
                    generator_terms["adversarial"] = term.weight * term.generator_loss(on_fake)
                    discriminator_terms["adversarial"] = term.discriminator_loss(on_fake, on_real)
                case FeatureMatching() if on_fake:
                    generator_terms["feature_matching"] = term.weight * term(on_fake, on_real)
                case Content():
                    generator_terms["content"] = term.weight * term(fake, target)
                case Perceptual():
                    generator_terms["perceptual"] = term.weight * term(self.vgg, fake, target)
        return generator_terms, discriminator_terms
