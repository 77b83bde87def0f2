"""Cut the panels of anything that hangs from the shoulders: tops, jackets and dresses."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from muslin.garment.body import SIDES, Body, limb_length, looked_up
from muslin.garment.bottoms import Fall, fall
from muslin.garment.hems import bunched, cropped
from muslin.garment.neckline import back_collar, front_neckline
from muslin.garment.panels import Cut, Panel, both_halves, curve, mirrored
from muslin.garment.parse import Parse
from muslin.garment.parts import Part
from muslin.garment.pattern import ARMPIT, HEM, NECK, WAIST, Outline
from muslin.garment.sleeves import cut_sleeves, sleeve_ends, under_sleeves
from muslin.garment.spans import limb_mask
from muslin.garment.stages import run_stage
from muslin.garment.stance import TURN, posed_points, stance
from muslin.model import Model

# Levels, in trunk lengths below the shoulders.
_JACKET_CLOSES_AT = 0.36
_DEEPEST_NECKLINE = 0.62
_WAISTLINE = 0.68
# The tailor knows tops, so it sees a longer garment only down to here, and the rest is measured.
_HIP_LENGTH = 1.08
_COAT_LENGTH = 1.3


def cut_top(parse: Parse, body: Body, part: Part, model: Model) -> Cut:
    own = parse.parts == part
    level = body.from_canvas(np.dstack(np.meshgrid(*map(np.arange, own.shape[::-1]))))[..., 1]
    arms = np.any([limb_mask(body, own.shape, arm, 0, 1.1 * limb_length(arm), 0.12) for arm in body.arms], 0)
    trunk = level[own & ~arms]
    long = part is Part.DRESS or (part is Part.JACKET and (trunk > _COAT_LENGTH).sum() > 0.06 * len(trunk))
    # Under a jacket a garment's shape is hidden, and between its open fronts the jacket's is.
    shape = own | (parse.parts == Part.JACKET)
    if part is Part.JACKET:
        across = np.ones((1, int(0.6 * body.trunk_px) | 1))
        closed = cv2.morphologyEx(own.view(np.uint8), cv2.MORPH_CLOSE, across) > 0
        shape |= closed & (parse.parts > Part.ACCESSORY) & (level > _JACKET_CLOSES_AT)
    if long or shape.sum() > own.sum():
        shape &= (level < _HIP_LENGTH + 0.1 * (not long)) | arms
    answer = run_stage(model, stance=stance(parse, body, shape)[None])
    landmarks, posture = answer["landmarks"][0].astype(float), answer["posture"][0]
    if not long:
        return top_panels(parse, body, part, cropped(parse, body, own, landmarks), posture)
    skirt = fall(parse, body, own & ~(arms & (level > 0.4)), _WAISTLINE, landmarks[WAIST, 0])
    return top_panels(parse, body, part, landmarks, posture, skirt)


def top_panels(
    parse: Parse,
    body: Body,
    part: Part,
    landmarks: np.ndarray,
    posture: np.ndarray,
    skirt: Fall | None = None,
) -> Cut:
    own, outline, jacket = parse.parts == part, Outline.through(landmarks), part is Part.JACKET
    deepest = _JACKET_CLOSES_AT if jacket else min(_DEEPEST_NECKLINE, landmarks[HEM, 1] - 0.1)
    opening, shift = front_neckline(
        parse, own, partial(_worn_at, body, posture), landmarks[NECK], deepest, jacket
    )
    # The neckline shows where the garment's middle is better than the shoulders do.
    worn_at = partial(_worn_at, body, posture + 0.8 * shift * np.eye(len(posture))[TURN])

    levels = np.linspace(-0.2, _WAISTLINE - 0.2 if skirt else _COAT_LENGTH, 5)
    flat = np.array([(x, y) for y in levels for x in np.linspace(-0.36, 0.36, 7)])
    worn, usable = worn_at(flat), own.copy()
    if skirt:
        outline = replace(outline, side=curve(np.vstack([landmarks[ARMPIT], skirt.side])), hem=skirt.hem)
        flat, worn = np.vstack([flat, skirt.flat]), np.vstack([worn, skirt.worn])
    else:
        usable &= ~bunched(parse, body, own, outline.hem[-1, 1])

    sleeves, seams = [], [opening]
    if len(outline.sleeve):
        ends = sleeve_ends(parse, body, own)
        usable &= ~under_sleeves(body, own.shape, ends)
        sleeves = cut_sleeves(body, own, outline, worn_at, ends)
        seams += [outline.armhole, mirrored(outline.armhole)]
    if jacket:
        fronts = [_jacket_front(outline.trunk * (side, 1), flat, worn, usable, side) for side in SIDES]
        seams.append(np.array([opening[len(opening) // 2], outline.hem[-1]]))
    else:
        fronts = [Panel(np.vstack([outline.trunk, mirrored(outline.trunk[::-1])]), flat, worn, usable)]
    collar = back_collar(both_halves(outline.back), opening, worn_at, own)
    return Cut((*fronts, *sleeves), tuple(seams), opening, collar)


def _worn_at(body: Body, posture: np.ndarray, flat: np.ndarray) -> np.ndarray:
    return body.to_canvas(posed_points(flat, posture))


def _jacket_front(
    outline: np.ndarray, flat: np.ndarray, worn: np.ndarray, usable: np.ndarray, side: int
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
