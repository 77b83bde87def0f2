"""Find the round shapes in any picture: a silhouette or a cut-out by its tones, and a photo in two ways."""

from dataclasses import replace

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.contours import trace_edges
from muslin.drape.outline.segment import segment
from muslin.drape.outline.shape import CUT_OFF, Shape, drape_among
from muslin.drape.outline.threshold import trace_two_tones
from muslin.errors import MuslinError
from muslin.pictures import fit_within, read_rgb

_SIDE = 1024
# Two outlines confirm each other if they differ by less than this share of their area, or than the doubt.
_AGREEING = 0.005
# A shadow or a ruler adds area on one side, and faint or printed cloth adds it all round. This bounds the
# first harmonic of what is added, over its sum.
_ALL_ROUND = 0.5
# The segmenter misses less than this share of the area, or this many times what it doubts. More is a shadow,
# a mat or a stage.
_MOST_MISSED, _MOST_IN_DOUBTS = 0.02, 8
# The share of the area that a segmenter doubts when it is unsure.
_UNSURE = 0.02


def trace(pixels: np.ndarray) -> list[Shape]:
    """The shapes that lie within one another, outermost first, from a picture in its own kind."""
    small = fit_within(pixels, (_SIDE, _SIDE)) if max(pixels.shape[:2]) > _SIDE else pixels
    has_alpha = small.ndim == 3 and small.shape[2] == 4
    shapes = _trace_transparent(small) if has_alpha else _trace_opaque(small)
    return shapes if small is pixels else [shape.resized(small.shape, pixels.shape) for shape in shapes]


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Grey or RGB, with deeper values stretched over the range."""
    if pixels.dtype != np.uint8:
        pixels = cv2.normalize(np.nan_to_num(pixels), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return read_rgb(pixels) if pixels.ndim == 3 and pixels.shape[2] == 4 else pixels


def _trace_transparent(pixels: np.ndarray) -> list[Shape]:
    alpha = np.ascontiguousarray(pixels[..., 3])
    # Transparency may be the silhouette itself, or only the margin of a page that shows one.
    if 0.01 < np.mean(alpha > alpha.max() / 2) < 0.99:
        shapes = _trace_opaque(alpha)
        if not shapes[0].is_rectangle:
            return shapes
    return _trace_opaque(pixels)


def _trace_opaque(pixels: np.ndarray) -> list[Shape]:
    pixels = eight_bit(pixels)
    if min(pixels.shape[:2]) < 16:
        raise MuslinError("the picture is too small to show a drape. Use one of at least 64 pixels a side.")
    plain, cut_off = trace_two_tones(pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    if any(shape.is_wavy for shape in plain):
        return plain
    if cut_off:
        raise MuslinError(CUT_OFF)
    # A circle may be no more than a dark disk on pale cloth, and so a closer look is due.
    if plain:
        shapes, _ = trace_edges(pixels)
        if not shapes or polygon.area(shapes[0].outline) < 1.05 * polygon.area(plain[0].outline):
            return plain
    return _trace_photo(pixels)


def _trace_photo(pixels: np.ndarray) -> list[Shape]:
    """The segmenter tells cloth from shadows and clutter, and the edges find faint cloth that it misses."""
    shapes, cut_off = trace_edges(pixels)
    place = drape_among(shapes)
    by_edges = shapes[place] if shapes and not cut_off else None
    try:
        cloth = segment(read_rgb(pixels))
    except MuslinError as error:
        if by_edges is None or (str(error) == CUT_OFF and not by_edges.is_wavy):
            raise MuslinError(CUT_OFF if cut_off else str(error)) from None
        return [replace(shape, doubt=1.0) for shape in shapes]
    if by_edges is None:
        # Edges that show a disk within an open hem are believed over a segmenter that is unsure.
        if cut_off and (cloth.is_circle or (shapes and (cloth.doubt or 0) > _UNSURE)):
            raise MuslinError(CUT_OFF)
        return [cloth]
    middle = polygon.centroid(cloth.outline)
    # The area that the edges add along each ray, as a share of the cloth's.
    added = (polygon.radii(by_edges.outline - middle, 360) ** 2 - cloth.reach**2) / np.sum(cloth.reach**2)
    if (apart := float(np.abs(added).sum())) < max(_AGREEING, cloth.doubt or 0):
        return [replace(shape, doubt=apart) for shape in shapes]
    total, one_sided = float(added.sum()), float(abs(np.fft.rfft(added)[1]))
    if by_edges.is_wavy and one_sided < _ALL_ROUND * total:
        if cloth.is_circle:  # The segmenter saw only the disk.
            return [replace(shape, doubt=one_sided) for shape in shapes]
        if total < max(_MOST_MISSED, _MOST_IN_DOUBTS * (cloth.doubt or 0)):
            return [replace(shape, doubt=total) for shape in shapes]
    return [cloth]
