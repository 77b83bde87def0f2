"""The pattern of a top: landmarks on the right half of its flat outline, x across and y down.

A sleeveless top has the same landmarks, with those of the sleeve lying on the armhole.
"""

import numpy as np

BACK_NECK, NECK, NECK_BASE, SHOULDER, ARMHOLE, ARMPIT, WAIST, HEM, HEM_CENTRE = 0, 2, 3, 5, 6, 7, 9, 11, 13
CUFF_OUTER, CUFF, CUFF_INNER = 18, 19, 20
LANDMARKS = 24

# Each run of landmarks is a smooth curve, and two runs meet in a corner.
BACK_NECKLINE = (BACK_NECK, 1, NECK)
COLLAR = (NECK, NECK_BASE)
SHOULDER_LINE = (NECK_BASE, 4, SHOULDER)
ARMHOLE_SEAM = (SHOULDER, ARMHOLE, ARMPIT)
SIDE = (ARMPIT, 8, WAIST, 10, HEM)
HEMLINE = (HEM, 12, HEM_CENTRE)
OVERARM = (SHOULDER, 14, 15, 16, 17, CUFF_OUTER)
CUFFLINE = (CUFF_OUTER, CUFF, CUFF_INNER)
UNDERARM = (CUFF_INNER, 21, 22, 23, ARMPIT)

PAGE_SHARE = (0.82, 0.88)
"""A catalogue scales a garment to this share of the page's width or height, whichever binds."""


def on_page(outline: np.ndarray, size: tuple[int, int]) -> tuple[float, np.ndarray]:
    """The scale and shift that centre an outline on a page, in pixels."""
    low, high = outline.min(axis=0), outline.max(axis=0)
    scale = float((np.multiply(PAGE_SHARE, size) / (high - low).clip(1e-3)).min())
    return scale, np.subtract(size, 1) / 2 - scale * (low + high) / 2
