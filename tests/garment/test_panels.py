import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from muslin.garment.body import along
from muslin.garment.panels import Panel, curve
from muslin.garment.pattern import on_page
from muslin.garment.spans import steadied


@given(st.integers(0, 1000))
def test_a_panel_that_is_only_turned_and_stretched_bends_no_lettering(seed):
    rng = np.random.default_rng(seed)
    flat, points, matrix, shift = (
        rng.random((9, 2)),
        rng.random((50, 2)),
        rng.normal(0, 90, (2, 2)),
        rng.random(2),
    )
    panel = Panel(flat, flat, flat @ matrix + shift, np.ones((1, 1), bool))
    np.testing.assert_allclose(panel.worn_at(points), points @ matrix + shift, atol=1e-3)


def test_a_curve_through_points_of_a_circle_follows_the_circle():
    turn = np.linspace(0, 2 * np.pi, 13)
    line = curve(np.column_stack([np.cos(turn), np.sin(turn)]))
    assert abs(np.hypot(*line[8:-8].T) - 1).max() < 0.003


def test_distance_along_an_arm_turns_at_the_elbow():
    points, normals = along(np.array([(0, 0), (0, 10), (10, 10)], float), np.array([0, 10, 15, 22]))
    np.testing.assert_allclose(points, [(0, 0), (0, 10), (5, 10), (12, 10)])
    np.testing.assert_allclose(normals[[0, 3]], [(1, 0), (0, -1)])


def test_a_bag_across_a_skirt_leaves_no_notch_in_its_outline():
    true = np.linspace(0.25, 0.5, 12)
    seen = true - np.isin(np.arange(12), (4, 5)) * 0.2
    seen[9] = np.nan
    assert abs(steadied(seen, np.full(12, 0.3)) - true).max() < 0.03


def test_a_garment_is_centred_on_its_page_and_keeps_its_proportions():
    scale, shift = on_page(np.array([(-1, 0), (1, 4)]), (600, 800))
    assert scale == 0.88 * 800 / 4
    np.testing.assert_allclose(np.array([0, 2]) * scale + shift, (299.5, 399.5))
