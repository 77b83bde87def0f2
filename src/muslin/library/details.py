"""The user's own columns: attach them from a table, and filter on them."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from muslin.errors import MuslinError, UsageError
from muslin.files import PICTURE_SUFFIXES
from muslin.library.results import Attached
from muslin.library.store import Store
from muslin.tables import Row, Table, find_column, fold, number_readings

_CONDITION = re.compile(r"(.+?)(<=|>=|!=|==?|<|>|~)(.*)", re.S)
# A single letter straight after the digits is more often part of a code or a size than a unit.
_QUANTITY = re.compile(r"(-?\d[\d.,\s]{0,20}?)(?![eE][-+]\d)(\s[^\W\d]\S{0,7}|[^\W\d][^\d\s]\S{0,5}|g|m)")
_KEY_NAMES = ("file", "filename", "path", "image", "picture", "photo", "name", "fabric")
_ROWS_AT_ONCE = 5000


def attach(store: Store, table: Table, key: str | None) -> Attached:
    """Give each entry its row's cells. Columns that this table lacks stay as they are."""
    with store.reading() as db:
        names = _Names(db)
    key, rows = _join(table, key, names)
    row_of: dict[int, Row] = {}
    for row, entries in rows:
        for entry in entries:
            if row_of.setdefault(entry, row).cells != row.cells:
                raise MuslinError(
                    f"lines {row_of[entry].line} and {row.line} differ about {row.cells[key]!r}. "
                    "Keep one row for each picture or fabric."
                )

    with store.writing() as db:
        fields = {column: _field(db, column) for column in table.columns}
    bare, mixed = _without_units(table)
    bare_rows = {row.line: row for row in bare.rows}
    doubts = {field: mixed.get(column) for column, field in fields.items()}
    entries = sorted(row_of)
    for start in range(0, len(entries), _ROWS_AT_ONCE):
        filled, emptied = [], []
        for entry in entries[start : start + _ROWS_AT_ONCE]:
            for column, text in row_of[entry].cells.items():
                try:
                    number = bare.number_or_none(bare_rows[row_of[entry].line], column)
                except MuslinError as error:  # It matters only if the column is ever compared as numbers.
                    number, doubts[fields[column]] = None, doubts[fields[column]] or str(error)
                if text:
                    filled.append((fields[column], text, fold(text), number, entry))
                else:
                    emptied.append((entry, fields[column]))
        with store.writing() as db:
            db.executemany("REPLACE INTO cells SELECT id, ?, ?, ?, ? FROM entries WHERE id = ?", filled)
            db.executemany("DELETE FROM cells WHERE entry = ? AND field = ?", emptied)
            db.executemany("UPDATE columns SET doubt = ?2 WHERE id = ?1", doubts.items())
    matched = {row.line for row, _ in rows}
    return Attached(key, len(row_of), tuple(row.line for row in table.rows if row.line not in matched))


def _without_units(table: Table) -> tuple[Table, dict[str, str]]:
    """The table with "120 g/m2" as "120", and what is wrong with each column that mixes units."""
    units: dict[str, str] = {}
    mixed: dict[str, str] = {}
    rows = []
    for row in table.rows:
        bare = {}
        for column, text in row.cells.items():
            if quantity := _QUANTITY.fullmatch(text):
                unit = fold(quantity[2])
                if units.setdefault(column, unit) == unit:
                    bare[column] = quantity[1]
                else:
                    fault = (
                        f"line {row.line}: {column} is in {unit}, but in {units[column]} above. Use one unit."
                    )
                    mixed.setdefault(column, fault)
        rows.append(Row(row.line, row.cells | bare) if bare else row)
    return replace(table, rows=rows), mixed


class _Names:
    """Finds the entries that a cell names: by their name, their file's name, or the end of their path."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._by_name: dict[str, list[tuple[int, bytes]]] = defaultdict(list)
        for entry, name, path in db.execute("SELECT id, folded, CAST(path AS BLOB) FROM entries"):
            self._by_name[name].append((entry, path))
        self._unpadded: dict[str, list[str]] = defaultdict(list)
        for name in filter(str.isdecimal, self._by_name):
            self._unpadded[name.lstrip("0")].append(name)

    def find(self, cell: str) -> list[int]:
        text = fold(cell).replace("\\", "/")
        if text in self._by_name:
            return [entry for entry, _ in self._by_name[text]]
        # A spreadsheet drops the zeros that a product code begins with.
        if text.isdecimal() and len(padded := self._unpadded.get(text.lstrip("0"), [])) == 1:
            return self.find(padded[0])
        if "." not in text and "/" not in text:
            return []
        path = Path(text.partition("?")[0])
        is_file = path.suffix in PICTURE_SUFFIXES
        found = self._by_name.get(path.stem if is_file else path.name, [])
        if len(found) > 1 and is_file:
            shared = [_shared_ending(path, stored) for _, stored in found]
            found = [item for item, count in zip(found, shared, strict=True) if count == max(shared)]
        return [entry for entry, _ in found]


def _shared_ending(path: Path, stored: bytes) -> int:
    own = Path(fold(stored.decode(errors="replace")).replace("\\", "/"))
    alike = [a == b for a, b in zip(path.parts[::-1], own.parts[::-1], strict=False)]
    return [*alike, False].index(False)


def _join(table: Table, key: str | None, names: _Names) -> tuple[str, list[tuple[Row, list[int]]]]:
    """The column that names the most entries, and each row that it finds entries for."""
    if key is not None and not table.column(key):
        raise MuslinError(f"it has no column {key!r}. Give --key one of: {', '.join(table.columns)}.")
    best: dict[str, list[tuple[Row, list[int]]]] = {}
    most = (1, 0)
    for column in table.columns if key is None else [table.column(key) or key]:
        rows = [(row, entries) for row in table.rows if (entries := names.find(row.cells[column]))]
        # Two rows for one entry are a sign of a column that only happens to hold some names.
        reach = len({entry for _, entries in rows for entry in entries})
        merit = (reach, bool(find_column([column], *_KEY_NAMES)))
        if merit > most:
            best, most = {}, merit
        if merit == most:
            best[column] = rows
    if not best:
        raise MuslinError(
            "no row names an entry of this library. Add a column with each one's name or file name."
        )
    (first, rows), *others = best.items()
    for other, other_rows in others:
        if other_rows != rows:
            raise MuslinError(f"both {first!r} and {other!r} hold entries' names. Choose one with --key.")
    return first, rows


def _field(db: sqlite3.Connection, column: str) -> int:
    for field, name in db.execute("SELECT id, name FROM columns").fetchall():
        if fold(name) == fold(column):
            return field
    return db.execute("INSERT INTO columns (name) VALUES (?) RETURNING id", (column,)).fetchone()[0]


def details_of(db: sqlite3.Connection, entries: Sequence[int]) -> dict[int, dict[str, str]]:
    found: dict[int, dict[str, str]] = {entry: {} for entry in entries}
    for entry, column, text in db.execute(
        "SELECT entry, CAST(name AS TEXT), CAST(text AS TEXT) FROM cells JOIN columns ON id = field"
        f" WHERE entry IN ({', '.join(map(str, entries))}) ORDER BY entry, field"
    ):
        found[entry][column] = text
    return found


def admitted(db: sqlite3.Connection, where: Sequence[str]) -> tuple[str, list[object]]:
    """A query for the entries that meet every condition, and its parameters."""
    columns = {
        str(name): (field, doubt) for field, name, doubt in db.execute("SELECT id, name, doubt FROM columns")
    }
    queries, parameters = [], []
    for condition in where:
        parts = _CONDITION.fullmatch(condition.encode(errors="replace").decode())
        if not parts:
            raise UsageError(
                f"the filter {condition!r} compares nothing. Write it as fibre=wool or price<50."
            )
        name, sign, value = (part.strip() for part in parts.groups())
        column = find_column(columns, name)
        if column is not None:
            numbered = "SELECT 1 FROM cells WHERE field = ? AND number IS NOT NULL LIMIT 1"
            field, doubt = columns[column]
            if not doubt and sign[0] in "<>" and not db.execute(numbered, (field,)).fetchone():
                doubt = f"{column} holds none. Use = or ~."
            query, values = _cells_that_meet(condition, field, doubt, sign, value)
        elif fold(name) == "name" and sign[0] not in "<>":
            test, values = _text_test(sign, value)
            query = f"SELECT id FROM entries WHERE {test}"
        else:
            known = ", ".join(["name", *columns])
            raise UsageError(f"the filter {condition!r} names no column of this library. It has: {known}.")
        queries.append(f"SELECT id FROM entries WHERE id NOT IN ({query})" if sign == "!=" else query)
        parameters += values
    return " INTERSECT ".join(queries) or "SELECT id FROM entries", parameters


def _cells_that_meet(
    condition: str, field: int, doubt: str | None, sign: str, value: str
) -> tuple[str, list[object]]:
    cells = f"SELECT entry FROM cells WHERE field = {field} AND "
    if sign[0] in "<>":
        if doubt:
            raise UsageError(f"the filter {condition!r} needs numbers, but in the table, {doubt}")
        if (number := _number(value)) is None:
            raise UsageError(f"the filter {condition!r} needs a plain number, such as 1250.5.")
        return f"{cells} number {sign} ?", [number]
    test, values = _text_test(sign, value)
    numbers = [number for part in value.split("|") if sign != "~" and (number := _number(part)) is not None]
    if numbers:
        test = f"({test} OR number IN ({', '.join('?' * len(numbers))}))"
    return cells + test, [*values, *numbers]


def _text_test(sign: str, value: str) -> tuple[str, list[object]]:
    choices: list[object] = [fold(part) for part in value.split("|")]
    if sign == "~":
        return f"({' OR '.join(['instr(folded, ?)'] * len(choices))})", choices
    return f"folded IN ({', '.join('?' * len(choices))})", choices


def _number(text: str) -> float | None:
    """What a user typed: a point is a decimal sign, and so is a comma that cannot part thousands."""
    readings = number_readings(text)
    if "," in text and len(readings) > 1:
        return None
    number = readings.get(".", readings.get(","))
    # Longer codes, such as serial numbers, do not survive as floats.
    return number if number is None or abs(number) < 1e15 else None
