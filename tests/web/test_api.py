import base64
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import muslin
from muslin.pictures import read_native

TESTER = muslin.Tester(mm_per_pixel=1.5)


def pixels(data_url):
    return read_native(base64.b64decode(data_url.partition(",")[2]))


def test_fill_and_measure_answer_as_the_python_calls_do(server, drawn):
    drape = drawn.drape(6)
    expected = muslin.fill(drape, TESTER)
    filled = server.call("api/fill", drape, mm_per_pixel=1.5, mesh=True).json()
    assert np.abs(pixels(filled["picture"]) - expected.picture.astype(int)).max() <= 1
    assert filled["mesh"]["vertices"] == pytest.approx(expected.mesh.vertices.ravel().tolist(), abs=0.02)
    bare = server.call("api/fill", drape, mm_per_pixel=1.5, format="png")
    assert (bare.headers["content-type"], read_native(bare.content).shape) == (
        "image/png",
        expected.picture.shape,
    )

    measured = server.call("api/measure", drape, mm_per_pixel=1.5).json()
    assert measured == {"note": None, "annotated": None, **muslin.measure(drape, TESTER).as_line()}


def test_flatten_answers_as_the_python_call_does(server, drawn):
    picture = drawn.photo()
    expected = muslin.flatten(picture, size=(96, 128))
    garment = server.call("api/flatten", picture, size="96x128", garment="all").json()["garments"][0]
    assert garment["category"] == expected.category
    assert np.abs(pixels(garment["picture"]) - expected.picture.astype(int)).mean() < 1
    bare = server.call("api/flatten", picture, size="96x128", format="png", transparent=True)
    assert (bare.headers["muslin-category"], read_native(bare.content).shape) == (
        expected.category,
        (128, 96, 4),
    )


def test_flatten_takes_a_point_a_background_a_margin_and_a_least_confidence(server, drawn):
    options = {"size": "100x100", "at": "0.4,0.9", "background": "#0000ff", "margin": 0.25}
    [garment] = server.call("api/flatten", drawn.photo(), **options).json()["garments"]
    left, top, width, height = garment["box"]
    assert left < 0.4 < left + width and top < 0.9 < top + height
    places = np.argwhere((pixels(garment["picture"]) != (0, 0, 255)).any(axis=2))
    assert (places.min(), places.max()) == pytest.approx((25, 74), abs=1)
    refused = server.call("api/flatten", drawn.photo(), size="100x100", min_confidence=1)
    assert (refused.status_code, "`min_confidence=1" in refused.json()["error"]) == (422, True)


def test_search_uses_the_named_library_with_its_tester_and_columns(server, drawn):
    found = server.call(
        "api/search", drawn.drape(4), drawn.drape(4), library="mill", where="weight>100"
    ).json()
    assert [(match["name"], match["details"]["weight"]) for match in found["matches"]] == [("nodes-5", "120")]
    assert found["note"] is None
    found = server.call("api/search", drawn.photo(), library="shop", previews=True).json()
    assert found["matches"][0]["name"] == "worn"
    assert pixels(found["matches"][0]["preview"]).shape == (256, 192, 3)


def test_openapi_describes_every_verb(server):
    paths = server.call("openapi.json").json()["paths"]
    for verb in ("flatten", "fill", "measure", "search"):
        described = paths[f"/api/{verb}"]["post"]
        assert "multipart/form-data" in described["requestBody"]["content"]
        assert "$ref" in described["responses"]["200"]["content"]["application/json"]["schema"]


@pytest.mark.parametrize(
    ("path", "options", "status", "message"),
    [
        ("api/measure", {}, 422, "not a picture"),
        ("api/measure", {"disk": 400}, 400, "cannot hang"),
        ("api/measure", {"disk": "nan"}, 400, "cannot hang"),
        ("api/flatten", {"size": "99999x99999"}, 400, "from 16 to"),
        ("api/search", {"library": "../mill"}, 404, "one of: mill, shop"),
        ("api/search", {"library": "mill", "top": 0}, 400, "top"),
        ("api/search", {"library": "mill", "wher": "weight>100"}, 400, "no option 'wher'"),
        ("api/search", {"library": "mill", "data": {"where": "weight>100"}}, 400, "no form field 'where'"),
        ("api/measure", {"disk": [180, 120]}, 400, "takes one disk"),
    ],
)
def test_a_mistake_gets_its_cause(server, path, options, status, message):
    answer = server.call(path, b"no picture", **options)
    assert (answer.status_code, message in answer.json()["error"]) == (status, True)


def test_32_clients_at_once_each_get_their_own_answer(server, drawn):
    drapes = {nodes: drawn.drape(nodes) for nodes in range(3, 10)}

    def ask(number):
        nodes = 3 + number % 7
        if number % 2:
            return server.call("api/measure", drapes[nodes]).json()["nodes"] == nodes
        return (
            server.call("api/search", drapes[nodes], library="mill").json()["matches"][0]["name"]
            == f"nodes-{nodes}"
        )

    with ThreadPoolExecutor(32) as clients:
        assert list(clients.map(ask, range(96))) == [True] * 96


@pytest.mark.parametrize("verb", ["flatten", "fill", "measure", "preview"])
def test_a_call_for_one_picture_refuses_two(server, drawn, verb):
    answer = server.call(f"api/{verb}", drawn.drape(4), drawn.drape(7))
    assert (answer.status_code, "takes one picture, and got 2" in answer.json()["error"]) == (400, True)


def test_a_moved_library_is_named_and_the_others_still_work(serving, make_app, libraries, drawn, tmp_path):
    shutil.copytree(libraries[0], tmp_path / "spare")
    with serving(make_app([libraries[0], tmp_path / "spare"])) as server:
        (tmp_path / "spare").rename(tmp_path / "elsewhere")
        status = server.call("api/status").json()
        assert [library["name"] for library in status["libraries"]] == ["mill"]
        assert "moved" in status["unavailable"]["spare"]
        assert server.call("api/search", drawn.drape(4), library="spare").status_code == 404
        assert server.call("api/search", drawn.drape(4), library="mill").status_code == 200
        (tmp_path / "elsewhere").rename(tmp_path / "spare")
        assert server.call("api/search", drawn.drape(4), library="spare").status_code == 200


def test_no_answer_shows_a_path_of_the_server(serving, make_app, drawn, tmp_path):
    (tmp_path / "wool.png").write_bytes(drawn.drape(5))
    with muslin.Library(tmp_path / "mill") as mill:
        mill.index(fabrics=[tmp_path / "wool.png"], tester=TESTER)
    with serving(make_app([mill.path])) as server:
        found = server.call("api/search", drawn.drape(5))
        refused = server.call("api/search", drawn.drape(5), garment="top")
    assert (found.json()["matches"][0]["path"], refused.status_code) == ("wool.png", 400)
    assert tmp_path.name not in found.text + refused.text
