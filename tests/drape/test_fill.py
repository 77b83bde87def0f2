import subprocess
import sys

import cv2
import numpy as np
import pytest

import muslin
from muslin.drape.baselines import straight_skirt, two_tone
from muslin.drape.mesh import read_mesh
from muslin.drape.outline.silhouette import Silhouette, find_silhouette
from muslin.drape.render import picture_scale, top_view
from muslin.drape.tester import Tester
from muslin.pictures import encode_picture, read_grey, write_picture
from muslin.quality.scores import cosine, skirt_correlation, skirt_error

SIZE = (286, 286)


def drape(length_mm=16.0, specimen_mm=300, disk_mm=180):
    tester = Tester(specimen_mm, disk_mm, picture_scale(Tester(specimen_mm, disk_mm), SIZE))
    return top_view(muslin.simulate(length_mm, tester, seed=11), SIZE, tester.mm_per_pixel), tester


def skirt_of(view, tester):
    y, x = np.indices(view.mask.shape) - (len(view.mask) - 1) / 2
    return view.mask & (np.hypot(x, y) * tester.mm_per_pixel > tester.disk_radius_mm)


@pytest.fixture(scope="module")
def usual():
    return drape()


@pytest.mark.parametrize(
    "case",
    [
        (10, 300, 180),
        (18, 300, 180),
        (28, 300, 180),
        (14, 240, 120),
        (11, 240, 180),
        (25, 360, 180),
        (13, 200, 110),
    ],
)
def test_fill_halves_the_straight_skirts_error_on_every_tester(case):
    view, tester = drape(*case)
    skirt, filled = skirt_of(view, tester), muslin.fill(view.binary, tester)
    straight = straight_skirt(filled.silhouette).picture
    assert skirt_error(filled.picture, view.shaded, skirt) < 0.5 * skirt_error(straight, view.shaded, skirt)
    assert cosine(filled.picture, view.shaded) > 0.998
    assert np.abs(filled.height_mm - view.height_mm)[skirt].mean() < 0.04 * tester.overhang_mm


def test_brightness_cannot_drift(usual):
    picture = muslin.fill(usual[0].binary, usual[1]).picture
    assert picture.dtype == np.uint8 and (picture[100:186, 100:186] == 230).all()
    assert picture[picture > 0].min() >= 77 and picture.max() == 230


def test_polarity_jpeg_place_and_size_leave_the_drape_alone(usual):
    view, tester = usual
    plain = muslin.fill(view.binary, tester).picture
    assert np.array_equal(muslin.fill(255 - view.binary, tester).picture, plain)
    page = np.full((2000, 2600), 255, np.uint8)
    page[100:1816, 700:2416] = 255 - cv2.resize(view.binary, None, fx=6, fy=6)
    large = muslin.fill(encode_picture(page, ".jpg"), Tester(mm_per_pixel=tester.mm_per_pixel / 6)).picture
    assert large.shape == page.shape and not large[:, :700].any()
    small = cv2.resize(large[100:1816, 700:2416], SIZE, interpolation=cv2.INTER_AREA)
    assert skirt_error(small, plain, skirt_of(view, tester)) < 7


@pytest.mark.parametrize("change", [np.rot90, np.fliplr])
def test_turning_or_mirroring_the_input_does_the_same_to_the_result(usual, change):
    view, tester = usual
    changed = muslin.fill(change(view.binary), tester).picture
    assert (
        skirt_error(changed, change(muslin.fill(view.binary, tester).picture), change(skirt_of(view, tester)))
        < 2.5
    )


def test_without_a_scale_it_says_so_and_still_beats_the_straight_skirt(usual):
    view, tester = usual
    filled, skirt = muslin.fill(view.binary), skirt_of(view, tester)
    assert "estimated" in filled.note
    straight = straight_skirt(find_silhouette(view.binary, tester)).picture
    assert skirt_error(filled.picture, view.shaded, skirt) < 0.6 * skirt_error(straight, view.shaded, skirt)


@pytest.mark.parametrize("folds, depth_mm", [(0, 0), (4, 20), (7, 15), (14, 8)])
def test_made_up_outlines_hang_lower_between_their_nodes(folds, depth_mm):
    angles = np.linspace(0, 2 * np.pi, 384, endpoint=False)
    radii = 122 + depth_mm * np.cos(folds * angles)
    hem = muslin.fill(Silhouette.from_radii(radii)).drop_mm[:, -1]
    assert 5 < hem.min() <= hem.max() < 62
    assert np.corrcoef(hem, radii)[0, 1] < -0.7 if folds else np.ptp(hem) < 2


def test_straight_skirt_of_a_circle_is_a_cone():
    cone = straight_skirt(Silhouette.from_radii(np.full(720, 126.0), Tester(mm_per_pixel=1)))
    middle = len(cone.picture) // 2
    assert cone.picture[middle, middle + 108] == round(255 * (0.3 + 0.6 * 36 / 60))
    assert cone.height_mm[middle, middle + 108] == pytest.approx(-24, abs=1)
    assert np.mean(np.isin(two_tone(cone.silhouette), (0, 168, 230))) > 0.99


def test_the_mesh_is_the_whole_specimen_and_renders_as_the_picture():
    view, tester = drape(11)
    filled = muslin.fill(view.binary, tester)
    assert np.linalg.norm(filled.mesh.face_areas(), axis=1).sum() == pytest.approx(
        tester.specimen_mm2, rel=0.08
    )
    assert cosine(muslin.render(filled.mesh, tester), filled.picture) > 0.997


def test_command_writes_picture_and_mesh_and_goes_on_past_a_blank_page(usual, cli, tmp_path):
    write_picture(tmp_path / "in/a.png", usual[0].binary)
    write_picture(tmp_path / "in/b.png", np.zeros((64, 64), np.uint8))
    run = cli("fill", "in", "--mm-per-pixel", usual[1].mm_per_pixel, "--mesh", "--format", "glb", "--json")
    assert run.code == 1 and "error" in run.lines[1] and "note" not in run.lines[0]
    filled = muslin.fill(usual[0].binary, usual[1])
    assert np.array_equal(read_grey(tmp_path / run.lines[0]["output"]), filled.picture)
    lowest = read_mesh(tmp_path / run.lines[0]["mesh"]).vertices[:, 2].min()
    assert lowest == pytest.approx(filled.mesh.vertices[:, 2].min(), abs=0.01)


def test_filling_loads_nothing_heavy(usual, tmp_path):
    write_picture(tmp_path / "a.png", usual[0].binary)
    command = [sys.executable, "-X", "importtime", "-m", "muslin", "fill", "a.png"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "onnxruntime" in loaded and not loaded & {"scipy", "numba", "trimesh", "torch"}


def test_real_silhouettes_get_their_folds_where_their_meshes_have_them(data):
    tester, correlations = Tester(mm_per_pixel=1.396), []
    for path in sorted((data / "cusick/meshes").glob("*/*.obj")):
        view = top_view(read_mesh(path), (256, 256), 1.396)
        picture = muslin.fill(
            data / "cusick/silhouettes" / path.parent.name / f"{path.stem}.jpg", tester
        ).picture
        correlations.append(skirt_correlation(picture, view.shaded, skirt_of(view, tester) & (picture > 0)))
    assert np.mean(correlations) > 0.72
