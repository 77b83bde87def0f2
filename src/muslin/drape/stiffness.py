"""Estimate a fabric's bending length from its drape, by a law fitted to simulated fabrics.

A drape depends on the bending length only as a share of the overhang, so one law serves every tester.
The estimate is the length of the elastic sheet that drapes alike. Real cloth also has friction between its
yarns, so a cantilever reads it longer, and Kawabata's instrument, which leaves friction out, shorter.
"""

import numpy as np

from muslin.drape.fitted import fitted
from muslin.drape.tester import Tester

# The interval also allows for this error in the drape coefficient.
_COEFFICIENT_ERROR = 0.005
# The mean and the standard deviation of log(reading / estimate), over FAST's and Kawabata's readings of nine
# woven fabrics (Petrak et al., Materials 14(21), 2021). benchmarks/bending_length.py gives them.
_INSTRUMENT_SHIFT, _INSTRUMENT_SCATTER = 0.035, 0.183
_NINETY_PERCENT = 1.645


def interval_factors(error: float = 0.0) -> tuple[float, float]:
    """The ends of a 90% interval for an instrument's reading, over an estimate with that relative error."""
    margin = _NINETY_PERCENT * np.hypot(_INSTRUMENT_SCATTER, error)
    return float(np.exp(_INSTRUMENT_SHIFT - margin)), float(np.exp(_INSTRUMENT_SHIFT + margin))


def bending_length_mm(coefficient: float, tester: Tester) -> tuple[float | None, float | None, float | None]:
    """The estimate, and the ends of a 90% interval for an instrument's reading of real cloth.

    A fabric that lies flat, or hangs straight down, shows only that it is beyond some length: the estimate
    and the other end are then None. All are None for a tester unlike those that were simulated.
    """
    least_ratio, most_ratio = fitted("tester_ratios")
    if not least_ratio - 0.03 <= tester.disk_mm / tester.specimen_mm <= most_ratio + 0.03:
        return None, None, None
    limpest, stiffest = fitted("coefficients")

    def length(error: float, factor: float) -> float:
        terms = bending_terms(float(np.clip(coefficient + error, limpest, stiffest)), tester)
        return float(tester.overhang_mm * np.exp(terms @ fitted("bending")) * factor)

    low_factor, high_factor = interval_factors()
    low, high = length(-_COEFFICIENT_ERROR, low_factor), length(_COEFFICIENT_ERROR, high_factor)
    if coefficient > stiffest:
        return None, low, None
    if coefficient < limpest:
        return None, None, high
    return length(0, 1), low, high


def bending_terms(coefficient: float, tester: Tester) -> np.ndarray:
    """The terms whose weighted sum is the logarithm of the bending length over the overhang."""
    ratio = tester.disk_mm / tester.specimen_mm
    return np.outer([1, np.log(coefficient), np.log(1 - coefficient)], [1, ratio, ratio**2]).ravel()
