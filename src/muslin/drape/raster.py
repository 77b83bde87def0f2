"""The renderer's inner loop. It lives apart so that shading alone does not load numba."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def smooth_normals(faces: np.ndarray, areas: np.ndarray, count: int) -> np.ndarray:
    """Area-weighted vertex normals, of either sign, however each face is wound."""
    normals = np.zeros((count, 3))
    for face in range(len(faces)):
        x, y, z = areas[face]
        for vertex in faces[face]:
            normal = normals[vertex]
            sign = 1.0 if normal[0] * x + normal[1] * y + normal[2] * z >= 0 else -1.0
            for axis in range(3):
                normal[axis] += sign * areas[face, axis]
    return normals / (np.sqrt((normals**2).sum(axis=1)).reshape(-1, 1) + 1e-300)


@njit(cache=True, nogil=True)
def rasterise(
    points: np.ndarray, normals: np.ndarray, faces: np.ndarray, areas: np.ndarray, width: int, height: int
) -> tuple[np.ndarray, np.ndarray]:
    """The top surface's z (-inf where there is none) and |n_z| at each pixel's centre.

    `points` are column, row and z.
    """
    top = np.full((height, width), -np.inf, np.float32)
    normal_z = np.zeros((height, width), np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face]
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = points[a], points[b], points[c]
        spread = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if spread == 0:
            continue
        rows = range(int(np.ceil(max(min(ay, by, cy), 0))), int(min(max(ay, by, cy), height - 1) + 1))
        columns = range(int(np.ceil(max(min(ax, bx, cx), 0))), int(min(max(ax, bx, cx), width - 1) + 1))
        for row in rows:
            for column in columns:
                v = ((column - ax) * (cy - ay) - (cx - ax) * (row - ay)) / spread
                w = ((bx - ax) * (row - ay) - (column - ax) * (by - ay)) / spread
                u = 1 - v - w
                z = u * az + v * bz + w * cz
                if min(u, v, w) < -1e-9 or z <= top[row, column]:
                    continue
                nx = ny = nz = 0.0
                for vertex, share in ((a, u), (b, v), (c, w)):
                    x, y, up = normals[vertex]
                    if x * areas[face, 0] + y * areas[face, 1] + up * areas[face, 2] < 0:
                        share = -share
                    nx, ny, nz = nx + share * x, ny + share * y, nz + share * up
                top[row, column] = z
                normal_z[row, column] = abs(nz) / (np.sqrt(nx * nx + ny * ny + nz * nz) + 1e-300)
    return top, normal_z
