import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muslin.garment.segment.edges import Palettes
from muslin.garment.texture.inpaint import plan_inpainting
from muslin.garment.texture.push_pull import push_pull
from muslin.garment.texture.retouch import Cut, retouch
from muslin.pictures import resize

Y, X = np.indices((256, 192))
WHOLE, NONE = np.ones((256, 192), bool), np.zeros((256, 192), bool)


def planned(covered, hole, cut=None):
    cut = cut or Cut(WHOLE, NONE, NONE)
    kept, picture = retouch(covered, ~hole, cut, Palettes.of(covered, np.uint8(np.where(hole, 3, 1)), NONE))
    return plan_inpainting(picture, kept, cut), picture


def inpainted(cloth, hole, cut=None):
    plan, picture = planned(np.where(hole[..., None], np.uint8((255, 0, 255)), cloth), hole, cut)
    return plan.apply(picture).astype(int)


def two_colours(where):
    return np.where(where[..., None], np.uint8((20, 40, 120)), np.uint8((240, 235, 225)))


@pytest.mark.parametrize("print_", [Y // 7 % 2 == 0, X // 5 % 2 == 0, (X // 8 + Y // 8) % 2 == 0])
def test_stripes_and_checks_carry_on_under_an_arm(print_):
    cloth, hole = two_colours(print_), abs(Y - 130 - 0.4 * (X - 96)) < 14
    wrong = abs(inpainted(cloth, hole) - cloth).max(axis=2)[hole] > 40
    # Any fill that ignores the print gets half of it wrong.
    assert wrong.mean() < 0.05


def test_a_motif_is_not_printed_a_second_time():
    cloth, hole = two_colours((abs(X - 96) < 22) & (abs(Y - 80) < 16)), Y > 150
    assert abs(inpainted(cloth, hole) - cloth)[hole].max() < 20


@given(st.integers(0, 150), st.integers(0, 200), st.integers(4, 150), st.integers(4, 150))
def test_nothing_hidden_shows_and_what_is_kept_does_not_change(left, top, width, height):
    cloth = np.random.default_rng(left).integers((0, 100, 0), (90, 200, 90), (256, 192, 3), np.uint8)
    hole = (left <= X) & (left + width > X) & (top <= Y) & (top + height > Y)
    covered = np.where(hole[..., None], np.uint8((255, 0, 255)), cloth)
    plan, picture = planned(covered, hole)
    result = plan.apply(covered)
    assert (picture[plan.kept == 1] == cloth[plan.kept == 1]).all() and (plan.kept[~hole] == 1).mean() > 0.95
    assert result[..., 0].max() < 130
    assert (result[plan.kept == 1] == cloth[plan.kept == 1]).all()


def test_a_plan_applies_at_four_times_the_size():
    cloth, hole = two_colours(Y // 8 % 2 == 0), (abs(X - 96) < 20) & (abs(Y - 128) < 30)
    covered = cloth * ~hole[..., None]
    large = planned(covered, hole)[0].apply(covered.repeat(4, axis=0).repeat(4, axis=1))
    # A fill that ignores the stripes is off by 86 on average.
    assert abs(resize(large, (192, 256)).astype(int) - cloth)[hole].mean() < 8


def test_push_pull_keeps_what_is_known_and_bridges_the_gap():
    values = np.dstack([X, Y, X + Y]).astype(np.float32)
    known = (X < 40) | (X > 150)
    smooth = push_pull(values, known)
    np.testing.assert_allclose(smooth[known], values[known], atol=1e-3)
    assert smooth[128, 45, 0] < 50 < smooth[128, 110, 0] < 130 < smooth[128, 145, 0]


def test_stripes_that_sag_on_the_body_carry_on_unbroken_below_a_tucked_hem():
    cloth, hole = two_colours((Y + 0.0006 * (X - 96) ** 2) // 6.5 % 2 == 0), Y > 170
    dark = inpainted(cloth, hole)[175:, 10:-10, 0] < 130
    assert abs(dark.mean() - 0.5) < 0.08
    # Each column crosses the same dozen edges, and a patchwork would add more.
    assert set((dark[1:] != dark[:-1]).sum(axis=0)) <= {11, 12, 13}


def test_lettering_that_fills_the_chest_is_not_printed_again_below_it():
    letters = (abs(X - 96) < 60) & (abs(Y - 85) < 40) & (X // 5 % 2 == 0) & (Y // 14 % 3 > 0)
    cloth, hole = two_colours(letters), Y > 140
    assert abs(inpainted(cloth, hole) - cloth)[hole].max() < 20


TRUNK = (abs(X - 95.5) < 50) & (Y > 20) & (Y < 230)
SLEEVED = Cut(TRUNK, (abs(X - 95.5) < 85) & (Y > 30) & (Y < 240) & (abs(X - 95.5) > 50), NONE)


def test_a_sleeves_colour_does_not_run_into_the_trunk_beside_it():
    cloth, hole = two_colours(SLEEVED.on_sleeves), TRUNK & (X < 75) & (abs(Y - 140) < 50)
    wrong = abs(inpainted(cloth, hole, SLEEVED) - cloth).max(axis=2)[hole & (X > 47)] > 30
    assert wrong.mean() < 0.02


def test_a_hidden_cuff_takes_the_other_cuffs_colour():
    cloth, hole = two_colours(SLEEVED.on_sleeves & (Y > 222)), (X < 45) & (Y > 200)
    result = inpainted(cloth, hole, SLEEVED)
    assert result[230:239, 14:42, 0].mean() < 90 < 190 < result[203:212, 14:42, 0].mean()


def test_a_finger_that_the_mask_missed_goes_and_a_badge_by_the_same_edge_stays():
    cloth, skin = two_colours(np.hypot(X - 132, Y - 70) > 5), (215, 160, 130)
    hand = (X > 125) & (abs(Y - 170) < 16)
    finger = (X > 111) & (X <= 125) & (abs(Y - 178) < 3)
    photo = np.where((hand | finger)[..., None], np.uint8(skin), cloth)
    palettes = Palettes.of(photo, np.uint8(np.where(hand, 2, 1)), NONE)
    kept, picture = retouch(photo, ~hand, Cut(TRUNK, NONE, NONE), palettes)
    assert kept[finger].max() == 0 and abs(picture[finger].astype(int) - cloth[finger]).max() < 20
    assert (picture[60:80, 122:142] == cloth[60:80, 122:142]).all()


def test_lettering_that_runs_up_to_a_hole_stays():
    cloth = np.full((256, 192, 3), (245, 232, 220), np.uint8)
    cv2.putText(cloth, "Champion", (55, 100), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 0.6, (50, 80, 170), 2)
    hair = (abs(X - 115) < 10) & (Y < 94)
    photo = np.where(hair[..., None], np.uint8((110, 70, 40)), cloth)
    palettes = Palettes.of(photo, np.uint8(np.where(hair, 3, 1)), NONE)
    kept = retouch(photo, ~hair, Cut(TRUNK, NONE, NONE), palettes)[0]
    assert kept[(cloth[..., 0] < 100) & (abs(X - 115) > 16) & TRUNK].min() == 1


@pytest.mark.parametrize("known", [WHOLE, NONE, (X == 90) & (Y == 90)])
def test_a_draft_that_shows_all_or_next_to_nothing_is_retouched_too(known):
    cloth = two_colours(NONE)
    kept, picture = retouch(cloth, known, Cut(WHOLE, NONE, NONE), Palettes.of(cloth, np.uint8(known), NONE))
    assert (picture == cloth).all() and not kept[~known].any()
