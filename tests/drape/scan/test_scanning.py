import shutil
from dataclasses import replace

import numpy as np
import pytest
import trimesh

import muslin
from muslin.drape.camera import length, pose_of, ray_grid
from muslin.drape.mesh import Mesh, read_mesh, ring_mesh, write_mesh
from muslin.drape.scan import Rig
from muslin.drape.scan.clouds import write_cloud
from muslin.drape.scan.trial import as_shown, surface_error_mm, try_drape
from muslin.drape.scan.virtual import write_shot
from muslin.pictures import read_native, write_picture

ANGLES = np.linspace(0, 2 * np.pi, 240, endpoint=False)


def cone(slope_degrees, overhang_mm=60.0):
    run, fall = np.cos(np.radians(slope_degrees)), np.sin(np.radians(slope_degrees))
    along = np.linspace(0, 1, 8)[:, None] * overhang_mm + 0 * ANGLES
    radii = 90 + run * along
    return ring_mesh(np.stack([radii * np.cos(ANGLES), radii * np.sin(ANGLES), -fall * along], -1))


def assert_true_to(scanned, truth, virtual, tester=muslin.Tester()):  # noqa: B008
    made, wanted = muslin.measure(scanned.mesh, tester), muslin.measure(truth, tester)
    assert surface_error_mm(as_shown(scanned.mesh, virtual), truth) < 0.6
    assert made.drape_coefficient == pytest.approx(wanted.drape_coefficient, abs=0.01)
    assert made.nodes == wanted.nodes


def with_moved_camera(rig, name, vector):
    camera = rig.cameras[name]
    return Rig(rig.cameras | {name: replace(camera, pose=camera.pose @ pose_of(np.array(vector, float)))})


def test_the_error_measure_sees_a_lifted_or_shortened_surface():
    flat = cone(0)
    assert surface_error_mm(Mesh(flat.vertices + np.array((0, 0, 2)), flat.faces), flat) == pytest.approx(
        2, abs=0.02
    )
    # A ring 30 mm wide is 36% of the area, and on average 15.6 mm from the rest.
    assert surface_error_mm(cone(0, 30), flat) == pytest.approx(0.36 * 15.6, rel=0.1)


@pytest.mark.parametrize(
    ("bending_mm", "diameters"), [(10.0, (300, 180)), (28.0, (300, 180)), (13.0, (240, 120))]
)
def test_limp_and_stiff_drapes_come_back(bending_mm, diameters, virtual, rig, tmp_path):
    tester = muslin.Tester(*diameters)
    truth = muslin.simulate(bending_mm, tester, seed=5)
    scanned = try_drape(truth, virtual, rig, tmp_path).scan
    assert_true_to(scanned, truth, virtual, tester)
    assert scanned.specimen_mm == pytest.approx(tester.specimen_mm, abs=2.5)
    assert scanned.note is None


def test_real_drapes_come_back(data, virtual, rig, tmp_path):
    for path in sorted(data.glob("cusick/meshes/*/*.obj"))[6::16]:
        truth = read_mesh(path)
        assert_true_to(try_drape(truth, virtual, rig, tmp_path).scan, truth, virtual)


def test_a_cone_with_no_floor_has_the_drape_coefficient_of_geometry(virtual, rig, tmp_path):
    write_shot(tmp_path, virtual.see_drape(cone(60), floor=False))
    shadow_mm2 = muslin.scan(tmp_path, rig).mesh.face_areas()[:, 2].sum()
    assert shadow_mm2 == pytest.approx(np.pi * 120**2, abs=0.01 * np.pi * (150**2 - 90**2))


def test_a_specimen_that_is_not_round_keeps_its_own_hem(virtual, rig, tmp_path):
    trial = try_drape(cone(45, 55 + 12 * np.cos(5 * ANGLES)), virtual, rig, tmp_path)
    assert trial.error_mm < 0.5
    assert "off centre or not round" in trial.scan.note


def test_the_mesh_is_one_level_sheet_with_an_open_hem(scanned):
    shape = trimesh.Trimesh(scanned.mesh.vertices, scanned.mesh.faces)
    assert shape.body_count == 1 and shape.euler_number == 1 and shape.is_winding_consistent
    assert np.abs(shape.vertices[length(shape.vertices) < 80, 2]).max() < 0.01
    assert scanned.cloud[:, 2].min() > shape.vertices[:, 2].min() - 35, "the floor is at -200"


def test_a_hole_is_closed_and_counted_as_unseen(virtual, rig, drape, scanned, tmp_path):
    middles = drape.vertices[drape.faces].mean(axis=1)
    centre = middles[np.argmin(np.abs(middles[:, 1]) + np.abs(middles[:, 2] + 18) - np.sign(middles[:, 0]))]
    holed = Mesh(drape.vertices, drape.faces[length(middles - centre) > 14])
    result = try_drape(holed, virtual, rig, tmp_path).scan
    assert_true_to(result, drape, virtual)
    assert scanned.seen - result.seen == pytest.approx(14**2 / 150**2, abs=0.005)


@pytest.mark.parametrize(
    ("suffix", "convert", "depth_unit"),
    [
        (".tiff", lambda mm: mm * np.uint16(10), "0.1mm"),
        (".npy", lambda mm: np.where(mm > 0, mm / 1000, np.nan), None),
    ],
)
def test_other_depth_files_give_the_same_mesh(shot, rig, scanned, suffix, convert, depth_unit):
    for path in list(shot.glob("*-depth.png")):
        (np.save if suffix == ".npy" else write_picture)(path.with_suffix(suffix), convert(read_native(path)))
        path.unlink()
    assert surface_error_mm(muslin.scan(shot, rig, depth_unit).mesh, scanned.mesh) < 0.2


def test_a_cloud_for_each_camera_gives_the_same_mesh(clean_shot, rig, scanned, tmp_path):
    for (name, camera), scale in zip(
        rig.cameras.items(), (1, 0.001, 1, (0.001, -0.001, -0.001)), strict=True
    ):
        depth_mm = read_native(clean_shot / f"{name}-depth.png").reshape(-1, 1)
        write_cloud(
            tmp_path / f"{name}.pcd", ray_grid(camera.lenses[0].resized((640, 480))) * depth_mm * scale
        )
    assert surface_error_mm(muslin.scan(tmp_path, rig).mesh, scanned.mesh) < 0.2


@pytest.mark.parametrize("name", ["cloud.ply", "mesh.obj", "mesh.stl"])
def test_another_scanners_file_in_metres_with_y_up_and_a_floor(name, drape, scanned, tmp_path):
    floor = np.array([(x, y, -150) for x in (-300, 300) for y in (-300, 300)])
    faces = np.vstack([drape.faces, len(drape.vertices) + np.array([(0, 1, 2), (1, 3, 2)])])
    askew = pose_of(np.array((-1.5, 0.1, 0, 0, 0, 0)))[:3, :3].T / 1000
    if name == "cloud.ply":
        trimesh.PointCloud(scanned.cloud @ askew + 0.4).export(tmp_path / name)
    else:
        trimesh.Trimesh(np.vstack([drape.vertices, floor]) @ askew + 0.4, faces).export(tmp_path / name)
    made, wanted = muslin.measure(muslin.scan(tmp_path / name).mesh), muslin.measure(drape)
    assert made.drape_coefficient == pytest.approx(wanted.drape_coefficient, abs=0.02)
    assert made.nodes == wanted.nodes


def test_an_open_unit_is_asked_for(drape, tmp_path):
    write_mesh(tmp_path / "cm.ply", Mesh(drape.vertices / 10, drape.faces))
    with pytest.raises(muslin.MuslinError, match="`unit`"):
        muslin.scan(tmp_path / "cm.ply")
    assert muslin.scan(tmp_path / "cm.ply", unit="cm").specimen_mm == pytest.approx(300, abs=2)


def test_a_slight_knock_is_put_right_and_reported(clean_shot, rig, drape, virtual):
    result = muslin.scan(clean_shot, with_moved_camera(rig, "cam3", (0, 0.006, 0, 0, 0, 0)))
    assert_true_to(result, drape, virtual)
    assert result.shifts_mm["cam3"] == pytest.approx(0.006 * 600, abs=0.8)
    assert "camera cam3" in result.note


@pytest.mark.parametrize(
    ("name", "vector"),
    [("cam1", (0, 0.02, 0, 0, 0, 0)), ("cam2", (0, 0, 0, 0, 0, 25)), ("cam4", (0.1, 0.2, 0, 40, 0, 0))],
)
def test_a_moved_camera_is_named(clean_shot, rig, name, vector):
    with pytest.raises(muslin.MuslinError, match=f"camera {name} has moved"):
        muslin.scan(clean_shot, with_moved_camera(rig, name, vector))


@pytest.mark.parametrize("other", ["cam2", "cam3"])
def test_swapped_cameras_are_named(shot, clean_shot, rig, other):
    shutil.copy(clean_shot / "cam1-depth.png", shot / f"{other}-depth.png")
    shutil.copy(clean_shot / f"{other}-depth.png", shot / "cam1-depth.png")
    with pytest.raises(muslin.MuslinError, match=f"cam1 and {other}.* are swapped"):
        muslin.scan(shot, rig)


def floor_only(path):
    depth_mm = read_native(path)
    write_picture(path, np.where(depth_mm > 780, depth_mm, 0))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "camera cam2 is missing"),
        (lambda path: path.rename(path.with_name("cam9-depth.png")), "cam9-depth.png is from no camera"),
        (lambda path: write_picture(path, np.zeros((480, 640), np.uint16)), "cam2's depth picture is empty"),
        (floor_only, "cam2's depth is empty where the others see"),
        (
            lambda path: write_picture(path, np.ones((480, 640), np.uint8)),
            "cam2-depth.png: this is a preview",
        ),
        (lambda path: write_picture(path, np.ones((424, 512), np.uint16)), "no intrinsics .* 512x424"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "cam2-depth.png: the picture is cut off"),
        (
            lambda path: shutil.copy(path.with_name("cam1-depth.png"), path),
            "cam1 and cam2 have the same depth",
        ),
    ],
)
def test_a_bad_depth_file_is_named(shot, rig, spoil, message):
    spoil(shot / "cam2-depth.png")
    with pytest.raises(muslin.MuslinError, match=message):
        muslin.scan(shot, rig)


@pytest.mark.parametrize("depth_unit", ["0.1mm", "m", "0.9mm"])
def test_a_wrong_depth_unit_makes_no_mesh(clean_shot, rig, depth_unit):
    with pytest.raises(muslin.MuslinError, match="`depth_unit`"):
        muslin.scan(clean_shot, rig, depth_unit)


@pytest.mark.parametrize("place", [(135, 0, -20), (190, 0, -40)])
def test_something_that_touches_the_cloth_makes_no_mesh(virtual, rig, drape, tmp_path, place):
    hand = trimesh.creation.icosphere(radius=45).apply_translation(place)
    both = trimesh.Trimesh(drape.vertices, drape.faces) + hand
    with pytest.raises(muslin.MuslinError, match=r"one hanging sheet|touches"):
        try_drape(Mesh(np.array(both.vertices), np.array(both.faces)), virtual, rig, tmp_path)


def test_a_single_cameras_cloud_of_a_limp_drape_is_too_little(virtual, tmp_path):
    lens = virtual.truth.cameras["cam1"].lenses[0].resized(virtual.depth_size)
    depth_mm = virtual.see_drape(cone(85), floor=False)["cam1"][1]
    write_cloud(tmp_path / "one.pcd", ray_grid(lens) * depth_mm.reshape(-1, 1))
    with pytest.raises(muslin.MuslinError, match=r"were seen, too little|one side was not seen"):
        muslin.scan(tmp_path / "one.pcd")


def test_a_bare_disk_makes_no_mesh(virtual, rig, tmp_path):
    with pytest.raises(muslin.MuslinError, match="no cloth hangs"):
        try_drape(cone(89, 4), virtual, rig, tmp_path)


def test_a_room_with_no_drape_makes_no_mesh(data):
    shot = data / "rig" / "shot-1"
    with pytest.raises(muslin.MuslinError):
        muslin.scan(shot, muslin.calibrate(shot, (9, 6), 50))


def test_the_virtual_camera_has_the_stated_noise_and_faults(virtual, drape):
    noisy = virtual.see_drape(drape)["cam1"][1].astype(float)
    exact = replace(virtual, noise_mm=0).see_drape(drape)["cam1"][1].astype(float)
    assert 1.5 < np.std((noisy - exact)[(noisy > 0) & (exact > 0)]) < 2.3
    assert 0.01 < np.mean(noisy[140:340, 200:440] == 0) < 0.05
