"""Grow the sheet of cloth outwards from the disk, one ring at a time.

Rings at equal distances along the surface are the flat specimen's own circles. Following them keeps each
fold on its own side, and carries the sheet across whatever the cameras missed.
"""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from muslin.drape.camera import dot, length, unit
from muslin.drape.scan.patches import Patches, tree_of
from muslin.errors import MuslinError

STEP_MM = 2.0
START_INSIDE_MM = 16
SPOKES = 288
ANGLES = np.arange(SPOKES) * 2 * np.pi / SPOKES
MAX_SPECIMEN_RADIUS_MM = 260


def around(*stencil: float) -> sparse.csr_array:
    """The matrix that applies a centred stencil along a ring."""
    eye = np.eye(SPOKES)
    return sparse.csr_array(
        sum(w * np.roll(eye, k - len(stencil) // 2, axis=1) for k, w in enumerate(stencil))
    )


_SLOPE, _BEND = around(-1, -2, 0, 2, 1), around(1, -2, 1)
_ROUGHNESS = (_BEND @ _BEND).toarray()


def smooth_around(values: np.ndarray, weights: np.ndarray, stiffness: float, shrink: float = 0) -> np.ndarray:
    """The periodic smoothing spline through one weighted value (or row of values) per spoke."""
    return np.linalg.solve(np.diag(weights + shrink) + stiffness * _ROUGHNESS, (values.T * weights).T)


def grow(patches: Patches, size_mm: float, start_mm: float, two_sided: bool) -> np.ndarray:
    """Rings x spokes x 3, from a level circle of radius `start_mm` to a little past the hem."""
    tree = tree_of(patches.centres)
    ring = start_mm * np.column_stack([np.cos(ANGLES), np.sin(ANGLES), np.zeros(SPOKES)])
    normals = np.tile([0, 0, 1.0], (SPOKES, 1))
    rings, shares = [ring], [1.0]
    # A few spokes may run on along a corner of the specimen, but not for ever.
    while max(shares[-2:]) > 0.02 and max(shares[-10:]) > 0.1:
        if start_mm + len(rings) * STEP_MM > MAX_SPECIMEN_RADIUS_MM + 20:
            raise MuslinError(
                f"the cloth has no hem within {MAX_SPECIMEN_RADIUS_MM} mm of the centre: it touches "
                "something, or the disk's top was not seen. Let it hang free, and raise the cameras above it."
            )
        ahead = ring + STEP_MM * unit(np.cross(_along(ring), normals))
        offsets_mm, seen_normals, support = _nearby_surface(ahead, normals, patches, tree, size_mm, two_sided)
        changes = smooth_around(np.column_stack([offsets_mm, seen_normals - normals]), support, 1.0, 0.01)
        ahead = ring + STEP_MM * unit(ahead + normals * changes[:, :1] - ring)
        ring, normals = _evened(ahead, unit(normals + changes[:, 1:]))
        along = _along(ring)
        normals = unit(normals - along * dot(normals, along)[:, None])
        rings.append(ring)
        shares.append(float(np.mean(support > 0.2)))
    return np.array(rings)


def _along(ring: np.ndarray) -> np.ndarray:
    return unit(_SLOPE @ ring)


def _evened(ring: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ring with even spacing and no kink within the surface, either of which would grow into a loop."""
    for _ in range(6):
        bend = _BEND @ ring
        ring = ring + 0.3 * (bend - normals * dot(bend, normals)[:, None])
    gaps_mm = length(np.roll(ring, -1, axis=0) - ring)
    places = np.cumsum(gaps_mm) - gaps_mm
    even = np.arange(SPOKES) * gaps_mm.mean()
    even += np.mean(places - even)
    both = [np.interp(even, places, axis, period=gaps_mm.sum()) for axis in (*ring.T, *normals.T)]
    return np.column_stack(both[:3]), np.column_stack(both[3:])


def _nearby_surface(
    points: np.ndarray, normals: np.ndarray, patches: Patches, tree: cKDTree, size_mm: float, two_sided: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How far along its normal each point is from the patches, their normal, and their support (0 to 1)."""
    distance_mm, index = tree.query(points, 12, distance_upper_bound=2 * size_mm)
    near = patches.part(index % len(patches))
    alike = dot(near.normals, normals[:, None])
    seen_normals = near.normals * np.sign(alike)[..., None] if two_sided else near.normals
    alike = np.abs(alike) if two_sided else alike
    to_patch = near.centres - points[:, None]
    # The mean of two normals is square to the chord between them, so bends are not cut short.
    between = unit(seen_normals + normals[:, None])
    offsets_mm = dot(to_patch, between) / np.maximum(dot(between, normals[:, None]), 0.5)
    aside_mm = length(to_patch - offsets_mm[..., None] * normals[:, None])
    weights = np.exp(-0.5 * (aside_mm / (0.55 * size_mm)) ** 2 - 0.5 * (offsets_mm / size_mm) ** 2)
    weights *= np.isfinite(distance_mm) * np.clip(2 * alike - 0.4, 0, 1) * near.counts / patches.counts.mean()
    total = weights.sum(axis=1) + 1e-9
    mean_normals = unit((weights[..., None] * seen_normals).sum(axis=1))
    return dot(weights, offsets_mm) / total, mean_normals, total**2 / (1 + total**2)
