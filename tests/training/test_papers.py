import math

import pytest
import torch

from muslin.cli.train import RECIPES
from muslin.training.batches import batches
from muslin.training.learner import Learner
from muslin.training.overrides import settings
from muslin.training.papers import PIX2PIXHD, TILED_CLOTHES
from muslin.training.recipe import _NAMED
from muslin.training.train import resolve_recipe

SMALL_GAN = {"size": (32, 32), "generator.width": 8, "discriminator.width": 4, "precision": "float32"}
SHALLOW = {"generator.downsamplings": 1, "generator.coarse_blocks": 1, "generator.fine_blocks": 1}


def learner_of(name, data, vgg, changes):
    perceptual = {"losses.perceptual.network": vgg} if name == "tiled-clothes" else {}
    recipe = resolve_recipe(name, changes | perceptual)
    torch.manual_seed(0)
    return Learner(recipe, recipe.build(data), torch.device("cpu"))


def test_the_baseline_differs_by_the_papers_three_changes_alone():
    ours, baseline = settings(TILED_CLOTHES), settings(PIX2PIXHD)
    assert {name for name in ours if ours[name] != baseline.get(name)} == {
        "discriminator.scales",
        "losses.feature_matching.layers",
        *(f"losses.perceptual.{field}" for field in ("weight", "layers", "network")),
    }


@pytest.mark.parametrize(
    ("name", "shape", "terms"),
    [("tiled-clothes", (1024, 512), 5), ("pix2pixhd", (1024, 512), 4), ("drape-filling", (286, 286), 3)],
)
def test_each_recipe_takes_a_step_on_pictures_of_the_papers_size(negatives, vgg19_file, name, shape, terms):
    """The first paper's networks have every layer here, but few channels. The next test has them all."""
    narrow = {} if name == "drape-filling" else {"generator.width": 2, "discriminator.width": 2}
    learner = learner_of(name, negatives(2), vgg19_file, narrow)
    [batch] = batches(learner.task, 0, range(1), 1)
    assert batch["input"].shape == (1, 3, *shape)
    firsts = [next(network.parameters()) for network in learner.task.networks.values()]
    before = [weight.clone() for weight in firsts]
    losses = learner.step(batch, 0, 1)
    assert len(losses) == terms and all(map(math.isfinite, losses.values()))
    assert not any(map(torch.equal, firsts, before, strict=True))


@pytest.mark.parametrize(("name", "scales"), [("tiled-clothes", 1), ("pix2pixhd", 3)])
def test_the_first_papers_networks_fit_together_at_full_size_and_width(name, scales):
    recipe = resolve_recipe(name)
    with torch.device("meta"):  # Shapes are checked there, and nothing is computed.
        source = torch.empty(1, 3, *recipe.size[::-1])
        fake = recipe.generator.build(3, 3)(source)
        outputs = recipe.discriminator.build(6, recipe.size)(torch.cat([source, fake], 1))
    assert fake.shape == source.shape
    assert [scale[-1].shape[1] for scale in outputs] == [1] * scales


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("tiled-clothes", {**SHALLOW, "optimizer.learning_rate": 2e-3}),
        ("pix2pixhd", {**SHALLOW, "optimizer.learning_rate": 2e-3}),
        ("drape-filling", {"generator.depth": 3, "generator.width": 16, "optimizer.learning_rate": 0.2}),
    ],
)
def test_each_recipe_learns_at_a_small_size(negatives, vgg19_file, name, changes):
    learner = learner_of(name, negatives(40), vgg19_file, SMALL_GAN | changes)
    errors = []
    for step, batch in enumerate(batches(learner.task, 0, range(140), 1)):
        learner.step(batch, step, 140)
        # A GAN's error swings from step to step, which is why a run keeps its best weights.
        if step % 20 == 19:
            with learner.evaluating():
                errors.append(learner.task.validate()["l1"])
    flat_grey = sum(abs(learner.task.validation[index][1] / 255 - 0.5).mean() for index in range(2)) / 2
    assert min(errors) < 0.7 * flat_grey


def test_neither_player_learns_from_the_others_loss(negatives, vgg19_file):
    def discriminator_after_a_step(changes):
        learner = learner_of("pix2pixhd", negatives(2), vgg19_file, SMALL_GAN | SHALLOW | changes)
        learner.step(next(batches(learner.task, 0, range(1), 1)), 0, 1)
        return learner.task.discriminator.state_dict()

    unlike = {"losses.feature_matching.weight": 1000, "losses.adversarial.weight": 50}
    torch.testing.assert_close(discriminator_after_a_step({}), discriminator_after_a_step(unlike))


def test_the_commands_help_lists_every_recipe():
    assert sorted(RECIPES) == sorted(_NAMED)
