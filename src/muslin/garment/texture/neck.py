"""The neck's opening: the photo's own neckline where it shows, and the regressed one where it is hidden."""

import cv2
import numpy as np

from muslin.garment.segment.close_up import CloseUp
from muslin.garment.segment.morphology import dilated, joined
from muslin.garment.texture.page import Page
from muslin.garment.texture.sample import warped
from muslin.garment.warp.masks import Region
from muslin.garment.warp.panels import Pattern

# As shares of the page's height: how far the true neckline may lie from the regressed one, how much it is
# smoothed, and the width of the band along the back of the neck.
_REACH, _SMOOTHING, _BAND = 0.035, 0.004, 0.018
# A line that strays further than this from a cubic is cut so, as a notched or a square neck is.
_WOBBLE = 0.011
_IS_OPEN = np.zeros(256, np.float32)
_IS_OPEN[[Region.SKIN, Region.OTHER_CLOTHES, Region.BACKGROUND]], _IS_OPEN[Region.GARMENT] = 1, -1


def neck_opening(pattern: Pattern, page: Page, seen: CloseUp) -> np.ndarray:
    """A smooth map over the page: positive where the inside of the back shows, and negative elsewhere."""
    if pattern.opening is None:
        return np.full(page.size[::-1], -1, np.float32)
    height = page.size[1]
    smooth = page.coverage([pattern.opening]) / np.float32(127.5) - 1
    regressed = (smooth > 0).view(np.uint8)
    depth = cv2.distanceTransform(regressed, cv2.DIST_L2, 3) - cv2.distanceTransform(
        1 - regressed, cv2.DIST_L2, 3
    )
    beneath = joined(seen.palettes.resembles(Region.OTHER_CLOTHES), seen.regions == Region.OTHER_CLOTHES)
    regions = np.where(beneath, np.uint8(Region.OTHER_CLOTHES), seen.regions)
    evidence = _IS_OPEN[warped(pattern, page, seen.window, lambda _: regions, cv2.INTER_NEAREST)]
    evidence = np.where(evidence == 0, evidence[:, ::-1], evidence)
    # The wearer's neck hides the back, and bare shoulders lie beside it, so the photo speaks only of the
    # front.
    cloth = page.coverage([panel.outline for panel in pattern.panels])
    from_edge = cv2.distanceTransform((cloth > 127).view(np.uint8), cv2.DIST_L2, 3)
    top = np.where(regressed.any(axis=0), regressed.argmax(axis=0), 0)
    behind = (np.arange(height)[:, None] <= top + 1) | (from_edge < _BAND * height * 0.6)
    field = np.where(behind, smooth, (depth / (_REACH * height)).clip(-2, 2) + evidence)
    field = cv2.GaussianBlur(field.clip(-1, 1).astype(np.float32), (0, 0), _SMOOTHING * height + 0.5)
    # Only what joins the regressed opening is part of it.
    tidy = _tidied(joined(field > 0, regressed > 0), page)
    field = np.where(dilated(behind, 3), np.minimum(field, tidy), tidy)
    return np.where((field > 0) & ~joined(field > 0, field == field.max()), np.float32(-1), field)


def _tidied(opening: np.ndarray, page: Page) -> np.ndarray:
    """Each side as a smooth line that widens and then narrows, so a V keeps its point and has no notches."""
    rows, columns = np.flatnonzero(opening.any(axis=1)), np.arange(opening.shape[1], dtype=np.float32)
    if len(rows) < 3:
        return np.full(opening.shape, -1, np.float32)
    tip, sides = (np.flatnonzero(opening[rows[-1]]).mean(), rows[-1] + 0.5), []
    for way in (-1, 1):
        reach = np.where(opening[rows], way * columns, -np.inf).max(axis=1)
        # Between thin straps the opening is a crescent, and some rows cross only its other horn.
        own = np.flatnonzero(reach >= np.median(way * opening.nonzero()[1]))
        reach[own[0] : own[-1]] = np.interp(np.arange(own[0], own[-1]), own, reach[own])
        widest = int(reach.argmax())
        for part in (reach[: widest + 1], reach[widest:][::-1]):
            # Half-way between cutting each bulge off and filling each notch.
            part[:] = (np.maximum.accumulate(part) + np.minimum.accumulate(part[::-1])[::-1]) / 2
        line = np.column_stack([way * (reach + 0.5), rows])
        front = _faired(np.vstack([line[widest:], tip]), _WOBBLE * len(opening))
        sides.append(np.vstack([line[0] - (0, 0.5), line[:widest], front]))
    cover = page.coverage([page.to_flat(np.vstack([sides[0], sides[1][::-1]]))]) / np.float32(127.5) - 1
    return cv2.GaussianBlur(cover, (0, 0), _SMOOTHING * len(opening) + 0.5)


def _faired(line: np.ndarray, tolerance: float) -> np.ndarray:
    """The cubic between a line's ends, straight for a V and an arc for a scoop, if one lies that near."""
    along, t = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum()), np.linspace(0, 1, 32)
    points = np.column_stack([np.interp(t * along[-1], along, axis) for axis in line.T])
    chord = np.linspace(line[0], line[-1], len(t))
    bends = np.column_stack([t * (1 - t) ** 2, t**2 * (1 - t)])
    cubic = chord + bends @ np.linalg.lstsq(bends, points - chord)[0]
    return cubic if np.hypot(*(cubic - points).T).max() < tolerance else line
