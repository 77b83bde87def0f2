"""The neck's opening: the photo's own neckline where it shows, and the regressed one where it is hidden."""

import cv2
import numpy as np

from muslin.garment.segment.close_up import CloseUp
from muslin.garment.segment.morphology import joined
from muslin.garment.texture.page import Page
from muslin.garment.texture.sample import warped
from muslin.garment.warp.masks import Region
from muslin.garment.warp.panels import Pattern

# As shares of the page's height: how far the true neckline may lie from the regressed one, how much it is
# smoothed, and the width of the band along the back of the neck.
_REACH, _SMOOTHING, _BAND = 0.035, 0.004, 0.018
_IS_OPEN = np.zeros(256, np.float32)
_IS_OPEN[[Region.SKIN, Region.OTHER_CLOTHES, Region.BACKGROUND]], _IS_OPEN[Region.GARMENT] = 1, -1


def neck_opening(pattern: Pattern, page: Page, seen: CloseUp) -> np.ndarray:
    """A smooth map over the page: positive where the inside of the back shows, and negative elsewhere."""
    if pattern.opening is None:
        return np.full(page.size[::-1], -1, np.float32)
    height = page.size[1]
    regressed = (page.coverage([pattern.opening]) > 127).view(np.uint8)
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
    behind = (np.arange(height)[:, None] < top) | (from_edge < _BAND * height * 0.6)
    field = np.where(behind, (depth / 2).clip(-1, 1), (depth / (_REACH * height)).clip(-2, 2) + evidence)
    field = cv2.GaussianBlur(field.clip(-1, 1).astype(np.float32), (0, 0), _SMOOTHING * height + 0.5)
    # Only what joins the regressed opening is part of it.
    return np.where(joined(field > 0, regressed > 0) | (field < 0), field, -0.2).astype(np.float32)


def neckband(
    picture: np.ndarray, known: np.ndarray, opening: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Where the hidden part of a neckband lies, from 0 to 1, and its colour.

    None unless it is of one colour.
    """
    distance = cv2.distanceTransform((opening <= 0).view(np.uint8), cv2.DIST_L2, 3)
    band = (distance > 0) & (distance < 0.6 * _BAND * len(picture))
    colours = picture[band & known]
    if len(colours) < 0.1 * band.sum() + 1:
        return None
    colour = np.median(colours, axis=0)
    if np.median(abs(colours - colour).max(axis=1)) > 25:
        return None
    above = np.arange(len(picture))[:, None] < np.where(
        (opening > 0).any(axis=0), (opening > 0).argmax(axis=0) + 2, 0
    )
    hidden = (distance < np.where(above, 1.5, 1) * _BAND * len(picture)) & ~known
    return cv2.blur(hidden.astype(np.float32), (3, 3)), colour
