"""Pick the round shapes out of a mask's contours."""

from collections.abc import Sequence

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.shape import SMALLEST_AREA_PX, Limits, Shape, is_round, on_edge

# A disk covers a quarter of a 360 mm specimen; anything much smaller inside a shape is a print or a pin.
_NESTED_SHARE = 0.15


def sort_out(
    contours: Sequence[np.ndarray], shape: tuple[int, ...], limits: Limits
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The round contours, rid of threads; and those that run off the picture."""
    round_ones, open_ones = [], []
    for contour in sorted(contours, key=len, reverse=True)[:12]:
        _, _, width, height = cv2.boundingRect(contour)
        if width * height < max(SMALLEST_AREA_PX, limits.least_share * shape[0] * shape[1]):
            continue
        body = _trimmed(contour, shape, limits.trim * np.sqrt(cv2.contourArea(contour) / np.pi))
        if body is not None and not on_edge(body, shape).size and is_round(body, limits):
            round_ones.append(body)
        elif on_edge(contour[:, 0], shape).size:
            open_ones.append(contour[:, 0].astype(float))
    return round_ones, open_ones


def _trimmed(contour: np.ndarray, shape: tuple[int, ...], radius: float) -> np.ndarray | None:
    filled = cv2.drawContours(np.zeros(shape, np.uint8), [contour], 0, 1, cv2.FILLED)
    if radius >= 1:
        filled = grown(1 - grown(1 - filled, radius), radius)
    parts = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    body = max(parts, key=cv2.contourArea, default=None)
    return None if body is None or cv2.contourArea(body) < SMALLEST_AREA_PX else body[:, 0].astype(float)


def grown(mask: np.ndarray, radius: float) -> np.ndarray:
    """A mask of 0 and 1, dilated by a disk of that radius in pixels."""
    if radius < 6:
        return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2))
    return (cv2.distanceTransform(1 - mask, cv2.DIST_L2, 5) <= radius).view(np.uint8)


def is_cut_off(shapes: list[Shape], open_ones: list[np.ndarray], size: tuple[int, ...]) -> bool:
    """Whether an outline that runs off the picture is the hem, and the shapes only a disk or a print."""
    for outline in open_ones:
        hull = cv2.convexHull(outline.astype(np.float32))
        area = cv2.contourArea(hull)
        if not shapes:
            if area > 0.03 * size[0] * size[1]:
                return True
        elif cv2.pointPolygonTest(hull, tuple(polygon.centroid(shapes[0].outline)), False) > 0:
            share = polygon.area(shapes[0].outline) / area
            is_page = area > 0.97 * np.prod(cv2.minAreaRect(hull)[1])
            if not is_page and (
                share < _NESTED_SHARE or (share < 0.9 and not any(s.is_wavy for s in shapes))
            ):
                return True
    return False


def nested(shapes: list[Shape]) -> list[Shape]:
    """The largest shape, then the largest inside that, and so on."""
    chain: list[Shape] = []
    for shape in sorted(shapes, key=lambda shape: -polygon.area(shape.outline)):
        if chain:
            last = chain[-1].outline
            inside = (
                cv2.pointPolygonTest(last.astype(np.float32), tuple(polygon.centroid(shape.outline)), False)
                > 0
            )
            if not inside or not _NESTED_SHARE < polygon.area(shape.outline) / polygon.area(last) < 0.97:
                continue
        chain.append(shape)
    return chain
