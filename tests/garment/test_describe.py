import numpy as np
import pytest

import muslin
from muslin.demo.figure import dressed_figure
from muslin.garment.describe import describe_catalogue, describe_query


def test_each_piece_of_an_outfit_finds_its_own_flat_picture():
    figure = dressed_figure()
    top, bottom = (piece.picture for piece in muslin.flatten_outfit(figure, size=(384, 512)))
    catalogue = np.array([describe_catalogue(p) for p in (top, bottom, top[..., ::-1], bottom[..., ::-1])])
    np.testing.assert_allclose(np.linalg.norm(catalogue, axis=1), 1, atol=1e-5)
    assert [(catalogue @ describe_query(figure, kind)).argmax() for kind in ("top", "bottom")] == [0, 1]


def test_a_catalogue_picture_as_the_query_is_its_own_best_match():
    flat = muslin.flatten(dressed_figure(), size=(384, 512)).picture
    assert describe_query(flat) @ describe_catalogue(flat) > 0.999


def test_a_query_with_no_garment_gets_a_message():
    with pytest.raises(muslin.MuslinError, match="no garment"):
        describe_query(np.full((200, 200), 90, np.uint8))


def test_real_photos_find_their_catalogue_pictures_far_more_often_than_raw_ones(data):
    photos = sorted((data / "tryoff/test/image").iterdir())[::6]
    catalogue = np.array([describe_catalogue(p.parent.with_name("cloth") / p.name) for p in photos])
    flattened, raw = (
        np.mean([(catalogue @ describe_query(p, raw=raw)).argmax() == i for i, p in enumerate(photos)])
        for raw in (False, True)
    )
    assert flattened >= 0.8 and flattened > raw + 0.2
