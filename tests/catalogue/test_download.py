"""Downloads, from a server of the test's own."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from muslin import Library, UsageError
from muslin.catalogue import download
from muslin.catalogue.download import download_path, download_pictures
from muslin.pictures import encode_picture

PICTURE = encode_picture(np.full((40, 30, 3), (200, 30, 30), np.uint8))


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    asked, answering = [], set()

    class Shop(BaseHTTPRequestHandler):
        def do_GET(self):
            answering.add(self)
            asked.append((self.path, time.monotonic(), len(answering)))
            time.sleep(0.02)
            answering.remove(self)
            body = {"/page.png": b"<html>", "/huge.png": bytes(20_000)}.get(self.path, PICTURE)
            is_busy = self.path == "/busy.png" and len(asked) == 1
            self.send_response(404 if self.path == "/gone.png" else 429 if is_busy else 200)
            self.send_header("Retry-After", "1")
            self.send_header("Content-Length", str(len(body) + 500 * (self.path == "/torn.png")))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_each_picture_is_fetched_once_and_only_a_few_at_a_time(shop, tmp_path):
    url, asked = shop
    addresses = [f"{url}/a.png?v={number}" for number in range(12)]
    assert list(download_pictures(addresses[:9], tmp_path)) == [None] * 9
    assert list(download_pictures(addresses, tmp_path)) == [None] * 12
    assert len(asked) == 12 and max(at_once for *_, at_once in asked) <= 4
    assert download_path(tmp_path, addresses[0]).read_bytes() == PICTURE


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(shop, tmp_path):
    url, asked = shop
    assert list(download_pictures([f"{url}/busy.png"], tmp_path)) == [None]
    assert asked[1][1] - asked[0][1] >= 1


def test_what_is_no_whole_picture_is_named_and_not_kept(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 10_000)
    causes = {
        "gone": "404",
        "page": "not a picture",
        "huge": "over the limit",
        "torn": "cannot be downloaded",
    }
    errors = download_pictures([f"{shop[0]}/{name}.png" for name in causes], tmp_path)
    for cause, error in zip(causes.values(), errors, strict=True):
        assert cause in error
    assert not list(tmp_path.rglob("*"))


def test_a_library_downloads_only_on_request(shop, tmp_path):
    url, asked = shop
    (export := tmp_path / "feed.csv").write_text(f"id,image_link\nA,{url}/a\nB,{url}/gone.png\n")
    with Library(tmp_path / "shop") as library:
        with pytest.raises(UsageError, match="Give `download`"):
            library.index(garments=export)
        assert not asked
        results = library.index(garments=export, download=True)
        assert {result.name: result.status for result in results} == {"A": "added", "B": "failed"}
        assert library.product("A").pictures[0].path.is_relative_to(library.path.resolve())
