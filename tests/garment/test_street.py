"""Layered outfits, on drawn cases and on the street photos set aside for testing."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from muslin.demo.figure import dressed_figure
from muslin.garment import pattern
from muslin.garment.flatten import SIZE, look_at
from muslin.garment.intruders import without_intruders
from muslin.garment.outerwear import jacket_block, with_sleeves_clear
from muslin.garment.parts import Part
from muslin.garment.sorting import may_be_sorted
from muslin.model import Model, load_model
from muslin.pictures import resize

STREET = runpy.run_path(Path(__file__).parents[2] / "benchmarks/flatten_street.py")


@pytest.fixture(scope="module")
def unsorted_model():
    model = Model(load_model(None, "flatten").path)
    model.card = replace(model.card, data=())
    return model


def test_a_model_that_never_saw_the_street_set_is_not_given_the_sorter(unsorted_model):
    assert may_be_sorted(load_model(None, "flatten")) and not may_be_sorted(unsorted_model)


def test_the_sorter_tells_layers_apart_better_than_the_parser_alone(data, unsorted_model):
    photos = sorted(data.glob("parsing/photo/*1.jpg"))[:30]
    both, alone = (np.mean(STREET["scores"](photos, m)["IoU, each garment"]) for m in (None, unsorted_model))
    assert both > max(alone + 0.02, 0.76)


def test_the_sorters_verdict_lands_on_the_figure_wherever_the_close_up_falls(monkeypatch):
    figure = resize(dressed_figure(), (288, 384))[100:]
    before = look_at(figure, SIZE, None)[1].parts
    monkeypatch.setattr("muslin.garment.parse.in_doubt", lambda _: True)
    monkeypatch.setattr("muslin.garment.sorting._SHARE", 1)
    after = look_at(figure, SIZE, None)[1].parts
    assert STREET["iou"](*(np.isin(parts, (Part.T_SHIRT, Part.SHIRT)) for parts in (before, after))) > 0.88


def test_a_doubtful_strap_goes_and_a_sure_motif_stays():
    picture, parts = np.full((120, 90, 3), (30, 40, 110), np.uint8), np.full((120, 90), Part.JACKET, np.uint8)
    strap, motif = np.s_[5:100, 20:24], np.s_[40:60, 50:70]
    picture[strap] = picture[motif] = (220, 190, 60)
    chances = np.eye(len(Part), dtype=np.float32)[parts]
    chances[strap] = 0.6 * chances[0, 0] + 0.4 * np.eye(len(Part))[Part.ACCESSORY]
    settled = without_intruders(picture, parts, chances)
    assert (settled[strap] == Part.ACCESSORY).all() and (settled[:, 30:] == Part.JACKET).all()


@pytest.mark.parametrize("flare", [0, 0.1, 0.2])
def test_a_coats_cuffs_hang_clear_of_its_skirt(flare):
    side = np.array([(0.36, 0.68), (0.36 + flare, 1.8)])
    x, y = with_sleeves_clear(jacket_block(0.36, 1.3), side)[pattern.CUFF_INNER]
    assert 0.03 < x - np.interp(y, *side.T[::-1]) < 0.15
