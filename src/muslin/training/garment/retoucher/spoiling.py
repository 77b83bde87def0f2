"""What wearing does to a draft: hands, hair and other clothes hide it, and their masks leave scraps on it."""

from functools import cache

import cv2
import numpy as np

from muslin.garment.networks import DRAFT
from muslin.garment.segment.edges import Palettes
from muslin.garment.segment.morphology import dilated, eroded
from muslin.garment.texture.retouch import HEM, NECK, SIDES, STEPS_A_PIXEL, TOP, Cut, retoucher_input
from muslin.garment.warp.masks import Region
from muslin.training.garment.retoucher.designs import ACROSS, DOWN, GRID, Design, noise, stroke
from muslin.training.garment.segmenter.augment import blend
from muslin.training.garment.segmenter.views import box_of
from muslin.training.garment.synthetic.body import Random
from muslin.training.task import Example

Surroundings = dict[Region, np.ndarray]
"""A picture of size DRAFT for each of skin, hair, other clothes and the backdrop."""

PLACES = 224
"""How many of an example's hidden or spoiled pixels are learned from."""
# In grey levels: a scrap that differs from the cloth by the first is not worth finding, and by the second is.
_FAINT, _PLAIN = 5, 15
_PALETTE_ROWS = 12


@cache
def _along(cut: Cut, plane: int) -> np.ndarray:
    """The points by one kind of edge, or all of the cloth where it has no such edge."""
    places = GRID[(cut.planes[..., plane] < 2 * STEPS_A_PIXEL) & cut.cloth]
    return places if len(places) else GRID[cut.cloth]


def _by_an_edge(cut: Cut, rng: Random, plane: int = SIDES) -> np.ndarray:
    return _along(cut, plane)[rng.integers(len(_along(cut, plane)))]


def _sliver(cut: Cut, rng: Random) -> tuple[np.ndarray, Region]:
    """What lies past an edge, where the warp overshoots it."""
    plane = int(rng.choice([SIDES, HEM, NECK, TOP], p=(0.52, 0.2, 0.21, 0.07)))
    x, y = _by_an_edge(cut, rng, plane).astype(int)
    high = round(np.exp(rng.uniform(1.2, 4 if plane == SIDES else 3.3)))
    wide = min(high, 22) if plane == SIDES else high
    box, mask = np.s_[max(y - high, 0) : y + high, max(x - wide, 0) : x + wide], np.zeros_like(cut.cloth)
    taper = 1 - ((GRID[box][..., 0] - x) ** 2 + (DOWN[box] - y) ** 2) / high**2
    depth = np.exp(rng.uniform(0.5, 2.5)) * taper * (1 + 0.35 * noise(int(rng.integers(8, 30)), rng)[box])
    # A gap under the arm may lie a little inside the panel's edge.
    inset = rng.uniform(0, 9) if plane == SIDES and rng.random() < 0.25 else 0
    away = abs(cut.planes[box][..., plane] / STEPS_A_PIXEL - inset) * (1 + 1.5 * (inset > 0))
    mask[box] = away < depth * (taper > 0)
    if rng.random() < 0.6:
        mask &= cut.on_sleeves == cut.on_sleeves[y, x]
    if rng.random() < 0.2:
        # A wearer has two arms, so a scrap may have a rough twin.
        mask |= np.roll(mask[:, ::-1], rng.integers(-8, 9), axis=0) & (
            cut.planes[..., plane] < 10 * STEPS_A_PIXEL
        )
    odds = {SIDES: (0.5, 0.38, 0.12), HEM: (0.2, 0.35, 0.45)}.get(plane, (0.15, 0.5, 0.35))
    return mask, (Region.BACKGROUND, Region.SKIN, Region.OTHER_CLOTHES)[rng.choice(3, p=odds)]


def _hand(cut: Cut, rng: Random) -> tuple[np.ndarray, Region]:
    wrist = _by_an_edge(cut, rng)
    reach = rng.normal(0, 12, 2) + (np.sign(DRAFT[0] / 2 - wrist[0]) * rng.uniform(0, 22), 5)
    reach *= rng.uniform(2, 5) if rng.random() < 0.25 else 1
    mask = stroke([wrist, wrist + reach], rng.uniform(10, 30))
    for _ in range(rng.integers(4)):
        tip = wrist + reach * (1 + rng.uniform(10, 25) / (np.hypot(*reach) + 1)) + rng.normal(0, 7, 2)
        mask |= stroke([wrist + reach, tip], rng.uniform(3, 6))
    return mask & ~(cut.on_sleeves & (rng.random() < 0.7)), Region.SKIN


def _hair(cut: Cut, rng: Random) -> tuple[np.ndarray, Region]:
    start = np.array([DRAFT[0] / 2 + rng.choice([-1, 1]) * rng.uniform(15, 45), box_of(cut.cloth)[1]])
    end, width = start + (rng.normal(0, 8), rng.uniform(10, 90)), rng.uniform(8, 35)
    mask = stroke([start, end], width)
    for _ in range(rng.integers(8)):
        root = start + rng.random() * (end - start) + rng.normal(0, width / 3, 2)
        mask |= stroke(root + rng.normal((0, 7), (3.5, 3), (5, 2)).cumsum(axis=0), rng.uniform(0.5, 2))
    return mask, Region.OCCLUDER


def _bag(cut: Cut, rng: Random) -> tuple[np.ndarray, Region]:
    middle = _by_an_edge(cut, rng)
    mask = stroke([middle, middle + rng.normal(0, 15, 2)], rng.uniform(15, 55))
    if rng.random() < 0.6:
        mask |= stroke([middle, (rng.uniform(50, 140), 0)], rng.uniform(2, 8))
    return mask, Region.OCCLUDER


def _other_clothes(cut: Cut, rng: Random) -> tuple[np.ndarray, Region]:
    """A waistband that it is tucked into, a top that hangs over it, or a shirt between its open fronts."""
    _, top, _, height = box_of(cut.trunk)
    uneven, side = noise(3, rng) * rng.uniform(1, 7), GRID[..., 0] * rng.choice([-1, 1])
    level = (DOWN + uneven - top) / height
    between = ACROSS + uneven < rng.uniform(-5, 12) + rng.uniform(0, 55) * level.clip(0) ** rng.uniform(1, 4)
    mask = [
        level > rng.uniform(0.65, 0.97),
        level < rng.uniform(0.03, 0.3),
        between,
        between & (side > side.mean()),
    ]
    choice = rng.choice(4, p=(0.4, 0.1, 0.25, 0.25) if cut.opening.any() else (0.25, 0.5, 0.1, 0.15))
    return mask[choice] & ~cut.on_sleeves, Region.OTHER_CLOTHES


def _beside_an_arm(cut: Cut, rng: Random) -> tuple[np.ndarray, Region]:
    """The strip of a trunk that a hanging arm hides."""
    distance, centre = cut.planes[..., SIDES] / np.float32(STEPS_A_PIXEL), _by_an_edge(cut, rng)
    near = (abs(GRID[..., 0] - centre[0]) < 40) & (abs(DOWN - centre[1]) < rng.uniform(15, 70))
    return near & (distance < rng.uniform(4, 22) + 3 * noise(5, rng)) & ~cut.on_sleeves, Region.SKIN


_OCCLUDERS = (_sliver, _hand, _hair, _bag, _other_clothes, _beside_an_arm)
_HOW_MANY = (4, 0.8, 0.35, 0.15, 0.4, 0.4)


def _marked(mask: np.ndarray, small: bool, rng: Random) -> np.ndarray:
    """What the segmenter and its margins make of an occluder: all of it and more, a part, or nothing."""
    choice = rng.random()
    if choice < (0.4 if small else 0.04):
        return np.zeros_like(mask)
    if choice < (0.68 if small else 0.42):
        core = dilated(eroded(mask, int(rng.integers(1, 4))), int(rng.integers(4)))
        missed = noise(int(rng.integers(4, 14)), rng) > rng.uniform(0, 1.3)
        return np.where(missed, eroded(core, int(rng.integers(2, 9))), dilated(core, 1))
    return dilated(mask, int(rng.integers(1, 5)))


def spoiled(design: Design, around: Surroundings, rng: Random) -> Example:
    """The retoucher's `planes`, each pixel's true `trust`, and some `places` with their true `colours`."""
    cut, picture = design.cut, design.picture.copy()
    hidden = np.zeros_like(cut.cloth)
    if cut.opening.any():
        # The wearer's neck hides the back of the collar, and all of a hood that is drawn raised.
        left, top, width, height = box_of(cut.opening)
        hidden = (top + rng.uniform(0.1, 0.6) * min(height, 50) + noise(9, rng) > DOWN) & (
            width / 2 + rng.uniform(-3, 25) > ACROSS
        )
    amount = rng.uniform(0.3, 1.7)
    for occluder, usual in zip(_OCCLUDERS, _HOW_MANY, strict=True):
        for _ in range(rng.poisson(usual * amount)):
            mask, region = occluder(cut, rng)
            left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
            box = np.s_[max(top - 12, 0) : top + height + 12, max(left - 12, 0) : left + width + 12]
            other = around[region]
            if occluder is _sliver and rng.random() < 0.15:
                # A sleeve's warp takes in a little of the trunk beside it, and the trunk's of the sleeve.
                other = np.roll(design.picture, rng.integers(-22, 23, 2), (0, 1))
            picture[box] = _occluded(picture[box], mask[box], other[box], occluder is _sliver, rng)
            hidden = hidden | _marked(mask, occluder is _sliver, rng)
    known = cut.cloth & ~hidden
    if known.sum() < 0.25 * cut.cloth.sum():
        return spoiled(design, around, rng)
    change = cv2.absdiff(picture, design.picture)
    change = cv2.dilate(cv2.max(cv2.max(*cv2.split(change)[:2]), change[..., 2]), np.ones((3, 3), np.uint8))
    trust = 1 - ((change - np.float32(_FAINT)) / (_PLAIN - _FAINT)).clip(0, 1)
    hidden[::13, ::15] = True
    wanted = cut.cloth & (hidden | (trust < 0.9))
    # The rim of a large hole shows most, so it is drawn as often as the rest.
    pools = (np.flatnonzero(mask) for mask in (wanted, wanted & ~eroded(wanted | ~cut.cloth, 6)))
    places = np.concatenate([rng.choice(pool, PLACES // 2) for pool in pools])
    return {
        "planes": retoucher_input(picture, known, cut, _palettes(picture, known, around, rng)),
        "trust": (255 * trust).astype(np.uint8),
        "places": places,
        "colours": design.picture.reshape(-1, 3)[places],
    }


def _occluded(
    picture: np.ndarray, mask: np.ndarray, other: np.ndarray, thin: bool, rng: Random
) -> np.ndarray:
    """With the other picture over the mask and its shadow round it. A thin one may be a mere tint."""
    choice = rng.random()
    if thin and choice < 0.36:
        tint = cv2.addWeighted(picture, rng.uniform(0.25, 0.7), other, 0.25 * rng.random(), 0)
        tint = tint if choice < 0.2 else cv2.addWeighted(picture, 0.5, other, 0.5, 0)
        share = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), rng.uniform(0.7, 2))
        return cv2.blendLinear(tint, picture, share, 1 - share)
    if rng.random() < (0.25 if thin else 0.55):
        cast = np.roll(mask, rng.integers(-4, 6, 2) // (1 + thin), (0, 1)).astype(np.float32)
        share = cv2.stackBlur(cast, (2 * int(rng.integers(2, 4 if thin else 9)) + 1,) * 2) * rng.uniform(
            0.3, 0.9
        )
        picture = cv2.blendLinear(cv2.addWeighted(picture, 0.1, other, 0.1, 0), picture, share, 1 - share)
    return blend(picture, cv2.convertScaleAbs(other, alpha=min(rng.uniform(0.6, 1.9), 1)), mask)


def _palettes(picture: np.ndarray, known: np.ndarray, around: Surroundings, rng: Random) -> Palettes:
    """As the close-up would give them. A region that is not in view has none."""
    strips = [other[:: DRAFT[1] // _PALETTE_ROWS, ::2][:_PALETTE_ROWS] for other in around.values()]
    named = [region if rng.random() < 0.97 else Region.OFF_PHOTO for region in around]
    regions = np.vstack(
        [
            np.where(known[::2, ::2], Region.GARMENT, Region.OFF_PHOTO),
            np.repeat(named, _PALETTE_ROWS)[:, None].repeat(DRAFT[0] // 2, axis=1),
        ]
    )
    return Palettes.of(np.vstack([picture[::2, ::2], *strips]), regions, np.zeros(regions.shape, bool))
