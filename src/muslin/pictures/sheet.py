"""Lay pictures out in a grid, to be looked at side by side."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from muslin.pictures.read import read_rgb
from muslin.pictures.resize import letterbox

_GAP = 4
_HEADING = 28


def contact_sheet(
    rows: Sequence[Sequence[np.ndarray]], cell: tuple[int, int], headings: Sequence[str] = ()
) -> np.ndarray:
    """An RGB grid with each picture fitted into `cell`, and a heading over each column if given."""
    top = _HEADING if headings else 0
    step_x, step_y = cell[0] + _GAP, cell[1] + _GAP
    sheet = Image.new(
        "RGB", (max(map(len, rows)) * step_x + _GAP, top + len(rows) * step_y + _GAP), "#e4e4e4"
    )
    for column, heading in enumerate(headings):
        middle = (_GAP + column * step_x + cell[0] // 2, _HEADING // 2 + 2)
        ImageDraw.Draw(sheet).text(middle, heading, fill="black", anchor="mm", font_size=16)
    for y, row in enumerate(rows):
        for x, pixels in enumerate(row):
            tile = Image.fromarray(letterbox(read_rgb(pixels), cell))
            sheet.paste(tile, (_GAP + x * step_x, top + _GAP + y * step_y))
    return np.asarray(sheet)
