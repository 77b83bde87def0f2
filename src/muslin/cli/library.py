"""muslin index, search, list and remove."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from muslin.cli.options import Json, Ray, Workers
from muslin.cli.report import Line, print_line, run_and_report, with_progress
from muslin.cli.tester import NO_OPTIONS, TesterOptions, takes_tester
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import MuslinError, UsageError
from muslin.files import PICTURE_SUFFIXES, find_inputs

if TYPE_CHECKING:
    from muslin.library import Indexed, Library

app = typer.Typer()

LibraryPath = Annotated[
    Path, typer.Argument(metavar="LIBRARY", help="The library's folder.", show_default=False)
]
Where = Annotated[
    list[str] | None,
    typer.Option("--where", metavar="CONDITION", help="Such as fibre=wool or 'price<50'. May be repeated."),
]


@app.command()
@takes_tester()
def index(
    folder: LibraryPath,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Pictures or folders.")
    ] = None,
    garments: Annotated[bool, typer.Option("--garments", help="They are catalogue pictures.")] = False,
    fabrics: Annotated[
        bool, typer.Option("--fabrics", help="They are drapes, a subfolder for each fabric.")
    ] = False,
    table: Annotated[
        Path | None, typer.Option("--table", metavar="CSV", help="Attach your own columns.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option("--key", metavar="COLUMN", help="The column with the names.  [default: found]"),
    ] = None,
    options: TesterOptions = NO_OPTIONS,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Add pictures to a library, skipping those that it has."""
    from muslin.library import Library
    from muslin.tables import read_table

    library = Library(folder)
    if (garments and fabrics) or (not library.exists and not (paths and (garments or fabrics))):
        raise UsageError("say what to index: muslin index LIBRARY --garments PATH... or --fabrics PATH...")
    kind = "garments" if garments else "fabrics" if fabrics else library.kind
    tester = _tester(library, options)
    try:
        rows = read_table(table) if table else None
    except MuslinError as error:
        raise UsageError(f"{table}: {error}") from None

    results = library.index(
        garments=paths or [] if kind == "garments" else None,
        fabrics=paths or [] if kind == "fabrics" else None,
        tester=tester,
        # A lab keeps its reference picture among the captures.
        skip=options.references,
        workers=workers,
        ray=ray,
        progress=partial(_report_indexing, as_json=as_json),
    )
    counts = Counter(result.status for result in results)
    done = ", ".join(f"{count} {status}" for status, count in counts.items()) or "nothing added"
    print(f"{folder}: {done}; it holds {len(library)}.", file=sys.stderr if as_json else sys.stdout)
    if rows:
        try:
            attached = library.attach(rows, key)
        except MuslinError as error:
            raise type(error)(f"{table}: {error}") from None
        said = f"{table}: joined by {attached.key!r} to {attached.entries} of {len(library)} entries."
        if lines := attached.unmatched_lines:
            said += f" Lines that name no entry: {', '.join(map(str, lines[:10]))}"
            said += f" and {len(lines) - 10} more." if len(lines) > 10 else "."
        print(said, file=sys.stderr if as_json else sys.stdout)
    if counts["failed"]:
        raise typer.Exit(1)


def _report_indexing(
    items: Iterable["Indexed | None"], total: int, as_json: bool
) -> Iterator["Indexed | None"]:
    notes_said = set()
    for done, item in enumerate(with_progress(items, total)):
        if item is None:
            if done == 0:
                print(f"note: re-indexing {total} entries for this Muslin's model.", file=sys.stderr)
        elif as_json or item.error:
            print_line(
                {name: value for name, value in asdict(item).items() if value is not None}, as_json, str
            )
        # A thousand notes that differ in one number would hide the errors among them.
        elif item.note and (gist := re.sub(r"[\d.]+", "", item.note)) not in notes_said:
            notes_said.add(gist)
            print(f"note: {item.input}: {item.note}", file=sys.stderr)
        yield item


@dataclass(frozen=True)
class _Search:
    database: Path
    """The file rather than the folder, so that a resumed run sees whether the library has changed."""
    top: int
    where: tuple[str, ...]
    garment: str | None
    raw: bool
    tester: Tester | None


@app.command()
@takes_tester()
def search(
    folder: LibraryPath,
    queries: Annotated[
        list[Path], typer.Argument(metavar="QUERY...", help="Photos, silhouettes or folders.")
    ],
    top: Annotated[int, typer.Option("--top", metavar="K", min=1, help="How many matches to list.")] = 5,
    garment: Annotated[
        Literal["top", "bottom", "dress", "all"] | None,
        typer.Option(
            "--garment", case_sensitive=False, help="Which garment to look for.  [default: the main one]"
        ),
    ] = None,
    together: Annotated[bool, typer.Option("--together", help="All queries show one specimen.")] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Search with the picture as it is.")] = False,
    where: Where = None,
    options: TesterOptions = NO_OPTIONS,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Find the garments or fabrics of a library that are most like a picture."""
    from muslin.library.store import FILE_NAME

    library = _open(folder)
    library.check()
    if raw and garment:
        raise UsageError("--raw looks for no garment in the picture. Leave out --raw or --garment.")
    tester = _tester(library, options)
    paths = [item.path for item in find_inputs(queries, PICTURE_SUFFIXES)]
    for reference in options.references:
        paths = [path for path in paths if path.resolve() != reference.resolve()]
    work = partial(_search, _Search(folder / FILE_NAME, top, tuple(where or ()), garment, raw, tester))
    jobs, names = (
        ([paths], [", ".join(map(str, queries))]) if together else ([[path] for path in paths], paths)
    )
    run_and_report(work, jobs, names, as_json=as_json, as_text=_matches_as_text, workers=workers, ray=ray)


@cache
def _open(folder: Path) -> "Library":
    """Each process opens a library once, however many queries it is given."""
    from muslin.library import Library

    return Library(folder)


def _search(call: _Search, paths: list[Path]) -> list[Line]:
    if call.garment != "all":
        return [_search_for(call, paths, call.garment)]
    lines, errors = [], []
    for garment in ("top", "bottom", "dress"):
        try:
            lines.append({"garment": garment, **_search_for(call, paths, garment)})
        except UsageError:
            raise
        except MuslinError as error:
            errors.append(error)
    if not lines:
        raise errors[0]
    return lines


def _search_for(call: _Search, paths: list[Path], garment: str | None) -> Line:
    library = _open(call.database.parent)
    queries = []
    for path in paths:
        try:
            queries.append(library.describe(path, garment=garment, raw=call.raw, tester=call.tester))
        except MuslinError as error:
            if len(paths) == 1 or isinstance(error, UsageError):
                raise
            raise MuslinError(f"{path.name}: {error}") from None
    line: Line = {
        "matches": [match.as_line() for match in library.search(queries, call.top, where=call.where)]
    }
    if note := next((query.note for query in queries if query.note), None):
        line["note"] = note
    return line


def _matches_as_text(line: Line) -> str:
    title = f"{line['input']} ({line['garment']})" if "garment" in line else line["input"]
    rows = [
        f"{rank:3}  {match['score']:.3f}  {_entry_as_text(match)}"
        for rank, match in enumerate(line["matches"], 1)
    ]
    return "\n".join([title, *(rows or ["     no entry meets the conditions"])])


def _entry_as_text(line: dict[str, Any]) -> str:
    parts = [
        line["name"],
        line["path"] or "-",
        *(f"{column}={text}" for column, text in line["details"].items()),
    ]
    # A table's text must not steer the terminal.
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", "  ".join(parts))


@app.command("list")
def list_entries(
    folder: LibraryPath,
    where: Where = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="CSV", help="Write a table in place of the list.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List a library's entries."""
    from muslin.tables import write_table

    library = _open(folder)
    summary = library.summary()
    lines = (entry.as_line() for entry in library.entries(where or ()))
    if output is None:
        for line in lines:
            print(json.dumps(line) if as_json else _entry_as_text(line))
    elif output.suffix.lower() == ".csv":
        write_table(
            output, ({"entry": line["name"], "entry path": line["path"], **line["details"]} for line in lines)
        )
    else:
        raise UsageError(f"-o {output}: the table is a CSV file. End its name in .csv.")
    print(f"{folder}: {summary.entries} entries, of {summary.kind}.", file=sys.stderr)


@app.command()
def remove(
    folder: LibraryPath,
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="NAME|PATH...", help="Entries' names, files or folders.")
    ] = None,
    missing: Annotated[bool, typer.Option("--missing", help="Those whose files no longer exist.")] = False,
    as_json: Json = False,
) -> None:
    """Take entries out of a library. Their pictures stay where they are."""
    if not targets and not missing:
        raise UsageError("say what to remove: names, files or folders, or --missing.")
    library = _open(folder)
    gone = [e for e in library.entries() if e.path and not os.path.lexists(e.path)] if missing else []
    if gone and len(gone) == len(library):
        raise UsageError(
            f"{folder}: every picture is missing, as if a disk were not mounted. Nothing was removed."
        )
    removed = library.remove(*(targets or ()), *gone)
    for entry in removed:
        print(json.dumps(entry.as_line()) if as_json else _entry_as_text(entry.as_line()))
    print(f"{folder}: {len(removed)} removed; it holds {len(library)}.", file=sys.stderr)


def _tester(library: "Library", options: TesterOptions) -> Tester | None:
    """The library's tester with what the options change, or None where they change nothing."""
    if not options.given:
        return None
    remembered = None
    with suppress(UsageError):  # The library may be yet to make; any other fault shows when it is used.
        remembered = library.tester
    return options.tester(remembered or CUSICK)
