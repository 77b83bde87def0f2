"""Where a flat garment lies on a page: the one conversion between the flat frame and a page's pixels."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from muslin.garment.networks import DRAFT
from muslin.garment.warp.panels import Panel
from muslin.pictures import resize

_SUBPIXEL_BITS = 4
# The warp is smooth, so it is worked out on a grid with this many cells across the page.
_WARP_CELLS = 40
_DRAFT_SHARE = 0.93

Placed = tuple[tuple[slice, slice], np.ndarray, np.ndarray]
"""A panel's box on the page and, within it, each pixel's source in the photo and its cover by the panel."""


@dataclass(frozen=True)
class Page:
    size: tuple[int, int]
    scale: float
    """The page's pixels to one unit of the flat frame."""
    centre: np.ndarray
    """The flat point that lies in the middle of the page."""
    _placed: dict[Panel, Placed] = field(default_factory=dict)

    @classmethod
    def for_draft(cls, outlines: list[np.ndarray]) -> Page:
        points = np.vstack(outlines)
        low, high = points.min(axis=0), points.max(axis=0)
        return cls(DRAFT, _DRAFT_SHARE * float((DRAFT / (high - low).clip(1e-3)).min()), (low + high) / 2)

    def enlarged(self, factor: float) -> Page:
        """The same layout on a page about `factor` times as large."""
        quarter = max(round(self.size[1] * factor / 4), 2)
        return Page((3 * quarter, 4 * quarter), self.scale * 4 * quarter / self.size[1], self.centre)

    @property
    def bleed(self) -> int:
        """How far a panel's cloth runs on past its outline, so that a narrow trim keeps its colour."""
        return self.size[1] // 100 + 1

    def to_page(self, flat_points: np.ndarray) -> np.ndarray:
        return (flat_points - self.centre) * self.scale + np.subtract(self.size, 1) / 2

    def to_flat(self, page_points: np.ndarray) -> np.ndarray:
        return (page_points - np.subtract(self.size, 1) / 2) / self.scale + self.centre

    def coverage(self, outlines: list[np.ndarray]) -> np.ndarray:
        """From 0 to 255: how much of each pixel those flat outlines cover."""
        # OpenCV's own smoothing fattens a shape and leaves its edge ragged.
        double = Page((2 * self.size[0], 2 * self.size[1]), 2 * self.scale, self.centre)
        mask = np.zeros(double.size[::-1], np.uint8)
        for outline in outlines:
            corners = (double.to_page(outline) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
            cv2.fillPoly(mask, [corners], 255, cv2.LINE_8, _SUBPIXEL_BITS)
        return resize(mask, self.size)

    def placed(self, panel: Panel) -> Placed:
        if panel not in self._placed:
            self._placed[panel] = self._place(panel)
        return self._placed[panel]

    def _place(self, panel: Panel) -> Placed:
        outline = self.to_page(panel.outline)
        start = (outline.min(axis=0) - self.bleed).astype(int).clip(0, np.subtract(self.size, 1))
        end = (outline.max(axis=0) + self.bleed + 2).astype(int).clip(start + 1, self.size)
        extent, step = end - start, max(2, self.size[0] // _WARP_CELLS)
        # The grid reaches one cell past the box.
        across, down = (start[i] + (np.arange(-1, extent[i] // step + 2) + 0.5) * step - 0.5 for i in (0, 1))
        grid = np.dstack(np.meshgrid(across, down))
        coarse = panel.to_photo(self.to_flat(grid.reshape(-1, 2))).reshape(grid.shape)
        sources = cv2.resize(coarse.astype(np.float32), None, fx=step, fy=step)[
            step : step + extent[1], step : step + extent[0]
        ]
        corners = ((outline - start) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
        covered = cv2.fillPoly(np.zeros(extent[::-1], np.uint8), [corners], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
        return (slice(start[1], end[1]), slice(start[0], end[0])), sources, covered
