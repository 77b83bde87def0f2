"""Cut a top's sleeves, each of which follows its own arm."""

from dataclasses import replace

import cv2
import numpy as np

from muslin.garment import pattern
from muslin.garment.body import SIDES, Body, limb_length, looked_up
from muslin.garment.panels import Panel, WornAt, at_shares, mirrored
from muslin.garment.parse import Parse
from muslin.garment.pattern import ARMHOLE, SHOULDER, Outline
from muslin.garment.spans import across, limb_mask, reach, spans


def sleeve_ends(parse: Parse, body: Body, own: np.ndarray) -> list[float]:
    """How far down each arm the garment goes, in the canvas's pixels."""
    return [reach(parse, own, arm, 0.04 * body.trunk_px) for arm in body.arms]


def sleeve_share(parse: Parse, body: Body, own: np.ndarray) -> float:
    """How much of the arm the sleeves cover."""
    return float(np.mean(np.divide(sleeve_ends(parse, body, own), [limb_length(arm) for arm in body.arms])))


def under_sleeves(body: Body, shape: tuple[int, ...], ends: list[float], radius: float) -> np.ndarray:
    """Where a sleeve may lie in front of the body: the right cloth, in the wrong place."""
    arms = zip(body.arms, ends, strict=True)
    return np.any([limb_mask(body, shape, arm, 0.36 * limb_length(arm), end, radius) for arm, end in arms], 0)


def cut_sleeves(
    body: Body, own: np.ndarray, outline: Outline, worn_at: WornAt, ends: list[float]
) -> list[Panel]:
    """Both sleeves, with one that is mostly hidden cut as the mirror image of the other."""
    # The arm may be behind the body, and then what lies along its bones is the chest's print.
    flank = outline.side * (0.8, 1)
    chest = worn_at(np.vstack([flank, mirrored(flank[::-1]), [(-0.22, -0.1), (0.22, -0.1)]]))
    beside = own & (cv2.fillPoly(np.zeros(own.shape, np.uint8), [chest.astype(np.int32)], 1) == 0)
    pair = (_sleeve(body, beside, outline, worn_at, side, end) for side, end in zip(SIDES, ends, strict=True))
    worse, better = sorted(pair, key=_seen)
    if _seen(worse) < 0.6 * _seen(better):
        worse = replace(better, outline=worse.outline, flat=mirrored(better.flat))
    return [worse, better]


def _sleeve(
    body: Body, usable: np.ndarray, outline: Outline, worn_at: WornAt, side: int, end: float
) -> Panel:
    arm, unit, marks = body.arms[side > 0], body.trunk_px, outline.landmarks
    outer, inner = marks[list(pattern.OVERARM)], marks[[ARMHOLE, *pattern.UNDERARM[::-1]]]
    length = (outer[-1, 1] + inner[-1, 1]) / 2
    shares = np.linspace(0, 1, int(np.clip(length / 0.2, 1, 5)) + 1)[1:]
    rails = np.stack([at_shares(inner, shares), at_shares(outer, shares)], axis=1)
    widths = np.hypot(*(rails[:, 1] - rails[:, 0]).T) * unit
    # The cuff lands on the worn cuff, unless that would stretch the cloth out of all proportion.
    distances = shares * np.clip(end, 0.75 * length * unit, 1.2 * length * unit)
    limit = 0.19 * unit
    near, far = np.sort(side * spans(usable, arm, distances - 0.03 * unit, limit), axis=1).T
    # An edge at the limit is no edge: there the sleeve runs into more of the same cloth.
    far = np.where(far < 0.98 * limit, far, np.where(near > -0.98 * limit, near + widths, widths / 2))
    near = np.fmin(np.fmax(near, far - 1.1 * widths), far - 0.7 * widths)
    head = marks[[SHOULDER, ARMHOLE]] * (side, 1)
    flat = np.vstack([head, rails.reshape(-1, 2) * (side, 1)])
    worn = np.vstack([worn_at(head), *across(arm, distances, side * np.column_stack([near + 1, far - 1]))])
    return Panel(outline.sleeve * (side, 1), flat, worn, usable, sleeve=True, stiffness=0.03)


def _seen(sleeve: Panel) -> float:
    first, second = sleeve.worn[::2], sleeve.worn[1::2]
    lines = [at_shares(t * first + (1 - t) * second, np.linspace(0, 1, 12)) for t in (0.25, 0.5, 0.75)]
    return float(looked_up(sleeve.usable, np.array(lines)).mean())
