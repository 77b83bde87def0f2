"""Grow and shrink boolean masks."""

import cv2
import numpy as np


def dilated(mask: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def eroded(mask: np.ndarray, pixels: int) -> np.ndarray:
    return ~dilated(~mask, pixels)
