"""Cut the panels of anything that hangs from the shoulders: tops, jackets and dresses."""

from dataclasses import replace
from functools import partial

import numpy as np

from muslin.garment.body import Body, limb_length, pixel_grid
from muslin.garment.bottoms import Fall, fall
from muslin.garment.hems import bunched, cropped
from muslin.garment.neckline import back_collar, front_neckline, neckband, trim_colour
from muslin.garment.outerwear import CLOSES_AT, as_if_closed, jacket_block, jacket_fronts, with_sleeves_clear
from muslin.garment.panels import Cut, Panel, Trim, both_halves, curve, mirrored
from muslin.garment.parse import Parse
from muslin.garment.parts import TOPS, Part
from muslin.garment.pattern import ARMPIT, HEM, NECK, SIDE, WAIST, Outline
from muslin.garment.sleeves import cut_sleeves, sleeve_ends, sleeve_share, under_sleeves
from muslin.garment.spans import limb_mask
from muslin.garment.stages import run_stage
from muslin.garment.stance import TURN, posed_points, stance
from muslin.model import Model

# Levels, in trunk lengths below the shoulders.
_DEEPEST_NECKLINE = 0.62
_WAISTLINE = 0.68
# The tailor knows tops, so it sees a longer garment only down to here, and the rest is measured.
_HIP_LENGTH = 1.08
_COAT_LENGTH = 1.3
_USUAL_CHEST = 0.32
# A jacket that covers this share of the arm has full sleeves, pushed up or not.
_SLEEVED = 0.3


def cut_top(parse: Parse, body: Body, part: Part, model: Model) -> Cut:
    own = parse.parts == part
    level = body.from_canvas(pixel_grid(own.shape))[..., 1]
    arms = np.any([limb_mask(body, own.shape, arm, 0, 1.1 * limb_length(arm), 0.12) for arm in body.arms], 0)
    trunk = level[own & ~arms]
    jacket = part is Part.JACKET
    long = part is Part.DRESS or (jacket and (trunk > _COAT_LENGTH).sum() > 0.06 * len(trunk))
    # Under a jacket a garment's shape is hidden, and between its open fronts the jacket's is.
    shape = as_if_closed(parse, body, own, level) if jacket else own | (parse.parts == Part.JACKET)
    if long or shape.sum() > own.sum():
        shape &= (level < _HIP_LENGTH + 0.1 * (not long)) | arms
    answer = run_stage(model, stance=stance(parse, body, shape)[None])
    landmarks, posture = answer["landmarks"][0].astype(float), answer["posture"][0]
    if jacket and sleeve_share(parse, body, ~np.isin(parse.parts, (Part.SKIN, *TOPS))) > _SLEEVED:
        hem = max(np.percentile(trunk, 98) if len(trunk) else 0, landmarks[HEM, 1] - 0.12)
        landmarks = jacket_block(landmarks[ARMPIT, 0], float(np.clip(hem, 0.75, _COAT_LENGTH)))
    elif not jacket and shape.sum() > 1.5 * own.sum():
        # The tailor saw the jacket's width, and what lies under it is narrower.
        landmarks[:, 0] *= min(_USUAL_CHEST / landmarks[ARMPIT, 0], 1)
    if long:
        sleeves = under_sleeves(body, own.shape, sleeve_ends(parse, body, own), 0.12)
        skirt = fall(parse, body, own, _WAISTLINE, landmarks[WAIST, 0], sleeves, straight=jacket)
        return top_panels(parse, body, part, with_sleeves_clear(landmarks, skirt.side), posture, skirt)
    if jacket:
        return top_panels(parse, body, part, with_sleeves_clear(landmarks, landmarks[list(SIDE)]), posture)
    return top_panels(parse, body, part, cropped(parse, body, own, landmarks), posture)


def top_panels(
    parse: Parse,
    body: Body,
    part: Part,
    landmarks: np.ndarray,
    posture: np.ndarray,
    skirt: Fall | None = None,
) -> Cut:
    own, outline, jacket = parse.parts == part, Outline.through(landmarks), part is Part.JACKET
    deepest = CLOSES_AT if jacket else min(_DEEPEST_NECKLINE, landmarks[HEM, 1] - 0.1)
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
        usable &= ~under_sleeves(body, own.shape, ends, 0.085)
        sleeves = cut_sleeves(body, own, outline, worn_at, ends)
        seams += [outline.armhole, mirrored(outline.armhole)]
    if jacket:
        fronts = jacket_fronts(Panel(outline.trunk, flat, worn, usable))
        seams.append(np.array([opening[len(opening) // 2], outline.hem[-1]]))
    else:
        fronts = [Panel(np.vstack([outline.trunk, mirrored(outline.trunk[::-1])]), flat, worn, usable)]
    back = both_halves(outline.back)
    colour = None if jacket else trim_colour(parse, worn_at, opening)
    trim = None if colour is None else Trim(neckband(back, opening), colour)
    collar = back_collar(back, opening, worn_at, own)
    return Cut((*fronts, *sleeves), tuple(seams), opening, collar, jacket, trim)


def _worn_at(body: Body, posture: np.ndarray, flat: np.ndarray) -> np.ndarray:
    return body.to_canvas(posed_points(flat, posture))
