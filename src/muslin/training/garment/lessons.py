"""Training examples for the tailor and the finisher, made from a matched pair."""

import cv2
import numpy as np

from muslin.garment.body import Body, find_body
from muslin.garment.finish import light
from muslin.garment.sew import draft
from muslin.garment.spread import spread
from muslin.garment.stages import VIEW
from muslin.garment.stance import POSTURE_TERMS, posed_points, stance
from muslin.garment.tops import top_panels
from muslin.pictures import read_grey, read_rgb
from muslin.training.garment.matches import Match, page_of
from muslin.training.garment.scenes import random_hues, recoloured
from muslin.training.task import Example

TRUNK_POINTS = np.array([(x, y) for x in (-0.32, -0.16, 0, 0.16, 0.32) for y in (-0.1, 0.3, 0.8)])
"""Where two postures are compared."""


def tailor_lesson(match: Match, rng: np.random.Generator | None = None) -> Example:
    """With `rng`, the body's frame is as far off as the parser's joints may put it."""
    parse = match.parse()
    true = body = find_body(parse)
    grow, drop = 1.0, 0.0
    if rng is not None:
        grow, turn, (shift, drop) = np.exp(rng.normal(0, 0.06)), rng.normal(0, 0.03), rng.normal(0, 0.02, 2)
        change = np.array([[grow, -turn, shift], [turn, grow, drop], [0, 0, 1]])
        body = Body(
            true.joints + rng.normal(0, 0.012 * true.trunk_px, true.joints.shape), true.frame @ change
        )
    flat = (TRUNK_POINTS - (0, drop)) / grow
    worn = body.from_canvas(true.to_canvas(posed_points(TRUNK_POINTS, match.posture)))
    moves = np.array([(posed_points(flat, term) - flat).ravel() for term in np.eye(POSTURE_TERMS)])
    return {
        "stance": stance(parse, body, parse.parts == match.part),
        "landmarks": ((match.landmarks - (0, drop)) / grow).astype(np.float32),
        "posture": np.linalg.lstsq(moves.T, (worn - flat).ravel())[0].astype(np.float32),
    }


def finisher_lesson(match: Match, rng: np.random.Generator | None = None) -> Example:
    """A draft cut to the catalogue picture's own outline, and what it should become."""
    photo, flat = match.pair.read(read_rgb)
    parse = match.parse(photo)
    cut = top_panels(parse, find_body(parse), match.part, match.landmarks, match.posture)
    drafted = draft(parse, cut, match.layout)
    guides = drafted.guides
    flat, core = page_of(flat, VIEW), read_grey(match.mask_png) == 255
    if rng is not None and rng.random() < 0.5:
        hues = random_hues(rng)
        guides[..., :3], flat = (
            recoloured(np.ascontiguousarray(guides[..., :3]), hues),
            recoloured(flat, hues),
        )
    target = _within_reach(guides, spread(flat.astype(np.float32), core), core)
    lit = light(cut, match.layout, VIEW, drafted.paleness)
    if rng is not None and rng.random() < 0.5:
        guides, target, lit = guides[:, ::-1], target[:, ::-1], lit[:, ::-1]
    return {
        "draft": np.ascontiguousarray(guides),
        "light": (lit[None] / 255).astype(np.float32),
        "target": (target.transpose(2, 0, 1) / 255).astype(np.float32),
    }


def _contrast(picture: np.ndarray, where: np.ndarray) -> np.ndarray:
    detail = abs(picture - cv2.blur(picture, (5, 5))).max(axis=2)
    return cv2.blur(detail * cv2.erode(where.view(np.uint8), np.ones((5, 5), np.uint8)), (7, 7))


def _within_reach(guides: np.ndarray, flat: np.ndarray, core: np.ndarray) -> np.ndarray:
    """The catalogue picture, but with the draft's own print wherever there is one.

    A print never lies in quite the same place in both, and a network told to move it learns to blur it.
    """
    made, cloth = guides[..., :3].astype(np.float32), core & (guides[..., 3] == 255) & (guides[..., 5] == 0)
    if not cloth.any():
        return flat
    printed = (_contrast(flat, cloth) > 7) | (_contrast(made, cloth & (guides[..., 4] > 0)) > 18)
    share = cv2.GaussianBlur(cv2.dilate(printed.astype(np.float32), np.ones((13, 13))), (0, 0), 2.5)[
        ..., None
    ]
    vivid = np.clip((flat[cloth].std(axis=0).mean() + 5) / (made[cloth].std(axis=0).mean() + 5), 0.9, 1.3)
    kept = (made - made[cloth].mean(axis=0)) * vivid + flat[cloth].mean(axis=0)
    shading = cv2.GaussianBlur(spread((flat - kept).astype(np.float32), cloth).clip(-20, 20), (0, 0), 8)
    return (share * (kept + shading) + (1 - share) * flat).clip(0, 255)
