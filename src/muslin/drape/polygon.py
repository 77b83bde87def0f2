"""Closed outlines as N x 2 arrays of x and y, and their plain geometry."""

import cv2
import numpy as np


def rolled(rows: np.ndarray, shift: int) -> np.ndarray:
    """np.roll along the first axis, without its overhead, which is most of the cost for one outline."""
    return np.concatenate([rows[-shift:], rows[:-shift]])


def _crossings(outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    following = rolled(outline, -1)
    return outline[:, 0] * following[:, 1] - outline[:, 1] * following[:, 0], following


def signed_area(outline: np.ndarray) -> float:
    """Positive if the outline turns from x towards y."""
    return float(_crossings(outline)[0].sum() / 2)


def area(outline: np.ndarray) -> float:
    return abs(signed_area(outline))


def centroid(outline: np.ndarray) -> np.ndarray:
    cross, following = _crossings(outline)
    return cross @ (outline + following) / (3 * cross.sum())


def _steps(outline: np.ndarray) -> np.ndarray:
    return np.hypot(*(rolled(outline, -1) - outline).T)


def perimeter(outline: np.ndarray) -> float:
    return float(_steps(outline).sum())


def turns(outline: np.ndarray) -> np.ndarray:
    """The change of heading at each point, in radians: positive where the outline is convex."""
    steps = (rolled(outline, -1) - outline) @ (1, 1j)
    return np.angle(steps * rolled(steps, 1).conj()) * np.sign(signed_area(outline))


def resampled(outline: np.ndarray, spacing: float) -> np.ndarray:
    """The same outline, with its points evenly spaced along it."""
    along = np.concatenate([[0], np.cumsum(_steps(outline))])
    places = np.linspace(0, along[-1], max(16, round(along[-1] / spacing)), endpoint=False)
    return np.stack([np.interp(places, along, np.append(axis, axis[0])) for axis in outline.T], axis=1)


def smoothed(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur, `sigma` rows wide, of rows that run in a circle."""
    reach = int(4 * sigma) + 1
    padded = np.take(values, np.arange(-reach, len(values) + reach), axis=0, mode="wrap")
    blurred = cv2.GaussianBlur(padded.reshape(len(padded), -1), (1, 2 * reach + 1), 0, sigmaY=sigma)
    return blurred[reach:-reach].reshape(values.shape)


def radii(outline: np.ndarray, count: int) -> np.ndarray:
    """How far the outline reaches from the origin at `count` angles, turning from x towards y.

    Where a fold leans over, so that a ray meets the outline more than once, the outermost counts.
    """
    step = 2 * np.pi / count
    following = rolled(outline, -1)
    start = np.arctan2(outline[:, 1], outline[:, 0]) / step
    end = start + (rolled(start, -1) - start + count / 2) % count - count / 2
    first = np.ceil(np.minimum(start, end) - 1e-9).astype(int)
    crossed = np.floor(np.maximum(start, end) + 1e-9).astype(int) - first + 1
    side, ray = _spread(first, crossed)
    a, along = outline[side], (following - outline)[side]
    across = np.cos(ray * step) * along[:, 1] - np.sin(ray * step) * along[:, 0]
    reach = np.divide(
        a[:, 0] * along[:, 1] - a[:, 1] * along[:, 0], across, out=np.hypot(*a.T), where=np.abs(across) > 1e-9
    )
    result = np.zeros(count)
    np.maximum.at(result, ray % count, reach)
    return result


def from_radii(reach: np.ndarray) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, len(reach), endpoint=False)
    return np.stack([reach * np.cos(angles), reach * np.sin(angles)], axis=1)


def coverage(outline: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The share of each pixel that lies inside, on a picture of `size` (width, height)."""
    width, height = size
    # Each short piece of outline adds its rise to all pixels on its right; a running sum does that at once.
    points = resampled(outline, 0.125) + 0.5
    following = rolled(points, -1)
    low, high = np.minimum(points[:, 1], following[:, 1]), np.maximum(points[:, 1], following[:, 1])
    sign = np.sign(points[:, 1] - following[:, 1]) * np.sign(signed_area(outline))
    x = np.clip((points[:, 0] + following[:, 0]) / 2, 0, width)
    column, top = x.astype(int), np.floor(low).astype(int)
    in_top_row = np.minimum(high, top + 1) - low
    rises = np.zeros((height + 2, width + 2), np.float32)
    for row, rise in ((top, in_top_row), (top + 1, high - low - in_top_row)):
        for place, share in ((column, 1 - (x - column)), (column + 1, x - column)):
            np.add.at(
                rises, (np.clip(row + 1, 0, height + 1), place), (sign * rise * share).astype(np.float32)
            )
    inside = np.cumsum(rises, axis=1, out=rises)[1:-1, :width]
    inside[inside < 1e-3] = 0
    inside[inside > 1 - 1e-3] = 1
    return np.ascontiguousarray(inside)


def mask(outline: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """1 for each pixel whose centre lies inside and 0 elsewhere, as uint8, on a picture of `size`."""
    width, height = size
    following = rolled(outline, -1)
    start, end = (np.ceil(points[:, 1]).clip(0, height).astype(int) for points in (outline, following))
    side, row = _spread(np.minimum(start, end), np.abs(end - start))
    (x, y), (dx, dy) = outline[side].T, (following - outline)[side].T
    column = np.ceil(x + (row - y) * dx / dy).clip(0, width).astype(int)
    # Read row by row, the picture changes between outside and inside at each crossing.
    runs = np.diff(np.sort(row * width + column), prepend=0, append=width * height)
    return np.repeat(np.arange(len(runs)).astype(np.uint8) & 1, runs).reshape(height, width)


def _spread(first: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each side that crosses so many lines from a first one: the side's number, and each line's."""
    side = np.repeat(np.arange(len(first)), counts)
    return side, (first - np.cumsum(counts) + counts)[side] + np.arange(len(side))


def turned(outline: np.ndarray, degrees: float) -> np.ndarray:
    """About the origin, from x towards y."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return outline @ np.array([[cos, sin], [-sin, cos]])


def inscribed_radius(outline: np.ndarray) -> float:
    """That of the largest circle inside, to about a four-hundredth of the outline's width."""
    zoom = 400 / np.ptp(outline, axis=0).max()
    inside = coverage((outline - outline.min(axis=0)) * zoom + 1, (404, 404)) > 0.5
    return float(
        cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE).max() / zoom
    )
