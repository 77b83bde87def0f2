"""Trace a photo by its outermost closed edges.

On a plain ground this is exact, however faint or printed the cloth. It takes in hard shadows and clutter.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.edges import snap_to_outermost
from muslin.drape.outline.hem import follow_hem
from muslin.drape.outline.regions import grown, is_cut_off, nested, sort_out
from muslin.drape.outline.shape import Limits, Shape, is_round, on_edge
from muslin.pictures import fit_within

# Coarser copies average out more noise and make a soft edge sharp.
_PHOTO_SIDES = (640, 320, 160)
# A photo has more than a silhouette that might be mistaken for a drape.
_PHOTO = Limits(least_share=0.02, trim=0.04, most_hidden=0.06, most_ragged=0.1)
_LEAST_CONTRAST = 3


def trace_edges(pixels: np.ndarray) -> tuple[list[Shape], bool]:
    """The nested shapes of an 8-bit photo, outermost first, and whether its fabric is cut off."""
    regular: list[Shape] = []
    cut_off = False
    for small, edges, floor in _edge_maps(pixels):
        contours, tree = cv2.findContours(edges, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        outer = [contour for i, contour in enumerate(contours) if tree[0, i, 3] < 0]
        rough, open_ones = sort_out(outer, edges.shape, _PHOTO)
        if any(_leads_off(outline, outer, edges.shape) for outline in rough):
            cut_off = True
            continue
        shapes = []
        for outline in rough:
            shape = Shape(snap_to_outermost(small, outline, inward_px=7, floor=floor, share=0.12))
            if shape.is_wavy:
                shape = Shape(snap_to_outermost(small, follow_hem(small, outline), floor=floor, share=0.5))
            if is_round(shape.outline, _PHOTO) and (not shape.is_wavy or _stands_out(small, shape.outline)):
                shapes.append(shape.resized(small.shape, pixels.shape))
        shapes = nested(shapes)
        hems = [(contour + 0.5) * pixels.shape[0] / small.shape[0] for contour in open_ones]
        if is_cut_off(shapes, hems, pixels.shape):
            cut_off = True
        elif any(shape.is_wavy for shape in shapes):
            return shapes, False
        elif shapes and (
            not regular or polygon.area(shapes[0].outline) > 1.2 * polygon.area(regular[0].outline)
        ):
            regular = shapes
    return regular, cut_off


def _edge_maps(pixels: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Ever coarser copies of the picture, each with a mask of edges and the weakest slope that counts."""
    longest = max(pixels.shape[:2])
    for side in sorted({min(side, longest) for side in _PHOTO_SIDES}, reverse=True):
        small = fit_within(pixels, (side, side))
        fine = _slope(small.astype(np.float32), 1.2)
        # Uneven light and soft shadows slope too, but an edge is a narrow ridge of slope.
        sharp = cv2.morphologyEx(fine, cv2.MORPH_TOPHAT, np.ones((9, 9), np.uint8))
        noise = float(np.quantile(fine[::3, ::3], 0.3))
        for floor in max(3 * noise, 0.6) * np.array([1, 2.5, 6]):
            edges = _without_specks((sharp > floor).view(np.uint8), side / 25)
            # Wider gaps need bridging where a print has the tone of the ground.
            for gap in (0.006, 0.02, 0.045):
                yield small, _closed(edges, max(1.0, gap * side)), float(floor)


def _slope(values: np.ndarray, sigma: float) -> np.ndarray:
    """Grey levels a pixel, in the steepest channel."""
    blurred = cv2.GaussianBlur(values, (0, 0), sigma)
    dx, dy = (cv2.Sobel(blurred, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return np.maximum.reduce(cv2.split(np.sqrt(dx * dx + dy * dy)))


def _without_specks(mask: np.ndarray, side_px: float) -> np.ndarray:
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    kept = np.maximum(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) > side_px
    kept[0] = False
    return kept.view(np.uint8)[np.asarray(labels, np.int32)]


def _closed(mask: np.ndarray, radius: float) -> np.ndarray:
    # On a larger page, so that a shape near the picture's edge is not joined to it.
    pad = int(radius) + 2
    page = cv2.copyMakeBorder(mask, pad, pad, pad, pad, cv2.BORDER_CONSTANT)
    wider = grown(page, radius)
    if radius < 6:
        return np.ascontiguousarray(1 - grown(1 - wider, radius - 1)[pad:-pad, pad:-pad])
    return np.ascontiguousarray(1 - grown(1 - wider, radius)[pad:-pad, pad:-pad])


def _leads_off(body: np.ndarray, contours: Sequence[np.ndarray], shape: tuple[int, ...]) -> bool:
    """Whether edges run from a round body to the picture's edge close by, as those of a cut-off fold do."""
    middle = polygon.centroid(body)
    reach = np.hypot(*(body - middle).T).max()
    own = (contour[:, 0] for contour in contours if cv2.pointPolygonTest(contour, tuple(middle), False) > 0)
    return any((np.hypot(*(on_edge(points, shape) - middle).T) < 1.25 * reach).any() for points in own)


def _stands_out(pixels: np.ndarray, outline: np.ndarray) -> bool:
    """Whether the outline is a much steeper edge than most of the ground around it has."""
    slope, middle = _slope(pixels.astype(np.float32), 1.2), polygon.centroid(outline)
    rings = middle + np.multiply.outer((1, 1.08, 1.12, 1.16, 1.2), outline - middle)
    x, y = np.rint(rings).astype(int).transpose(2, 0, 1)
    hem, *ground = slope[y.clip(0, len(slope) - 1), x.clip(0, slope.shape[1] - 1)]
    return bool(np.quantile(hem, 0.6) > _LEAST_CONTRAST * np.quantile(ground, 0.7))
