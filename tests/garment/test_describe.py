import numpy as np
import pytest

import muslin
from muslin.demo.figure import dressed_figure
from muslin.garment.describe import load_descriptor
from muslin.garment.describe.colour import colour_histogram


@pytest.fixture(scope="module")
def built_in():
    return load_descriptor("built-in")


def test_each_piece_of_an_outfit_finds_its_own_flat_picture(built_in):
    figure = dressed_figure()
    top, bottom = (piece.picture for piece in muslin.flatten_outfit(figure, size=(384, 512)))
    pictures = (top, bottom, top[..., ::-1].copy(), bottom[..., ::-1].copy())
    catalogue = np.array([built_in.describe_entry(picture) for picture in pictures])
    np.testing.assert_allclose(np.linalg.norm(catalogue, axis=1), 1, atol=1e-5)
    found = built_in.describe_photo(figure, "all")
    assert [(seen.group, (catalogue @ vector).argmax()) for vector, seen, _ in found] == [
        ("top", 0),
        ("bottom", 1),
    ]
    left, upper, width, height = found[1][1].box
    [(_, pointed_at, _)] = built_in.describe_photo(figure, at=(left + width / 2, upper + height / 2))
    assert pointed_at.group == "bottom"


def test_a_picture_with_no_garment_is_taken_whole(built_in):
    [(vector, seen, note)] = built_in.describe_photo(np.full((200, 200), 90, np.uint8), "top")
    assert seen is None and "whole picture" in note and np.linalg.norm(vector) == pytest.approx(1)


def test_two_histograms_give_the_bhattacharyya_coefficient_of_their_colours():
    red = np.full((64, 64, 3), (200, 20, 20), np.uint8)
    part_blue, whole = red.copy(), np.ones((64, 64), bool)
    part_blue[16:] = (20, 20, 200)
    assert colour_histogram(red, whole) @ colour_histogram(part_blue, whole) == pytest.approx(
        0.25**0.5, abs=0.01
    )


def test_a_plain_page_is_no_part_of_a_products_colours():
    page = np.full((200, 150, 3), 245, np.uint8)
    page[50:150, 45:105] = (30, 120, 60)
    assert colour_histogram(page) @ colour_histogram(page[60:140, 50:100]) > 0.98


def test_centring_keeps_an_entry_that_is_a_little_like_everything_from_coming_first(built_in):
    shared, own = np.eye(101)[0], np.eye(101)[1:]
    entries = np.vstack([(2 * shared + own) / 5**0.5, shared])
    query = (2 * shared + 0.3 * own[7]) / 4.09**0.5
    assert ((entries @ query).argmax(), (entries @ built_in.centred(query, entries)).argmax()) == (100, 7)
