"""A drape as a vector, the same whatever its rotation or mirror image.

Where the folds fall is chance. How deep, how wide and how sharp they are belongs to the fabric, so the
vector holds statistics of the hem and of the filled surface. They are in units of how much they scatter
between drapes of one fabric, along axes in the order of how much fabrics differ.
"""

import numpy as np

from muslin.drape import polygon
from muslin.drape.anisotropy import directional_features, stiffest_direction_deg
from muslin.drape.fill import fill
from muslin.drape.fitted import fitted
from muslin.drape.indicators import centred_radii, harmonics
from muslin.drape.outline.silhouette import Silhouette, find_silhouette
from muslin.drape.tester import CUSICK, Tester
from muslin.pictures import PictureSource

DESCRIPTOR = "drape-hem-2"
# Drapes of one fabric differ in size by about this share.
FRAMING_UNIT = 0.015

_BAND_CENTRES = (1, 2, 3, 4, 5.5, 7.2, 9.5, 12.5, 16.5, 22, 30, 40)
# A few times the power that pixel steps put into a band, so that they do not stand out in an empty one.
_POWER_FLOOR = 4e-6
_STEPS_IN_RADIUS = 120
# In those steps. At any finer scale, curvature shows the picture's pixels more than the cloth.
_CURVATURE_SIGMAS = (4.5, 9)
_CURVATURE_CUTS = np.array([0.08, 0.25, 0.5, 0.75, 0.92])
# Of fill's 24 steps. The first are the disk's edge, and the last follow the outline's every flaw.
_SKIRT_STEPS = slice(2, 20)
_SURFACE_BANDS = (0, 2, 4, 6, 9, 13, 19, 27, 40)


def describe(source: PictureSource | Silhouette, tester: Tester = CUSICK) -> np.ndarray:
    """A vector for `FabricRanker`.

    Its last value is 0 where the scale is known. Otherwise it is the drape's size within its picture,
    which stands in for the scale if a library turns out to be framed alike throughout.
    """
    silhouette = find_silhouette(source, tester)
    whitened = (statistics(silhouette) - fitted("descriptor_mean")) @ fitted("descriptor_whitening")
    share = polygon.area(silhouette.outline) / np.prod(silhouette.size)
    framing = 0 if silhouette.scale_known else np.log(share) / 2 / FRAMING_UNIT
    return np.append(whitened, framing).astype(np.float32)


def statistics(silhouette: Silhouette) -> np.ndarray:
    """All 75, before whitening."""
    outline_mm, tester = silhouette.outline_mm, silhouette.tester
    # The first is the mean reach, which the hem's own statistics have, and the last two are mostly chance.
    directional = directional_features(outline_mm, stiffest_direction_deg([outline_mm]), tester)[1:-2]
    return np.concatenate([hem_statistics(silhouette), surface_statistics(silhouette), directional])


def surface_statistics(silhouette: Silhouette) -> np.ndarray:
    """Quantiles of the filled skirt's slope, and its spectrum in bands on three rings: 29 values."""
    outline_mm = silhouette.outline_mm - polygon.centroid(silhouette.outline_mm)
    # The fill network is not exactly the same in a mirror, so both views are averaged.
    views = (Silhouette.from_outline(outline_mm * (1, side), silhouette.tester) for side in (1, -1))
    return np.mean([_slope_statistics(fill(view).normal_z[:, _SKIRT_STEPS]) for view in views], axis=0)


def _slope_statistics(normal_z: np.ndarray) -> np.ndarray:
    rings = normal_z.reshape(len(normal_z), 3, -1).mean(axis=2).T
    power = np.abs(np.fft.rfft(rings) / len(normal_z)) ** 2
    bands = np.add.reduceat(power, _SURFACE_BANDS, axis=1)[:, :-1] ** 0.25
    return np.concatenate([np.quantile(normal_z, (0.03, 0.15, 0.5, 0.85, 0.97)), bands.ravel()])


def hem_statistics(silhouette: Silhouette) -> np.ndarray:
    """How far the hem reaches, its spectrum in bands, and its curvature at two scales."""
    tester, radii = silhouette.tester, centred_radii(silhouette)

    def reach(radius_mm: np.ndarray) -> np.ndarray:
        return (radius_mm - tester.disk_radius_mm) / tester.overhang_mm

    power = harmonics(radii) ** 2
    bands = [
        np.interp(np.arange(len(power)), _BAND_CENTRES[i : i + 3], (0, 1, 0)) @ power
        for i in range(len(_BAND_CENTRES) - 2)
    ]
    outline = silhouette.outline_mm
    hem = polygon.resampled((outline - polygon.centroid(outline)) / radii.mean(), 1 / _STEPS_IN_RADIUS)
    fine, broad = (_curvature(polygon.smoothed(hem, sigma)) for sigma in _CURVATURE_SIGMAS)
    hem_reach = reach(np.hypot(*hem.T) * radii.mean())
    # A circle has curvature 1 here: nodes have more, and troughs less.
    bulge = np.tanh((broad - 1) / 2)
    return np.array(
        [
            reach(radii).mean(),
            *np.quantile(reach(radii), (0.02, 0.15, 0.5, 0.85, 0.98)),
            # The fourth root of a power scatters about equally whatever its size.
            *(np.array(bands) + _POWER_FLOOR) ** 0.25,
            *_slice_means(fine),
            *_slice_means(broad),
            *(np.average(hem_reach, weights=np.maximum(side * (fine - 1), 0) + 1e-3) for side in (1, -1)),
            np.log(np.abs(bulge - polygon.rolled(bulge, 1)).sum() + 1),
            np.log(polygon.perimeter(polygon.smoothed(hem, _CURVATURE_SIGMAS[0]))),
        ]
    )


def _curvature(outline: np.ndarray) -> np.ndarray:
    after, before = polygon.rolled(outline, -1), polygon.rolled(outline, 1)
    (dx, dy), (ddx, ddy) = ((after - before) / 2).T, (after - 2 * outline + before).T
    return (dx * ddy - dy * ddx) / np.hypot(dx, dy) ** 3 * np.sign(polygon.signed_area(outline))


def _slice_means(curvature: np.ndarray) -> list[float]:
    """Means over slices of the hem, from its most hollow part to its most pointed."""
    ordered = np.sort(np.arcsinh(curvature / 2))
    return [part.mean() for part in np.split(ordered, (_CURVATURE_CUTS * len(ordered)).astype(int))]
