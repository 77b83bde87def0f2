"""Coefficients that scripts/fit_drapes.py fits to simulated drapes."""

import json
from functools import cache
from pathlib import Path

import numpy as np

PATH = Path(__file__).with_name("fitted.json")


@cache
def fitted(name: str) -> np.ndarray:
    return np.array(json.loads(PATH.read_text())[name])
