from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muslin import UsageError
from muslin.training.losses import Perceptual
from muslin.training.networks.generators import UNet
from muslin.training.optimizers import Adam, Cosine
from muslin.training.overrides import override, settings
from muslin.training.papers import DRAPE_FILLING, PIX2PIX, PIX2PIXHD, TILED_CLOTHES
from muslin.training.train import resolve_recipe


def test_values_are_taken_as_typed_on_a_command_line():
    typed = {"optimizer.learning-rate": "1e-3", "flips": "false", "losses.feature_matching.layers": "1,2,3,4"}
    recipe = override(TILED_CLOTHES, {**typed, "size": "96x128", "schedule": "cosine", "data_name": "2024"})
    assert recipe.optimizer == Adam(1e-3, beta1=0.5)
    assert (recipe.flips, recipe.size, recipe.schedule, recipe.data_name) == (
        False,
        (96, 128),
        Cosine(),
        "2024",
    )
    assert recipe.losses[1].layers == (1, 2, 3, 4)


def test_a_part_can_be_swapped_or_added():
    changes = {"generator.depth": 5, "generator.kind": "unet", "losses.perceptual.layers": "relu5_3"}
    recipe = override(PIX2PIXHD, changes)
    assert (recipe.generator, recipe.losses[-1]) == (UNet(depth=5), Perceptual(layers=("relu5_3",)))


def test_a_toml_file_is_a_recipe_and_the_call_overrides_it(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        '\ufeffrecipe = "drape-filling"\nepochs = 3\nseed = 1\n[losses.content]\nweight = 50\n', "utf-8"
    )
    recipe = resolve_recipe(path, {"seed": 2})
    assert (recipe.seed, recipe.losses[1].weight, recipe.total_steps(100, 1)) == (2, 50, 300)


@pytest.mark.parametrize("recipe", [TILED_CLOTHES, PIX2PIXHD, DRAPE_FILLING, PIX2PIX])
def test_a_recipes_settings_rebuild_it(recipe):
    assert override(recipe, settings(recipe)) == recipe
    assert override(PIX2PIXHD, settings(recipe)).generator == recipe.generator


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("batchsize", "4", "batch_size"),
        ("batch_size", "four", "valid integer"),
        ("batch_size", "0", "1 or more"),
        ("generator.norm", "group", "'pixel'"),
        ("generator.width", "-1", "generator.width"),
        ("optimizer.learning_rate", "nan", "learning_rate"),
        ("losses.style.weight", "1", "feature_matching"),
        ("size", "512", "size cannot be"),
    ],
)
def test_a_wrong_setting_is_told_what_would_do(name, value, message):
    with pytest.raises(UsageError, match=message):
        resolve_recipe("tiled-clothes", {name: value})


NAMES = sorted({part for name in settings(TILED_CLOTHES) for part in name.split(".")})


@given(
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=3).map(".".join)
    | st.sampled_from(sorted(settings(TILED_CLOTHES))),
    st.text(),
)
def test_any_setting_gives_a_recipe_or_a_message(name, value):
    try:
        assert settings(resolve_recipe("tiled-clothes", {name: value})).keys() >= {"steps", "size"}
    except UsageError as error:
        assert "\n" not in str(error)


def test_the_manuals_recipe_file_is_a_recipe(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8")
    (tmp_path / "mine.toml").write_text(manual.split("```toml")[1].split("```")[0])
    recipe = resolve_recipe(tmp_path / "mine.toml")
    assert (recipe.size, recipe.generator.upsampling, recipe.schedule(0.75)) == ((384, 512), "resize", 0.5)
