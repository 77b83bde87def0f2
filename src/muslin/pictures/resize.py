"""Resize pictures. Sizes are (width, height)."""

import cv2
import numpy as np


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Stretch to `size`, averaging where the picture shrinks so that fine prints do not alias."""
    height, width = pixels.shape[:2]
    if (width, height) == tuple(size):
        return pixels
    shrinks = size[0] * size[1] < width * height
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def fit_within(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The largest copy, in the same proportions, that fits inside `size`."""
    height, width = pixels.shape[:2]
    scale = min(size[0] / width, size[1] / height)
    return resize(pixels, (max(1, round(width * scale)), max(1, round(height * scale))))


def letterbox(pixels: np.ndarray, size: tuple[int, int], fill: int = 255) -> np.ndarray:
    """The picture fitted and centred on a page of exactly `size`."""
    return centred(fit_within(pixels, size), size, fill)


def centred(pixels: np.ndarray, size: tuple[int, int], fill: int = 255) -> np.ndarray:
    """The picture as it is, in the middle of a page that is at least as large."""
    height, width = pixels.shape[:2]
    page = np.full((size[1], size[0], *pixels.shape[2:]), fill, pixels.dtype)
    top, left = (size[1] - height) // 2, (size[0] - width) // 2
    page[top : top + height, left : left + width] = pixels
    return page


def sample_nearest(labels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Stretch a height x width map of class or instance numbers to `size`, mixing no two of them."""
    # OpenCV 4 has no unsigned 32-bit type.
    values = labels.astype(np.int32) if labels.dtype.itemsize > 2 else labels
    return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)
