import copy
import functools
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from typer.testing import CliRunner

import muslin
from muslin.cli import app
from muslin.model import Model

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Only the tests of SigLIP itself wait for it.
os.environ["MUSLIN_DESCRIPTOR"] = "built-in"


def pytest_addoption(parser):
    parser.addoption("--plain-install", action="store_true", help="Skip the tests that need what it lacks.")


def skipped_for_an_extra(report, config):
    lacking = re.search(
        r"(No module named '|this needs )(torch|onnx\b|faiss|playwright)", str(report.longrepr)
    )
    if report.failed and lacking and config.getoption("--plain-install"):
        report.outcome, report.longrepr = "skipped", (report.nodeid, 0, f"it needs {lacking[2]}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return skipped_for_an_extra((yield), collector.config)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return skipped_for_an_extra((yield), item.config)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keep journals and matches out of the user's cache, but leave the hub's downloads where they are."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def each_view_segmented_once():
    """Many tests use the same few photos, and segmenting is most of their time."""
    run = Model.run

    @functools.lru_cache(64)
    def segmented(model, pixels, shape):
        return run(model, view=np.frombuffer(pixels, np.uint8).reshape(shape))

    def remembered(model, **inputs):
        if model.card.task != "segment":
            return run(model, **inputs)
        return copy.deepcopy(segmented(model, inputs["view"].tobytes(), inputs["view"].shape))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Model, "run", remembered)
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    folder = os.environ.get("MUSLIN_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MUSLIN_TEST_DATA does not name the real data")
    return Path(folder).resolve()


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a fresh folder."""

    def run(*arguments):
        command = [sys.executable, "-m", "muslin", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert "Traceback" not in done.stderr, done.stderr
        return Run(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    """Run a page's `sh` and `python` blocks, in order, in a fresh folder."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        text = (Path(__file__).parents[1] / page).read_text("utf-8")
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.S):
            if language == "python":
                exec(code, {"muslin": muslin})
                continue
            for line in code.splitlines():
                done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
                assert done.exit_code == 0, done.output

    return run


@pytest.fixture(scope="session")
def released_flatten_model(tmp_path_factory):
    """Version 1's own file, from the repository's history: its licence keeps it out of the tree."""
    command = ["git", "show", "3c1c636:src/muslin/model/weights/flatten.onnx"]
    shown = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True)
    if shown.returncode:
        pytest.skip("this copy has no history")
    path = tmp_path_factory.mktemp("released") / "model.onnx"
    path.write_bytes(shown.stdout)
    return path
