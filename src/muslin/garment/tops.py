"""Cut the panels of anything that hangs from the shoulders: tops, jackets and dresses."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from muslin.garment import pattern
from muslin.garment.body import SIDES, Body, limb_length, looked_up
from muslin.garment.bottoms import Fall, fall
from muslin.garment.neckline import back_collar, front_neckline
from muslin.garment.panels import Cut, Panel, at_shares, both_halves, curve, mirrored
from muslin.garment.parse import Parse
from muslin.garment.parts import BOTTOMS, Joint, Part
from muslin.garment.pattern import ARMHOLE, ARMPIT, HEM, HEM_CENTRE, NECK, SHOULDER, WAIST
from muslin.garment.spans import across, limb_mask, reach, spans
from muslin.garment.stages import run_stage
from muslin.garment.stance import posed_points, stance
from muslin.model import Model

WornAt = Callable[[np.ndarray], np.ndarray]

# The tailor knows tops, so it sees a longer garment only down to here, and the rest is measured.
_HIP_LENGTH = 1.08
_WAISTLINE = 0.68
_SMALLEST_SLEEVE = 0.007
_NARROWEST_SLEEVE = 0.055
_JACKET_CLOSES_AT = 0.36


def cut_top(parse: Parse, body: Body, part: Part, model: Model) -> Cut:
    own = parse.parts == part
    depth = body.from_canvas(np.dstack(np.meshgrid(*map(np.arange, own.shape[::-1]))))[..., 1]
    sleeves = np.any(
        [limb_mask(body, own.shape, arm, 0, 1.1 * limb_length(arm), 0.12) for arm in _arms(body)], axis=0
    )
    trunk = depth[own & ~sleeves]
    long = part is Part.DRESS or (part is Part.JACKET and (trunk > 1.3).mean() > 0.06)
    # Under a jacket a garment's shape is hidden, and between its open fronts the jacket's is.
    shape = own | (parse.parts == Part.JACKET)
    if part is Part.JACKET:
        closed = cv2.morphologyEx(
            own.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, int(0.6 * body.trunk_px) | 1))
        )
        shape |= (closed > 0) & (parse.parts > Part.ACCESSORY) & (depth > _JACKET_CLOSES_AT)
    if long or shape.sum() > own.sum():
        shape &= (depth < _HIP_LENGTH + 0.1 * (not long)) | sleeves
    answer = run_stage(model, stance=stance(parse, body, shape)[None])
    landmarks = answer["landmarks"][0].astype(float)
    skirt = (
        fall(parse, body, own & ~(sleeves & (depth > 0.4)), _WAISTLINE, landmarks[WAIST, 0]) if long else None
    )
    if not long and (bare := _bare_midriff(parse, body, own)):
        # The tailor allows for a tucked hem, but this one is in plain view.
        lower, top = [*pattern.SIDE[1:], *pattern.HEMLINE[1:]], landmarks[ARMPIT, 1]
        share = np.clip((bare + 0.04 - top) / max(landmarks[HEM_CENTRE, 1] - top, 0.1), 0.25, 1)
        landmarks[lower, 1] = top + share * (landmarks[lower, 1] - top)
    return top_panels(parse, body, part, landmarks, answer["posture"][0], skirt)


def sleeve_share(parse: Parse, body: Body, own: np.ndarray) -> float:
    """How much of the arm the sleeves cover."""
    return float(
        np.mean([reach(parse, own, arm, 0.04 * body.trunk_px) / limb_length(arm) for arm in _arms(body)])
    )


def top_panels(
    parse: Parse,
    body: Body,
    part: Part,
    landmarks: np.ndarray,
    posture: np.ndarray,
    skirt: Fall | None = None,
) -> Cut:
    own, marks = parse.parts == part, landmarks.copy()
    marks[[pattern.BACK_NECK, HEM_CENTRE], 0] = 0

    def run(*runs: tuple[int, ...]) -> np.ndarray:
        return marks[[index for indices in runs for index in indices]]

    deepest = _JACKET_CLOSES_AT if part is Part.JACKET else min(0.62, marks[HEM, 1] - 0.1)
    opening, shift = front_neckline(
        parse, own, partial(_worn_at, body, posture), marks[NECK], deepest, part is Part.JACKET
    )
    worn_at = partial(_worn_at, body, posture + 0.8 * shift * np.eye(len(posture))[4])

    sleeve_area = cv2.contourArea(
        run(pattern.OVERARM, (pattern.CUFF,), pattern.UNDERARM, (ARMHOLE,)).astype(np.float32)
    )
    sleeved = sleeve_area > max(_SMALLEST_SLEEVE, _NARROWEST_SLEEVE * np.ptp(run(pattern.OVERARM)[:, 1]))
    over = curve(run(pattern.SHOULDER_LINE, pattern.OVERARM[1:] if sleeved else ()))
    shoulder, overarm = over[:17], over[16:]
    armhole = curve(run(pattern.ARMHOLE_SEAM))
    back = curve(both_halves(run(pattern.BACK_NECKLINE)))[16:]
    flat = np.array(
        [
            (x, y)
            for y in np.linspace(-0.2, _WAISTLINE - 0.2 if skirt else 1.3, 5)
            for x in np.linspace(-0.36, 0.36, 7)
        ]
    )
    worn = worn_at(flat)
    if skirt:
        side = curve(np.vstack([marks[ARMPIT], skirt.side]))
        hem = skirt.hem
        flat, worn = np.vstack([flat, skirt.flat]), np.vstack([worn, skirt.worn])
    else:
        side, hem = curve(run(pattern.SIDE)), curve(both_halves(run(pattern.HEMLINE[::-1])))[:15:-1]
    half = np.vstack([back, shoulder, armhole, side, hem])

    ends = [reach(parse, own, arm, 0.04 * body.trunk_px) for arm in _arms(body)]
    usable = own.copy()
    for arm, end in zip(_arms(body), ends, strict=True):
        # A sleeve in front of the body is the right cloth in the wrong place.
        usable &= ~limb_mask(body, own.shape, arm, 0.36 * limb_length(arm), end * sleeved, 0.085)
    if not skirt:
        usable &= ~_tucked_hem(parse, body, own, hem[-1, 1])
    seams = [opening]
    if part is Part.JACKET:
        panels = [_jacket_front(body, half * (s, 1), flat, worn, usable, s) for s in SIDES]
        seams.append(np.array([opening[len(opening) // 2], hem[-1]]))
    else:
        panels = [Panel(np.vstack([half, mirrored(half[::-1])]), flat, worn, usable)]
    if sleeved:
        outline = np.vstack(
            [overarm, curve(run(pattern.CUFFLINE)), curve(run(pattern.UNDERARM)), armhole[::-1]]
        )
        # The arm may be behind the body, and then what lies along its bones is the chest's print.
        chest = worn_at(
            np.vstack([side * (0.8, 1), mirrored(side[::-1]) * (0.8, 1), [(-0.22, -0.1), (0.22, -0.1)]])
        )
        beside = own & (cv2.fillPoly(np.zeros(own.shape, np.uint8), [chest.astype(np.int32)], 1) == 0)
        pair = [
            _sleeve(body, beside, marks, outline, worn_at, s, end) for s, end in zip(SIDES, ends, strict=True)
        ]
        panels += _completed(*pair)
        seams += [armhole, mirrored(armhole)]
    return Cut(tuple(panels), tuple(seams), opening, back_collar(both_halves(back), opening, worn_at, own))


def _arms(body: Body) -> list[np.ndarray]:
    return [body.limb(Joint.SHOULDER, side) for side in SIDES]


def _worn_at(body: Body, posture: np.ndarray, flat: np.ndarray) -> np.ndarray:
    return body.to_canvas(posed_points(flat, posture))


def _worn_hem(body: Body, own: np.ndarray) -> float:
    x, y = body.from_canvas(np.argwhere(own)[::7, ::-1]).T
    middle = y[abs(x) < 0.15]
    return float(np.percentile(middle, 98)) if len(middle) else np.inf


def _bare_midriff(parse: Parse, body: Body, own: np.ndarray) -> float | None:
    """The level of the hem, if skin shows right across below it and then a waistband."""
    hem = min(_worn_hem(body, own), 2)
    grid = np.dstack(np.meshgrid(np.linspace(-0.15, 0.15, 9), hem + np.array([0.04, 0.4])))
    near, far = looked_up(parse.parts, body.to_canvas(grid))
    return hem if (near == Part.SKIN).mean() > 0.8 and np.isin(far, BOTTOMS).any() else None


def _tucked_hem(parse: Parse, body: Body, own: np.ndarray, hem: float) -> np.ndarray:
    """The bunched cloth just above a waistband, where the garment goes on below it."""
    if _worn_hem(body, own) > hem - 0.1:
        return np.zeros_like(own)
    below = np.isin(parse.parts, (*BOTTOMS, Part.ACCESSORY))
    return cv2.dilate(below.view(np.uint8), np.ones((int(0.07 * body.trunk_px) + 1, 3)), anchor=(1, 0)) > 0


def _jacket_front(
    body: Body, outline: np.ndarray, flat: np.ndarray, worn: np.ndarray, usable: np.ndarray, side: int
) -> Panel:
    """One half of the body, drawn to the middle as far as it hangs open."""
    whole = Panel(outline, flat, worn, usable)
    levels = np.append([-0.2, 0.05], np.linspace(_JACKET_CLOSES_AT, outline[:, 1].max() - 0.08, 4))
    steps = np.linspace(0, 0.16, 17)
    probes = np.dstack(np.meshgrid(side * steps, levels[2:]))
    cloth = looked_up(usable, whole.worn_at(probes.reshape(-1, 2)).reshape(probes.shape))
    gap = np.median(np.where(cloth.any(axis=1), steps[cloth.argmax(axis=1)], steps[-1]))
    points = np.array([(side * x, y) for y in levels for x in (0, 0.18, 0.36)])
    drawn = gap * (1 - abs(points[:, 0]) / 0.36) * (points[:, 1] / _JACKET_CLOSES_AT).clip(0, 1)
    return Panel(outline, points, whole.worn_at(points + np.outer(drawn, (side, 0))), usable)


def _sleeve(
    body: Body,
    own: np.ndarray,
    marks: np.ndarray,
    outline: np.ndarray,
    worn_at: WornAt,
    side: int,
    end: float,
) -> Panel:
    arm = body.limb(Joint.SHOULDER, side)
    outer, inner = marks[list(pattern.OVERARM)], marks[[ARMHOLE, *pattern.UNDERARM[::-1]]]
    length = (outer[-1, 1] + inner[-1, 1]) / 2
    shares = np.linspace(0, 1, int(np.clip(length / 0.2, 1, 5)) + 1)[1:]
    rails = np.stack([at_shares(inner, shares), at_shares(outer, shares)], axis=1)
    widths = np.hypot(*(rails[:, 1] - rails[:, 0]).T) * body.trunk_px
    # The cuff lands on the worn cuff, unless that would stretch the cloth out of all proportion.
    distances = shares * np.clip(end, 0.75 * length * body.trunk_px, 1.2 * length * body.trunk_px)
    limit = 0.19 * body.trunk_px
    near, far = np.sort(side * spans(own, arm, distances - 0.03 * body.trunk_px, limit), axis=1).T
    far = np.where(far < 0.98 * limit, far, np.where(near > -0.98 * limit, near + widths, widths / 2))
    near = np.fmin(np.fmax(near, far - 1.1 * widths), far - 0.7 * widths)
    worn = across(arm, distances, side * np.column_stack([near + 1, far - 1]))
    head = marks[[SHOULDER, ARMHOLE]] * (side, 1)
    flat = np.vstack([head, rails.reshape(-1, 2) * (side, 1)])
    return Panel(
        outline * (side, 1),
        flat,
        np.vstack([worn_at(head), worn.reshape(-1, 2)]),
        own,
        sleeve=True,
        stiffness=0.03,
    )


def _completed(left: Panel, right: Panel) -> list[Panel]:
    """Both sleeves, with one that is mostly hidden cut as the mirror image of the other."""

    def seen(sleeve: Panel) -> float:
        rails = sleeve.worn.reshape(-1, 2, 2)
        points = np.vstack(
            [
                at_shares(t * rails[:, 0] + (1 - t) * rails[:, 1], np.linspace(0, 1, 12))
                for t in (0.25, 0.5, 0.75)
            ]
        )
        return float(looked_up(sleeve.usable, points[None]).mean())

    worse, better = sorted((left, right), key=seen)
    if seen(worse) < 0.6 * seen(better):
        worse = replace(better, outline=worse.outline, flat=mirrored(better.flat))
    return [worse, better]
