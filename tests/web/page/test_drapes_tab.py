import re
import shutil
import statistics

import pytest
from playwright.sync_api import expect

import muslin

pytestmark = pytest.mark.slow


def coefficient(drape, scale=1.5):
    return muslin.measure(drape, muslin.Tester(mm_per_pixel=scale)).drape_coefficient


@pytest.fixture
def lab(page, user, server):
    user.visit(server, "Drapes")
    page.get_by_label("Scale, mm").fill("1,5")
    return user


def group(page, user, lot, side="face"):
    user.press("Group captures")
    page.get_by_label("Lot").fill(lot)
    page.get_by_label("Side").select_option(side)
    user.press(re.compile(r"Group \d"))
    user.press("Done")


def test_a_technician_measures_turns_searches_and_downloads_a_drape(page, lab, drawn):
    lab.give({f"{drawn.markup}.png": drawn.drape(5), "notes.png": b"text"})
    expect(lab.indicator("Nodes")).to_have_text("5")
    expect(page.locator("#result h2")).to_have_text(f"{drawn.markup}.png")
    expect(lab.cards.first).to_have_text("nodes-5")
    expect(page.locator(".gallery li").first).to_contain_text(drawn.markup)
    links = page.locator(".gallery a").all()
    assert [link.get_attribute("href") for link in links] == ["https://mill.example/5"]

    canvas = page.locator("canvas")
    before = canvas.evaluate("canvas => canvas.toDataURL()")
    canvas.press("ArrowLeft")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert canvas.evaluate("canvas => canvas.toDataURL()") != before
    assert lab.download("Download the 3D surface").startswith(b"glTF")

    lab.filter("weight", "is at most", "100")
    expect(lab.cards).to_have_text(["nodes-6"])
    assert b"'=1+1" in lab.download("Download matches")
    good, bad = lab.table("Download measurements")
    assert [good[name] for name in ("nodes", "specimen_mm", "disk_mm", "mm_per_pixel")] == [
        "5",
        "300",
        "180",
        "1.5",
    ]
    assert (bad["input"], bad["disk_mm"], "not a picture" in bad["error"]) == ("notes.png", "180", True)


def test_the_tester_and_the_pictures_outlive_a_change_of_library_a_reload_and_back(
    page, user, serving, make_app, libraries, drawn, tmp_path
):
    shutil.copytree(libraries[0], tmp_path / "spare")
    own = f"{coefficient(drawn.drape(5), 1.6):.3f}"
    with serving(make_app([libraries[0], tmp_path / "spare"])) as server:
        user.visit(server, "Drapes")
        expect(page.get_by_label("Scale, mm")).to_have_value("")
        page.get_by_label("Scale, mm").fill("1.6")
        user.give({"a.png": drawn.drape(5)})
        for step in (
            lambda: page.get_by_label("Library").select_option("spare"),
            page.reload,
            lambda: (
                page.get_by_role("link", name="API").click(),
                page.wait_for_url("**/api.html"),
                page.go_back(),
            ),
        ):
            step()
            expect(user.indicator("Drape coefficient")).to_have_text(own)
        user.press(re.compile("Use the tester of"))
        expect(user.indicator("Drape coefficient")).to_have_text(f"{coefficient(drawn.drape(5)):.3f}")

        muslin.Library(tmp_path / "spare").attach(b"name,fibre\nnodes-8,silk\n")
        page.get_by_label("Library").select_option("spare")
        page.get_by_label("Column").focus()
        user.filter("fibre", None, "silk")
        expect(user.cards).to_have_text(["nodes-8"])

        (tmp_path / "spare").rename(tmp_path / "elsewhere")
        page.reload()
        expect(page.locator("main")).to_contain_text("The library spare has been moved")
        expect(user.cards.first).to_have_text("nodes-5")


def test_with_no_scale_search_does_not_take_the_librarys(page, user, server, libraries, drawn):
    user.visit(server, "Drapes")
    user.give({"a.png": drawn.drape(5)})
    expect(page.locator("#result .note")).to_contain_text("no scale")
    expect(user.cards).to_have_count(7)
    expected = muslin.Library(libraries[0]).search(drawn.drape(5), 7, tester=muslin.Tester())
    scores = [float(row["match score"]) for row in user.table("Download matches")]
    assert scores == pytest.approx([match.score for match in expected], abs=1e-4)
    said = page.locator("main").inner_text()
    assert not re.search(r"--|`|_", said)
    sentences = re.split(r"(?<=\.) ", " ".join(page.locator(".note").all_inner_texts()))
    assert len(sentences) == len(set(sentences))


def test_the_bare_disks_picture_gives_the_scale_and_a_fault_is_said_once(page, user, server, drawn):
    user.visit(server, "Drapes")
    user.give({"a.png": drawn.drape(5), "b.png": drawn.drape(6)})
    user.give({"disk.png": drawn.disk()}, "#disk_picture")
    shown = user.indicator("Drape coefficient").text_content()
    assert float(shown) == pytest.approx(coefficient(drawn.drape(5)), abs=0.005)
    assert float(page.get_by_label("Scale, mm").input_value()) == pytest.approx(1.5, abs=0.005)
    for typed, said in [
        ("", "Enter the disk's diameter"),
        ("wide", "Enter the disk's"),
        ("400", "cannot hang"),
    ]:
        page.get_by_label("Disk, mm").fill(typed)
        expect(page.get_by_role("alert")).to_contain_text([said])
        expect(page.get_by_text(said)).to_have_count(1)
        expect(page.locator(".indicators, progress")).to_have_count(0)


def test_each_group_has_its_mean_and_scatter_and_new_captures_join_none(page, lab, drawn):
    first = [coefficient(drawn.drape(nodes)) for nodes in (4, 5)]
    lab.give({"a.png": drawn.drape(4), "b.png": drawn.drape(5)})
    group(page, lab, "wool")
    expect(page.locator("#matches")).to_contain_text("2 captures of wool / Specimen 1 together")
    lab.give({"c.png": drawn.drape(8)})
    expect(lab.cards.first).to_have_text("nodes-8")
    expect(page.locator("#groups tbody tr")).to_have_count(1)
    group(page, lab, "silk")
    scatter = f"{statistics.mean(first):.3f} \u00b1 {statistics.stdev(first):.3f}"
    expect(page.locator("#groups tbody tr")).to_contain_text([scatter, f"{coefficient(drawn.drape(8)):.3f}"])
    rows = lab.table("Download specimens")
    assert [(row["lot"], row["captures"], row["nodes_mean"]) for row in rows] == [
        ("wool", "2", "4.5"),
        ("silk", "1", "8"),
    ]
    lab.press("Report")
    assert lab.download("Download report").count(b"data:image/jpeg") == 3


def test_a_drape_unlike_any_in_the_library_is_told_that_nothing_is_close(page, lab, drawn):
    lab.give({"like.png": drawn.drape(5)})
    expect(page.locator(".gallery li").first).to_contain_text("Close match")
    lab.filter("name", "is", "nodes-3")
    lab.give({"unlike.png": drawn.drape(10)})
    expect(page.locator("#result h2")).to_have_text("unlike.png")
    expect(page.locator("#matches")).to_contain_text("is close. These are only the nearest.")


def test_the_demos_drape_is_measured_without_touching_the_users_tester(page, user, server):
    user.visit(server, "Drapes")
    user.press("Try the demo's picture")
    assert 0 < float(user.indicator("Drape coefficient").text_content()) < 1
    expect(page.get_by_label("Scale, mm")).to_have_value("")


def test_a_folder_of_lots_is_grouped_by_its_paths_and_gives_a_report_with_a_verdict(
    page, lab, drawn, tmp_path
):
    if page.context.browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot give a stock Firefox a folder")
    for lot, nodes in (("approved", 4), ("limp", 9)):
        for specimen in (1, 2):
            (folder := tmp_path / "lots" / lot / f"specimen-{specimen}").mkdir(parents=True)
            (folder / "face.png").write_bytes(drawn.drape(nodes))
    (folder / "back.png").write_text("text")
    (folder / "notes.txt").write_text("text")
    page.set_input_files("#folder", tmp_path / "lots")
    lab.sees_progress("4 of 5 done, 1 failed")
    lab.press("Group captures")
    lab.press("Group by folders and names")
    expect(lab.button("Group 0 captures")).to_be_visible()
    lab.press("Done")
    lab.press("Report")
    page.get_by_label("Operator").fill(drawn.markup)
    page.get_by_label("Approved lot").select_option("approved")
    page.get_by_label("Tolerance").fill("0,05")
    means = [f"2{coefficient(drawn.drape(nodes)):.3f}" for nodes in (4, 9)]
    rows = [re.compile(f"approved{means[0]}.*Approved"), re.compile(f"limp{means[1]}.*Fail")]
    expect(page.get_by_role("dialog").locator("tbody tr")).to_have_text(rows)
    report = lab.download("Download report").decode()
    assert (report.count("data:image/jpeg"), report.count("&lt;img src=x")) == (4, 1)
    assert "Left out: lots/limp/specimen-2/back.png" in report and "<b>Fail</b>" in report
