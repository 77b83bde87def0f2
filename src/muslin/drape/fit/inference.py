"""Infer a fabric from its hems, by a synthetic likelihood (Wood, Nature 2010).

A table holds the parameters and the hem's features of many simulated drapes. Near the specimen's own
stiffness and tester, a polynomial says what features a fabric gives on average, and its residuals say how
single drapes scatter. The estimate is the likeliest fabric, with the simulated ones as the prior.
"""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from muslin.drape.anisotropy import QUARTER_TURN
from muslin.drape.simulate.fabric import GRAVITY, Fabric, least_bias_mm, usual_shear_mm
from muslin.drape.tester import CUSICK, Tester

TABLE = Path(__file__).with_name("simulated.npz")

# How far from the specimen a simulated drape still counts: in mean reach, log length and the disk's share.
_NEAR_REACH, _NEAR_LENGTH, _NEAR_TESTER = 0.06, 0.2, 0.08
# Likewise in the log of warp over weft, once a first round has estimated that.
_NEAR_SPREAD = 0.48
_RIDGE = 0.1
# The polynomial's own error, as a share of one drape's variance. No number of captures averages it away.
_POLYNOMIAL_ERROR = 0.05


def parameters_of(fabric: Fabric, tester: Tester) -> np.ndarray:
    """Logarithms of ratios, and so the same at any size, then the disk's share of the specimen.

    They are the mean of warp and weft over the overhang, warp over weft, bias over that mean, shear over
    the usual shear, and stretch over shear.
    """
    warp, weft, bias = np.log(np.array(fabric.bending_lengths_mm) / tester.overhang_mm)
    stretch, shear = np.log(fabric.membrane_mm)
    mean, usual = (warp + weft) / 2, np.log(_usual_shear_mm(fabric.bending_length_mm, tester))
    return np.array([mean, warp - weft, bias - mean, shear - usual, stretch - shear, _share(tester)])


def fabric_of(parameters: np.ndarray, tester: Tester, weight_gsm: float) -> Fabric:
    mean, spread, bias, shear, stretch = parameters[:5]
    lengths = tester.overhang_mm * np.exp(mean + np.array([spread / 2, -spread / 2, bias]))
    warp_mm, weft_mm, bias_mm = lengths.tolist()
    shear_mm = np.exp(shear) * _usual_shear_mm(float(lengths.prod() ** (1 / 3)), tester)
    shear_n_per_m = float(shear_mm * weight_gsm * GRAVITY / 1e6)
    bias_mm = max(bias_mm, 1.1 * least_bias_mm(warp_mm, weft_mm))
    return Fabric(
        warp_mm, weft_mm, bias_mm, weight_gsm, shear_n_per_m, shear_n_per_m * float(np.exp(stretch))
    )


def simulated_range(tester: Tester) -> tuple[float, float] | None:
    """The span of mean reaches, in overhangs, simulated on such a tester. None if none is like it."""
    parameters, features = _table()
    reaches = features[np.abs(parameters[:, -1] - _share(tester)) < _NEAR_TESTER / 2, 0]
    return (reaches.min(), reaches.max()) if len(reaches) else None


def infer(features: np.ndarray, tester: Tester) -> tuple[np.ndarray, np.ndarray]:
    """The five parameters and their covariance, from captures x 17 `directional_features`."""
    parameters, simulated = _table()
    like_tester = _kernel(parameters[:, -1] - _share(tester), _NEAR_TESTER)
    like_reach = _kernel(simulated[:, 0] - features[:, 0].mean(), _NEAR_REACH)
    start = np.average(parameters, axis=0, weights=like_tester * like_reach)
    weights = like_tester * _kernel(parameters[:, 0] - start[0], _NEAR_LENGTH)
    first, _ = _likeliest(features, tester, weights, start)
    return _likeliest(features, tester, weights * _kernel(parameters[:, 1] - first[1], _NEAR_SPREAD), start)


def _likeliest(
    features: np.ndarray, tester: Tester, weights: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The estimate and its covariance, under a polynomial fitted to the table's rows with these weights."""
    parameters, simulated = _table()
    centre, unit = parameters.mean(axis=0), parameters.std(axis=0)
    standard, observed = (parameters - centre) / unit, features.mean(axis=0)
    terms = polynomial_terms(standard)
    weighted = terms.T * weights
    polynomial = np.linalg.solve(weighted @ terms + _RIDGE * np.eye(len(weighted)), weighted @ simulated)
    scatter = np.cov((simulated - terms @ polynomial).T, aweights=weights**2)
    whitening = np.linalg.inv(np.linalg.cholesky(scatter * (1 / len(features) + _POLYNOMIAL_ERROR)))
    own_tester = (_share(tester) - centre[-1]) / unit[-1]

    def misses(guess: np.ndarray) -> np.ndarray:
        expected = polynomial_terms(np.append(guess, own_tester)[None])[0] @ polynomial
        return np.concatenate([whitening @ (expected - observed), guess[1:]])

    best = least_squares(misses, ((start - centre) / unit)[:-1])
    # A hem that no simulated fabric explains well leaves the estimate less sure in proportion.
    misfit = max(1.0, 2 * best.cost / (len(observed) - 1))
    covariance = misfit * np.linalg.inv(best.jac.T @ best.jac)
    return centre[:-1] + unit[:-1] * best.x, covariance * np.outer(unit[:-1], unit[:-1])


@cache
def _table() -> tuple[np.ndarray, np.ndarray]:
    """Each simulated drape as it is, and turned by a quarter."""
    with np.load(TABLE) as stored:
        parameters, features = (stored[name].astype(float) for name in ("parameters", "features"))
    swapped = parameters * (1, -1, 1, 1, 1, 1)
    return np.vstack([parameters, swapped]), np.vstack([features, features * QUARTER_TURN])


def polynomial_terms(standard: np.ndarray) -> np.ndarray:
    """All products of two parameters, and those of three among the first two, which matter most."""
    plain = np.column_stack([np.ones(len(standard)), standard])
    first, second = np.triu_indices(plain.shape[1])
    cubes = [standard[:, 0] ** power * standard[:, 1] ** (3 - power) for power in range(4)]
    return np.column_stack([plain[:, first] * plain[:, second], *cubes])


def _kernel(distances: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * (distances / width) ** 2)


def _share(tester: Tester) -> float:
    return tester.disk_mm / tester.specimen_mm


def _usual_shear_mm(bending_length_mm: float, tester: Tester) -> float:
    """That of the fabric which drapes alike on the usual tester, scaled to this one."""
    scale = tester.overhang_mm / CUSICK.overhang_mm
    return usual_shear_mm(bending_length_mm / scale) * scale
