"""Take entries out of a library, and keep them aside for a while so that they can be put back."""

import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from muslin.drape.tester import Tester
from muslin.errors import UsageError
from muslin.library.amounts import search_text
from muslin.library.describing import read_tester
from muslin.library.details import drop_unshown, variants_of
from muslin.library.filters import Filter
from muslin.library.places import PathName, relocator, stored_path
from muslin.library.products import entries_named
from muslin.library.store import Damaged, fact, listed, pack

KEPT_DAYS = 30

FromPreview = Callable[[bytes, Tester | None], np.ndarray]
"""Describes an entry that was removed before the library took another descriptor."""


def entries_meant(db: sqlite3.Connection, target: PathName, home: Path) -> list[int]:
    """Those with a name, of a file or under a folder.

    A name comes first, so that it never takes with it a folder that happens to be called the same.
    """
    name = os.fsencode(target).decode(errors="replace")
    if not name or "\0" in name:
        return []
    separator = os.fsencode(os.sep)
    folder = os.fsencode(os.path.realpath(target)).rstrip(separator) + separator
    alike = db.execute("SELECT id FROM entries WHERE folded = ?", (search_text(name),)).fetchall()
    if found := entries_named(db, name) or [entry for (entry,) in alike]:
        return found
    today, file = relocator(db, home), stored_path(target)
    paths = ((entry, today(path)) for entry, path in db.execute("SELECT id, CAST(path AS BLOB) FROM entries"))
    return [entry for entry, path in paths if path == file or path.startswith(folder)]


def entries_wholly_within(db: sqlite3.Connection, where: Filter, among: set[int] | None) -> set[int]:
    """Those all of whose variants meet the filter: a picture stays while one of its sizes is in stock."""
    admitted = Counter(entry for (entry,) in where.select(db, "id"))
    shown = Counter(entry for (entry,) in Filter().select(db, "id"))
    return {
        entry
        for entry, count in admitted.items()
        if count == shown[entry] and (among is None or entry in among)
    }


def set_aside(db: sqlite3.Connection, entries: Collection[int]) -> None:
    """Remove entries, as one removal that `put_back` can undo."""
    if not entries:
        return
    now = time.time()
    db.execute("DELETE FROM removed WHERE time < ?", (now - KEPT_DAYS * 86_400,))
    (removal,) = db.execute("SELECT coalesce(max(removal), 0) + 1 FROM removed").fetchone()
    descriptor, variants = fact(db, "descriptor"), variants_of(db, entries)
    cells = "SELECT field, text, folded, number, unit FROM cells WHERE variant = ?"
    for entry in entries:
        shown = db.execute(
            "SELECT id, key, place FROM shows JOIN variants ON id = variant WHERE entry = ?", (entry,)
        )
        record = {
            "entry": db.execute(
                "SELECT name, folded, stamp, tester, grouped FROM entries WHERE id = ?", (entry,)
            ).fetchone(),
            "variants": [
                (*variant, db.execute(cells, variant[:1]).fetchall()) for variant in shown.fetchall()
            ],
            "descriptor": descriptor,
        }
        db.execute(
            "INSERT INTO removed SELECT ?, ?, ?, path, digest, picture, vector FROM entries"
            " LEFT JOIN previews ON previews.entry = entries.id"
            " LEFT JOIN vectors ON vectors.entry = entries.id"
            " WHERE entries.id = ?",
            (removal, now, json.dumps(record, default=str), entry),
        )
    db.execute(f"DELETE FROM entries WHERE id IN {listed(entries)}")
    drop_unshown(db, variants)


def put_back(db: sqlite3.Connection, describe: FromPreview) -> list[int]:
    """Undo the latest removal. A picture that was indexed again meanwhile gets its columns back."""
    latest = "FROM removed WHERE removal = (SELECT max(removal) FROM removed)"
    entries = []
    for record, path, digest, preview, vector in db.execute(
        f"SELECT record, path, digest, preview, vector {latest}"
    ):
        try:
            entries.append(_restore(db, json.loads(record), path, digest, preview, vector, describe))
        except ValueError, KeyError, TypeError, sqlite3.ProgrammingError:
            raise Damaged("what it keeps of removed entries makes no sense") from None
    db.execute(f"DELETE {latest}")
    return entries


def _restore(
    db: sqlite3.Connection,
    record: dict[str, Any],
    path: bytes,
    digest: bytes,
    preview: bytes,
    vector: bytes,
    describe: FromPreview,
) -> int:
    name, folded, _, tester, grouped = record["entry"]
    if (tester is None) != (fact(db, "kind") == "garments"):
        raise UsageError(f"it now holds {fact(db, 'kind')}, so what was removed cannot be put back.")
    again = "SELECT id FROM entries WHERE path = ? AND (name = ? OR NOT grouped)"
    if known := db.execute(again, (path, name)).fetchone():
        entry = known[0]
        db.execute(
            "UPDATE entries SET name = ?, folded = ?, grouped = ? WHERE id = ?",
            (name, folded, grouped, entry),
        )
        if variants_of(db, [entry]):
            return entry
    else:
        entry = db.execute(
            "INSERT INTO entries (name, folded, stamp, tester, grouped, path, digest)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*record["entry"], path, digest),
        ).lastrowid
        db.execute("INSERT INTO previews VALUES (?, ?)", (entry, preview))
        if record["descriptor"] != fact(db, "descriptor"):
            vector = pack(describe(preview, read_tester(tester)))
        db.execute("INSERT INTO vectors (entry, vector) VALUES (?, ?)", (entry, vector))
    for variant, key, place, cells in record["variants"]:
        if db.execute("INSERT OR IGNORE INTO variants VALUES (?, ?)", (variant, key)).rowcount:
            db.executemany(
                "INSERT INTO cells VALUES (?, ?, ?, ?, ?, ?)", ((variant, *cell) for cell in cells)
            )
        db.execute("INSERT INTO shows VALUES (?, ?, ?)", (entry, variant, place))
    return entry
