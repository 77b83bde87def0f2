"""A real server on loopback, with a library of each kind."""

import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest

from muslin import Library, Tester, flatten
from muslin.demo.figure import dressed_figure
from muslin.drape.outline.silhouette import Silhouette
from muslin.pictures import encode_picture

TESTER = Tester(mm_per_pixel=1.5)
MARKUP = "<img src=x onerror=alert(1)>"


@dataclass(frozen=True)
class Served:
    url: str
    process: subprocess.Popen


class Drawn:
    markup = MARKUP

    @staticmethod
    def drape(nodes):
        radii = 140 - 4 * nodes + 9 * np.cos(nodes * np.linspace(0, 2 * np.pi, 360, endpoint=False))
        return encode_picture((255 - 255 * Silhouette.from_radii(radii, TESTER).coverage()).astype(np.uint8))

    @staticmethod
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
        shop.index(garments={"other": flat[..., ::-1].copy(), "worn": flat})
    return folder / "mill", folder / "shop"


@contextmanager
def serving(*arguments):
    pytest.importorskip("fastapi")
    command = [sys.executable, "-m", "muslin", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+/", said)
            assert address, said
            yield Served(address[0], process)
        finally:
            process.terminate()
        log = process.stderr.read()
        assert "Traceback" not in log, log


@pytest.fixture(scope="session")
def server(libraries):
    with serving(*libraries) as served:
        yield served


@pytest.fixture(scope="session")
def token():
    return "a-token-of-some-length"


@pytest.fixture(scope="session")
def locked_server(libraries, token):
    with serving(libraries[0], "--token", token) as served:
        yield served
