"""Draft a garment from its measurements, twice: as a catalogue lays it out, and as it hangs on a wearer.

All lengths are centimetres, and all levels are the body's. The ranges are those of ready-to-wear clothes.
"""

from dataclasses import dataclass

import numpy as np

from muslin.garment.kinds import KINDS, Kind
from muslin.garment.warp import template
from muslin.garment.warp.template import LANDMARKS
from muslin.training.garment.labels import STOCK
from muslin.training.garment.synthetic.body import ANKLE, ARMPIT, CROTCH, HIP, NECK_BASE, WAIST, Body, Random

Range = tuple[float, float]
# In a catalogue, shoulders lie this much narrower than they look when worn, as no arm fills them.
_SHOULDER_SPREAD = 0.89
_SIDES = (-1, 1)
_NONE, _CAP, _SHORT, _ELBOW, _LONG = (0.0, 0.0), (7.0, 14.0), (17.0, 31.0), (30.0, 48.0), (58.0, 67.0)


@dataclass(frozen=True)
class Neck:
    half_width: Range
    depth: Range
    """Of the front, below the neck's base."""
    collar: Range = (0, 0)
    """Its height above the neck's base."""
    pointed: Range = (0, 0)
    """0 for a round neckline, 1 for a V, and less than 0 for a square one."""


_CREW, _SCOOP = Neck((6.5, 9), (6, 9.5), (0, 1.2)), Neck((8, 12.5), (7, 19), pointed=(-0.5, 0.2))
_VEE, _LAPELS = Neck((7, 11), (11, 24), pointed=(0.8, 1)), Neck((7.5, 9), (18, 34), (2, 4), (0.9, 1))
_COLLAR, _POLO_NECK = Neck((7.5, 9), (5, 17), (2.5, 5), (0.7, 1)), Neck((6.5, 9), (-5, 0), (3, 8))
_HOOD = Neck((9, 13.5), (3, 14), (3, 10), (0.3, 0.9))
_BOAT = Neck((9, 14), (7, 10))
_ANY_NECK = (_CREW, _CREW, _BOAT, _SCOOP, _VEE, _VEE, _COLLAR, _POLO_NECK)


@dataclass(frozen=True)
class UpperStyle:
    hem: Range
    ease: Range
    """What the garment adds to the body's half-width."""
    sleeves: tuple[Range, ...]
    necks: tuple[Neck, ...]
    flare: Range = (-0.02, 0.04)
    """What the hem gains in half-width for each centimetre below the waist."""
    ribbed: float = 0
    tucked: float = 0
    opens: float = 0
    """These three are chances."""
    spread: float = 1.0
    """In a catalogue, its trunk is this many times as wide as it looks when worn."""
    raises_hood: bool = False
    """Masks do not tell a hood from a collar, so only a kind that always has one is drawn with it up."""


@dataclass(frozen=True)
class LowerStyle:
    hem: Range
    ease: Range
    opening: Range
    """The hem's width, over the width at the crotch."""
    cuffed: float = 0
    spread: tuple[float, float] = (1.13, 1.12)
    """Off the body, its waist and its hips lie this much wider than they look when worn."""


UPPER_STYLES = {
    "t-shirt": UpperStyle(
        (33, 60),
        (0, 5),
        (_SHORT, _SHORT, _SHORT, _CAP),
        (_CREW, _CREW, _CREW, _CREW, _BOAT, _SCOOP, _VEE),
        (-0.06, 0),
        tucked=0.4,
        spread=0.92,
    ),
    "long-sleeved top": UpperStyle((30, 59), (0, 3.5), (_LONG, _LONG, _LONG, _ELBOW), _ANY_NECK, tucked=0.3),
    "sweatshirt": UpperStyle(
        (34, 59), (2, 7), (_LONG,), (_CREW, _CREW, _CREW, _POLO_NECK), ribbed=0.8, spread=0.96
    ),
    "jumper": UpperStyle(
        (34, 62), (0.5, 7), (_LONG, _LONG, _LONG, _ELBOW), _ANY_NECK, ribbed=0.5, tucked=0.1
    ),
    "hoodie": UpperStyle(
        (38, 61), (2, 7), (_LONG,), (_HOOD,), ribbed=0.7, opens=0.15, spread=0.97, raises_hood=True
    ),
    "polo": UpperStyle((42, 60), (0.5, 4), (_SHORT,), (_COLLAR,), (-0.06, 0), tucked=0.25, spread=0.92),
    "tank top": UpperStyle(
        (24, 58), (0, 2.5), (_NONE,), (_CREW, _SCOOP, _SCOOP, _VEE), tucked=0.3, spread=0.94
    ),
    "bra": UpperStyle((18, 27), (0, 0.3), (_NONE,), (_SCOOP, _SCOOP, _VEE)),
    "shirt": UpperStyle(
        (45, 64), (1.5, 6), (_LONG, _LONG, _SHORT, _ELBOW), (_COLLAR,), tucked=0.4, opens=0.1, spread=1.03
    ),
    "blouse": UpperStyle(
        (32, 60), (1, 5), (_NONE, _CAP, _SHORT, _ELBOW, _LONG), _ANY_NECK, (0, 0.15), tucked=0.35, spread=0.96
    ),
    "jacket": UpperStyle(
        (36, 62), (2, 7), (_LONG,), (_COLLAR, _POLO_NECK, _CREW, _LAPELS, _HOOD), ribbed=0.4, opens=0.55
    ),
    "blazer": UpperStyle((48, 68), (1.5, 5), (_LONG,), (_LAPELS,), opens=0.8),
    "coat": UpperStyle(
        (65, 108), (3, 7), (_LONG,), (_LAPELS, _LAPELS, _COLLAR, _POLO_NECK), (0, 0.1), opens=0.7
    ),
    "cardigan": UpperStyle(
        (36, 85), (1, 6), (_LONG, _LONG, _ELBOW), (_VEE, _VEE, _CREW), ribbed=0.3, opens=0.6
    ),
    "waistcoat": UpperStyle((38, 66), (1, 5), (_NONE,), (_VEE, _LAPELS, _POLO_NECK), opens=0.4),
    "dress": UpperStyle(
        (66, 126), (0, 3), (_NONE, _NONE, _CAP, _SHORT, _ELBOW, _LONG), _ANY_NECK, (-0.06, 0.3)
    ),
}
LOWER_STYLES = {
    "trousers": LowerStyle((112, 134), (0.3, 3.5), (0.62, 1.12)),
    "jeans": LowerStyle((114, 134), (0, 2.5), (0.54, 1.05)),
    "joggers": LowerStyle((119, 131), (1, 4), (0.72, 0.95), cuffed=0.8, spread=(1.08, 1.12)),
    "leggings": LowerStyle((96, 128), (0, 0.3), (0.38, 0.5), spread=(0.92, 0.98)),
    "shorts": LowerStyle((62, 90), (0, 3.5), (0.85, 1.12), spread=(1.17, 1.15)),
    "skirt": LowerStyle((63, 126), (0, 2), (0.8, 1.7), spread=(1.08, 1.1)),
}


@dataclass(frozen=True)
class Pattern:
    flat: np.ndarray
    """LANDMARKS x 2."""
    worn: np.ndarray
    """2 x LANDMARKS x 2: the left half, then the right."""
    sleeved: bool = False
    tucked_at: float = np.inf
    """The level below which trousers hide the garment."""


def random_kind(rng: Random) -> int:
    """The number of a kind that can be drafted. Rare ones come more often than in a shop."""
    weights = np.sqrt(STOCK, dtype=float) * [kind.name in UPPER_STYLES | LOWER_STYLES for kind in KINDS]
    return int(rng.choice(len(KINDS), p=weights / weights.sum()))


def draft(kind: Kind, body: Body, rng: Random) -> Pattern:
    if kind.name in LOWER_STYLES:
        return _lower(LOWER_STYLES[kind.name], kind.name == "skirt", body, rng)
    return _upper(UPPER_STYLES[kind.name], body, rng)


def _put(landmarks: np.ndarray, run: tuple[int, ...], points: object) -> None:
    landmarks[..., list(run), :] = points


def _upper(style: UpperStyle, body: Body, rng: Random) -> Pattern:
    ease, neck = rng.uniform(*style.ease), style.necks[rng.integers(len(style.necks))]
    sleeve, tucked = (
        rng.uniform(*style.sleeves[rng.integers(len(style.sleeves))]),
        rng.random() < style.tucked,
    )
    # Short hems are the rarer ones.
    hem = rng.uniform(51, 61) if tucked else style.hem[0] + rng.beta(2, 1.3) * np.ptp(style.hem)
    marks = np.zeros((LANDMARKS, 2))
    _side(marks, style, body, hem, ease, rng)
    _yoke(marks, neck, body, ease, bool(sleeve), rng)
    _put(marks, template.CENTRE_FRONT, np.linspace(marks[template.FRONT_NECK], marks[template.HEM_CENTRE], 4))
    flat = marks.copy()
    flat[:, 0] *= np.interp(marks[:, 1], (NECK_BASE - 2, 0, ARMPIT), (1, _SHOULDER_SPREAD, 1)) * style.spread
    flat[list(template.SHOULDER_LINE), 1] += np.array([0, 0.1, 0.5]) * bool(sleeve)
    if style.raises_hood:
        _raise_hood(flat)
    hanging = _hanging(marks, body, ease, rng)
    tucked_at = rng.uniform(WAIST - 2, HIP - 6) if tucked else np.inf
    # Half of them blouse over the waistband, and their masks are then those of a top that ends there.
    if tucked and rng.random() < 0.5:
        under = [index for index in template.SIDE[2:] if hanging[index, 1] > tucked_at - 7]
        hanging[under, 0] = body.half_width(hanging[under, 1]) + 0.25 * ease
    gaps = _gaps(hanging, neck is _LAPELS, rng) if rng.random() < style.opens else np.zeros((2, 6))
    worn = np.zeros((2, LANDMARKS, 2))
    for half, side, gap in zip(worn, _SIDES, gaps, strict=True):
        loose = hanging.copy()
        if gap.any():
            loose[[26, 27, *template.CENTRE_FRONT], 0] += gap
            # A front that swings aside hangs lower.
            loose[template.HEM_CENTRE, 1] += rng.uniform(-0.05, 0.3) * gap[-1]
            loose[12, 0] = (loose[template.HEM, 0] + loose[template.HEM_CENTRE, 0]) / 2
        loose[list(template.SIDE), 0] += rng.normal(0, 0.25 + 0.12 * ease, 5)
        loose[list(template.HEMLINE[:2]), 1] += rng.normal(0, 0.8, 2)
        half[:] = body.posed(loose, side, np.interp(loose[:, 1], *hanging[list(template.SIDE)].T[::-1]))
    if not gaps.any():
        centre = [template.BACK_NECK, template.BACK_OPENING[0], *template.CENTRE_FRONT]
        worn[:, centre] = worn[:, centre].mean(axis=0)
    if sleeve:
        _sleeves(flat, worn, body, sleeve, ease, rng)
    else:
        flat[template.SLEEVE_ONLY], worn[:, template.SLEEVE_ONLY] = flat[6], worn[:, 6:7]
    return Pattern(flat, worn, bool(sleeve), tucked_at)


def _gaps(hanging: np.ndarray, may_button: bool, rng: Random) -> np.ndarray:
    """For each of two open fronts, how far it lies aside at six points from the collar to the hem."""
    if may_button and rng.random() < 0.3:
        return rng.uniform(2, 11) * rng.uniform(0.6, 1.2, (2, 6)) * (0, 0, 0, 0.1, 0.55, 1.1)
    # On a wearer who walks or turns, one front often hangs much further aside than the other.
    aside = rng.uniform(1.5, 11) * (1 + np.array([[-1], [1]]) * np.clip(rng.normal(0, 0.45), -1.1, 1.1))
    down = np.append((0.1, 0.35, 0.7), np.linspace(0.85, rng.uniform(0.8, 1.7), 3))
    room = np.interp(hanging[[26, 27, *template.CENTRE_FRONT], 1], *hanging[list(template.SIDE)].T[::-1])
    return np.minimum(aside * rng.uniform(0.8, 1.15, (2, 6)) * down, room * (0.15, 0.4, 0.7, 0.8, 0.85, 0.9))


def _side(marks: np.ndarray, style: UpperStyle, body: Body, hem: float, ease: float, rng: Random) -> None:
    armpit = min(ARMPIT + 0.9 * ease + rng.normal(1, 1), hem - 6)
    waist = min(WAIST, (armpit + hem) / 2)
    levels = np.array([armpit, (armpit + waist) / 2, waist, min(HIP + 2, (waist + 2 * hem) / 3), hem])
    fitted = body.half_width(levels) + ease * np.array([1, 1, 1, 0.7, 0.6])
    # The more ease, the straighter the cut. Dresses keep a waist more often.
    boxy = np.clip(ease / 3 + rng.uniform(-0.1, 0.7) - 0.5 * (hem > CROTCH + 7), 0, 1) * (hem > WAIST)
    widths = fitted + boxy * (np.linspace(fitted[0], max(fitted[0], fitted[-1]), 5) - fitted)
    widths += rng.uniform(*style.flare) * (levels - WAIST).clip(0)
    if rng.random() < style.ribbed:
        widths[-1] = min(widths[-1], body.half_width(hem) + 0.2 * ease)
    _put(marks, template.SIDE, np.column_stack([widths, levels]))
    drop = rng.uniform(0, 1.5) if rng.random() < 0.75 else rng.uniform(1.5, 6)
    marks[12], marks[template.HEM_CENTRE] = (0.55 * widths[-1], hem + 0.75 * drop), (0, hem + drop)


def _yoke(marks: np.ndarray, neck: Neck, body: Body, ease: float, sleeved: bool, rng: Random) -> None:
    width, depth, collar, pointed = (rng.uniform(*span) for span in vars(neck).values())
    armpit = marks[template.ARMPIT]
    shoulder = body.shoulder - 1 + 0.5 * ease
    if not sleeved:
        shoulder = min(shoulder, width + rng.choice([0.9, 1.5, 3, 5, 7, 10]))

    def on_shoulder(x: float) -> tuple[float, float]:
        return x, NECK_BASE + 0.36 * (x - 6.5) - 0.2 * ease

    _put(marks, template.SHOULDER_LINE, [on_shoulder(x) for x in np.linspace(width, shoulder, 3)])
    base = marks[template.NECK_BASE, 1]
    marks[6] = (min(shoulder + 0.25 * (armpit[0] - shoulder), armpit[0] - 0.6), 0.4 * base + 0.6 * armpit[1])
    front = min(NECK_BASE + depth, armpit[1] + 12, marks[template.HEM, 1] - 7)
    front = max(front, base - collar + 2.5)
    if neck is _HOOD:
        back = [(0, base - collar), (0.6 * width, base - 0.92 * collar), (0.95 * width, base - 0.5 * collar)]
        opening = np.array([(0, base - 0.8 * collar), (min(0.6 * width, 6.5), base - 0.68 * collar)])
    else:
        # A deep, thin-strapped front has a low back too.
        dip = 0.6 + 0.1 * (front - base) * (not collar) + (front - base) * 0.6 * (shoulder - width < 2)
        top, side = base - collar, width - 0.3 * collar
        back = [(0, top + dip), (0.6 * side, top + 0.72 * dip), (side, top - 0.05)]
        band = min(1.6, 0.3 * (front - top - dip))
        opening = np.array([(0, top + dip + band), (side - 1.2 * (collar > 0) - 0.1, top + 0.6)])
    _put(marks, template.BACK_NECKLINE, back)
    _put(marks, template.BACK_OPENING, opening)
    # The front neckline is a quarter of a superellipse, from a straight line to nearly a square.
    angles, power = np.array([0.5, 1.05]), 1 + pointed
    shares = np.column_stack([np.cos(angles) ** power, np.sin(angles) ** power])
    marks[[26, 27]] = (0, opening[1, 1]) + shares * (opening[1, 0], front - opening[1, 1])
    marks[template.FRONT_NECK] = (0, front)
    if not sleeved and not collar and rng.random() < 0.1:
        level = rng.uniform(3, 7)
        tube = {
            0: 0,
            1: 0.45,
            2: 0.8,
            3: 0.82,
            4: 0.88,
            5: 0.93,
            6: 0.97,
            24: 0,
            25: 0.75,
            26: 0.5,
            27: 0.25,
            28: 0,
        }
        marks[list(tube)] = [
            (share * armpit[0], level + 1.2 * (index > 25) + 2 * (index == 6))
            for index, share in tube.items()
        ]


def _raise_hood(flat: np.ndarray) -> None:
    """Stand it up as on an unseen mannequin: a dome round an oval opening."""
    base, front = flat[template.NECK_BASE, 1], flat[template.FRONT_NECK, 1]
    height = 11 + 0.4 * (base - flat[template.BACK_NECK, 1])
    flat[template.NECK_BASE, 0] = 0.5 * flat[template.NECK_BASE, 0] + 5
    _put(
        flat, template.BACK_NECKLINE, (0, base) - np.array([(0, 1), (-7, 0.89), (-11.3, 0.45)]) * (1, height)
    )
    _put(flat, template.BACK_OPENING, (0, base) - np.array([(0, 0.8), (-7.2, 0.5)]) * (1, height))
    level = flat[template.BACK_OPENING[1], 1]
    flat[[26, 27]] = (6.6, level + 0.38 * (front - level)), (3.4, level + 0.76 * (front - level))


def _hanging(marks: np.ndarray, body: Body, ease: float, rng: Random) -> np.ndarray:
    """The pattern on an upright wearer: it clings at the waist, and rides up there and at the neck."""
    hanging, side = marks.copy(), list(template.SIDE[1:])
    slack = (hanging[side, 0] - body.half_width(hanging[side, 1])).clip(0, ease + 3)
    hanging[side, 0] -= rng.uniform(0, 0.6) * slack * (0.7, 1, 0.6, 0.4)
    hanging[:, 1] -= rng.uniform(0.02, 0.12) * (hanging[:, 1] - ARMPIT).clip(0, HIP)
    lift = rng.uniform(0, 1.5)
    hanging[[*template.BACK_NECKLINE, *template.BACK_OPENING], 1] -= lift + rng.uniform(0, 0.5)
    hanging[template.NECK_BASE, 1] -= lift
    # A camera below the neck sees its front higher, so that a crew neck may look nearly straight.
    front = list(template.FRONT_NECKLINE[1:])
    depth = marks[front, 1] - marks[template.FRONT_NECKLINE[0], 1]
    hanging[front, 1] -= lift + depth * min(rng.uniform(-1, 4.5) / depth[-1], 0.75)
    return hanging


def _sleeves(flat: np.ndarray, worn: np.ndarray, body: Body, length: float, ease: float, rng: Random) -> None:
    shoulder, armpit = flat[template.SHOULDER], flat[template.ARMPIT]
    root = armpit[1] - shoulder[1]
    along = np.concatenate([np.linspace(0, length, 6)[1:], np.linspace(max(length, root), root, 5)[:-1]])
    biceps = 4.9 * body.limb + 0.4 * ease + (rng.uniform(0, 2.5) if rng.random() < 0.2 else 0)
    cuff = 3.1 * body.limb + rng.uniform(0, 0.3) * ease + (rng.uniform(0, 4) if rng.random() < 0.1 else 0)
    radii = np.interp(along, (0, root, 46, 62), (0.8 * biceps, biceps, 0.5 * (biceps + cuff) + 0.4, cuff))

    # Laid out, a long sleeve lies against the trunk, and a short one stands off from it.
    slope = max(
        (flat[list(template.SIDE[1:]), 0] - armpit[0])
        / (flat[list(template.SIDE[1:]), 1] - armpit[1]).clip(25)
    )
    angle = np.interp(length, (26, 52), (0.38, 0.015)) + np.clip(slope, 0, 0.25)
    down, out = np.array([np.sin(angle), np.cos(angle)]), np.array([np.cos(angle), -np.sin(angle)])
    inner = armpit + (along - root)[:, None] * down
    # The top of a long sleeve folds partly behind the trunk.
    shown = np.interp(length, (26, 52), (1.8, 1.2))
    across = np.interp(along, (root, 48), (shown, 1.85)) * radii
    outer = inner + across[:, None] * out
    # Above the armpit, the outer edge rounds over to the shoulder.
    at_root, share = armpit + shown * biceps * out, (along / root)[:, None].clip(0, 1)
    cap = shoulder + (at_root - shoulder) * np.hstack([share**0.78, share**1.05])
    _sleeve(flat, np.where(share < 1, cap, outer)[:5], inner[5:])

    # A sleeve rides up. A long one also bunches at the wrist, and is sometimes pushed up.
    reach = min(0.88, rng.uniform(51, 58) / length) * (
        rng.uniform(0.7, 0.9) if length > 50 and rng.random() < 0.08 else 1
    )
    for half, side in zip(worn, _SIDES, strict=True):
        edges = body.limb_edges(False, side, along * reach - 3, radii + rng.normal(0, 0.3, len(along)))
        starts = body.limb_edges(False, side, np.array([-3, root * reach - 3]), np.array([0.8, 1]) * biceps)
        edges[0] += (half[template.SHOULDER] - starts[0, 0]) * (1 - along / 10).clip(0)[:, None]
        edges[1] += (half[template.ARMPIT] - starts[1, 1]) * (1 - (along - root) / 8).clip(0, 1)[:, None]
        _sleeve(half, edges[0, :5], edges[1, 5:])


def _sleeve(marks: np.ndarray, outer: np.ndarray, inner: np.ndarray) -> None:
    _put(marks, template.OVERARM[1:], outer)
    _put(marks, template.UNDERARM[:-1], inner)
    marks[template.CUFF[1]] = (outer[-1] + inner[0]) / 2


def _lower(style: LowerStyle, skirt: bool, body: Body, rng: Random) -> Pattern:
    hem, ease, opening = (rng.uniform(*span) for span in (style.hem, style.ease, style.opening))
    top = WAIST - 2 + (8 if skirt else 15) * rng.beta(1.2, 1.6)
    crotch = min(CROTCH + 1.3 * ease + rng.uniform(0, 2), hem - 3)
    levels = np.array([top, (top + crotch) / 2, *np.linspace(crotch, hem, 4)])
    hips = body.half_width(levels[:3]) + ease * np.array([0.15, 0.8, 1])
    marks, worn = np.zeros((LANDMARKS, 2)), np.zeros((2, LANDMARKS, 2))
    if skirt:
        flare = (opening - 1) * hips[2] * ((levels - top) / (hem - top)) ** (1 if opening > 1 else 3)
        outer, inner = np.append(hips, [hips[2]] * 3) + flare, np.zeros(4)
    else:
        # A leg narrows most above the knee, and no further than the leg inside it.
        widths = hips[2] * (1 + (opening - 1) * np.array([0, 0.5, 0.8, 1]) ** (1 if opening < 0.9 else 3))
        widths = np.maximum(
            widths, body.limb * np.interp(levels[2:], (CROTCH, 90, 105, ANKLE), (16, 11, 11, 7))
        )
        widths[-1] = 8 * body.limb if rng.random() < style.cuffed else widths[-1]
        centres = hips[2] / 2 + (levels[2:] - crotch) * np.interp(hem, (85, 115), (0.13, 0.03))
        inner = np.maximum(centres - widths / 2, (0, 0.4, 0.6, 0.8)) * (0, 1, 1, 1)
        outer = np.append(hips[:2], inner + widths)
    dip, sag = rng.uniform(0, 1.5), rng.uniform(0, 2.5) * skirt + (hem < 95) * 1.5
    _put(marks, template.OUTSEAM, np.column_stack([outer, levels]))
    _put(marks, template.INSEAM[::-1], np.column_stack([inner, levels[2:] + np.linspace(0, sag, 4)]))
    marks[[template.WAIST_CENTRE, 32, 44]] = (
        (0, top + dip),
        (0.55 * outer[0], top + 0.7 * dip),
        (0, levels[1]),
    )
    marks[39] = ((outer[-1] + inner[-1]) / 2, hem + 0.7 * sag)
    sway = rng.normal(0, 0.04)
    for half, side in zip(worn, _SIDES, strict=True):
        half[:] = body.posed(marks, side, np.interp(marks[:, 1], levels, outer))
        if skirt:
            half[:, 0] += (marks[:, 1] - HIP).clip(0) * (sway + body.bones[1, :, 0, 0].mean() / 60)
            half[list(template.OUTSEAM[2:])] += rng.normal(0, 0.6, (4, 2))
        else:
            radii = (outer[2:] - inner) / 2 * rng.uniform(0.82, 1) + rng.normal(0, 0.3, 4)
            edges = body.limb_edges(True, side, levels[2:] - HIP, radii)
            edges += (half[[35, template.CROTCH]] - edges[:, 0])[:, None] * (
                1 - (levels[2:] - crotch) / 30
            ).clip(0)[:, None]
            _put(half, template.OUTSEAM[2:], edges[0])
            _put(half, template.INSEAM[::-1], edges[1])
            half[39] = edges[:, -1].mean(axis=0) + (0, rng.uniform(0, 1))
    marks[:, 0] *= np.interp(marks[:, 1], (top, crotch), style.spread)
    return Pattern(marks, worn)
