"""Both jobs on pictures that Muslin draws itself, with a sheet of before and after."""

from pathlib import Path

import cv2
import numpy as np

from muslin.demo.figure import dressed_figure
from muslin.drape.fill import fill
from muslin.files import companion, made_from, plan_output
from muslin.garment.flatten import flatten
from muslin.pictures import write_picture
from muslin.pictures.sheet import contact_sheet


def run_demo(folder: Path) -> Path:
    """Write the inputs, the results and the sheet, and return the sheet's path."""
    photo, silhouette = dressed_figure(), drawn_silhouette()
    pictures = {
        "photo": photo,
        "flattened": flatten(photo).picture,
        "silhouette": silhouette,
        "filled": fill(silhouette).picture,
    }
    sheet = contact_sheet([list(pictures.values())], (360, 480), [name.capitalize() for name in pictures])
    path = plan_output([__file__], folder, "demo.png", [f"-{name}.png" for name in pictures])
    with made_from(__file__):
        for name, picture in pictures.items():
            write_picture(companion(path, f"-{name}.png"), picture)
        write_picture(path, sheet)
    return path


def drawn_silhouette() -> np.ndarray:
    """The shadow of a drape with seven uneven folds, black on white as a tester gives it."""
    turn = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    folds = np.sin(7 * turn + 0.8 * np.sin(2 * turn) + 0.4 * np.cos(3 * turn))
    radii = 240 + (34 + 7 * np.sin(3 * turn + 1)) * folds - 7 * folds**2
    outline = (300, 400) + (radii * [np.cos(turn), np.sin(turn)]).T
    page = np.full((800, 600), 255, np.uint8)
    return cv2.fillPoly(page, [(16 * outline).astype(np.int32)], 0, cv2.LINE_AA, 4)
