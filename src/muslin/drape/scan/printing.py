"""The targets as a PDF at true scale."""

import numpy as np
from PIL import Image, ImageDraw

from muslin.drape.markers import PAPERS_MM, true_scale_pdf
from muslin.drape.scan.target import BAR_BACK, FLAT, MARGIN_MM, T_FACES, Target
from muslin.errors import UsageError

# A multiple of 8, so that a marker's six cells each take whole pixels.
_SQUARE_PX = 240
_MIN_SQUARE_MM = 8
_JOINTS = {BAR_BACK: ", stem between the marks", 3: ", right edge to the bar", 4: ", left edge to the bar"}


def target_pdf(target: Target) -> bytes:
    """The four faces of the T, then the flat board, on the smallest A paper that holds them."""
    panel_mm = target.squares_mm + 2 * MARGIN_MM
    papers = [paper if panel_mm[0] >= panel_mm[1] else paper[::-1] for paper in PAPERS_MM]
    paper_mm = next((paper for paper in papers if (panel_mm + 10 <= paper).all()), None)
    if paper_mm is None or target.square_mm < _MIN_SQUARE_MM:
        raise UsageError(
            f"`square={target.square_mm:g}`: a printed target needs squares of {_MIN_SQUARE_MM} mm or more, "
            "and must fit A0. 9x6 with 25 mm squares fits A4."
        )
    px_per_mm = _SQUARE_PX / target.square_mm
    return true_scale_pdf(
        [_page(target, face, np.array(paper_mm), px_per_mm) for face in (*T_FACES, FLAT)], px_per_mm
    )


def _page(target: Target, face: int, paper_mm: np.ndarray, px_per_mm: float) -> Image.Image:
    squares = Image.fromarray(target.face_picture(face, _SQUARE_PX) > 127)
    page = Image.new("1", (round(paper_mm[0] * px_per_mm), round(paper_mm[1] * px_per_mm)), 1)
    left, top = (page.width - squares.width) // 2, (page.height - squares.height) // 2
    right, bottom, margin = left + squares.width, top + squares.height, MARGIN_MM * px_per_mm
    page.paste(squares, (left, top))
    draw = ImageDraw.Draw(page)
    line = max(1, round(0.15 * px_per_mm))
    draw.rectangle((left - margin, top - margin, right + margin, bottom + margin), outline=0, width=line)
    if face == BAR_BACK:
        for side in (-1, 1):
            x = (left + right + side * target.thickness_mm * px_per_mm) / 2
            draw.line((x, top - margin, x, top - margin / 2), 0, line)
            draw.line((x, bottom + margin / 2, x, bottom + margin), 0, line)
    label = (
        f"{T_FACES.get(face, 'flat board')}: this edge down{_JOINTS.get(face, '')}. "
        f"--board {target.columns}x{target.rows} "
        f"--square {target.square_mm:g}. The squares must span {target.squares_mm[0]:g} mm."
    )
    draw.text(
        (left, bottom + 0.7 * margin),
        label,
        0,
        anchor="lm",
        font_size=min(2.4 * px_per_mm, squares.width / 100),
    )
    return page
