import re
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import muslin
from muslin.drape.camera import length, moved, project
from muslin.drape.scan import VirtualRig
from muslin.drape.scan.corners import find_corners
from muslin.drape.scan.printing import _page, target_pdf
from muslin.drape.scan.target import FLAT, T_FACES, Target
from muslin.drape.scan.virtual import write_shot
from muslin.pictures import read_native, write_picture

SMALL = VirtualRig(colour_size=(640, 480), depth_size=(320, 240))
HEM = np.array([[130, 0, -40], [-130, 0, -40], [0, 130, -40], [0, -130, -40.0]])


def worst_error_mm(rig, truth):
    """How far from the first camera's points another camera's land, around the hem."""
    first = truth.cameras["cam1"].pose
    slips = [first @ c.pose @ np.linalg.inv(truth.cameras[name].pose) for name, c in rig.cameras.items()]
    return max(length(moved(HEM, slip) - HEM).mean() for slip in slips)


def write_shots(folder, shots, virtual=SMALL):
    virtual.write_intrinsics(folder)
    for number, frames in enumerate(shots, 1):
        write_shot(folder / f"shot-{number}", frames)
    return folder


@pytest.fixture(scope="module")
def clean_boards(tmp_path_factory):
    return write_shots(tmp_path_factory.mktemp("boards"), SMALL.board_shots(Target(9, 6, 30)))


@pytest.fixture
def boards(clean_boards, tmp_path):
    return shutil.copytree(clean_boards, tmp_path / "boards")


def test_opencvs_stereo_sample_gives_opencvs_focal_length(data):
    cameras = muslin.calibrate(data / "chessboard", (9, 6), 25).cameras
    assert list(cameras) == ["left", "right"]
    assert cameras["left"].lenses[0].fx == pytest.approx(535.9, rel=0.01)
    assert cameras["left"].error_px < 0.45
    assert cameras["right"].pose[0, 3] == pytest.approx(3.34 * 25, rel=0.02)


def test_real_cameras_fuse_as_well_as_with_their_owners_transforms(data):
    benchmark = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "calibrate.py"))
    ours, theirs = np.array([row[2:] for row in benchmark["rig_gaps"](data)]).T
    assert ours.mean() < theirs.mean()
    assert (ours < theirs + 0.05).all()


def test_real_shots_of_two_sizes_calibrate_together(data):
    pose = muslin.calibrate(data / "rig", (9, 6), 50).cameras["right-bottom"].pose
    assert pose[:3, 3] == pytest.approx((982, 910, -24), abs=8)


def test_the_t_places_opposite_cameras_although_it_is_glued_askew(rig, virtual):
    assert worst_error_mm(rig, virtual.truth) < 0.4
    assert all(camera.error_px < 0.3 and 1 < camera.error_mm < 2.5 for camera in rig.cameras.values())


def test_one_shot_of_the_t_is_enough(studio, virtual, tmp_path):
    folder = shutil.copytree(studio / "calibration" / "shot-1", tmp_path / "one")
    virtual.write_intrinsics(folder)
    assert worst_error_mm(muslin.calibrate(folder, (9, 6), 25), virtual.truth) < 2


def test_the_t_gives_the_intrinsics_too(studio, virtual, tmp_path):
    ignore = shutil.ignore_patterns("*.csv")
    rig = muslin.calibrate(shutil.copytree(studio / "calibration", tmp_path / "t", ignore=ignore), (9, 6), 25)
    for name, camera in rig.cameras.items():
        assert camera.lenses[0].fx == pytest.approx(virtual.truth.cameras[name].lenses[0].fx, rel=0.01)


def test_a_flat_board_shown_to_neighbours_closes_the_ring(clean_boards):
    assert worst_error_mm(muslin.calibrate(clean_boards, (9, 6), 30), SMALL.truth) < 0.6


def mount_upside_down(folder, virtual, name):
    """Returns the true rig after the camera is turned over."""
    for path in folder.glob(f"*/{name}-*"):
        write_picture(path, read_native(path)[::-1, ::-1])
    turned, camera = replace(virtual), virtual.truth.cameras[name]
    (lens,) = camera.lenses
    lens = replace(lens, cx=lens.width - 1 - lens.cx, cy=lens.height - 1 - lens.cy)
    turned.truth.cameras[name] = replace(camera, pose=camera.pose @ np.diag([-1, -1, 1, 1]), lenses=(lens,))
    turned.write_intrinsics(folder)
    return turned.truth


@pytest.mark.parametrize("board", [(9, 6), (8, 6)])
def test_a_half_turn_is_settled_for_a_camera_that_is_upside_down(board, tmp_path):
    write_shots(tmp_path, SMALL.board_shots(Target(*board, 30)))
    truth = mount_upside_down(tmp_path, SMALL, "cam2")
    assert worst_error_mm(muslin.calibrate(tmp_path, board, 30), truth) < 0.6


def test_one_shot_of_a_symmetric_board_is_refused(tmp_path):
    frames = next(SMALL.board_shots(Target(8, 6, 30)))
    write_shots(tmp_path, [{name: frames[name] for name in ("cam1", "cam2")}])
    table = tmp_path / "intrinsics.csv"
    table.write_bytes(b"".join(table.read_bytes().splitlines(keepends=True)[:3]))
    with pytest.raises(muslin.MuslinError, match="half turn, so camera cam2"):
        muslin.calibrate(tmp_path, (8, 6), 30)


def remove(folder, *patterns):
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        path.unlink()


def borrow(folder, pattern, old, new):
    for path in folder.glob(pattern):
        shutil.copy(path, folder / path.relative_to(folder).as_posix().replace(old, new))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: remove(folder, "shot-[3478]/*"), "camera cam3 or cam4 and also to cam1 or cam2"),
        (lambda folder: remove(folder, "shot-[3-6]/cam3*"), "camera cam3 has no colour picture that shows"),
        (lambda folder: remove(folder, "*/cam4*"), "camera cam4 is in intrinsics.csv but has no picture"),
        (lambda folder: remove(folder, "*.csv", "shot-[1357]/*"), "camera cam1: its intrinsics need 3 views"),
        (
            lambda folder: borrow(folder, "shot-3/cam3*", "shot-3", "shot-4"),
            "camera cam[23] is .* in shot shot-4",
        ),
    ],
)
def test_a_rig_that_cannot_be_determined_names_the_camera(boards, spoil, message):
    spoil(boards)
    with pytest.raises(muslin.MuslinError, match=message):
        muslin.calibrate(boards, (9, 6), 30)


def test_a_wrong_square_or_board_is_caught(clean_boards, tmp_path):
    with pytest.raises(muslin.MuslinError, match=r"1.2 times as far away .* `square`"):
        muslin.calibrate(clean_boards, (9, 6), 25)
    with pytest.raises(muslin.MuslinError, match="no picture shows a board of 8x5"):
        muslin.calibrate(clean_boards / "shot-1", (8, 5), 30)


def test_a_folder_for_each_camera_gives_the_same_rig(clean_boards, tmp_path):
    for path in clean_boards.glob("*/*"):
        camera, role = path.stem.split("-")
        (tmp_path / camera).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / camera / f"{role.upper()}_{path.parent.name[-1]}{path.suffix}")
    shutil.copy(clean_boards / "intrinsics.csv", tmp_path / "Intrinsics.CSV")
    assert worst_error_mm(muslin.calibrate(tmp_path, (9, 6), 30), SMALL.truth) < 0.6


def test_projection_is_opencvs(virtual):
    lens = replace(virtual.truth.cameras["cam1"].lenses[0], distortion=(-0.2, 0.1, 0.002, -0.001, 0.02))
    points = np.random.default_rng(0).normal((0, 0, 600), 70, (50, 3))
    pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), lens.matrix, np.array(lens.distortion))[0]
    assert project(points, lens.numbers) == pytest.approx(pixels.reshape(-1, 2))
    assert lens.rays(pixels.reshape(-1, 2)) == pytest.approx(points / points[:, 2:], abs=1e-4)


def test_the_printed_target_is_five_a4_pages():
    boxes = re.findall(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+) \]", target_pdf(Target(9, 6, 25)))
    assert np.array(boxes, float) * 25.4 / 72 == pytest.approx(np.tile((297, 210), (5, 1)), abs=0.1)


@pytest.mark.parametrize("face", [FLAT, *T_FACES])
def test_each_printed_page_is_its_face_at_true_scale(face):
    target = Target(9, 6, 25)
    page = _page(target, face, np.array((297, 210)), 9.6).convert("L").reduce(3)
    index, pixels = find_corners(np.asarray(page), target)[face]
    assert pixels / 3.2 - target.corners[index, :2] == pytest.approx(
        # A fifth of a pixel: before 4.14, OpenCV puts ChArUco corners half a pixel off.
        np.tile(np.array([23.5, 17.5]) - 0.5 / 3.2, (len(index), 1)),
        abs=0.2 / 3.2,
    )
