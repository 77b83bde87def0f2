"""Fit the grown sheet to every point."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse.linalg import LinearOperator, cg

from muslin.drape.camera import dot, unit
from muslin.drape.scan.growth import SPOKES, START_INSIDE_MM, STEP_MM, around
from muslin.drape.scan.patches import tree_of, voxel_means
from muslin.drape.scan.views import View

MIN_FACING = 0.3
_SEARCH_MM = 8.0
_VOXEL_MM = 2.5
_INERTIA = 1e-3
_STIFFNESS_OUTWARD, _STIFFNESS_AROUND = (2.0, 3000.0), (150.0, 0.3)
"""At the disk's edge and towards the hem, for 1.3 mm of noise."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rings' vertices in one list, with the directions of the cloth at each."""

    vertices: np.ndarray
    outward: np.ndarray
    normals: np.ndarray

    @staticmethod
    def of(rings: np.ndarray) -> Sheet:
        outward = unit(np.gradient(rings, axis=0))
        normals = unit(np.cross(outward, np.roll(rings, -1, axis=1) - np.roll(rings, 1, axis=1)))
        return Sheet(rings.reshape(-1, 3), outward.reshape(-1, 3), normals.reshape(-1, 3))

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which points lie near the sheet, and the nearest vertex to each of those."""
        distance_mm, index = tree_of(self.vertices).query(points, distance_upper_bound=_SEARCH_MM)
        near = np.flatnonzero(np.isfinite(distance_mm))
        return near, index[near]


def fit(rings: np.ndarray, views: Sequence[View], noise_mm: float) -> np.ndarray:
    """The smooth sheet nearest to the points. Where there are none, it keeps its curvature."""
    means = [voxel_means(view.points, _VOXEL_MM) for view in views]
    points, counts = map(np.concatenate, zip(*means, strict=True))
    sights = np.concatenate([view.sight_lines(own) for view, (own, _) in zip(views, means, strict=True)])
    roughness = _roughness(len(rings)) * (0.1 + noise_mm**2 / 2)
    landed = points.copy()
    for tolerance_mm in (5 + 2 * noise_mm, 2 + 4 * noise_mm, 2 + 4 * noise_mm):
        sheet = Sheet.of(rings)
        near, index = sheet.nearest(landed)
        normals, offsets = sheet.normals[index], points[near] - sheet.vertices[index]
        off_mm = dot(offsets, normals)
        weights = counts[near] * np.maximum(1 - (off_mm / tolerance_mm) ** 2, 0) ** 2
        # A point belongs to the side of a fold that faces its camera, and must lie over the sheet.
        facing, aside = dot(normals, sights[near]), landed[near] - sheet.vertices[index]
        weights *= (facing >= 0) & (dot(aside, aside) - dot(aside, normals) ** 2 < 3**2)
        # Noise moves a point along its line of sight, so it belongs where that line meets the sheet.
        # Otherwise only the points that read too far would pass the hem, and would curl it inwards.
        landed[near] = points[near] - sights[near] * (off_mm / np.maximum(facing, MIN_FACING))[:, None]
        support = np.bincount(index, weights, len(sheet.vertices))
        scale = 1 / np.median(support[support > 0])
        pull = sheet.normals * np.bincount(index, weights * off_mm, len(support))[:, None] * scale
        system = roughness + sparse.diags_array(support * scale + _INERTIA)
        scaling = _spoke_solver(system)
        forces = pull - roughness @ sheet.vertices
        moves = [cg(system, force, rtol=1e-3, maxiter=20, M=scaling)[0] for force in forces.T]
        rings = rings + np.column_stack(moves).reshape(rings.shape)
    return rings


def _spoke_solver(system: sparse.csr_array) -> LinearOperator:
    """Solves each spoke by itself, where most of the stiffness is. That leaves few iterations to do."""
    count = system.shape[0]
    bands = [
        np.pad(system.diagonal(k * SPOKES), (0, k * SPOKES)).reshape(-1, SPOKES).T.ravel() for k in range(4)
    ]
    factor = cholesky_banded(bands, lower=True)

    def solve(forces: np.ndarray) -> np.ndarray:
        by_spoke = cho_solve_banded((factor, True), forces.reshape(-1, SPOKES).T.ravel(), check_finite=False)
        return by_spoke.reshape(SPOKES, -1).T.ravel()

    return LinearOperator((count, count), solve, dtype=float)


def _roughness(count: int) -> sparse.csr_array:
    """Squared third differences along rings and spokes, which a steady bend does not raise."""
    stencil = [-1.0, 3, -3, 1]
    outward = sparse.diags_array(stencil, offsets=range(4), shape=(count - 3, count))
    # Cloth turns sharply at the disk's edge, and then hangs in nearly straight lines.
    past_rim_mm = (np.arange(count - 3) + 1.5) * STEP_MM - START_INSIDE_MM
    stiffness = np.geomspace(*_STIFFNESS_OUTWARD, 100)[
        np.interp(np.abs(past_rim_mm), (6, 22), (0, 99)).astype(int)
    ]
    along = around(*stencil)
    return sparse.csr_array(
        sparse.kron(outward.T @ sparse.diags_array(stiffness) @ outward, sparse.eye_array(SPOKES))
        + sparse.kron(sparse.diags_array(np.geomspace(*_STIFFNESS_AROUND, count)), along.T @ along)
    )
