"""The inner loop of the approximate index. Only large libraries pay for importing numba."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def best_rows(
    codes: np.ndarray,
    starts: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray,
    allowed: np.ndarray,
    count: int,
) -> np.ndarray:
    """The `count` rows of those groups with the highest dot product, in no order.

    An empty `allowed` admits every row. Places that no row fills hold -1.
    """
    # The best so far, as a heap with the worst of them first.
    rows, scores = np.full(count, -1), np.full(count, -(2**31), np.int32)
    for group in groups:
        for row in range(np.uint64(starts[group]), np.uint64(starts[group + 1])):
            if len(allowed) and not allowed[row]:
                continue
            score = np.int32(0)
            for axis in range(len(weights)):
                score = np.int32(score + np.int32(codes[row, axis]) * np.int32(weights[axis]))
            if score <= scores[0]:
                continue
            place = 0
            while 2 * place + 1 < count:
                child = 2 * place + 1
                if child + 1 < count and scores[child + 1] < scores[child]:
                    child += 1
                if scores[child] >= score:
                    break
                rows[place], scores[place] = rows[child], scores[child]
                place = child
            rows[place], scores[place] = row, score
    return rows
