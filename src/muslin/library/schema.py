"""The tables of a library's SQLite file, and the upgrade from each earlier format."""

import sqlite3

from muslin.library.amounts import read_amount, search_text

FORMAT_VERSION = 2

_KEPT_SINCE_1 = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    "CREATE TABLE previews (entry INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE,"
    " picture BLOB NOT NULL)",
    # A vector's id is never used twice, so an index of those up to some id can lack rows but not be wrong.
    "CREATE TABLE vectors (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    " entry INTEGER NOT NULL UNIQUE REFERENCES entries ON DELETE CASCADE, vector BLOB NOT NULL)",
    "CREATE TABLE next_vectors (entry INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE,"
    " descriptor TEXT NOT NULL, from_preview INTEGER NOT NULL, vector BLOB NOT NULL)",
)
_ONLY_IN_1 = (
    "CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL UNIQUE,"
    " name TEXT NOT NULL, folded TEXT NOT NULL, stamp TEXT NOT NULL, digest BLOB NOT NULL, tester TEXT)",
    "CREATE INDEX entries_by_name ON entries (folded)",
    "CREATE INDEX entries_by_digest ON entries (digest)",
    "CREATE TABLE columns (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, doubt TEXT)",
    "CREATE TABLE cells (entry INTEGER REFERENCES entries ON DELETE CASCADE, field INTEGER,"
    " text TEXT NOT NULL, folded TEXT NOT NULL, number REAL, PRIMARY KEY (entry, field)) WITHOUT ROWID",
    "CREATE INDEX cells_by_text ON cells (field, folded)",
    "CREATE INDEX cells_by_number ON cells (field, number) WHERE number IS NOT NULL",
)
_NEW_IN_2 = (
    # An entry is one picture of one product. Grouped entries of one name are one product; any other is alone.
    "CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL, name TEXT NOT NULL,"
    " folded TEXT NOT NULL, stamp TEXT NOT NULL, digest BLOB NOT NULL, tester TEXT,"
    " grouped INTEGER NOT NULL)",
    "CREATE INDEX entries_by_path ON entries (path)",
    "CREATE INDEX entries_by_name ON entries (folded)",
    "CREATE INDEX entries_by_digest ON entries (digest)",
    "CREATE TABLE variants (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT)",
    "CREATE TABLE shows (entry INTEGER REFERENCES entries ON DELETE CASCADE,"
    " variant INTEGER REFERENCES variants ON DELETE CASCADE, place INTEGER NOT NULL,"
    " PRIMARY KEY (entry, variant)) WITHOUT ROWID",
    "CREATE INDEX shows_by_variant ON shows (variant)",
    "CREATE TABLE columns (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    "CREATE TABLE cells (variant INTEGER REFERENCES variants ON DELETE CASCADE, field INTEGER,"
    " text TEXT NOT NULL, folded TEXT NOT NULL, number REAL, unit TEXT NOT NULL,"
    " PRIMARY KEY (variant, field)) WITHOUT ROWID",
    "CREATE INDEX cells_by_field ON cells (field, number, unit)",
    "CREATE TABLE removed (removal INTEGER NOT NULL, time REAL NOT NULL, record TEXT NOT NULL,"
    " path BLOB NOT NULL, digest BLOB NOT NULL, preview BLOB, vector BLOB)",
)
SCHEMAS = {1: (*_KEPT_SINCE_1, *_ONLY_IN_1), 2: (*_KEPT_SINCE_1, *_NEW_IN_2)}


def upgrade_from_1(db: sqlite3.Connection) -> None:
    """Each entry's cells become its one variant. Foreign keys must be off, or the previews would go too."""
    db.create_function("search_text", 1, lambda text: search_text(str(text)))
    for table in ("entries", "columns", "cells"):
        db.execute(f"CREATE TEMP TABLE old_{table} AS SELECT * FROM {table}")
        db.execute(f"DROP TABLE {table}")
    for statement in _NEW_IN_2:
        db.execute(statement)
    db.execute(
        "INSERT INTO entries SELECT id, path, name, search_text(name), stamp, digest, tester,"
        " tester IS NOT NULL OR substr(path, 1, 1) = x'00' FROM old_entries"
    )
    db.execute("INSERT INTO columns SELECT id, name FROM old_columns")
    db.execute("INSERT INTO variants (id) SELECT DISTINCT entry FROM old_cells")
    db.execute("INSERT INTO shows SELECT id, id, 0 FROM variants")
    cells = db.execute("SELECT entry, field, CAST(text AS TEXT), number FROM old_cells")
    db.executemany("INSERT INTO cells VALUES (?, ?, ?, ?, ?, ?)", (_upgraded_cell(*cell) for cell in cells))
    for table in ("entries", "columns", "cells"):
        db.execute(f"DROP TABLE old_{table}")


def _upgraded_cell(entry: int, field: int, text: str, number: float | None) -> tuple[object, ...]:
    # A stored number was read with its whole table at hand, which settled what "1,234" means.
    amount = read_amount(text)
    return entry, field, text, search_text(text), amount.number if number is None else number, amount.unit
