"""Continue a picture smoothly past the pixels that are known."""

import cv2
import numpy as np


def push_pull(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The values where they are known, and a smooth continuation elsewhere (Gortler et al., SIGGRAPH 1996).

    values: height x width x channels, float32, with two to four channels. known: height x width, bool.
    """

    def coarser(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if min(weights.shape[:2]) <= 1:
            return sums / (weights + 1e-12)
        rest = cv2.pyrUp(coarser(cv2.pyrDown(sums), cv2.pyrDown(weights)), dstsize=weights.shape[1::-1])
        lack = np.maximum(0.25 - weights, 0)
        return (sums + lack * rest) / (weights + lack)

    weights = cv2.merge([known.astype(np.float32)] * values.shape[2])
    return coarser(values * weights, weights)
