"""Rasterise triangles with a depth buffer, a scanline at a time."""

from collections.abc import Iterator

import numpy as np

# Rows or pixels worked on at once: enough to hide NumPy's overhead, and few enough to stay in the cache.
_CHUNK = 50_000
# How far outside a triangle, in barycentric units, a pixel may lie, so that rounding opens no cracks.
_SLACK = 1e-9


def smooth_normals(faces: np.ndarray, areas: np.ndarray, count: int) -> np.ndarray:
    """Area-weighted unit normals, count x 3 and of either sign, however each face is wound.

    faces: N x 3 vertex numbers. areas: N x 3, each face's normal times its area.
    """
    normals = np.zeros((count, 3))
    normals[faces] = areas[:, None]
    # Faces are turned to agree with one of the vertex's own, and then with their sum.
    for _ in range(2):
        sums = np.zeros((count, 3))
        for vertices in faces.T:
            signs = np.where(_dot(normals[vertices], areas) < 0, -1.0, 1.0)
            for axis in range(3):
                sums[:, axis] += np.bincount(vertices, signs * areas[:, axis], count)
        normals = sums
    return normals / (np.sqrt(_dot(normals, normals))[:, None] + 1e-300)


def rasterise(
    points: np.ndarray, normals: np.ndarray, faces: np.ndarray, areas: np.ndarray, width: int, height: int
) -> tuple[np.ndarray, np.ndarray]:
    """The top surface's z (-inf where there is none) and |n_z| at each pixel's centre, both height x width.

    `points` are column, row and z. The others are as in `smooth_normals`.
    """
    top = np.full(height * width, -np.inf, np.float32)
    normal_z = np.zeros(height * width, np.float32)
    shaded = normals.any()
    for start in range(0, len(faces), _CHUNK):
        chosen = start + np.flatnonzero(_may_cover_a_pixel(points[faces[start : start + _CHUNK]]))
        corners = points[faces[chosen]]
        weights = _barycentric_planes(corners)
        # The height, and each component of the normal, is a plane over the picture too.
        values = corners[:, :, 2:]
        if shaded:
            at_corners = normals[faces[chosen]]
            facing = np.einsum("ncx,nx->nc", at_corners, areas[chosen])
            values = np.dstack([values, np.where(facing[..., None] < 0, -at_corners, at_corners)])
        planes = np.ascontiguousarray((values.transpose(0, 2, 1) @ weights).transpose(1, 2, 0))
        for face, column, row in _covered_pixels(corners, weights, width, height):
            pixel = row * width + column
            z = _at(planes[0], face, column, row).astype(np.float32)
            np.maximum.at(top, pixel, z)
            if shaded:
                seen = np.flatnonzero(z == top[pixel])
                x, y, up = (_at(plane, face[seen], column[seen], row[seen]) for plane in planes[1:])
                normal_z[pixel[seen]] = np.abs(up) / (np.sqrt(x * x + y * y + up * up) + 1e-300)
    return top.reshape(height, width), normal_z.reshape(height, width)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("nx,nx->n", first, second)


def _at(plane: np.ndarray, face: np.ndarray, column: np.ndarray, row: np.ndarray) -> np.ndarray:
    return plane[0][face] * column + plane[1][face] * row + plane[2][face]


def _extent(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last whole number that each row of three values spans."""
    a, b, c = values.T
    return np.ceil(np.minimum(np.minimum(a, b), c)), np.floor(np.maximum(np.maximum(a, b), c))


def _twice_the_area(corners: np.ndarray) -> np.ndarray:
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return first[:, 0] * second[:, 1] - second[:, 0] * first[:, 1]


def _may_cover_a_pixel(corners: np.ndarray) -> np.ndarray:
    (left, right), (upper, lower) = _extent(corners[..., 0]), _extent(corners[..., 1])
    # A face seen edge-on has no plane over the picture.
    return (left <= right) & (upper <= lower) & (np.abs(_twice_the_area(corners)) > _SLACK)


def _barycentric_planes(corners: np.ndarray) -> np.ndarray:
    """N x 3 x 3: for each corner, the a, b and c of its weight a * column + b * row + c."""
    (x1, y1), (x2, y2) = (np.moveaxis(np.roll(corners[..., :2], -step, 1), 2, 0) for step in (1, 2))
    return np.dstack([y1 - y2, x2 - x1, x1 * y2 - x2 * y1]) / _twice_the_area(corners)[:, None, None]


def _covered_pixels(
    corners: np.ndarray, weights: np.ndarray, width: int, height: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The face, column and row of each pixel that each face covers, in chunks."""
    upper, lower = _extent(corners[..., 1])
    for face, row in _ranges(upper.clip(0, height), lower.clip(-1, height - 1)):
        left, right = np.zeros(len(face)), np.full(len(face), width - 1.0)
        for a, b, c in weights[face].transpose(1, 2, 0):
            with np.errstate(divide="ignore", invalid="ignore"):
                crossing = -(b * row + c + _SLACK) / a
            left = np.where(a > 0, np.maximum(left, crossing), left)
            right = np.where(a < 0, np.minimum(right, crossing), right)
        for span, column in _ranges(np.ceil(left).clip(max=width), np.floor(right).clip(min=-1)):
            yield face[span], column, row[span]


def _ranges(first: np.ndarray, last: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each whole number from each `first` to its `last`, beside the place of its range, in chunks."""
    counts = (last - first + 1).clip(min=0).astype(np.int64)
    ends = np.cumsum(counts)
    offsets = first.astype(np.int64) - (ends - counts)
    cuts = np.searchsorted(ends, np.arange(_CHUNK, counts.sum(), _CHUNK))
    for places in np.split(np.arange(len(counts)), cuts):
        if len(places):
            owners = np.repeat(places, counts[places])
            yield owners, np.arange(ends[places[-1]] - len(owners), ends[places[-1]]) + offsets[owners]
