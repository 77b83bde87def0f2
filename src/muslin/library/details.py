"""The user's own columns. They belong to variants, and each entry shows some of its product's variants."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from muslin.errors import MuslinError
from muslin.library.amounts import read_amount, search_text, unit_of
from muslin.library.filters import Filter
from muslin.library.places import file_of, relocator
from muslin.library.results import Entry
from muslin.library.store import listed
from muslin.tables import Row, Table, fold

MAX_COLUMNS = 2000

_COPY_CELLS = (
    "INSERT OR IGNORE INTO cells SELECT ?, field, text, folded, number, unit FROM cells WHERE variant = ?"
)


class CellWriter:
    """Stores a table's rows as variants' cells. The whole table decides which sign is its decimal one."""

    def __init__(self, db: sqlite3.Connection, table: Table) -> None:
        known = {fold(str(name)): field for field, name in db.execute("SELECT id, name FROM columns")}
        for column in table.columns:
            if fold(column) not in known:
                known[fold(column)] = db.execute("INSERT INTO columns (name) VALUES (?)", (column,)).lastrowid
        if len(known) > MAX_COLUMNS:
            raise MuslinError(f"a library holds at most {MAX_COLUMNS} columns. Leave some out.")
        self._fields = {column: known[fold(column)] for column in table.columns}
        self._currency = table.column("currency", "currency code")
        self._priced = {column for column in table.columns if "price" in fold(column)}
        bare = [
            Row(row.line, {c: read_amount(text).digits for c, text in row.cells.items()})
            for row in table.rows
        ]
        self._numbers = Table(table.columns, bare, table.separator)

    def write(self, db: sqlite3.Connection, variant: int, cells: dict[str, str]) -> None:
        """Set a variant's cells in all the table's columns. Those that `cells` lacks are emptied."""
        db.execute(
            f"DELETE FROM cells WHERE variant = ? AND field IN {listed(self._fields.values())}", (variant,)
        )
        currency = unit_of(cells.get(self._currency or "", ""))
        rows = []
        for column, text in cells.items():
            if text:
                amount, number = read_amount(text), None
                if amount.digits:
                    with suppress(MuslinError):  # It matters only if the column is ever compared as numbers.
                        number = self._numbers.number_or_none(Row(0, {column: amount.digits}), column)
                unit = amount.unit or (currency if column in self._priced else "")
                rows.append((variant, self._fields[column], text, search_text(text), number, unit))
        db.executemany("REPLACE INTO cells VALUES (?, ?, ?, ?, ?, ?)", rows)


def table_of(rows: Sequence[dict[str, str]], separator: str = ",") -> Table:
    columns = tuple(dict.fromkeys(column for cells in rows for column in cells))
    return Table(columns, [Row(line, cells) for line, cells in enumerate(rows, 1)], separator)


def new_variant(db: sqlite3.Connection, key: str | None = None, like: Iterable[int] = ()) -> int:
    """A variant that begins with the cells of those in `like`."""
    variant = db.execute("INSERT INTO variants (key) VALUES (?)", (key,)).lastrowid or 0
    db.executemany(_COPY_CELLS, ((variant, other) for other in like))
    return variant


def show(db: sqlite3.Connection, entry: int, variants: Sequence[int]) -> None:
    """Set the variants that an entry shows. The first that a filter admits gives a match its columns."""
    db.execute("DELETE FROM shows WHERE entry = ?", (entry,))
    db.executemany(
        "INSERT INTO shows VALUES (?, ?, ?)", ((entry, v, place) for place, v in enumerate(variants))
    )


def variants_of(db: sqlite3.Connection, entries: Iterable[int]) -> list[int]:
    query = f"SELECT DISTINCT variant FROM shows WHERE entry IN {listed(entries)} ORDER BY variant"
    return [variant for (variant,) in db.execute(query)]


def own_variants(db: sqlite3.Connection, entry: int) -> list[int]:
    """The variants that an entry shows; it is given one if it has none."""
    if not (variants := variants_of(db, [entry])):
        show(db, entry, variants := [new_variant(db)])
    return variants


def drop_unshown(db: sqlite3.Connection, variants: Iterable[int]) -> None:
    unshown = "DELETE FROM variants WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM shows WHERE variant = ?1)"
    db.executemany(unshown, zip(variants))


def inherit_columns(db: sqlite3.Connection, entry: int, siblings: Collection[int]) -> None:
    """Give a product's new picture the cells on which all of the product's variants agree."""
    if variants := variants_of(db, siblings):
        show(db, entry, [variant := new_variant(db)])
        db.execute(
            "INSERT INTO cells SELECT ?, field, text, folded, number, unit FROM cells"
            f" WHERE variant IN {listed(variants)} GROUP BY field, text HAVING count(*) = ?",
            (variant, len(variants)),
        )


def cells_of(db: sqlite3.Connection, variants: Collection[int]) -> dict[int, dict[str, str]]:
    found: dict[int, dict[str, str]] = {variant: {} for variant in variants}
    for variant, column, text in db.execute(
        "SELECT variant, CAST(name AS TEXT), CAST(text AS TEXT) FROM cells JOIN columns ON id = field"
        f" WHERE variant IN {listed(variants)} ORDER BY variant, field"
    ):
        found[variant][column] = text
    return found


def read_entries(
    db: sqlite3.Connection,
    folder: Path,
    ids: Sequence[int],
    where: Filter | None = None,
    every_variant: bool = False,
) -> list[Entry]:
    """Those entries, each with the columns of the first variant that `where` admits, or once for each."""
    rows = (Filter(f"entries.id IN {listed(ids)}") & (where or Filter())).select(
        db, "id, CAST(name AS TEXT), CAST(path AS BLOB), variant", "ORDER BY place"
    )
    by_id: dict[int, list[tuple[str, bytes, int | None]]] = {entry: [] for entry in ids}
    for entry, name, path, variant in rows:
        if entry in by_id and (every_variant or not by_id[entry]):
            by_id[entry].append((name or "", path or b"", variant))
    cells = cells_of(db, {variant for own in by_id.values() for *_, variant in own if variant is not None})
    today = relocator(db, folder)
    return [
        Entry(entry, name, file_of(today(path)), {} if variant is None else dict(cells[variant]))
        for entry, own in by_id.items()
        for name, path, variant in own
    ]


def numeric_columns(db: sqlite3.Connection) -> list[str]:
    """The columns in which most cells are numbers."""
    query = (
        "SELECT CAST(name AS TEXT) FROM columns WHERE"
        " (SELECT 2 * count(number) > count(*) FROM cells WHERE field = id) ORDER BY id"
    )
    return [name for (name,) in db.execute(query)]
