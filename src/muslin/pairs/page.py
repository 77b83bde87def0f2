"""One HTML page of tables and pictures, for looking pairs over. It needs no other file and no network."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np

from muslin.pictures import encode_picture, fit_within


def render_page(
    title: str,
    remarks: Sequence[str],
    grids: Mapping[str, Sequence[Sequence[object]]],
    galleries: Mapping[str, Sequence[Mapping[str, Any]]],
    lists: Mapping[str, Sequence[object]],
    picture_side: int = 384,
) -> str:
    """Each grid, gallery and list stands under its key. A gallery's cards hold title, remark and pictures."""

    def address(pixels: np.ndarray) -> str:
        if max(pixels.shape[:2]) > picture_side:
            pixels = fit_within(pixels, (picture_side, picture_side))
        return "data:image/jpeg;base64," + base64.b64encode(encode_picture(pixels, ".jpg")).decode()

    templates = jinja2.Environment(loader=jinja2.PackageLoader("muslin.pairs", "."), autoescape=True)
    return templates.get_template("page.html").render(
        title=title, remarks=remarks, grids=grids, galleries=galleries, lists=lists, address=address
    )
