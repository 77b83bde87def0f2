"""Trace the round shapes in a picture, to a fraction of a pixel: a drape, and perhaps its disk or its stage.

A picture of two tones is cut at the middle one. In a photo neither the light nor the fabric has one
tone, so shapes are found by their edges. Either way the outline then moves on to the steepest slope.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.hem import follow_hem
from muslin.errors import MuslinError
from muslin.pictures import fit_within, read_rgb

CUT_OFF = "the fabric touches the picture's edge, so its area is unknown. Step back and retake it."
NO_DRAPE = "no drape stands out in it. Show the whole specimen from above, on a plain ground of another tone."

_TWO_TONE_SIDE = 1024
# Coarser copies average out more noise and make a soft edge sharp.
_PHOTO_SIDES = (640, 320, 160)
_SMALLEST_AREA_PX = 150
# A disk covers a quarter of a 360 mm specimen; anything much smaller inside a shape is a print or a pin.
_NESTED_SHARE = 0.15
_MOST_PATCHES = 8
_LEAST_CONTRAST = 3


@dataclass(frozen=True)
class _Limits:
    """What counts as a round shape. A photo has more that might be mistaken for one."""

    least_share: float
    """Of the picture."""
    trim: float
    """Threads and cables thinner than this share of its radius are cut away."""
    most_hidden: float
    """The gaps behind leaning folds, as a share of its area."""
    most_ragged: float
    """The share of its length that lies in fine wrinkles."""


_SILHOUETTE = _Limits(least_share=0.002, trim=0.012, most_hidden=0.3, most_ragged=0.2)
_PHOTO = _Limits(least_share=0.02, trim=0.04, most_hidden=0.06, most_ragged=0.1)


@dataclass(frozen=True)
class Shape:
    outline: np.ndarray
    is_circle: bool
    is_rectangle: bool
    in_photo: bool = False

    @property
    def is_wavy(self) -> bool:
        return not (self.is_circle or self.is_rectangle)


def trace(pixels: np.ndarray) -> list[Shape]:
    """The shapes that lie within one another, outermost first, from a picture in its own kind."""
    height, width = pixels.shape[:2]
    if max(width, height) > _TWO_TONE_SIDE:
        pixels = fit_within(pixels, (_TWO_TONE_SIDE, _TWO_TONE_SIDE))
    shapes = (
        _trace_transparent(pixels) if pixels.ndim == 3 and pixels.shape[2] == 4 else _trace_opaque(pixels)
    )
    return [_rescaled(shape, pixels.shape, (height, width)) for shape in shapes]


def _trace_transparent(pixels: np.ndarray) -> list[Shape]:
    alpha = np.ascontiguousarray(pixels[..., 3])
    # Transparency may be the silhouette itself, or only the margin of a page that shows one.
    if 0.01 < np.mean(alpha > alpha.max() / 2) < 0.99:
        shapes = _trace_opaque(alpha)
        if not shapes[0].is_rectangle:
            return shapes
    return _trace_opaque(pixels)


def _trace_opaque(pixels: np.ndarray) -> list[Shape]:
    if pixels.dtype != np.uint8:
        pixels = cv2.normalize(np.nan_to_num(pixels), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    if pixels.ndim == 3 and pixels.shape[2] == 4:
        pixels = read_rgb(pixels)
    if min(pixels.shape[:2]) < 16:
        raise MuslinError("the picture is too small to show a drape. Use one of at least 64 pixels a side.")
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    plain, cut_off = _trace_two_tones(grey)
    if any(shape.is_wavy for shape in plain):
        return plain
    # A circle may be no more than a dark disk on pale cloth, and so a closer look is due.
    if not cut_off:
        shapes, cut_off = _trace_photo(pixels)
        shapes = [replace(shape, in_photo=True) for shape in shapes]
        if plain and (not shapes or polygon.area(shapes[0].outline) < 1.05 * polygon.area(plain[0].outline)):
            shapes = plain
        if shapes and not cut_off:
            return shapes
    raise MuslinError(CUT_OFF if cut_off else NO_DRAPE)


def _trace_two_tones(grey: np.ndarray) -> tuple[list[Shape], bool]:
    """The shapes of a silhouette, and whether its fabric is cut off; nothing for any other picture."""
    calm = cv2.medianBlur(grey, 3)
    counts = cv2.calcHist([calm], [0], None, [256], [0, 256]).ravel()
    cut = int(cv2.threshold(calm, 0, 255, cv2.THRESH_OTSU)[0]) + 1
    if not counts[:cut].any() or not counts[cut:].any():
        return [], False
    dark, light = int(counts[:cut].argmax()), cut + int(counts[cut:].argmax())
    mask = (calm > (dark + light) / 2).view(np.uint8)
    margin = (light - dark) / 8
    stray = (np.abs(np.arange(256) - dark) > margin) & (np.abs(np.arange(256) - light) > margin)
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    if np.count_nonzero(cv2.LUT(calm, stray.view(np.uint8)) > rim) > 0.01 * min(
        counts[:cut].sum(), counts[cut:].sum()
    ):
        return [], False
    if np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.5:
        mask = 1 - mask
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    # Two tones in many patches are a print, whose gaps at the hem are cloth too.
    if sum(cv2.contourArea(contour) > 0.0005 * mask.size for contour in contours) > _MOST_PATCHES:
        return [], False
    rough, open_ones = _sort_out(contours, mask.shape, _SILHOUETTE)
    shapes = _nested([_shape(_snapped(grey, outline, 2, 2, 0, 0.6)) for outline in rough])
    return shapes, _is_cut_off(shapes, open_ones, mask.shape)


def _trace_photo(pixels: np.ndarray) -> tuple[list[Shape], bool]:
    regular: list[Shape] = []
    cut_off = False
    for small, edges, floor in _edge_maps(pixels):
        contours, tree = cv2.findContours(edges, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        outer = [contour for i, contour in enumerate(contours) if tree[0, i, 3] < 0]
        rough, open_ones = _sort_out(outer, edges.shape, _PHOTO)
        if any(_leads_off(outline, outer, edges.shape) for outline in rough):
            cut_off = True
            continue
        shapes = []
        for outline in rough:
            shape = _shape(_snapped(small, outline, 2, 7, floor, 0.12))
            if shape.is_wavy:
                shape = _shape(_snapped(small, follow_hem(small, outline), 2, 2, floor, 0.5))
            if _is_round(shape.outline, _PHOTO) and (not shape.is_wavy or _stands_out(small, shape.outline)):
                shapes.append(_rescaled(shape, small.shape, pixels.shape))
        shapes = _nested(shapes)
        hems = [(contour + 0.5) * pixels.shape[0] / small.shape[0] for contour in open_ones]
        if _is_cut_off(shapes, hems, pixels.shape):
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
    return np.maximum.reduce(cv2.split(cv2.magnitude(dx, dy)))


def _without_specks(mask: np.ndarray, side_px: float) -> np.ndarray:
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    kept = np.maximum(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) > side_px
    kept[0] = False
    return kept.view(np.uint8)[np.asarray(labels, np.int32)]


def _grown(mask: np.ndarray, radius: float) -> np.ndarray:
    if radius < 6:
        return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2))
    return (cv2.distanceTransform(1 - mask, cv2.DIST_L2, 5) <= radius).view(np.uint8)


def _closed(mask: np.ndarray, radius: float) -> np.ndarray:
    # On a larger page, so that a shape near the picture's edge is not joined to it.
    pad = int(radius) + 2
    page = cv2.copyMakeBorder(mask, pad, pad, pad, pad, cv2.BORDER_CONSTANT)
    grown = _grown(page, radius)
    if radius < 6:
        return np.ascontiguousarray(1 - _grown(1 - grown, radius - 1)[pad:-pad, pad:-pad])
    return np.ascontiguousarray(1 - _grown(1 - grown, radius)[pad:-pad, pad:-pad])


def _sort_out(
    contours: Sequence[np.ndarray], shape: tuple[int, ...], limits: _Limits
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The round contours, rid of threads; and those that run off the picture."""
    round_ones, open_ones = [], []
    for contour in sorted(contours, key=len, reverse=True)[:12]:
        _, _, width, height = cv2.boundingRect(contour)
        if width * height < max(_SMALLEST_AREA_PX, limits.least_share * shape[0] * shape[1]):
            continue
        body = _trimmed(contour, shape, limits.trim * np.sqrt(cv2.contourArea(contour) / np.pi))
        if body is not None and not _on_edge(body, shape).size and _is_round(body, limits):
            round_ones.append(body)
        elif _on_edge(contour[:, 0], shape).size:
            open_ones.append(contour[:, 0].astype(float))
    return round_ones, open_ones


def _trimmed(contour: np.ndarray, shape: tuple[int, ...], radius: float) -> np.ndarray | None:
    filled = cv2.drawContours(np.zeros(shape, np.uint8), [contour], 0, 1, cv2.FILLED)
    if radius >= 1:
        filled = _grown(1 - _grown(1 - filled, radius), radius)
    parts = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    body = max(parts, key=cv2.contourArea, default=None)
    return None if body is None or cv2.contourArea(body) < _SMALLEST_AREA_PX else body[:, 0].astype(float)


def _on_edge(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Those of the points that lie on the picture's edge."""
    return points[((points < 0.5) | (points > (shape[1] - 1.5, shape[0] - 1.5))).any(axis=1)]


def _leads_off(body: np.ndarray, contours: Sequence[np.ndarray], shape: tuple[int, ...]) -> bool:
    """Whether edges run from a round body to the picture's edge close by, as those of a cut-off fold do."""
    middle = polygon.centroid(body)
    reach = np.hypot(*(body - middle).T).max()
    own = (contour[:, 0] for contour in contours if cv2.pointPolygonTest(contour, tuple(middle), False) > 0)
    return any((np.hypot(*(_on_edge(points, shape) - middle).T) < 1.25 * reach).any() for points in own)


def _is_round(outline: np.ndarray, limits: _Limits) -> bool:
    """Whether it could be cloth around a disk: seen whole from its middle, and not ragged."""
    area = polygon.area(outline)
    if area < _SMALLEST_AREA_PX:
        return False
    reach = polygon.radii(outline - polygon.centroid(outline), 180)
    if reach.min() < 0.25 * reach.max() or np.pi * np.mean(reach**2) > (1 + limits.most_hidden) * area:
        return False
    even = polygon.resampled(outline, 1)
    fine, broad = (polygon.smoothed(even, sigma) for sigma in (1.5, max(1.5, 0.035 * reach.mean())))
    return polygon.perimeter(fine) < (1 + limits.most_ragged) * polygon.perimeter(broad)


def _stands_out(pixels: np.ndarray, outline: np.ndarray) -> bool:
    """Whether the outline is a much steeper edge than most of the ground around it has."""
    slope, middle = _slope(pixels.astype(np.float32), 1.2), polygon.centroid(outline)
    rings = middle + np.multiply.outer((1, 1.08, 1.12, 1.16, 1.2), outline - middle)
    x, y = np.rint(rings).astype(int).transpose(2, 0, 1)
    hem, *ground = slope[y.clip(0, len(slope) - 1), x.clip(0, slope.shape[1] - 1)]
    return bool(np.quantile(hem, 0.6) > _LEAST_CONTRAST * np.quantile(ground, 0.7))


def _is_cut_off(shapes: list[Shape], open_ones: list[np.ndarray], size: tuple[int, ...]) -> bool:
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


def _snapped(
    pixels: np.ndarray, outline: np.ndarray, outward: int, inward: int, floor: float, share: float
) -> np.ndarray:
    """Each point moved along its normal to the outermost peak of slope, and dropped if there is none.

    A peak counts if it is above `floor`, and above `share` of the steepest one on that normal.
    """
    points = polygon.smoothed(polygon.resampled(outline, 1), 1.5)
    tangents = np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0)
    normals = tangents[:, ::-1] * (1, -1) * np.sign(polygon.signed_area(points))
    normals /= np.maximum(np.hypot(*normals.T), 1e-9)[:, None]
    step, spare = 0.5, 5
    offsets = np.arange(outward + spare * step, -inward - (spare + 0.5) * step, -step)
    x, y = ((points[:, i, None] + normals[:, i, None] * offsets).astype(np.float32) for i in (0, 1))
    profiles = cv2.remap(pixels.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    profiles = cv2.GaussianBlur(polygon.smoothed(profiles, 1), (9, 1), 0.7 / step)
    slopes = np.abs(profiles[:, 2:] - profiles[:, :-2]) / (2 * step)
    slopes = np.maximum.reduce(cv2.split(slopes))[:, spare - 2 : 2 - spare]
    before, middle, after = slopes[:, :-2], slopes[:, 1:-1], slopes[:, 2:]
    peaks = (
        (middle > before)
        & (middle >= after)
        & (middle > np.maximum(floor, share * middle.max(axis=1))[:, None])
    )
    rows = np.flatnonzero(peaks.any(axis=1))
    if len(rows) < 16:
        return points
    columns = peaks[rows].argmax(axis=1)
    a, b, c = (values[rows, columns] for values in (before, middle, after))
    moves = offsets[spare + columns] - step * (a - c) / (2 * (a - 2 * b + c))
    # A speck or a line of print pulls a few neighbours away from the rest.
    usual = np.median([np.roll(moves, shift) for shift in range(-5, 6)], axis=0)
    moved = (points[rows] + normals[rows] * moves[:, None])[np.abs(moves - usual) < 1]
    return polygon.resampled(moved, 1) if len(moved) >= 16 else points


def _shape(outline: np.ndarray) -> Shape:
    reach = polygon.radii(outline - polygon.centroid(outline), 90)
    box = cv2.minAreaRect(outline.astype(np.float32))[1]
    is_circle = reach.std() < 0.004 * reach.mean() + 0.1
    return Shape(outline, bool(is_circle), polygon.area(outline) > 0.97 * box[0] * box[1])


def _nested(shapes: list[Shape]) -> list[Shape]:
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


def _rescaled(shape: Shape, old: tuple[int, ...], new: tuple[int, ...]) -> Shape:
    factors = np.array([new[1] / old[1], new[0] / old[0]])
    return replace(shape, outline=(shape.outline + 0.5) * factors - 0.5)
