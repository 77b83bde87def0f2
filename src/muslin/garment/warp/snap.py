"""Move a regressed line onto the garment's true edge, so that hems and side stripes land on the outline."""

import cv2
import numpy as np

from muslin.garment.segment.close_up import CloseUp
from muslin.garment.warp.masks import Region

# In the close-up's pixels: how far an edge is looked for, and how far inside it the line comes to lie, clear
# of the pixels that mix cloth with backdrop.
_REACH_PX, _INSET_PX = 16, 2.0
# Shifts are averaged along the line over this distance, which irons out the silhouette's folds.
_SMOOTHING_PX = 14.0


def snapped(
    line: np.ndarray, turning: int, seen: CloseUp, beyond: tuple[Region, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """A line in photo pixels, shifted along its normals to where the garment meets a region of `beyond`.

    `turning` is 1 where the line runs clockwise round the cloth, and -1 where it runs the other way.
    With the line comes, for each point, the share of its neighbours that found an edge.
    """
    points = seen.window.to_view(line)
    if not beyond:
        return line, np.zeros(len(line))
    tangents = np.gradient(points, axis=0)
    lengths = np.hypot(*tangents.T).clip(1e-6)
    outwards = turning * tangents[:, ::-1] * (1, -1) / lengths[:, None]
    steps = np.arange(-_REACH_PX, _REACH_PX + 1)
    places = (points[:, None] + steps[:, None] * outwards[:, None]).astype(np.float32)
    regions = cv2.remap(seen.regions, places, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    # Where an arm hides the true edge, the cloth still reaches at least as far as it is seen to.
    at_least = (steps[:-2] > _INSET_PX) & (regions[:, 2:] == Region.SKIN)
    crossings = (
        (regions[:, :-2] == Region.GARMENT)
        & (regions[:, 1:-1] != Region.GARMENT)
        & (np.isin(regions[:, 2:], beyond) | at_least)
    )
    shifts = steps[np.where(crossings, abs(steps[:-2]), np.inf).argmin(axis=1)] + 0.5 - _INSET_PX
    along = lengths.cumsum()
    weights = np.exp(-0.5 * ((along[:, None] - along) / _SMOOTHING_PX) ** 2)
    found = weights * crossings.any(axis=1)
    smooth = found @ shifts / (found.sum(axis=1) + 0.05 * weights.sum(axis=1))
    return seen.window.to_photo(points + smooth[:, None] * outwards), found.sum(axis=1) / weights.sum(axis=1)
