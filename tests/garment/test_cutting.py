"""Outlines cut from drawn parts, whose true shape is known."""

import cv2
import numpy as np
import pytest

from muslin.garment import pattern
from muslin.garment.body import find_body
from muslin.garment.bottoms import cut_trousers
from muslin.garment.hems import cropped
from muslin.garment.outerwear import jacket_block
from muslin.garment.parse import CANVAS, Parse
from muslin.garment.parts import Part, Scene
from muslin.garment.window import Window

# A trunk is 100 pixels long.
SHOULDERS, HIPS = [(112, 60), (176, 60)], [(126, 160), (162, 160)]
HANGING = [(100, 115), (188, 115), (96, 165), (192, 165)]
STRAIGHT = [(126, 235), (162, 235), (126, 310), (162, 310)]


def drawn(arms, legs, paint):
    joints, parts = np.array([*SHOULDERS, *arms, *HIPS, *legs]), np.zeros(CANVAS[::-1], np.uint8)
    paint(parts, joints)
    blank, whole = np.zeros((*parts.shape, 3), np.uint8), np.ones(parts.shape, bool)
    parse = Parse(
        Scene.WORN, Window(0, 0, 384), blank, parts, np.ones(len(Part)), joints.astype(float), whole
    )
    return parse, find_body(parse)


def trousers(legs, bag=False):
    """Their length and the width of a leg at its hem, in trunk lengths."""

    def paint(parts, joints):
        parts[140:185, 114:175] = Part.TROUSERS
        cv2.polylines(parts, [joints[6::2], joints[7::2]], False, int(Part.TROUSERS), 17)
        if bag:
            parts[205:270, 100:190] = Part.ACCESSORY

    outline = cut_trousers(*drawn(HANGING, legs, paint), Part.TROUSERS).panels[1].outline
    return np.ptp(outline[:, 1]), np.ptp(outline[outline[:, 1] > outline[:, 1].max() - 0.01, 0])


def test_narrow_trousers_do_not_flare_where_the_ankles_cross():
    crossed = [(133, 235), (155, 235), (149, 310), (137, 310)]
    assert trousers(crossed)[1] == pytest.approx(0.18, abs=0.035)


def test_a_bag_across_the_knees_does_not_make_shorts_of_trousers():
    assert trousers(STRAIGHT, bag=True)[0] == pytest.approx(trousers(STRAIGHT)[0], abs=0.05)


@pytest.mark.parametrize(
    ("arms", "hem"),
    [
        (HANGING, 0.64),
        ([(100, 115), (215, 105), (96, 165), (165, 124)], 0.64),
        ([(106, 124), (182, 124), (160, 126), (128, 126)], 1.1),
    ],
    ids=["arms down", "hand on the hip", "arms folded"],
)
def test_a_bare_midriff_shortens_a_top_and_folded_arms_do_not(arms, hem):
    def paint(parts, _):
        parts[45:120, 112:176], parts[120:134, 112:176], parts[134:200, 112:176] = (
            Part.T_SHIRT,
            Part.SKIN,
            Part.JEANS,
        )

    parse, body = drawn(arms, STRAIGHT, paint)
    landmarks = cropped(parse, body, parse.parts == Part.T_SHIRT, jacket_block(0.36, 1.1))
    assert landmarks[pattern.HEM_CENTRE, 1] == pytest.approx(hem, abs=0.04)
