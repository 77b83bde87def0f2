"""Find the products or fabrics nearest a query, in one state of a library."""

import sqlite3
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from muslin.library.filters import Filter, make_filter
from muslin.library.index_file import open_index
from muslin.library.products import PRODUCT
from muslin.library.results import Query
from muslin.library.store import Damaged, listed, read_vectors

if TYPE_CHECKING:
    from muslin.garment.describe import Descriptor

_FILTERS_KEPT = 16
_SAMPLE = 1200
# The approximate index is asked for this many times the candidates that are wanted, to make up for rounding.
_SPARE_CANDIDATES = 3
# At this score a fabric explains a drape as well as an unknown one would.
_LIKE_IT = 0.5

Ranked = list[tuple[int, float, bool | None]]
"""Entries, best first, with their scores and whether they are close."""


class _Ranker[Admitted]:
    """Remembers what the latest filters admit."""

    def __init__(self) -> None:
        self._filters: dict[tuple[str, ...], tuple[Filter, Admitted]] = {}

    def _filtered(self, db: sqlite3.Connection, where: tuple[str, ...]) -> tuple[Filter, Admitted | None]:
        if not where:
            return Filter(), None
        if where not in self._filters:
            made = make_filter(db, where)
            self._filters[where] = made, self._admit(db, made)
            if len(self._filters) > _FILTERS_KEPT:
                del self._filters[next(iter(self._filters))]
        return self._filters[where]

    def _admit(self, db: sqlite3.Connection, where: Filter) -> Admitted:
        raise NotImplementedError


class Garments(_Ranker[tuple[np.ndarray, np.ndarray | None]]):
    """Vectors that the approximate index holds are found through it, and all others by a scan."""

    def __init__(self, db: sqlite3.Connection, folder: Path, descriptor: Descriptor) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._index, indexed = open_index(db, folder)
        self._entries, self._vectors = read_vectors(
            db.execute("SELECT entry, vector FROM vectors WHERE id > ?", (indexed,))
        )

    def rank(
        self, db: sqlite3.Connection, queries: Sequence[Query], top: int, where: tuple[str, ...]
    ) -> tuple[Ranked, Filter]:
        made, admitted = self._filtered(db, where)
        scanned, indexed = admitted or (slice(None), None)
        pictures = [query.vector for query in queries if not query.is_text]
        query = self._descriptor.combine(pictures, [query.vector for query in queries if query.is_text])
        without = {entry for query in queries for entry in query.without}
        own_entries, own_scores = self._entries[scanned], _scores(self._vectors, query)[scanned]
        available = len(own_entries) + (self._index.size if self._index else 0)
        wanted = max(top, self._descriptor.compared_products)
        count = wanted + len(without)
        # A product may have many pictures among the best, so more are taken until there are enough products.
        while True:
            entries, scores = own_entries, own_scores
            if self._index:
                _check_width(self._index.width, query)
                ids = self._index.nearest(query, _SPARE_CANDIDATES * count, indexed).tolist()
                more, vectors = read_vectors(
                    db.execute(f"SELECT entry, vector FROM vectors WHERE id IN {listed(ids)}")
                )
                entries, scores = np.append(entries, more), np.append(scores, _scores(vectors, query))
            best = _best(scores, _SPARE_CANDIDATES * count)
            ranked = dict(zip(entries[best].tolist(), scores[best].tolist(), strict=True))
            products = dict(
                db.execute(f"SELECT id, {PRODUCT} FROM entries WHERE id IN {listed(ranked)}").fetchall()
            )
            firsts: dict[object, int] = {}
            for entry in ranked:
                if entry not in without:
                    firsts.setdefault(products.get(entry), entry)
            if len(firsts) >= wanted or count >= available:
                break
            count *= 4
        line = self._descriptor.close_score([ranked[entry] for entry in firsts.values()])
        line, found = line if len(pictures) == len(queries) else None, list(firsts.values())[:top]
        return [
            (entry, ranked[entry], None if line is None else ranked[entry] >= line) for entry in found
        ], made

    def _admit(self, db: sqlite3.Connection, where: Filter) -> tuple[np.ndarray, np.ndarray | None]:
        query = (
            f"SELECT entry, id FROM vectors WHERE entry IN (SELECT id FROM {where.ROWS} WHERE {where.test})"
        )
        rows: np.ndarray = np.fromiter(db.execute(query, where.values), np.dtype((np.int64, 2)))
        entries, ids = rows.T
        return np.isin(self._entries, entries), self._index.bitmap(ids) if self._index else None


class Fabrics(_Ranker[np.ndarray]):
    """Each fabric is ranked once, from all its captures, and shown by the one nearest the query."""

    def __init__(self, db: sqlite3.Connection) -> None:
        from muslin.drape.match import FabricRanker

        super().__init__()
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

    def rank(
        self, db: sqlite3.Connection, queries: Sequence[Query], top: int, where: tuple[str, ...]
    ) -> tuple[Ranked, Filter]:
        made, admitted = self._filtered(db, where)
        if self._ranker is None:
            return [], made
        vectors = np.vstack([query.vector for query in queries]).astype(np.float32)
        _check_width(self._vectors.shape[1], vectors[0])
        allowed = ~np.isin(self._entries, [entry for query in queries for entry in query.without])
        allowed &= True if admitted is None else admitted
        names, scores = self._ranker.names, self._ranker.scores(vectors)
        places = np.arange(len(names))
        if not allowed.all():
            places = places[[allowed[self._captures[name]].any() for name in names]]
        ranked: Ranked = []
        for place in places[_best(scores[places], top)]:
            rows = [row for row in self._captures[names[place]] if allowed[row]]
            nearest = np.linalg.norm(self._vectors[rows][:, None] - vectors, axis=2).min(axis=1).argmin()
            ranked.append(
                (int(self._entries[rows[nearest]]), float(scores[place]), bool(scores[place] >= _LIKE_IT))
            )
        return ranked, made

    def _admit(self, db: sqlite3.Connection, where: Filter) -> np.ndarray:
        return np.isin(self._entries, [entry for (entry,) in where.select(db, "id")])


def sample_vectors(db: sqlite3.Connection, query: np.ndarray) -> np.ndarray:
    """The vectors of all entries, or of about a thousand that are spread evenly over a larger library."""
    ids = [entry for (entry,) in db.execute("SELECT entry FROM vectors ORDER BY entry")]
    picked = ids[:: len(ids) // _SAMPLE + 1]
    vectors = read_vectors(db.execute(f"SELECT entry, vector FROM vectors WHERE entry IN {listed(picked)}"))[
        1
    ]
    if len(vectors):
        _check_width(vectors.shape[1], query)
    return vectors


def _scores(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    if not len(vectors):
        return np.empty(0, np.float32)
    _check_width(vectors.shape[1], query)
    return vectors @ query


def _check_width(width: int, query: np.ndarray) -> None:
    if width != len(query):
        raise Damaged("its vectors are not its descriptor's")


def _best(scores: np.ndarray, top: int) -> np.ndarray:
    """The places of the highest scores; of equal ones, the earlier comes first."""
    places = np.arange(len(scores))
    if len(scores) > top:
        places = places[scores >= np.partition(scores, -top)[-top]]
    return places[np.argsort(-scores[places], kind="stable")[:top]]
