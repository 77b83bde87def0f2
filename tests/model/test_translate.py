"""The traps that pix2pix's users report when they run a model."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import muslin
from muslin.model import Card, translate
from muslin.model.planes import from_planes, to_planes
from muslin.model.runtime import SHIPPED
from muslin.model.translate import Conventions
from muslin.pictures import read_native, write_picture
from muslin.training.export import export_model
from muslin.training.networks.generators import UNet
from muslin.training.translation import export_generator


class Negative(nn.Module):
    """Fails, as a U-Net does, unless both sides are multiples of 16."""

    def forward(self, planes):
        return -nn.functional.pixel_shuffle(nn.functional.pixel_unshuffle(planes, 16), 16)


def written(folder, network, conventions):
    export_model(export_generator(network, conventions, Card("translate")), folder / "model.onnx")
    return folder / "model.onnx"


@pytest.fixture(scope="module")
def negative(tmp_path_factory):
    return written(tmp_path_factory.mktemp("model"), Negative(), Conventions(multiple=16))


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([np.uint8, np.uint16]))
def test_any_size_comes_back_pixel_for_pixel(negative, width, height, dtype):
    picture = noise(height, width, 3, dtype=dtype)
    np.testing.assert_array_equal(muslin.translate(picture, negative), ~picture, strict=True)


def test_a_model_with_a_size_of_its_own_does_not_shrink_the_result(tmp_path):
    model = written(tmp_path, Negative(), Conventions(size=(32, 32), multiple=16))
    made = muslin.translate(noise(300, 500, 3), model)
    assert made.shape == (300, 500, 3)
    assert made.std() < 10 < muslin.translate(noise(300, 500, 3), model, size=(500, 300)).std()


def test_a_huge_picture_is_worked_on_at_a_size_that_fits_and_says_so(negative, monkeypatch):
    monkeypatch.setattr(translate, "MAX_WORKING_PIXELS", 40 * 30)
    result = translate.run_generator(noise(300, 400, 3), muslin.model.load_model(negative))
    assert result.pixels.shape == (300, 400, 3) and "40x30" in result.note


def test_a_model_trained_with_dropout_gives_the_same_picture_every_time(tmp_path):
    torch.manual_seed(0)
    model = written(tmp_path, UNet(2, depth=6, dropout=0.5).build(3, 3), Conventions(multiple=64))
    np.testing.assert_array_equal(*(muslin.translate(noise(50, 90, 3), model) for _ in range(2)))


def test_grey_and_transparent_pictures_suit_a_colour_model(negative):
    assert muslin.translate(np.full((4, 4), 55, np.uint8), negative)[0, 0].tolist() == [200] * 3
    assert (
        muslin.translate(np.zeros((4, 4, 4), np.uint8), negative)[0, 0].tolist() == [0] * 3
    )  # Laid on white.


@pytest.mark.parametrize(("kind", "shape"), [("grey", (9, 7)), ("rgb", (9, 7, 3)), ("rgba", (9, 7, 4))])
def test_planes_lose_none_of_16_bits(kind, shape):
    picture = noise(*shape, dtype=np.uint16)
    np.testing.assert_array_equal(from_planes(to_planes(picture, kind), 16), picture, strict=True)


@pytest.mark.parametrize(
    "change", [{"multiple": 0}, {"size": (10**6, 10**6)}, {"input": "lab"}, {"size": (4,)}]
)
def test_a_damaged_card_gets_a_message(tmp_path, change):
    export = export_generator(Negative(), Conventions(multiple=16), Card("translate"))
    export_model(replace(export, card=Card("translate", change)), tmp_path / "model.onnx")
    with pytest.raises(muslin.UsageError, match="card is damaged"):
        muslin.translate(noise(8, 8, 3), tmp_path / "model.onnx")


def test_every_picture_of_a_folder_is_written_with_no_target_and_no_torch(
    negative, tmp_path, cli, monkeypatch
):
    for number in range(60):
        write_picture(tmp_path / f"in/{number:02d}.png", np.full((5, 7, 3), number, np.uint8))
    (tmp_path / "in/30-cut.png").write_bytes(b"\x89PNG")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    run = cli("translate", "in", "--model", negative, "--json", "--workers", 1)
    assert run.code == 1 and sum("error" in line for line in run.lines) == 1
    made = [read_native(tmp_path / line["output"])[0, 0, 0] for line in run.lines if "output" in line]
    assert made == list(range(255, 195, -1))
    assert "onnxruntime" in run.err and "torch" not in run.err.replace(str(tmp_path), "")


def test_the_command_runs_a_fill_model_too(tmp_path, cli):
    y, x = np.mgrid[-100:100, -130:130]
    fabric = np.hypot(x, y) < 75 + 10 * np.cos(6 * np.arctan2(y, x))
    write_picture(tmp_path / "drape.png", np.where(fabric, 0, 255).astype(np.uint8))
    assert cli("translate", "drape.png", "--model", SHIPPED / "fill.onnx", "-o", "a.png").code == 0
    np.testing.assert_array_equal(
        read_native(tmp_path / "a.png"), muslin.fill(tmp_path / "drape.png").picture
    )
