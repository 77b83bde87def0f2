"""An approximate index for large sets of unit vectors: faiss's inverted file with 4-bit product codes.

How many of its lists a query scans is measured on the library itself, so harder data costs time, not recall.
"""

import math
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

import faiss
import numpy as np

from muslin.files import atomic_path

SAMPLE = 65_536
"""Vectors enough to learn the lists and the codes from."""

_RECALL = 0.98
"""The share of a query's nearest that its lists must hold. The codes' rounding loses a little more."""
_TRIAL_QUERIES = 200
_TRIAL_TOP = 10
_K_MEANS_ROUNDS = 6


class IvfIndex:
    def __init__(self, index: faiss.IndexIVFPQFastScan) -> None:
        self._index = index
        self.width, self.size, self.lists, self.probes = index.d, index.ntotal, index.nlist, index.nprobe

    def nearest(self, query: np.ndarray, count: int, allowed: np.ndarray | None = None) -> np.ndarray:
        """The ids of about the `count` best, among those that `allowed`, from `bitmap`, admits."""
        settings, share = faiss.SearchParametersIVF(), 1.0
        if allowed is not None:
            settings.sel = faiss.IDSelectorBitmap(len(allowed), faiss.swig_ptr(allowed))
            share = max(int(np.bitwise_count(allowed).sum()), 1) / self.size
        # Fewer admitted rows, or more wanted, put the last wanted one further away.
        probes = self.probes * math.sqrt(max(1, count / (4 * _TRIAL_TOP))) / min(share, 1)
        settings.nprobe = min(math.ceil(probes), self.lists)
        ids = self._index.search(query[None], min(count, self.size), params=settings)[1][0]
        return ids[ids >= 0]

    @staticmethod
    def bitmap(ids: np.ndarray) -> np.ndarray:
        flags = np.zeros(int(ids.max(initial=0)) + 1, bool)
        flags[ids] = True
        return np.packbits(flags, bitorder="little")

    def save(self, path: Path) -> int:
        """Gives the file's checksum."""
        content = faiss.serialize_index(self._index).data
        with atomic_path(path) as partial, partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return zlib.crc32(content)

    @classmethod
    def open(cls, path: Path, checksum: int) -> IvfIndex | None:
        """The index, or None where it is missing or damaged: it can always be built again."""
        try:
            content = np.fromfile(path, np.uint8)
            index = faiss.deserialize_index(content) if zlib.crc32(content.data) == checksum else None
        except OSError, RuntimeError:
            return None
        return cls(index) if isinstance(index, faiss.IndexIVFPQFastScan) else None


def build_index(sample: np.ndarray, chunks: Iterable[tuple[np.ndarray, np.ndarray]], count: int) -> IvfIndex:
    """Index a stream of about `count` (ids, vectors), of which `sample` is a random part."""
    width, lists = sample.shape[1], min(round(math.sqrt(count)), len(sample) // 40 + 1)
    index = faiss.index_factory(width, f"IVF{lists},PQ{width}x4fsr", faiss.METRIC_INNER_PRODUCT)
    assert isinstance(index, faiss.IndexIVFPQFastScan)
    index.cp.niter = _K_MEANS_ROUNDS
    index.train(sample)
    queries = _trial_queries(sample)
    best = faiss.ResultHeap(len(queries), _TRIAL_TOP, keep_max=True)
    for ids, vectors in chunks:
        index.add_with_ids(vectors, ids)
        scores, rows = faiss.knn(queries, vectors, min(_TRIAL_TOP, len(ids)), faiss.METRIC_INNER_PRODUCT)
        homes = index.quantizer.assign(vectors[rows.ravel()], 1).reshape(rows.shape)
        best.add_result(scores, homes)
    best.finalize()
    ranks = np.argsort(index.quantizer.assign(queries, lists), axis=1)
    index.nprobe = int(np.quantile(np.take_along_axis(ranks, best.I, axis=1), _RECALL)) + 1
    return IvfIndex(index)


def _trial_queries(points: np.ndarray) -> np.ndarray:
    """Entries pushed off their place, as a photo lies off its catalogue picture."""
    entry, towards, away = points[np.random.default_rng(0).integers(len(points), size=(3, _TRIAL_QUERIES))]
    return entry + 0.5 * (towards - away)
