"""A real server on loopback, with a library of each kind."""

import http.client
import socket
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests

from muslin import Library, Tester, flatten
from muslin.demo.figure import dressed_figure
from muslin.drape.outline.silhouette import Silhouette
from muslin.pictures import encode_picture, resize

TESTER = Tester(mm_per_pixel=1.5)
MARKUP = "<img src=x onerror=alert(1)>"
TITLE = "Cléo relaxed T-shirt in organic cotton with a print of three stripes"


@dataclass(frozen=True)
class Served:
    url: str

    def call(self, path, *pictures, method=None, headers=None, json=None, data=None, files=(), **options):
        with requests.Session() as session:
            session.trust_env = False
            files = [*files, *(("picture", (f"{place}.png", one)) for place, one in enumerate(pictures))]
            method = method or ("POST" if files or json is not None else "GET")
            return session.request(
                method, self.url + path, options, data, headers, files=files, json=json, timeout=120
            )

    def connect(self):
        return closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=30))


class Drawn:
    markup, title = MARKUP, TITLE

    @staticmethod
    def drape(nodes):
        radii = 140 - 4 * nodes + 9 * np.cos(nodes * np.linspace(0, 2 * np.pi, 360, endpoint=False))
        return encode_picture((255 - 255 * Silhouette.from_radii(radii, TESTER).coverage()).astype(np.uint8))

    @staticmethod
    def disk():
        coverage = Silhouette.from_radii(np.full(360, TESTER.disk_radius_mm), TESTER).coverage()
        return encode_picture((255 - 255 * coverage).astype(np.uint8))

    @staticmethod
    @cache
    def photo():
        return encode_picture(dressed_figure())


@pytest.fixture(scope="session")
def drawn():
    return Drawn


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with Library(folder / "mill") as mill, Library(folder / "shop") as shop:
        mill.index(fabrics={f"nodes-{nodes}": Drawn.drape(nodes) for nodes in range(3, 10)}, tester=TESTER)
        rows = f"name,weight,link,note\nnodes-5,120,https://mill.example/5,{MARKUP}\nnodes-6,90,javascript:alert(1),=1+1\n"
        mill.attach(rows.encode())
        flat = flatten(Drawn.photo()).picture
        small = resize(flat, (192, 256))
        others = {f"other-{shift}": np.roll(small[..., ::-1], 4 * shift, 1) for shift in range(13)}
        shop.index(garments={**others, "worn": flat})
        shop.attach(f"name,title,price\nworn,{TITLE},50\nother-1,Plain,150\nother-2,Basic,20\n".encode())
    return folder / "mill", folder / "shop"


@pytest.fixture(scope="session")
def serving():
    """Serve an ASGI application from a thread."""
    uvicorn = pytest.importorskip("uvicorn")

    @contextmanager
    def serve(app, port=0, **settings):
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1, **settings))
        with socket.create_server(("127.0.0.1", port)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            served = Served(f"http://127.0.0.1:{listener.getsockname()[1]}/")
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield served
            finally:
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="session")
def make_app():
    return pytest.importorskip("muslin.web").make_app


@pytest.fixture(scope="session")
def server(serving, make_app, libraries):
    with serving(make_app(libraries)) as served:
        yield served


@pytest.fixture(scope="session")
def token():
    return "a-token-of-some-length"


@pytest.fixture(scope="session")
def locked_server(serving, make_app, libraries, token):
    with serving(make_app(libraries[:1], token)) as served:
        yield served
