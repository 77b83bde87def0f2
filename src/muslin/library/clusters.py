"""An approximate index for large sets of unit vectors, in one file that is mapped rather than loaded.

Vectors are turned to their principal axes, rounded to a byte a dimension, and grouped by k-means.
A query scans only the leading axes of its nearest groups, then scores the best of those on all axes.
How many groups it scans is measured on the library itself, so harder data costs time, not recall.
"""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from muslin.files import atomic_path

SAMPLE = 65_536
"""Vectors enough to learn the axes and the groups from."""

_RECALL = 0.98
_TRIAL_QUERIES = 200
_TRIAL_TOP = 10
_SCORE_VARIANCE_KEPT = 0.92
_SHORTLIST = 300
_ROUNDS = 6
_ALIGN = 64


@dataclass(frozen=True)
class Clusters:
    axes: np.ndarray
    """Dimensions x dimensions; `vector @ axes / steps` is a vector's code."""
    steps: np.ndarray
    centres: np.ndarray
    """Groups x leading axes."""
    starts: np.ndarray
    """Where each group's rows begin, and the last one's end."""
    probes: np.ndarray
    """One number: how many groups a query must scan."""
    ids: np.ndarray
    leading: np.ndarray
    trailing: np.ndarray

    def nearest(self, query: np.ndarray, count: int, allowed: np.ndarray | None = None) -> np.ndarray:
        """The ids of about the `count` best rows, among those that the boolean `allowed` admits."""
        from muslin.library.scan import best_rows

        turned = query @ self.axes
        width = self.leading.shape[1]
        share = 1.0 if allowed is None else max(np.count_nonzero(allowed), 1) / len(allowed)
        # Fewer admitted rows, or more wanted, put the last wanted one further away.
        probes = math.ceil(self.probes[0] * math.sqrt(max(1, count / (2 * _TRIAL_TOP))) / share)
        groups = np.argsort(-(self.centres @ turned[:width]))[:probes]
        weights = turned * self.steps
        # Products of 16-bit integers take a quarter of the instructions that floats do.
        weights *= 4095 / max(np.abs(weights).max(), 1e-20)
        whole = np.rint(weights[:width]).astype(np.int16)
        mask = np.empty(0, bool) if allowed is None else allowed
        rows, scores = best_rows(self.leading, self.starts, groups, whole, mask, _SHORTLIST + 4 * count)
        rows, scores = rows[rows >= 0], scores[rows >= 0]
        scores = scores + self.trailing[rows] @ weights[width:]
        return self.ids[rows[np.argsort(-scores)[:count]]]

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
        kinds = (np.float32, np.float32, np.float32, np.int64, np.int64, np.int64, np.int8, np.int8)
        arrays = []
        try:
            with path.open("rb") as file:
                whole = np.asarray(np.memmap(file, np.uint8, "r"))
                file.seek(0)
                for kind in kinds:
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
        (rows, width), (dimensions,), (groups, _) = self.leading.shape, self.steps.shape, self.centres.shape
        shapes = (self.axes, self.centres, self.starts, self.probes, self.ids, self.trailing)
        return (
            [array.shape for array in shapes]
            == [(dimensions,) * 2, (groups, width), (groups + 1,), (1,), (rows,), (rows, dimensions - width)]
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
    axes, width = _principal_axes(sample)
    turned = sample @ axes
    steps = np.maximum(np.abs(turned).max(axis=0), 1e-9) / 127
    centres = _k_means(turned[:, :width], min(round(2 * math.sqrt(count)), len(sample) // 16 + 1), rng)
    trials = _trial_queries(turned, rng)

    ids, groups = np.empty(count, np.int64), np.empty(count, np.int64)
    codes = np.empty((count, len(axes)), np.int8)
    found_scores, found_groups = [], []
    end = 0
    for chunk_ids, vectors in chunks:
        rows = slice(end, end := end + len(chunk_ids))
        turned = vectors @ axes
        ids[rows], groups[rows] = chunk_ids, _nearest_centres(turned[:, :width], centres)
        codes[rows] = np.rint(turned / steps).clip(-127, 127)
        scores = trials @ turned.T
        best = np.argpartition(-scores, min(_TRIAL_TOP, len(turned) - 1), axis=1)[:, :_TRIAL_TOP]
        found_scores.append(np.take_along_axis(scores, best, axis=1))
        found_groups.append(groups[rows][best])

    best = np.argsort(-np.hstack(found_scores), axis=1)[:, :_TRIAL_TOP]
    ranks = np.argsort(np.argsort(-(trials[:, :width] @ centres.T), axis=1), axis=1)
    needed = np.take_along_axis(ranks, np.take_along_axis(np.hstack(found_groups), best, axis=1), axis=1)
    order = np.argsort(groups[:end], kind="stable")
    return Clusters(
        axes=axes,
        steps=steps,
        centres=centres,
        starts=np.searchsorted(groups[order], np.arange(len(centres) + 1)).astype(np.int64),
        probes=np.array([int(np.quantile(needed, _RECALL)) + 1], np.int64),
        ids=ids[order],
        leading=codes[order, :width],
        trailing=codes[order, width:],
    )


def _principal_axes(sample: np.ndarray) -> tuple[np.ndarray, int]:
    """The axes, and how many of them decide nearly all of a score."""
    _, axes = np.linalg.eigh(sample.T @ sample)
    axes = np.ascontiguousarray(axes[:, ::-1], np.float32)
    turned = sample @ axes
    # An axis adds to a score's variance by the query's energy on it, times the entries' variance.
    share = np.cumsum(np.mean(turned**2, axis=0) * turned.var(axis=0))
    needed = int(np.searchsorted(share, _SCORE_VARIANCE_KEPT * share[-1])) + 1
    return axes, min(len(axes), 32 * math.ceil(needed / 32))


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
