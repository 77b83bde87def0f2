"""Carry a cuff, a waistband or a side stripe on along its edge, where a hand or another garment hid it."""

import cv2
import numpy as np

from muslin.garment.texture.inpaint import Inpainting
from muslin.garment.texture.prints import pixel_grid

# In the draft's pixels.
_DEEPEST, _MARGIN = 28, 2
# A line along an edge is a trim if this share of it is seen, and this share of that is of another colour.
_LEAST_SEEN, _LEAST_MARKED, _MOST_BEYOND = 0.3, 0.72, 0.4


def plan_trims(edges: list[np.ndarray], known: np.ndarray, marked: np.ndarray) -> Inpainting | None:
    """How to fill the hidden parts of trims, or None where there are none.

    edges: lines of the right half on the page, running clockwise round the cloth.
    marked: the known pixels that are not of the garment's usual colour.
    """
    grid = pixel_grid(known.shape).astype(np.float32)
    shifts, flipped, filled = np.zeros_like(grid), np.zeros_like(known), np.zeros_like(known)
    for edge in edges:
        right = _strip(edge)
        strips = np.array([right, right * (-1, 1) + (known.shape[1] - 1, 0)], np.float32)
        seen, other = (np.array([_at(mask, strip) for strip in strips]) for mask in (known, marked))
        depths = [_depth(*one) for one in zip(seen, other, strict=True)]
        whole = [
            one[:, :depth].mean(axis=1) > 0.8 if depth else None
            for one, depth in zip(seen, depths, strict=True)
        ]
        for side, strip in enumerate(strips):
            # The other side's trim stands in only for an edge that is all but hidden.
            source = side if seen[side].mean() > _LEAST_SEEN else 1 - side
            if (sound := whole[source]) is None or not sound.any():
                continue
            band = strip[:, : depths[source] + _MARGIN]
            corners = np.vstack([2 * band[:, 0] - band[:, _MARGIN], band[::-1, -1]]).round().astype(np.int32)
            holes = (cv2.fillPoly(np.zeros_like(known, np.uint8), [corners], 1) > 0) & ~known
            along = ((grid[holes][:, None] - strip[:, 0]) ** 2).sum(axis=2).argmin(axis=1)
            goes_on = _goes_on(sound, other[source][:, : depths[source]].mean(axis=1))[along]
            holes[holes], along = goes_on, along[goes_on]
            # Both strips are taken on this side, and the copy is mirrored afterwards.
            shift = strip[_reflected(sound)[along], _MARGIN] - strip[along, _MARGIN]
            shifts[holes] = shift * ((1, 1) if source == side else (-1, 1))
            flipped[holes], filled[holes] = source != side, True
    sources = np.where(flipped[..., None], grid[:, ::-1], grid) + shifts
    filled &= _at(known, sources)
    return Inpainting.of_copies(shifts, flipped, filled) if filled.any() else None


def _strip(edge: np.ndarray) -> np.ndarray:
    """Points a pixel apart along the edge x depths x 2."""
    lengths = np.append(0, np.hypot(*np.diff(edge, axis=0).T).cumsum())
    steps = np.linspace(0, lengths[-1], round(lengths[-1]) + 2)
    points = np.column_stack([np.interp(steps, lengths, axis) for axis in edge.T])
    tangents = cv2.blur(np.gradient(points, axis=0), (1, 15))
    inwards = tangents[:, ::-1] * (-1, 1) / np.hypot(*tangents.T)[:, None].clip(1e-6)
    return points[:, None] + (np.arange(_DEEPEST + 2 * _MARGIN) + 0.5)[:, None] * inwards[:, None]


def _at(mask: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(mask.view(np.uint8), places, None, cv2.INTER_NEAREST) > 0


def _depth(seen: np.ndarray, marked: np.ndarray) -> int:
    """How far in a trim reaches, from points x depths of booleans. 0 if there is none."""
    is_trim = (seen.mean(axis=0) > _LEAST_SEEN) & (marked.sum(axis=0) > _LEAST_MARKED * seen.sum(axis=0))
    depth = int(np.flatnonzero(is_trim[:_DEEPEST]).max(initial=-1)) + 1
    # A trim ends at one depth all along, and a rim of light fades out unevenly.
    beyond = depth + 2 * _MARGIN - 1
    return depth if marked[:, beyond].sum() <= _MOST_BEYOND * seen[:, beyond].sum() else 0


def _goes_on(sound: np.ndarray, marked_shares: np.ndarray) -> np.ndarray:
    """Where the nearest sound points both ways show the trim. A rim of light comes and goes."""
    shows = marked_shares[sound] > 0.6 * np.median(marked_shares[sound])
    return np.interp(np.arange(len(sound)), np.flatnonzero(sound), shows) == 1


def _reflected(sound: np.ndarray) -> np.ndarray:
    """For each point of a line, a sound one: its reflection in the nearest, or else the nearest itself."""
    places, everywhere = np.flatnonzero(sound), np.arange(len(sound))
    nearest = places[abs(everywhere[:, None] - places).argmin(axis=1)]
    beyond = (2 * nearest - everywhere + 2 * np.sign(nearest - everywhere)).clip(0, len(sound) - 1)
    return np.where(sound[beyond], beyond, nearest)
