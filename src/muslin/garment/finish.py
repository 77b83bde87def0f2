"""Give a sewn garment a catalogue's shading, its seams and its page."""

import cv2
import numpy as np

from muslin.garment.panels import Cut
from muslin.garment.sew import Draft, Layout, inside_of
from muslin.garment.stages import VIEW, run_stage
from muslin.model import Model

# How much light is lost in each place.
_BACK_COLLAR, _SEAM, _FLANK = 0.07, 0.14, 0.12
# Pale cloth lights its own inside.
_INSIDE_BLACK, _INSIDE_WHITE = 0.5, 0.1


def finish(
    sewn: np.ndarray, cut: Cut, layout: Layout, drafted: Draft, model: Model
) -> tuple[np.ndarray, np.ndarray]:
    """The garment's colours, which run on past its outline, and its coverage."""
    size = (sewn.shape[1], sewn.shape[0])
    correction = cv2.merge(list(255 * run_stage(model, draft=drafted.guides[None])["correction"][0]))
    evened = cv2.add(sewn, cv2.resize(correction, size), dtype=cv2.CV_8U)
    if cut.trim:
        band = layout.shapes(cut.trim.outlines, size)
        on = band > 0
        evened[on] = evened[on] + (cut.trim.colour - evened[on]) * band[on][:, None] / 255
    lit = cv2.multiply(
        evened, cv2.cvtColor(light(cut, layout, size, drafted.paleness), cv2.COLOR_GRAY2RGB), scale=1 / 255
    )
    return lit, layout.shapes([panel.outline for panel in cut.panels], size)


def light(cut: Cut, layout: Layout, size: tuple[int, int], paleness: float) -> np.ndarray:
    """From 0 to 255: the shadows of any garment on a dummy, drawn at full size so that they are crisp."""
    body = [panel.outline for panel in cut.panels if not panel.sleeve]
    flanks = np.zeros(VIEW[::-1], np.uint8)
    for outlines in (body, *([panel.outline] for panel in cut.panels if panel.sleeve)):
        shape = layout.shapes(outlines, VIEW)
        rounded = cv2.convertScaleAbs(
            255 - cv2.GaussianBlur(shape, (0, 0), 3.5, sigmaY=0.5), alpha=2 * _FLANK
        )
        cv2.copyTo(rounded, shape, flanks)
    depth = _INSIDE_BLACK + paleness * (_INSIDE_WHITE - _INSIDE_BLACK)
    inside = inside_of(cut, layout, size)
    if cut.back_collar:
        band = layout.shapes([cut.back_collar.outline], size)
        inside = cv2.addWeighted(inside, 1, band, _BACK_COLLAR / depth - 1, 0)
    lines = cv2.addWeighted(inside, depth, layout.lines(cut.seams, size), _SEAM, 0)
    shadow = cv2.add(
        cv2.resize(cv2.blur(flanks, (3, 3)), size), cv2.blur(lines, (size[1] // 500 + 1 | 1,) * 2)
    )
    return 255 - shadow


def on_white(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return 255 - cv2.multiply(255 - colours, cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB), scale=1 / 255)
