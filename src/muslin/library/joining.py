"""Join a table's rows to the entries that they name."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from muslin.catalogue import FileFinder
from muslin.errors import MuslinError
from muslin.library.amounts import search_text
from muslin.library.details import CellWriter, own_variants
from muslin.library.places import file_of
from muslin.library.results import Attached
from muslin.tables import Row, Table, find_column, fold

_KEY_NAMES = ("file", "filename", "path", "image", "picture", "photo", "name", "fabric")
_VARIANT_CODES = ("sku", "variant sku", "id", "barcode", "variant barcode", "gtin", "ean")

Joined = list[tuple[Row, list[int]]]
"""Rows, each with the entries or the variants that it names."""


def attach_rows(db: sqlite3.Connection, table: Table, key: str | None) -> Attached:
    """Give each row's cells to the variants that it names. Columns that this table lacks stay as they are."""
    if key is not None and not table.column(key):
        raise MuslinError(f"it has no column {key!r}. Give `key` one of: {', '.join(table.columns)}.")
    columns = list(table.columns) if key is None else [table.column(key) or key]
    names = _Names(db)
    by_entry = _best_column({column: names.join(table, column) for column in columns})
    by_code = _best_column({column: _join_by_code(db, table, column) for column in columns})
    if by_code and len(by_code[1]) > (len(by_entry[1]) if by_entry else 0):
        key, rows = by_code
    elif by_entry:
        key = by_entry[0]
        names.check_unambiguous(key, by_entry[1])
        rows = [
            (row, [v for entry in entries for v in own_variants(db, entry)]) for row, entries in by_entry[1]
        ]
    else:
        raise MuslinError(
            "no row names an entry of this library. Add a column with each one's name or file name; "
            "for names of folders, index with `group=folder`."
        )
    row_of: dict[int, Row] = {}
    for row, variants in rows:
        for variant in variants:
            if row_of.setdefault(variant, row).cells != row.cells:
                raise MuslinError(
                    f"lines {row_of[variant].line} and {row.line} differ about {row.cells[key]!r}. "
                    "Keep one row for each picture, variant or fabric."
                )
    writer = CellWriter(db, table)
    for variant, row in row_of.items():
        writer.write(db, variant, row.cells)
    shown = {entry for entry, variant in db.execute("SELECT entry, variant FROM shows") if variant in row_of}
    matched = {row.line for row, _ in rows}
    return Attached(key, len(shown), tuple(row.line for row in table.rows if row.line not in matched))


class _Names:
    """Finds the entries that a cell names: by their name, their file's name, or the end of their path."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_file: dict[Path, list[int]] = defaultdict(list)
        self._places: dict[int, object] = {}
        for entry, name, path, grouped in db.execute(
            "SELECT id, CAST(name AS TEXT), CAST(path AS BLOB), grouped FROM entries"
        ):
            self._by_name[fold(name)].append(entry)
            if file := file_of(path):
                self._by_file[file].append(entry)
            self._places[entry] = file.parent if file and not grouped else name
        self._files = {entry: file for file, entries in self._by_file.items() for entry in entries}
        self._finder = FileFinder(self._by_file)
        self._unpadded: dict[str, list[str]] = defaultdict(list)
        for name in filter(str.isdecimal, self._by_name):
            self._unpadded[name.lstrip("0")].append(name)

    def join(self, table: Table, column: str) -> Joined:
        cells = {row.cells[column] for row in table.rows}
        files = self._finder.match(cell for cell in cells if "." in cell or "/" in cell or "\\" in cell)
        found = {cell: self._named(fold(cell)) or self._entries(files.get(cell, ())) for cell in cells}
        return [(row, found[row.cells[column]]) for row in table.rows if found[row.cells[column]]]

    def check_unambiguous(self, key: str, rows: Joined) -> None:
        for row, entries in rows:
            files = sorted({self._files[entry] for entry in entries if entry in self._files})
            if len(files) > 1 and len({self._places[entry] for entry in entries}) > 1:
                raise MuslinError(
                    f"line {row.line}: {row.cells[key]!r} may be {files[0]} or {files[-1]}. "
                    "Give its folder too."
                )

    def _named(self, name: str) -> list[int]:
        # A spreadsheet drops the zeros that a product code begins with.
        padded = self._unpadded.get(name.lstrip("0"), []) if name.isdecimal() else []
        return self._by_name.get(name) or (self._by_name[padded[0]] if len(padded) == 1 else [])

    def _entries(self, files: Iterable[Path]) -> list[int]:
        return [entry for file in files for entry in self._by_file[file]]


def _join_by_code(db: sqlite3.Connection, table: Table, column: str) -> Joined:
    """A stock or price list names variants by a code that the library has from an export."""
    fields = {str(name): field for field, name in db.execute("SELECT id, name FROM columns")}
    own = find_column([column], *_VARIANT_CODES) and find_column(fields, column, f"variant {column}")
    variants = defaultdict(list)
    for variant, code in db.execute(
        "SELECT variant, folded FROM cells WHERE field = ?", (fields.get(own or ""),)
    ):
        variants[code].append(variant)
    return [
        (row, found)
        for row in table.rows
        if variants and (found := variants.get(search_text(row.cells[column])))
    ]


def _best_column(joins: dict[str, Joined]) -> tuple[str, Joined] | None:
    """The column that names the most, with a key's usual heading to break a tie."""
    scores = {
        column: (len({item for _, items in rows for item in items}), bool(find_column([column], *_KEY_NAMES)))
        for column, rows in joins.items()
        if rows
    }
    best = [column for column, score in scores.items() if score == max(scores.values())]
    for other in best[1:]:
        if joins[other] != joins[best[0]]:
            raise MuslinError(f"both {best[0]!r} and {other!r} hold entries' names. Choose one with `key`.")
    return (best[0], joins[best[0]]) if best else None
