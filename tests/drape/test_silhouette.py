import runpy
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muslin import MuslinError, Tester, UsageError
from muslin.drape import polygon
from muslin.drape.outline.reference import with_reference
from muslin.drape.outline.silhouette import Silhouette, find_silhouette
from muslin.drape.render import render
from muslin.drape.simulate import simulate
from muslin.drape.tester import drape_coefficient

DRAWN = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "measure_accuracy.py")
MM = Tester(mm_per_pixel=1)
# The mean of r squared is 120^2 + 15^2 / 2.
STAR_COEFFICIENT = (120**2 + 15**2 / 2 - 90**2) / (150**2 - 90**2)


def star(size=(340, 340), centre=(169.5, 169.5), mean=120, depth=15):
    """Black on white, at a millimetre a pixel."""
    y, x = np.mgrid[: size[1], : size[0]] - np.array(centre[::-1])[:, None, None]
    edge = mean + depth * np.cos(7 * np.arctan2(y, x))
    return np.rint(255 * np.clip(np.hypot(x, y) - edge + 0.5, 0, 1)).astype(np.uint8)


def coefficient(picture, tester=MM):
    return drape_coefficient(find_silhouette(picture, tester).area_mm2, tester)


@pytest.mark.parametrize("kind", DRAWN["SILHOUETTES"] + DRAWN["PHOTOS"])
def test_the_area_of_a_drawn_shape_is_found(kind):
    for seed in (0, 1):
        picture, scale, _, exact = DRAWN["draw"](kind, seed)
        allowed = 0.025 if kind in DRAWN["HIDDEN"] else 0.005
        assert coefficient(picture, Tester(mm_per_pixel=scale)) == pytest.approx(exact, abs=allowed)


@pytest.mark.parametrize(("kind", "seed"), [("pale with dark disk", 1016), ("grainy ground", 1023)])
def test_specks_beside_a_faint_hem_and_grain_that_reaches_the_edge_do_not_mislead(kind, seed):
    picture, scale, _, exact = DRAWN["draw"](kind, seed)
    assert coefficient(picture, Tester(mm_per_pixel=scale)) == pytest.approx(exact, abs=0.005)


def test_a_flat_t_shirt_is_not_taken_for_a_drape():
    half = np.array([(30, -118), (88, -100), (128, -40), (96, -22), (88, -30), (92, 120)])
    shirt = np.vstack([half, half[::-1] * (-1, 1)]) + 170
    with pytest.raises(MuslinError, match="as a garment has"):
        find_silhouette(cv2.fillPoly(np.full((340, 340), 255, np.uint8), [shirt], 0))


def with_thread(picture):
    return cv2.line(picture.copy(), (170, 170), (339, 150), 0, 1)


def with_label(picture):
    return cv2.putText(picture.copy(), "W3", (4, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 0, 2)


def on_transparent_margin(picture):
    return np.pad(cv2.cvtColor(picture, cv2.COLOR_GRAY2RGBA), ((30, 30), (30, 30), (0, 0)))


@pytest.mark.parametrize(
    "change",
    [
        with_thread,
        with_label,
        on_transparent_margin,
        pytest.param(lambda p: np.pad(p, 6), id="black frame"),
        pytest.param(lambda p: np.pad(p, 150, constant_values=30), id="page on a desk"),
        pytest.param(lambda p: np.pad(p, ((900, 0), (0, 1500)), constant_values=255), id="in a corner"),
        pytest.param(lambda p: p[32:-32, 32:-32], id="tight crop"),
        pytest.param(lambda p: p.astype(np.uint16) * 16, id="12 bits"),
        pytest.param(lambda p: p // 255, id="zeros and ones"),
        pytest.param(lambda p: p / 255, id="floats"),
        pytest.param(lambda p: np.maximum(p, ~star(mean=89, depth=0)), id="white disk"),
        pytest.param(lambda p: np.dstack([0 * p, 0 * p, 0 * p, p]), id="transparent hole"),
        pytest.param(lambda p: np.dstack([~p, p // 2, 0 * p + 90]), id="red on green of one brightness"),
    ],
)
def test_a_silhouette_as_people_save_it_keeps_its_area(change):
    hard = (star() > 127) * np.uint8(255)
    assert coefficient(change(hard)) == pytest.approx(STAR_COEFFICIENT, abs=0.003)


@pytest.mark.parametrize("side", [64, 3000])
def test_any_size_gives_the_same_area(side):
    picture = cv2.resize(
        star(), (side, side), interpolation=cv2.INTER_AREA if side < 340 else cv2.INTER_CUBIC
    )
    assert coefficient(picture, Tester(mm_per_pixel=340 / side)) == pytest.approx(STAR_COEFFICIENT, abs=0.005)


@pytest.mark.parametrize(("radius", "exact"), [(90, 0), (120, 0.4375), (150, 1)])
def test_a_circle_is_a_drape_too(radius, exact):
    assert coefficient(star(mean=radius, depth=0)) == pytest.approx(exact, abs=0.002)


def test_the_gaps_behind_leaning_folds_are_not_counted():
    angles = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    radii, leaning = 120 + 25 * np.cos(9 * angles), angles + 0.28 * np.cos(9 * angles)
    picture = polygon.coverage(
        np.column_stack([np.cos(leaning), np.sin(leaning)]) * radii[:, None] + 170, (340, 340)
    )
    # Turning each circle about the centre changes no area.
    assert coefficient(picture) == pytest.approx((120**2 + 25**2 / 2 - 90**2) / (150**2 - 90**2), abs=0.005)


@pytest.mark.parametrize("pattern", ["dots", "stripes", "checks"])
def test_a_print_in_the_ground_s_own_white_is_still_cloth(pattern):
    y, x = np.mgrid[:340, :340]
    white = {
        "dots": np.hypot(x % 20 - 10, y % 20 - 10) < 5,
        "stripes": x % 8 < 3,
        "checks": (x // 8 + y // 8) % 2,
    }
    assert coefficient(np.where(white[pattern], np.uint8(255), star())) == pytest.approx(
        STAR_COEFFICIENT, abs=0.015
    )


def test_the_outline_is_within_a_tenth_of_a_pixel():
    found = find_silhouette(star((500, 400), (300.3, 180.8)), MM)
    assert found.centre == pytest.approx((300.3, 180.8), abs=0.05)
    exact = 120 + 15 * np.cos(7 * np.radians(np.arange(360)))
    assert np.abs(found.radii_mm() - exact).mean() < 0.1


def test_angles_run_anticlockwise_with_y_up():
    picture = cv2.circle(star(mean=110, depth=0), (170, 60), 25, 0, -1)
    assert find_silhouette(picture, MM).radii_mm().argmax() == pytest.approx(90, abs=4)


def test_a_visible_disk_gives_the_centre():
    picture = np.maximum(star(depth=8), ~star(centre=(178, 160), mean=90, depth=0))
    assert find_silhouette(picture, MM).centre == pytest.approx((178, 160), abs=0.2)


@pytest.mark.parametrize("bending_length_mm", [9, 18, 32])
def test_a_simulated_drape_gives_its_area_when_shaded_and_its_scale_when_bare(bending_length_mm):
    mesh = simulate(bending_length_mm, seed=77)
    binary = render(mesh, MM, (340, 340), binary=True)
    counted = drape_coefficient(np.count_nonzero(binary), MM)
    assert coefficient(render(mesh, MM, (340, 340))) == pytest.approx(counted, abs=0.005)
    guessed = find_silhouette(binary)
    assert guessed.mm_per_pixel == pytest.approx(1, abs=0.035)
    assert "estimated" in guessed.note


@pytest.mark.parametrize(
    "kind", ["black on white", "white on black", "dark", "pale with dark disk", "checked"]
)
def test_a_cut_off_fabric_gets_a_message(kind):
    picture, scale, *_ = DRAWN["draw"](kind, 2)
    pixels = cv2.imdecode(np.frombuffer(picture, np.uint8), 1) if isinstance(picture, bytes) else picture
    found = find_silhouette(pixels)
    with pytest.raises(MuslinError, match="touches the picture's edge"):
        find_silhouette(pixels[:, : int(found.outline[:, 0].max() - 8 / scale)])


@pytest.mark.parametrize(
    "picture",
    [
        np.full((200, 200), 255, np.uint8),
        np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8),
        np.tile(np.arange(256, dtype=np.uint8), (200, 1)),
        cv2.ellipse(np.zeros((300, 300), np.uint8), (150, 150), (130, 40), 0, 0, 360, 255, -1),
        np.zeros((3, 900), np.uint8),
    ],
    ids=["blank", "noise", "ramp", "cigar", "sliver"],
)
def test_a_picture_of_no_drape_is_refused(picture):
    with pytest.raises(MuslinError):
        find_silhouette(picture)


@given(st.integers(0, 2**32), st.integers(1, 90), st.integers(1, 90), st.integers(2, 12))
def test_random_blotches_give_a_silhouette_or_a_message(seed, width, height, cells):
    coarse = np.random.default_rng(seed).random((cells, cells)).astype(np.float32)
    picture = cv2.resize(np.pad(coarse, 1), (width, height), interpolation=cv2.INTER_CUBIC)
    try:
        found = find_silhouette(picture > 0.4 if seed % 2 else picture.clip(0, 1))
    except MuslinError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(found.outline).all() and found.mm_per_pixel > 0


@pytest.mark.parametrize(
    ("scale", "cause"), [(0.5, "smaller than the 180 mm disk"), (2, "larger than the 300 mm")]
)
def test_an_impossible_scale_gets_a_message(scale, cause):
    with pytest.raises(MuslinError, match=cause):
        find_silhouette(star(), Tester(mm_per_pixel=scale))


def test_a_reference_picture_gives_the_scale():
    flat_with_disk = np.maximum(star(mean=150, depth=0), ~star(mean=90, depth=0))
    assert with_reference(Tester(), flat_with_disk, "specimen").mm_per_pixel == pytest.approx(1, abs=0.001)
    tester = with_reference(Tester(), star(mean=90, depth=0), "disk")
    assert coefficient(star(), tester) == pytest.approx(STAR_COEFFICIENT, abs=0.002)
    with pytest.raises(MuslinError, match="scales may differ"):
        find_silhouette(cv2.resize(star(), (360, 360)), tester)
    with pytest.raises(MuslinError, match="no circle"):
        with_reference(Tester(), star(), "disk")


def test_coverage_is_the_exact_share_of_each_pixel():
    square = np.array([(0.75, 0.5), (3.0, 0.5), (3.0, 2.25), (0.75, 2.25)])
    exact = np.outer([0, 1, 0.75, 0], [0, 0.75, 1, 0.5, 0])
    for outline in (square, square[::-1]):
        assert polygon.coverage(outline, (5, 4)) == pytest.approx(exact, abs=0.01)


@given(st.integers(0, 99))
def test_a_mask_holds_the_pixels_that_opencv_finds_inside(seed):
    outline = polygon.from_radii(np.random.default_rng(seed).uniform(3, 12, 15)) + (8.3, 6.1)
    inside = [
        cv2.pointPolygonTest(outline.astype(np.float32), (x, y), False) > 0 for y, x in np.ndindex(14, 17)
    ]
    assert polygon.mask(outline, (17, 14)).ravel().tolist() == inside


@pytest.mark.parametrize(
    ("shape", "scale", "cause"),
    [((128, 18), 1.1, "11 mm beyond the 300 mm specimen"), ((110, 18), 0.85, "12 mm inside the edge")],
)
def test_a_hem_that_cannot_be_is_refused_though_its_area_could(shape, scale, cause):
    picture = star(mean=shape[0], depth=shape[1])
    assert 0 < drape_coefficient(np.sum(1 - picture / 255) * scale**2, MM) < 1
    with pytest.raises(MuslinError, match=cause):
        find_silhouette(picture, Tester(mm_per_pixel=scale))


def test_radii_take_the_outermost_crossing_of_a_leaning_fold():
    hook = np.array([(1, -1), (1, 1), (2, 1), (2, -0.5), (3, -0.5), (3, 2), (-1, 2), (-1, -1)], float)
    assert polygon.radii(hook, 4) == pytest.approx([3, 2, 1, 1])


def test_radii_come_back_from_a_silhouette_made_of_them():
    radii = 120 + 10 * np.sin(np.radians(np.arange(360)))
    assert Silhouette.from_radii(radii).radii_mm() == pytest.approx(radii)


def test_testers_have_names_and_limits():
    assert Tester.named("240/120") == Tester.named("Small") == Tester(240, 120)
    for wrong in ({"disk_mm": 300}, {"specimen_mm": float("nan")}, {"mm_per_pixel": 0}):
        with pytest.raises(UsageError):
            Tester(**wrong)


def test_tracing_loads_nothing_heavy():
    code = "import sys, muslin.drape.outline.silhouette\n"
    code += "print({'scipy', 'numba', 'trimesh', 'torch'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_real_silhouettes_give_their_pixel_count_and_their_scale(data):
    errors = []
    for path in sorted((data / "cusick" / "silhouettes").rglob("*.jpg"))[::5]:
        found = find_silhouette(path)
        assert polygon.area(found.outline) == pytest.approx(
            np.sum(1 - cv2.imread(str(path), 0) / 255), rel=0.004
        )
        errors.append(found.mm_per_pixel / 1.396 - 1)
    assert np.abs(errors).mean() < 0.015


def test_photos_of_people_are_refused(data):
    for path in sorted((data / "parsing" / "photo").iterdir())[:4]:
        with pytest.raises(MuslinError):
            find_silhouette(path)
