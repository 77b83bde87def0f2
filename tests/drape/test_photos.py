import io
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

import muslin
from muslin import MuslinError, Tester, UsageError, make_tester
from muslin.drape import polygon
from muslin.drape.describe import describe
from muslin.drape.outline.cover import cover_picture
from muslin.drape.outline.exif import focal_length_px
from muslin.drape.outline.perspective import Camera, cameras_of_circle
from muslin.drape.tester import CUSICK
from muslin.pictures import read_rgb
from muslin.training.drape.scene import View, bare_disk, photograph

PHOTOS = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "drape_photos.py")
jpeg, shadow = PHOTOS["jpeg"], PHOTOS["shadow"]
DISK = bare_disk(CUSICK, 0)
Tag = ExifTags.Base


def phone(*place):
    return PHOTOS["phone"](*place, size=(560, 420))


@pytest.fixture(scope="module")
def drape():
    return muslin.simulate(18, seed=4)


@pytest.fixture(scope="module")
def true(drape):
    return muslin.measure(drape)


@pytest.fixture(scope="module")
def covered(drape):
    """From 600 mm and 15 degrees, with the warp at 35 degrees."""
    view, equivalent_mm = phone(600, 15, 90, (10, -15))
    rng = np.random.default_rng(3)
    options = {"cover": "printed", "warp_deg": 35, "hard_shadow": True, "least_contrast": 0.25}
    return photograph(drape, CUSICK, view, rng, **options)[0], equivalent_mm


@given(st.floats(400, 2000), st.floats(3, 28), st.floats(0, 360), st.floats(-60, 60))
def test_one_of_an_ellipse_s_two_cameras_is_the_one_that_saw_the_circle(distance, tilt, azimuth, aim):
    view = View.aimed((1600, 1200), 1300, distance, tilt, azimuth, (aim, 20))
    to_camera = np.linalg.inv(view.pose)
    rim = np.pad(polygon.from_radii(np.full(90, 90.0)), ((0, 0), (0, 1)))
    pixels = cv2.projectPoints(rim, to_camera[:3, :3], to_camera[:3, 3], view.lens.matrix, None)[0]
    (x, y), (width, height), angle = cv2.fitEllipse(pixels.astype(np.float32))
    cameras = cameras_of_circle(view.lens, (90, x, y, width / 2, height / 2, angle))
    nearest = min(cameras, key=lambda camera: np.linalg.norm(camera.place_mm - view.pose[:3, 3]))
    assert nearest.distance_mm == pytest.approx(distance, rel=0.001)
    assert nearest.tilt_deg == pytest.approx(tilt, abs=0.2)
    assert np.hypot(*nearest.to_plane_mm(pixels[:, 0]).T) == pytest.approx(90, abs=0.02)
    assert Camera(view.lens, view.pose).to_pixels(rim) == pytest.approx(pixels[:, 0])


@pytest.mark.parametrize("place", [(500, 0), (1000, 0), (550, 20, 30, (20, 0)), (1200, 18, 250)])
def test_the_bare_disk_and_exif_take_the_camera_out(drape, true, place):
    view, equivalent_mm = phone(*place)
    tester = make_tester(disk_picture=jpeg(shadow(DISK, view), equivalent_mm))
    found = muslin.measure(jpeg(shadow(drape, view), equivalent_mm), tester)
    assert found.drape_coefficient == pytest.approx(true.drape_coefficient, abs=0.012)
    assert found.camera_distance_mm == pytest.approx(place[0], rel=0.01)
    assert found.camera_tilt_deg == pytest.approx(place[1], abs=3)
    assert np.abs(found.silhouette.radii_mm() - true.silhouette.radii_mm()).mean() < 2


def test_a_given_distance_stands_in_for_exif_with_any_kind_of_scale(drape, true):
    view, equivalent_mm = phone(500, 0, 0, (0, 0))
    picture, scale = shadow(drape, view), 500 / view.lens.fx
    for source, options in (
        (picture, {"disk_picture": shadow(DISK, view), "camera_distance": 500}),
        (picture, {"mm_per_pixel": scale, "camera_distance": 500}),
        (jpeg(picture, equivalent_mm), {"mm_per_pixel": scale}),
        (jpeg(picture, equivalent_mm), {"camera_distance": 500}),
    ):
        found = muslin.measure(source, make_tester(**options))
        assert found.drape_coefficient == pytest.approx(true.drape_coefficient, abs=0.012)
    as_drawn = muslin.measure(picture, Tester(mm_per_pixel=scale))
    assert as_drawn.drape_coefficient < true.drape_coefficient - 0.1 and as_drawn.note is None
    parallel = muslin.measure(
        jpeg(picture, equivalent_mm), make_tester(mm_per_pixel=scale, camera_distance=np.inf)
    )
    assert parallel.drape_coefficient == pytest.approx(as_drawn.drape_coefficient, abs=0.001)


def test_fill_and_the_descriptor_use_the_true_outline(drape, true):
    view, _ = phone(500, 0)
    near, far = (make_tester(mm_per_pixel=500 / view.lens.fx, camera_distance=mm) for mm in (500, None))
    picture = shadow(drape, view)
    filled = muslin.fill(picture, near).picture
    assert filled.shape == picture.shape
    assert np.count_nonzero(filled) * near.mm_per_pixel**2 == pytest.approx(
        true.silhouette.area_mm2, rel=0.015
    )
    taken_out, left_in = (
        np.linalg.norm((describe(picture, one) - describe(true.silhouette))[:6]) for one in (near, far)
    )
    assert taken_out < 0.5 * left_in


def test_a_photo_saved_a_quarter_turn_from_the_reference_is_still_right_and_a_moved_camera_is_refused(
    drape, true
):
    view, equivalent_mm = phone(700, 15, 60, (35, 10))
    tester = make_tester(disk_picture=jpeg(shadow(DISK, view), equivalent_mm))
    for turns in (1, 2, 3):
        found = muslin.measure(jpeg(np.rot90(shadow(drape, view), turns), equivalent_mm), tester)
        assert found.drape_coefficient == pytest.approx(true.drape_coefficient, abs=0.012)
    with pytest.raises(MuslinError, match="the camera has moved"):
        muslin.measure(jpeg(shadow(drape, phone(700, 15, 60, (0, -35))[0]), equivalent_mm), tester)
    with pytest.raises(MuslinError, match="lens or zoom"):
        muslin.measure(jpeg(shadow(drape, view), 2 * equivalent_mm), tester)


def test_the_cover_disk_needs_nothing_typed(covered, true):
    found = muslin.measure(jpeg(*covered))
    assert found.drape_coefficient == pytest.approx(true.drape_coefficient, abs=0.015)
    assert found.camera_distance_mm == pytest.approx(600, rel=0.01)
    assert found.camera_tilt_deg == pytest.approx(15, abs=1)
    assert found.warp_angle_deg == pytest.approx(35, abs=1)
    assert (found.nodes, found.doubtful, found.note) == (true.nodes, False, None)
    by_distance = muslin.measure(covered[0], make_tester(camera_distance=600))
    assert by_distance.drape_coefficient == pytest.approx(found.drape_coefficient, abs=0.004)


def test_perspective_from_an_unknown_camera_gives_no_coefficient(drape, covered):
    view, _ = phone(700, 18)
    tilted = make_tester(disk_picture=shadow(DISK, view))
    for found in (muslin.measure(covered[0]), muslin.measure(shadow(drape, view), tilted)):
        assert found.drape_coefficient is None and "`camera_distance`" in found.note


def test_a_cover_for_another_disk_or_half_hidden_is_refused(covered):
    with pytest.raises(MuslinError, match="printed for a 180 mm disk"):
        muslin.measure(jpeg(*covered), Tester(240, 120))
    glare = cv2.circle(covered[0].copy(), (235, 190), 45, (235, 235, 235), cv2.FILLED)
    with pytest.raises(MuslinError, match="markers can be read"):
        muslin.measure(jpeg(glare, covered[1]))


def test_a_camera_too_far_off_the_axis_is_refused(drape):
    view, equivalent_mm = phone(800, 34)
    tester = make_tester(disk_picture=jpeg(shadow(DISK, view), equivalent_mm))
    with pytest.raises(MuslinError, match="34 degrees"):
        muslin.measure(jpeg(shadow(drape, view), equivalent_mm), tester)


def test_the_cover_is_an_a4_page_whose_markers_lie_where_every_printed_one_has_them(cli, tmp_path):
    for _ in range(2):
        (line,) = cli("cover-disk", "--json").lines
    assert line["output"] == str(Path("muslin-out/cover-disk-180.pdf"))
    box = (tmp_path / line["output"]).read_bytes().split(b"/MediaBox [")[1].split(b"]")[0].split()
    assert np.array(box, float) * 25.4 / 72 == pytest.approx([0, 0, 210, 297], abs=0.1)
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_1000))
    corners, ids, _ = detector.detectMarkers(np.asarray(cover_picture(CUSICK).resize((720, 720))))
    places_mm = {
        int(n): (quad[0].mean(axis=0) - 359.5) / 4 for n, quad in zip(ids.ravel(), corners, strict=True)
    }
    assert sorted(places_mm) == [180, *range(992, 1000)]
    assert [*places_mm[992], *places_mm[994]] == pytest.approx([63, 0, 0, -63], abs=0.2)


@pytest.mark.parametrize(
    ("tags", "focal_px"),
    [
        ({Tag.FocalLengthIn35mmFilm: 50}, 1250),
        ({Tag.FocalLengthIn35mmFilm: 50, Tag.ExifImageWidth: 4000, Tag.ExifImageHeight: 6000}, 1250),
        ({Tag.FocalLengthIn35mmFilm: 50, Tag.ExifImageWidth: 4000, Tag.ExifImageHeight: 3000}, None),
        ({Tag.FocalLength: 50, Tag.FocalPlaneXResolution: 635}, 1250),
        ({Tag.FocalLengthIn35mmFilm: 0, Tag.FocalLength: 4.2}, None),
        ({Tag.FocalLengthIn35mmFilm: "wide"}, None),
    ],
)
def test_a_50_mm_lens_on_36_mm_film_across_900_pixels(tags, focal_px):
    assert focal_length_px(tags, (900, 600)) == pytest.approx(focal_px)


def test_a_lens_whose_angle_exif_does_not_give_leaves_the_camera_unknown(drape):
    exif, file = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.Exif)[Tag.FocalLength] = 4.2
    view, _ = phone(700, 0)
    Image.fromarray(shadow(drape, view)).save(file, "JPEG", exif=exif)
    assert muslin.measure(file.getvalue(), Tester(mm_per_pixel=700 / view.lens.fx)).drape_coefficient is None


def test_a_distance_in_metres_is_refused():
    with pytest.raises(UsageError, match="millimetres"):
        make_tester(camera_distance=0.8)


@pytest.mark.slow
def test_real_photos_give_the_authors_coefficient_or_are_called_doubtful(data):
    for path, tester, coefficient in PHOTOS["real_photos"](data):
        found = muslin.measure(path, tester)
        assert abs(found.drape_coefficient - coefficient) < 0.02 or "outline is doubtful" in found.note, path
        assert abs(found.drape_coefficient - coefficient) < 0.05, path
        assert muslin.measure(path, tester.at_scale(None)).nodes == found.nodes


def test_the_bare_disk_is_found_beside_a_sheet_of_markers(data):
    path = data / "drape-photos" / "bare-disk-beside-markers.jpg"
    # The plate is the only brown thing.
    pixels = read_rgb(path).astype(int)
    plate_px = np.count_nonzero((pixels[..., 0] - pixels[..., 2])[600:1050, 300:780] > 60)
    assert make_tester(240, 110, disk_picture=path).mm_per_pixel == pytest.approx(
        55 / np.sqrt(plate_px / np.pi), rel=0.01
    )
