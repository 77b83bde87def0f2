"""Every command that writes a result for each picture keeps the user's own files."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from muslin.cli import app
from muslin.demo import drawn_silhouette
from muslin.demo.figure import dressed_figure
from muslin.model.runtime import SHIPPED
from muslin.pictures import write_picture


@pytest.fixture(
    params=[
        (["flatten", "--size=96x128"], dressed_figure),
        (["fill"], drawn_silhouette),
        (["translate", f"--model={SHIPPED / 'fill.onnx'}"], drawn_silhouette),
    ],
    ids=lambda case: case[0][0],
)
def run(request, tmp_path, monkeypatch):
    """Runs the command beside wool/a.jpg and silk/a.jpg, and gives the names of its results."""
    command, draw = request.param
    monkeypatch.chdir(tmp_path)
    for folder in ("wool", "silk"):
        write_picture(f"{folder}/a.jpg", draw())

    def names(*arguments):
        done = CliRunner().invoke(app, [*command, *arguments, "--json"], catch_exceptions=False)
        lines = map(json.loads, done.stdout.splitlines())
        return [Path(line["output"]).name if "output" in line else "error" for line in lines]

    return names


def test_a_result_replaces_only_the_earlier_one_of_its_own_input(run):
    Path("wool/a.png").write_text("precious")
    assert run("wool/a.jpg", "-o", "wool") == ["a-2.png"]
    assert Path("wool/a.png").read_text() == "precious"
    assert [run(folder) for folder in ("wool/a.jpg", "silk", "wool/a.jpg")] == [
        ["a.png"],
        ["a-2.png"],
        ["a.png"],
    ]


def test_a_folder_that_takes_its_own_results_does_not_grow(run):
    Path("wool/loop.jpg").symlink_to("loop.jpg")
    assert run("wool", "-o", "wool") == run("wool", "-o", "wool") == ["a.png", "error"]
    assert sorted(path.name for path in Path("wool").glob("[!.]*")) == ["a.jpg", "a.png", "loop.jpg"]
