"""The landmarks that describe any garment's outline, and the smooth lines through them.

A landmark array is LANDMARKS x 2 and holds one half of a garment, x across and y down. A flat garment is
symmetric about x = 0, so its right half is all of it. A worn one has a left half and a right half.
"""

import numpy as np

# Anything that hangs from the shoulders. A hood is a tall collar, and a strap is a narrow shoulder.
BACK_NECK, COLLAR_TOP, NECK_BASE, SHOULDER, ARMPIT, WAIST, HEM, HEM_CENTRE = 0, 2, 3, 5, 7, 9, 11, 13
CUFF_OUTER, CUFF_INNER, FRONT_NECK = 18, 20, 28
BACK_NECKLINE = (BACK_NECK, 1, COLLAR_TOP)
COLLAR = (COLLAR_TOP, NECK_BASE)
SHOULDER_LINE = (NECK_BASE, 4, SHOULDER)
ARMHOLE = (SHOULDER, 6, ARMPIT)
SIDE = (ARMPIT, 8, WAIST, 10, HEM)
HEMLINE = (HEM, 12, HEM_CENTRE)
OVERARM = (SHOULDER, 14, 15, 16, 17, CUFF_OUTER)
CUFF = (CUFF_OUTER, 19, CUFF_INNER)
UNDERARM = (CUFF_INNER, 21, 22, 23, ARMPIT)
BACK_OPENING = (24, 25)
FRONT_NECKLINE = (25, 26, 27, FRONT_NECK)
CENTRE_FRONT = (FRONT_NECK, 29, 30, HEM_CENTRE)
UPPER = np.arange(31)
SLEEVE_ONLY = np.arange(14, 24)

# Anything that hangs from the waist. A skirt is trousers whose inseams lie on the centre line.
WAIST_CENTRE, WAIST_SIDE, LEG_HEM_OUTER, LEG_HEM_INNER, CROTCH = 31, 33, 38, 40, 43
WAISTLINE = (WAIST_CENTRE, 32, WAIST_SIDE)
OUTSEAM = (WAIST_SIDE, 34, 35, 36, 37, LEG_HEM_OUTER)
LEG_HEM = (LEG_HEM_OUTER, 39, LEG_HEM_INNER)
INSEAM = (LEG_HEM_INNER, 41, 42, CROTCH)
RISE = (CROTCH, 44, WAIST_CENTRE)
LOWER = np.arange(31, 45)

LANDMARKS = 45

Run = tuple[int, ...]
"""Landmarks that one smooth line joins. Two runs meet in a corner."""

TRUNK = (BACK_NECKLINE, COLLAR, SHOULDER_LINE, ARMHOLE, SIDE, HEMLINE, CENTRE_FRONT[::-1])
SLEEVE = (OVERARM, CUFF, UNDERARM, ARMHOLE[::-1])
LEG = (WAISTLINE, OUTSEAM, LEG_HEM, INSEAM, RISE)

_STEPS = 8


def curve(points: np.ndarray) -> np.ndarray:
    """A smooth line through N x 2 points: cubic Hermite pieces, with tangents that suit uneven spacing."""
    chords = np.diff(points, axis=0)
    lengths = np.hypot(*chords.T)[:, None] + 1e-9
    headings = chords / lengths
    if len(points) > 2:
        # Weighting by the other chord gives each inner tangent the slope of a parabola through three points.
        inner = (headings[:-1] * lengths[1:] + headings[1:] * lengths[:-1]) / (lengths[:-1] + lengths[1:])
        headings = np.vstack(
            [1.5 * headings[:1] - inner[:1] / 2, inner, 1.5 * headings[-1:] - inner[-1:] / 2]
        )
    else:
        headings = headings[[0, 0]]
    t = np.linspace(0, 1, _STEPS, endpoint=False)[:, None, None]
    bend = (
        t * (1 - t) * ((1 - t) * (headings[:-1] * lengths - chords) - t * (headings[1:] * lengths - chords))
    )
    return np.vstack([(points[:-1] + t * chords + bend).swapaxes(0, 1).reshape(-1, 2), points[-1:]])


def outline(landmarks: np.ndarray, runs: tuple[Run, ...]) -> np.ndarray:
    """The points of those runs, one after another."""
    return np.vstack(
        [(_from_the_axis if run == BACK_NECKLINE else curve)(landmarks[list(run)]) for run in runs]
    )


def _from_the_axis(points: np.ndarray) -> np.ndarray:
    """A curve that starts level, so that it meets its mirror image in no point."""
    return curve(np.vstack([(2 * points[0, 0] - points[1, 0], points[1, 1]), points]))[_STEPS:]


def opening(flat: np.ndarray) -> np.ndarray:
    """The whole neck's opening of a flat garment, through which the inside of the back shows."""
    middle, side = flat[list(BACK_OPENING)]
    back = curve(np.array([middle, middle + (side - middle) * (0.55, 0.3), side]))
    half = np.vstack([back, outline(flat, (FRONT_NECKLINE,))])
    return np.vstack([half, mirrored(half[::-1])])


def mirrored(flat_points: np.ndarray) -> np.ndarray:
    return flat_points * (-1, 1)
