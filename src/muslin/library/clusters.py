"""An approximate index for large sets of unit vectors, in one file that is mapped rather than loaded.

Vectors are rounded to a byte a dimension and grouped by k-means, and a query scans only its nearest groups.
How many it scans is measured on the library itself, so harder data costs time, not recall.
"""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from muslin.files import atomic_path

SAMPLE = 65_536
"""Vectors enough to learn the groups from."""

_RECALL = 0.96
_TRIAL_QUERIES = 200
_TRIAL_TOP = 10
_ROUNDS = 6
_ALIGN = 64


@dataclass(frozen=True)
class Clusters:
    steps: np.ndarray
    """What one unit of a code is worth, in each dimension."""
    centres: np.ndarray
    starts: np.ndarray
    """Where each group's rows begin, and the last one's end."""
    probes: np.ndarray
    """One number: how many groups a query must scan."""
    ids: np.ndarray
    codes: np.ndarray

    def nearest(self, query: np.ndarray, count: int, allowed: np.ndarray | None = None) -> np.ndarray:
        """The ids of about the `count` best rows, among those that the boolean `allowed` admits."""
        from muslin.library.scan import best_rows

        share = 1.0 if allowed is None else max(int(np.count_nonzero(allowed)), 1) / len(allowed)
        # Fewer admitted rows, or more wanted, put the last wanted one further away.
        probes = math.ceil(self.probes[0] * math.sqrt(max(1, count / (2 * _TRIAL_TOP))) / share)
        distances = -(self.centres @ query)
        groups = np.argpartition(distances, min(probes, len(distances) - 1))[:probes]
        # Products of 16-bit integers take a quarter of the instructions that floats do.
        weights = query * self.steps
        whole = np.rint(weights * (4095 / max(np.abs(weights).max(), 1e-20))).astype(np.int16)
        rows = best_rows(
            self.codes, self.starts, groups, whole, np.empty(0, bool) if allowed is None else allowed, count
        )
        return self.ids[rows[rows >= 0]]

    def save(self, path: Path) -> None:
        with atomic_path(path) as partial, partial.open("wb") as file:
            for field in fields(self):
                array = np.ascontiguousarray(getattr(self, field.name))
                np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
                file.write(array.data)
                file.write(bytes(-file.tell() % _ALIGN))
            file.flush()
            os.fsync(file.fileno())

    @classmethod
    def open(cls, path: Path) -> "Clusters | None":
        """The index, or None where it is missing or damaged: it can always be built again."""
        arrays = []
        try:
            with path.open("rb") as file:
                whole = np.asarray(np.memmap(file, np.uint8, "r"))
                file.seek(0)
                for kind in ("<f4", "<f4", "<i8", "<i8", "<i8", "i1"):
                    np.lib.format.read_magic(file)
                    shape, _, _ = np.lib.format.read_array_header_1_0(file)
                    end = file.tell() + math.prod(shape) * np.dtype(kind).itemsize
                    arrays.append(whole[file.tell() : end].view(kind).reshape(shape))
                    file.seek(end + -end % _ALIGN)
            index = cls(*arrays)
            return index if index._is_consistent() else None
        except Exception:  # NumPy's header parser has many ways to fail.
            return None

    def _is_consistent(self) -> bool:
        """The scan checks no bounds, so a stranger's file is checked here."""
        (rows, dimensions), groups = self.codes.shape, len(self.centres)
        return (
            [array.shape for array in (self.steps, self.centres, self.starts, self.probes, self.ids)]
            == [(dimensions,), (groups, dimensions), (groups + 1,), (1,), (rows,)]
            and self.starts[0] == 0
            and self.starts[-1] == rows
            and bool((self.starts[:-1] <= self.starts[1:]).all())
            and 0 < self.probes[0] <= groups
        )


def build_clusters(
    sample: np.ndarray, chunks: Iterable[tuple[np.ndarray, np.ndarray]], count: int
) -> Clusters:
    """Index a stream of at most `count` (ids, vectors), of which `sample` is a random part."""
    rng = np.random.default_rng(0)
    # A shift that all codes share changes no ranking. The margin is for values that the sample lacks.
    middles = (sample.max(axis=0) + sample.min(axis=0)) / 2
    steps = 1.1 * np.maximum(np.ptp(sample, axis=0), 1e-3) / 254
    centres = _k_means(sample, min(round(4 * math.sqrt(count)), len(sample) // 16 + 1), rng)
    trials = _trial_queries(sample, rng)

    ids, groups = np.empty(count, np.int64), np.empty(count, np.int64)
    codes = np.empty((count, len(steps)), np.int8)
    found_scores, found_groups = [], []
    end = 0
    for chunk_ids, vectors in chunks:
        rows = slice(end, end := end + len(chunk_ids))
        ids[rows], groups[rows] = chunk_ids, _nearest_centres(vectors, centres)
        codes[rows] = np.rint((vectors - middles) / steps).clip(-127, 127)
        scores = trials @ vectors.T
        best = np.argpartition(-scores, min(_TRIAL_TOP, len(vectors) - 1), axis=1)[:, :_TRIAL_TOP]
        found_scores.append(np.take_along_axis(scores, best, axis=1))
        found_groups.append(groups[rows][best])

    best = np.argsort(-np.hstack(found_scores), axis=1)[:, :_TRIAL_TOP]
    ranks = np.argsort(np.argsort(-(trials @ centres.T), axis=1), axis=1)
    needed = np.take_along_axis(ranks, np.take_along_axis(np.hstack(found_groups), best, axis=1), axis=1)
    order = np.argsort(groups[:end], kind="stable")
    return Clusters(
        steps=steps,
        centres=centres,
        starts=np.searchsorted(groups[order], np.arange(len(centres) + 1)).astype(np.int64),
        probes=np.array([int(np.quantile(needed, _RECALL)) + 1], np.int64),
        ids=ids[order],
        codes=codes[order],
    )


def _k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Centres of unit length, so that one dot product ranks them for entries and queries alike."""
    centres = _unit(points[rng.choice(len(points), count, replace=False)])
    for _ in range(_ROUNDS):
        sums = 1e-6 * centres
        np.add.at(sums, _nearest_centres(points, centres), points)
        centres = _unit(sums)
    return centres


def _nearest_centres(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    parts = (points[start : start + 1024] @ centres.T for start in range(0, len(points), 1024))
    return np.concatenate([part.argmax(axis=1) for part in parts])


def _trial_queries(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Entries pushed off their place, as a photo lies off its catalogue picture."""
    entry, towards, away = points[rng.integers(len(points), size=(3, _TRIAL_QUERIES))]
    return _unit(entry + 0.5 * (towards - away))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
