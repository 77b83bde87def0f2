"""Noisy points averaged into small oriented patches of surface."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from muslin.drape.camera import dot, moved
from muslin.drape.scan.views import View

_NEIGHBOURS = 14
_MIN_FACING = 0.15


@dataclass(frozen=True, eq=False)
class Patches:
    centres: np.ndarray
    normals: np.ndarray
    """Towards the camera; of either sign where there is none."""
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)

    def moved(self, pose: np.ndarray) -> Patches:
        return Patches(moved(self.centres, pose), self.normals @ pose[:3, :3].T, self.counts)

    def part(self, which: np.ndarray | slice) -> Patches:
        return Patches(self.centres[which], self.normals[which], self.counts[which])

    @staticmethod
    def joined(parts: Sequence[Patches]) -> Patches:
        return Patches(
            *map(np.concatenate, zip(*((p.centres, p.normals, p.counts) for p in parts), strict=True))
        )


def tree_of(points: np.ndarray) -> cKDTree:
    # Each tree is searched only a few times, so building it quickly matters more than building it well.
    return cKDTree(points, balanced_tree=False, compact_nodes=False)


def voxel_means(points: np.ndarray, size_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the points in each occupied cube, and their count."""
    keys = np.floor(points / size_mm).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    _, cubes, counts = np.unique(keys, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(cubes, axis) for axis in points.T])
    return sums / counts[:, None], counts


def patch_mm(noise_mm: float) -> float:
    """The side of a patch, which must be well over the noise to have a direction."""
    return float(np.clip(3.2 * noise_mm, 4, 9))


def find_patches(view: View, size_mm: float) -> Patches:
    """Flying pixels are left out: they are sparse, or form sheets along the line of sight."""
    centres, counts = voxel_means(view.points, size_mm)
    if len(centres) <= _NEIGHBOURS:
        return Patches(np.empty((0, 3)), np.empty((0, 3)), np.empty(0))
    gaps_mm, near = tree_of(centres).query(centres, _NEIGHBOURS)
    weights = counts[near] / counts[near].sum(axis=1, keepdims=True)
    middles = (weights[:, None] @ centres[near])[:, 0]
    offsets = centres[near] - middles[:, None]
    spreads, axes = np.linalg.eigh((offsets * weights[..., None]).transpose(0, 2, 1) @ offsets)
    normals = axes[:, :, 0]
    support = counts[near].sum(axis=1)
    sound = (gaps_mm[:, -1] < 2.2 * np.median(gaps_mm[:, -1])) & (support > 0.2 * np.median(support))
    sound &= spreads[:, 0] < 0.6 * spreads[:, 1]
    if view.camera is not None:
        facing = dot(normals, view.sight_lines(centres))
        normals = normals * np.sign(facing)[:, None]
        sound &= np.abs(facing) > _MIN_FACING
    # A cube that cuts only the fringe of the noise has few points, and goes back onto its neighbours' plane.
    doubt = 1 - np.minimum(counts / (weights * counts[near]).sum(axis=1), 1) / 2
    centres = centres - normals * (doubt * dot(centres - middles, normals))[:, None]
    return Patches(centres, normals, counts).part(sound)
