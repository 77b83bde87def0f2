"""Outlines and warps, from masks whose true shapes are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muslin.garment.flatten import Layout, flatten_garment
from muslin.garment.segment.classes import Keypoint, Layer
from muslin.garment.segment.close_up import close_up
from muslin.garment.warp import template
from muslin.garment.warp.landmarks import find_landmarks, invents_shoulders
from muslin.garment.warp.panels import Panel, cut_pattern
from muslin.garment.warp.template import curve
from muslin.model import load_model

PAGE = Layout((384, 512))


def outline_of(garment):
    """The flat garment's mask, cropped to its box."""
    result = flatten_garment(garment, PAGE)
    assert result.note is None
    left, top, width, height = cv2.boundingRect(result.alpha)
    return result.alpha[top : top + height, left : left + width] > 127


@given(st.integers(0, 1000))
def test_a_panel_that_is_only_turned_and_stretched_bends_no_lettering(seed):
    rng = np.random.default_rng(seed)
    flat, points, matrix = rng.random((9, 2)), rng.random((50, 2)), rng.normal(0, 90, (2, 2))
    np.testing.assert_allclose(
        Panel(flat, flat, flat @ matrix + 7, np.full(9, 0.01)).to_photo(points),
        points @ matrix + 7,
        atol=0.01,
    )


def test_a_curve_through_points_of_a_circle_follows_the_circle():
    turn = np.linspace(0, 2 * np.pi, 13)
    assert abs(np.hypot(*curve(np.column_stack([np.cos(turn), np.sin(turn)]))[8:-8].T) - 1).max() < 0.003


@pytest.mark.parametrize(("hem", "half_width"), [(68, 19), (92, 19), (92, 28), (122, 26)])
def test_a_skirt_keeps_its_length_and_its_flare(wearer, hem, half_width):
    skirt = [(0, 32), (13, 31), (17, 50), (half_width, hem), (0, hem + 1)]
    height, width = outline_of(wearer.wearing(Layer.LOWER, skirt).garment("skirt")).shape
    assert height / width == pytest.approx((hem - 31) / (2 * half_width), rel=0.2)


def test_a_bag_across_the_knees_does_not_make_shorts_of_trousers(wearer):
    legs = [(0, 35), (14, 35), (17.5, 52), (17, 90), (16, 128), (4, 128), (3, 90), (0, 61)]
    dressed = wearer.wearing(Layer.LOWER, legs)
    laden = dressed.wearing(Layer.ACCESSORY, [(0, 80), (20, 80), (20, 98), (0, 98)])
    plain, with_bag = (
        np.divide(*outline_of(figure.garment("trousers")).shape) for figure in (dressed, laden)
    )
    assert with_bag == pytest.approx(plain, rel=0.1) and plain > 2


@pytest.mark.parametrize(("name", "sleeve", "reach"), [("t-shirt", 21, 0.42), ("long-sleeved top", 53, 0.97)])
def test_a_sleeve_keeps_its_length(wearer, name, sleeve, reach):
    mask = outline_of(wearer.in_a_top(sleeve=sleeve).garment(name))
    assert np.flatnonzero(mask[:, : mask.shape[1] // 11].any(axis=1)).max() / len(mask) == pytest.approx(
        reach, abs=0.1
    )


def test_a_boxy_cut_gets_no_waist(wearer):
    mask = outline_of(wearer.in_a_top().garment("t-shirt"))
    widths = mask[int(0.55 * len(mask)) : int(0.93 * len(mask))].sum(axis=1)
    assert widths.min() > 0.93 * widths.max()


def test_an_open_jacket_is_drawn_shut_so_that_its_two_edges_meet(wearer):
    front = wearer.in_a_top(sleeve=53).wearing(Layer.INNER, [(0, -2), (6, -7), (6, 55), (0, 55)])
    from_axis = abs(np.indices(front.layers.shape)[1] - wearer.pixels((0, 0))[0]) / 5
    picture = flatten_garment(
        front.garment("jacket", np.where(from_axis[..., None] < 9, 240, [30] * 3)), PAGE
    ).picture
    facings = np.flatnonzero(picture[300, 130:254, 1] > 150) + 130
    # Worn, they lie 12 cm apart, which is 75 pixels here.
    assert 10 < len(facings) <= np.ptp(facings) + 1 < 60
    assert not (picture[..., 0] > picture[..., 1] + 80.0).any()


def test_a_narrow_band_at_the_hem_lands_on_the_outline(wearer):
    top = wearer.in_a_top(hem=49)
    rows = np.indices(top.layers.shape)[0][..., None]
    result = flatten_garment(
        top.garment("t-shirt", np.where(rows > wearer.pixels((0, 47.5))[1], 240, [30] * 3)), PAGE
    )
    for column in (130, 192, 254):
        last = np.flatnonzero(result.alpha[:, column] == 255).max()
        assert result.picture[last - 3, column, 0] > 170 and result.picture[last - 24, column, 0] < 60


@pytest.mark.parametrize(
    ("joint", "move", "reason"),
    [(Keypoint.KNEE, (190, -170), "not standing"), (Keypoint.SHOULDER, None, "from the side")],
)
def test_a_pose_that_no_pattern_follows_gives_the_cut_out_and_says_so(wearer, joint, move, reason):
    keypoints = wearer.keypoints.copy()
    pair = keypoints[joint : joint + 2]
    pair[:] = pair + move if move else pair.mean(axis=0)
    skirt = [(0, 32), (13, 31), (19, 80), (0, 80)]
    result = flatten_garment(
        replace(wearer, keypoints=keypoints).wearing(Layer.LOWER, skirt).garment("skirt"), PAGE
    )
    assert reason in result.note and not result.filled.any() and result.confidence < 0.5


def test_the_zip_of_a_wearer_who_is_half_turned_runs_straight_down_the_middle(wearer):
    top = wearer.in_a_top(sleeve=53)
    zip_ = wearer.pixels(curve(np.array([(1, 0), (7, 25), (6, 55)], float)))
    cloth = cv2.polylines(np.full((*top.layers.shape, 3), 190, np.uint8), [zip_], False, (30, 30, 30), 2)
    picture = flatten_garment(top.garment("jacket", cloth), PAGE).picture
    assert abs(picture[200:400, 130:254, 0].argmin(axis=1) + 130 - 191.5).max() < 12


def test_a_hoodie_gets_its_hood_up_and_a_jacket_with_the_same_collar_does_not(wearer):
    worn = wearer.in_a_top(((0, 0), (4, -4), (6, -13), (10, -12), (12, -6)), sleeve=53)

    def above_the_shoulders(name):
        widths = outline_of(worn.garment(name)).sum(axis=1)
        return (widths > 0.55 * widths.max()).argmax() / widths.max()

    assert above_the_shoulders("hoodie") > 1.3 * above_the_shoulders("jacket")


def test_a_high_neckline_gets_no_collar_and_a_roll_neck_keeps_its_own(wearer):
    def collar_cm(neckline):
        garment = wearer.in_a_top(neckline, sleeve=53).garment("jumper")
        flat = find_landmarks(garment, load_model(None, "flatten")).flat
        return (flat[template.NECK_BASE, 1] - flat[template.COLLAR_TOP, 1]) / pixels_a_cm

    pixels_a_cm = wearer.pixels((0, 1))[1] - wearer.pixels((0, 0))[1]
    assert collar_cm(((0, -6), (4, -6.5), (8, -7.5))) < 1.5
    assert collar_cm(((0, -12), (5, -13.5), (6.5, -13), (7, -8))) > 3


def test_a_strapless_dress_is_given_no_shoulders(wearer):
    dress = wearer.wearing(Layer.UPPER, [(0, 8), (15, 8), (13.5, 31), (24, 90), (0, 92)]).garment("dress")
    marks = find_landmarks(dress, load_model(None, "flatten"))
    raised = marks.flat.copy()
    raised[template.NECK_BASE, 1] = raised[template.ARMPIT, 1] - 1.2 * raised[template.ARMPIT, 0]
    assert invents_shoulders(replace(marks, flat=raised), dress)
    assert not invents_shoulders(replace(marks, flat=raised), wearer.in_a_top().garment("dress"))
    mask = flatten_garment(dress, PAGE).alpha > 127
    widths = mask.sum(axis=1)[mask.any(axis=1)]
    assert widths[12] > 0.7 * widths[60]


def test_a_waist_that_is_regressed_onto_a_bare_midriff_comes_down_to_the_cloth(wearer):
    legs = [(0, 40), (15, 40), (17.5, 52), (17, 90), (16, 128), (4, 128), (3, 90), (0, 61)]
    trousers = wearer.wearing(Layer.LOWER, legs).garment("trousers")
    marks = find_landmarks(trousers, load_model(None, "flatten"))
    marks.worn[:, list(template.WAISTLINE), 1] = wearer.pixels((0, 32))[1]
    marks.flat[list(template.WAISTLINE), 1] -= 40
    pattern = cut_pattern(marks, close_up(trousers), trousers.named)
    assert abs(pattern.panels[0].worn_outline[:, 1].min() - wearer.pixels((0, 40))[1]) < 8


def test_what_lies_under_the_other_at_the_waist_is_drawn_on_and_what_lies_over_it_is_not(wearer):
    legs = [(0, 42), (16, 42), (17.5, 52), (17, 90), (16, 128), (4, 128), (3, 90), (0, 61)]
    outfit = wearer.in_a_top(hem=42).wearing(Layer.LOWER, legs)

    def centimetres_hidden(name, landmark, waistband_shows):
        marks = find_landmarks(
            outfit.garment(name, waistband_shows=waistband_shows), load_model(None, "flatten")
        )
        return abs(marks.worn[:, landmark, 1].mean() - wearer.pixels((0, 42))[1]) / 5

    assert centimetres_hidden("t-shirt", template.HEM_CENTRE, False) < 2
    assert centimetres_hidden("t-shirt", template.HEM_CENTRE, True) > 5
    assert centimetres_hidden("jeans", template.WAIST_CENTRE, True) < 2
    assert centimetres_hidden("jeans", template.WAIST_CENTRE, False) > 4
