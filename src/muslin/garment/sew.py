"""Lay a cut garment on a page, with the photo's own pixels in each panel."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from muslin.errors import MuslinError
from muslin.garment.body import looked_up
from muslin.garment.edges import purely_cloth
from muslin.garment.mend import Mending, plan_mending
from muslin.garment.panels import Cut, Panel
from muslin.garment.parse import CANVAS, Parse
from muslin.garment.stages import VIEW
from muslin.pictures import resize

_SUBPIXEL_BITS = 4
_WARP_STEP = 4


@dataclass(frozen=True)
class Layout:
    """Where a cut lies on a page of any size in the view's proportions."""

    scale: float
    shift: np.ndarray
    """With `scale`, takes trunk lengths to the pixels of a page of size VIEW."""

    def to_page(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return (points * self.scale + self.shift + 0.5) * np.divide(size, VIEW) - 0.5

    def from_page(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return ((points + 0.5) * np.divide(VIEW, size) - 0.5 - self.shift) / self.scale

    def polygon(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return (self.to_page(points, size) * 2**_SUBPIXEL_BITS).round().astype(np.int32)

    def shapes(self, outlines: list[np.ndarray], size: tuple[int, int]) -> np.ndarray:
        """The coverage of those outlines, from 0 to 255."""
        # OpenCV's own smoothing fattens a shape and leaves its edge ragged.
        double = (2 * size[0], 2 * size[1])
        mask = np.zeros(double[::-1], np.uint8)
        for outline in outlines:
            cv2.fillPoly(mask, [self.polygon(outline, double)], 255, cv2.LINE_8, _SUBPIXEL_BITS)
        return resize(mask, size)

    def lines(self, lines: tuple[np.ndarray, ...], size: tuple[int, int]) -> np.ndarray:
        drawn = [self.polygon(line, size) for line in lines]
        mask = np.zeros(size[::-1], np.uint8)
        return cv2.polylines(mask, drawn, False, 255, max(1, size[1] // 700), cv2.LINE_AA, _SUBPIXEL_BITS)


@dataclass(frozen=True)
class Draft:
    """The garment at size VIEW, before it is finished."""

    picture: np.ndarray
    alpha: np.ndarray
    seen: np.ndarray
    inside: np.ndarray
    """The coverage of the inside of the back."""
    seams: np.ndarray
    mending: Mending

    @property
    def paleness(self) -> float:
        """From 0 for black cloth to 1 for white."""
        return float(np.mean(cv2.mean(self.picture, self.alpha)[:3])) / 255

    @property
    def guides(self) -> np.ndarray:
        """The finisher's input."""
        return np.dstack([self.picture, self.alpha, self.seen * np.uint8(255), self.inside, self.seams])


def draft(parse: Parse, cut: Cut, layout: Layout) -> Draft:
    alpha = layout.shapes([panel.outline for panel in cut.panels], VIEW)
    picture, seen = np.zeros((VIEW[1], VIEW[0], 3), np.uint8), np.zeros(VIEW[::-1], np.uint8)
    pure = purely_cloth(parse.picture, np.any([panel.usable for panel in cut.panels], axis=0))
    inside = cv2.min(inside_of(cut, layout, VIEW), alpha)
    for panel in cut.layers:
        box, places, mask = _placed(panel, layout, VIEW)
        cv2.copyTo(_sampled(parse.picture, places), mask, picture[box])
        shown = looked_up(panel.usable & pure, places)
        # The opening shows skin, so only what wholly covers it counts there.
        shown &= (
            cv2.erode(mask, np.ones((3, 1), np.uint8)) == 255
            if panel is cut.back_collar
            else (inside[box] == 0)
        )
        cv2.copyTo(shown, mask, seen[box])
    known = seen > 0
    if not known.any():
        raise MuslinError("too little of the garment is in view. Use a photo that shows its front.")
    mending = plan_mending(picture, known, cv2.dilate(alpha, np.ones((5, 5), np.uint8)) > 0, cut.tailored)
    seams = layout.lines((*cut.seams, *(panel.outline for panel in cut.layers[1:])), VIEW)
    return Draft(mending.apply(picture), alpha, known & (alpha > 0) & (inside < 128), inside, seams, mending)


def sew(
    photo: np.ndarray, parse: Parse, cut: Cut, layout: Layout, drafted: Draft, size: tuple[int, int]
) -> np.ndarray:
    """The draft's picture again, at any size, sampled from the photo at its full resolution."""
    corners = parse.window.to_photo(np.array([(-0.5, -0.5), np.subtract(CANVAS, 0.5)]), CANVAS)
    (left, top), (right, bottom) = corners.round().astype(int).clip(0, photo.shape[1::-1])
    source = photo[top : bottom + 1, left : right + 1]
    # A photo much finer than the page is averaged down first, or its weave would alias.
    reach = cut.panels[0].worn_at(np.array([(0, 0.5), (0, 0.5 + VIEW[1] / layout.scale / size[1])]))
    coarseness = max(np.hypot(*(reach[1] - reach[0])) * parse.window.height / CANVAS[1] / 1.3, 1)
    shape = np.array(source.shape[1::-1])
    fine = (shape / coarseness).round().astype(int).clip(1)
    source = resize(source, (fine[0], fine[1]))
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    for panel in cut.layers:
        worn = (parse.window.to_photo(panel.worn, CANVAS) - (left, top) + 0.5) * (fine / shape) - 0.5
        box, places, mask = _placed(replace(panel, worn=worn), layout, size)
        cv2.copyTo(_sampled(source, places, cv2.INTER_CUBIC), mask, picture[box])
    return drafted.mending.apply(picture)


def inside_of(cut: Cut, layout: Layout, size: tuple[int, int]) -> np.ndarray:
    above = [] if cut.opening is None else [np.vstack([cut.opening, cut.opening[[-1, 0]] - (0, 1)])]
    return layout.shapes(above, size)


def _placed(
    panel: Panel, layout: Layout, size: tuple[int, int]
) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
    """The panel's box on the page, and within it each pixel's source and whether the panel covers it."""
    outline = layout.to_page(panel.outline, size)
    start = (outline.min(axis=0) - 2).astype(int).clip(0, np.subtract(size, 1))
    end = (outline.max(axis=0) + 3).astype(int).clip(start + 1, size)
    extent = end - start
    # The warp is smooth, so a coarse grid of it is enough. It reaches one cell past the box.
    step = max(2, round(_WARP_STEP * size[0] / VIEW[0]))
    across, down = (start[i] + (np.arange(-1, extent[i] // step + 2) + 0.5) * step - 0.5 for i in (0, 1))
    grid = np.dstack(np.meshgrid(across, down))
    coarse = panel.worn_at(layout.from_page(grid.reshape(-1, 2), size)).reshape(grid.shape).astype(np.float32)
    places = cv2.resize(coarse, None, fx=step, fy=step)[step : step + extent[1], step : step + extent[0]]
    box = (slice(start[1], end[1]), slice(start[0], end[0]))
    corners = layout.polygon(panel.outline, size) - (start << _SUBPIXEL_BITS)
    mask = cv2.fillPoly(np.zeros(extent[::-1], np.uint8), [corners], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    return box, places, mask


def _sampled(picture: np.ndarray, places: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(picture, places, None, interpolation, borderMode=cv2.BORDER_REPLICATE)
