import json
import shutil

import numpy as np
import pytest
import torch

import muslin
from muslin.demo.figure import dressed_figure
from muslin.garment.describe import describe_swatches, page_swatch
from muslin.garment.flatten import SIZE, look_at
from muslin.garment.parse import CANVAS
from muslin.model import load_model
from muslin.pictures import read_rgb, resize, write_picture
from muslin.training.garment.backbone import MobileNet
from muslin.training.garment.scenes import random_hues, recoloured


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A shop whose catalogue shows each top much wider than the shipped model draws it."""
    folder, figure = tmp_path_factory.mktemp("shop"), resize(dressed_figure(), (384, 512))
    flat = muslin.flatten(figure, size=(384, 512)).picture
    wide = np.pad(resize(flat, (384, 360)), ((76, 76), (0, 0), (0, 0)), constant_values=255)
    for number in range(6):
        hues = random_hues(np.random.default_rng(number)) * 0.15 + np.eye(3, 4) * 0.85
        write_picture(folder / f"image/{number}.png", recoloured(figure, hues))
        write_picture(folder / f"cloth/{number}.png", recoloured(wide, hues))
    return folder


def proportions(picture):
    rows, columns = np.nonzero(picture.min(axis=2) < 240)
    return np.ptp(columns) / np.ptp(rows)


def test_fine_tuning_learns_a_shops_own_cut(shop, tmp_path):
    changes = {"steps": 50, "crop": 0, "stances": 2, "average": 0}
    tuned = muslin.train("flatten", shop, tmp_path, overrides=changes).model
    wanted = proportions(read_rgb(shop / "cloth/0.png"))
    before, after = (
        proportions(muslin.flatten(shop / "image/0.png", model=m).picture) for m in (None, tuned)
    )
    assert abs(after - wanted) < 0.5 * abs(before - wanted)
    # The shipped weights' licence follows them into the new file.
    assert any(source.commercial_use is False for source in load_model(tuned).card.data)


def test_the_finisher_trains_against_its_discriminator(shop, tmp_path):
    parser = shutil.copy(load_model(None, "flatten").path, tmp_path / "own.onnx")
    changes = {"steps": 2, "batch_size": 1, "stances": 0, "parser": str(parser)}
    card = load_model(muslin.train("flatten", shop, tmp_path, overrides=changes).model).card
    assert card.recipe["parser"] == "own.onnx"
    header = (tmp_path / "log.csv").read_text(encoding="utf-8-sig").splitlines()[0]
    for term in (
        "discriminator.adversarial",
        "finisher.feature_matching",
        "finisher.perceptual",
        "finisher.content",
    ):
        assert term in header


def test_a_descriptor_trains_and_runs_without_torch(shop, tmp_path):
    model = muslin.train(
        "describe", shop, tmp_path, overrides={"steps": 2, "batch_size": 1, "group": 3}
    ).model
    swatch = page_swatch(read_rgb(shop / "cloth/0.png"))
    same, other = swatch[:, ::-1], swatch[..., [2, 1, 0, 3]]
    vector, near, far = (describe_swatches([view], model=model) for view in (swatch, same, other))
    assert vector @ near > vector @ far + 0.1


def test_a_parser_trained_without_the_pairs_says_so_in_its_card(tmp_path):
    _, parsed, _ = look_at(dressed_figure(), SIZE, None)
    write_picture(tmp_path / "photo.png", parsed.picture)
    write_picture(tmp_path / "parts.png", parsed.parts)
    joints = np.column_stack([np.nan_to_num(parsed.joints, nan=2 * CANVAS[1]), np.ones(12)]).tolist()
    rows = [
        {"set": name, "picture": str(tmp_path / "photo.png"), "parts": "parts.png", "joints": joints}
        for name in ("street", "studio")
    ]
    (tmp_path / "index.json").write_text(json.dumps(rows * 3))
    changes = {"steps": 2, "batch_size": 4, "shares.studio": 0, "shares.catalogue": 0, "shares.home": 0}
    card = load_model(muslin.train("parser", tmp_path, tmp_path / "run", overrides=changes).model).card
    assert card.data and not any(source.commercial_use is False for source in card.data)


def test_the_backbones_quicker_gradient_path_gives_the_same_features():
    network, pixels = MobileNet().train(), torch.randint(256, (2, 64, 64, 3))
    quick = network(pixels)[-1]
    with torch.no_grad():
        torch.testing.assert_close(quick, network(pixels)[-1], atol=1e-3, rtol=1e-3)
