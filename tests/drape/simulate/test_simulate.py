import numpy as np
import pytest
from scipy.integrate import solve_bvp
from scipy.spatial import cKDTree

import muslin
from muslin.drape.mesh import read_mesh
from muslin.drape.simulate import Fabric, bending_length_mm, cantilever, random_fabric, simulate
from muslin.drape.simulate.contact import DISK_THICKNESS_MM, Contact
from muslin.drape.simulate.sheet import ring_sheet
from muslin.drape.simulate.shell import Shell
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import UsageError


def coefficient(mesh, tester=CUSICK):
    return muslin.measure(mesh, tester).drape_coefficient


def crossings(vertices, faces):
    """How many edges pass through a triangle that they do not touch (Moeller and Trumbore's test)."""
    near = cKDTree(vertices[faces].mean(axis=1)).query_pairs(6, output_type="ndarray")
    a, b = faces[near[:, 0]], faces[near[:, 1]]
    apart = ~(a[:, :, None] == b[:, None, :]).any(axis=(1, 2))
    (p, q, r), edges = vertices[a[apart].T], vertices[b[apart].T]
    count = 0
    for start, end in zip(edges, np.roll(edges, 1, axis=0), strict=True):
        matrix = np.stack([q - p, r - p, start - end], -1)
        solid = np.abs(np.linalg.det(matrix)) > 1e-6
        u, v, t = np.linalg.solve(matrix[solid], (start - p)[solid, :, None])[..., 0].T
        count += np.sum((u > 0) & (v > 0) & (u + v < 1) & (t > 0) & (t < 1))
    return count


@pytest.mark.parametrize("load, slope", [(1, 0.1246), (4, 0.4776), (8, 0.8843), (20, 1.864), (100, 5.888)])
def test_cantilever_strip_droops_as_the_elastica_predicts(load, slope):
    reach, drop = cantilever(Fabric(18.6), 18.6 * load ** (1 / 3))
    assert drop / reach == pytest.approx(slope, rel=0.005)


@pytest.mark.parametrize(
    "fabric, degrees, length_mm",
    [
        (Fabric(24, 15, 21), 0, 24),
        (Fabric(24, 15, 21), 90, 15),
        (Fabric(20, 20, 25), 45, 25),
        (Fabric(20, 20, 15), 45, 15),
    ],
)
def test_each_direction_has_its_own_bending_length(fabric, degrees, length_mm):
    reach, drop = cantilever(fabric, 2 * length_mm, degrees)
    angle = np.arctan2(drop, reach)
    peirce_mm = 2 * length_mm * np.cbrt(np.cos(angle / 2) / (8 * np.tan(angle)))
    assert peirce_mm == pytest.approx(length_mm, rel=0.03)


def test_stiff_ring_sags_as_kirchhoffs_plate_does():
    def plate(r, y):  # The biharmonic equation for a unit load and rigidity, with Poisson's ratio 0.
        return np.stack([y[1], y[2], y[3], 1 - 2 * y[3] / r + y[2] / r**2 - y[1] / r**3])

    def clamped_and_free(inner, outer):
        return np.array([inner[0], inner[1], outer[2], outer[3] + outer[2] / 150 - outer[1] / 150**2])

    exact = solve_bvp(plate, clamped_and_free, np.linspace(90, 150, 50), np.zeros((4, 50))).y[0, -1] / 400**3
    sheet = ring_sheet(90, 150, 48, 6)
    points, at_rest = Shell(sheet, (400, 400, 400), (1e9, 5e8)).settle(sheet.flat_mm, 5, 1e-6, 1e-6, 0.1)
    assert at_rest
    assert -points[:, -1, 2] == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("length_mm", [11.5, 18.6, 27.9])
def test_halving_the_cells_barely_moves_the_drape_coefficient(length_mm):
    usual, fine = (simulate(length_mm, seed=1, fineness=fineness) for fineness in (1, 2))
    assert 0 < abs(coefficient(usual) - coefficient(fine)) < 0.02


def test_stiffer_fabrics_drape_less_in_fewer_folds():
    results = [muslin.measure(simulate(length_mm)) for length_mm in (9, 13, 18, 25, 40)]
    assert np.all(np.diff([result.drape_coefficient for result in results]) > 0.08)
    assert results[0].nodes > results[3].nodes > results[4].nodes


def test_cloth_keeps_its_area_and_lies_flat_on_the_disk():
    mesh = simulate(12)
    assert np.linalg.norm(mesh.face_areas(), axis=1).sum() == pytest.approx(np.pi * 150**2, rel=0.015)
    on_disk = mesh.vertices[: 1 + 3 * 256]
    assert np.hypot(*on_disk[:, :2].T).max() == pytest.approx(90, abs=0.01)
    assert not on_disk[:, 2].any()
    assert -63 < mesh.vertices[:, 2].min() < -50


def test_a_seed_repeats_its_drape_and_others_scatter_as_real_captures_do():
    drapes = [simulate(seed=seed) for seed in range(6)]
    assert np.array_equal(simulate(seed=2).vertices, drapes[2].vertices)
    assert np.abs(drapes[0].vertices - drapes[1].vertices).max() > 10
    # Real fabrics' coefficients have standard deviations from 0.013 to 0.09.
    assert 0.005 < np.std([coefficient(drape) for drape in drapes]) < 0.06


def test_drapes_scale_by_similarity():
    small = simulate(Fabric(9, shear_n_per_m=20, stretch_n_per_m=300), Tester(150, 90))
    large = simulate(Fabric(18, shear_n_per_m=40, stretch_n_per_m=600), Tester(300, 180))
    assert np.allclose(2 * small.vertices, large.vertices, atol=1e-6)


@pytest.mark.slow
def test_folds_that_would_cross_push_each_other_apart(monkeypatch):
    fabric, tester = Fabric(14, shear_n_per_m=1, stretch_n_per_m=4), Tester(300, 60)
    mesh = simulate(fabric, tester)
    assert crossings(mesh.vertices, mesh.faces) == 0
    monkeypatch.setattr(Contact, "overlaps", lambda self, points: ([], [], []))
    ghost = simulate(fabric, tester)
    assert crossings(ghost.vertices, ghost.faces) > 0


def test_cloth_inside_the_disk_is_sent_the_nearest_way_out():
    sheet = ring_sheet(90, 150, 48, 5)
    points = sheet.flat_mm.copy()
    points[:, -1] = points[:, -1] * 0.55 - (0, 0, DISK_THICKNESS_MM - 1)
    contact = Contact(sheet, 90, 150)
    probes, directions, depths = contact.overlaps(points)
    hem_sent_down = (contact.kept[probes] % len(contact.steps) == 0) & (directions == (0, 0, -1)).all(axis=1)
    assert hem_sent_down.sum() == len(contact.spokes)
    assert depths[hem_sent_down] == pytest.approx(1)


def test_rigidity_and_weight_give_peirces_bending_length():
    # ASTM D1388's formula: rigidity in uN m = 9.81e-6 x g/m2 x (mm)^3.
    assert bending_length_mm(9.81e-6 * 150 * 20**3, 150) == pytest.approx(20)


@pytest.mark.parametrize("arguments", [(0,), (-3,), (float("nan"),), (float("inf"),), (1.8,), (30, 10, 5)])
def test_impossible_fabrics_are_refused_at_once(arguments):
    with pytest.raises(UsageError):
        simulate(Fabric(*arguments))


def test_random_fabrics_span_the_measured_ones(data):
    table = np.loadtxt(data / "tables/bending-618-fabrics.csv", delimiter=",", skiprows=1)
    real = 1000 * np.cbrt(table[:, 1:4] * 1e-9 / (9.81 * table[:, :1]))
    rng = np.random.default_rng(0)
    made = np.array([random_fabric(rng).bending_lengths_mm for _ in range(2000)])
    assert made.min() < np.percentile(real, 0.5) and made.max() > np.percentile(real, 99.5)
    assert np.log(made[:, 0] / made[:, 1]).std() == pytest.approx(
        np.log(real[:, 0] / real[:, 1]).std(), abs=0.03
    )


def test_folds_follow_the_coefficient_as_real_ones_do(data):
    paths = sorted((data / "cusick/silhouettes").glob("*/*.jpg"))[::3]
    real = [muslin.measure(path, Tester(mm_per_pixel=1.396)) for path in paths]
    for length_mm in (15, 19, 23):
        made = [muslin.measure(simulate(length_mm, seed=seed)) for seed in range(4)]
        middle = np.mean([result.drape_coefficient for result in made])
        alike = [result for result in real if abs(result.drape_coefficient - middle) < 0.06]
        for name, slack in (("nodes", 1.5), ("fold_depth_index", 0.1)):
            means = [np.mean([getattr(result, name) for result in results]) for results in (made, alike)]
            assert means[0] == pytest.approx(means[1], abs=slack)


def test_command_writes_a_mesh_for_each_seed(cli, tmp_path):
    run = cli(
        "simulate",
        "--rigidity",
        "12/8",
        "--weight",
        150,
        "--count",
        2,
        "--seed",
        7,
        "--format",
        "OBJ",
        "--json",
    )
    assert run.code == 0 and [line["seed"] for line in run.lines] == [7, 8]
    expected = simulate(Fabric(bending_length_mm(12, 150), bending_length_mm(8, 150), weight_gsm=150), seed=8)
    assert coefficient(read_mesh(tmp_path / run.lines[1]["output"])) == pytest.approx(
        coefficient(expected), abs=1e-3
    )


@pytest.mark.parametrize(
    "arguments, words",
    [
        (("--rigidity", 12), "--weight"),
        (("--bending-length", "18,5"), "18.5"),
        (("--bending-length", 0), "above 0"),
        (("--count", 2, "-o", "one.ply"), "folder"),
        (("--specimen", 100), "cannot hang"),
    ],
)
def test_wrong_calls_say_how_to_mend_them(cli, arguments, words):
    run = cli("simulate", *arguments)
    assert run.code == 2 and words in run.err
