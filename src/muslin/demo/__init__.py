"""Both jobs on pictures that Muslin draws itself, with a sheet of before and after."""

from pathlib import Path

import numpy as np

from muslin.demo.figure import dressed_figure
from muslin.drape.fill import fill
from muslin.drape.render import render
from muslin.drape.simulate import simulate
from muslin.garment.flatten import flatten
from muslin.pictures import write_picture
from muslin.pictures.sheet import contact_sheet


def run_demo(folder: Path) -> Path:
    """Write the inputs, the results and the sheet, and return the sheet's path."""
    photo, silhouette = dressed_figure(), _silhouette()
    pictures = {
        "photo": photo,
        "flattened": flatten(photo).picture,
        "silhouette": silhouette,
        "filled": fill(silhouette).picture,
    }
    for name, picture in pictures.items():
        write_picture(folder / f"demo-{name}.png", picture)
    sheet = contact_sheet([list(pictures.values())], (360, 480), [name.capitalize() for name in pictures])
    write_picture(folder / "demo.png", sheet)
    return folder / "demo.png"


def _silhouette() -> np.ndarray:
    """A simulated drape's shadow, black on white as a tester gives it."""
    return ~render(simulate(16.0, seed=3), size=(600, 800), binary=True)
