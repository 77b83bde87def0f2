"""Fit the confidence to verdicts on flatten's results.

python -m muslin.training.garment.calibrate DATA CLOTHING

verdicts.csv names photos that no network learned from, each with a model's verdict on its result.
Other networks make other faults, so they need verdicts of their own.
"""

import csv
import json
import sys
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from muslin.errors import MuslinError
from muslin.files import write_bytes
from muslin.garment.confidence import COEFFICIENTS, Evidence
from muslin.garment.flatten import flatten

VERDICTS = Path(__file__).with_name("verdicts.csv")
# The prior's standard deviation for each coefficient, in log-odds for each standard deviation of its sign.
_PRIOR_SPREAD = 1.0


def fit_coefficients(signs: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """A logistic regression's intercept and penalties, from N x signs and N booleans.

    No penalty is negative, so more trouble never gives more confidence.
    """
    spread, side = signs.std(axis=0) + 1e-6, np.where(fit, 1, -1)

    def cost(weights: np.ndarray) -> float:
        log_odds = weights[0] - signs / spread @ weights[1:]
        return np.logaddexp(0, -side * log_odds).sum() + (weights[1:] ** 2).sum() / (2 * _PRIOR_SPREAD**2)

    bounds = [(None, None), *[(0, None)] * len(spread)]
    return minimize(cost, np.zeros(len(bounds)), bounds=bounds).x / np.append(1, spread)


def calibrate(data: Path, clothing: Path) -> None:
    signs, verdicts = [], []
    with VERDICTS.open(newline="") as file:
        for row in csv.DictReader(file):
            try:
                result = flatten((clothing if row["photo"].startswith("images/") else data) / row["photo"])
            except MuslinError:
                continue
            signs.append(astuple(result.evidence))
            verdicts.append(row["fit"] == "yes")
    names = ("intercept", *(field.name for field in fields(Evidence)))
    weights = fit_coefficients(np.array(signs), np.array(verdicts)).round(2).tolist()
    write_bytes(COEFFICIENTS, json.dumps(dict(zip(names, weights, strict=True)), indent=2).encode() + b"\n")


if __name__ == "__main__":
    calibrate(*map(Path, sys.argv[1:]))
