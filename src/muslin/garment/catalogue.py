"""Catalogue pictures: a garment alone on a plain, light page."""

import cv2
import numpy as np


def page_colour(picture: np.ndarray) -> np.ndarray | None:
    """The colour of the page, or None where the picture's rim is not one light colour."""
    rim = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]]).astype(np.int16)
    colour = np.median(rim, axis=0)
    plain = (np.abs(rim - colour).max(axis=1) <= 3).mean() > 0.9
    return colour if plain and colour.min() >= 225 else None


def catalogue_mask(picture: np.ndarray, page: np.ndarray) -> np.ndarray:
    """Where the garment lies on a page of that colour, as booleans."""
    # Brightness alone decides near the page's colour, since JPEG smears colour much further.
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    step = np.abs(grey - np.float32(page @ (0.299, 0.587, 0.114)))
    window = max(3, picture.shape[0] // 100 | 1)
    # JPEG rings beside a strong edge, so the stronger the edge, the larger the step asked for.
    differs = (step > 1.5 + 0.2 * cv2.dilate(step, np.ones((2 * window + 1,) * 2, np.uint8))).astype(np.uint8)
    differs = cv2.morphologyEx(differs, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(differs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    mask = np.zeros_like(differs)
    if outlines:
        cv2.drawContours(mask, [max(outlines, key=cv2.contourArea)], -1, 1, cv2.FILLED)
    return mask.astype(bool)
