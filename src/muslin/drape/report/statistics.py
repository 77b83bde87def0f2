"""Means, intervals and verdicts for drape coefficients.

Readings of one specimen are more alike than specimens are, so each specimen counts once, by its mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95
Verdict = Literal["pass", "fail", "too few readings"]


@dataclass(frozen=True)
class Mean:
    """Of independent values. One value gives no scatter and no interval."""

    count: int
    value: float
    sd: float | None
    margin: float | None
    """Half the width of Student's 95% interval."""

    @classmethod
    def of(cls, values: Sequence[float]) -> Mean:
        if len(values) == 1:
            return cls(1, values[0], None, None)
        sd = float(np.std(values, ddof=1))
        return cls(
            len(values), float(np.mean(values)), sd, _student(len(values) - 1) * sd / len(values) ** 0.5
        )


@dataclass(frozen=True)
class Comparison:
    difference: float
    """The lot's mean less the approved lot's."""
    margin: float | None
    """Half the width of the difference's 95% interval."""
    verdict: Verdict


def compare(lot: Mean, approved: Mean, tolerance: float) -> Comparison:
    """Pass if the difference's whole interval lies within the tolerance, and fail if it all lies beyond.

    Two lots of one fabric scatter alike, so the interval pools their scatter.
    """
    difference = lot.value - approved.value
    if lot.sd is None or approved.sd is None:
        return Comparison(difference, None, "too few readings")
    freedom = lot.count + approved.count - 2
    variance = ((lot.count - 1) * lot.sd**2 + (approved.count - 1) * approved.sd**2) / freedom
    margin = _student(freedom) * (variance * (1 / lot.count + 1 / approved.count)) ** 0.5
    if abs(difference) + margin <= tolerance:
        return Comparison(difference, margin, "pass")
    return Comparison(
        difference, margin, "fail" if abs(difference) - margin > tolerance else "too few readings"
    )


def _student(freedom: int) -> float:
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
