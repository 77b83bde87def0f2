import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from muslin.cli import app
from muslin.drape.silhouette import Silhouette
from muslin.drape.tester import Tester
from muslin.pictures import write_picture

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    "page, made",
    [
        ("simulation.md", ["poplin.glb", "twill.ply", "pairs/drapes.csv", "views/*.png"]),
        ("fill.md", ["muslin-out/wool.png", "wool-filled.glb"]),
    ],
)
def test_the_examples_run(page, made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    radii = 120 + 15 * np.cos(np.linspace(0, 14 * np.pi, 360, endpoint=False))
    cover = Silhouette.from_radii(radii, Tester(mm_per_pixel=1.4)).coverage()
    write_picture("captures/wool.png", (255 * cover).astype(np.uint8))
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S):
        if language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                assert CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False).exit_code == 0
    assert all(any(tmp_path.glob(pattern)) for pattern in made)
