"""Coefficients fitted to simulated drapes, by `python -m muslin.training.drape`."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from muslin.files import write_bytes

PATH = Path(__file__).with_name("fitted.json")


@cache
def fitted(name: str) -> np.ndarray:
    return np.array(json.loads(PATH.read_text())[name])


def store_fitted(results: dict[str, np.ndarray]) -> None:
    """Replace these, and keep the others."""
    stored = json.loads(PATH.read_text()) | {
        name: np.round(values, 5).tolist() for name, values in results.items()
    }
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(values)}" for name, values in stored.items())
    write_bytes(PATH, f"{{\n{rows}\n}}\n".encode())
    fitted.cache_clear()
