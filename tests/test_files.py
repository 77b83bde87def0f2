from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muslin import UsageError
from muslin.files import (
    PICTURE_OUTPUT_SUFFIXES,
    PICTURE_SUFFIXES,
    Input,
    atomic_path,
    companion,
    find_inputs,
    plan_outputs,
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
