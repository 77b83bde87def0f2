import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def chores():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(HERE)
        patch.setenv("PYTHONPATH", str(HERE), prepend=os.pathsep)
        yield importlib.import_module("chores")


class Shouting:
    """A folder of inputs, and the command that copies each in capitals."""

    count = 30

    def __init__(self, folder):
        self.folder = folder
        (folder / "in").mkdir()
        (folder / "ending").write_text("!")
        for number in range(self.count):
            (folder / "in" / f"{number:02}").write_text(f"text {number}")

    def start(self, *options):
        return subprocess.Popen(
            [sys.executable, "-c", "import chores; chores.run()", "shout", *map(str, options)],
            cwd=self.folder,
            env={**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache")},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def kill_after(self, lines, *options):
        process = self.start(*options)
        for _ in range(lines):
            process.stdout.readline()
        process.kill()
        process.communicate(timeout=30)  # Ends only when no worker holds the pipes.

    def finish(self, *options):
        """Run to the end, check every result, and give the inputs that were worked on."""
        log = self.folder / "done.log"
        log.write_text("")
        process = self.start(*options)
        out, err = process.communicate(timeout=120)
        assert process.returncode == 0, err
        inputs = sorted((self.folder / "in").iterdir())
        assert [json.loads(line) for line in out.splitlines()] == [
            {"input": f"in/{path.name}", "output": f"out/{path.name}"} for path in inputs
        ]
        ending = (self.folder / "ending").read_text()
        assert {
            path.name: path.read_text()
            for path in (self.folder / "out").iterdir()
            if path.name != ".muslin-results"
        } == {path.name: path.read_text().upper() + ending for path in inputs}
        return set(log.read_text().split())


@pytest.fixture
def shouting(tmp_path, chores):
    return Shouting(tmp_path)
