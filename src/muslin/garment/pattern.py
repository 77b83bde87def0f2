"""The pattern of a top: landmarks on the right half of its flat outline, x across and y down.

A sleeveless top has the same landmarks, with those of the sleeve lying on the armhole.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.panels import CURVE_STEPS, both_halves, curve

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

_SMALLEST_SLEEVE = 0.007
_NARROWEST_SLEEVE = 0.055

PAGE_SHARE = (0.82, 0.88)
"""A catalogue scales a garment to this share of the page's width or height, whichever binds."""


@dataclass(frozen=True)
class Outline:
    """The right half of a top as smooth lines, which follow one another from the neck down."""

    landmarks: np.ndarray
    back: np.ndarray
    shoulder: np.ndarray
    armhole: np.ndarray
    side: np.ndarray
    hem: np.ndarray
    sleeve: np.ndarray
    """A closed line, or an empty one."""

    @classmethod
    def through(cls, landmarks: np.ndarray) -> "Outline":
        marks = landmarks.copy()
        marks[[BACK_NECK, HEM_CENTRE], 0] = 0

        def run(*runs: tuple[int, ...]) -> np.ndarray:
            return marks[[index for indices in runs for index in indices]]

        area = cv2.contourArea(run(OVERARM, (CUFF,), UNDERARM, (ARMHOLE,)).astype(np.float32))
        sleeved = area > max(_SMALLEST_SLEEVE, _NARROWEST_SLEEVE * np.ptp(run(OVERARM)[:, 1]))
        # Lines that meet without a corner are drawn as one, then cut apart at the third landmark.
        third = 2 * CURVE_STEPS
        over = curve(run(SHOULDER_LINE, OVERARM[1:] if sleeved else ()))
        back, hem = (curve(both_halves(run(line)))[third:] for line in (BACK_NECKLINE, HEMLINE[::-1]))
        armhole = curve(run(ARMHOLE_SEAM))
        sleeve = np.vstack([over[third:], curve(run(CUFFLINE)), curve(run(UNDERARM)), armhole[::-1]])
        return cls(
            marks,
            back,
            over[: third + 1],
            armhole,
            curve(run(SIDE)),
            hem[::-1],
            sleeve if sleeved else sleeve[:0],
        )

    @property
    def trunk(self) -> np.ndarray:
        return np.vstack([self.back, self.shoulder, self.armhole, self.side, self.hem])


def on_page(outline: np.ndarray, size: tuple[int, int]) -> tuple[float, np.ndarray]:
    """The scale and shift that centre an outline on a page, in pixels."""
    low, high = outline.min(axis=0), outline.max(axis=0)
    scale = float((np.multiply(PAGE_SHARE, size) / (high - low).clip(1e-3)).min())
    return scale, np.subtract(size, 1) / 2 - scale * (low + high) / 2
