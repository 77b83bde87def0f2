"""Estimate a picture's scale from the shape of its drape.

The outline lies between the disk's edge and the flat specimen's, which bounds the scale. Where it lies
between those bounds follows from how deep its folds are.
"""

import numpy as np

from muslin.drape.fitted import fitted
from muslin.drape.tester import Tester

# The centroid is not quite the disk's centre, so an outline may pass either bound by a little.
_LEAST_PLACE, _MOST_PLACE = 0.0, 1.15


def estimate_scale(radii_px: np.ndarray, tester: Tester) -> float:
    """Millimetres a pixel, from radii about the centroid."""
    low, high = scale_bounds(radii_px, tester)
    if low >= high:
        return float(np.sqrt(low * high))
    place = np.clip(
        scale_terms(radii_px, tester) @ fitted("scale") / np.log(high / low), _LEAST_PLACE, _MOST_PLACE
    )
    return float(min(low * (high / low) ** place, tester.specimen_radius_mm / np.sqrt(np.mean(radii_px**2))))


def scale_bounds(radii_px: np.ndarray, tester: Tester) -> tuple[float, float]:
    """The scales at which the deepest trough meets the disk, and the farthest node lies flat."""
    return tester.disk_radius_mm / radii_px.min(), tester.specimen_radius_mm / radii_px.max()


def scale_terms(radii_px: np.ndarray, tester: Tester) -> np.ndarray:
    """The terms whose weighted sum is the logarithm of the scale over its lower bound."""
    span = np.log(tester.specimen_mm / tester.disk_mm)
    logs = np.log(radii_px / radii_px.mean()) / span
    # Harmonics 5 and up are the folds; lower ones come from a stiffer warp, and say little of limpness.
    spectrum = np.abs(np.fft.rfft(logs)[:21]) / len(logs)
    folds = np.linalg.norm(spectrum[5:])
    pitch = np.arange(21) @ spectrum**2 / (np.sum(spectrum**2) + 1e-6) / 10
    plain = np.array(
        [1, logs.min(), logs.max(), *np.quantile(logs, (0.15, 0.85)), folds, pitch * folds, span]
    )
    return span * np.outer(plain, plain)[np.triu_indices(len(plain))]


def ratios(radii_mm: np.ndarray, tester: Tester) -> dict[str, np.ndarray]:
    """An outline and its tester with the scale taken out, so that one network serves every size."""
    return {
        "reach": ((radii_mm - tester.disk_radius_mm) / tester.overhang_mm).astype(np.float32),
        "disk": np.array([tester.disk_mm / tester.specimen_mm], np.float32),
    }
