"""Reports, folder layouts and the cover disk over HTTP."""

import json

import pytest

import muslin

TESTER = muslin.Tester(mm_per_pixel=1.5)
PLACES = [("approved", "1", 4), ("approved", "2", 4), ("limp", "1", 9), ("limp", "2", 9)]
READINGS = [{"name": f"{lot}-{specimen}", "lot": lot, "specimen": specimen} for lot, specimen, _ in PLACES]


def report(server, readings, *pictures, conditions=None, **options):
    form = {"readings": json.dumps(readings), "conditions": conditions and json.dumps(conditions)}
    return server.call("api/report", *pictures, method="POST", data=form, **options)


def test_a_report_is_pythons_whether_it_gets_captures_or_their_measurements(server, drawn):
    drapes = [drawn.drape(nodes) for *_, nodes in PLACES]
    verdict = {"against": "approved", "tolerance": 0.05}
    own = [
        muslin.Reading(**one, side=None, source=drape) for one, drape in zip(READINGS, drapes, strict=True)
    ]
    expected = muslin.report(own, TESTER, **verdict)
    assert expected.lots[1]["verdict"] == "fail"

    answer = report(server, READINGS, *drapes, mm_per_pixel=1.5, **verdict).json()
    assert (answer["lots"], answer["rows"], answer["html"]) == (expected.lots, expected.rows, expected.html)

    lines = [server.call("api/measure", drape, mm_per_pixel=1.5).json() for drape in drapes]
    measured = [one | {"measurement": line} for one, line in zip(READINGS, lines, strict=True)]
    answer = report(server, measured, **verdict).json()
    assert (answer["lots"], answer["rows"]) == (expected.lots, expected.rows)


def test_a_report_lists_a_failed_reading_and_keeps_text_as_text(server, drawn):
    readings = [{"name": "blurred.jpg", "lot": drawn.markup, "error": "it is blurred."}, READINGS[0]]
    page = report(
        server,
        readings,
        drawn.drape(5),
        conditions={"Operator": drawn.markup},
        mm_per_pixel=1.5,
        format="html",
    )
    assert page.headers["content-type"].startswith("text/html")
    assert "It is blurred." in page.text and "&lt;img src=x" in page.text and drawn.markup not in page.text


def test_a_report_that_would_mislead_is_refused(server, drawn, tmp_path):
    line = server.call("api/measure", drawn.drape(5), mm_per_pixel=1.5).json()
    for said, answer in [
        ("4 readings and 1 pictures", report(server, READINGS, drawn.drape(5))),
        ("1 readings and 0 pictures", report(server, READINGS[:1])),
        ("300/180 mm tester", report(server, [READINGS[0] | {"measurement": line}], specimen=360)),
        ("camera_tilt_deg", report(server, [READINGS[0] | {"measurement": line | {"camera_tilt_deg": "x"}}])),
        ("speciman", report(server, [READINGS[0] | {"speciman": "1"}], drawn.drape(5))),
        ("is no lot", report(server, [READINGS[0] | {"measurement": line}], against=tmp_path, tolerance=0.1)),
    ]:
        assert (answer.status_code, said in answer.json()["error"]) == (400, True), answer.text


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("lots/wool/specimen-2/back/1.jpg", ["wool", "2", "back"]),
        ("wool\\s3-face-1.jpg", ["wool", "3", "face"]),
        ("specimen-4-1.jpg", ["", "4", None]),
        ("../../1.jpg", ["", None, None]),
        ("", ["", None, None]),
    ],
)
def test_a_clients_path_names_its_lot_specimen_and_side(server, path, place):
    assert [list(one.values()) for one in server.call("api/places", json=[path]).json()] == [place]


def test_the_cover_is_a_pdf_for_a_disk_that_can_be_printed(server):
    assert server.call("api/cover", disk=120).headers["content-type"] == "application/pdf"
    assert server.call("api/cover", disk=5).status_code == 400
