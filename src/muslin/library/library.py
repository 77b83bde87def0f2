"""The library as users call it."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from muslin.drape.tester import Tester
from muslin.errors import MuslinError, UsageError
from muslin.library import details
from muslin.library.describing import describe_query, descriptor, read_tester
from muslin.library.indexing import PathName, Pictures, Update, claim, file_of, find_sources, stored_path
from muslin.library.migration import Progress, migrate
from muslin.library.ranking import Fabrics, Garments, refresh_index
from muslin.library.results import Attached, Entry, Indexed, Kind, Match, Query, Summary
from muslin.library.store import FILE_NAME, Damaged, Store, fact, revision
from muslin.pictures import PictureSource
from muslin.tables import Table, fold, read_table

MAX_TOP = 10_000
_ROWS_AT_ONCE = 2000


class Library:
    """A folder of garments or of fabrics to search by picture. Threads and processes may share it."""

    def __init__(self, path: PathName) -> None:
        self.path = Path(path)
        self._opened: Store | None = None
        self._opening = threading.Lock()
        self._ranker: tuple[object, Garments | Fabrics] | None = None

    def index(
        self,
        *,
        garments: Pictures | None = None,
        fabrics: Pictures | None = None,
        tester: Tester | None = None,
        skip: Iterable[PathName] = (),
        workers: int | None = None,
        ray: str | None = None,
        progress: Progress = lambda items, total: items,
    ) -> list[Indexed]:
        """Add what is new or changed, making the library if need be, and re-index for a later model.

        Give files and folders, or a dictionary from each name to a picture or a list of them.
        `skip` names files to pass over, and `progress(items, total)` may wrap each stream of work.
        """
        if garments is not None and fabrics is not None:
            raise UsageError("a library holds garments or fabrics, not both. Index them into two libraries.")
        pictures = fabrics if garments is None else garments
        kind: Kind = self.kind if pictures is None else "fabrics" if garments is None else "garments"
        if tester and kind == "garments":
            raise UsageError("a tester describes fabrics, not garments. Leave it out.")
        sources = [] if pictures is None else find_sources(pictures, kind, skip)
        store = self._store(create=True)
        claim(store, kind, tester)
        migrate(store, kind, {source.path: source for source in sources}, workers, ray, progress)
        with closing(Update(store, kind, sources, tester, workers, ray).run()) as stream:
            results = list(progress(stream, len(sources)))
        refresh_index(store)
        return results

    def attach(self, table: PathName | bytes | Table, key: str | None = None) -> Attached:
        """Attach a table's columns. `key` is the one that names the entries; it is found if left out."""
        return details.attach(self._store(), table if isinstance(table, Table) else read_table(table), key)

    def describe(
        self,
        picture: PictureSource,
        *,
        garment: str | None = None,
        raw: bool = False,
        tester: Tester | None = None,
    ) -> Query:
        """A picture as this library compares it. A fabric's `tester` is the library's unless given."""
        with self._store().reading() as db:
            kind, own = self._searchable_kind(db), read_tester(fact(db, "tester"))
        if kind == "garments" and tester:
            raise UsageError(f"{self.path} holds garments, which need no tester. Leave it out.")
        if kind == "fabrics" and garment:
            raise UsageError(f"{self.path} holds fabrics, so there is no garment to choose. Leave it out.")
        query = describe_query(picture, tester or own, garment, raw)
        if tester and own and (tester.specimen_mm, tester.disk_mm) != (own.specimen_mm, own.disk_mm):
            sizes = f"{own.specimen_mm:g} mm specimens on a {own.disk_mm:g} mm disk"
            return Query(query.vector, f"the library's drapes are of {sizes}, so the matches are only rough.")
        return query

    def search(
        self,
        query: PictureSource | Query | Sequence[PictureSource | Query],
        top: int = 5,
        *,
        where: str | Sequence[str] = (),
        garment: str | None = None,
        raw: bool = False,
        tester: Tester | None = None,
    ) -> list[Match]:
        """The best matches first. A list of pictures is taken together, as views of one thing.

        `where` holds conditions on the user's columns, such as "price<50".
        """
        if not 1 <= top <= MAX_TOP:
            raise UsageError(f"{top} matches cannot be listed. Ask for 1 to {MAX_TOP}.")
        given: Sequence[Any] = query if isinstance(query, list | tuple) else [query]
        if not given:
            raise UsageError("there is no picture to search with. Give at least one.")
        queries = [
            item if isinstance(item, Query) else self.describe(item, garment=garment, raw=raw, tester=tester)
            for item in given
        ]
        vectors = np.array([item.vector for item in queries], np.float32)
        with self._store().reading() as db:
            if self._ranker is None or self._ranker[0] != revision(db):
                kind, self._ranker = self._searchable_kind(db), None
                self._ranker = revision(db), Garments(db, self.path) if kind == "garments" else Fabrics(db)
            scores = dict(self._ranker[1].rank(db, vectors, top, _conditions(where)))
            return [Match(**vars(entry), score=scores[entry.id]) for entry in _entries(db, list(scores))]

    def entries(self, where: str | Sequence[str] = ()) -> Iterator[Entry]:
        """Stream the entries, oldest first."""
        with self._store().reading() as db:
            query, parameters = details.admitted(db, _conditions(where))
            ids = sorted(entry for (entry,) in db.execute(query, parameters))
        for start in range(0, len(ids), _ROWS_AT_ONCE):
            with self._store().reading() as db:
                part = _entries(db, ids[start : start + _ROWS_AT_ONCE])
            yield from part

    def remove(self, *targets: PathName | Entry) -> list[Entry]:
        """Take out, all or none, the entries with a name, of a file or under a folder. Files stay."""
        store = self._store()
        with store.writing() as db:
            ids = sorted({entry for target in targets for entry in self._named(db, target)})
            removed = _entries(db, ids)
            db.executemany("DELETE FROM entries WHERE id = ?", ((entry,) for entry in ids))
        refresh_index(store)
        return removed

    def preview(self, entry: int) -> bytes | None:
        """The small JPEG (garments) or PNG (fabrics) that the library keeps of an entry."""
        with self._store().reading() as db:
            row = db.execute(
                "SELECT CAST(picture AS BLOB) FROM previews WHERE entry = ?", (entry,)
            ).fetchone()
        return row[0] if row else None

    def check(self) -> None:
        """Raise the error that any search would, such as for a missing library or an earlier model's."""
        with self._store().reading() as db:
            self._searchable_kind(db)

    @property
    def exists(self) -> bool:
        return (self.path / FILE_NAME).is_file()

    @property
    def kind(self) -> Kind:
        with self._store().reading() as db:
            return self._kind(db)

    @property
    def tester(self) -> Tester | None:
        """The tester that a fabric library remembers."""
        with self._store().reading() as db:
            return read_tester(fact(db, "tester"))

    def summary(self) -> Summary:
        with self._store().reading() as db:
            return Summary(
                self._kind(db),
                db.execute("SELECT count(*) FROM entries").fetchone()[0],
                fact(db, "descriptor") or "",
                read_tester(fact(db, "tester")),
                tuple(name for (name,) in db.execute("SELECT CAST(name AS TEXT) FROM columns ORDER BY id")),
            )

    def __len__(self) -> int:
        return self.summary().entries

    def close(self) -> None:
        with self._opening:
            if self._opened:
                self._opened.close()
            self._opened = self._ranker = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Library({str(self.path)!r})"

    def _store(self, create: bool = False) -> Store:
        with self._opening:
            if self._opened is None or self._opened.is_replaced:
                self._opened = Store(self.path, create)
            return self._opened

    def _kind(self, db: sqlite3.Connection) -> Kind:
        kind = fact(db, "kind")
        if kind is None:
            raise UsageError(f"{self.path}: nothing has been indexed yet. Add pictures with muslin index.")
        if (kind, fact(db, "tester") is None) not in (("garments", True), ("fabrics", False)):
            raise Damaged("it is of no known kind")
        return cast(Kind, kind)

    def _searchable_kind(self, db: sqlite3.Connection) -> Kind:
        kind = self._kind(db)
        if fact(db, "descriptor") != descriptor(kind):
            raise UsageError(
                f"{self.path}: another model indexed this library. Run its muslin index command again to "
                f"re-index it, or without the pictures: muslin index {self.path}"
            )
        return kind

    def _named(self, db: sqlite3.Connection, target: PathName | Entry) -> Iterable[int]:
        if isinstance(target, Entry):
            return [target.id]
        name = os.fsencode(target).decode(errors="replace")
        folder = os.fsencode(Path(target).resolve()).rstrip(os.fsencode(os.sep)) + os.fsencode(os.sep)
        # A name comes first, so that it never takes with it a folder that happens to be called the same.
        lookups = (
            ("folded = ? AND name = ?", (fold(name), name)),
            ("folded = ?", (fold(name),)),
            ("path = ? OR path BETWEEN ? AND ?", (stored_path(target), folder, folder + b"\xff\xff")),
        )
        for test, parameters in lookups if name else ():
            if ids := [entry for (entry,) in db.execute(f"SELECT id FROM entries WHERE {test}", parameters)]:
                return ids
        raise MuslinError(f"{self.path} has no entry {name!r}, so nothing was removed. See muslin list.")


def _conditions(where: str | Sequence[str]) -> tuple[str, ...]:
    return (where,) if isinstance(where, str) else tuple(where)


def _entries(db: sqlite3.Connection, ids: list[int]) -> list[Entry]:
    if not all(isinstance(entry, int) for entry in ids):
        raise Damaged("its entries have lost their numbers")
    columns = details.details_of(db, ids)
    found = {
        entry: Entry(entry, name, file_of(path), columns[entry])
        for entry, name, path in db.execute(
            "SELECT id, CAST(name AS TEXT), CAST(path AS BLOB) FROM entries"
            f" WHERE id IN ({', '.join(map(str, ids))})"
        )
    }
    return [found[entry] for entry in ids if entry in found]
