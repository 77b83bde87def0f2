"""Give a sewn garment a catalogue's shading, its seams and its page."""

import cv2
import numpy as np

from muslin.garment.mend import shaded
from muslin.garment.panels import Cut
from muslin.garment.sew import Draft, Layout
from muslin.garment.stages import run_stage
from muslin.model import Model


def finish(
    sewn: np.ndarray, cut: Cut, layout: Layout, drafted: Draft, model: Model
) -> tuple[np.ndarray, np.ndarray]:
    """The garment's colours, which run on past its outline, and its coverage."""
    size = (sewn.shape[1], sewn.shape[0])
    maps = run_stage(model, draft=drafted.guides[None])
    colours = shaded(sewn, maps["gain"][0, 0], cv2.merge(list(255 * maps["offset"][0])))
    return colours, layout.shapes([panel.outline for panel in cut.panels], size)


def on_white(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return 255 - cv2.multiply(255 - colours, cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB), scale=1 / 255)
