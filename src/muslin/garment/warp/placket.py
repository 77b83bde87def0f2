"""Find a closed front's zip or button band in the photo, since masks hardly show where the middle lies."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from muslin.garment.segment.close_up import CloseUp
from muslin.garment.warp import template
from muslin.garment.warp.landmarks import Landmarks

_ROWS, _COLUMNS = 48, 161
# As a share of the trunk's width: how far to each side of the regressed middle it is looked for.
_REACH = 0.4
# In columns: the steps of the search at the neck, half-way down, and at the hem.
_AT_NECK, _HALF_WAY, _AT_HEM = np.arange(-27, 28, 3), np.arange(-66, 67, 3), np.arange(-66, 67, 3)
_MOST_BOW = 15
# A line that runs the whole way scores near 1. Stripes score as well, so it must also beat every other line.
_LEAST_SCORE, _LEAST_LEAD, _APART = 0.5, 0.14, 16


def on_the_placket(marks: Landmarks, seen: CloseUp) -> Landmarks | None:
    """The landmarks with the middle of the front on the one line that runs down it, if there is one."""
    front, down = list(template.CENTRE_FRONT), np.linspace(0, 1, _ROWS)
    ends = marks.worn[:, [front[0], front[-1]]].mean(axis=0)
    sides = marks.worn[:, list(template.SIDE)]
    step = (sides[1] - sides[0]).mean(axis=0) * 2 * _REACH / (_COLUMNS - 1)
    straight = ends[0] + down[:, None] * (ends[1] - ends[0])
    places = straight[:, None] + (np.arange(_COLUMNS) - _COLUMNS // 2)[:, None] * step
    ridges = _ridges(seen, seen.window.to_view(places).astype(np.float32))

    lines = _parabolas()
    scores = ridges[np.arange(_ROWS), lines + _COLUMNS // 2].mean(axis=1)
    best = lines[scores.argmax()]
    others = scores[np.quantile(abs(lines[:, ::6] - best[::6]), 0.3, axis=1) > _APART]
    if scores.max() < max(_LEAST_SCORE, others.max(initial=0) + _LEAST_LEAD):
        return None
    worn, rows = marks.worn.copy(), np.linspace(0, _ROWS - 1, len(front)).round().astype(int)
    worn[:, front] = straight[rows] + best[rows, None] * step
    worn[:, template.HEMLINE[1]] += best[-1] * step / 2
    worn[:, template.FRONT_NECKLINE[2]] += best[0] * step / 2
    return replace(marks, worn=worn)


@cache
def _parabolas() -> np.ndarray:
    """The lines that are tried x rows: each one's column, counted from the middle."""
    knots = np.stack(np.meshgrid(_AT_NECK, _HALF_WAY, _AT_HEM), -1).reshape(-1, 3)
    knots = knots[abs(knots @ (-0.5, 1, -0.5)) <= _MOST_BOW]
    through_knots = np.linalg.solve(np.vander([0, 0.5, 1]).T, np.vander(np.linspace(0, 1, _ROWS), 3).T)
    return (knots @ through_knots).round().astype(int).clip(-(_COLUMNS // 2), _COLUMNS // 2)


def _ridges(seen: CloseUp, places: np.ndarray) -> np.ndarray:
    """From 0 to 1, at each place: how plainly a thin line runs down through it, or next to it."""
    logs = np.log(cv2.cvtColor(seen.picture, cv2.COLOR_RGB2GRAY) + np.float32(20))
    strip = cv2.remap(cv2.blur(logs, (1, 5)), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    cloth = cv2.remap(seen.pure.view(np.uint8), places, None, cv2.INTER_NEAREST)
    thin = cv2.dilate(abs(strip - cv2.blur(strip, (7, 1))) * cloth, np.ones((1, 5), np.uint8))
    return thin**2 / (thin**2 + (2.5 * np.median(thin) + 0.012) ** 2)
