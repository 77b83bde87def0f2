from pathlib import Path

import numpy as np
import pytest

import muslin
from muslin import UsageError
from muslin.demo.figure import dressed_figure
from muslin.pairs import find_pairs
from muslin.pairs.choose import THUMBNAIL, Choice
from muslin.pairs.curate import curate, screen
from muslin.pictures import resize, write_picture
from muslin.tables import read_table


def choice(flat, worn, looks_like=None):
    """A product whose two pictures are drawn from those seeds."""
    descriptors = np.eye(300)[[flat if looks_like is None else looks_like, flat]]
    pictures = (
        np.random.default_rng(seed).integers(0, 250, (*THUMBNAIL[::-1], 3), np.uint8)
        for seed in (worn + 1000, flat)
    )
    return Choice(Path("worn"), Path("flat"), "shirt", (), *descriptors, *pictures, ())


def test_splits_have_their_shares_and_stay_as_the_catalogue_grows():
    products = {f"sku-{number}": choice(number, number) for number in range(300)}
    splits = [pair.split for pair in screen(products, 0.1)]
    assert 15 < splits.count("test") < 45 and 15 < splits.count("val") < 45
    assert [pair.split for pair in screen(dict(list(products.items())[100:]), 0.1)] == splits[100:]


def test_products_that_share_a_picture_share_a_split_and_only_copies_are_doubtful():
    outfit = {f"piece-{number}": choice(number, 0) for number in range(12)}
    copies = {f"copy-{number}": choice(5, 50 + number) for number in range(12)}
    pairs = screen(outfit | copies, 0.3)
    assert len({pair.split for pair in pairs}) == 1
    assert [pair.doubts for pair in pairs] == [()] * 12 + [("a duplicate of piece-5",)] * 12


def test_a_worn_picture_more_like_other_products_is_doubtful():
    products = {str(number): choice(number, number) for number in range(30)}
    products["0"].worn_descriptor[:] = np.arange(300) > 0
    assert [bool(pair.doubts) for pair in screen(products, 0.1)] == [True] + [False] * 29


def test_the_command_finds_the_pair_whatever_the_files_are_called(cli, tmp_path):
    worn = dressed_figure()
    flat = muslin.flatten(worn, size=(384, 512)).picture
    shots = {"a/1.png": flat, "a/2.png": np.full_like(flat, 90), "a/3.png": worn, "b/1.png": worn}
    shots |= {"c/x.jpg": worn, "c/y.jpg": resize(flat, (300, 400))}
    for name, pixels in shots.items():
        write_picture(tmp_path / "export" / name, pixels)
    run = cli("curate", "export", "-o", "set", "--test-share", "0", "--json")
    assert run.code == 1 and "the garment alone" in run.lines[0]["unpaired"]["b"]
    assert list(run.lines[0]["counts"].values()) == [{"train": 1, "val": 0, "test": 0, "doubtful": 1}]
    (pair,) = find_pairs(tmp_path / "set").pairs
    assert (pair.source.name, pair.target.name) == ("3.png", "1.png")
    assert "a duplicate of a" in (tmp_path / "set/pairs-review.html").read_text()

    table = tmp_path / "set/pairs.csv"
    edited = table.read_bytes().replace(b",no,", b",yes,")
    table.write_bytes(edited)
    assert len(find_pairs(table).pairs) == 2
    table.write_bytes(
        edited := edited.replace(b"a,yes,", b"a,nein,").replace(b"doubts", b"doubts,checked by")
    )
    curate(tmp_path / "export", tmp_path / "set", test_share=0)
    assert [(row.cells["use"], row.cells["checked by"]) for row in read_table(table).rows] == [
        ("nein", ""),
        ("yes", ""),
    ]
    assert [pair.name for pair in find_pairs(table).pairs] == ["c"]
    assert (tmp_path / "set/pairs-before-1.csv").read_bytes() == edited


def test_the_export_is_never_overwritten(tmp_path):
    (tmp_path / "pairs.csv").write_text("sku,picture\n1,a.jpg")
    with pytest.raises(UsageError, match="overwrite"):
        curate(tmp_path / "pairs.csv", tmp_path)
