"""Rank a library's fabrics by how alike they drape."""

from collections.abc import Sequence

import numpy as np


class FabricRanker:
    def __init__(self, vectors: np.ndarray, names: Sequence[str]) -> None:
        places: dict[str, int] = {}
        fabric = np.array([places.setdefault(name, len(places)) for name in names], int)
        self.names = list(places)
        self._means = np.zeros((len(places), vectors.shape[1]))
        np.add.at(self._means, fabric, vectors)
        self._means /= np.bincount(fabric)[:, None]

    def scores(self, queries: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.linalg.norm(self._means - queries.mean(axis=0), axis=1))
