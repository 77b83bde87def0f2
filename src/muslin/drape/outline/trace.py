"""Find the round shapes in any picture."""

import cv2
import numpy as np

from muslin.drape.outline import contours
from muslin.drape.outline.shape import Shape
from muslin.pictures import read_rgb


def trace(pixels: np.ndarray) -> list[Shape]:
    """The shapes that lie within one another, outermost first, from a picture in its own kind."""
    return [Shape(shape.outline, 0.0 if shape.in_photo else None) for shape in contours.trace(pixels)]


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Grey or RGB, with deeper values stretched over the range."""
    if pixels.dtype != np.uint8:
        pixels = cv2.normalize(np.nan_to_num(pixels), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return read_rgb(pixels) if pixels.ndim == 3 and pixels.shape[2] == 4 else pixels
