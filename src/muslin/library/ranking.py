"""Find the entries nearest a query, in one state of a library."""

import re
import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from muslin.library.clusters import SAMPLE, Clusters, build_clusters
from muslin.library.details import admitted
from muslin.library.store import Damaged, Store, fact, read_vectors, set_fact

EXACT_LIMIT = 50_000
"""Up to this many garments, every one is compared."""

_FILTERS_KEPT = 16
_ROWS_AT_ONCE = 16_384
_ABANDONED_S = 3600

Ranked = list[tuple[int, float]]
"""Entries and their scores, best first."""


class Garments:
    """Vectors that the approximate index holds are found through it, and all others by a scan."""

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._clusters = _open_index(db, folder)
        indexed = int(self._clusters.ids.max(initial=0)) if self._clusters else 0
        self._entries, self._vectors = read_vectors(
            db.execute("SELECT entry, vector FROM vectors WHERE id > ?", (indexed,))
        )
        self._masks: dict[tuple[str, ...], tuple[np.ndarray, np.ndarray]] = {}

    def rank(self, db: sqlite3.Connection, queries: np.ndarray, top: int, where: tuple[str, ...]) -> Ranked:
        query = queries.sum(axis=0)
        query /= max(float(np.linalg.norm(query)), 1e-12)
        scanned, indexed = self._admitted(db, where) if where else (None, None)
        entries, scores = self._entries, _scores(self._vectors, query)
        if scanned is not None:
            entries, scores = entries[scanned], scores[scanned]
        if self._clusters:
            more, vectors = self._shortlist(db, self._clusters, query, top, indexed)
            entries, scores = np.append(entries, more), np.append(scores, _scores(vectors, query))
        best = _best(scores, top)
        return list(zip(entries[best].tolist(), scores[best].tolist(), strict=True))

    @staticmethod
    def _shortlist(
        db: sqlite3.Connection, clusters: Clusters, query: np.ndarray, top: int, allowed: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Enough of the index's candidates that are still in the library, with their exact vectors."""
        if len(query) != len(clusters.steps):
            raise Damaged("its index is of other vectors")
        available = len(clusters.ids) if allowed is None else np.count_nonzero(allowed)
        count = top + max(10, top // 2)
        while True:
            ids = ", ".join(map(str, clusters.nearest(query, count, allowed).tolist()))
            entries, vectors = read_vectors(
                db.execute(f"SELECT entry, vector FROM vectors WHERE id IN ({ids})")
            )
            if len(entries) >= min(top, available) or count > 4 * len(clusters.ids):
                return entries, vectors
            count *= 4

    def _admitted(self, db: sqlite3.Connection, where: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        if where not in self._masks:
            query, parameters = admitted(db, where)
            rows = db.execute(f"SELECT entry, id FROM vectors WHERE entry IN ({query})", parameters)
            entries, ids = np.fromiter(rows, np.dtype((np.int64, 2))).T
            indexed = np.isin(self._clusters.ids if self._clusters else ids[:0], ids)
            if len(self._masks) >= _FILTERS_KEPT:
                del self._masks[next(iter(self._masks))]
            self._masks[where] = np.isin(self._entries, entries), indexed
        return self._masks[where]


class Fabrics:
    """Each fabric is ranked once, from all its captures, and shown by the one nearest the query."""

    def __init__(self, db: sqlite3.Connection) -> None:
        from muslin.drape.match import FabricRanker

        joined = "FROM vectors JOIN entries ON entries.id = entry ORDER BY entry"
        self._entries, self._vectors = read_vectors(db.execute(f"SELECT entry, vector {joined}"))
        self._names = [name for (name,) in db.execute(f"SELECT CAST(name AS TEXT) {joined}")]
        self._ranker = FabricRanker(self._vectors, self._names) if self._names else None

    @cached_property
    def _captures(self) -> dict[str, list[int]]:
        captures: dict[str, list[int]] = {}
        for row, name in enumerate(self._names):
            captures.setdefault(name, []).append(row)
        return captures

    def rank(self, db: sqlite3.Connection, queries: np.ndarray, top: int, where: tuple[str, ...]) -> Ranked:
        if self._ranker is None:
            return []
        _check_width(self._vectors, queries[0])
        names: Sequence[str] = self._ranker.names
        scores = self._ranker.scores(queries)
        if where:
            query, parameters = admitted(db, where)
            kept = {
                name for (name,) in db.execute(f"SELECT name FROM entries WHERE id IN ({query})", parameters)
            }
            scores, names = scores[[name in kept for name in names]], [name for name in names if name in kept]
        ranked = []
        for place in _best(scores, top):
            rows = self._captures[names[place]]
            nearest = np.linalg.norm(self._vectors[rows][:, None] - queries, axis=2).min(axis=1).argmin()
            ranked.append((int(self._entries[rows[nearest]]), float(scores[place])))
        return ranked


def _scores(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    if not len(vectors):
        return np.empty(0, np.float32)
    _check_width(vectors, query)
    return vectors @ query


def _check_width(vectors: np.ndarray, query: np.ndarray) -> None:
    if vectors.shape[1] != len(query):
        raise Damaged("its vectors are not its descriptor's")


def _best(scores: np.ndarray, top: int) -> np.ndarray:
    """The places of the highest scores; of equal ones, the earlier comes first."""
    places = np.arange(len(scores))
    if len(scores) > top:
        places = places[scores >= np.partition(scores, -top)[-top]]
    return places[np.argsort(-scores[places], kind="stable")[:top]]


def refresh_index(store: Store) -> None:
    """Build the approximate index of a large garment library, if it lacks one or has drifted from it."""
    with store.reading() as db:
        descriptor, old = fact(db, "descriptor"), _open_index(db, store.folder)
        ids = np.fromiter((id_ for (id_,) in db.execute("SELECT id FROM vectors ORDER BY entry")), np.int64)
        is_large = fact(db, "kind") == "garments" and len(ids) > EXACT_LIMIT
    token = None
    if is_large:
        if old:
            kept = np.count_nonzero(ids <= old.ids.max(initial=0))
            if len(ids) - kept <= EXACT_LIMIT // 10 and len(old.ids) - kept <= len(ids) // 20:
                return
        picked = np.sort(np.random.default_rng(0).permutation(ids)[:SAMPLE])
        sample = np.concatenate([vectors for _, vectors in _chunks(store, picked)])
        clusters = build_clusters(sample, _chunks(store, np.sort(ids)), len(ids))
        clusters.nearest(sample[0], 1)  # Compiles the scan now, so that no search waits for that.
        clusters.save(_index_path(store.folder, token := secrets.token_hex(8)))
    with store.writing() as db:
        replaced = fact(db, "index")
        if fact(db, "descriptor") == descriptor:
            set_fact(db, "index", token)
        _sweep(store.folder, current=fact(db, "index"), replaced=replaced)


def _chunks(store: Store, ids: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        part = ", ".join(map(str, ids[start : start + _ROWS_AT_ONCE].tolist()))
        with store.reading() as db:
            chunk = read_vectors(db.execute(f"SELECT id, vector FROM vectors WHERE id IN ({part})"))
        if len(chunk[0]):
            yield chunk


def _index_path(folder: Path, token: str) -> Path:
    return folder / f"nearest-{token}.index"


def _open_index(db: sqlite3.Connection, folder: Path) -> Clusters | None:
    token = fact(db, "index") or ""
    path = _index_path(folder, token)
    return Clusters.open(path) if re.fullmatch("[0-9a-f]{16}", token) and not path.is_symlink() else None


def _sweep(folder: Path, current: str | None, replaced: str | None) -> None:
    """Remove the index that was replaced, and what killed runs left. A young file may be another writer's."""
    any_token = "[0-9a-f]" * 16
    for file in [*folder.glob(_index_path(Path(), any_token).name), *folder.glob(f".{any_token}.partial")]:
        with suppress(OSError):
            is_spent = (
                file == _index_path(folder, replaced or "")
                or time.time() - file.stat().st_mtime > _ABANDONED_S
            )
            if is_spent and file != _index_path(folder, current or ""):
                file.unlink()
