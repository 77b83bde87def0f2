import numpy as np
import pytest

import muslin
from muslin.drape.dataset import Design, make_dataset
from muslin.drape.mesh import ring_mesh, write_mesh
from muslin.drape.outline.silhouette import Silhouette
from muslin.drape.render import top_view
from muslin.drape.skirt import Filled
from muslin.drape.tester import Tester
from muslin.errors import UsageError
from muslin.model import load_model
from muslin.training.fill.examples import example, survey

TESTER = Tester(mm_per_pixel=1.25)
QUICK = {"steps": 25, "batch_size": 4, "precision": "float32"}


def pleated(seed):
    """A skirt of straight radii, which no cloth makes."""
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    rng = np.random.default_rng(seed)
    slopes = rng.uniform(0.8, 1) + 0.3 * np.sin(rng.integers(5, 9) * angles)
    along = np.linspace(0, 60, 13)[:, None]
    radii = 90 + along * np.cos(slopes)
    return ring_mesh(np.dstack([radii * np.cos(angles), radii * np.sin(angles), -along * np.sin(slopes)]))


def error(model, mesh):
    view = top_view(mesh, (256, 256), 1.25)
    return np.abs(muslin.fill(view.binary, TESTER, model).picture.astype(int) - view.shaded).mean()


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    for seed in range(10):
        write_mesh(folder / f"scans/{seed}.ply", pleated(seed))
    return make_dataset(folder / "pairs", Design(Tester(), turns=0), [folder / "scans"], workers=1).folder


def test_examples_hold_the_true_drape_wherever_their_centre_is():
    mesh = muslin.simulate(17)
    drape, offsets = survey(mesh, TESTER), []
    for seed in range(8):
        made = example(drape, np.random.default_rng(seed), noise=0)
        silhouette = Silhouette.from_radii(90 + 60 * made["reach"], TESTER)
        filled = Filled(silhouette, 60 * made["drop"], made["normal_z"], tuple(60 * made["offset"]))
        # Put back on its own disk, the example is the surveyed drape, turned and perhaps mirrored.
        again = survey(filled.mesh, TESTER).radii_mm
        turns = [np.roll(again[::way], by) for way in (1, -1) for by in range(len(again))]
        assert np.abs(turns - drape.radii_mm).mean(axis=1).min() < 0.4
        truth = top_view(mesh, silhouette.size, 1.25)
        assert filled.picture.sum() == pytest.approx(truth.shaded.sum(), rel=0.005)
        assert filled.height_mm.sum() == pytest.approx(truth.height_mm.sum(), rel=0.03)
        offsets.append(np.hypot(*made["offset"]) * 60)
    assert min(offsets) == 0 and max(offsets) > 1


def test_fine_tuning_on_a_labs_meshes_improves_on_their_kind(pairs, tmp_path):
    tuned = muslin.train("fill", pairs, tmp_path, overrides={**QUICK, "start": "fill"})
    assert error(tuned.model, pleated(99)) < 0.7 * error(None, pleated(99))
    card = load_model(tuned.model).card
    assert [source.licence for source in card.data] == ["Apache-2.0", "unknown"]


def test_a_small_network_learns_from_nothing(pairs, tmp_path):
    small = {**QUICK, "width": 16, "dilations": [1]}
    errors = [
        muslin.train("fill", pairs, tmp_path / str(steps), overrides={**small, "steps": steps}).scores[
            "skirt_error"
        ]
        for steps in (1, 60)
    ]
    assert errors[1] < 0.6 * errors[0]


def test_bare_meshes_get_the_command_that_prepares_them(pairs, tmp_path):
    with pytest.raises(UsageError, match="muslin dataset MESHES"):
        muslin.train("fill", pairs / "meshes", tmp_path)
