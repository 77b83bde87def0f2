"""Lenses and poses, in OpenCV's conventions: x right, y down, z forward, pixel centres at integers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

Size = tuple[int, int]
LENS_NUMBERS = 12

# OpenCV 4 has this under its own name. Its default of five rounds leaves a wide lens's corners pixels off.
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 100, 1e-3)


@dataclass(frozen=True)
class Lens:
    """The intrinsics for pictures of one size."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0.0,) * 5
    """k1, k2, p1, p2, k3, and for OpenCV's rational model also k4, k5, k6."""

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    @property
    def numbers(self) -> np.ndarray:
        """fx, fy, cx, cy and all eight distortion terms."""
        return np.array([self.fx, self.fy, self.cx, self.cy, *self.distortion, 0, 0, 0][:LENS_NUMBERS])

    def with_numbers(self, numbers: np.ndarray) -> Lens:
        fx, fy, cx, cy, *distortion = map(float, numbers)
        return Lens(self.width, self.height, fx, fy, cx, cy, tuple(distortion[: len(self.distortion)]))

    def resized(self, size: Size) -> Lens:
        """The same field of view on another grid of pixels."""
        x, y = size[0] / self.width, size[1] / self.height
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return replace(self, width=size[0], height=size[1], fx=self.fx * x, fy=self.fy * y, cx=cx, cy=cy)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """For each pixel, the point that it sees at depth 1."""
        flat = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        if any(self.distortion):
            points, terms = pixels[:, None].astype(float), np.array(self.distortion)
            flat = _undistort(points, self.matrix, terms, R=np.eye(3), P=np.eye(3), criteria=_UNTIL_EXACT)
        return np.column_stack([flat.reshape(-1, 2), np.ones(len(pixels))])


@lru_cache(maxsize=8)
def ray_grid(lens: Lens) -> np.ndarray:
    """The rays of all pixels, row after row."""
    return lens.rays(np.indices(lens.size).T.reshape(-1, 2)).astype(np.float32)


def project(points: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The pixels of points in a camera's frame, for one lens's numbers or for a row of them per point."""
    fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6 = numbers.T
    x, y = points[:, 0] / points[:, 2], points[:, 1] / points[:, 2]
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    bent_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
    bent_y = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    return np.column_stack([fx * bent_x + cx, fy * bent_y + cy])


def same_shape(a: Size, b: Size) -> bool:
    """Whether one picture size is the other scaled, to within a pixel."""
    return abs(a[0] * b[1] - a[1] * b[0]) <= max(*a, *b)


def lens_for(lenses: Sequence[Lens], size: Size) -> Lens | None:
    """The lens of that very size, else one of the same shape, scaled."""
    fitting = [lens for lens in lenses if same_shape(lens.size, size)]
    if not fitting:
        return None
    lens = max(fitting, key=lambda lens: (lens.size == size, lens.width))
    return lens if lens.size == size else lens.resized(size)


def pose_of(vector: np.ndarray) -> np.ndarray:
    """The 4x4 matrix of a rotation vector followed by a translation."""
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array(vector[:3], float))[0]
    pose[:3, 3] = vector[3:]
    return pose


def vector_of(pose: np.ndarray) -> np.ndarray:
    return np.concatenate([cv2.Rodrigues(pose[:3, :3].copy())[0].ravel(), pose[:3, 3]])


def frame_along(z: np.ndarray, x: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """The pose whose z axis is `z` and whose x axis lies as near to `x` as it can."""
    z = unit(z)
    y = unit(np.cross(z, x))
    pose = np.eye(4)
    pose[:3] = np.column_stack([np.cross(y, z), y, z, origin])
    return pose


def moved(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    return points @ pose[:3, :3].T + pose[:3, 3]


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
