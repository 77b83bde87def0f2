import base64
import http.client
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests

import muslin
from muslin.pictures import read_native

guard = pytest.importorskip("muslin.web.guard")

TESTER = muslin.Tester(mm_per_pixel=1.5)


def call(server, path, *pictures, headers=None, **options):
    with requests.Session() as session:
        session.trust_env = False
        files = [("picture", (f"{place}.png", picture)) for place, picture in enumerate(pictures)]
        method = "POST" if pictures else "GET"
        return session.request(method, server.url + path, files=files, params=options, headers=headers)


def connect(server):
    return closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30))


def pixels(data_url):
    return read_native(base64.b64decode(data_url.partition(",")[2]))


def test_fill_and_measure_answer_as_the_python_calls_do(server, drawn):
    drape = drawn.drape(6)
    expected = muslin.fill(drape, TESTER)
    filled = call(server, "api/fill", drape, mm_per_pixel=1.5, mesh=True).json()
    assert np.abs(pixels(filled["picture"]) - expected.picture.astype(int)).max() <= 1
    assert filled["mesh"]["vertices"] == pytest.approx(expected.mesh.vertices.ravel().tolist(), abs=0.02)
    bare = call(server, "api/fill", drape, mm_per_pixel=1.5, format="png")
    assert (bare.headers["content-type"], read_native(bare.content).shape) == (
        "image/png",
        expected.picture.shape,
    )

    measured = call(server, "api/measure", drape, mm_per_pixel=1.5).json()
    assert measured == {"note": None, "annotated": None, **muslin.measure(drape, TESTER).as_line()}


def test_flatten_answers_as_the_python_call_does(server, drawn):
    picture = drawn.photo()
    expected = muslin.flatten(picture, size=(96, 128))
    garment = call(server, "api/flatten", picture, size="96x128", garment="all").json()["garments"][0]
    assert garment["category"] == expected.category
    assert np.abs(pixels(garment["picture"]) - expected.picture.astype(int)).mean() < 1
    bare = call(server, "api/flatten", picture, size="96x128", format="png", transparent=True)
    assert (bare.headers["muslin-category"], read_native(bare.content).shape) == (
        expected.category,
        (128, 96, 4),
    )


def test_search_uses_the_named_library_with_its_tester_and_columns(server, drawn):
    found = call(
        server, "api/search", drawn.drape(4), drawn.drape(4), library="mill", where="weight>100"
    ).json()
    assert [(match["name"], match["details"]["weight"]) for match in found["matches"]] == [("nodes-5", "120")]
    assert found["note"] is None
    found = call(server, "api/search", drawn.photo(), library="shop", previews=True).json()
    assert found["matches"][0]["name"] == "worn"
    assert pixels(found["matches"][0]["preview"]).shape == (256, 192, 3)


def test_openapi_describes_every_verb(server):
    paths = call(server, "openapi.json").json()["paths"]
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
    ],
)
def test_a_mistake_gets_its_cause(server, path, options, status, message):
    answer = call(server, path, b"/etc/hostname", **options)
    assert (answer.status_code, message in answer.json()["error"]) == (status, True)


def test_32_clients_at_once_each_get_their_own_answer(server, drawn):
    drapes = {nodes: drawn.drape(nodes) for nodes in range(3, 10)}

    def ask(number):
        nodes = 3 + number % 7
        if number % 2:
            return call(server, "api/measure", drapes[nodes]).json()["nodes"] == nodes
        return (
            call(server, "api/search", drapes[nodes], library="mill").json()["matches"][0]["name"]
            == f"nodes-{nodes}"
        )

    with ThreadPoolExecutor(32) as clients:
        assert list(clients.map(ask, range(96))) == [True] * 96


@pytest.mark.parametrize("path", ["/../server.py", "/%2e%2e/server.py", "/..%2fserver.py", "//etc/hostname"])
def test_no_file_but_the_pages_own_is_served(server, path):
    with connect(server) as connection:
        connection.request("GET", path)
        assert connection.getresponse().status == 404


def test_other_sites_cannot_use_a_server_that_has_no_token(server, drawn):
    assert call(server, "api/status", headers={"host": "elsewhere.example"}).status_code == 403
    assert (
        call(server, "api/measure", b"x", headers={"origin": "https://elsewhere.example"}).status_code == 403
    )


def test_a_token_is_needed_where_one_is_set(locked_server, token):
    for given, status in [("", 401), ("Bearer wrong\xe9", 401), (f"Bearer {token}", 200)]:
        assert call(locked_server, "api/status", headers={"authorization": given}).status_code == status


def test_listening_beyond_loopback_needs_a_good_token(monkeypatch):
    from muslin.web import serve

    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    for token, message in [(None, "needs a token"), ("", "needs a token"), ("short", "too easy")]:
        with pytest.raises(muslin.UsageError, match=message):
            serve(host="0.0.0.0", token=token)


def test_a_port_in_use_is_one_line(cli, server):
    done = cli("serve", "--port", urlsplit(server.url).port)
    assert (done.code, "Choose another --port" in done.err) == (2, True)


def start_upload(connection, header, value):
    connection.putrequest("POST", "/api/measure")
    connection.putheader("content-type", "multipart/form-data; boundary=b")
    connection.putheader(header, value)
    connection.endheaders()


def test_an_upload_over_the_limit_is_refused_whether_or_not_it_says_its_length(server):
    with connect(server) as connection:
        start_upload(connection, "content-length", guard.MAX_UPLOAD_BYTES + 1)
        assert connection.getresponse().status == 413
    with connect(server) as connection:
        start_upload(connection, "transfer-encoding", "chunked")
        head = b'--b\r\ncontent-disposition: form-data; name="picture"; filename="a"\r\n\r\n'
        for chunk in [head, *[bytes(10**6)] * (guard.MAX_UPLOAD_BYTES // 10**6)]:
            connection.send(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        assert connection.getresponse().status == 413


def test_a_full_queue_turns_work_away_until_it_has_room(server):
    def becomes(status):
        deadline = time.monotonic() + 10
        while call(server, "api/measure", b"x").status_code != status and time.monotonic() < deadline:
            time.sleep(0.02)
        return time.monotonic() < deadline

    with ExitStack() as waiting:
        for _ in range(guard.MAX_QUEUE + 1):
            start_upload(waiting.enter_context(connect(server)), "content-length", 100)
        assert becomes(503)
        assert call(server, "").status_code == 200
    assert becomes(422)
