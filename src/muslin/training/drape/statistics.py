"""What is fitted to simulated drapes with no network: the table of `fit`, and the descriptor's whitening."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from muslin.drape.anisotropy import directional_features
from muslin.drape.describe import statistics
from muslin.drape.fit.inference import parameters_of, polynomial_terms
from muslin.drape.outline.silhouette import Silhouette, find_silhouette
from muslin.drape.render import top_view
from muslin.drape.tester import CUSICK
from muslin.pictures import resize
from muslin.training.drape.drapes import Drape

_SIDE, _MM_PER_PIXEL = 256, 1.28
# Specimens cut from one fabric differ in bending length by about this share; simulated repeats do not.
_SPECIMEN_SCATTER = 0.04
# Real cloth does not keep to the simulator's correlations exactly.
_DIAGONAL_SHARE = 0.1
# A library's own pictures are alike, so it cannot learn to ignore pixel steps. The fit overweights them.
_PIXEL_STEP_WEIGHT = 2


def silhouette_of(drape: Drape, hard_pixels: bool = False) -> Silhouette:
    """As traced from a small picture."""
    picture = resize(top_view(drape.mesh, (2 * _SIDE,) * 2, _MM_PER_PIXEL / 2).binary, (_SIDE, _SIDE))
    return find_silhouette(picture > 127 if hard_pixels else picture, drape.tester.at_scale(_MM_PER_PIXEL))


def fit_table(drapes: Sequence[Drape], silhouettes: Sequence[Silhouette]) -> dict[str, np.ndarray]:
    return {
        "parameters": np.array([parameters_of(drape.fabric, drape.tester) for drape in drapes], np.float16),
        "features": np.array(
            [directional_features(one.outline_mm, 0, one.tester) for one in silhouettes], np.float16
        ),
    }


def fit_descriptor(drapes: Sequence[Drape], silhouettes: Sequence[Silhouette]) -> dict[str, np.ndarray]:
    """Fisher's discriminant. The scatter within fabrics is what a polynomial of the fabric leaves."""
    values = np.array([statistics(silhouette) for silhouette in silhouettes])
    parameters = np.array([parameters_of(drape.fabric, drape.tester) for drape in drapes])
    parameters[:, 1] = np.abs(parameters[:, 1])  # The statistics cannot tell warp from weft.
    centre, unit = parameters.mean(axis=0), parameters.std(axis=0)
    terms, stiffer = (
        polynomial_terms((parameters + np.eye(len(unit))[0] * shift - centre) / unit)
        for shift in (0, _SPECIMEN_SCATTER)
    )
    polynomial = np.linalg.lstsq(terms, values)[0]
    usual = np.array([drape.tester == CUSICK for drape in drapes])
    within = _mean_square((values - terms @ polynomial)[usual]) + _mean_square((stiffer - terms) @ polynomial)
    within += _DIAGONAL_SHARE * np.diag(np.diag(within))
    steps = (
        np.array([statistics(silhouette_of(drape, hard_pixels=True)) for drape in drapes[::9]]) - values[::9]
    )
    within += _PIXEL_STEP_WEIGHT * _mean_square(steps)
    axes = eigh(np.cov((terms @ polynomial)[usual].T), within)[1]
    return {"descriptor_mean": values.mean(axis=0), "descriptor_whitening": axes[:, ::-1]}


def _mean_square(rows: np.ndarray) -> np.ndarray:
    return rows.T @ rows / len(rows)
