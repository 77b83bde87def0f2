"""A drape as a vector, the same whatever its rotation or mirror image."""

import numpy as np

from muslin.drape.indicators import centred_radii, harmonics
from muslin.drape.silhouette import Silhouette, find_silhouette
from muslin.drape.tester import CUSICK, Tester
from muslin.pictures import PictureSource

DESCRIPTOR = "drape-outline-0"


def describe(source: PictureSource | Silhouette, tester: Tester = CUSICK) -> np.ndarray:
    silhouette = find_silhouette(source, tester)
    radii = centred_radii(silhouette)
    size = radii.mean() / silhouette.tester.overhang_mm
    return np.array([40 * size, *(100 * harmonics(radii)[2:17])], np.float32)
