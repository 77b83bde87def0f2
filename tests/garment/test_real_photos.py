"""Shops' and street photos, from which no network learned."""

import runpy
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest

import muslin
from muslin.garment.flatten import choose
from muslin.garment.segment import find_garments
from muslin.pictures import read_rgb

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SMALL = (192, 256)


def shop_picture(data, style):
    return min(data.glob(f"shop/media/**/{style}-*_main.jpg"))


def height_over_width(result):
    *_, width, height = cv2.boundingRect(result.alpha)
    return height / width


def test_a_picture_of_shorts_gives_shorts(data):
    result = muslin.flatten(shop_picture(data, "wsh09"), size=SMALL)
    assert result.kind == "shorts" and height_over_width(result) < 1.2


def test_a_sports_bra_gets_no_midriff(data):
    result = muslin.flatten(shop_picture(data, "wb03"), size=SMALL)
    assert result.kind in ("bra", "tank top") and height_over_width(result) < 1.25


def test_a_miniskirt_is_not_drawn_as_jeans(data):
    outfit = muslin.flatten_outfit(data / "tryoff/test/image/00110_00.jpg", size=SMALL)
    assert outfit[0].category in ("t-shirt", "shirt") and all(height_over_width(r) < 1.6 for r in outfit)


@pytest.mark.parametrize(("product", "hidden"), [("r155", 0), ("r170", 1)])
def test_a_waistband_that_shows_is_told_from_one_that_a_top_hides(data, product, hidden):
    jeans = choose(find_garments(read_rgb(data / "retail" / product / "front.jpg")), "bottom")
    assert jeans.covered == pytest.approx(hidden, abs=0.25)


def test_a_picture_of_legs_gives_no_dress(data):
    with pytest.raises(muslin.MuslinError, match=r"out of view|no garment"):
        muslin.flatten(data / "hard-photos/legs-only.jpg")


@pytest.mark.parametrize(
    "name", ["headless-called-flat", "headless-no-garment", "shop-page", "sideways", "thumbnail"]
)
def test_a_top_is_flattened_however_it_is_framed(data, name):
    result = muslin.flatten(data / f"hard-photos/{name}.jpg", size=SMALL)
    assert result.note is None and result.category in ("t-shirt", "shirt", "jacket")


def test_catalogue_pictures_are_known_to_be_flat(data):
    paths = sorted((data / "tryoff/test/cloth").iterdir())[::33]
    assert all(muslin.flatten(path, size=SMALL).already_flat for path in paths)


@pytest.mark.slow
def test_outlines_fit_the_retailers_own_better_than_the_cut_out_does(data):
    retail = runpy.run_path(BENCHMARKS / "flatten_retail.py")
    rows = retail["with_a_front"](retail["products"](data), "design")[::4]
    ious = [
        [
            retail["iou"](page[..., 3] > 127, row["flat"][..., 3] > 127)
            for page in retail["attempt"](row)[1].values()
        ]
        for row in rows
    ]
    flattened, cut_out = np.mean(ious, axis=0)
    assert flattened > max(cut_out + 0.05, 0.75)


@pytest.mark.slow
def test_layers_are_told_apart_in_street_photos(data, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    scores = runpy.run_path(BENCHMARKS / "flatten_street.py")["scores"]
    assert np.mean(scores(sorted(data.glob("parsing/photo/*1.jpg"))[:12])["IoU, each garment"]) > 0.75


@pytest.mark.slow
def test_any_crop_of_a_real_photo_gives_a_garment_or_a_message(data):
    rng, made = np.random.default_rng(0), 0
    for path in sorted((data / "parsing/photo").glob("*1.jpg"))[:16]:
        top, left = rng.integers(0, (350, 170))
        with suppress(muslin.MuslinError):
            crop = read_rgb(path)[top : top + rng.integers(100, 500), left:]
            results = muslin.flatten_outfit(crop, size=(96, 128))
            assert all(0 <= r.confidence <= 1 and (r.alpha > 127).mean() > 0.02 for r in results)
            made += 1
    assert made > 4
