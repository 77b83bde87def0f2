import re
import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

import muslin
from muslin import Tester, UsageError
from muslin.demo.figure import dressed_figure
from muslin.drape.dataset import Design, make_dataset
from muslin.model import Card
from muslin.model.translate import Conventions
from muslin.pictures import read_grey, write_picture
from muslin.quality.evaluate import catalogue_view
from muslin.quality.results import Case


@pytest.fixture(scope="module")
def negative(tmp_path_factory):
    """A translate model that turns a picture into its negative."""
    from muslin.training.export import export_model
    from muslin.training.translation import export_generator

    torch = pytest.importorskip("torch")

    class Negative(torch.nn.Module):
        def forward(self, planes):
            return -planes

    path = tmp_path_factory.mktemp("model") / "negative.onnx"
    export_model(export_generator(Negative(), Conventions(), Card("translate")), path)
    return path


@pytest.fixture(scope="module")
def drapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drapes")
    make_dataset(folder, Design(Tester(240, 120), fabrics=3, drapes=1, turns=2, seed=901), workers=1)
    return folder


def write_negatives(folder, count=6):
    """Pair n's target is the negative of its input, made 10 n grey levels lighter."""
    for number in range(count):
        source = samples.astronaut()[40 * number :, 100:][:48, :48] // 2 + 100
        write_picture(folder / "testA" / f"{number}.png", source)
        write_picture(folder / "testB" / f"{number}.png", 255 - source + 10 * number)


def test_scores_are_as_worked_by_hand_and_cases_are_ranked(tmp_path, negative):
    write_negatives(tmp_path)
    result = muslin.evaluate(tmp_path, negative, learned=False)
    by_hand = [100, *(20 * np.log10(255 / (10 * number)) for number in range(1, 6))]
    assert [case.scores["model"]["psnr"] for case in result.cases] == pytest.approx(by_hand)
    assert result.scores["model"]["psnr"] == pytest.approx(np.mean(by_hand))
    assert list(result.scores) == ["model", "input unchanged", "blank page", "mean target"]
    cosines = [case.scores["model"]["cosine"] for case in result.cases]
    assert result.scores["model"]["cosine_variance"] == pytest.approx(np.var(cosines))
    assert [label for label, _, _ in result.shown] == ["Best", "Best", "Middle", "Middle", "Worst", "Worst"]
    assert result.shown[0][1].name == "0"
    assert [case.name for case in muslin.evaluate(tmp_path, negative, learned=False, limit=3).cases] == [
        "0",
        "2",
        "4",
    ]


def test_the_command_reports_bad_pairs_and_shows_names_as_text(cli, tmp_path, negative):
    write_negatives(tmp_path / "set", 4)
    for side in ("testA", "testB"):
        (tmp_path / "set" / side / "0.png").rename(tmp_path / "set" / side / "=a&b.png")
    (tmp_path / "set/testB/1.png").write_text("hello")
    (tmp_path / "set/testB/2.png").unlink()
    run = cli("evaluate", "set", "--model", negative, "--learned", "none", "--json")
    (line,) = run.lines
    assert (run.code, line["pairs"], list(line["failed"])) == (1, 2, ["1"])
    assert line["unmatched"] == [str(Path("set/testA/2.png"))]
    page = (tmp_path / line["output"]).read_text()
    assert (
        "Best: =a&amp;b" in page
        and "data:image/jpeg" in page
        and "http" not in re.sub(r'src="data:.*?"', "", page)
    )
    assert "'=a&b,model,100.0" in (tmp_path / line["table"]).read_text("utf-8-sig")


def test_a_drape_data_set_needs_no_flags_and_fill_beats_the_trivial_baselines(drapes):
    result = muslin.evaluate(drapes)
    errors = {method: values["skirt_error"] for method, values in result.scores.items()}
    assert (result.subject, result.notes) == ("drapes", ())
    assert errors["model"] < errors["two-tone fill"] < errors["input unchanged"] < errors["blank page"]
    assert result.scores["model"]["height_error_mm"] < 4
    # The second paper's 0.97 is no test: the silhouette itself passes it.
    assert result.scores["input unchanged"]["cosine"] > 0.97
    assert sum(count for count, _ in result.bands.values()) == 3


def test_drapes_side_by_side_are_known_by_their_look(drapes, tmp_path):
    for path in (drapes / "test" / "shaded").rglob("*.png"):
        outline = read_grey(str(path).replace("shaded", "silhouettes"))
        write_picture(tmp_path / path.name, np.hstack([~outline, read_grey(path)]))
    result = muslin.evaluate(tmp_path, tester=Tester(240, 120))
    assert result.subject == "drapes" and "estimated" in result.notes[0]
    expected = muslin.evaluate(drapes).scores["two-tone fill"]["skirt_error"]
    assert result.scores["two-tone fill"]["skirt_error"] == pytest.approx(expected, rel=0.2)


def test_a_mesh_is_laid_on_its_silhouette_and_a_wrong_one_is_refused(drapes, tmp_path):
    meshes = sorted((drapes / "meshes").rglob("*.ply"))
    (tmp_path / "meshes").mkdir()
    shadow = muslin.render(meshes[0], Tester(240, 120), binary=True)
    # Half a fold further round, it has the same area and lies elsewhere.
    half_fold = np.pi / muslin.measure(meshes[0], Tester(240, 120)).nodes
    muslin.write_mesh(
        tmp_path / "turned.ply", muslin.read_mesh(meshes[0], Tester(240, 120)).turned(half_fold)
    )
    for name, mesh, margin in (
        ("centred", meshes[0], 0),
        ("shifted", meshes[0], 70),
        ("turned", tmp_path / "turned.ply", 0),
        ("wrong", meshes[-1], 0),
    ):
        write_picture(tmp_path / "silhouettes" / f"{name}.png", np.pad(shadow, (margin, 0)))
        shutil.copy(mesh, tmp_path / "meshes" / f"{name}.ply")
    result = muslin.evaluate(tmp_path, tester=Tester(240, 120))
    centred, shifted = (case.scores["input unchanged"]["skirt_error"] for case in result.cases)
    assert shifted == pytest.approx(centred, abs=0.1)
    failures = dict(result.failures)
    assert list(failures) == ["turned", "wrong"] and "does not lie where" in failures["turned"]


def test_a_model_for_other_pairs_is_refused(drapes):
    with pytest.raises(UsageError, match="for garments"):
        muslin.evaluate(drapes, muslin.model.load_model(None, "flatten"))


def test_a_photo_that_the_model_refuses_counts_as_a_blank_page(tmp_path):
    photo = dressed_figure()
    flat = muslin.flatten(photo, size=(192, 256)).picture
    for name, source in (("dressed", photo), ("empty", np.full_like(photo, 200))):
        write_picture(tmp_path / "image" / f"{name}.png", source)
        write_picture(tmp_path / "cloth" / f"{name}.png", flat)
    dressed, empty = muslin.evaluate(tmp_path, learned=False).cases
    assert dressed.scores["model"]["psnr"] > 40 > dressed.scores["cut-out"]["psnr"]
    assert empty.refusal and empty.scores["model"] == empty.scores["blank page"]


def test_garments_are_scored_at_256_by_341_with_no_credit_for_a_whiter_page():
    view = catalogue_view(np.full((1024, 768, 3), 255, np.uint8))
    assert view.shape == (341, 256, 3) and (view == 246).all()


def test_the_manual_s_example_runs(drapes, tmp_path, monkeypatch, capsys):
    shutil.copytree(drapes, tmp_path / "drapes")
    monkeypatch.chdir(tmp_path)
    exec(
        re.search(
            r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/evaluation.md").read_text(), re.S
        )[1]
    )
    assert "drape-" in capsys.readouterr().out


def test_the_straight_skirt_matches_the_real_meshes(data):
    scores = muslin.evaluate(data / "cusick", limit=4).scores
    assert scores["straight skirt"]["skirt_correlation"] > 0.93
    assert scores["input unchanged"]["cosine"] == pytest.approx(0.988, abs=0.008)


def test_an_interrupted_evaluation_scores_only_what_is_left(tmp_path, negative, monkeypatch):
    write_negatives(tmp_path / "set")
    options = {"learned": False, "workers": 1}
    whole = muslin.evaluate(tmp_path / "set", negative, **options)

    def interrupted(outcomes, total):
        yield from islice(outcomes, 4)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        muslin.evaluate(tmp_path / "set", negative, progress=interrupted, **options)
    scored = []
    monkeypatch.setattr(
        "muslin.quality.evaluate.Case", lambda *fields: scored.append(fields[0]) or Case(*fields)
    )
    assert muslin.evaluate(tmp_path / "set", negative, **options).cases == whole.cases
    assert scored == ["4", "5"]
