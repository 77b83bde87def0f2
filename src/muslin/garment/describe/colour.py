"""A garment's colours as a soft histogram, in which the dot product is the Bhattacharyya coefficient."""

from functools import cache

import cv2
import numpy as np

from muslin.pictures import resize

BINS = 192

_SAMPLES = (64, 64)
# The standard deviation of a pixel's spread over the bins, in the units of `_colour_space`.
_SOFTNESS = 0.06
# Pale tints tell products apart as much as strong hues do, so chroma is compressed from about here on.
_PALE = 0.045
# Grey levels by which a pixel must differ from a plain backdrop to be half counted.
_OFF_BACKDROP = 6.0
# The standard deviations across and down of where a product lies, as shares of its picture.
_CENTRAL = (0.25, 0.22)


def colour_histogram(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """A unit vector of BINS, from height x width x 3 uint8 pixels.

    Without a mask, the product is taken to lie near the middle and to differ from the picture's rim.
    """
    if mask is None:
        pixels = _sampled(rgb)
        weights = _likely_product(pixels)
    else:
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        pixels = _sampled(rgb[box])
        # The outline's pixels are mixed with what lies behind.
        weights = cv2.blur(resize(mask[box].astype(np.float32), _SAMPLES), (3, 3)) ** 4
    points, centres = _colour_space(pixels.reshape(-1, 3)), _palette()
    logits = (points @ centres.T - (centres**2).sum(axis=1) / 2) / np.float32(_SOFTNESS**2)
    # Below this floor the odds would be denormal numbers, which are slow.
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    shares = ((weights.ravel() + 1e-6) / odds.sum(axis=1)) @ odds
    return np.sqrt(shares / shares.sum()).astype(np.float32)


def _sampled(rgb: np.ndarray) -> np.ndarray:
    return resize(rgb, _SAMPLES).astype(np.float32)


def _likely_product(pixels: np.ndarray) -> np.ndarray:
    """A weight for each pixel. A backdrop counts only where the picture's sides show that it is plain."""
    sides = np.concatenate([pixels[0], pixels[:, 0], pixels[:, -1]])
    backdrop = np.median(sides, axis=0)
    across, down = (
        np.exp(-((np.linspace(-0.5, 0.5, n) / s) ** 2) / 2) for n, s in zip(_SAMPLES, _CENTRAL, strict=True)
    )
    weights = np.outer(down, across).astype(np.float32)
    if np.median(np.abs(sides - backdrop).max(axis=1)) < _OFF_BACKDROP:
        step = (np.abs(pixels - backdrop).max(axis=2) / _OFF_BACKDROP) ** 4
        weights *= cv2.blur(step / (1 + step), (3, 3)) ** 4
    return weights


def _colour_space(pixels: np.ndarray) -> np.ndarray:
    """n x RGB from 0 to 255 -> n x (lightness, red against green, yellow against blue)."""
    red, green, blue = pixels.T / 255
    opponents = np.column_stack([red - green, (red + green) / 2 - blue])
    compressed = opponents / ((opponents**2).sum(axis=1, keepdims=True) + _PALE**2) ** 0.25
    return np.column_stack([np.sqrt(0.3 * red + 0.55 * green + 0.15 * blue + 0.01), compressed])


@cache
def _palette() -> np.ndarray:
    """The bins' centres: sRGB colours that lie evenly, by farthest-point sampling from black."""
    levels = np.linspace(0, 255, 24, dtype=np.float32)
    points = _colour_space(np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 3))
    chosen, distances = [0], np.full(len(points), np.inf)
    while len(chosen) < BINS:
        distances = np.minimum(distances, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(distances.argmax()))
    return points[chosen]
