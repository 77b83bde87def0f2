import numpy as np
import pytest
from skimage import data as samples

from muslin import MuslinError, UsageError
from muslin.pairs import find_pairs
from muslin.pictures import write_picture


def put(folder, tones):
    for name, tone in tones.items():
        write_picture(folder / name, np.full((16, 16), tone, np.uint8))


def tones(found):
    return {pair.name: tuple(round(side.mean()) for side in pair.read()) for pair in found.pairs}


@pytest.mark.parametrize(
    ("inputs", "targets"),
    [
        ("{}_A", "{}_B"),
        ("{}A", "{}B"),
        ("A/{}", "B/{}"),
        ("{}/a", "{}/b"),
        ("{}/image", "{}/Cloth"),
        ("{}_label", "{}_img"),
        ("{}/silhouettes", "{}/shaded"),
    ],
)
def test_each_layout_gives_each_split_its_own_pairs(tmp_path, inputs, targets):
    for split, tone in (("train", 10), ("test", 30)):
        put(tmp_path, {f"{inputs.format(split)}/x.png": tone, f"{targets.format(split)}/x.png": tone + 10})
    assert tones(find_pairs(tmp_path, "train")) == {"x": (10, 20)}
    assert tones(find_pairs(tmp_path, "test")) == {"x": (30, 40)}
    assert tones(find_pairs(tmp_path, "test", reverse=True)) == {"x": (40, 30)}
    assert find_pairs(tmp_path, "val").pairs == ()


def test_a_missing_file_shifts_no_other_pair(tmp_path):
    put(tmp_path, {"A/1.png": 1, "A/2.png": 2, "A/sub/Ärmel.png": 3, "A/5.png": 5, "A/5.bmp": 6})
    put(tmp_path, {"B/2.PNG": 20, "B/sub/a\u0308rmel.bmp": 30, "B/4.png": 40, "B/5.png": 50})
    found = find_pairs(tmp_path)
    assert tones(found) == {"2": (2, 20), "sub/Ärmel": (3, 30)}
    unmatched = {path.relative_to(tmp_path).as_posix() for path in found.unmatched}
    assert unmatched == {"A/1.png", "B/4.png", "A/5.png", "A/5.bmp", "B/5.png"}


def test_files_may_be_marked_with_their_side(tmp_path):
    put(tmp_path, {"trainA/7_A.png": 1, "trainB/7_B.png": 2})
    assert list(tones(find_pairs(tmp_path)).values()) == [(1, 2)]


@pytest.mark.parametrize("half", [(64, 64), (96, 72), (128, 48)])
def test_side_by_side_pictures_are_cut_in_two_in_their_own_kind(tmp_path, half):
    left, right = (
        picture[100:, 100:][: half[0], : half[1]] * np.uint16(257)
        for picture in (samples.camera(), samples.brick())
    )
    write_picture(tmp_path / "train" / "1.png", np.hstack([left, right]))
    for reverse, expected in ((False, (left, right)), (True, (right, left))):
        assert np.array_equal(find_pairs(tmp_path, reverse=reverse).pairs[0].read(), expected)


def test_plain_photos_are_not_taken_for_pairs(tmp_path):
    write_picture(tmp_path / "cat.png", samples.chelsea())
    with pytest.raises(UsageError, match="single ones"):
        find_pairs(tmp_path)


def test_testing_falls_back_on_other_splits_but_training_never_does(tmp_path):
    put(tmp_path, {"train_A/1.png": 1, "train_B/1.png": 2})
    assert find_pairs(tmp_path, "test").split == "train"
    put(tmp_path, {"val_A/1.png": 3, "val_B/1.png": 4})
    assert tones(find_pairs(tmp_path, "test")) == {"1": (3, 4)}
    (tmp_path / "train_A").rename(tmp_path / "old")
    with pytest.raises(UsageError, match="no train split"):
        find_pairs(tmp_path, "train")


@pytest.mark.parametrize("header", ["", "before,note,after\n"])
def test_a_table_with_other_headings_or_none_gives_its_two_columns_of_pictures(tmp_path, header):
    put(tmp_path, {"1.png": 1, "2.png": 2, "3.png": 3})
    (tmp_path / "t.csv").write_text(header + "1.png,x,2.png\n3.png,y,1.png")
    assert tones(find_pairs(tmp_path / "t.csv")) == {"1": (1, 2), "3": (3, 1)}


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    put(tmp_path, {"p/1.png": 1, "p/2.png": 2, "p/3.png": 3})
    rows = ["Spring pairs", "", "Input;Target;Split;Use", "p\\1.png;p\\2.png;Train;", "p/3.png;p/1.png;test;"]
    rows += ["p/3.png;p/gone.png;train;", "p/2.png;p/2.png;train;No"]
    (tmp_path / "pairs.csv").write_text("\r\n".join(rows), "utf-8-sig")
    found = find_pairs(tmp_path)
    assert tones(found) == {"1": (1, 2)}
    assert tmp_path / "p/gone.png" in found.unmatched
    assert tones(find_pairs(tmp_path / "pairs.csv", "test")) == {"3": (3, 1)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z\n1.png,2.png,3.png", "'input' and 'target'"),
        ("input,target,split\n1.png,2.png,later", "line 2"),
    ],
)
def test_a_wrong_table_gets_a_message(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        find_pairs(tmp_path / "t.csv")


def test_a_damaged_side_is_named(tmp_path):
    put(tmp_path, {"A/1.png": 1, "B/1.png": 1})
    (tmp_path / "B/1.png").write_text("hello")
    with pytest.raises(MuslinError, match=r"B.1\.png: this is not a picture"):
        find_pairs(tmp_path).pairs[0].read()


def test_use_is_read_in_other_languages_and_never_guessed(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.png").touch()
    table = tmp_path / "pairs.csv"
    table.write_text("input,target,use\na.png,b.png,nein\nb.png,a.png,Ja\n")
    assert [pair.name for pair in find_pairs(table).pairs] == ["b"]
    table.write_text("input,target,use\na.png,b.png,maybe\n")
    with pytest.raises(UsageError, match="line 2 has 'maybe'"):
        find_pairs(table)
