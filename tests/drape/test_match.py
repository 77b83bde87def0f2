import hashlib
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_t

from muslin import Tester
from muslin.drape import polygon
from muslin.drape.describe import DESCRIPTOR, describe
from muslin.drape.fitted import fitted
from muslin.drape.match import FabricModel, FabricRanker
from muslin.drape.measure import mesh_silhouette
from muslin.drape.outline.silhouette import Silhouette
from muslin.drape.simulate import simulate
from muslin.model import load_model

ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


def hem(nodes=7, mean=122, seed=0):
    rng = np.random.default_rng(seed)
    wobble = sum(rng.normal(0, 1.2) * np.cos(order * ANGLES + rng.uniform(0, 7)) for order in range(2, 14))
    return mean + 11 * np.cos(nodes * ANGLES) + wobble


def picture(radii, side=256):
    return polygon.coverage(polygon.from_radii(radii) * side / 340 + side / 2, (side, side))


def best(ranker, queries):
    return ranker.names[np.argmax(ranker.scores(np.array(queries)))]


@settings(max_examples=8)
@given(st.integers(0, 719), st.booleans(), st.integers(200, 500))
def test_a_turned_mirrored_or_resized_drape_stays_far_nearer_than_another_drape(turn, mirror, side):
    first = describe(picture(hem()), Tester(mm_per_pixel=340 / 256))
    moved = picture(np.roll(hem()[::-1] if mirror else hem(), turn), side)
    same = np.linalg.norm(describe(moved, Tester(mm_per_pixel=340 / side)) - first)
    assert same < 0.25 * np.linalg.norm(describe(Silhouette.from_radii(hem(seed=1))) - first)


def test_the_descriptor_s_name_changes_with_its_fit_and_with_the_fill_model():
    fit = np.concatenate(
        [fitted(name).ravel() for name in ("scale", "descriptor_mean", "descriptor_whitening")]
    )
    assert (DESCRIPTOR, hashlib.sha256(fit.tobytes()).hexdigest()[:12]) == ("drape-hem-2", "f6902af49b53")
    assert load_model(None, "fill").fingerprint == "cee53c08511e5857"


def test_a_perfect_circle_has_a_descriptor():
    assert np.isfinite(describe(Silhouette.from_radii(np.full(720, 150.0)))).all()


@pytest.mark.parametrize("captures", [1, 4])
def test_a_new_drape_finds_its_fabric(captures):
    fabrics = {"wool": (5, 130), "twill": (7, 122), "silk": (10, 110)}
    names = [name for name in fabrics for _ in range(captures)]
    vectors = [describe(Silhouette.from_radii(hem(*fabrics[name], seed))) for seed, name in enumerate(names)]
    ranker = FabricRanker(np.array(vectors), names)
    for name, shape in fabrics.items():
        assert best(ranker, [describe(Silhouette.from_radii(hem(*shape, 99)))]) == name


def test_a_stored_capture_finds_its_own_fabric_however_untypical():
    vectors = np.pad(np.random.default_rng(0).normal(size=(60, 32)), ((0, 0), (0, 1)))
    names = [f"fabric {row % 6}" for row in range(60)]
    ranker = FabricRanker(vectors, names)
    assert [best(ranker, [vector]) for vector in vectors] == names


def test_the_ranking_learns_what_varies_between_a_library_s_repeats():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(10, 8)) * 3

    def captures(count):
        drift = rng.normal(size=(10 * count, 1)) * 20 * np.ones(8)
        return np.pad(
            np.repeat(centres, count, axis=0) + drift + rng.normal(size=drift.shape), ((0, 0), (0, 1))
        )

    stored, queries, truth = captures(20), captures(10), np.repeat(range(10), 10)
    ranker = FabricRanker(stored, np.repeat(range(10), 20).tolist())
    means = stored.reshape(10, 20, -1).mean(axis=1)
    plain = np.linalg.norm(queries[:, None] - means, axis=2).argmin(axis=1)
    assert np.mean(plain == truth) < 0.6
    assert np.mean([best(ranker, [query]) for query in queries] == truth) > 0.9


def test_a_fixed_camera_stands_in_for_the_scale_but_a_padded_query_still_works():
    fabrics = {"small": (7, 1.0), "large": (7, 1.12), "other": (10, 1.0)}
    names = [name for name in fabrics for _ in range(4)]

    def shot(name, seed):
        return picture(hem(fabrics[name][0], seed=seed) * fabrics[name][1])

    ranker = FabricRanker(np.array([describe(shot(name, row % 4)) for row, name in enumerate(names)]), names)
    assert [best(ranker, [describe(shot(name, 9))]) for name in fabrics] == list(fabrics)
    assert best(ranker, [describe(np.pad(shot("other", 9), 100))]) == "other"


def test_a_fabric_s_likelihood_is_student_s_for_a_new_specimen_or_the_stored_one():
    # One capture at the origin: the scatter within is 1, and the doubt about the mean is 8/17.
    model = FabricModel(np.zeros((1, 3)), np.array([0]))
    query = np.array([[1.0, -2, 0.5]])
    new, same = (multivariate_t(shape=np.eye(3) * size, df=10).pdf(query) for size in (25 / 17, 1 - 0.85**2))
    assert model.log_likelihoods(query)[0] == pytest.approx(np.log(0.9 * new + 0.1 * same))


def test_a_library_of_one_fabric_tells_its_own_drapes_from_another_s():
    own, again, other = (
        describe(mesh_silhouette(simulate(mm, seed=seed), Tester()))
        for mm, seed in ((18, 0), (18, 1), (25, 2))
    )
    scores = FabricRanker(own[None], ["cotton"]).scores
    assert scores(own)[0] > scores(again)[0] > 0.5 > scores(other)[0]


def test_a_near_copy_of_one_fabric_does_not_lift_an_unlike_fabric_over_the_line():
    vectors = np.zeros((2, 33))
    vectors[1, 0] = 8
    own, unlike = FabricRanker(vectors, ["cotton", "canvas"]).scores(vectors[0])
    assert own > 0.99 and unlike < 0.2


def test_an_empty_library_has_no_scores():
    assert FabricRanker(np.empty((0, 33)), []).scores(np.zeros((1, 33))).size == 0


def test_real_fabrics_are_found_from_four_captures_in_five(data):
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "fabric_search.py")
    paths = sorted((data / "cusick" / "silhouettes").glob("*/*.jpg"))
    fabric = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    specimen = np.array([int(path.stem.split("-")[1]) for path in paths])
    vectors = np.array([describe(path, Tester(mm_per_pixel=1.396)) for path in paths])
    single, together = benchmark["ranks"](vectors, benchmark["as_shipped"], fabric, specimen)
    assert np.mean(single == 1) > 0.8
    assert np.mean(together == 1) > 0.9


def test_hard_pixels_barely_move_a_descriptor():
    tester = Tester(mm_per_pixel=340 / 256)
    soft, hard = (describe(pixels, tester) for pixels in (picture(hem()), picture(hem()) > 0.5))
    assert np.linalg.norm(hard - soft) < 0.3 * np.linalg.norm(describe(picture(hem(seed=1)), tester) - soft)
