"""Keep the hanging cloth out of the disk and out of its own folds."""

import numpy as np
from scipy.spatial import cKDTree

from muslin.drape.simulate.sheet import Sheet

GAP_MM = 4.0
"""Probes on two folds push each other away from this distance, on a 300 mm specimen."""
DISK_THICKNESS_MM = 5.0
_PROBE_SPACING_MM = 2.5
_STIFFNESS = 20.0


class Contact:
    """Springs that act on a close grid of probes on the cloth, wherever those come too near."""

    def __init__(self, sheet: Sheet, disk_radius_mm: float, specimen_radius_mm: float) -> None:
        self.sheet, self.disk_radius_mm = sheet, disk_radius_mm
        overhang = specimen_radius_mm - disk_radius_mm
        around = int(2 * np.pi * specimen_radius_mm / _PROBE_SPACING_MM)
        across = np.arange(around) / around
        outwards = np.arange(overhang, _PROBE_SPACING_MM / 2, -_PROBE_SPACING_MM) / overhang
        self.grid = across, outwards
        self.spokes, self.spoke_weights = sheet.across.local_basis(across)
        self.steps, self.step_weights = sheet.outwards.local_basis(outwards)
        # Inner rings are shorter, so they need only some of the spokes.
        every = (specimen_radius_mm / (disk_radius_mm + overhang * outwards)).astype(int)
        self.kept = np.flatnonzero(np.arange(around)[:, None] % every == 0)
        self.flat = self._probes(sheet.flat_mm)

    def _probes(self, points: np.ndarray) -> np.ndarray:
        return self.sheet.surface(points.reshape(self.sheet.flat_mm.shape), *self.grid).reshape(-1, 3)[
            self.kept
        ]

    def overlaps(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The probes that are too near something, the way out for each, and by how many millimetres."""
        probes = self._probes(points)
        a, b = cKDTree(probes, balanced_tree=False).query_pairs(GAP_MM, output_type="ndarray").T
        # Neighbours on the cloth are near each other by right.
        strangers = np.hypot(*(self.flat[a, :2] - self.flat[b, :2]).T) > 3 * GAP_MM
        a, b = a[strangers], b[strangers]
        distances = np.linalg.norm(probes[a] - probes[b], axis=1)
        apart = (probes[a] - probes[b]) / (distances[:, None] + 1e-12)

        radii = np.hypot(probes[:, 0], probes[:, 1])
        within_rim, above_underside = self.disk_radius_mm - radii, probes[:, 2] + DISK_THICKNESS_MM
        inside = np.flatnonzero((within_rim > 0) & (above_underside > 0))
        sideways = (within_rim < above_underside)[inside, None]
        out = np.where(sideways, probes[inside] * (1, 1, 0) / radii[inside, None], (0, 0, -1))
        depths = GAP_MM - distances, GAP_MM - distances, np.minimum(within_rim, above_underside)[inside]
        return np.concatenate([a, b, inside]), np.concatenate([apart, -apart, out]), np.concatenate(depths)

    def push(self, points: np.ndarray, gradient: np.ndarray, band: np.ndarray) -> None:
        from muslin.drape.simulate import kernels

        probes, directions, depths = self.overlaps(points)
        spoke, step = np.divmod(self.kept[probes], len(self.steps))
        controls = self.spokes[spoke, :, None] * self.sheet.outwards.count + self.steps[step, None, :]
        weights = self.spoke_weights[spoke, :, None] * self.step_weights[step, None, :]
        # The band has no room to join two folds. Twice the stiffness on each side stands in for that, safely.
        kernels.add_springs(
            controls.reshape(-1, 16), weights.reshape(-1, 16), directions, _STIFFNESS * depths,
            2 * _STIFFNESS, self.sheet.rank, gradient, band,
        )  # fmt: skip
