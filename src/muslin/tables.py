"""Read CSV files and workbooks as people save them, and write CSV files that spreadsheets open safely."""

import csv
import io
import logging
import math
import os
import re
import statistics
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, islice
from pathlib import Path

from muslin.errors import MuslinError
from muslin.files import write_bytes

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 500_000_000
MAX_CELLS = 20_000_000
_SEPARATORS = "\t;,|"
_ROWS_TO_FIND_THE_HEADER = 50
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_TOTAL = re.compile(
    r"((grand |sub-? ?)?total(s|e|es)?|totaal|(gesamt|zwischen)?summe|gesamt|sum|suma|somme|average|mean"
    r"|mittelwert|moyenne|toplam|razem|\u0438\u0442\u043e\u0433\u043e|\u5408[\u8a08\u8ba1])( ?\(.*\))? ?:?"
)
_FORMULA_STARTS = tuple("=+-@")
_CURRENCY = r"(?:[$\u20ac\u00a3\u00a5\u20b9\u20a9%]|(?:USD|EUR|GBP|CHF|JPY|CNY))?"
_AMOUNT = re.compile(rf"([-+]?){_CURRENCY} ?([-+]?[\d.,][\d.,' ]*?)([eE][-+]?\d{{1,3}})? ?{_CURRENCY}", re.A)
_NUMBER_FORMATS = {
    point: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)([{point}]\d*)?", re.A)
    for point, group in (".,", ",.")
}

_log = logging.getLogger(__name__)

_Record = tuple[int, list[str]]
"""A row that is not empty, with the number of its first line."""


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
    for point, number_format in _NUMBER_FORMATS.items():
        if number_format.fullmatch(digits) and digits.strip("-+.,"):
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


def read_table(
    source: str | os.PathLike[str] | bytes, required: Sequence[str] = (), repeatable: Collection[str] = ()
) -> Table:
    """The rows under the header of a CSV file, or of a workbook's first sheet with the `required` columns.

    Titles above the header, empty rows, notes in columns with no name, and rows of totals are passed over.
    Only the `repeatable` headings may stand over several columns, which become "tax", "tax 2" and so on.
    """
    content = _read_bytes(source)
    name = "the table" if isinstance(source, bytes) else source
    if content.startswith(_WORKBOOKS):
        separator, records = ",", iter(_sheet_records(content, required, name))
    else:
        text = decode_text(content)
        separator = _find_separator(text)
        _check_cells(text.count(separator) + max(text.count("\n"), text.count("\r")))
        records = _records(text, separator)
    top = list(islice(records, _ROWS_TO_FIND_THE_HEADER))
    if not top:
        raise MuslinError("the table is empty. Export it again.")
    header_line, header = _find_header(top, required)
    columns = list(_numbered(header, repeatable))
    _check_header(header_line, columns, required)
    places = {column: place for place, column in enumerate(columns) if column}
    rows, totals, margins = [], [], []
    for line, cells in chain(top, records):
        if line <= header_line or cells == header:
            continue
        if any(cells[len(header) :]):
            raise MuslinError(
                f"line {line} has more cells than the header on line {header_line}. "
                f"Name every column, and put quotes around a value that holds {separator!r}."
            )
        cells += [""] * (len(header) - len(cells))
        row = Row(line, {column: cells[place] for column, place in places.items()})
        if len(places) < len(header) and any(c for c, h in zip(cells[1:], header[1:], strict=False) if not h):
            margins.append(line)
        if _is_total(cells):
            totals.append(line)
        elif any(row.cells.values()):
            rows.append(row)
    if totals:
        _log.info("%s: passed over the totals on line %s.", name, ", ".join(map(str, totals[:10])))
    if margins:
        _log.info("%s: passed over cells in a column with no name, first on line %d.", name, margins[0])
    return Table(tuple(places), rows, separator)


def decode_text(content: bytes) -> str:
    """Text in the encoding that its byte-order mark names, else in UTF-8, else in Windows-1252."""
    from bs4.dammit import UnicodeDammit

    # The order is fixed because statistical detectors misread short UTF-8 files.
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _read_bytes(source: str | os.PathLike[str] | bytes) -> bytes:
    try:
        _check_bytes(len(source) if isinstance(source, bytes) else Path(source).stat().st_size)
        return source if isinstance(source, bytes) else Path(source).read_bytes()
    except OSError as error:
        raise MuslinError(f"the table cannot be opened ({error.strerror}). Check the path.") from None


def _check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise MuslinError(f"the table is over the limit of {MAX_BYTES // 10**6} MB. Split it.")


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise MuslinError(f"the table is over the limit of {MAX_CELLS // 10**6} million cells. Split it.")


def _numbered(header: list[str], repeatable: Collection[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for name in header:
        seen[fold(name)] += 1
        yield f"{name} {seen[fold(name)]}" if seen[fold(name)] > 1 and find_column(repeatable, name) else name


def _check_header(line: int, header: list[str], required: Sequence[str]) -> None:
    if missing := [name for name in required if not find_column(header, name)]:
        raise MuslinError(
            f"the table has no column {missing[0]!r}; its header, on line {line}, reads "
            f"{', '.join(header)[:200]!r}. It needs {', '.join(required)}."
        )
    if twice := [name for name, count in Counter(map(fold, filter(None, header))).items() if count > 1]:
        raise MuslinError(f"line {line}: two columns are called {twice[0]!r}. Rename one.")


def _is_total(cells: list[str]) -> bool:
    """Whether a row is a word such as "Total" and nothing else but figures."""
    words = (cell for cell in cells if cell and not any(map(str.isdecimal, cell)))
    label = next(filter(None, cells))
    return bool(_TOTAL.fullmatch(fold(label))) and all(cell == label or len(cell) == 1 for cell in words)


def _sheet_records(content: bytes, required: Sequence[str], name: object) -> list[_Record]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    try:
        _check_workbook_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                texts = ([_cell_text(value) for value in row] for row in rows)
                if records := [(line, cells) for line, cells in enumerate(texts, 1) if any(cells)]:
                    sheets[sheet.name] = records
    except CalamineError, zipfile.BadZipFile, zlib.error:
        raise MuslinError(
            "this workbook is damaged or has a password. Save it again, or as CSV UTF-8."
        ) from None

    def suits(title: str) -> tuple[bool, bool]:
        top = sheets[title][:_ROWS_TO_FIND_THE_HEADER]
        header = _find_header(top, required)[1]
        # A cover sheet has one column, or no row under its header.
        return all(find_column(header, c) for c in required), len(top) > 1 and sum(map(bool, header)) > 1

    chosen = max(sheets, key=suits, default="")
    if len(sheets) > 1:
        _log.info("%s: read the sheet %r, and no other of its %d.", name, chosen, len(sheets))
    return sheets.get(chosen, [])


def _check_workbook_size(content: bytes) -> None:
    """Calamine holds a sheet as a full grid, and aborts the process if one far cell makes that too large."""
    if not content.startswith(_WORKBOOKS[0]):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            rows = columns = 0
            for cell in _FILLED_CELL.finditer(archive.read(member) if "worksheets/" in member else b""):
                column = reduce(lambda number, letter: 26 * number + letter - ord("@"), cell[1], 0)
                rows, columns = max(rows, int(cell[2])), max(columns, column)
            _check_cells(rows * columns)


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return _unescaped(str(value))
    text = f"{value:.15g}"  # A spreadsheet shows 15 digits.
    # A fourth decimal keeps 1.234 from being read as thousands.
    return text + "0" if len(set(number_readings(text).values())) > 1 else text


def _records(text: str, separator: str, strict: bool = True) -> Iterator[_Record]:
    # The csv module takes a space after a closing quote for a fault, and hand-aligned files are full of them.
    text = re.sub(rf'(?<=[^\s"{separator}]") +(?=[{separator}\r\n]|\Z)', "", text) if '" ' in text else text
    # A StringIO would take four bytes for each letter.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            cells = [_unescaped(cell) for cell in cells]
            if any(cells) and not cells[0].startswith("```") and not (line == 1 and cells[0][:4] == "sep="):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise MuslinError(
                f"line {line} has a quote that is not closed, or a very long cell. Mend it, or export again."
            ) from None


def _unescaped(cell: str) -> str:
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


def _find_header(top: list[_Record], required: Sequence[str]) -> _Record:
    """The first row with the required names, or else the first that is about as full as the rows below it."""
    for line, cells in top:
        if required and all(find_column(cells, name) for name in required):
            return line, cells
    rows = [cells for _, cells in top]
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = sorted(filled)[len(filled) * 3 // 4]
    # A data frame's export leaves the first column, its row numbers, with no name.
    place = next(
        i for i, count in enumerate(filled) if count >= usual or (count == usual - 1 > 1 and not rows[i][0])
    )
    # Notes in the margin make a row of data fuller than its header.
    while (
        place and filled[place - 1] > 1 and _is_like_the_rest(rows[place], rows[place + 1 :], rows[place - 1])
    ):
        place -= 1
    return top[place]


def _is_like_the_rest(row: list[str], below: list[list[str]], above: list[str]) -> bool:
    """Whether a row reads as data: its numbers and file names stand over others, or its words come again."""
    votes = 0
    for place, (cell, heading) in enumerate(zip(row, above, strict=False)):
        column = [cells[place] for cells in below if any(cells[place : place + 1])]
        if not (cell and heading):
            continue
        kind = statistics.mode(map(_kind_of_cell, column or [cell]))
        if kind != "words":
            votes += 1 if _kind_of_cell(cell) == kind else -1
        elif cell in column and row not in below:
            votes += 1
    return votes > 0


def _kind_of_cell(cell: str) -> str:
    if number_readings(cell):
        return "number"
    if re.search(r"\w\.[A-Za-z]{3,4}$|://", cell):
        return "file"
    return "code" if any(map(str.isdecimal, cell)) else "words"


def encode_table(rows: Iterable[Mapping[str, object]], columns: Iterable[str] = ()) -> bytes:
    """A CSV file with `columns`, then the rows' others. Excel needs the byte-order mark to read UTF-8."""
    rows = list(rows)
    columns = list(dict.fromkeys(chain(columns, *rows)))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_escape_formula, columns))
    writer.writerows([_escape_formula(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def write_table(
    path: str | os.PathLike[str], rows: Iterable[Mapping[str, object]], columns: Iterable[str] = ()
) -> None:
    """Write a CSV file atomically."""
    write_bytes(Path(path), encode_table(rows, columns))


def _escape_formula(value: object) -> str:
    """The cell for a value. A leading apostrophe keeps a spreadsheet from running text as a formula."""
    text = "" if value is None else str(value)
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) and not re.fullmatch(r"-[\d.]+(e[-+]?\d+)?", text)
    return "'" + text if is_formula else text
