import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.slow
def test_the_manuals_trial_run_works(cli, tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "scanning.md").read_text(encoding="utf-8")
    commands = manual.split("```sh\n")[1].split("```")[0].splitlines()
    runs = {words[1]: cli(*words[1:], "--json") for words in map(shlex.split, commands)}
    assert [(run.code, run.err) for run in runs.values() if run.code] == []
    assert runs["virtual-rig"].lines[0]["surface_error_mm"] < 1
    cameras = runs["calibrate"].lines[0]["cameras"]
    assert cameras["cam1"] == np.eye(4).tolist()
    assert np.linalg.norm(np.array(cameras["cam3"])[:3, 3]) == pytest.approx(2 * 600 * 0.819, abs=40)
    assert runs["scan"].lines[0]["seen"] > 0.95
    assert 0.2 < runs["measure"].lines[0]["drape_coefficient"] < 0.9
    assert cli("virtual-rig", "drapes", "-o", "trial", "--cameras", 3).code == 2, (
        "it would mix two rigs' files"
    )


def test_one_bad_drape_does_not_stop_the_others(cli, studio, clean_shot, tmp_path):
    for name in ("silk/no.1", "silk/no.2"):
        shutil.copytree(clean_shot, tmp_path / "lab" / name)
    (tmp_path / "lab/silk/no.1/cam4-depth.png").unlink()
    run = cli("scan", "lab", "--rig", studio / "rig.json", "--json", "--cloud")
    assert run.code == 1
    assert "camera cam4 is missing" in run.lines[0]["error"]
    assert Path(run.lines[1]["output"]) == Path("muslin-out/silk/no.2.ply")
    assert (tmp_path / "muslin-out/silk/no.2.pcd").is_file()


def test_wrong_calls_exit_2_and_overwrite_nothing(cli, studio, shot, tmp_path):
    (shot / "cam1.ply").write_text("kept")
    for arguments in (
        ("scan", shot),
        ("scan", shot, "--rig", shot / "cam1-depth.png"),
        ("scan", shot, "--rig", studio / "rig.json", "-o", shot / "cam1.ply"),
        ("calibrate", shot, "--board", "9", "--square", 25),
        ("calibrate", shot, "--board", "9x6", "--square", 25, "-o", shot / "cam1.ply"),
    ):
        assert cli(*arguments).code == 2, arguments
    assert (shot / "cam1.ply").read_text() == "kept"


def test_the_target_is_printed_without_a_folder(cli, tmp_path):
    assert cli("calibrate", "--board", "9x6", "--square", 25, "--print-target", "t.pdf").code == 0
    assert (tmp_path / "t.pdf").read_bytes().startswith(b"%PDF")
