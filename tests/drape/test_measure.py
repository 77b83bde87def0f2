import csv
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import muslin
from muslin import MuslinError, Tester
from muslin.drape import polygon
from muslin.drape.measure import summarise
from muslin.drape.mesh import ring_mesh, write_mesh
from muslin.drape.outline.silhouette import Silhouette
from muslin.drape.simulate import simulate
from muslin.drape.stiffness import bending_length_mm
from muslin.pictures import read_rgb, write_picture

ANGLES = np.linspace(0, 2 * np.pi, 1440, endpoint=False)


def wavy(nodes=6, mean=120, depth=12):
    return mean + depth * np.cos(nodes * ANGLES)


def picture(radii, mm_per_pixel=1.0):
    side = round(340 / mm_per_pixel)
    cover = polygon.coverage(polygon.from_radii(radii) / mm_per_pixel + side / 2, (side, side))
    return np.rint(255 - 255 * cover).astype(np.uint8)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_indicator_of_a_cosine_hem_is_as_worked_by_hand():
    found = muslin.measure(picture(wavy()), Tester(mm_per_pixel=1))
    assert found.drape_coefficient == pytest.approx((120**2 + 72 - 90**2) / (150**2 - 90**2), abs=0.001)
    assert (found.nodes, found.node_angle_deg) == (6, 60)
    assert found.node_amplitude_mm == pytest.approx(12, abs=0.1)
    assert found.node_amplitude_ratio == pytest.approx(0.1, abs=0.001)
    assert found.fold_depth_index == pytest.approx(24 / 60, abs=0.004)
    assert found.drape_distance_ratio == pytest.approx(30 / 60, abs=0.002)
    assert found.node_amplitude_unevenness < 0.01 and found.node_angle_unevenness < 0.02
    assert found.fourier == pytest.approx([0.1 * (order == 6) for order in range(1, 17)], abs=0.001)


def test_uneven_nodes_show_in_their_unevenness():
    radii = np.full(1440, 110.0)
    for degrees, height in ((0, 30), (60, 10), (180, 30), (240, 10)):
        radii += height * np.exp(60 * (np.cos(ANGLES - np.radians(degrees)) - 1))
    found = muslin.measure(Silhouette.from_radii(radii))
    assert found.nodes == 4
    assert found.node_angle_unevenness == pytest.approx(np.std([60, 120, 60, 120], ddof=1) / 90, abs=0.005)
    assert found.node_amplitude_unevenness == pytest.approx(np.std([15, 5, 15, 5], ddof=1) / 10, abs=0.005)


def test_a_flat_specimen_has_no_nodes_and_only_a_least_bending_length():
    found = muslin.measure(picture(wavy(mean=150, depth=0), 2) > 127, Tester(mm_per_pixel=2))
    assert (found.nodes, found.node_angle_deg, found.fold_depth_index) == (0, None, 0)
    assert found.circularity == pytest.approx(1, abs=0.005)
    assert found.bending_length_low_mm > 25
    assert found.bending_length_mm is found.bending_length_high_mm is None


@given(st.integers(0, 1439), st.booleans(), st.floats(0.6, 2), st.integers(0, 99), st.integers(4, 12))
def test_indicators_ignore_rotation_mirror_scale_and_place(turn, mirror, mm_per_pixel, shift, nodes):
    radii = wavy(nodes, depth=9) + 3 * np.sin(2 * ANGLES) + 2 * np.cos(3 * ANGLES + 1)
    first = muslin.measure(picture(radii), Tester(mm_per_pixel=1))
    moved = picture(np.roll(radii[::-1] if mirror else radii, turn), mm_per_pixel)
    second = muslin.measure(np.pad(moved, (shift, 0), constant_values=255), Tester(mm_per_pixel=mm_per_pixel))
    assert second.nodes == first.nodes == nodes
    for name in ("drape_coefficient", "drape_distance_ratio", "fourier"):
        assert getattr(second, name) == pytest.approx(getattr(first, name), abs=0.003)
    for name in ("fold_depth_index", "node_amplitude_unevenness", "node_angle_unevenness", "circularity"):
        assert getattr(second, name) == pytest.approx(getattr(first, name), abs=0.025)


def test_without_a_scale_only_what_needs_none_is_reported():
    line = muslin.measure(picture(wavy())).as_line()
    assert line["nodes"] == 6 and line["node_amplitude_ratio"] == pytest.approx(0.1, abs=0.001)
    assert {key for key in line if key.endswith("_mm") and line[key]} == {"specimen_mm", "disk_mm"}
    assert line["drape_coefficient"] is None
    assert "`mm_per_pixel`" in line["note"]


def test_a_mesh_brings_its_own_scale(tmp_path):
    rings = [
        np.column_stack([polygon.from_radii(r), np.full(1440, z)])
        for r, z in ((wavy(depth=0, mean=90), 0), (wavy(), -45))
    ]
    write_mesh(tmp_path / "drape.glb", ring_mesh(np.array(rings)))
    found = muslin.measure(tmp_path / "drape.glb", Tester(mm_per_pixel=7))
    assert found.drape_coefficient == pytest.approx(0.4425, abs=0.002)
    assert (found.nodes, found.mm_per_pixel, found.note) == (6, None, None)
    with pytest.raises(MuslinError, match="larger than the 200 mm specimen"):
        muslin.measure(ring_mesh(np.array(rings)), Tester(200, 180))


@pytest.mark.parametrize(
    ("tester", "length"), [(Tester(), 12), (Tester(), 26), (Tester(240, 120), 17), (Tester(500, 300), 30)]
)
def test_the_bending_length_of_a_simulated_fabric_is_recovered(tester, length):
    found = muslin.measure(simulate(length, tester, seed=5), tester)
    assert found.bending_length_mm == pytest.approx(length, rel=0.12)
    assert found.bending_length_low_mm < found.bending_length_mm < found.bending_length_high_mm


@pytest.mark.parametrize("name", ["cusick", "cusick-limp", "cusick-stiff", "small"])
def test_a_wider_shadow_always_means_a_stiffer_fabric(name):
    lengths = [bending_length_mm(value, Tester.named(name))[0] for value in np.linspace(0.11, 0.97, 50)]
    assert np.all(np.diff(lengths) > 0)


def test_a_tester_unlike_the_simulated_ones_gets_no_bending_length():
    assert bending_length_mm(0.5, Tester(300, 30)) == (None, None, None)


def test_a_summary_has_the_mean_and_the_sample_deviation():
    summary = summarise(muslin.measure(Silhouette.from_radii(wavy(nodes))) for nodes in (5, 7, 9))
    assert (summary["captures"], summary["nodes_mean"], summary["nodes_sd"]) == (3, 7, 2)


def test_the_command_measures_a_folder_and_goes_on_past_a_bad_file(cli, tmp_path):
    for name, nodes in (("=wool/a.png", 5), ("=wool/b.JPG", 7), ("silk/a.png", 9)):
        write_picture(tmp_path / "lab" / name, picture(wavy(nodes)))
    write_picture(tmp_path / "lab/silk/b.png", picture(wavy())[:, :280])
    write_picture(tmp_path / "lab/disk.png", picture(wavy(mean=90, depth=0)))
    run = cli("measure", "lab", "--disk-picture", "lab/disk.png", "--json", "--annotate")
    assert run.code == 1
    assert [line.get("nodes") for line in run.lines] == [5, 7, 9, None]
    assert run.lines[0]["drape_coefficient"] == pytest.approx(0.4425, abs=0.002)
    assert "touches the picture's edge" in run.lines[3]["error"]
    captures = rows(tmp_path / "muslin-out/measurements.csv")
    assert float(captures[2]["fourier_9"]) == pytest.approx(0.1, abs=0.002) and captures[3]["error"]
    wool, silk = rows(tmp_path / "muslin-out/measurements-by-fabric.csv")
    assert (wool["fabric"], wool["nodes_mean"], silk["nodes_sd"]) == ("'=wool", "6.0", "")
    drawn = read_rgb(tmp_path / run.lines[2]["output"])
    node_marks = cv2.connectedComponentsWithStats(cv2.inRange(drawn, (200, 30, 90), (200, 30, 90)))[2]
    assert np.sum(node_marks[1:, cv2.CC_STAT_AREA] > 50) == 9


@pytest.mark.parametrize(
    "arguments",
    [
        ("--disk", "400"),
        ("--tester", "huge"),
        ("--mm-per-pixel", "1", "--disk-picture", "a.png"),
        ("-o", "a.png"),
    ],
)
def test_wrong_usage_exits_2(cli, tmp_path, arguments):
    write_picture(tmp_path / "a.png", picture(wavy()))
    assert cli("measure", "a.png", *arguments).code == 2


def test_the_manual_s_example_runs(tmp_path, monkeypatch, capsys):
    for nodes in (5, 7):
        write_picture(tmp_path / "captures" / "wool" / f"{nodes}.jpg", picture(wavy(nodes), 1.4))
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "drapes.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert float(capsys.readouterr().out.split()[-1]) == 6


def test_real_meshes_and_their_silhouettes_agree(data):
    for mesh in sorted((data / "cusick" / "meshes").rglob("*.obj"))[::8]:
        photo = data / "cusick" / "silhouettes" / mesh.parent.name / f"{mesh.stem}.jpg"
        from_photo = muslin.measure(photo, Tester(mm_per_pixel=1.396))
        assert muslin.measure(mesh).drape_coefficient == pytest.approx(from_photo.drape_coefficient, abs=0.03)
