"""Find where each hidden pixel copies from, in patches that share an offset (He and Sun, ECCV 2012)."""

import cv2
import numpy as np

from muslin.garment.texture.prints import FURTHEST, pixel_grid

_ROUNDS, _NARROWEST_PATCH = 6, 5
# In cells, across three of them.
_JUMP = 5
# A shift straight across keeps level stripes, and one straight down keeps upright ones.
_STRAIGHT = [(d * x, d * y) for d in (6, 14, 26) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))]
_SLANTED = [(12 * x, 17 * y) for x in (-1, 1) for y in (-1, 1)]


def copied(picture: np.ndarray, shifts: np.ndarray, flipped: np.ndarray, gradual: bool = False) -> np.ndarray:
    """Each pixel's source, for a picture of the plan's size or any other.

    `gradual` shifts, as along a stripe, are interpolated wherever they do not jump.
    """
    height, width = picture.shape[:2]
    planned, cell = shifts, width / shifts.shape[1]

    def enlarged(layer: np.ndarray) -> np.ndarray:
        return cv2.resize(layer, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)

    shifts, flipped = enlarged(planned * cell), enlarged(flipped)
    if gradual:
        steps = cv2.morphologyEx(planned, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        small = (np.hypot(*cv2.split(steps)) < _JUMP).view(np.uint8)
        cv2.copyTo(cv2.resize(planned * cell, (width, height)), enlarged(small), shifts)
    shifts[..., 0] = shifts[..., 0] + flipped * np.arange(width - 1, -width, -2, dtype=np.float32)
    flags = cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP
    return cv2.remap(picture, shifts, None, flags, borderMode=cv2.BORDER_REPLICATE)


def find_shifts(
    colours: np.ndarray,
    statistics: np.ndarray,
    expected: np.ndarray,
    known: np.ndarray,
    holes: np.ndarray,
    likely: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel copies from. Holes fill in rounds, in patches as large as one offset allows."""
    height, width = known.shape
    # The first candidate is the mirror image: a yoke or a pocket under hair is like the one in view.
    offsets = np.array([(0, 0), *likely, *_STRAIGHT, *_SLANTED])
    grid = pixel_grid(known.shape)
    sources, flipped, filled, statistics = grid.copy(), np.zeros_like(known), known.copy(), statistics.copy()
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    # Cloth at the edge of what is seen is often shadowed or mixed, so it is not copied.
    sound = cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    for _ in range(_ROUNDS):
        rows, columns = np.nonzero(holes & ~filled)
        if len(rows) <= 0.01 * holes.sum():
            break
        best = _costs(grey, statistics, expected, filled, sound, holes & ~filled, offsets).argmin(axis=0)
        y = (rows + offsets[best, 1]).clip(0, height - 1)
        x = np.where(best == 0, width - 1 - columns, columns + offsets[best, 0]).clip(0, width - 1)
        done = sound[y, x]
        here, there = (rows[done], columns[done]), (y[done], x[done])
        sources[here], grey[here], statistics[here] = sources[there], grey[there], statistics[there]
        flipped[here] = flipped[there] ^ (best[done] == 0)
        filled[here] = sound[here] = True
    left = holes & ~filled
    if left.any():
        # What no offset reached takes the source of its nearest neighbour.
        sources[left] = sources[filled][_nearest_in(filled)[left]]
    shifts = sources - np.where(flipped[..., None], grid[:, ::-1], grid)
    return _without_strips(shifts.astype(np.float32), flipped.view(np.uint8), known, holes)


def _without_strips(
    shifts: np.ndarray, flipped: np.ndarray, known: np.ndarray, holes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Thin strips are left between one round's patches and the next's. They join the patch beside them."""
    plan = np.dstack([shifts, flipped]).astype(np.float32)
    numbers = plan @ np.array([1, 2**10, 2**21], np.float32)
    square = np.ones((_NARROWEST_PATCH,) * 2, np.uint8)
    inner = holes & (cv2.dilate(numbers, square) == cv2.erode(numbers, square))
    if inner.any():
        wider = plan[inner][_nearest_in(inner)]
        sound = copied(known.view(np.uint8), wider[..., :2].copy(), wider[..., 2].astype(np.uint8)) > 0
        plan[holes & sound] = wider[holes & sound]
    return plan[..., :2], plan[..., 2].astype(np.uint8)


def _nearest_in(mask: np.ndarray) -> np.ndarray:
    """For each pixel, the place of the nearest among the mask's pixels."""
    outside = (~mask).view(np.uint8)
    return cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1] - 1


def _costs(
    grey: np.ndarray,
    statistics: np.ndarray,
    expected: np.ndarray,
    filled: np.ndarray,
    sound: np.ndarray,
    holes: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """What it costs the neighbourhood of each hole pixel to copy from each offset."""
    left, top, width, height = cv2.boundingRect(cv2.dilate(holes.view(np.uint8), np.ones((13, 13), np.uint8)))
    box = np.s_[top : top + height, left : left + width]
    here, lacking, own, hoped = (
        filled[box].astype(np.float32),
        holes[box].astype(np.float32),
        grey[box],
        expected[box],
    )
    layers = (sound.astype(np.float32), grey, statistics)
    padded = [np.pad(a, [(FURTHEST,)] * 2 + [(0,)] * (a.ndim - 2)) for a in layers]
    mirrored = [cv2.flip(a, 1) for a in padded]
    chosen, contrast = np.flatnonzero(holes[box]), float(np.median(expected[::4, ::4, 3]))
    # A busy print's local colour says little, while a mismatch in it costs much.
    weights, dearth = np.array([[0.3, 0.3, 0.3, 0.5]], np.float32) / (1 + contrast / 30), 25 + contrast
    costs = np.empty((len(offsets), len(chosen)), np.float32)
    unmet = dearth * (lacking + 0.7 * here)
    for index, (x, y) in enumerate(offsets + (left + FURTHEST, top + FURTHEST)):
        there, shifted, its_statistics = (
            a[y : y + height, x : x + width] for a in (padded if index else mirrored)
        )
        # Known pixels must match what the offset would put there, and holes must get the look hoped for.
        met = cv2.transform(cv2.absdiff(its_statistics, hoped), weights) * lacking
        met += 2 * cv2.absdiff(own, shifted) * here
        cost = np.where(there, met, unmet)
        near = cv2.addWeighted(cv2.blur(cost, (17, 17)), 1, cv2.blur(there, (3, 3)), -dearth / 2, 0)
        costs[index] = near.take(chosen) + cv2.mean(cost)[0] / 2
    return costs
