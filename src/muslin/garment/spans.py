"""Measure a garment along a limb: how far it reaches, and how wide it is."""

import cv2
import numpy as np

from muslin.garment.body import Body, along, limb_length, strip
from muslin.garment.parse import Parse
from muslin.garment.parts import Part


def reach(parse: Parse, own: np.ndarray, bones: np.ndarray, half_width: float, most: float = 1.15) -> float:
    """How far along the bones the garment goes, in pixels. It may end out of view, or behind a bag."""
    distances = np.linspace(0, most * limb_length(bones), 60)
    offsets = np.linspace(-half_width, half_width, 7)
    unknown = ~parse.in_photo | (parse.parts == Part.HAIR)
    verdicts = strip(np.where(own, 2, unknown).astype(np.uint8), bones, distances, offsets, outside=1)
    parts = strip(parse.parts, bones, distances, offsets, outside=0)
    bare, covered = parts == Part.SKIN, parts == Part.ACCESSORY
    # Each row votes for the garment or against it, and the end is where the running total peaks.
    votes = (verdicts == 2).mean(axis=1) + 0.05 * (verdicts == 1).mean(axis=1)
    votes -= 0.5 * (verdicts == 0).mean(axis=1) + 1.5 * bare.mean(axis=1) - 0.38 * covered.mean(axis=1)
    return float(distances[votes.cumsum().argmax()])


def spans(own: np.ndarray, bones: np.ndarray, distances: np.ndarray, limit: float) -> np.ndarray:
    """The garment's left and right edge at each distance, as offsets from the bone; NaN if unseen."""
    offsets = np.linspace(-limit, limit, 81)
    nearby = distances[:, None] + np.linspace(-1, 1, 5) * limb_length(bones) / 25
    rows = strip(own, bones, nearby.ravel(), offsets, outside=0).reshape(len(distances), 5, -1)
    covered = rows.sum(axis=1) >= np.maximum(rows.any(axis=2).sum(axis=1, keepdims=True) / 2, 1)
    edges = np.column_stack([offsets[covered.argmax(axis=1)], -offsets[covered[:, ::-1].argmax(axis=1)]])
    return np.where(covered.sum(axis=1, keepdims=True) > 3, edges, np.nan)


def across(bones: np.ndarray, distances: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The canvas points at each distance and each of its offsets."""
    points, normals = along(bones, distances)
    return points[:, None] + offsets[..., None] * normals[:, None]


def steadied(values: np.ndarray, expected: np.ndarray, degree: int = 2) -> np.ndarray:
    """A smooth run through the values that are known, little moved by one that is far off."""
    basis = np.vander(np.linspace(-1, 1, len(values)), degree + 1)
    known, excess = np.isfinite(values), np.nan_to_num(values - expected)
    scale, fitted = 0.03 * abs(expected).max() + 0.02 * abs(excess).max() + 1e-6, np.zeros_like(excess)
    for _ in range(6):
        weights = known / np.maximum(abs(excess - fitted) / scale, 1)
        stiffness = np.diag([0.15] * degree + [0.003])
        fitted = basis @ np.linalg.solve(basis.T * weights @ basis + stiffness, basis.T @ (weights * excess))
    return expected + fitted


def limb_mask(
    body: Body, shape: tuple[int, ...], bones: np.ndarray, start: float, end: float, radius: float
) -> np.ndarray:
    """The canvas's pixels within `radius` trunk lengths of that stretch of a limb."""
    mask = np.zeros(shape, np.uint8)
    if end > start:
        points = along(bones, np.linspace(start, end, 8))[0].round().astype(np.int32)
        cv2.polylines(mask, [points], False, 1, max(1, round(2 * radius * body.trunk_px)))
    return mask.view(bool)
