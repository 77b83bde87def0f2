import json
import struct

import numpy as np
import pytest
import trimesh

from muslin.drape import mesh as module
from muslin.drape.mesh import UP_AXES, Mesh, encode_mesh, read_mesh, ring_mesh, write_mesh
from muslin.drape.render import render, top_view
from muslin.drape.tester import Tester
from muslin.errors import MuslinError

SUFFIXES = (".ply", ".obj", ".stl", ".glb")


def skirt(waves=0.0, rays=128):
    """A cone at 60 degrees from a 90 mm disk; with waves, one whose folds have no symmetry."""
    angles = np.linspace(0, 2 * np.pi, rays, endpoint=False)
    slopes = np.radians(60) + waves * (np.sin(5 * angles) + np.cos(2 * angles + 1))
    along = np.linspace(0, 60, 13)[:, None]
    radii = 90 + along * np.cos(slopes)
    return ring_mesh(np.dstack([radii * np.cos(angles), radii * np.sin(angles), -along * np.sin(slopes)]))


WAVY = skirt(0.2)


def save(path, vertices, faces=WAVY.faces):
    trimesh.Trimesh(vertices, faces, process=False).export(path)
    return path


def assert_is_wavy(mesh, mm=0.01):
    assert len(mesh.vertices) == len(WAVY.vertices)
    assert np.abs(np.sort(mesh.vertices, axis=0) - np.sort(WAVY.vertices, axis=0)).max() < mm


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".PLY"])
def test_every_format_comes_back_as_written(tmp_path, suffix):
    write_mesh(tmp_path / f"ткань{suffix}", WAVY)
    assert_is_wavy(read_mesh(tmp_path / f"ткань{suffix}"))


def test_glb_is_in_metres_with_y_up(tmp_path):
    write_mesh(tmp_path / "a.glb", skirt())
    assert trimesh.load(tmp_path / "a.glb").extents == pytest.approx((0.24, 0.052, 0.24), abs=1e-3)


@pytest.mark.parametrize("up", UP_AXES)
@pytest.mark.parametrize("unit_mm", [1, 10, 1000])
def test_unit_axis_and_centre_are_found(tmp_path, up, unit_mm):
    vertices = (WAVY.vertices + np.array([40, -25, 300])) @ np.array(UP_AXES[up]) / unit_mm
    assert np.linalg.det(UP_AXES[up]) == 1
    assert_is_wavy(read_mesh(save(tmp_path / "a.ply", vertices)))


def test_a_noisy_scan_is_centred_on_its_disk(tmp_path):
    vertices, faces = trimesh.remesh.subdivide_to_size(WAVY.vertices, WAVY.faces, 6)
    vertices = vertices + np.random.default_rng(0).normal(0, 0.2, vertices.shape)
    found = read_mesh(save(tmp_path / "a.ply", vertices + np.array([30, 20, 500]), faces))
    assert np.abs(found.vertices.min(axis=0) - vertices.min(axis=0)).max() < 1


def test_cloth_that_curls_above_the_disk_is_still_upright(tmp_path):
    vertices = WAVY.vertices.copy()
    vertices[:, 2] *= np.clip(vertices[:, 0] / 100, -0.4, 0.4)
    found = read_mesh(save(tmp_path / "a.ply", vertices / 1000))
    assert np.abs(np.sort(found.vertices, axis=0) - np.sort(vertices, axis=0)).max() < 0.01


def test_what_cannot_be_told_is_asked_for_by_name(tmp_path):
    in_thirds = save(tmp_path / "a.ply", WAVY.vertices / 3)
    with pytest.raises(MuslinError, match="`unit`"):
        read_mesh(in_thirds)
    assert_is_wavy(Mesh(read_mesh(in_thirds, Tester(100, 60)).vertices * 3, WAVY.faces))
    ball = trimesh.creation.icosphere(radius=100)
    with pytest.raises(MuslinError, match="`up=z`"):
        read_mesh(save(tmp_path / "b.ply", ball.vertices, ball.faces))
    assert len(read_mesh(tmp_path / "b.ply", up="y").faces) == len(ball.faces)


@pytest.mark.parametrize("share", [0.55, 0.8, 0.97])
def test_an_obj_cut_off_at_the_end_of_a_line_is_refused(tmp_path, share):
    own = encode_mesh(WAVY, ".obj").splitlines(keepends=True)
    inside_out = WAVY.faces[WAVY.faces.max(axis=1).argsort()]
    others = encode_mesh(Mesh(WAVY.vertices, inside_out), ".obj").splitlines(keepends=True)[2:]
    for lines in (own, others):
        (tmp_path / "a.obj").write_bytes(b"".join(lines[: int(share * len(lines))]))
        with pytest.raises(MuslinError, match="cut off"):
            read_mesh(tmp_path / "a.obj")


def test_obj_as_people_save_it(tmp_path):
    text = encode_mesh(WAVY, ".obj").decode().split("\n", 1)[1].replace("\n", "\r\n")
    (tmp_path / "a.obj").write_bytes(b"\xef\xbb\xbf" + text.encode() + b"# cr\xeape\r\nv 9000 0 0\r\n")
    assert_is_wavy(read_mesh(tmp_path / "a.obj"))


def test_a_mesh_cannot_have_another_file_read(tmp_path, monkeypatch):
    content = encode_mesh(WAVY, ".glb")
    length = struct.unpack_from("<I", content, 12)[0]
    header = json.loads(content[20 : 20 + length])
    (tmp_path / "other.bin").write_bytes(content[28 + length :])
    header["buffers"][0]["uri"] = "other.bin"
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 4)
    (tmp_path / "a.glb").write_bytes(
        struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text
    )
    monkeypatch.chdir(tmp_path)
    assert len(trimesh.load_mesh("a.glb").faces) == len(WAVY.faces)
    with pytest.raises(MuslinError):
        read_mesh("a.glb")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_damaged_files_give_a_message_or_a_picture(tmp_path, suffix):
    content, rng, refused = encode_mesh(skirt(rays=12), suffix), np.random.default_rng(0), 0
    for _ in range(40):
        damaged = bytearray(content[: rng.integers(len(content))] if rng.random() < 0.3 else content)
        for place in rng.integers(len(damaged), size=3):
            damaged[place] = rng.integers(256)
        (tmp_path / f"a{suffix}").write_bytes(damaged)
        try:
            assert render(tmp_path / f"a{suffix}").max() > 76
        except MuslinError:
            refused += 1
    assert refused


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    content = encode_mesh(Mesh(WAVY.vertices, WAVY.faces[WAVY.faces.max(axis=1).argsort()]), suffix)
    (tmp_path / f"a{suffix}").write_bytes(content[: len(content) * 3 // 4])
    with pytest.raises(MuslinError):
        render(tmp_path / f"a{suffix}")


def test_point_clouds_and_meshes_past_the_limits_are_refused(tmp_path, monkeypatch):
    trimesh.PointCloud(WAVY.vertices).export(tmp_path / "cloud.ply")
    with pytest.raises(MuslinError, match="point cloud"):
        read_mesh(tmp_path / "cloud.ply")
    for limit in ("MAX_FACES", "MAX_FILE_BYTES"):
        with monkeypatch.context() as patch, pytest.raises(MuslinError, match="limit"):
            patch.setattr(module, limit, 100)
            read_mesh(save(tmp_path / "a.ply", WAVY.vertices))


def test_a_sphere_is_shaded_by_the_formula():
    ball = trimesh.creation.icosphere(5, radius=100)
    view = top_view(Mesh(np.array(ball.vertices), np.array(ball.faces)), (241, 221), 1.0)
    y, x = np.indices(view.mask.shape)
    height = np.sqrt(np.maximum(100**2 - (x - 120) ** 2 - (y - 110) ** 2, 0))
    inner = height > 15
    assert np.abs(view.shaded - 255 * (0.3 + 0.6 * height / 100))[inner].max() < 1.2
    assert np.abs(view.height_mm - height)[inner].max() < 0.3
    assert view.mask.sum() == pytest.approx(np.pi * 100**2, rel=0.002)
    assert not view.shaded[~view.mask].any()


def test_x_runs_right_and_y_up():
    corner = Mesh(np.array([[10.0, 10, 0], [40, 10, 0], [10, 40, 0]]), np.array([[0, 1, 2]]))
    mask = top_view(corner, (100, 100), 1.0).mask
    assert mask[:50, 50:].sum() == mask.sum() > 400
    assert np.array_equal(top_view(corner.turned(np.pi / 2), (100, 100), 1.0).mask, np.rot90(mask))


def test_winding_does_not_matter():
    flipped = np.random.default_rng(0).random(len(WAVY.faces)) < 0.5
    mixed = Mesh(WAVY.vertices, np.where(flipped[:, None], WAVY.faces[:, ::-1], WAVY.faces))
    assert np.abs(render(mixed).astype(int) - render(WAVY)).max() <= 1


def test_a_drape_is_never_cut_off_silently():
    with pytest.raises(MuslinError, match="cut off"):
        render(WAVY, Tester(mm_per_pixel=0.5))


def test_render_command_goes_on_past_a_bad_file(cli, tmp_path):
    from muslin.pictures import read_grey

    write_mesh(tmp_path / "in/cone.stl", skirt())
    (tmp_path / "in/bad.ply").write_text("no mesh")
    run = cli("render", "in", "--binary", "--size", "400x300", "--mm-per-pixel", 1, "--json")
    assert run.code == 1 and "error" in run.lines[0]
    picture = read_grey(tmp_path / run.lines[1]["output"])
    assert picture.shape == (300, 400) and set(np.unique(picture)) == {0, 255}
    assert (picture > 0).sum() == pytest.approx(np.pi * 120**2, rel=0.003)


def test_public_meshes_render_onto_their_silhouettes(data):
    from muslin.pictures import read_grey

    for path in sorted((data / "cusick/meshes").glob("*/*.obj")):
        made = render(path, Tester(mm_per_pixel=1.396), (256, 256)) > 0
        real = read_grey(data / "cusick/silhouettes" / path.parent.name / f"{path.stem}.jpg") < 128
        assert (made & real).sum() / (made | real).sum() > 0.94
