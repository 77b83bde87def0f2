import json
import shutil

import numpy as np
import pytest
import skimage.data
import torch
import transformers

import muslin
from muslin.demo.figure import dressed_figure
from muslin.garment.flatten import SIZE, look_at
from muslin.garment.parse import CANVAS
from muslin.garment.parts import Part
from muslin.garment.sorting import may_be_sorted
from muslin.model import load_model
from muslin.pairs import find_pairs
from muslin.pictures import read_rgb, resize, write_picture
from muslin.training.garment import dino
from muslin.training.garment.backbone import MobileNet, imagenet_input
from muslin.training.garment.dino import Dino
from muslin.training.garment.scenes import random_hues, recoloured
from muslin.training.garment.synthetic import write_pairs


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


@pytest.fixture
def labels(tmp_path):
    _, parsed, _ = look_at(dressed_figure(), SIZE, None)
    write_picture(tmp_path / "photo.png", parsed.picture)
    write_picture(tmp_path / "parts.png", parsed.parts)
    write_picture(tmp_path / "flat.png", np.full(CANVAS[::-1], Part.T_SHIRT, np.uint8))
    write_picture(tmp_path / "cloth.png", np.full((*CANVAS[::-1], 3), (30, 140, 60), np.uint8))
    joints = np.column_stack([np.nan_to_num(parsed.joints, nan=2 * CANVAS[1]), np.ones(12)]).tolist()
    rows = [
        {"set": name, "picture": str(tmp_path / "photo.png"), "parts": "parts.png", "joints": joints}
        for name in ("street", "studio")
    ]
    home = {"set": "home", "picture": str(tmp_path / "cloth.png"), "parts": "flat.png", "joints": None}
    (tmp_path / "index.json").write_text(json.dumps([*rows * 3, home]))
    return tmp_path


def test_a_synthetic_pair_shows_one_cloth_worn_and_flat(labels):
    assert write_pairs(labels, labels / "pairs") == 12
    pair = find_pairs(labels / "pairs").pairs[0]
    worn, flat = pair.read(read_rgb)
    made = muslin.flatten(worn, size=(384, 512)).picture
    assert abs(made[300, 192].astype(int) - (30, 140, 60)).max() < 40
    assert abs(proportions(made) - proportions(flat)) < 0.2


def test_the_shipped_sorter_can_be_trained_on_and_written_again(labels):
    changes = {"steps": 2, "batch_size": 2, "start": "sorter"}
    card = load_model(muslin.train("sorter", labels, labels / "run", overrides=changes).model).card
    assert card.task == "sort" and card.scores["iou_however_named"] > 0.75


def test_the_backbone_in_four_bits_still_sees_what_dinov2_sees():
    pictures = [getattr(skimage.data, name)() for name in ("astronaut", "coffee", "chelsea", "rocket")]
    pixels = torch.tensor(np.stack([resize(p, (224, 224)) for p in (*pictures, dressed_figure())]))
    ours = Dino((224, 224), fixed=0)
    ours.load_pretrained(pixels[:4])
    with torch.no_grad():
        theirs = transformers.AutoModel.from_pretrained(dino.WEIGHTS)(
            imagenet_input(pixels[4:]), output_hidden_states=True
        ).hidden_states[11][0, 1:]
        made = ours(pixels[4:])[10][0, 1:]
    assert torch.cosine_similarity(made - made.mean(0), theirs - theirs.mean(0)).mean() > 0.85


def test_a_parser_trained_on_the_trainers_own_photos_credits_no_public_set(labels):
    changes = {"steps": 1, "batch_size": 2, "own_photos": True}
    model = load_model(muslin.train("parser", labels, labels / "run", overrides=changes).model)
    assert not may_be_sorted(model) and not any(source.commercial_use is False for source in model.card.data)


def test_a_parser_trained_without_the_pairs_says_so_in_its_card(labels, tmp_path):
    changes = {"steps": 2, "batch_size": 4, "shares.studio": 0, "shares.catalogue": 0, "shares.home": 0}
    card = load_model(muslin.train("parser", labels, tmp_path / "run", overrides=changes).model).card
    assert card.data and not any(source.commercial_use is False for source in card.data)


def test_the_backbones_quicker_gradient_path_gives_the_same_features():
    network, pixels = MobileNet().train(), torch.randint(256, (2, 64, 64, 3))
    quick = network(pixels)[-1]
    with torch.no_grad():
        torch.testing.assert_close(quick, network(pixels)[-1], atol=1e-3, rtol=1e-3)
