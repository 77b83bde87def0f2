import json
import struct
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muslin import MuslinError, UsageError
from muslin.drape.camera import project
from muslin.drape.scan import Rig
from muslin.drape.scan.clouds import read_cloud
from muslin.drape.scan.depth import parse_depth_unit, read_depth
from muslin.drape.scan.folder import find_shots, given_lenses
from muslin.drape.scan.rig import Camera

STORED_RIG = Path(__file__).with_name("rig-v1.json")
POINTS = np.array([[1.5, -2, 600], [1.5, -2, 600], [1.5, 4, 610.25]], "<f4")
PCD = "# .PCD v0.7\nFIELDS rgb x y z\nSIZE 4 4 4 4\nTYPE U F F F\nCOUNT 1 1 1 1\nWIDTH 3\nHEIGHT 1\nDATA {}\n"
PLY = (
    "ply\nformat ascii 1.0\nelement vertex 3\n"
    + "".join(f"property float {a}\n" for a in "xyz")
    + "end_header\n"
)
ROWS = "1.5 -2 600\n1.5 -2 600\n1.5 4 610.25\n"
# One zero and a copy of 11 from 1 back; one x and a copy of 8 from 4 back; the rest as it is.
LZF = b"\0\0\xe0\x02\0\x03" + POINTS[0, 0].tobytes() + b"\xc0\x03\x17" + POINTS.T[1:].tobytes()
CLOUDS = {
    "text.pcd": (PCD.format("ascii") + "".join(f"7 {row}\n" for row in ROWS.splitlines())).encode(),
    "binary.pcd": PCD.format("binary").encode() + np.pad(POINTS, ((0, 0), (1, 0))).tobytes(),
    "packed.pcd": PCD.format("binary_compressed").encode() + struct.pack("<II", len(LZF), 48) + LZF,
    "text.ply": (PLY + ROWS).encode(),
    "plain.xyz": (ROWS + "nan nan nan\n0 0 0\n").encode(),
    "counted.xyz": f"3\n{ROWS}".replace("\n", " 255 0 0\r\n").replace("3 255 0 0", "3").encode(),
    "commas.xyz": f"\ufeffx y z\n{ROWS}".replace(" ", ",").encode(),
    "decimal-commas.XYZ": ROWS.replace(".", ",").replace(" ", ";").encode(),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_each_kind_of_cloud_gives_its_points(name, tmp_path):
    (tmp_path / name).write_bytes(CLOUDS[name])
    assert read_cloud(tmp_path / name).tolist() == POINTS.tolist()


@pytest.mark.parametrize("name", ["text.pcd", "binary.pcd", "packed.pcd", "text.ply"])
def test_a_cut_off_cloud_is_refused(name, tmp_path):
    (tmp_path / name).write_bytes(CLOUDS[name][:-13])
    with pytest.raises(MuslinError, match="cut off"):
        read_cloud(tmp_path / name)


@settings(max_examples=300)
@given(
    st.sampled_from([*CLOUDS, "rig.json"]),
    st.floats(0, 1),
    st.integers(0, 9),
    st.text('0189-.e \n[{"x', max_size=9),
)
def test_a_damaged_file_opens_or_gives_a_message(tmp_path_factory, name, place, cut, pasted):
    content = CLOUDS.get(name) or STORED_RIG.read_bytes()
    at, path = int(place * len(content)), tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[:at] + pasted.encode() + content[at + cut :])
    with suppress(MuslinError):
        numbers = read_cloud(path) if name in CLOUDS else [c.pose for c in Rig.load(path).cameras.values()]
        assert np.isfinite(numbers).all()


def test_a_stored_rig_of_version_1_opens_and_is_written_the_same(tmp_path):
    rig = Rig.load(STORED_RIG)
    assert list(rig.cameras) == ["front", "side"]
    assert rig.cameras["side"].pose[:3, 3].tolist() == [600, 0, 600]
    assert rig.cameras["side"].lenses[0].fx == 580
    rig.save(tmp_path / "rig.json")
    assert json.loads((tmp_path / "rig.json").read_text()) == json.loads(STORED_RIG.read_text())


def test_a_later_rig_file_asks_for_an_upgrade(tmp_path):
    (tmp_path / "rig.json").write_text('{"format": "muslin-rig", "format_version": 3}')
    with pytest.raises(MuslinError, match="Upgrade"):
        Rig.load(tmp_path / "rig.json")


def test_depth_units():
    assert [parse_depth_unit(unit) for unit in ("mm", "M", "0.1mm", "0.001 m", 0.25)] == [
        1,
        1000,
        0.1,
        1,
        0.25,
    ]
    for unit in ("inch", "0", "-1mm", "nan"):
        with pytest.raises(UsageError):
            parse_depth_unit(unit)


def test_a_pickled_array_is_not_unpickled(tmp_path):
    np.save(tmp_path / "a-depth.npy", np.array([[{}]], object))
    with pytest.raises(MuslinError, match="array of numbers"):
        read_depth(tmp_path / "a-depth.npy")


@pytest.mark.parametrize(
    ("files", "shots"),
    [
        ("a-b-color.jpg a-b-depth.png c_RGB.png screenshot.png", {"top": ["a-b", "c"]}),
        ("left01.jpg right01.jpg left02.jpg", {"01": ["left", "right"], "02": ["left"]}),
        ("left/1.jpg right/1.jpg", {"1": ["left", "right"]}),
        ("wool/1/a/depth.png wool/1/b/depth.png wool/2/a.pcd", {"wool/1": ["a", "b"], "wool/2": ["a"]}),
        ("cam1-depth-07.png cam2-depth-07.png", {"07": ["cam1", "cam2"]}),
    ],
)
def test_folder_layouts(files, shots, tmp_path):
    for name in files.split():
        (tmp_path / "top" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "top" / name).touch()
    assert {shot.name: list(shot.files) for shot in find_shots(tmp_path / "top")} == shots


def test_intrinsics_as_a_spreadsheet_saves_them(tmp_path):
    (tmp_path / "a-color.png").touch()
    table = tmp_path / "intrinsics.csv"
    table.write_text(
        "Our rig\n\nCamera;Width;Height;FX;FY;CX;CY;k1\nA;640;480;465,636;465,500;320;240;-0,100\n"
    )
    (shot,) = find_shots(tmp_path)
    assert given_lenses(shot)["a"][0].numbers[:5].tolist() == [465.636, 465.5, 320, 240, -0.1]
    table.write_text("camera,width,height,fx,fy,cx,cy\na,640,480,0.73,0.97,0.5,0.5\n")
    with pytest.raises(MuslinError, match=r"intrinsics\.csv: line 2 .* in pixels"):
        given_lenses(shot)


def lenses_from(folder, columns, *rows):
    (folder / "a-color.png").touch()
    lines = [f"camera,width,height,fx,fy,cx,cy,{columns}", *rows]
    (folder / "intrinsics.csv").write_text("\n".join(lines))
    return given_lenses(find_shots(folder)[0])


def test_an_azure_kinect_s_rational_lens_puts_points_where_opencv_does(tmp_path):
    terms = {"k1": 3.13, "k2": 2.32, "k3": 0.13, "k4": 3.46, "k5": 3.35, "k6": 0.66, "p2": -5e-5, "p1": 8e-5}
    row = "a,640,576,504,504,332,326," + ",".join(map(str, terms.values())) + ",0"
    (lens,) = lenses_from(tmp_path, ",".join(terms) + ",codx", row)["a"]
    points = np.array([[150.0, 0, 600], [-400, 330, 600]])
    in_order = np.array([terms[name] for name in ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")])
    pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), lens.matrix, in_order)[0][:, 0]
    assert project(points, lens.numbers) == pytest.approx(pixels)
    assert lens.rays(pixels) * 600 == pytest.approx(points, abs=0.01)
    Rig({"a": Camera(np.eye(4), (lens,))}).save(tmp_path / "rig.json")
    assert Rig.load(tmp_path / "rig.json").cameras["a"].lenses == (lens,)


def test_a_realsense_s_listed_terms_give_its_own_projection(tmp_path):
    row = 'a,1280,720,640,640,640,360,Inverse Brown Conrady,"[-0.056, 0.066, -0.0007, 0.0009, -0.021]"'
    (lens,) = lenses_from(tmp_path, "model,coeffs", row)["a"]
    # librealsense applies the tangential terms to the point that the radial ones give.
    x, y, r2 = 0.8, 0.5, 0.89
    x, y = np.array([x, y]) * (1 - 0.056 * r2 + 0.066 * r2**2 - 0.021 * r2**3)
    theirs = (x - 0.0014 * x * y + 0.0009 * (r2 + 2 * x * x), y + 0.0018 * x * y - 0.0007 * (r2 + 2 * y * y))
    pixel = project(np.array([[0.8, 0.5, 1]]), lens.numbers)[0]
    assert pixel == pytest.approx(np.multiply(theirs, 640) + (640, 360), abs=0.05)


@pytest.mark.parametrize(
    ("columns", "cells", "cause"),
    [
        ("model,k1", "KANNALA_BRANDT4,0.1", "fisheye"),
        ("k1,k2,k3,k4", "0.1,0.2,0.1,0.01", "fisheye"),
        ("k1,s1", "0.1,0.01", "s1 is no term"),
        ("coeff0,coeff1", "0.1,0.01", "coeff0 is no term"),
        ("coeffs", "0.1 0.2", "not 4, 5 or 8"),
    ],
)
def test_a_lens_model_that_is_not_read_is_refused(tmp_path, columns, cells, cause):
    with pytest.raises(MuslinError, match=cause):
        lenses_from(tmp_path, columns, f"a,640,480,500,500,320,240,{cells}")


def test_a_row_of_totals_is_no_camera(tmp_path):
    rows = (
        "a,640,480,500,500,320,240,0",
        "b,640,480,500,500,320,240,0",
        "Total,1280,960,1000,1000,640,480,0",
    )
    assert list(lenses_from(tmp_path, "k1", *rows)) == ["a", "b"]
