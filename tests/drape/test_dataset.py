import json
import shutil
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from muslin.drape import dataset as module
from muslin.drape.dataset import Design, make_dataset, read_dataset
from muslin.drape.render import render
from muslin.drape.tester import CUSICK
from muslin.errors import UsageError
from muslin.pairs import find_pairs
from muslin.pictures import read_grey

SMALL = Design(CUSICK, fabrics=3, drapes=2, turns=1, size=(96, 96))
STORED = Path(__file__).parent / "stored" / "dataset-1"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def planned(design):
    drapes = module._simulated(module._fabrics(design), design)
    return [pair for own in module._pairs(drapes, design) for pair in own]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return make_dataset(tmp_path_factory.mktemp("made"), SMALL, workers=1)


def test_the_papers_split_has_the_papers_counts_and_its_leak():
    pairs = planned(Design(split="paper"))
    assert Counter(pair.split for pair in pairs) == {"train": 12240, "val": 1530, "test": 1530}
    trained = {pair.mesh for pair in pairs if pair.split == "train"}
    assert np.mean([pair.mesh in trained for pair in pairs if pair.split == "test"]) > 0.9


def test_the_default_split_keeps_each_fabric_on_one_side():
    pairs = planned(Design())
    assert len({pair.name for pair in pairs}) == 15300
    assert Counter(split for _, split in {(p.fabric, p.split) for p in pairs}) == {
        "train": 41,
        "val": 5,
        "test": 5,
    }


def test_pictures_show_the_stored_mesh_and_train_finds_them(made):
    assert read_dataset(made.folder) == made
    for pair in made.pairs:
        shaded = read_grey(made.folder / pair.picture("shaded"))
        assert np.abs(shaded.astype(int) - render(made.mesh(pair), made.tester, made.size)).mean() < 0.05
        assert np.array_equal(read_grey(made.folder / pair.picture("silhouettes")) == 255, shaded > 0)
    assert len(find_pairs(made.folder, "train").pairs) == 4


def test_a_killed_run_is_finished_by_the_same_command(made, cli, tmp_path):
    arguments = ["dataset", "--tester", "300/180", "--fabrics", "3", "--drapes", "2", "--turns", "1"]
    arguments += ["--size", "96x96", "--workers", "1", "-o", "set", "--json"]
    with subprocess.Popen([sys.executable, "-m", "muslin", *arguments], cwd=tmp_path) as process:
        while process.poll() is None and not any(tmp_path.glob("set/*/silhouettes/*/*.png")):
            time.sleep(0.005)
        process.kill()
    with pytest.raises(UsageError, match="not finished"):
        read_dataset(tmp_path / "set")
    first = next(tmp_path.glob("set/meshes/*/*.ply"))
    assert cli(*arguments).lines[0]["train"] == 4
    assert first.exists() and contents(tmp_path / "set") == contents(made.folder)


def test_more_drapes_extend_a_set_and_other_changes_are_refused(made, tmp_path):
    make_dataset(tmp_path, replace(SMALL, drapes=1), workers=1)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.ply")}
    make_dataset(tmp_path, SMALL, workers=1)
    assert contents(tmp_path) == contents(made.folder)
    assert all(path.stat().st_mtime_ns == when for path, when in written.items())
    with pytest.raises(UsageError, match="other seed"):
        make_dataset(tmp_path, replace(SMALL, seed=1))
    with pytest.raises(UsageError, match="other files"):
        make_dataset(tmp_path / "meshes", SMALL)


def test_own_meshes_are_split_by_folder_and_a_bad_one_is_reported(made, cli, tmp_path):
    shutil.copytree(made.folder / "meshes", tmp_path / "scans")
    (tmp_path / "scans/fabric-3/broken.obj").write_text("nothing")
    assert cli("dataset", "scans", "-o", "set").code == 2
    run = cli("dataset", "scans", "--tester", "300/180", "--turns", 0, "-o", "set", "--json")
    assert run.code == 1 and run.lines[0]["input"].endswith("broken.obj")
    own = read_dataset(tmp_path / "set")
    assert not own.simulated
    assert {(p.fabric, p.split) for p in own.pairs} == {(p.fabric, p.split) for p in made.pairs}


def test_a_stored_set_of_format_1_opens():
    stored = read_dataset(STORED)
    assert (stored.tester.disk_mm, stored.size, len(stored.pairs)) == (180, (32, 32), 3)
    for pair in stored.pairs:
        assert np.array_equal(
            render(stored.mesh(pair), stored.tester, stored.size), read_grey(STORED / pair.picture("shaded"))
        )


def test_later_formats_and_paths_out_of_the_folder_are_refused(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "set")
    (folder / "drapes.csv").write_text("name,split,fabric,mesh,turn_degrees\na,train,a,../a.ply,0\n")
    with pytest.raises(UsageError, match="outside"):
        read_dataset(folder)
    (folder / "tester.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UsageError, match="later Muslin"):
        read_dataset(folder)
