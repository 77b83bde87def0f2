import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import muslin
from muslin.demo.figure import dressed_figure
from muslin.garment.kinds import KINDS
from muslin.garment.segment import find_garments
from muslin.garment.segment.classes import Layer
from muslin.garment.warp import template
from muslin.garment.warp.masks import Region
from muslin.model import load_model
from muslin.pictures import read_rgb, resize, write_picture
from muslin.training.garment.calibrate import fit_coefficients
from muslin.training.garment.labelling.review import read_reviews
from muslin.training.garment.labels import read_labels
from muslin.training.garment.segmenter.augment import Augmenter
from muslin.training.garment.segmenter.views import View
from muslin.training.garment.synthetic.body import standing_bones
from muslin.training.garment.synthetic.dressing import dress
from muslin.training.run import RunFolder

RIGHT_SIDE = np.array([(255, 145), (280, 240), (290, 330), (230, 345), (235, 490), (235, 630)])
KEYPOINTS = np.column_stack(
    [np.stack([(384, 0) + RIGHT_SIDE * (-1, 1), RIGHT_SIDE], 1).reshape(-1, 2), np.ones(12)]
)


@pytest.fixture(scope="module")
def figure():
    return resize(dressed_figure(), (384, 512))


@pytest.fixture(scope="module")
def flat(figure):
    return muslin.flatten(figure, size=(384, 512))


@pytest.fixture(scope="module")
def shop(tmp_path_factory, figure, flat):
    """A shop with dim light, whose catalogue shows each top much wider than the shipped model draws it."""
    folder = tmp_path_factory.mktemp("shop")
    wide = np.pad(resize(flat.picture, (384, 400)), ((56, 56), (0, 0), (0, 0)), constant_values=255)
    for number in range(2):
        write_picture(folder / f"image/{number}.png", (figure * (0.8 + 0.01 * number)).astype(np.uint8))
        write_picture(folder / f"cloth/{number}.png", wide)
    return folder


@pytest.fixture(scope="module")
def labels(tmp_path_factory, figure, flat):
    """The worn figure in version 1's form, by numbered parts, and the flat garment in today's."""
    folder = tmp_path_factory.mktemp("labels")
    pictures = {
        "worn": figure,
        "parts": find_garments(figure)[0].mask((384, 512)) * np.uint8(4),
        "flat": flat.picture,
        "layers": (flat.alpha > 127) * np.uint8(Layer.UPPER),
    }
    for name, picture in pictures.items():
        write_picture(folder / f"{name}.png", picture)
    worn = {"set": "street", "picture": "worn.png", "parts": "parts.png", "joints": KEYPOINTS.tolist()}
    alone = {"set": "home", "picture": "flat.png", "layers": "layers.png", "kinds": {"upper": "polo"}}
    (folder / "index.json").write_text(json.dumps([worn, worn, alone, alone]))
    return folder


def proportions_and_red(picture):
    rows, columns = np.nonzero(picture.min(axis=2) < 240)
    return np.array([np.ptp(columns) / np.ptp(rows), np.median(picture[rows, columns, 0])])


@pytest.mark.slow
def test_fine_tuning_learns_a_shops_own_cut_and_light(shop, tmp_path):
    changes = {"steps": 60, "batch_size": 1, "credit": "viton-hd", "optimizer.learning_rate": 0.001}
    tuned = muslin.train("flatten", shop, tmp_path, overrides=changes).model
    wanted = proportions_and_red(read_rgb(shop / "cloth/0.png"))
    before, after = (
        proportions_and_red(muslin.flatten(shop / "image/0.png", model=m).picture) for m in (None, tuned)
    )
    assert (abs(after - wanted) < 0.5 * abs(before - wanted)).all()
    # The pairs' licence follows them into the new file.
    assert [source.commercial_use for source in load_model(tuned).card.data].count(False) == 1


def test_a_run_of_version_1_is_kept_whole_and_its_pairs_are_learned_again(
    shop, tmp_path, released_flatten_model
):
    folder = RunFolder(tmp_path)
    folder.save(
        folder.latest,
        {"identity": load_model(released_flatten_model).card.recipe, "learner": {"old": torch.ones(1)}},
    )
    shutil.copy(released_flatten_model, folder.model)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert muslin.train("flatten", shop, tmp_path, overrides={"steps": 1, "batch_size": 1}).finished
    assert {path.name: path.read_bytes() for path in (tmp_path / "version-1").iterdir()} == before


def test_labels_are_read_in_either_form(labels):
    worn, _, alone, _ = read_labels(labels)
    assert KINDS[worn.kinds[Layer.UPPER].argmax()].category == "t-shirt" and worn.layers.max() == Layer.UPPER
    assert KINDS[alone.kinds[Layer.UPPER].argmax()].name == "polo" and not alone.keypoints.any()


@pytest.mark.slow
def test_the_shipped_segmenter_can_be_trained_on_and_used(labels, tmp_path, figure):
    changes = {
        "steps": 2,
        "views": 2,
        "start": "segment",
        "own_photos": True,
        "frozen_blocks": 11,
        "optimizer.learning_rate": 1e-5,
    }
    run = muslin.train("segmenter", labels, tmp_path, overrides=changes)
    assert run.scores["iou"] > 0.85 and muslin.flatten(figure, segmenter=run.model).category == "t-shirt"
    assert load_model(run.model).card.data[0].name == "The trainer's own photos"


@pytest.mark.slow
def test_the_shipped_networks_follow_drafted_patterns(labels, tmp_path):
    changes = {"steps": 1, "outlines": 2, "start": "flatten", "optimizer.learning_rate": 1e-6}
    scores = muslin.train("flatten-synthetic", labels, tmp_path, overrides=changes).scores
    assert max(scores["worn"], scores["flat"]) < 2.5


@given(st.integers(0, 10_000), st.sampled_from([kind for kind in KINDS if kind.name != "jumpsuit"]))
def test_a_drawn_garment_lies_within_its_own_landmarks(seed, kind):
    dressed = dress(kind, [standing_bones(KEYPOINTS)], np.random.default_rng(seed))
    marks = dressed.pattern.worn[:, template.LOWER if kind.group == "bottom" else template.UPPER].reshape(
        -1, 2
    )
    cloth = np.argwhere(dressed.regions == Region.GARMENT)[:, ::-1]
    assert np.isfinite(dressed.pattern.flat).all()
    assert (cloth >= marks.min(axis=0) - 9).all() and (cloth <= marks.max(axis=0) + 9).all()


def test_calibration_finds_known_coefficients_and_never_rewards_trouble():
    rng = np.random.default_rng(0)
    signs = rng.random((4000, 3))
    fit = rng.random(4000) < 1 / (1 + np.exp(signs @ (4, 1, -2) - 1))
    assert fit_coefficients(signs, fit)[1:] == pytest.approx([3.8, 0.95, 0], abs=0.4)


def test_a_garment_that_fills_the_whole_view_can_be_printed_on(labels):
    augmenter, rng = Augmenter(read_labels(labels)), np.random.default_rng(0)
    filled = replace(View.empty(np.full((64, 48, 3), 90, np.uint8)), layers=np.full((64, 48), 4, np.uint8))
    pictures = [augmenter._other_cloth(filled, filled.layers > 0, rng).picture for _ in range(40)]
    assert sum(picture.std(axis=(0, 1)).max() > 5 for picture in pictures) > 8


def test_each_reviewed_kind_belongs_to_its_layer():
    named = [(layer, kinds) for review in read_reviews().values() for layer, kinds in review.kinds.items()]
    assert len(named) > 500
    assert all(
        (KINDS[np.argmax(kinds)].group == "bottom") == (layer is Layer.LOWER) for layer, kinds in named
    )


@pytest.mark.slow
def test_the_shipped_retoucher_beats_a_smooth_fill_and_can_be_trained_on(labels, tmp_path, figure):
    layers = np.where(find_garments(figure)[0].mask((384, 512)), Layer.UPPER, 0).astype(np.uint8)
    layers[40:75, 175:210], layers[:35, 175:210] = Layer.SKIN, Layer.HAIR
    write_picture(tmp_path / "layers.png", layers)
    worn, _, alone, _ = json.loads((labels / "index.json").read_text())
    worn = {"set": "street", "picture": str(labels / "worn.png"), "layers": "layers.png", "kinds": {}}
    alone |= {key: str(labels / alone[key]) for key in ("picture", "layers")}
    (tmp_path / "index.json").write_text(json.dumps([worn, alone, worn, *[alone] * 10]))
    changes = {"steps": 2, "batch_size": 2, "cuts": 12, "start": "retouch", "optimizer.learning_rate": 1e-5}
    scores = muslin.train("retoucher", tmp_path, tmp_path / "run", overrides=changes).scores
    assert scores["error"] < 0.7 * scores["error_of_push_pull"]
    assert scores["scraps_found"] > 0.4 and scores["cloth_lost"] < 0.03
