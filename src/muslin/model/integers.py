"""Signed 8-bit weights whose products are exact on every processor, and so may take the quickest path."""

import numpy as np

CANNOT_SATURATE = "muslin: no 8-bit product in this graph can saturate"
"""A graph says so in its description, if all its signed weights come from `signed_codes`."""


def signed_codes(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An outputs x inputs matrix as int8 codes, with the step of each output's.

    Without VNNI, x86 adds the products of two neighbouring codes with unsigned bytes in 16 bits. That
    cannot saturate while no two such codes, once rounded, add up to more than 128.
    """
    pairs = np.add.reduceat(matrix, np.arange(0, matrix.shape[1], 2), axis=1)
    steps = np.maximum(np.abs(matrix).max(axis=1), np.abs(pairs).max(axis=1)).clip(1e-20) / 127
    return np.rint(matrix / steps[:, None]).astype(np.int8), steps
