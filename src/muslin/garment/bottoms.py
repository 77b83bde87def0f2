"""Cut the panels of anything that hangs from the waist: trousers, skirts, and the fall of a dress or coat."""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.body import SIDES, Body, along, limb_length
from muslin.garment.panels import Cut, Panel, both_halves, curve, mirrored
from muslin.garment.parse import Parse
from muslin.garment.parts import Joint, Part
from muslin.garment.spans import across, limb_mask, reach, spans, steadied

# In trunk lengths below the shoulders.
_LOWEST_WAISTBAND = 0.84
_SHORTEST_HEM = 1.22
_LEG_LENGTH = 1.5
_FLARED_HEM = 0.39
_SHORTS = 0.7


@dataclass(frozen=True)
class Fall:
    """The right half of a skirt's outline, and where the skirt lies on the canvas."""

    side: np.ndarray
    hem: np.ndarray
    flat: np.ndarray
    worn: np.ndarray


def fall(
    parse: Parse,
    body: Body,
    own: np.ndarray,
    top: float,
    waist: float | None = None,
    sleeves: np.ndarray | bool = False,
    straight: bool = False,
) -> Fall:
    """The cloth from the level `top` down to its hem, leaving out the `sleeves`.

    `waist` fixes the half width at the top, and a `straight` cut is nowhere narrower.
    """
    covers = np.isin(parse.parts, (Part.ACCESSORY, Part.JACKET)) & ~own | sleeves
    own = own & ~covers
    unit = body.trunk_px
    knees, ankles = (body.joints[pair : pair + 2].mean(axis=0) for pair in (Joint.KNEE, Joint.ANKLE))
    start = body.to_canvas(np.array([0, top]))
    bones = np.array([start, knees, ankles + (knees - start) * 0.1])
    length = max(_hanging_length(own, covers, bones, unit), _SHORTEST_HEM - top)
    if (own[:-2] & ~parse.in_photo[2:]).sum() > 0.5 * unit:
        length = max(length + 0.1, 0.85)
    levels = np.linspace(0, length, 12)
    (left, right), with_covers = (
        spans(mask, bones, np.minimum(levels, 0.9 * length) * unit, 0.75 * unit).T / unit
        for mask in (own, own | covers)
    )
    # A row says nothing where a bag or a coat covers its end, or where it is narrower than any hips.
    hidden = (right - left < 0.34) | (np.diff(with_covers, axis=0)[0] > right - left + 0.1)
    seen = np.where(hidden, np.nan, right - left) / 2
    widest = np.fmax.accumulate(seen)
    expected = np.interp(levels, (0, 0.3, 2), (0.23, 0.3, 0.36))
    # A flared hem hangs unevenly, so its last rows look narrower than it is.
    flared = widest[-1] > _FLARED_HEM
    seen[flared & (seen < widest) & (levels > 0.6 * length)] = np.nan
    widths = steadied(seen, expected, degree=1 if flared and length < 0.9 else 2)
    centres = steadied(np.where(hidden, np.nan, right + left) / 2 + 1, np.ones(len(levels)), degree=1) - 1
    # Off the body, cloth falls straight from its widest point.
    cut = np.maximum(widths, 0.97 * np.maximum.accumulate(widths)).clip(0.85 * expected.clip(0, 0.3))
    if straight and waist is not None:
        cut = np.linspace(waist, waist + np.clip(cut[-1] - waist, 0.05 * length, 0.16 * length), len(levels))
    elif waist is not None:
        cut += (np.clip(cut[0], 0.85 * waist, 1.05 * waist) - cut[0]) * (1 - levels / 0.5).clip(0)
    else:
        cut = np.minimum(cut, np.interp(levels, (0, 0.3, 0.6), (0.84, 1, 2)) * np.interp(0.3, levels, cut))
    sag = 0.02 + 0.25 * max(cut[-1] - cut[0], 0)
    side = np.column_stack([cut, top + levels * (1 - sag / length)])
    x = np.linspace(cut[-1], 0, 9)
    hem = np.column_stack([x, top + length - sag * (x / cut[-1]) ** 2])
    rows, shares = [0, 3, 7, 11], np.array([-1, 0, 1])
    flat = np.dstack([np.outer(cut[rows], shares), np.outer(top + levels[rows], np.ones(3))])
    offsets = centres[rows, None] + 0.97 * np.outer(widths[rows], shares)
    return Fall(
        side, hem, flat.reshape(-1, 2), across(bones, levels[rows] * unit, offsets * unit).reshape(-1, 2)
    )


def _hanging_length(own: np.ndarray, covers: np.ndarray, bones: np.ndarray, unit: float) -> float:
    """Down to where the cloth is still nearly as wide as above. Narrower rows are stockings taken for it."""
    levels = np.linspace(0, 2.1, 85)
    widths, at_most = (
        np.nan_to_num(np.diff(spans(mask, bones, levels * unit, 0.75 * unit))[:, 0]) / unit
        for mask in (own, own | covers)
    )
    above = np.maximum.accumulate(widths)
    enough = np.minimum(0.62 * above, 0.42)
    # Beside a bag or a coat, a narrow strip may be all that shows of it.
    covered = np.where(widths > 0, 0.3, -0.1)
    votes = np.select([widths > enough, at_most > enough], [1, covered], -np.sign(above))
    return float(levels[votes.cumsum().argmax()])


def _waistband(parse: Parse, body: Body, own: np.ndarray) -> tuple[float, np.ndarray]:
    """Its level, and the garment's pixels that are fit to use.

    Where a top hangs over it, the level is the usual one, and the strip in that top's shadow is not used.
    """
    x, y = body.from_canvas(np.argwhere(own)[:, ::-1]).T
    middle = y[abs(x) < 0.2]
    if len(middle) and (begins := np.percentile(middle, 1)) < _LOWEST_WAISTBAND:
        return max(float(begins), 0.5), own
    over, depth = (parse.parts >= Part.T_SHIRT) & ~own, int(0.045 * body.trunk_px)
    lit = own & (cv2.dilate(over.view(np.uint8), np.ones((depth + 1, 1)), anchor=(0, depth)) == 0)
    return _LOWEST_WAISTBAND, lit if lit.sum() > 0.6 * own.sum() else own


def _band(half_width: float, level: float) -> np.ndarray:
    """The right half of a waistband's edge, which dips at the front."""
    x = np.linspace(0, half_width, 9)
    return np.column_stack([x, level + 0.018 * (1 - (x / half_width) ** 2)])


def cut_skirt(parse: Parse, body: Body) -> Cut:
    own = parse.parts == Part.SKIRT
    top, usable = _waistband(parse, body, own)
    skirt = fall(parse, body, own, top)
    half = np.vstack([_band(skirt.side[0, 0], top), curve(skirt.side), skirt.hem])
    band = both_halves(_band(float(np.interp(top + 0.06, *skirt.side.T[::-1])), top + 0.06))
    return Cut((Panel(np.vstack([half, mirrored(half[::-1])]), skirt.flat, skirt.worn, usable),), (band,))


def cut_trousers(parse: Parse, body: Body, part: Part) -> Cut:
    own, unit = parse.parts == part, body.trunk_px
    top, usable = _waistband(parse, body, own)
    legs = [body.limb(Joint.HIP, side) for side in SIDES]
    hip = float(
        body.from_canvas(body.joints[Joint.HIP : Joint.HIP + 2]).mean(axis=0)[1].clip(top + 0.14, top + 0.4)
    )
    length = np.clip(
        max(reach(parse, own, leg, 0.08 * unit) for leg in legs) / unit, 0.38, 1.12 * _LEG_LENGTH
    )
    levels = np.linspace(0.24, length, 9)
    cores = [limb_mask(body, own.shape, leg, 0.2 * unit, 1.1 * limb_length(leg), 0.1) for leg in legs]
    expected = np.interp(levels, (0.24, 0.8, 1.5), (0.28, 0.21, 0.16))
    edges = []
    for side, leg, core, other in zip(SIDES, legs, cores, cores[::-1], strict=True):
        found = (
            spans(own & (core | ~other), leg, np.minimum(levels, length - 0.06) * unit, 0.26 * unit) / unit
        )
        found[:, int(side < 0)] = found[:, int(side < 0)].clip(-0.17, 0.17)
        edges.append(np.where(np.diff(found) > 0.5 * expected[:, None], found, np.nan))
    each = np.fmax(*(np.diff(found)[:, 0] for found in edges))
    # Where the legs touch or cross, one seems as wide as both.
    apart = np.hypot(*np.subtract(*(along(leg, levels * unit)[0] for leg in legs)).T) / unit
    together = np.diff(spans(own, np.mean(legs, axis=0), levels * unit, 0.5 * unit))[:, 0] / unit
    each = np.where(apart < each, np.fmin(each, np.fmax(together - apart, 0.6 * together)), each)
    widths = steadied(each, expected, degree=2 if length > _SHORTS else 0).clip(0.11, 0.45)
    if length <= _SHORTS:
        widths[:] = widths[0].clip(0.25, 0.36)
    # A thigh that a coat hides is no narrower than the knee.
    widths[:4] = np.maximum(widths[:4], widths[4])
    seat = np.clip(widths[0], 0.26, 0.38)
    # The legs part by a hand's width at the hem, however short they are.
    parting = np.linspace(0.012, np.interp(length, (0.4, 1.5), (0.055, 0.1)), len(levels))
    inner = np.maximum(parting + 0.45 * (widths[0] - widths), 0.6 * parting)
    crotch = hip + 0.2
    waist = seat * np.interp(hip - top, (0.14, 0.4), (0.88, 0.74))
    outer = np.vstack(
        [(waist, top), (0.99 * seat, hip + 0.02), np.column_stack([inner + widths, hip + levels])[1:]]
    )
    half = np.vstack(
        [
            _band(waist, top),
            curve(outer if length > _SHORTS else outer[[0, 1, -1]]),
            curve(np.vstack([np.column_stack([inner, hip + levels])[:0:-1], (0, crotch)])),
        ]
    )
    above = np.array([(0, top), (waist, top), (0, hip), (seat, hip)])
    panels = []
    for side, leg, found in zip(SIDES, legs, edges, strict=True):
        centres = steadied(found.mean(axis=1) + 1, np.ones(len(levels)), degree=3) - 1
        worn_widths = steadied(np.diff(found)[:, 0], widths).clip(0.75 * widths, 1.1 * widths)
        offsets = centres[:, None] + 0.47 * side * np.outer(worn_widths, (-1, 1))
        rails = np.dstack([np.column_stack([inner, inner + widths]), np.column_stack([hip + levels] * 2)])
        flat = np.vstack([above, rails[2::2].reshape(-1, 2)]) * (side, 1)
        worn = np.vstack(
            [
                body.to_canvas(above * (side, 1)),
                across(leg, levels * unit, offsets * unit)[2::2].reshape(-1, 2),
            ]
        )
        panels.append(Panel(half * (side, 1), flat, worn, usable))
    band = both_halves(_band(float(np.interp(top + 0.055, *outer.T[::-1])), top + 0.055))
    return Cut(tuple(panels), (band, np.array([(0, top + 0.02), (0, crotch)])))
