"""Follow a hem through a photo, where prints break it up and specks and grain lie beside it.

The hem is the closed path that runs along the outermost edges and bends least. Dynamic programming
finds the best one, ray by ray, over states of radius and slope.
"""

import cv2
import numpy as np

from muslin.drape import polygon

_RAYS = 180
_RUN_IN = 25
_STEPS_IN_RADIUS = 200
_SLOPES = np.arange(-18, 19)
_SAMPLES = 3
# Each ray earns up to 1 for lying on an edge. These are what it loses.
_EDGE_OUTSIDE_COST = 1.2
_BEND_COST_PER_RADIAN2 = 2.0


def follow_hem(pixels: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """The hem near a rough outline, to within about a pixel."""
    hull = cv2.convexHull(rough.astype(np.float32))[:, 0].astype(float)
    centre = polygon.centroid(hull)
    outer = polygon.radii(hull - centre, _RAYS * _SAMPLES)
    step = outer.mean() / _STEPS_IN_RADIUS
    radii = np.arange(
        0.9 * max(polygon.radii(rough - centre, 90).min(), 0.4 * outer.mean()), 1.08 * outer.max(), step
    )
    rays = polygon.from_radii(np.ones(len(outer)))
    along, both, across = _polar_slopes(pixels, centre, rays, radii)

    strength = np.sqrt(along + across)
    ground = strength[radii > outer[:, None] + 5 * step]
    floor = max(3 * float(np.median(ground)), 0.5)
    allowed = radii < 1.05 * outer[:, None]
    # A soft shadow slopes too, but an edge is a narrow ridge of slope.
    ridge = cv2.morphologyEx(strength, cv2.MORPH_TOPHAT, np.ones((7, 2 * int(6 / step) + 1), np.uint8))
    crest = cv2.dilate(strength, np.ones((1, 2 * int(1.5 / step) + 3), np.uint8))
    is_edge = np.clip(ridge / floor - 0.7, 0, 1) * allowed * (strength == crest)
    # A faint edge counts nearly as much as a bold one.
    worth = (ridge / (ridge + floor / 2)) ** 2 * strength / (crest + 1e-6)
    further = np.maximum.accumulate(is_edge[:, ::-1], axis=1)[:, ::-1]
    flank = int(2.5 / step) + 1
    cost = _EDGE_OUTSIDE_COST * np.pad(further[:, flank:], ((0, 0), (0, flank))) + 10 * ~allowed

    headings = np.arctan2(_SLOPES * step, outer.mean() * 2 * np.pi / _RAYS)
    gains = np.zeros((_RAYS, len(_SLOPES), len(radii)), np.float32)
    for k, (slope, heading) in enumerate(zip(_SLOPES, headings, strict=True)):
        cos, sin = float(np.cos(heading)), float(np.sin(heading))
        normal = np.sqrt(np.maximum(cos * cos * along - 2 * cos * sin * both + sin * sin * across, 0))
        # An edge counts only if it runs the way of the path.
        gain = worth * (normal / (strength + 1e-6)) ** 4 - cost
        for sample in range(_SAMPLES):
            places = np.clip(np.arange(len(radii)) + round(slope * sample / _SAMPLES), 0, len(radii) - 1)
            gains[:, k] += gain[sample::_SAMPLES, places] / _SAMPLES
    path = radii[_best_path(gains, headings)]
    return polygon.from_radii(path) + centre


def _polar_slopes(
    pixels: np.ndarray, centre: np.ndarray, rays: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean products over the channels of the slope along each ray and across it: along², both, across²."""
    x, y = ((centre[i] + rays[:, i, None] * radii).astype(np.float32) for i in (0, 1))
    blurred = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 1.2)
    dx, dy = (
        np.atleast_3d(
            cv2.remap(
                cv2.Sobel(blurred, -1, *order, scale=1 / 8),
                x,
                y,
                cv2.INTER_LINEAR,
                None,
                cv2.BORDER_REPLICATE,
            )
        )
        for order in ((1, 0), (0, 1))
    )
    cos, sin = rays.T.astype(np.float32)[..., None, None]
    along, across = dx * cos + dy * sin, dy * cos - dx * sin
    return (along * along).mean(axis=2), (along * across).mean(axis=2), (across * across).mean(axis=2)


def _best_path(gains: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """Each ray's radius step, given what leaving each ray at each slope and radius earns."""
    _, slopes, count = gains.shape
    bends = (_BEND_COST_PER_RADIAN2 * (headings[:, None] - headings) ** 2).astype(np.float32)[..., None]
    came_from = np.arange(count) - _SLOPES[:, None]
    off_range = np.where((came_from < 0) | (came_from >= count), -np.inf, 0).astype(np.float32)
    came_from = came_from.clip(0, count - 1)
    # The path forgets its ends within a few rays, so running on past both closes the loop.
    arrivals = [np.zeros((slopes, count), np.float32)]
    for ray in range(-_RUN_IN, _RAYS + _RUN_IN):
        leaving = (arrivals[-1] - bends).max(axis=1) + gains[ray % _RAYS]
        arrivals.append(np.take_along_axis(leaving, came_from, axis=1) + off_range)
    slope, place = divmod(int(arrivals[-1].argmax()), count)
    path = []
    for arrival in reversed(arrivals[:-1]):
        place = came_from[slope, place]
        slope = int((arrival[:, place] - bends[slope, :, 0]).argmax())
        path.append(place)
    return np.array(path[::-1][_RUN_IN:-_RUN_IN])
