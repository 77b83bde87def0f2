import csv
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import muslin
from muslin import Reading, Tester, UsageError
from muslin.drape import polygon
from muslin.drape.layout import place_of
from muslin.drape.report import Measured
from muslin.drape.report.statistics import Mean, compare
from muslin.pictures import write_picture

ANGLES = np.linspace(0, 2 * np.pi, 360, endpoint=False)
TESTER = Tester(mm_per_pixel=2)


def picture(coefficient):
    mean = np.sqrt(90**2 + coefficient * (150**2 - 90**2) - 50)
    return np.rint(
        255 * polygon.coverage(polygon.from_radii(mean + 10 * np.cos(7 * ANGLES)) / 2 + 85, (170, 170))
    ).astype(np.uint8)


def done(lot, specimen, side, coefficient, **more):
    return Reading(
        lot, specimen, side, "a.jpg", Measured({"drape_coefficient": coefficient, "nodes": 7, **more})
    )


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("wool/specimen-1/a.jpg", ("wool", "1", None)),
        ("wool/Specimen 02/Face/1.jpg", ("wool", "2", "face")),
        ("wool/back/3/1.jpg", ("wool", "3", "back")),
        ("wool/b/face down/1.jpg", ("wool", "B", "back")),
        ("wool/s2_back_1.jpg", ("wool", "2", "back")),
        ("fabric-7/specimen-11-4.jpg", ("fabric-7", "11", None)),
        ("specimen-1/face/1.jpg", ("named", "1", "face")),
        ("12/a.jpg", ("12", None, None)),
        ("cotton/1042/interface-specs2.jpg", ("1042", None, None)),
        ("sample-1/a.jpg", ("sample-1", None, None)),
    ],
)
def test_layouts_name_the_fabric_the_specimen_and_the_side(path, place):
    found = place_of(Path("named", path), path.count("/"))
    assert (found.fabric.name, found.specimen, found.side) == place


@given(st.integers(0, 2**32), st.integers(2, 8), st.integers(2, 8))
def test_intervals_are_student_s(seed, first, second):
    a, b = (np.random.default_rng([seed, i]).normal(0.5, 0.02, n) for i, n in enumerate((first, second)))
    assert a.mean() + Mean.of(a).margin == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval().high)
    found = compare(Mean.of(a), Mean.of(b), 0.05)
    assert found.difference - found.margin == pytest.approx(stats.ttest_ind(a, b).confidence_interval().low)


def test_sides_and_specimens_weigh_the_same_however_many_readings_they_have():
    readings = [done("a", "1", "face", 0.5)] * 5 + [done("a", "1", "back", 0.6), done("a", "2", "face", 0.45)]
    readings.append(done("a", "2", "back", 0.9, doubtful=True, note="the outline is doubtful."))
    result = muslin.report(iter(readings))
    (lot,) = result.lots
    assert (lot["drape_coefficient"], lot["drape_coefficient_face"], lot["readings"]) == (0.5, 0.475, 7)
    assert lot["drape_coefficient_high"] == pytest.approx(0.5 + 12.706 * 0.05, abs=1e-4)
    assert not result.rows[-1]["counted"] and "The outline is doubtful" in result.html


def test_a_verdict_needs_its_whole_interval_on_one_side_of_the_tolerance():
    lots = {
        "good": (0.5, 0.51, 0.49),
        "same": (0.51, 0.5, 0.52),
        "stiff": (0.6, 0.61, 0.62),
        "edge": (0.54, 0.55, 0.56),
        "one": (0.5,),
    }
    readings = [
        done(lot, str(n), "face", value) for lot, values in lots.items() for n, value in enumerate(values)
    ]
    verdicts = [line.get("verdict") for line in muslin.report(readings, against="good", tolerance=0.05).lots]
    assert verdicts == [None, "pass", "fail", "too few readings", "too few readings"]


@pytest.mark.parametrize(
    "options", [{"against": "a"}, {"against": "a", "tolerance": 5}, {"against": ".", "tolerance": 0.1}]
)
def test_a_verdict_that_cannot_be_given_is_refused(options):
    with pytest.raises(UsageError):
        muslin.report([done("a", "1", None, 0.5)], **options)


def test_users_text_stays_text(tmp_path):
    attack = "=1+1<script>alert(1)</script>"
    result = muslin.report(
        [Reading(attack, attack, None, attack, picture(0.5))], TESTER, conditions={attack: attack}
    )
    page = BeautifulSoup(result.html, "html.parser")
    assert not page.script and page.text.count(attack) >= 6
    result.save(tmp_path)
    with (tmp_path / "report-by-lot.csv").open(encoding="utf-8-sig") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)


def test_the_command_reports_a_lab_s_folders_against_an_approved_lot(cli, tmp_path):
    for lot, mean in (("approved/2024", 0.5), ("new/2024", 0.51), ("new/lot 8", 0.65)):
        for specimen, shift in (("left", -0.004), ("middle", 0), ("right", 0.004)):
            for side, curl in (("face", -0.01), ("back", 0.01)):
                write_picture(tmp_path / lot / specimen / side / "1.png", picture(mean + shift + curl))
    (tmp_path / "new/lot 8/left/face/2.png").write_text("broken")
    options = (
        "--against",
        "approved",
        "--tolerance",
        0.03,
        "--condition",
        "Atmosphere=20 °C",
        "--workers",
        1,
    )
    run = cli("report", "new", "--mm-per-pixel", 2, "--json", *options)
    failed, approved, same, stiff = run.lines
    assert run.code == 1 and failed["input"].endswith("2.png") and "not a picture" in failed["error"]
    assert (approved["lot"], same["verdict"], stiff["verdict"]) == ("2024 (approved)", "pass", "fail")
    assert (stiff["specimens"], stiff["specimen_mm"]) == (3, 300)
    assert stiff["drape_coefficient_back"] == pytest.approx(0.66, abs=0.002)
    page = BeautifulSoup((tmp_path / stiff["output"]).read_bytes(), "html.parser")
    assert len(page.find_all("img")) == 18 and "20 °C" in page.text
    assert len((tmp_path / "muslin-out/report.csv").read_text("utf-8").splitlines()) == 20


def test_measure_s_table_names_fabrics_as_the_report_does_and_keeps_another_s(tmp_path):
    for name in ("wool/specimen-1/face/1.png", "wool/specimen-2/back/1.png", "silk/specimen-1/face/1.png"):
        write_picture(tmp_path / name, picture(0.5))
    for fabric in ("wool", "silk", "wool"):
        list(muslin.measure_files([tmp_path / fabric], TESTER, tmp_path / "out", workers=1))
    rows = [
        next(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
        for path in (tmp_path / "out").glob("*-by-fabric.csv")
    ]
    assert sorted((row["fabric"], row["captures"], row["disk_mm"]) for row in rows) == [
        ("silk", "1", "180.0"),
        ("wool", "2", "180.0"),
    ]


def test_two_halves_of_a_real_fabric_do_not_fail_and_another_fabric_does(data):
    folder, tester = data / "cusick" / "silhouettes", Tester(mm_per_pixel=1.396)

    def mean(fabric, specimens):
        paths = [folder / f"fabric-{fabric:02}" / f"specimen-{n:02}-1.jpg" for n in specimens]
        return Mean.of([muslin.measure(path, tester).drape_coefficient for path in paths])

    first, second, other = mean(1, range(1, 7)), mean(1, range(7, 13)), mean(2, range(1, 7))
    verdicts = [compare(first, second, tolerance).verdict for tolerance in (0.05, 0.1)]
    assert verdicts == ["too few readings", "pass"]
    assert compare(first, other, 0.05).verdict == "fail"
