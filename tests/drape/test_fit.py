import numpy as np
import pytest

import muslin
from muslin import Fabric, MuslinError, Tester, UsageError
from muslin.drape.outline.silhouette import Silhouette
from muslin.drape.simulate import bending_length_mm
from muslin.drape.stiffness import bending_length_mm as from_coefficient
from muslin.pictures import read_rgb, write_picture
from muslin.tables import read_table

TESTER = Tester(mm_per_pixel=1.2)


@pytest.fixture(scope="module")
def twill():
    """Six silhouettes of a 26/12 mm fabric whose warp lies at 30 degrees."""
    meshes = (muslin.simulate(Fabric(26, 12), seed=900 + n).turned(np.radians(30)) for n in range(6))
    return [muslin.render(mesh, TESTER, binary=True) for mesh in meshes]


def lengths(found):
    return found.bending_length_warp_mm, found.bending_length_weft_mm


def test_warp_and_weft_are_told_apart_whichever_is_called_the_warp(twill):
    # With a tenth of the warp's rigidity, the weft leaves little mark on the hem, and reads high.
    for found in (lengths(muslin.fit(twill, TESTER, 30)), lengths(muslin.fit(twill, TESTER, -60))[::-1]):
        assert found[0] == pytest.approx(26, rel=0.08) and found[1] == pytest.approx(12, rel=0.12)
    unguided = muslin.fit(twill, TESTER)
    assert lengths(unguided) == pytest.approx((26, 12), rel=0.12) and "`warp_angle`" in unguided.note


def test_more_captures_narrow_the_error(twill):
    assert max(muslin.fit(twill, TESTER, 30).errors) < 0.7 * max(muslin.fit(twill[0], TESTER, 30).errors)


def test_another_tester_gives_its_own_lengths():
    tester = Tester(240, 120)
    meshes = [muslin.simulate(Fabric(17, 23), tester, seed=950 + n) for n in range(4)]
    assert lengths(muslin.fit(meshes, tester, 0)) == pytest.approx((17, 23), rel=0.08)


def test_the_command_gives_one_line_and_a_picture_for_a_folder(cli, tmp_path, twill):
    for number, capture in enumerate(twill):
        write_picture(tmp_path / "twill" / f"specimen-{number % 2}" / f"{number}.png", capture)
    run = cli("fit", "twill", "--mm-per-pixel", 1.2, "--warp-angle", 30, "--weight", 200, "--json")
    (line,) = run.lines
    assert (run.code, line["input"], line["captures"]) == (0, "twill", 6)
    assert line["bending_length_weft_low_mm"] < 12 < line["bending_length_weft_high_mm"] < 26
    assert bending_length_mm(line["rigidity_warp_unm"], 200) == pytest.approx(
        line["bending_length_warp_mm"], rel=0.001
    )
    sheet = read_rgb(tmp_path / line["output"])[32:, :, 0]
    real, simulated = (np.mean(half == 0) for half in np.array_split(sheet, 2, axis=1))
    assert 0.3 < real == pytest.approx(simulated, abs=0.03)


def test_what_hides_the_stiffness_is_refused(twill):
    with pytest.raises(MuslinError, match="capture 1: there is no scale"):
        muslin.fit(twill)
    with pytest.raises(MuslinError, match="lies flat"):
        muslin.fit(Silhouette.from_radii(np.full(360, 150.0)))
    with pytest.raises(UsageError, match="no fabric has been simulated"):
        muslin.fit(twill, Tester(300, 60, 1.2))
    with pytest.raises(UsageError, match="g/m2"):
        muslin.fit(twill, TESTER, weight=0.2)


def test_the_interval_holds_fast_s_readings_of_real_fabrics(data):
    table = read_table(data / "tables" / "petrak-2021.csv")
    for row in table.rows:
        rigidity = np.sqrt(table.number(row, "fast_b_warp_unm") * table.number(row, "fast_b_weft_unm"))
        _, low, high = from_coefficient(table.number(row, "dc"), Tester())
        assert low < bending_length_mm(rigidity, table.number(row, "gsm")) < high
