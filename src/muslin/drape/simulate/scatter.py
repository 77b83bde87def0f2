"""What differs between two drapes of one fabric, as random waves round the specimen.

Their sizes are set so that node counts, fold depths and unevenness match real silhouettes.
"""

from dataclasses import dataclass

import numpy as np

from muslin.drape.simulate.sheet import HELD_STEPS, Sheet

_ORDERS = np.arange(1, 41)
_UNEVEN_SAG = 0.25


@dataclass(frozen=True, eq=False)
class Scatter:
    """Each field holds the Fourier terms of one wave."""

    set_mm: np.ndarray
    """The hem's height with no load. Friction between yarns makes cloth keep a little of its last folds."""
    laying_mm: np.ndarray
    """The hem's further height as the cloth is let go."""
    sag: np.ndarray
    """The log of the load. It stands in for uneven weave and curl, which make one side hang lower."""

    @classmethod
    def drawn(cls, seed: int, bending_mm: float, disk_radius_mm: float, overhang_mm: float) -> Scatter:
        rng = np.random.default_rng(seed)

        def wave(order: float, spread: float) -> np.ndarray:
            spectrum = np.exp(-0.5 * ((_ORDERS - order) / spread) ** 2)
            return (1, 1j) @ rng.normal(size=(2, len(_ORDERS))) * spectrum / np.linalg.norm(spectrum)

        folds = usual_folds(disk_radius_mm, overhang_mm)
        # Cloth that is too stiff to fold takes no set.
        set_mm = rng.uniform(0.05, 0.1) * overhang_mm / (1 + (bending_mm / (0.5 * overhang_mm)) ** 6)
        return cls(
            set_mm * wave(folds, folds / 5),
            overhang_mm / 30 * wave(folds, folds / 4),
            _UNEVEN_SAG * wave(1, 5),
        )

    def unloaded(self, sheet: Sheet) -> np.ndarray:
        return _rippled(sheet, self.set_mm)

    def laid(self, sheet: Sheet) -> np.ndarray:
        return _rippled(sheet, self.set_mm + self.laying_mm)

    def heaviness(self, sheet: Sheet) -> np.ndarray:
        """The load at each Gauss point, with a mean of 1."""
        around = np.exp(_height(self.sag, sheet.across.gauss_places))
        return np.repeat(np.repeat(around / around.mean(), 2, axis=1), sheet.outwards.spans, axis=0)


def usual_folds(disk_radius_mm: float, overhang_mm: float) -> float:
    """How many folds go round the ring if each is half as wide again as it is long."""
    return min(4 * (disk_radius_mm / overhang_mm + 0.5), 28)


def _height(terms: np.ndarray, turns: np.ndarray) -> np.ndarray:
    return (np.exp(2j * np.pi * turns[..., None] * _ORDERS) @ terms).real


def _rippled(sheet: Sheet, terms_mm: np.ndarray) -> np.ndarray:
    points = sheet.flat_mm.copy()
    rise = sheet.outwards.anchors[HELD_STEPS:] ** 1.5
    points[:, HELD_STEPS:, 2] = np.outer(_height(terms_mm, sheet.across.anchors), rise)
    return points
