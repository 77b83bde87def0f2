"""Draw a worn pattern as the segmenter would report it: with skin, hair, bags, other clothes and mistakes."""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.kinds import Kind
from muslin.garment.warp import template
from muslin.garment.warp.masks import MARGIN, SIDE_PX, Region
from muslin.garment.warp.template import outline
from muslin.training.garment.synthetic.body import ANKLE, HIP, NECK_BASE, WAIST, Body, Random, random_body
from muslin.training.garment.synthetic.patterns import UPPER_STYLES, Pattern, draft

CANVAS_PX = 176
_SUBPIXEL_BITS = 4
_SIDES = (-1, 1)
# Its height, in centimetres.
_WAISTBAND = 4
_LOWER_KINDS = (Kind("trousers", "trousers"), Kind("skirt", "skirt"), Kind("shorts", "trousers"))
_INNER_KINDS = (Kind("tank top", "t-shirt"), Kind("long-sleeved top", "t-shirt"))
_OUTER_KINDS = (Kind("jacket", "jacket"), Kind("coat", "jacket"))


@dataclass(frozen=True)
class Dressed:
    """All in the pixels of `regions`."""

    regions: np.ndarray
    keypoints: np.ndarray
    pattern: Pattern
    covered: bool
    """The truth of `Garment.covered`."""


class _Canvas:
    def __init__(self, round_points: np.ndarray, rng: Random) -> None:
        low, high = round_points.min(axis=0), round_points.max(axis=0)
        self.scale = SIDE_PX / (MARGIN * (high - low).max())
        self.shift = CANVAS_PX / 2 - self.scale * (low + high) / 2
        self.regions, self.rng = np.zeros((CANVAS_PX, CANVAS_PX), np.uint8), rng

    def pixels(self, centimetres: np.ndarray) -> np.ndarray:
        return centimetres * self.scale + self.shift

    def within(self, polygon: np.ndarray) -> np.ndarray:
        corners = [(self.pixels(polygon) * 2**_SUBPIXEL_BITS).astype(np.int32)]
        return cv2.fillPoly(np.zeros_like(self.regions), corners, 1, cv2.LINE_8, _SUBPIXEL_BITS) > 0

    def fill(self, polygon: np.ndarray, region: Region) -> None:
        self.regions[self.within(polygon)] = region

    def stroke(self, line: object, width: float, region: Region) -> None:
        corners = [self.pixels(np.array(line)).round().astype(np.int32)]
        cv2.polylines(self.regions, corners, False, int(region), max(1, round(width * self.scale)))

    def wrinkled(self, polygon: np.ndarray) -> np.ndarray:
        folds = self.rng.normal(0, self.rng.uniform(0, 0.5), (len(polygon) // 4 + 2, 2))
        return polygon + cv2.resize(folds, (2, len(polygon)))


def dress(kind: Kind, poses: list[np.ndarray], rng: Random) -> Dressed:
    body = random_body(poses, rng)
    pattern, upper = draft(kind, body, rng), kind.name in UPPER_STYLES
    canvas = _Canvas(pattern.worn[:, template.UPPER if upper else template.LOWER].reshape(-1, 2), rng)
    behind = rng.random(2) < 0.1
    _bare(canvas, body)
    if upper:
        covered = tucked = bool(np.isfinite(pattern.tucked_at))
        if kind.category != "dress":
            lower = draft(_LOWER_KINDS[rng.integers(3)], body, rng)
            _legs(canvas, lower, Region.OTHER_CLOTHES)
            covered = tucked or (kind.category != "jacket" and not _hangs_over(pattern, lower))
        below = _below_the_tuck(canvas, body, pattern.tucked_at) if tucked else False
        beneath = canvas.regions.copy()
        if rng.random() < (0.85 if kind.category == "jacket" else 0.08):
            _trunk(canvas, draft(_INNER_KINDS[rng.integers(2)], body, rng), Region.OTHER_CLOTHES)
        _trunk(canvas, pattern, Region.GARMENT)
        np.copyto(canvas.regions, beneath, where=below)
        _arms(canvas, body, pattern, Region.GARMENT, behind)
    else:
        name = str(rng.choice(["t-shirt", "t-shirt", "jumper", "bra"]))
        top, over = draft(Kind(name, "t-shirt"), body, rng), rng.random() < 0.6
        covered = over and _hangs_over(top, pattern)
        if not over:
            _trunk(canvas, top, Region.OTHER_CLOTHES)
        _legs(canvas, pattern, Region.GARMENT)
        if over:
            _trunk(canvas, top, Region.OTHER_CLOTHES)
        _arms(canvas, body, top, Region.OTHER_CLOTHES, behind)
    if kind.category != "jacket" and rng.random() < 0.12:
        coat = draft(_OUTER_KINDS[rng.integers(2)], body, rng)
        if not upper or np.ptp(coat.worn[:, 30, 0]) > 10:
            region = Region.OCCLUDER if upper else Region.OTHER_CLOTHES
            _trunk(canvas, coat, region)
            _arms(canvas, body, coat, region, behind)
    _head(canvas, body, rng)
    _accessories(canvas, body, rng)
    _mistakes(canvas, rng)
    in_pixels = Pattern(pattern.flat * canvas.scale, canvas.pixels(pattern.worn), pattern.sleeved)
    keypoints = body.keypoints + rng.normal(0, rng.uniform(0.5, 2.5), body.keypoints.shape)
    return Dressed(canvas.regions, canvas.pixels(keypoints), in_pixels, covered)


def _hangs_over(top: Pattern, lower: Pattern) -> bool:
    """Whether the top is long enough to hide most of the waistband."""
    drop = top.worn[:, template.HEM_CENTRE, 1] - lower.worn[:, template.WAIST_CENTRE, 1]
    return bool(drop.mean() > _WAISTBAND / 2)


def _bare(canvas: _Canvas, body: Body) -> None:
    levels = np.array([11, WAIST, HIP, HIP + 8])
    half = np.vstack(
        [
            (5.3, -22),
            (5.5, NECK_BASE),
            (body.shoulder - 2, -3),
            np.column_stack([body.half_width(levels), levels]),
        ]
    )
    canvas.fill(_both_halves(body, half, half[:, 0]), Region.SKIN)
    for side in _SIDES:
        edges = body.limb_edges(
            True, side, np.array([3, 20, 40, 55, 78]), body.limb * np.array([7.5, 7, 5, 5.2, 3.2])
        )
        canvas.fill(np.vstack([edges[0], edges[1, ::-1]]), Region.SKIN)


def _trunk(canvas: _Canvas, pattern: Pattern, region: Region) -> None:
    left, right = (outline(half, (template.FRONT_NECKLINE,)) for half in pattern.worn)
    # The back of the neckline lies behind the wearer.
    opening = canvas.within(np.vstack([left[0] - (0, 30), left, right[::-1], right[0] - (0, 30)]))
    for half in pattern.worn:
        canvas.regions[canvas.within(canvas.wrinkled(outline(half, template.TRUNK))) & ~opening] = region
    if np.ptp(pattern.worn[:, 30, 0]) < 0.1:
        canvas.stroke(
            pattern.worn[0, list(template.CENTRE_FRONT)] + [(0, 1.5), (0, 0), (0, 0), (0, -1.5)], 2, region
        )


def _legs(canvas: _Canvas, pattern: Pattern, region: Region) -> None:
    for half in pattern.worn:
        canvas.fill(canvas.wrinkled(outline(half, template.LEG)), region)
    joined = template.RISE if pattern.flat[template.LEG_HEM_INNER, 0] else (*template.INSEAM, *template.RISE)
    canvas.stroke(pattern.worn[:, list(joined)].mean(axis=0), 2, region)


def _below_the_tuck(canvas: _Canvas, body: Body, level: float) -> np.ndarray:
    """Where a top that is tucked in at that level is hidden. The bottom is drawn up to there."""
    levels = np.array([WAIST - 8, WAIST, HIP])
    hips = np.column_stack([body.half_width(levels) + canvas.rng.uniform(0.3, 1.5), levels])
    edge = np.array([(0, level), (30, level - canvas.rng.uniform(0, 3)), (30, ANKLE)])
    below = canvas.within(_both_halves(body, edge, 30))
    canvas.regions[below & canvas.within(_both_halves(body, hips, hips[:, 0]))] = Region.OTHER_CLOTHES
    return below


def _both_halves(body: Body, half: np.ndarray, edge: np.ndarray | float) -> np.ndarray:
    left, right = (body.posed(half, side, edge) for side in _SIDES)
    return np.vstack([left, right[::-1]])


def _arms(canvas: _Canvas, body: Body, pattern: Pattern, region: Region, behind: np.ndarray) -> None:
    for half, side, hidden in zip(pattern.worn, _SIDES, behind, strict=True):
        before = canvas.regions.copy()
        # A hand in a pocket ends at the wrist.
        along = np.array([0, 12, 27, 36, 51, 58, 66])[: 5 if canvas.rng.random() < 0.25 else 7]
        radii = body.limb * np.array([3, 4.5, 3.7, 3.8, 2.6, 3.8, 2])[: len(along)]
        edges = body.limb_edges(False, side, along, radii)
        canvas.fill(np.vstack([edges[0], edges[1, ::-1]]), Region.SKIN)
        # The shoulder is under the garment, and so is the armpit if there is a sleeve.
        shoulder = max(round(canvas.pixels(half[template.ARMPIT] + (0, 7 * pattern.sleeved - 3))[1]), 0)
        canvas.regions[:shoulder][before[:shoulder] == region] = region
        if pattern.sleeved:
            canvas.fill(canvas.wrinkled(outline(half, template.SLEEVE)), region)
            canvas.stroke(half[list(template.ARMHOLE)] + [(0, 1), (0, 0), (0, -1)], 2, region)
        if hidden:
            np.copyto(canvas.regions, before, where=before > Region.BACKGROUND)


def _head(canvas: _Canvas, body: Body, rng: Random) -> None:
    chin = np.array([rng.normal(0, 1.5) + 3 * np.sin(body.turn), NECK_BASE - rng.uniform(1, 9)])
    before = canvas.regions.copy()
    if rng.random() < 0.55:
        canvas.stroke([chin - (0, 14), chin + (0, rng.uniform(-8, 8))], rng.uniform(17, 24), Region.OCCLUDER)
        np.copyto(canvas.regions, before, where=before > Region.BACKGROUND)
        for side in _SIDES:
            if rng.random() < 0.55:
                lock = [(8.5, -14), (rng.uniform(8, 11), 2), (rng.uniform(7, 14), rng.uniform(4, 33))]
                canvas.stroke(chin + np.array(lock) * (side, 1), rng.uniform(3, 9), Region.OCCLUDER)
    canvas.stroke([chin - (0, 15), chin - (0, 14)], 17, Region.OCCLUDER)
    canvas.stroke([chin - (0, 11), chin - (0, 7)], 14, Region.SKIN)


def _accessories(canvas: _Canvas, body: Body, rng: Random) -> None:
    for side in _SIDES:
        ankle = body.joints(True, side)[2]
        boot = rng.uniform(0, 25) if rng.random() < 0.1 else -5
        canvas.stroke([ankle - (0, boot), ankle + (side * 2, 9)], 9, Region.OCCLUDER)
    if rng.random() < 0.25:
        bag = np.array([rng.choice(_SIDES) * rng.uniform(8, 28), rng.uniform(25, 80)])
        canvas.fill(
            bag + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * rng.uniform(5, 14, 2), Region.OCCLUDER
        )
        if rng.random() < 0.5:
            canvas.stroke([bag, (rng.choice(_SIDES) * 12, -6)], rng.uniform(1, 3), Region.OCCLUDER)
    if rng.random() < 0.08:
        canvas.stroke([(-body.waist, WAIST + 3), (body.waist, WAIST + 3)], rng.uniform(2, 5), Region.OCCLUDER)
    if rng.random() < 0.1:
        drop = rng.uniform(3, 22)
        necklace = [(-6.5, 0), (-5, 0.6 * drop), (0, drop), (5, 0.6 * drop), (6.5, 0)]
        canvas.stroke(np.add(necklace, (0, NECK_BASE)), rng.uniform(0.5, 2), Region.OCCLUDER)
    if rng.random() < 0.05:
        canvas.stroke(
            [(-6, -7), (6, -7), (rng.normal(0, 5), rng.uniform(0, 35))], rng.uniform(5, 12), Region.OCCLUDER
        )


def _mistakes(canvas: _Canvas, rng: Random) -> None:
    """Stray patches, and the rounded corners and closed slits of a network's masks."""
    rows, columns = np.nonzero(canvas.regions == Region.GARMENT)
    for _ in range(rng.poisson(0.5) if len(rows) else 0):
        at = rng.integers(len(rows))
        cv2.circle(
            canvas.regions,
            (int(columns[at]), int(rows[at])),
            int(rng.integers(1, 6)),
            int(rng.integers(5)),
            -1,
        )
    if rng.random() < 0.7:
        garment = cv2.medianBlur((canvas.regions == Region.GARMENT).view(np.uint8), 3)
        canvas.regions[cv2.morphologyEx(garment, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0] = (
            Region.GARMENT
        )
