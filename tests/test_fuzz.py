"""The readers of text that people edit: any slip gives a result or a message, never another error."""

import os
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import muslin
from muslin.cli import app
from muslin.drape.dataset import read_dataset
from muslin.drape.scan.intrinsics import read_lenses
from muslin.pairs import find_pairs
from muslin.pairs.shop import read_products
from muslin.pictures import write_picture
from muslin.training.garment.labels import read_labels

ROUNDS = int(os.environ.get("MUSLIN_TEST_FUZZ", 150))
SLIPS = [
    "",
    " ",
    "0",
    "-1",
    "1e999",
    "nan",
    "inf",
    "9" * 400,
    "1,5",
    "null",
    "[]",
    "{}",
    '"',
    "é",
    "\0",
    "\n",
    "../a",
    "x",
]
STORED_SET = Path(__file__).parent / "drape/stored/dataset-1"


def with_slips(text, rng):
    words = re.findall(r'"\w+"(?=[,}\]\n])|[\w.-]+|.', text, re.S)
    for _ in range(rng.choice([1, 1, 2])):
        words[rng.randrange(len(words))] = rng.choice([*SLIPS, rng.choice(words)])
    return "".join(words)


@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        ("tester.json", None, lambda path: read_dataset(path.parent)),
        ("drapes.csv", None, lambda path: read_dataset(path.parent)),
        ("pairs.csv", "name,input,target,split\none,a.png,b.png,train\ntwo,b.png,a.png,test\n", find_pairs),
        (
            "shop.csv",
            "sku,type,picture\nA1,Shirt,a.png\nA1,Shirt,https://shop.example/b.png?v=1\n",
            lambda path: read_products(path, path.parent / "downloads"),
        ),
        (
            "intrinsics.csv",
            "camera,width,height,fx,fy,cx,cy,k1\nleft,640,480,465.6,465.5,344,231,0.1\n",
            read_lenses,
        ),
        (
            "index.json",
            '[{"set": "street", "picture": "a.png", "parts": "b.png", "joints": null}]',
            lambda path: read_labels(path.parent),
        ),
    ],
)
def test_a_file_with_any_slip_gives_a_result_or_a_message(tmp_path, name, text, read):
    path, rng = shutil.copytree(STORED_SET, tmp_path / "set") / name, random.Random(0)
    for picture in "ab":
        write_picture(path.with_name(f"{picture}.png"), np.zeros((32, 32, 3), np.uint8))
    text = text or path.read_text("utf-8")
    path.write_text(text, "utf-8")
    assert read(path)
    for _ in range(ROUNDS):
        path.write_text(with_slips(text, rng), "utf-8")
        with suppress(muslin.MuslinError):
            read(path)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (
            "measure none.png",
            {"--tester": "240/120", "--mm-per-pixel": "1.4", "--specimen": "240", "--disk": "120"},
        ),
        ("flatten none.png", {"--size": "768x1024", "--garment": "top"}),
        ("render none.ply", {"--size": "286x286", "--unit": "mm", "--up": "-y"}),
        ("calibrate none", {"--board": "9x6", "--square": "25", "--depth-unit": "0.1"}),
        ("simulate -o none.xyz", {"--bending-length": "21/16/15", "--weight": "150", "--shear": "30"}),
        ("simulate -o none.xyz", {"--rigidity": "12/8/9", "--weight": "150", "--stretch": "600"}),
    ],
)
def test_an_option_with_any_slip_gives_a_message(tmp_path, monkeypatch, command, options):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    for _ in range(ROUNDS // 5):
        name = rng.choice(list(options))
        typed = options | {name: with_slips(options[name], rng).replace("\0", "")}
        done = CliRunner().invoke(
            app, [*command.split(), *(f"{key}={value}" for key, value in typed.items())]
        )
        assert isinstance(done.exception, SystemExit | muslin.MuslinError), (typed, done.exception)
        assert "No such option" not in done.output and "fault in Muslin" not in done.output, typed
