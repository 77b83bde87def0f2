"""The classic indicators of a drape's shadow.

Radii are taken from the shadow's own centroid, so that no indicator depends on how the picture is framed.
"""

from dataclasses import dataclass

import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.silhouette import Silhouette
from muslin.drape.tester import drape_coefficient

ANGLES = 720
FOURIER_TERMS = 16
# A node stands at least this share of the mean radius above the troughs on both sides.
NODE_PROMINENCE = 0.01
# In a small picture, the steps of the pixel grid must not count.
_NODE_PROMINENCE_PX = 0.6


@dataclass(frozen=True)
class Indicators:
    """Those that need a scale are None without one; those of nodes are None where there are too few."""

    drape_coefficient: float | None
    """Share of the overhanging ring that the shadow covers."""
    nodes: int
    node_amplitude_mm: float | None
    """Half the height of a node above the troughs beside it, on average."""
    node_amplitude_ratio: float
    """The same, as a share of the mean radius."""
    node_amplitude_unevenness: float | None
    """The amplitudes' standard deviation over their mean."""
    node_angle_deg: float | None
    """The mean angle between neighbouring nodes."""
    node_angle_unevenness: float | None
    """Those angles' standard deviation over their mean."""
    fold_depth_index: float | None
    """The mean node radius less the mean trough radius, as a share of the overhang."""
    drape_distance_ratio: float | None
    """How far the hem has drawn in from the flat specimen's edge, on average, as a share of the overhang."""
    mean_radius_mm: float | None
    circularity: float
    """4 pi x area / perimeter squared: 1 for a circle."""
    fourier: tuple[float, ...]
    """The amplitudes of harmonics 1 to 16 of the radius, as shares of its mean."""


def centred_radii(silhouette: Silhouette, count: int = ANGLES) -> np.ndarray:
    """The shadow's reach from its centroid in millimetres, anticlockwise from the right."""
    outline = silhouette.outline_mm
    return polygon.radii(outline - polygon.centroid(outline), count)


def find_nodes(radii: np.ndarray, mm_per_pixel: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """The places of the nodes among evenly spaced radii, and of the trough that follows each."""
    calm = polygon.smoothed(radii, len(radii) / 360)
    least = max(NODE_PROMINENCE * radii.mean(), _NODE_PROMINENCE_PX * mm_per_pixel)
    # Walk once around from the lowest trough; a turn counts once the radius has come back by enough.
    start = int(calm.argmin())
    walk = np.append(np.roll(calm, -start), calm[start]).tolist()
    turns, extreme, direction = [], 0, -1
    for place, radius in enumerate(walk):
        gain = (radius - walk[extreme]) * direction
        if gain > 0:
            extreme = place
        elif gain <= -least:
            turns.append((extreme + start) % len(radii))
            extreme, direction = place, -direction
    return np.array(turns[1::2], int), np.roll(np.array(turns[::2], int), -1)


def indicators(silhouette: Silhouette) -> Indicators:
    tester, radii = silhouette.tester, centred_radii(silhouette)
    peaks, troughs = find_nodes(radii, silhouette.mm_per_pixel)
    amplitudes = (radii[peaks] - (radii[troughs] + radii[np.roll(troughs, 1)]) / 2) / 2
    angles = (np.roll(peaks, -1) - peaks) % ANGLES * 360 / ANGLES
    amplitude, radius = float(amplitudes.mean()) if len(peaks) else 0.0, float(radii.mean())
    hem = polygon.smoothed(polygon.resampled(silhouette.outline, 0.5), 3)
    several = len(peaks) > 1

    def scaled(value: float) -> float | None:
        return value if silhouette.scale_known else None

    return Indicators(
        drape_coefficient=scaled(min(1.0, max(0.0, drape_coefficient(silhouette.area_mm2, tester)))),
        nodes=len(peaks),
        node_amplitude_mm=scaled(amplitude),
        node_amplitude_ratio=amplitude / radius,
        node_amplitude_unevenness=float(amplitudes.std(ddof=1) / amplitude) if several else None,
        node_angle_deg=float(angles.mean()) if several else None,
        node_angle_unevenness=float(angles.std(ddof=1) / angles.mean()) if several else None,
        fold_depth_index=scaled(2 * amplitude / tester.overhang_mm),
        drape_distance_ratio=scaled((tester.specimen_radius_mm - radius) / tester.overhang_mm),
        mean_radius_mm=scaled(radius),
        circularity=4 * np.pi * polygon.area(hem) / polygon.perimeter(hem) ** 2,
        fourier=tuple(harmonics(radii)[1 : FOURIER_TERMS + 1].tolist()),
    )


def harmonics(radii: np.ndarray) -> np.ndarray:
    """The amplitude of each harmonic of the radius, as a share of the mean radius."""
    return 2 * np.abs(np.fft.rfft(radii)) / radii.sum()
