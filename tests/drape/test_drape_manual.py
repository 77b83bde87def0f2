import numpy as np
import pytest

from muslin.drape.outline.silhouette import Silhouette
from muslin.drape.tester import Tester
from muslin.pictures import write_picture


@pytest.mark.parametrize(
    "page, made",
    [
        ("simulation.md", ["poplin.glb", "twill.ply", "pairs/drapes.csv", "views/*.png"]),
        pytest.param(
            "tutorial-lab.md",
            ["muslin-out/report.html", "muslin-out/approved-fit.png", "muslin-out/*.pdf"],
            marks=pytest.mark.slow,
        ),
        ("fill.md", ["muslin-out/wool.png", "wool-filled.glb"]),
    ],
)
def test_the_examples_run(page, made, tmp_path, run_examples):
    radii = 120 + 15 * np.cos(np.linspace(0, 14 * np.pi, 360, endpoint=False))
    cover = Silhouette.from_radii(radii, Tester(mm_per_pixel=1.4)).coverage()
    write_picture("captures/wool.png", (255 * cover).astype(np.uint8))
    run_examples(f"docs/{page}")
    assert all(any(tmp_path.glob(pattern)) for pattern in made)
