"""Refine the cameras' alignment on the drape itself, and measure how well they then agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import cKDTree

from muslin.drape.camera import dot, length, moved, pose_of, rms, unit, vector_of
from muslin.drape.scan.patches import Patches, patch_mm, tree_of

_SAMPLES = 900
_SEARCH_MM = 15
# What holds a camera in the directions that the surface leaves open, in radians and millimetres.
_TRUST = np.array((0.005,) * 3 + (0.5,) * 3)
_MIN_SHARED = 30


@dataclass(frozen=True, eq=False)
class Alignment:
    corrections: list[np.ndarray]
    shifts_mm: np.ndarray
    """How far each camera's points had to move to meet most of the others'."""
    agreement: np.ndarray
    """For each camera, the share of its sloping cloth that lies where others see it too."""


@dataclass(frozen=True, eq=False)
class _Matches:
    points: np.ndarray
    normals: np.ndarray
    gaps_mm: np.ndarray


def align(views: Sequence[Patches], noise_mm: float) -> Alignment:
    """Point-to-plane ICP of all cameras at once."""
    count, rng = len(views), np.random.default_rng(0)
    trees = [tree_of(view.centres) for view in views]
    samples = [view.part(np.sort(rng.permutation(len(view))[:_SAMPLES])) for view in views]
    poses = [np.eye(4) for _ in views]
    for _ in range(30):
        matches = {
            (a, b): _match(samples[a].moved(poses[a]), views[b], trees[b], poses[b], patch_mm(noise_mm))
            for a, b in combinations(range(count), 2)
        }
        steps = _steps(matches, poses, noise_mm)
        poses = [pose_of(step) @ pose for step, pose in zip(steps, poses, strict=True)]
        if np.abs(steps / _TRUST).max() < 0.1:
            break

    shared, agreeing, apart_mm = np.zeros(count), np.zeros(count), np.zeros((count, count))
    for (a, b), match in matches.items():
        # The top agrees under any turn about the disk's axis, so it proves nothing.
        gaps_mm = match.gaps_mm[np.abs(match.normals[:, 2]) < 0.985]
        shared[[a, b]] += len(gaps_mm)
        agreeing[[a, b]] += np.count_nonzero(np.abs(gaps_mm) < 1.4 + noise_mm)
        points = np.concatenate([samples[a].centres, samples[b].centres])
        apart_mm[a, b] = apart_mm[b, a] = rms(length(moved(points, poses[a]) - moved(points, poses[b])))
    overlap = np.array(
        [sum(len(m.gaps_mm) for pair, m in matches.items() if c in pair) for c in range(count)]
    )
    agreement = np.where(shared < _MIN_SHARED, overlap > _SAMPLES / 4, agreeing / np.maximum(shared, 1))
    return Alignment(poses, np.sort(apart_mm, axis=1)[:, count // 2], agreement)


def _match(sample: Patches, other: Patches, tree: cKDTree, pose: np.ndarray, size_mm: float) -> _Matches:
    distance_mm, nearest = tree.query(
        moved(sample.centres, np.linalg.inv(pose)), distance_upper_bound=_SEARCH_MM
    )
    found = np.isfinite(distance_mm)
    mine, theirs = sample.part(found), other.part(nearest[found]).moved(pose)
    normals = unit(mine.normals + theirs.normals)
    gaps_mm = dot(mine.centres - theirs.centres, normals)
    # A nearest patch that lies off to the side is only the border of what the other camera saw.
    is_over = distance_mm[found] ** 2 - gaps_mm**2 < size_mm**2 + 0.2 * gaps_mm**2
    good = is_over & (dot(mine.normals, theirs.normals) > 0.6)
    return _Matches(mine.centres[good], normals[good], gaps_mm[good])


def _steps(
    matches: dict[tuple[int, int], _Matches], poses: Sequence[np.ndarray], noise_mm: float
) -> np.ndarray:
    stiffness = np.tile(1 / _TRUST**2, len(poses))
    normal, gradient = np.diag(stiffness), stiffness * np.concatenate([vector_of(pose) for pose in poses])
    for (a, b), match in matches.items():
        if not len(match.gaps_mm):
            continue
        scale_mm = max(0.3 + noise_mm / 2, float(np.quantile(np.abs(match.gaps_mm), 0.8)))
        weights = 1 / (1 + (match.gaps_mm / scale_mm) ** 2)
        slopes = np.hstack([np.cross(match.points, match.normals), match.normals])
        slopes = np.hstack([slopes, -slopes])
        columns = np.r_[6 * a : 6 * a + 6, 6 * b : 6 * b + 6]
        normal[np.ix_(columns, columns)] += (slopes.T * weights) @ slopes
        gradient[columns] += slopes.T @ (weights * match.gaps_mm)
    return -np.linalg.solve(normal, gradient).reshape(-1, 6)
