"""Flat cloth as a cubic B-spline surface, so that a few control points bend smoothly.

A sheet runs outwards from a clamped edge to a free one. Its control points form a grid of
spokes x steps; the first two steps hold the clamped edge's place and slope, and never move.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.interpolate import BSpline

HELD_STEPS = 2
_GAUSS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)


@dataclass(frozen=True, eq=False)
class Axis:
    """Cubic splines on 0..1, cut into spans at `breaks`."""

    breaks: np.ndarray
    closed: bool = False

    @property
    def spans(self) -> int:
        return len(self.breaks) - 1

    @property
    def count(self) -> int:
        return self.spans if self.closed else self.spans + 3

    @cached_property
    def _splines(self) -> BSpline:
        if self.closed:
            knots = np.arange(-3, self.spans + 4) / self.spans
        else:
            knots = np.pad(self.breaks, 3, mode="edge")
        return BSpline(knots, np.eye(self.count)[np.arange(self.spans + 3) % self.count], 3)

    def basis(self, places: np.ndarray, derivative: int = 0) -> np.ndarray:
        """Each control point's weight at each place."""
        return self._splines(places, derivative)

    @property
    def anchors(self) -> np.ndarray:
        """The place that each control point stands for (Greville's abscissae)."""
        return np.convolve(self._splines.t[1:-1], np.ones(3) / 3, "valid")[: self.count]

    @property
    def gauss_places(self) -> np.ndarray:
        return self.breaks[:-1, None] + np.diff(self.breaks)[:, None] * _GAUSS

    @property
    def span_points(self) -> np.ndarray:
        """The four control points that shape each span."""
        return (np.arange(self.spans)[:, None] + np.arange(4)) % self.count

    def local_basis(self, places: np.ndarray, derivative: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The four control points that shape each place, and their weights."""
        points = self.span_points[np.searchsorted(self.breaks[1:-1], places, "right")]
        return points, np.take_along_axis(self.basis(places, derivative), points, -1)

    def gauss_basis(self, derivative: int) -> np.ndarray:
        return self.local_basis(self.gauss_places, derivative)[1]


class Sheet:
    """A flat sheet with its quadrature. The warp runs along x (u) and the weft along y (v)."""

    def __init__(self, across: Axis, outwards: Axis, flat_mm: np.ndarray) -> None:
        self.across, self.outwards = across, outwards
        self.flat_mm = np.pad(flat_mm, ((0, 0), (0, 0), (0, 1)))
        """Control points at rest: spokes x steps x 3."""
        self.cells = (
            across.span_points[:, None, :, None] * outwards.count + outwards.span_points[None, :, None, :]
        ).reshape(-1, 16)
        """The control points of each cell."""

        def weights(i: int, j: int) -> np.ndarray:
            return np.einsum("spa,tqb->stpqab", across.gauss_basis(i), outwards.gauss_basis(j)).reshape(
                -1, 4, 16
            )

        flat = flat_mm.reshape(-1, 2)[self.cells][:, None]
        first = np.stack([weights(1, 0), weights(0, 1)], 2)
        jacobian = first @ flat
        inverse = np.linalg.inv(jacobian)
        self.values = weights(0, 0)
        """cells x Gauss points x 16."""
        self.slopes = inverse @ first
        """Weights of d/du and d/dv: cells x Gauss points x 2 x 16."""
        second = np.stack([weights(2, 0), weights(1, 1), weights(1, 1), weights(0, 2)], 2)
        second = (second - second @ flat @ self.slopes).reshape(-1, 4, 2, 2, 16)
        self.bends = np.einsum("cgus,cgvt,cgsta->cguva", inverse, inverse, second, optimize=True)
        """Weights of the second derivatives: cells x Gauss points x 2 x 2 x 16."""
        cell_sizes = np.outer(np.diff(across.breaks), np.diff(outwards.breaks)).reshape(-1, 1)
        self.areas_mm2 = np.abs(np.linalg.det(jacobian)) * cell_sizes / 4

        # Numbering a closed sheet's spokes from both ends in turn keeps neighbours within a narrow band.
        spokes = np.arange(across.count)
        if across.closed:
            spokes = np.minimum(2 * spokes, 2 * (across.count - spokes) - 1)
        steps = np.arange(outwards.count) - HELD_STEPS
        self.rank = np.where(steps >= 0, spokes[:, None] * (steps[-1] + 1) + steps, -1).ravel()
        """Each control point's place among the unknowns, or -1 where it is held."""
        self.free = np.argsort(self.rank)[HELD_STEPS * across.count :]
        ranks = self.rank[self.cells]
        self.band = 3 * int((ranks.max(1) - np.where(ranks < 0, len(self.rank), ranks).min(1)).max() + 1)

    def surface(self, points: np.ndarray, across: np.ndarray, outwards: np.ndarray) -> np.ndarray:
        """The cloth at a grid of places: len(across) x len(outwards) x 3."""
        return _mixed(points, self.across.basis(across), self.outwards.basis(outwards))

    def fitted(self, other: Sheet, points: np.ndarray) -> np.ndarray:
        """This sheet's control points for the shape that another sheet has."""
        across, outwards = self.across.anchors % 1, self.outwards.anchors
        moved = other.surface(points - other.flat_mm, across, outwards)
        moved = _mixed(
            moved, np.linalg.inv(self.across.basis(across)), np.linalg.inv(self.outwards.basis(outwards))
        )
        moved[:, :HELD_STEPS] = 0
        return self.flat_mm + moved


def _mixed(points: np.ndarray, across: np.ndarray, outwards: np.ndarray) -> np.ndarray:
    return outwards @ np.tensordot(across, points, 1)


def _graded(spans: int) -> Axis:
    # Cloth turns over the edge within a few millimetres, so the spans are shortest there.
    return Axis(np.expm1(2.5 * np.linspace(0, 1, spans + 1)) / np.expm1(2.5))


@lru_cache(maxsize=8)
def ring_sheet(inner_mm: float, outer_mm: float, spokes: int, spans: int) -> Sheet:
    """The overhanging ring between two radii."""
    across, outwards = Axis(np.linspace(0, 1, spokes + 1), closed=True), _graded(spans)
    angles = 2 * np.pi * across.anchors
    # A spline runs inside its control polygon, by this factor on a circle.
    radii = (inner_mm + (outer_mm - inner_mm) * outwards.anchors) * 3 / (2 + np.cos(2 * np.pi / spokes))
    return Sheet(
        across, outwards, np.stack([np.outer(np.cos(angles), radii), np.outer(np.sin(angles), radii)], -1)
    )


def strip_sheet(length_mm: float, width_mm: float, angle: float, spans: int) -> Sheet:
    """A cantilever strip cut at `angle` radians from the warp."""
    across, outwards = Axis(np.linspace(0, 1, 7)), _graded(spans)
    places = (length_mm * outwards.anchors + 1j * width_mm * (across.anchors[:, None] - 0.5)) * np.exp(
        1j * angle
    )
    return Sheet(across, outwards, np.stack([places.real, places.imag], -1))
