import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muslin import MuslinError, UsageError
from muslin.drape.tester import Tester
from muslin.library import Library, Query, migration
from muslin.pictures import read_rgb, resize

SAMPLES = Path(__file__).parent / "samples"


def statuses(results):
    return {result.name: result.status for result in results}


def names(found):
    return [item.name for item in found]


def like(picture):
    thumbnail = 1.01 - resize(read_rgb(picture), (6, 8)).transpose(2, 0, 1).ravel() / np.float32(255)
    return Query(thumbnail / np.linalg.norm(thumbnail))


def edit(library, *statements):
    with closing(sqlite3.connect(library.path / "library.sqlite")) as db, db:
        for statement in statements:
            db.execute(statement)


def make_outdated(library):
    edit(
        library,
        "UPDATE facts SET value = 'earlier' WHERE name = 'descriptor'",
        "UPDATE vectors SET vector = zeroblob(12)",
    )


def test_a_small_library_is_searched_exactly(shop, catalogue, drawn):
    query = like(drawn.garment((120, 40, 160)))
    expected = {path.stem: like(path).vector @ query.vector for path in catalogue.iterdir()}
    matches = shop.search(query, top=9)
    assert {match.name: match.score for match in matches} == pytest.approx(expected, abs=1e-5)
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)
    assert matches[0].path == catalogue.resolve() / f"{matches[0].name}.png"


def test_indexing_again_takes_only_what_is_new_or_changed(shop, catalogue, drawn):
    drawn.garment("black").save(catalogue / "red.png")
    drawn.garment("pink").save(catalogue / "pink.png")
    os.utime(catalogue / "green.png", (1, 1))
    (catalogue / "broken.png").write_text("no picture")
    assert statuses(shop.index(garments=[catalogue, catalogue / "pink.png"])) == {
        "red": "updated",
        "pink": "added",
        "broken": "failed",
        **dict.fromkeys(["green", "blue", "yellow"], "unchanged"),
    }
    assert len(shop) == 5
    assert names(shop.search(like(drawn.garment("black")), 1)) == ["red"]


def test_a_moved_catalogue_keeps_its_entries_and_their_columns(shop, catalogue):
    shop.attach(b"name,price\nred,5\n")
    moved = catalogue.rename(catalogue.with_name("elsewhere"))
    assert set(statuses(shop.index(garments=moved)).values()) == {"moved"}
    [red] = shop.entries("price=5")
    assert (red.path, len(shop)) == (moved.resolve() / "red.png", 4)


def test_entries_are_removed_by_name_file_or_folder_and_all_or_none(shop, catalogue, drawn):
    with pytest.raises(MuslinError, match="no entry 'mauve'"):
        shop.remove("red", "mauve")
    with pytest.raises(MuslinError):
        shop.remove(catalogue.with_name("cata"))
    assert names(shop.remove("RED", catalogue / "blue.png")) == ["blue", "red"]
    assert sorted(names(shop.search(like(drawn.garment("red"))))) == ["green", "yellow"]
    assert names(shop.remove(catalogue)) == ["green", "yellow"]
    assert shop.search(like(drawn.garment("red"))) == []
    assert len(list(catalogue.iterdir())) == 4


def test_a_search_sees_what_another_connection_has_added(shop, drawn):
    query = like(drawn.garment("black"))
    assert "black" not in names(shop.search(query))
    with Library(shop.path) as other:
        other.index(garments={"black": np.asarray(drawn.garment("black"))})
    [match] = shop.search(query, 1)
    assert (match.name, match.path) == ("black", None)


def test_a_search_follows_a_library_that_was_deleted_and_made_anew(shop, drawn):
    query = like(drawn.garment("red"))
    assert len(shop.search(query)) == 4
    shutil.rmtree(shop.path)
    with Library(shop.path) as anew:
        anew.index(garments={"black": drawn.garment("black")})
    assert names(shop.search(query)) == ["black"]


def test_each_fabric_is_named_once_by_its_subfolder_and_found_however_it_is_turned(mill, drawn):
    assert mill.tester == drawn.tester
    for fabric in ("chiffon", "poplin", "denim"):
        matches = mill.search(drawn.drape(fabric, turn=0.4))
        assert names(matches)[0] == fabric == matches[0].path.parent.name
        assert len(matches) == 3
    together = [drawn.drape("denim", turn) for turn in (0.3, 1.5)]
    assert names(mill.search(together, 1)) == ["denim"]


@pytest.mark.parametrize("pattern", ["*", "*/0.png"])
def test_fabrics_keep_their_folders_names_when_a_shell_has_expanded_them(tmp_path, captures, drawn, pattern):
    with Library(tmp_path / "mill") as mill:
        results = mill.index(fabrics=captures.glob(pattern), tester=drawn.tester)
    assert set(names(results)) == {"chiffon", "denim", "poplin"}


def test_a_capture_keeps_its_scale_and_its_fabric_when_named_again(mill, captures, drawn, tmp_path):
    drawn.drape("poplin", mm_per_pixel=1).save(closer := tmp_path / "lawn.png")
    assert statuses(mill.index(fabrics=closer, tester=Tester(mm_per_pixel=1))) == {"lawn": "added"}
    assert statuses(mill.index(fabrics=[closer, captures / "denim"])) == {
        "lawn": "unchanged",
        "denim": "unchanged",
    }
    assert mill.tester == drawn.tester
    assert set(names(mill.search(drawn.drape("poplin"), 2))) == {"lawn", "poplin"}


def test_a_corrected_scale_becomes_the_default_for_queries(mill, captures, drawn):
    corrected = replace(drawn.tester, mm_per_pixel=1.48)
    assert set(statuses(mill.index(fabrics=captures, tester=corrected)).values()) == {"updated"}
    assert mill.tester == corrected


def test_kinds_and_testers_are_never_mixed(shop, mill, captures):
    with pytest.raises(UsageError, match="holds garments"):
        shop.index(fabrics=captures)
    with pytest.raises(UsageError, match="300 mm specimens"):
        mill.index(fabrics=captures, tester=Tester(240, 120))


def test_a_later_model_re_indexes_before_anything_is_compared(shop, catalogue, drawn):
    query = like(drawn.garment("blue"))
    shop.attach(b"name,price\nblue,5\n")
    before = shop.search(query)
    make_outdated(shop)
    with pytest.raises(UsageError, match="another model"):
        shop.search(query)
    assert set(statuses(shop.index(garments=catalogue)).values()) == {"unchanged"}
    assert shop.search(query) == before


def test_re_indexing_opens_no_file_that_only_the_library_names(mill, captures, drawn):
    make_outdated(mill)
    for capture in (captures / "denim").iterdir():
        drawn.drape("chiffon").save(capture)
    mill.index()
    assert names(mill.search(drawn.drape("denim"), 1)) == ["denim"]
    assert set(statuses(mill.index(fabrics=captures)).values()) == {"updated"}


def test_a_re_indexing_that_is_cut_short_changes_nothing_and_is_carried_on(shop, drawn, monkeypatch):
    def first_two(items, total):
        yield from zip(range(2), items, strict=False)
        raise KeyboardInterrupt

    make_outdated(shop)
    monkeypatch.setattr(migration, "_PREVIEWS_AT_ONCE", 2)
    with pytest.raises(KeyboardInterrupt):
        shop.index(progress=first_two)
    assert (shop.summary().descriptor, len(shop)) == ("earlier", 4)
    totals = []
    shop.index(progress=lambda items, total: totals.append(total) or items)
    assert totals[0] == 2
    assert names(shop.search(like(drawn.garment("green")), 1)) == ["green"]


def test_the_stored_libraries_of_format_1_still_open(tmp_path, drawn):
    with Library(shutil.copytree(SAMPLES / "format-1-garments", tmp_path / "shop")) as shop:
        assert [(e.name, e.details["price"]) for e in shop.entries("price<20")] == [("red", "19.90")]
        shop.index()
        assert names(shop.search(like(drawn.garment("blue")))) == ["blue", "red"]
    with Library(shutil.copytree(SAMPLES / "format-1-fabrics", tmp_path / "mill")) as mill:
        mill.index()
        assert mill.tester == drawn.tester
        assert names(mill.search(drawn.drape("denim"))) == ["denim", "chiffon"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", "from a later Muslin"),
        ("CREATE TRIGGER t AFTER INSERT ON entries BEGIN DELETE FROM entries; END", "not Muslin's"),
        ("UPDATE vectors SET vector = x'00' WHERE id = 2", "damaged"),
        ("UPDATE vectors SET vector = zeroblob(12)", "damaged"),
        ("UPDATE facts SET value = 'shoes' WHERE name = 'kind'", "damaged"),
    ],
)
def test_a_library_that_muslin_did_not_write_gets_a_message(shop, drawn, statement, message):
    edit(shop, statement)
    with pytest.raises(UsageError, match=message), Library(shop.path) as library:
        library.search(like(drawn.garment("red")))


def test_a_library_with_any_bytes_changed_gives_results_or_a_message(shop, drawn):
    shop.attach(b"name,price\nred,5\nblue,6\n")
    shop.close()
    file, query = shop.path / "library.sqlite", like(drawn.garment("red"))
    whole = np.fromfile(file, np.uint8)
    rng, refused = np.random.default_rng(0), 0
    for _ in range(150):
        changed = whole.copy()
        changed[rng.choice(np.flatnonzero(whole), 12)] = rng.integers(256, size=12)
        changed.tofile(file)
        try:
            with shop, np.errstate(all="ignore"):
                [entry.as_line() for entry in [*shop.search(query, where="price>1"), *shop.entries()]]
        except UsageError, OSError:
            refused += 1
    assert 0 < refused < 150


@settings(max_examples=8)
@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from(["red", "blue", None])), min_size=1, max_size=5
    )
)
def test_a_library_holds_the_last_picture_given_for_each_name(drawn, steps):
    held = {"first": "green"}
    with tempfile.TemporaryDirectory() as folder, Library(folder) as library:
        library.index(garments={"first": drawn.garment("green")})
        for name, colour in steps:
            if colour:
                library.index(garments={name: drawn.garment(colour)})
                held[name] = colour
            elif held.pop(name, None):
                library.remove(name)
        matches = library.search(like(drawn.garment("red")))
    assert sorted(names(matches)) == sorted(held)
    assert {match.name for match in matches if match.score > 0.9999} == {n for n in held if held[n] == "red"}


def test_specimens_in_folders_of_their_own_belong_to_the_fabric_above(tmp_path, drawn):
    for fabric in ("denim", "poplin"):
        (tmp_path / "in" / fabric / "specimen-1").mkdir(parents=True)
        drawn.drape(fabric).save(tmp_path / "in" / fabric / "specimen-1/a.png")
    with Library(tmp_path / "mill") as mill:
        assert names(mill.index(fabrics=tmp_path / "in", tester=drawn.tester)) == ["denim", "poplin"]
