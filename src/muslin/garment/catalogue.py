"""Catalogue pictures: a garment alone on a plain, light page."""

import cv2
import numpy as np
from PIL import Image

from muslin.pictures import centred, fit_within

_PAGE_SHARE = (0.82, 0.88)
"""A catalogue scales a garment to this share of the page's width or height, whichever binds."""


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
    window = np.ones((len(picture) // 50 | 1,) * 2, np.uint8)
    differs = (step > 1.5).astype(np.uint8)
    # JPEG rings beside a strong edge, so near the outline a stronger edge asks for a larger step.
    rim = cv2.erode(_largest_shape(cv2.morphologyEx(differs, cv2.MORPH_CLOSE, window)), window) == 0
    edge = cv2.dilate(step * cv2.dilate(rim.view(np.uint8), window), window, iterations=2)
    faint = cv2.morphologyEx(differs & (edge < 25), cv2.MORPH_CLOSE, window)
    mask = _largest_shape((differs & (step > 0.15 * edge)) | (faint > 0))
    differs = (step > 1.5 + 0.15 * cv2.dilate(step, window)).astype(np.uint8)
    # A hole of the page's colour is a white print, unless it is a tall slit, as between sleeve and body.
    _, holes, boxes, _ = cv2.connectedComponentsWithStats(mask & (1 - differs))
    width, height = boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]
    slit = (
        (height > 2.5 * width)
        & (height > len(picture) / 12)
        & (boxes[:, cv2.CC_STAT_AREA] < 0.02 * mask.size)
    )
    slit &= np.median(step[mask > 0]) > 30 if mask.any() else False
    return mask.astype(bool) & ~slit[holes]


def room_on(size: tuple[int, int], margin: float | None = None) -> tuple[int, int]:
    """The width and height that a garment may take up on a page."""
    across, down = _PAGE_SHARE if margin is None else (1 - 2 * margin,) * 2
    return max(int(across * size[0]), 1), max(int(down * size[1]), 1)


def framed(
    pictures: list[np.ndarray], alpha: np.ndarray, size: tuple[int, int], margin: float | None = None
) -> list[np.ndarray]:
    """Each picture on a page of zeros, with the garment that `alpha` covers centred and scaled to fit."""
    left, top, width, height = cv2.boundingRect(alpha) if alpha.any() else (0, 0, *alpha.shape[::-1])
    room, box = room_on(size, margin), np.s_[top : top + height, left : left + width]
    # Resampling by a hair would only blur it.
    fits = 0.985 <= max(width / room[0], height / room[1]) <= 1
    return [centred(p[box] if fits else fit_within(p[box], room), size, 0) for p in pictures]


def laid_on(rgba: np.ndarray, colour: tuple[int, ...] = (255, 255, 255)) -> np.ndarray:
    """RGB: the picture over a plain page."""
    page = Image.new("RGB", (rgba.shape[1], rgba.shape[0]), colour)
    garment = Image.fromarray(rgba)
    page.paste(garment, mask=garment)
    return np.array(page)


def _largest_shape(marks: np.ndarray) -> np.ndarray:
    outlines, _ = cv2.findContours(marks, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = [max(outlines, key=cv2.contourArea)] if outlines else []
    return cv2.drawContours(np.zeros_like(marks), largest, -1, 1, cv2.FILLED)
