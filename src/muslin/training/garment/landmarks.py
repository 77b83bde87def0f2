"""Find a top's landmarks in its catalogue picture, by drawing a template onto its outline."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from muslin.garment import pattern
from muslin.garment.pattern import CUFF_OUTER, LANDMARKS, SHOULDER

_OUTER = (pattern.BACK_NECKLINE, pattern.COLLAR, pattern.SHOULDER_LINE, pattern.OVERARM, pattern.CUFFLINE)
# These, and the end of the hem, may be hidden where a sleeve lies against the body.
_INNER = (pattern.UNDERARM, pattern.SIDE)
_EDGES = [(a, b) for run in (*_OUTER, pattern.HEMLINE[::-1], *_INNER) for a, b in pairwise(run)]
_SAMPLES_AN_EDGE = 6
_EYE = np.eye(LANDMARKS)
_SAMPLES = np.array(
    [_EYE[a] * (1 - t) + _EYE[b] * t for a, b in _EDGES for t in np.linspace(0, 1, _SAMPLES_AN_EDGE)]
)
_MAY_HIDE = np.arange(len(_SAMPLES)) >= _SAMPLES_AN_EDGE * (
    len(_EDGES) - sum(len(run) - 1 for run in _INNER) - 1
)
_SPRINGS = np.array([_EYE[a] - _EYE[b] for a, b in (*_EDGES, *pairwise(pattern.ARMHOLE_SEAM))])
_ROUNDS = 14

# In half shoulder widths, from the top of the neck down to the armpit.
YOKE = np.array(
    [(0, 0.07), (0.22, 0.05), (0.4, 0), (0.47, 0.05), (0.73, 0.16), (1, 0.3), (0.93, 0.75), (0.93, 1.2)]
)
TANK = np.array(
    [(0, 0.2), (0.26, 0.15), (0.48, 0), (0.53, 0.01), (0.66, 0.05), (0.8, 0.1), (0.8, 0.65), (0.96, 1.15)]
)
STRAPS = np.array(
    [(0, 0.85), (0.45, 0.7), (0.6, 0), (0.62, 0), (0.65, 0), (0.68, 0.01), (0.74, 0.7), (0.96, 1.2)]
)


@dataclass(frozen=True)
class Fit:
    landmarks: np.ndarray
    """In the mask's pixels, with x from `axis`."""
    axis: float
    error: float
    """Mean distance between template and outline, as a share of the garment's height."""


def template(yoke: np.ndarray, hem: float, sleeve: float) -> np.ndarray:
    """A top whose sleeve is that long, in the yoke's units."""
    shoulder, armhole, armpit = yoke[SHOULDER:]
    hem = max(hem, armpit[1] + 0.3)
    side = np.column_stack([(0.9, 0.88, 0.92, 0.96), np.linspace(armpit[1], hem - 0.08, 5)[1:]])
    reach = np.linspace(0, sleeve, 6)[1:]
    outer = shoulder + np.column_stack([np.interp(reach, (0, 0.3, 1, 3.5), (0, 0.15, 0.33, 0.42)), reach])
    cuff = (
        outer[-1] + (-np.interp(sleeve, (1, 3.3), (0.4, 0.3)), 0.15 * (sleeve < 2))
        if sleeve > 0.85
        else armpit
    )
    middle = (outer[-1] + cuff) / 2 if sleeve else armhole
    return np.vstack(
        [yoke, side, (0.5, hem - 0.02), (0, hem), outer, middle, np.linspace(cuff, armpit, 5)[:4]]
    )


def _drawn_on(
    start: np.ndarray, outline: np.ndarray, mask: np.ndarray, axis: float
) -> tuple[np.ndarray, float]:
    """Iterated closest points, under springs that hold the template's shape less and less."""
    landmarks, height = start, np.ptp(outline[:, 1])
    springs = _SPRINGS.T @ (
        _SPRINGS * (height / 10 / (np.hypot(*(_SPRINGS @ start).T) + height / 30))[:, None]
    )
    for stiffness in np.geomspace(12, 0.35, _ROUNDS):
        samples = _SAMPLES @ landmarks
        squared = (samples**2).sum(axis=1)[:, None] - 2 * samples @ outline.T + (outline**2).sum(axis=1)
        columns, rows = (samples + (axis, 0)).round().astype(int).clip(0, np.subtract(mask.shape[::-1], 1)).T
        pulled = ~(_MAY_HIDE & mask[rows, columns])
        rows_of = np.vstack([_SAMPLES[pulled] * 0.7, _SAMPLES[squared.argmin(axis=0)]])
        targets = np.vstack([outline[squared.argmin(axis=1)[pulled]] * 0.7, outline])
        held = stiffness * springs + 0.02 * _EYE
        landmarks = np.linalg.solve(rows_of.T @ rows_of + held, rows_of.T @ targets + held @ start)
        landmarks[[pattern.BACK_NECK, pattern.HEM_CENTRE], 0] = 0
    error = (
        np.hypot(*(rows_of @ landmarks - targets).T).mean()
        + 0.25 * np.hypot(*(_SPRINGS @ (landmarks - start)).T).mean()
    )
    return landmarks, error / height


def fit_landmarks(mask: np.ndarray, worn_sleeve: float) -> Fit:
    """The best of several templates. `worn_sleeve`, the share of the arm covered, settles close calls."""
    rows, columns = np.nonzero(mask)
    axis, top = float(columns.mean()), rows.min()
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    outline = np.vstack(contours)[:, 0] - (axis, 0)
    outline = np.column_stack([abs(outline[:, 0]), outline[:, 1]])[:: len(outline) // 220 + 1]
    half_width, hem = outline[:, 0].max(), rows[abs(columns - axis) < 3].max(initial=top) - top
    cuff = rows[abs(columns - axis) > 0.9 * half_width].max() - top
    fits = []
    for yoke, sleeve in ((TANK, 0), (STRAPS, 0), (YOKE, 0.5), (YOKE, None), (YOKE, 3.3 * worn_sleeve)):
        sleeve = max(cuff * 1.38 / half_width - 0.35, 0.2) if sleeve is None else sleeve
        unit = half_width / template(yoke, 3, sleeve)[:, 0].max()
        landmarks, error = _drawn_on(
            template(yoke, hem / unit, sleeve) * unit + (0, top), outline, mask, axis
        )
        covered = (landmarks[CUFF_OUTER, 1] - landmarks[SHOULDER, 1]) / unit / 3.3
        # A sleeve that is too long can hide along the side seam, but only by pinching its cuff shut.
        pinched = sleeve > 0.85 and landmarks[CUFF_OUTER, 0] - landmarks[pattern.CUFF_INNER, 0] < 0.14 * unit
        fits.append(
            (error + 0.01 * pinched + 0.035 * abs(covered + 0.1 - worn_sleeve), Fit(landmarks, axis, error))
        )
    return min(fits, key=lambda fit: fit[0])[1]
