"""A thin elastic shell, and its rest under gravity.

Energies are divided by the weight per area, so rigidities are cubes of bending lengths and forces are areas.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpbtrf, dpbtrs

from muslin.drape.simulate.sheet import Sheet

# Adds further forces, at the given control points, to the gradient and the band.
Forces = Callable[[np.ndarray, np.ndarray, np.ndarray], None]

_MAX_STEPS = 800


class Shell:
    """A sheet with a fabric's stiffness, the load at each Gauss point, and its shape with no load."""

    def __init__(
        self,
        sheet: Sheet,
        bending_lengths_mm: tuple[float, float, float],
        membrane_mm: tuple[float, float],
        heaviness: np.ndarray | float = 1.0,
        unloaded: np.ndarray | None = None,
    ) -> None:
        from muslin.drape.simulate import kernels

        self.sheet = sheet
        areas = sheet.areas_mm2[..., None]
        stretch, shear = membrane_mm
        self.moduli = areas * (stretch, stretch, shear)
        unloaded = (sheet.flat_mm if unloaded is None else unloaded).reshape(-1, 3)
        yarns = kernels.tangents(unloaded, sheet.cells, sheet.slopes)
        self.metric = kernels.strain_products(yarns, yarns)
        # Cloth barely stretches, so its second derivatives are its curvatures, and this matrix is constant.
        bends = sheet.bends.reshape(-1, 4, 4, 16)
        moments = areas[..., None] * (_rigidities(*bending_lengths_mm) @ bends)
        self.bending = bends.reshape(-1, 16, 16).transpose(0, 2, 1) @ moments.reshape(-1, 16, 16)
        shares = (sheet.values * (sheet.areas_mm2 * heaviness)[..., None]).sum(axis=1)
        self.weights = np.bincount(sheet.cells.ravel(), shares.ravel())
        # The unloaded shape's own curvature costs nothing. It is slight, so its moments keep their direction.
        own_bending = self.bending @ unloaded[sheet.cells, 2:]
        self.loads = self.weights - np.bincount(sheet.cells.ravel(), own_bending.ravel())

    def settle(
        self,
        start: np.ndarray,
        stride_mm: float,
        tolerance_mm: float,
        imbalance: float,
        damping: float,
        contact: Forces | None = None,
    ) -> tuple[np.ndarray, bool]:
        """Let the control points sink from `start`, at most `stride_mm` a step. Also: did they come to rest?

        This is Newton's method with damping that fades, so it follows the falling cloth into a stable shape.
        The tensions are unknowns of their own: a straight step along a turning yarn stretches it, and
        taking that passing stretch for tension would allow only tiny steps.
        """
        from muslin.drape.simulate import kernels

        sheet = self.sheet
        points = start.reshape(-1, 3).copy()
        tensions = np.zeros_like(self.moduli)
        drag = np.repeat(self.weights[sheet.free], 3)
        band = np.empty((len(drag), sheet.band))
        factor = np.empty_like(band)
        for count in range(_MAX_STEPS):
            yarns = kernels.tangents(points, sheet.cells, sheet.slopes)
            strains = kernels.even_out((kernels.strain_products(yarns, yarns) - self.metric) / 2)
            gradient = np.outer(self.loads, (0, 0, 1))
            kernels.linearise(
                points, sheet.cells, sheet.rank, sheet.slopes, self.bending, yarns,
                self.moduli.reshape(-1, 12), strains.reshape(-1, 12), tensions, gradient, band,
            )  # fmt: skip
            if contact:
                contact(points, gradient, band)
            # Where the cloth is about to buckle the matrix has no Cholesky factor, until it is damped more.
            for _ in range(40):
                factor[:] = band
                factor[:, 0] += damping * drag
                if dpbtrf(factor.T, lower=True, overwrite_ab=True)[1] == 0:
                    break
                damping = 4 * damping + 1e-4
            else:
                break
            step = np.zeros_like(points)
            step[sheet.free] = -dpbtrs(factor.T, gradient[sheet.free].ravel(), lower=True)[0].reshape(-1, 3)
            longest = np.linalg.norm(step, axis=1).max() + 1e-12
            # Shorter strides break any cycle between two shapes.
            stride = stride_mm / (1 + (count / 200) ** 2)
            share = min(1.0, stride / longest)
            turned = kernels.tangents(step, sheet.cells, sheet.slopes)
            strains += kernels.even_out(kernels.strain_products(yarns, turned))
            tensions += share * (kernels.even_out(self.moduli * strains) - tensions)
            points += share * step
            # Damping times step is the force still out of balance, as a share of the cloth's weight.
            if longest < tolerance_mm and damping * longest < imbalance:
                return points.reshape(start.shape), True
            damping *= np.clip(1.5 * longest / stride, 0.4, 2)
        return points.reshape(start.shape), False


def _rigidities(warp_mm: float, weft_mm: float, bias_mm: float) -> np.ndarray:
    """The orthotropic plate's matrix on the curvatures uu, uv, vu and vv."""
    warp, weft = warp_mm**3, weft_mm**3
    # A strip on the bias has rigidity (warp + weft) / 4 + twist + coupling / 2.
    rest = bias_mm**3 - (warp + weft) / 4
    twist = max(rest, 0.02 * np.sqrt(warp * weft))
    coupling = 2 * (rest - twist)
    return np.array(
        [[warp, 0, 0, coupling], [0, 2 * twist, 0, 0], [0, 0, 2 * twist, 0], [coupling, 0, 0, weft]]
    )
