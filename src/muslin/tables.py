"""Read CSV files as spreadsheets save them, and write ones that spreadsheets open safely."""

import csv
import io
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from muslin.errors import MuslinError
from muslin.files import write_bytes

MAX_BYTES = 500_000_000
MAX_CELLS = 20_000_000
_SEPARATORS = "\t;,|"
_ROWS_TO_FIND_THE_HEADER = 50
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Western words have few accents in a row, so this is what other scripts look like in Windows-1252.
_ANOTHER_SCRIPT = re.compile(r"[^\x00-\x7f]{4}")
_FORMULA_STARTS = tuple("=+-@")
_CURRENCY = r"(?:[$\u20ac\u00a3\u00a5\u20b9\u20a9%]|(?:USD|EUR|GBP|CHF|JPY|CNY))?"
_AMOUNT = re.compile(rf"([-+]?){_CURRENCY} ?([-+]?[\d.,][\d.,' ]*?)([eE][-+]?\d{{1,3}})? ?{_CURRENCY}", re.A)
_SPELLINGS = {
    point: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)([{point}]\d*)?", re.A)
    for point, group in (".,", ",.")
}


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: list[Row]
    separator: str = ","

    def column(self, *names: str) -> str | None:
        """The header, as typed, of the first of these columns that the table has."""
        return find_column(self.columns, *names)

    def text(self, row: Row, name: str) -> str:
        """A cell, or "" if the table has no such column."""
        return row.cells[name] if name in row.cells else row.cells.get(self.column(name) or "", "")

    def number(self, row: Row, name: str) -> float:
        """A cell that must be a number."""
        value = self.number_or_none(row, name)
        if value is None:
            raise MuslinError(
                f"line {row.line}: {name} is {self.text(row, name)!r}, which is not a number. "
                "Write a bare number, such as 12.5."
            )
        return value

    def number_or_none(self, row: Row, name: str) -> float | None:
        """A cell's number, or None for other text. The table's other numbers decide what "1,234" is."""
        text = self.text(row, name)
        readings = number_readings(text)
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), None)
        points = self._decimal_points[self.column(name) or name] or set().union(
            *self._decimal_points.values()
        )
        if not points and self.separator == "," and "," not in text:
            points = {"."}
        if len(points) != 1:
            low, high = sorted(readings.values(), key=abs)
            raise MuslinError(
                f"line {row.line}: {name} is {text!r}, which may mean {low:g} or {high:g}. "
                "Save the numbers with no thousands separator, and with other than three decimals."
            )
        return readings[next(iter(points))]

    @cached_property
    def _decimal_points(self) -> dict[str, set[str]]:
        """For each column, the decimal signs of the numbers that can be read in only one way."""
        points: dict[str, set[str]] = {column: set() for column in self.columns}
        for row in self.rows:
            for column, text in row.cells.items():
                if len(readings := number_readings(text)) == 1:
                    points[column].update(readings)
        return points


def number_readings(text: str) -> dict[str, float]:
    """What a text is worth with "." and with "," as its decimal sign, for each sign that fits."""
    if len(text) > 40:
        return {}
    plain = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    match = _AMOUNT.fullmatch(plain.strip())
    if not match:
        return {}
    digits = match[1] + match[2]
    readings = {}
    for point, spelling in _SPELLINGS.items():
        if spelling.fullmatch(digits) and digits.strip("-+.,"):
            value = float(re.sub(rf"[^-\d{point}]", "", digits).replace(point, ".") + (match[3] or ""))
            if math.isfinite(value):
                readings[point] = value
    return readings


def fold(text: str) -> str:
    """The same for two texts that a person takes for the same, whatever their case or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def find_column(columns: Collection[str], *names: str) -> str | None:
    """The column with one of these names, whatever its case, its punctuation or a unit in brackets."""
    for name in names:
        for spell in (str, fold, _letters, _letters_without_unit):
            for column in columns:
                if spell(name) and spell(column) == spell(name):
                    return column
    return None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


def _letters_without_unit(name: str) -> str:
    return _letters(re.split(r"[(\[]", name)[0])


def read_table(source: str | os.PathLike[str] | bytes, required: Sequence[str] = ()) -> Table:
    """The rows under the header. Titles above it, empty rows and empty columns are passed over."""
    text = _read_text(source)
    separator = _find_separator(text)
    if text.count(separator) + max(text.count("\n"), text.count("\r")) > MAX_CELLS:
        raise MuslinError(f"the table is over the limit of {MAX_CELLS // 10**6} million cells. Split it.")
    top = list(islice(_records(text, separator), _ROWS_TO_FIND_THE_HEADER))
    if not top:
        raise MuslinError("the table is empty. Export it again.")
    header_line, header = _find_header(top, required)
    if missing := [name for name in required if not find_column(header, name)]:
        raise MuslinError(
            f"the table has no column {missing[0]!r}; its header, on line {header_line}, reads "
            f"{', '.join(header)[:200]!r}. It needs {', '.join(required)}."
        )
    places = {name: place for place, name in enumerate(header) if name}
    if twice := [name for name, count in Counter(map(fold, filter(None, header))).items() if count > 1]:
        raise MuslinError(f"line {header_line}: two columns are called {twice[0]!r}. Rename one.")
    rows = []
    for line, cells in _records(text, separator):
        if line <= header_line or cells == header:
            continue
        if any(cells[len(header) :]):
            raise MuslinError(
                f"line {line} has more cells than the header on line {header_line}. "
                f"Name every column, and put quotes around a value that holds {separator!r}."
            )
        cells += [""] * (len(header) - len(cells))
        rows.append(Row(line, {name: cells[place] for name, place in places.items()}))
    return Table(tuple(places), rows, separator)


def _read_text(source: str | os.PathLike[str] | bytes) -> str:
    from bs4.dammit import UnicodeDammit

    try:
        if (len(source) if isinstance(source, bytes) else Path(source).stat().st_size) > MAX_BYTES:
            raise MuslinError(f"the table is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        source = source if isinstance(source, bytes) else Path(source).read_bytes()
    except OSError as error:
        raise MuslinError(f"the table cannot be opened ({error.strerror}). Check the path.") from None
    if source.startswith(_WORKBOOKS):
        raise MuslinError("this is a workbook, not a CSV file. Save it as CSV UTF-8.")
    # A byte-order mark decides, then these in order: statistical detectors misread short UTF-8 files.
    decoded = UnicodeDammit(source, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if source and not (decoded.original_encoding or "").startswith("utf") and _ANOTHER_SCRIPT.search(text):
        raise MuslinError("this is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return text.replace("\0", "")


def _records(text: str, separator: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the number of its first line."""
    # The csv module takes a space after a closing quote for a fault, and hand-aligned files are full of them.
    text = re.sub(rf'(?<=[^\s"{separator}]") +(?=[{separator}\r\n]|\Z)', "", text) if '" ' in text else text
    # A StringIO would take four bytes for each letter.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            cells = [_as_typed(cell) for cell in cells]
            if any(cells) and not cells[0].startswith("```") and not (line == 1 and cells[0][:4] == "sep="):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise MuslinError(
                f"line {line} has a quote that is not closed, or a very long cell. Mend it, or export again."
            ) from None


def _as_typed(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _find_separator(text: str) -> str:
    if declared := re.match(r"sep=([\t;,|])", text):
        return declared[1]

    def regularity(separator: str) -> tuple[int, int]:
        top = islice(_records(text[:1_000_000], separator, strict=False), _ROWS_TO_FIND_THE_HEADER)
        widths = Counter(len(cells) for _, cells in top if len(cells) > 1)
        return max(widths.values(), default=0), -_SEPARATORS.index(separator)

    best = max(_SEPARATORS, key=regularity)
    return best if regularity(best)[0] else ","


def _find_header(top: list[tuple[int, list[str]]], required: Sequence[str]) -> tuple[int, list[str]]:
    """The first row with the required names, or else the first that is about as full as the rows below it."""
    for line, cells in top:
        if required and all(find_column(cells, name) for name in required):
            return line, cells
    filled = [sum(map(bool, cells)) for _, cells in top]
    usual = sorted(filled)[len(filled) * 3 // 4]
    for (line, cells), count in zip(top, filled, strict=True):
        # A data frame's export leaves the first column, its row numbers, with no name.
        if count >= usual or (count == usual - 1 > 1 and not cells[0]):
            return line, cells
    return top[0]


def encode_table(rows: Iterable[Mapping[str, object]], columns: Iterable[str] = ()) -> bytes:
    """A CSV file with `columns`, then the rows' others. Excel needs the byte-order mark to read UTF-8."""
    rows = list(rows)
    columns = list(dict.fromkeys(chain(columns, *rows)))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def write_table(
    path: str | os.PathLike[str], rows: Iterable[Mapping[str, object]], columns: Iterable[str] = ()
) -> None:
    """Write a CSV file atomically."""
    write_bytes(Path(path), encode_table(rows, columns))


def _inert(value: object) -> str:
    """The cell for a value. A leading apostrophe keeps a spreadsheet from running text as a formula."""
    text = "" if value is None else str(value)
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) and not re.fullmatch(r"-[\d.]+(e[-+]?\d+)?", text)
    return "'" + text if is_formula else text
