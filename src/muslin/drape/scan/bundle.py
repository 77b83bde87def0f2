"""Refine all cameras, lenses and target poses together (bundle adjustment)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.transform import Rotation

from muslin.drape.camera import Lens, length, moved, pose_of, project, vector_of
from muslin.drape.scan.target import FLAT, Target

_CORNER_NOISE_PX = 0.2
_DEPTH_NOISE_MM = 1.5
_OUTLIER_SIGMAS = 3.0
# How far a glued T strays from its drawing, in radians and millimetres.
_BUILD_TOLERANCE = (0.01,) * 3 + (1.0,) * 3
_DEPTH_SCALE_TOLERANCE = 0.05
# What one corner depends on, as columns of its row of unknowns.
_CAMERA, _SHOT, _FACE, _LENS, _SCALE = slice(0, 6), slice(6, 12), slice(12, 18), slice(18, -1), -1


@dataclass(frozen=True, eq=False)
class Sighting:
    """One face of the target, as one camera saw it in one shot."""

    camera: str
    shot: str
    face: int
    index: np.ndarray
    pixels: np.ndarray
    lens: Lens
    depth_mm: np.ndarray
    """NaN where a corner has no reading."""


@dataclass(frozen=True, eq=False)
class Bundle:
    cameras: dict[str, np.ndarray]
    """Camera to rig."""
    lenses: dict[str, Lens]
    """The refined lenses."""
    errors_px: list[np.ndarray]
    errors_mm: list[np.ndarray]
    """For each sighting, one value per corner."""


class _Unknowns:
    """One vector of all that is refined. Each value has a tolerance: 0 holds it, infinity frees it."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self.tolerances: list[float] = []
        self.places: dict[object, np.ndarray] = {}

    def place(self, key: object, values: np.ndarray, tolerance: ArrayLike) -> np.ndarray:
        if key not in self.places:
            self.places[key] = len(self.values) + np.arange(len(values))
            self.values += list(values)
            self.tolerances += list(np.broadcast_to(tolerance, len(values)))
        return self.places[key]


def adjust(
    sightings: Sequence[Sighting],
    target: Target,
    cameras: dict[str, np.ndarray],
    shots: dict[str, np.ndarray],
    estimated: Collection[str],
) -> Bundle:
    """Refine camera-to-rig and target-to-rig poses, and the lenses of the `estimated` cameras.

    The poses serve to fuse depth, so where there is depth it decides how far away the target is. A scale
    per camera takes up the difference from the distance that the squares' size implies.
    """
    unknowns, rows = _Unknowns(), []
    for seen in sightings:
        is_origin = seen.camera == next(iter(cameras))
        has_depth = np.isfinite(seen.depth_mm).any()
        # A distortion term that Zhang's method left out stays out.
        lens_tolerance = np.where(seen.lens.numbers != 0, np.inf, 0) if seen.camera in estimated else 0
        to_camera = vector_of(np.linalg.inv(cameras[seen.camera]))
        places = [
            unknowns.place(("camera", seen.camera), to_camera, 0 if is_origin else np.inf),
            unknowns.place(("shot", seen.shot), vector_of(shots[seen.shot]), np.inf),
            unknowns.place(("face", seen.face), np.zeros(6), 0 if seen.face == FLAT else _BUILD_TOLERANCE),
            unknowns.place(("lens", seen.camera, seen.lens), seen.lens.numbers, lens_tolerance),
            unknowns.place(("scale", seen.camera, has_depth), np.ones(1), has_depth * _DEPTH_SCALE_TOLERANCE),
        ]
        rows.append(np.tile(np.concatenate(places), (len(seen.index), 1)))
    corners = _Corners(
        np.concatenate([moved(target.corners[s.index], target.face_pose(s.face)) for s in sightings]),
        np.concatenate([s.pixels for s in sightings]),
        np.concatenate([s.depth_mm for s in sightings]),
    )
    columns = np.concatenate(rows)
    values = _minimise(corners, columns, np.array(unknowns.values), np.array(unknowns.tolerances))

    pixels, depth_mm = corners.predict(values[columns])
    errors_px = length(pixels - corners.pixels)
    across_mm = errors_px * depth_mm / values[columns[:, _LENS.start]]
    errors_mm = np.hypot(across_mm, np.nan_to_num(depth_mm - corners.depth_mm))
    ends = np.cumsum([len(seen.index) for seen in sightings])[:-1]
    return Bundle(
        {name: np.linalg.inv(pose_of(values[unknowns.places["camera", name]])) for name in cameras},
        {
            s.camera: s.lens.with_numbers(values[unknowns.places["lens", s.camera, s.lens]])
            for s in sorted(sightings, key=lambda s: s.lens.width)
            if s.camera in estimated
        },
        np.split(errors_px, ends),
        np.split(errors_mm, ends),
    )


@dataclass(frozen=True, eq=False)
class _Corners:
    points: np.ndarray
    pixels: np.ndarray
    depth_mm: np.ndarray

    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each corner's pixel and depth, from its row of unknowns."""
        points = _posed(self.points, rows[:, _FACE])
        middle = self.points.mean(axis=0)
        scaled = middle + (points - middle) * rows[:, _SCALE, None]
        seen = _posed(_posed(scaled, rows[:, _SHOT]), rows[:, _CAMERA])
        return project(seen, rows[:, _LENS]), seen[:, 2]

    def misses(self, rows: np.ndarray) -> np.ndarray:
        """Each corner's error in x, y and depth, in standard deviations."""
        pixels, depth_mm = self.predict(rows)
        in_depth = np.nan_to_num(depth_mm - self.depth_mm) / _DEPTH_NOISE_MM
        return np.column_stack([(pixels - self.pixels) / _CORNER_NOISE_PX, in_depth]).ravel()


def _posed(points: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(vectors[:, :3]).apply(points) + vectors[:, 3:]


def _minimise(
    corners: _Corners, columns: np.ndarray, start: np.ndarray, tolerances: np.ndarray
) -> np.ndarray:
    """Levenberg-Marquardt with Huber's loss. A corner has few unknowns, so differences are cheap.

    It solves the sparse normal equations directly. SciPy's least_squares needs the dense Jacobian to reach
    the same minimum, which takes 2.5 times as long and grows with the square of the number of shots.
    """
    free = tolerances > 0
    stiffness = 1 / tolerances[free] ** 2
    varying = np.flatnonzero(free[columns].any(axis=0))
    where = (np.arange(3 * len(columns)).repeat(len(varying)), columns[:, varying].repeat(3, axis=0).ravel())
    nudges = 1e-6 * np.eye(columns.shape[1])[varying]

    def cost(values: np.ndarray) -> float:
        size = np.abs(corners.misses(values[columns]))
        capped = np.minimum(size, _OUTLIER_SIGMAS)
        return float(capped @ (2 * size - capped) + stiffness @ (values - start)[free] ** 2)

    values, least, damping = start, cost(start), 1e-7
    for _ in range(40):
        rows = values[columns]
        misses = corners.misses(rows)
        slopes = np.column_stack([(corners.misses(rows + nudge) - misses) / 1e-6 for nudge in nudges])
        jacobian = sparse.csc_array((slopes.ravel(), where), (len(misses), len(values)))[:, free]
        weighted = jacobian.T * (_OUTLIER_SIGMAS / np.maximum(np.abs(misses), _OUTLIER_SIGMAS))
        normal = (weighted @ jacobian).toarray() + np.diag(stiffness)
        gradient = weighted @ misses + stiffness * (values - start)[free]
        while damping < 1e6:
            trial = values.copy()
            trial[free] -= np.linalg.solve(normal + damping * np.diag(normal.diagonal()), gradient)
            if (reached := cost(trial)) < least:
                break
            damping *= 10
        else:
            break
        gain, values, least, damping = least - reached, trial, reached, damping / 10
        if gain < 1e-5 * least:
            break
    return values
