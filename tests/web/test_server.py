"""Who may call, and what a careless or slow client can cost the others."""

import io
import json
import mimetypes
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from PIL import Image

import muslin

queueing = pytest.importorskip("muslin.web.queueing")


@pytest.mark.parametrize(
    "path", ["/../server.py", "/%2e%2e/server.py", "/..%2fserver.py", "/static/../log.py"]
)
def test_no_file_but_the_pages_own_is_served(server, path):
    with server.connect() as connection:
        connection.request("GET", path)
        assert connection.getresponse().status == 404


def test_scripts_keep_their_type_whatever_the_system_says(serving, make_app, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("page.js")[0] == "text/plain"
    with serving(make_app()) as server:
        assert server.call("page.js").headers["content-type"].startswith("text/javascript")


def test_other_sites_cannot_use_a_server_that_has_no_token(server):
    assert server.call("api/status", headers={"host": "elsewhere.example"}).status_code == 403
    assert (
        server.call("api/measure", b"x", headers={"origin": "https://elsewhere.example"}).status_code == 403
    )


@pytest.mark.parametrize("place", ["root", "mounted", "root path", "the app's own root path"])
def test_every_call_needs_the_token_wherever_the_app_is_served(serving, make_app, token, place):
    from fastapi import FastAPI

    app, outer = make_app(token=token), FastAPI()
    outer.mount("/tools/muslin", app)
    app.root_path = "/muslin" if place == "the app's own root path" else ""
    prefix = {"mounted": "tools/muslin/", "the app's own root path": "muslin/"}.get(place, "")
    root_path = "/muslin" if place == "root path" else ""
    with serving(outer if place == "mounted" else app, root_path=root_path) as server:
        for path in ("", "api.html", "api.js", "openapi.json", "api/health"):
            assert server.call(prefix + path).status_code == 200, path
        paths = server.call(prefix + "openapi.json").json()["paths"]
        calls = [(method, path[1:]) for path in paths if path != "/api/health" for method in paths[path]]
        assert {server.call(prefix + path, method=method).status_code for method, path in calls} == {401}
        for given, status in [("Bearer wrong\xe9", 401), (f"Bearer {token}", 200)]:
            assert server.call(prefix + "api/status", headers={"authorization": given}).status_code == status


def test_listening_beyond_loopback_needs_a_good_token(monkeypatch):
    from muslin.web import serve

    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    for token, message in [(None, "needs a token"), ("", "needs a token"), ("short", "too easy")]:
        with pytest.raises(muslin.UsageError, match=message):
            serve(host="0.0.0.0", token=token)


def test_a_port_in_use_is_one_line(cli, server):
    done = cli("serve", "--port", urlsplit(server.url).port)
    assert (done.code, "Choose another --port" in done.err) == (2, True)


def test_the_command_logs_each_call_without_its_secrets(server, token, tmp_path):
    log = tmp_path / "calls.jsonl"
    command = [sys.executable, "-m", "muslin", "serve", "--port", "0", "--token", token, "--log", log]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            started = type(server)(re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0])
            started.call("api/status")
            started.call("api/measure", b"x", headers={"authorization": f"Bearer {token}"}, disk=123.456)
        finally:
            process.terminate()
        assert process.stderr.read() == ""
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(line["method"], line["path"], line["status"]) for line in lines] == [
        ("GET", "/api/status", 401),
        ("POST", "/api/measure", 422),
    ]
    assert not re.search(f"{token}|123.456", log.read_text())


def start_upload(connection, header, value, kind="multipart/form-data; boundary=b"):
    connection.putrequest("POST", "/api/measure")
    connection.putheader("content-type", kind)
    connection.putheader(header, value)
    connection.endheaders()
    return connection


def test_an_upload_over_the_limit_is_refused_whether_or_not_it_says_its_length(server):
    with server.connect() as connection:
        start_upload(connection, "content-length", queueing.MAX_UPLOAD_BYTES + 1)
        assert connection.getresponse().status == 413
    with server.connect() as connection:
        start_upload(connection, "transfer-encoding", "chunked", "application/json")
        for chunk in [bytes(queueing.MAX_JSON_BYTES), b" "]:
            connection.send(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        assert connection.getresponse().status == 413


def test_stalled_uploads_keep_no_one_out_and_the_oldest_gives_way(server, drawn):
    with ExitStack() as stack:
        stalled = [
            start_upload(stack.enter_context(server.connect()), "content-length", 100)
            for _ in range(queueing.MAX_TRANSFERS + 10)
        ]
        assert server.call("api/measure", drawn.drape(5)).json()["nodes"] == 5
        assert stalled[0].getresponse().status == 408


def test_an_upload_that_stalls_is_ended(server, monkeypatch):
    monkeypatch.setattr(queueing, "STALLED_S", 0.05)
    with server.connect() as connection:
        assert start_upload(connection, "content-length", 100).getresponse().status == 408


@pytest.fixture
def held(monkeypatch):
    """Calls to measure wait at a gate, and are counted there."""
    gate = threading.Event()
    gate.arrivals = []

    def measure(*_):
        gate.arrivals.append(None)
        gate.wait(20)
        raise muslin.MuslinError("let through")

    monkeypatch.setattr(muslin, "measure", measure)
    return gate


def eventually(test):
    return any(test() or time.sleep(0.01) for _ in range(1000))


def test_a_full_queue_turns_work_away_until_it_has_room(server, held, monkeypatch):
    monkeypatch.setattr(queueing, "MAX_QUEUE", 1)
    with ThreadPoolExecutor() as clients:
        first = clients.submit(server.call, "api/measure", b"x")
        assert eventually(lambda: held.arrivals)
        refused = server.call("api/measure", b"x")
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert [server.call(path).status_code for path in ("", "api/status", "api/health")] == [200] * 3
        held.set()
    assert first.result().status_code == server.call("api/measure", b"x").status_code == 422


def blank(side):
    Image.new("1", (side, side)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_large_pictures_take_turns_while_small_ones_share_the_memory(serving, make_app, held):
    with serving(make_app(workers=4, memory_mb=100)) as server, ThreadPoolExecutor(4) as clients:
        calls = [clients.submit(server.call, "api/measure", blank(side)) for side in (100, 2100)]
        assert eventually(lambda: len(held.arrivals) == 2)
        calls.append(clients.submit(server.call, "api/measure", blank(2100)))
        time.sleep(0.3)
        assert len(held.arrivals) == 2
        held.set()
        assert [call.result().status_code for call in calls] == [422] * 3


def test_what_cannot_fit_in_memory_is_refused_before_it_is_decoded(serving, make_app):
    with serving(make_app(memory_mb=100)) as server:
        for answer in (
            server.call("api/flatten", blank(5000)),
            server.call("api/flatten", blank(100), size="4000x4000"),
            server.call("api/measure", blank(100), files=[("disk_picture", blank(5000))]),
        ):
            assert (answer.status_code, "too many pixels" in answer.json()["error"]) == (413, True)
