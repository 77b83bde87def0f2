import logging
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muslin import UsageError
from muslin.batch import process_files
from muslin.files import (
    PICTURE_OUTPUT_SUFFIXES,
    PICTURE_SUFFIXES,
    Input,
    atomic_path,
    companion,
    find_inputs,
    made_from,
    plan_output,
    plan_outputs,
    write_bytes,
)


def test_a_folder_gives_its_pictures_and_nothing_else(tmp_path):
    for name in ("b.JPG", "sub/a.Heic", "notes.txt", "._b.JPG", ".cache/c.png", "out/earlier.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_inputs([tmp_path], PICTURE_SUFFIXES, skip=tmp_path / "out")
    assert [item.relative.as_posix() for item in found] == ["b.JPG", "sub/a.Heic"]


def test_a_folder_with_no_picture_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="holds no"):
        find_inputs([tmp_path], PICTURE_SUFFIXES)


NAMES = st.sampled_from(["a.png", "A.png", "a.jpg", "a-2.png", "a-mask.jpg", "\u00e9.png", "e\u0301.jpg"])


@given(st.lists(st.tuples(st.sampled_from(["in", "out"]), NAMES), min_size=1, max_size=8))
def test_no_output_is_an_input_or_another_output(files):
    inputs = [Input(Path(folder, name), Path(name)) for folder, name in files]
    planned = plan_outputs(inputs, Path("out"), (".png",), ["-mask.png"])
    written = [
        str(p).lower().replace("e\u0301", "\u00e9")
        for path in planned
        for p in (path, companion(path, "-mask.png"))
    ]
    assert len(set(written)) == 2 * len(inputs)
    assert not set(written) & {str(item.path).lower() for item in inputs}


@pytest.mark.parametrize(
    ("count", "output", "cause"),
    [(2, "x.png", "one file"), (1, "a.png", "overwrite"), (1, "x.gif", "cannot be")],
)
def test_an_unusable_output_file_is_refused(count, output, cause):
    with pytest.raises(UsageError, match=cause):
        plan_outputs([Input(Path("a.png"), Path("a.png"))] * count, Path(output), PICTURE_OUTPUT_SUFFIXES)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "a.png").write_text("old")
    with pytest.raises(OSError), atomic_path(tmp_path / "a.png") as partial:
        partial.write_text("ne")
        raise OSError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.png", "old")]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in a fresh folder, and put files there that each hold their own name."""
    monkeypatch.chdir(tmp_path)

    def put(*names):
        for name in names:
            write_bytes(Path(name), name.encode())

    return put


def shout(paths, output, **options):
    def work(source, target):
        write_bytes(target, source.read_bytes().upper())

    return [line["output"] for line in process_files(work, paths, output, workers=1, **options)]


def found(*folders):
    return [item.path.as_posix() for item in find_inputs(folders, PICTURE_SUFFIXES)]


def test_a_file_that_is_no_result_of_the_same_input_stays(here):
    here("originals/a.jpg", "originals/a.png")
    for _ in range(2):
        assert shout(["originals/a.jpg"], "originals") == ["originals/a-2.png"]
    assert Path("originals/a.png").read_text() == "originals/a.png"


def test_two_folders_with_the_same_names_keep_their_own_results(here):
    here("wool/1.png", "silk/1.png")
    for _ in range(2):
        assert shout(["wool"], "out") + shout(["silk"], "out") == ["out/1.png", "out/1-2.png"]
    assert Path("out/1.png").read_text() == "WOOL/1.PNG"


def test_an_edited_result_is_the_users_own(here):
    here("a.jpg")
    shout(["a.jpg"], "out")
    Path("out/a.png").write_text("A.JPX")
    assert shout(["a.jpg"], "out") == ["out/a-2.png"]


def test_a_companion_is_guarded_as_its_result_is(here):
    here("a.jpg", "out/a-mask.png")
    assert shout(["a.jpg"], "out", companions=["-mask.png"]) == ["out/a-2.png"]
    with pytest.raises(UsageError, match="also overwrite"):
        shout(["a.jpg"], "out/a.png", companions=["-mask.png"])


def test_a_named_file_is_replaced(here):
    here("a.jpg", "x.png")
    shout(["a.jpg"], "x.png")
    assert Path("x.png").read_text() == "A.JPG"


@pytest.mark.parametrize("output", ["q", "q/flat", "q/a-flat.png"])
def test_results_beside_or_beneath_their_sources_are_not_read_again(here, output):
    here("q/a.png")
    results = {tuple(shout(["q"], output)) for _ in range(3)}
    assert len(results) == 1 and len(list(Path("q").rglob("*.png"))) == 2
    shutil.copytree("q", "moved/copy", copy_function=shutil.copy)
    assert found("q", "moved") == ["q/a.png", "moved/copy/a.png"]


def test_a_named_folder_of_results_is_a_good_input(here):
    here("a.png")
    shout(["."], "out")
    assert found("out") == ["out/a.png"]
    Path("a.png").unlink()
    assert found(".") == ["out/a.png"]


def test_a_table_of_other_inputs_takes_a_free_name(here):
    def table(*sources):
        path = plan_output(sources, Path("out"), "measurements.csv")
        with made_from(*sources):
            write_bytes(path, b"")
        return path.name

    names = [table("wool"), table("silk"), table("wool"), table("wool", "silk"), table("silk", "wool")]
    assert names == [f"measurements{end}.csv" for end in ("", "-2", "", "-3", "-3")]


def test_a_damaged_record_costs_no_file(here):
    here("a.jpg")
    shout(["a.jpg"], "out")
    Path("out/.muslin-results").write_bytes(b'[1]\n\xff\n{"version": 1}')
    assert shout(["a.jpg"], "out") == ["out/a-2.png"]


def test_linked_subfolders_are_read_once_and_loops_end(here):
    here("shop/real/a.png", "elsewhere/b.png")
    for name, target in {"alias": "real", "linked": "../elsewhere", "up": "..", "loop": "loop"}.items():
        Path("shop", name).symlink_to(target)
    Path("shop/self.png").symlink_to("self.png")
    assert found("shop") == ["shop/linked/b.png", "shop/real/a.png", "shop/self.png"]
    lines = process_files(lambda source, target: write_bytes(target, source.read_bytes()), ["shop"])
    assert ["error" in line for line in lines] == [False, False, True]


def test_files_of_a_kind_that_is_not_read_are_counted(here, caplog):
    here("shop/a.png", "shop/b.psd", "shop/c.CR2", "shop/products.csv")
    with caplog.at_level(logging.INFO):
        found("shop")
    assert caplog.messages == ["shop: passed over 2 files such as b.psd, of a kind that is not read."]
