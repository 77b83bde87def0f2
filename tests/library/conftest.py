"""Drawn garments and drapes, so that the library's tests need no data set."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from muslin.drape.tester import Tester
from muslin.library import Library

COLOURS = {"red": (200, 30, 40), "green": (30, 150, 60), "blue": (30, 60, 190), "yellow": (235, 205, 30)}
SHAPE = [
    (70, 40),
    (122, 40),
    (180, 75),
    (165, 110),
    (140, 98),
    (140, 220),
    (52, 220),
    (52, 98),
    (27, 110),
    (12, 75),
]
DRAPES = {"chiffon": (102, 9), "poplin": (116, 6), "denim": (134, 3)}


class Drawn:
    tester = Tester(mm_per_pixel=1.5)
    # It gives 1.01 less each value of a 6 x 8 thumbnail: quick, and its vectors are known.
    model = Path(__file__).parent / "samples/thumbnail.onnx"

    @staticmethod
    def garment(colour):
        picture = Image.new("RGB", (192, 256), "white")
        ImageDraw.Draw(picture).polygon(SHAPE, COLOURS.get(colour, colour))
        return picture

    @staticmethod
    def drape(fabric, turn=0.0, mm_per_pixel=1.5):
        mean_mm, nodes = DRAPES[fabric]
        angles = np.linspace(0, 2 * np.pi, 720)
        radii = (mean_mm + turn + 10 * np.cos(nodes * (angles + turn))) / mm_per_pixel
        side = round(330 / mm_per_pixel)
        points = side / 2 + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]
        picture = Image.new("L", (side, side), 255)
        ImageDraw.Draw(picture).polygon(points.ravel().tolist(), 0)
        return picture


@pytest.fixture(scope="session")
def drawn():
    return Drawn


@pytest.fixture(autouse=True)
def quick_descriptor(monkeypatch):
    monkeypatch.setenv("MUSLIN_DESCRIPTOR", str(Drawn.model))


@pytest.fixture
def catalogue(tmp_path):
    folder = tmp_path / "catalogue"
    folder.mkdir()
    for colour in COLOURS:
        Drawn.garment(colour).save(folder / f"{colour}.png")
    return folder


@pytest.fixture
def captures(tmp_path):
    folder = tmp_path / "captures"
    for fabric in DRAPES:
        (folder / fabric).mkdir(parents=True)
        for turn in range(3):
            Drawn.drape(fabric, turn).save(folder / fabric / f"{turn}.png")
    return folder


@pytest.fixture
def shop(tmp_path, catalogue):
    with Library(tmp_path / "shop") as library:
        library.index(garments=catalogue)
        yield library


@pytest.fixture
def mill(tmp_path, captures):
    with Library(tmp_path / "mill") as library:
        library.index(fabrics=captures, tester=Drawn.tester)
        yield library
