"""The shell's inner loops. Matrices are LAPACK's lower bands, as unknowns x band."""

import numpy as np
from numba import njit

# A cell has three unknowns, so it can hold its mean strains near zero but not those at all four Gauss points.
# Asking for that would stiffen the cloth against bending (locking), so departures from the mean count less.
# They vanish as cells shrink, and the limit is the same shell.
_DEPARTURE_SHARE = 0.12


@njit(cache=True, fastmath=True, nogil=True)
def even_out(strains: np.ndarray) -> np.ndarray:
    """Draw each cell's four Gauss points towards their mean, in place: cells x 4 x anything."""
    for cell in range(len(strains)):
        a, b, c, d = strains[cell, 0], strains[cell, 1], strains[cell, 2], strains[cell, 3]
        for k in range(len(a)):
            common = (a[k] + b[k] + c[k] + d[k]) * (1 - _DEPARTURE_SHARE) / 4
            for gauss in range(4):
                strains[cell, gauss, k] = common + _DEPARTURE_SHARE * strains[cell, gauss, k]
    return strains


@njit(cache=True, fastmath=True, nogil=True)
def tangents(points: np.ndarray, cells: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Where a millimetre of warp and of weft points: cells x Gauss points x 2 x 3."""
    found = np.empty((len(cells), 4, 2, 3))
    local = np.empty((3, 16))
    for cell in range(len(cells)):
        for a in range(16):
            for axis in range(3):
                local[axis, a] = points[cells[cell, a], axis]
        for gauss in range(4):
            for yarn in range(2):
                for axis in range(3):
                    total = 0.0
                    for a in range(16):
                        total += slopes[cell, gauss, yarn, a] * local[axis, a]
                    found[cell, gauss, yarn, axis] = total
    return found


@njit(cache=True, fastmath=True, nogil=True)
def strain_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Warp . warp, weft . weft and twice warp . weft, symmetric in two sets of tangents."""
    found = np.zeros((len(first), 4, 3))
    for cell in range(len(first)):
        for gauss in range(4):
            for axis in range(3):
                u, v = first[cell, gauss, 0, axis], first[cell, gauss, 1, axis]
                du, dv = second[cell, gauss, 0, axis], second[cell, gauss, 1, axis]
                found[cell, gauss, 0] += u * du
                found[cell, gauss, 1] += v * dv
                found[cell, gauss, 2] += u * dv + v * du
    return found


@njit(cache=True, fastmath=True, nogil=True)
def linearise(
    points: np.ndarray,
    cells: np.ndarray,
    rank: np.ndarray,
    slopes: np.ndarray,
    bending: np.ndarray,
    yarns: np.ndarray,
    moduli: np.ndarray,
    strains: np.ndarray,
    tensions: np.ndarray,
    gradient: np.ndarray,
    band: np.ndarray,
) -> None:
    """Add the elastic energy's gradient to `gradient`, and write its second derivatives into `band`.

    `bending` is each cell's constant 16 x 16 matrix; `moduli` and `tensions` include the quadrature's areas.
    """
    band[:] = 0
    flat_band, width = band.reshape(-1), band.shape[1]
    rates = np.empty((12, 48))  # how each strain at each Gauss point changes with each coordinate
    scaled = np.empty((48, 12))
    matrix = np.empty((48, 48))
    alike = np.empty((16, 16))  # the part that is the same for x, y and z
    for cell in range(len(cells)):
        for a in range(16):
            for b in range(16):
                alike[a, b] = bending[cell, a, b]
        for gauss in range(4):
            du, dv = slopes[cell, gauss, 0], slopes[cell, gauss, 1]
            warp, weft, shear = tensions[cell, gauss, 0], tensions[cell, gauss, 1], tensions[cell, gauss, 2]
            for a in range(16):
                by_u, by_v = warp * du[a] + shear * dv[a], weft * dv[a] + shear * du[a]
                for b in range(16):
                    alike[a, b] += by_u * du[b] + by_v * dv[b]
                for axis in range(3):
                    u, v = yarns[cell, gauss, 0, axis], yarns[cell, gauss, 1, axis]
                    rates[3 * gauss, 3 * a + axis] = du[a] * u
                    rates[3 * gauss + 1, 3 * a + axis] = dv[a] * v
                    rates[3 * gauss + 2, 3 * a + axis] = du[a] * v + dv[a] * u
        even_out(rates.reshape(1, 4, 144))
        for a in range(16):
            for axis in range(3):
                force = 0.0
                for k in range(12):
                    scaled[3 * a + axis, k] = rates[k, 3 * a + axis] * moduli[cell, k]
                    force += scaled[3 * a + axis, k] * strains[cell, k]
                for b in range(16):
                    force += bending[cell, a, b] * points[cells[cell, b], axis]
                gradient[cells[cell, a], axis] += force
        np.dot(scaled, rates, matrix)
        for a in range(16):
            column = 3 * rank[cells[cell, a]]
            if column < 0:
                continue
            for b in range(16):
                below = 3 * rank[cells[cell, b]] - column
                if below < 0:
                    continue
                for i in range(3):
                    start = (column + i) * width + below - i
                    flat_band[np.uint64(start + i)] += alike[a, b]
                    for j in range(i if below == 0 else 0, 3):
                        flat_band[np.uint64(start + j)] += matrix[3 * a + i, 3 * b + j]


@njit(cache=True, fastmath=True, nogil=True)
def add_springs(
    controls: np.ndarray,
    weights: np.ndarray,
    directions: np.ndarray,
    forces: np.ndarray,
    stiffness: float,
    rank: np.ndarray,
    gradient: np.ndarray,
    band: np.ndarray,
) -> None:
    """Push places on the cloth, each a weighted sum of 16 control points, along unit directions."""
    for spring in range(len(forces)):
        direction = directions[spring]
        for a in range(16):
            column = 3 * rank[controls[spring, a]]
            for i in range(3):
                pull = weights[spring, a] * direction[i]
                gradient[controls[spring, a], i] -= forces[spring] * pull
                for b in range(16):
                    for j in range(3):
                        below = 3 * rank[controls[spring, b]] + j - column - i
                        if column >= 0 and below >= 0:
                            band[column + i, below] += stiffness * pull * weights[spring, b] * direction[j]
