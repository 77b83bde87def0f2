"""Whole garments as a faultless draft would show them: real ones, and drafted ones made up in real cloth."""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.kinds import Kind
from muslin.garment.networks import DRAFT
from muslin.garment.segment.morphology import depth_in, eroded
from muslin.garment.segment.window import Window
from muslin.garment.texture.page import Page
from muslin.garment.texture.prints import pixel_grid
from muslin.garment.texture.push_pull import push_pull
from muslin.garment.texture.retouch import STEPS_A_PIXEL, Cut
from muslin.garment.warp import template
from muslin.pictures import resize
from muslin.training.garment.labels import Labelled
from muslin.training.garment.segmenter.augment import blend, dyed, motif, random_colour, with_other_hues
from muslin.training.garment.segmenter.views import box_of, viewed
from muslin.training.garment.synthetic.body import Body, Random
from muslin.training.garment.synthetic.patterns import LOWER_STYLES, draft

GRID = pixel_grid(DRAFT[::-1]).astype(np.float32)
ACROSS, DOWN = abs(GRID[..., 0] - (DRAFT[0] - 1) / 2), GRID[..., 1]
_EVERYWHERE = np.ones(DRAFT[::-1], bool)


@dataclass(frozen=True)
class Design:
    picture: np.ndarray
    cut: Cut


def swatch(entry: Labelled, layer: int, least_px: int) -> np.ndarray | None:
    """The widest part of one layer of a photo, carried on to size DRAFT. None unless it is that deep."""
    mask = entry.layers == layer
    depth = depth_in(mask)
    if depth.max() < least_px:
        return None
    left, top, width, height = box_of(depth > 0.3 * depth.max()).astype(int)
    box = np.s_[top : top + height, left : left + width]
    return resize(push_pull(entry.picture[box].astype(np.float32), depth[box] > 3).astype(np.uint8), DRAFT)


def noise(cells: int, rng: Random) -> np.ndarray:
    """Smooth, of unit spread, with about that many bumps across the draft."""
    coarse = rng.standard_normal((cells * 4 // 3 + 1, cells + 1), np.float32)
    return cv2.resize(coarse, DRAFT, interpolation=cv2.INTER_CUBIC)


def point_in(mask: np.ndarray, rng: Random) -> np.ndarray:
    return GRID.reshape(-1, 2)[rng.choice(np.flatnonzero(mask | ~mask.any()))]


def stroke(line: object, width: float) -> np.ndarray:
    mask = np.zeros(DRAFT[::-1], np.uint8)
    return cv2.polylines(mask, [np.array(line).astype(np.int32)], False, 1, max(round(width), 1)).view(bool)


def drafted_cut(kind: Kind, body: Body, rng: Random) -> Cut:
    pattern, lower = draft(kind, body, rng), kind.name in LOWER_STYLES

    def both(runs: tuple[template.Run, ...]) -> list[np.ndarray]:
        half = template.outline(pattern.flat, runs)
        return [half, template.mirrored(half)]

    trunk, sleeves = both(template.LEG if lower else template.TRUNK), both(template.SLEEVE) * pattern.sleeved
    page = Page.for_draft(trunk + sleeves)
    opening = [] if lower else [template.opening(pattern.flat)]
    return Cut(*(page.coverage(outlines) > 127 for outlines in (trunk, sleeves, opening)))


def photographed(entry: Labelled) -> Design:
    """A garment that was photographed alone, with its colours carried on past its edge."""
    view = viewed(entry, Window.around(tuple(box_of(entry.layers > 0)), DRAFT, 1.03))
    mask = cv2.blur(eroded(view.layers > 0, 1).astype(np.float32), (5, 5)) > 0.5
    picture = push_pull(view.picture.astype(np.float32), eroded(mask, 1)).astype(np.uint8)
    return Design(picture, Cut(mask, ~_EVERYWHERE, ~_EVERYWHERE))


def made_up(cut: Cut, swatches: list[np.ndarray], rng: Random) -> Design:
    """The cut in real cloth, with panels, stripes, trims, seams and motifs in other colours."""
    ground = _cloth(swatches, rng)
    picture, inks = ground, [random_colour(rng) for _ in range(2)]

    def inked(mask: np.ndarray) -> np.ndarray:
        return blend(picture, dyed(ground, _EVERYWHERE, inks[int(rng.random() < 0.25)], 0.4), mask)

    # A warp never lands quite true, so lines wander.
    wander = noise(4, rng) * rng.uniform(0, 1.8)
    if rng.random() < 0.17:
        for axis in rng.permutation([DOWN, GRID[..., 0]])[: 1 + (rng.random() < 0.25)]:
            picture = inked((axis + wander) / np.exp(rng.uniform(1.5, 4.2)) % 1 < rng.uniform(0.15, 0.6))
    if rng.random() < 0.3:
        panel = _panel(cut, wander, rng)
        picture = blend(picture, _cloth(swatches, rng), panel) if rng.random() < 0.5 else inked(panel)
    distances = cut.planes[..., 2:] / np.float32(STEPS_A_PIXEL) + wander[..., None]
    for _ in range(rng.poisson(0.9)):
        picture = inked(_trim(cut, distances, rng))
    for _ in range(rng.poisson(1)):
        tone = cv2.convertScaleAbs(picture, alpha=float(rng.choice([0.6, 0.8, 0.9, 1.15])))
        picture = blend(picture, tone, _trim(cut, distances, rng, seam=rng.random() < 0.6))
    if rng.random() < 0.25:
        picture = inked((ACROSS + wander < rng.uniform(0.8, 3)) & (rng.uniform(70, 500) > DOWN))
    for _ in range(rng.poisson(1.2)):
        inks[0] = random_colour(rng) if rng.random() < 0.6 else inks[0]
        picture = inked(motif(DRAFT, point_in(eroded(cut.cloth, 5), rng), np.exp(rng.uniform(1, 3.3)), rng))
    if rng.random() < 0.45:
        picture = _lettered(picture, cut, rng)
    if rng.random() < 0.35:
        picture = inked(_cords(cut, rng))
    return Design(picture, cut)


def _cloth(swatches: list[np.ndarray], rng: Random) -> np.ndarray:
    cloth = with_other_hues(swatches[rng.integers(len(swatches))], rng) if rng.random() < 0.5 else None
    if cloth is None:
        plain = swatches[rng.integers(len(swatches))]
        spread = float(cv2.meanStdDev(plain)[1].mean())
        cloth = dyed(plain, _EVERYWHERE, random_colour(rng), min(rng.uniform(2, 12) / (spread + 1), 1))
    return cloth


def _lettered(picture: np.ndarray, cut: Cut, rng: Random) -> np.ndarray:
    """With a word across it or down it, perhaps in many colours, that may run up to an edge."""
    picture, count, size = picture.copy(), rng.integers(4, 11), rng.uniform(6, 17)
    step = np.array([size, 0] if rng.random() < 0.75 else [0, 1.1 * size])
    start = point_in(eroded(cut.cloth, 5), rng) - count * step / 2
    start[0] = (DRAFT[0] - count * size) / 2 if step[0] and rng.random() < 0.7 else start[0]
    inks = [random_colour(rng).tolist() for _ in range(rng.choice([1, 1, 4]))]
    for place in range(count):
        corner, letter = (start + place * step).astype(int).tolist(), chr(rng.integers(65, 91))
        cv2.putText(
            picture, letter, corner, 0, size / 20, inks[place % len(inks)], int(1 + size / 7), cv2.LINE_AA
        )
    return picture


def _cords(cut: Cut, rng: Random) -> np.ndarray:
    """A pair of drawstrings, or of pockets' zips, which are not to be taken for hair."""
    start = point_in(cut.cloth, rng)
    if rng.random() < 0.6:
        start = np.array([DRAFT[0] / 2 + rng.uniform(3, 18), box_of(cut.cloth)[1] + rng.uniform(5, 60)])
    line, width = start + rng.normal((0, 11), (3, 4), (4, 2)).cumsum(axis=0) - (0, 11), rng.uniform(1, 3)
    return stroke(line, width) | stroke(line + rng.normal(0, 2, (4, 2)), width)[:, ::-1]


def _panel(cut: Cut, wander: np.ndarray, rng: Random) -> np.ndarray:
    """Sleeves, raglans, a yoke or a hood, a lower part, or a middle."""
    top = box_of(cut.cloth)[1]
    level = DOWN - top + wander
    return [
        cut.on_sleeves,
        cut.on_sleeves | (level < rng.uniform(0.9, 1.6) * (ACROSS - 12)),
        level + rng.normal(0, 0.15) * ACROSS < rng.uniform(15, 170),
        (level < rng.uniform(12, 60)) & ~cut.on_sleeves,
        (level > rng.uniform(60, 170)) & (cut.on_sleeves == (rng.random() < 0.5)),
        ACROSS + wander < rng.uniform(8, 45) + rng.normal(0, 0.1) * level,
    ][rng.integers(6)]


def _trim(cut: Cut, distances: np.ndarray, rng: Random, seam: bool = False) -> np.ndarray:
    """A band or some lines along hems and cuffs, the neck, the waist or the sides."""
    _, hem, top, sides, neck = np.moveaxis(distances, 2, 0)
    width, start = rng.uniform(3, 20), max(rng.uniform(-8, 6), -3)
    upper = neck * rng.uniform(1.3, 2.5) if cut.opening.any() else np.where(DOWN < 100, top, 99)
    part = _EVERYWHERE if rng.random() < 0.5 else cut.on_sleeves == (rng.random() < 0.6)
    # A stripe runs down the outer edge of a sleeve or a leg, and at times shows on one side only.
    outer = (
        ACROSS + sides + 5 > np.where(cut.cloth & (part | ~part.any()), ACROSS, 0).max(axis=1)[:, None] - 12
    )
    outer &= GRID[..., 0] * rng.choice([-1, 0, 0, 0, 1]) >= GRID[..., 0].mean() * rng.choice([-1, 0])
    distance = [
        np.where(part, hem, 99),
        np.minimum(hem, upper),
        upper,
        np.where(part & outer, sides * rng.uniform(1, 2), 99),
    ][rng.choice(4, p=(0.25, 0.2, 0.27, 0.28))]
    if seam:
        return abs(distance - width) < 0.7
    lined = (distance - start) / rng.uniform(3, 7) % 1 < 0.55 if rng.random() < 0.25 else True
    return (distance > start - 3 * (start < 0)) & (distance < max(start, 0) + width) & lined
