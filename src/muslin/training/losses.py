"""The loss terms of both papers, as recipe fields. Equation numbers are the first paper's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import relu, softplus

from muslin.errors import UsageError
from muslin.quality.learned import Vgg
from muslin.training.networks.discriminators import Pyramid, Verdicts
from muslin.training.task import Terms


def _distance(made: Tensor, target: Tensor) -> Tensor:
    # In half precision a mean over a whole picture loses its small terms.
    return (made - target.detach()).abs().mean(dtype=torch.float32)


def _as_rgb(pictures: Tensor) -> Tensor:
    return (pictures[:, :3].expand(-1, 3, -1, -1) + 1) / 2


@dataclass(frozen=True)
class Adversarial:
    """Eq. 4, taken from logits so that it stays finite, and summed over the discriminator's scales."""

    weight: float = 1.0
    kind: Literal["minimax", "log", "least-squares", "hinge"] = "log"
    """The generator minimises log(1 - D) under "minimax", as the papers write it, and -log D under "log"."""

    def of_generator(self, made: Verdicts) -> Tensor:
        return torch.stack([self._fooling(scale[-1].float()).mean() for scale in made]).sum()

    def of_discriminator(self, made: Verdicts, real: Verdicts) -> Tensor:
        misses = [self._miss(scale[-1].float(), real=False).mean() for scale in made]
        misses += [self._miss(scale[-1].float(), real=True).mean() for scale in real]
        return torch.stack(misses).sum()

    def _fooling(self, logits: Tensor) -> Tensor:
        if self.kind == "minimax":
            return -self._miss(logits, real=False)
        return -logits if self.kind == "hinge" else self._miss(logits, real=True)

    def _miss(self, logits: Tensor, real: bool) -> Tensor:
        if self.kind == "least-squares":
            return (logits - float(real)).square()
        wrongness = -logits if real else logits
        return relu(1 + wrongness) if self.kind == "hinge" else softplus(wrongness)


@dataclass(frozen=True)
class FeatureMatching:
    """Eq. 2, averaged over the discriminator's scales."""

    weight: float = 10.0
    layers: tuple[float, ...] = ()
    """The weight of each feature map, shallowest first. Without them, each has weight 1."""

    def __call__(self, made: Verdicts, real: Verdicts) -> Tensor:
        count = len(made[0]) - 1
        if self.layers and len(self.layers) != count:
            raise UsageError(
                f"the discriminator has {count} feature maps. Give feature_matching.layers as many weights."
            )
        distances = [
            weight * _distance(made_scale[layer], real_scale[layer])
            for made_scale, real_scale in zip(made, real, strict=True)
            for layer, weight in enumerate(self.layers or [1.0] * count)
        ]
        return torch.stack(distances).mean()


@dataclass(frozen=True)
class Content:
    """Eq. 5."""

    weight: float = 100.0

    def __call__(self, made: Tensor, target: Tensor) -> Tensor:
        return _distance(made, target)


@dataclass(frozen=True)
class Perceptual:
    """Eq. 1, summed over `layers`."""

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

    def __call__(self, vgg: nn.Module, made: Tensor, target: Tensor) -> Tensor:
        made_maps, target_maps = (vgg(_as_rgb(pictures)) for pictures in (made, target))
        return torch.stack(list(map(_distance, made_maps, target_maps))).sum()


Loss = Adversarial | FeatureMatching | Content | Perceptual


class GanLosses(nn.Module):
    """Eq. 6: the weighted terms of both players, for pictures from -1 to 1. A weight of 0 drops its term."""

    def __init__(self, terms: Sequence[Loss]) -> None:
        super().__init__()
        self.terms = [term for term in terms if term.weight]
        self.judged = any(isinstance(term, Adversarial) for term in self.terms)
        if not self.terms:
            raise UsageError("every loss has weight 0. Give one a weight, such as losses.content.weight=100.")
        for term in self.terms:
            if isinstance(term, Perceptual):
                self.vgg = term.build()

    def forward(
        self,
        made: Tensor,
        target: Tensor,
        discriminator: nn.Module | None = None,
        condition: Tensor | None = None,
    ) -> tuple[Terms, Terms]:
        """The generator's terms and the discriminator's. Without a discriminator, its terms are left out."""
        on_made: Verdicts = []
        on_real: Verdicts = []
        if discriminator is not None and self.judged:
            shown = [
                pictures if condition is None else torch.cat([condition, pictures], 1)
                for pictures in (made, target)
            ]
            on_made, on_real = (
                discriminator.judge_each(shown)
                if isinstance(discriminator, Pyramid)
                else map(discriminator, shown)
            )
        generating: Terms = {}
        judging: Terms = {}
        for term in self.terms:
            match term:
                case Adversarial() if on_made:
                    generating["adversarial"] = term.weight * term.of_generator(on_made)
                    judging["adversarial"] = term.of_discriminator(on_made, on_real)
                case FeatureMatching() if on_made:
                    generating["feature_matching"] = term.weight * term(on_made, on_real)
                case Content():
                    generating["content"] = term.weight * term(made, target)
                case Perceptual():
                    generating["perceptual"] = term.weight * term(self.vgg, made, target)
        return generating, judging
