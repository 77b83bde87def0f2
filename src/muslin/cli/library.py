"""muslin index, search, list and remove."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from muslin.cli.options import Json, Ray, Workers
from muslin.cli.report import Line, print_line, run_and_report, with_progress
from muslin.cli.tester import NO_OPTIONS, TesterOptions, takes_tester
from muslin.cli.wording import say
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import UsageError
from muslin.files import PICTURE_SUFFIXES, find_inputs

if TYPE_CHECKING:
    from muslin.library import Entry, Library

app = typer.Typer()

# An export has dozens of columns, of which a line of text shows the first; --json has them all.
_COLUMNS_SHOWN = 6
_LETTERS_SHOWN = 60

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
        list[Path] | None, typer.Argument(metavar="PATH...", help="Pictures, folders or a shop's export.")
    ] = None,
    garments: Annotated[bool, typer.Option("--garments", help="They are a shop's pictures.")] = False,
    fabrics: Annotated[
        bool, typer.Option("--fabrics", help="They are drapes, a subfolder for each fabric.")
    ] = False,
    table: Annotated[
        Path | None,
        typer.Option("--table", metavar="CSV", help="Attach your own columns, or a shop's export."),
    ] = None,
    key: Annotated[
        str | None,
        typer.Option("--key", metavar="COLUMN", help="The column with the names.  [default: found]"),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option("--group", metavar="folder|prefix|file|COLUMN", help="What makes pictures one product."),
    ] = None,
    download: Annotated[
        bool, typer.Option("--download", help="Fetch the pictures that an export names.")
    ] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove what this command does not name.")] = False,
    descriptor: Annotated[
        str | None,
        typer.Option(
            "--descriptor",
            metavar="siglip|built-in|PATH",
            help="How garments are compared. PATH is SigLIP's folder or an ONNX file.  [default: siglip]",
        ),
    ] = None,
    options: TesterOptions = NO_OPTIONS,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Add pictures or a shop's products to a library, skipping those that it has."""
    library = _open(folder)
    if (garments and fabrics) or (not library.exists and not ((paths or download) and (garments or fabrics))):
        raise UsageError("say what to index: muslin index LIBRARY --garments PATH... or --fabrics PATH...")
    kind = "garments" if garments else "fabrics" if fabrics else library.kind
    results = library.index(
        garments=paths or [] if kind == "garments" else None,
        fabrics=paths or [] if kind == "fabrics" else None,
        table=table,
        key=key,
        group=group,
        download=download,
        prune=prune,
        descriptor=descriptor,
        tester=_tester(library, options),
        # A lab keeps its reference picture among the captures.
        skip=options.references,
        workers=workers,
        ray=ray,
        progress=partial(_report_indexing, as_json=as_json),
    )
    counts = Counter(result.status for result in results)
    done = ", ".join(f"{count} {status}" for status, count in counts.items()) or "nothing added"
    print(f"{folder}: {done}; it holds {_holdings(library)}.", file=sys.stderr if as_json else sys.stdout)
    if counts["removed"]:
        say("note", f"to put back what was removed: muslin remove {folder} --undo")
    if counts["failed"]:
        raise typer.Exit(1)


def _report_indexing(items: Iterable[object], total: int, as_json: bool) -> Iterator[object]:
    from muslin.library import Indexed

    notes_said = set()
    for item in with_progress(items, total):
        if isinstance(item, Indexed):
            if as_json or item.error:
                print_line(
                    {name: value for name, value in asdict(item).items() if value is not None}, as_json, str
                )
            # A thousand notes that differ in one number would hide the errors among them.
            elif item.note and (gist := re.sub(r"[\d.]+", "", item.note)) not in notes_said:
                notes_said.add(gist)
                say("note", f"{item.input}: {item.note}")
        yield item


def _holdings(library: Library) -> str:
    summary = library.summary()
    if summary.products == summary.entries:
        return str(summary.entries)
    things = "products" if summary.kind == "garments" else "fabrics"
    return f"{summary.entries} pictures of {summary.products} {things}"


@app.command()
@takes_tester()
def search(
    folder: LibraryPath,
    queries: Annotated[
        list[Path] | None, typer.Argument(metavar="QUERY...", help="Photos, silhouettes or folders.")
    ] = None,
    text: Annotated[
        str | None,
        typer.Option("--text", metavar="WORDS", help="Look for these words, alone or with a photo."),
    ] = None,
    like: Annotated[
        str | None, typer.Option("--like", metavar="NAME", help="Look for more like this stored product.")
    ] = None,
    top: Annotated[int, typer.Option("--top", metavar="K", min=1, help="How many matches to list.")] = 5,
    offset: Annotated[
        int, typer.Option("--offset", metavar="N", min=0, help="Pass over the best N, for a further page.")
    ] = 0,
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
    """Find the products or fabrics of a library that are most like a picture, or fit some words."""
    from muslin.library.store import FILE_NAME

    library = _open(folder)
    library.check()
    references = {reference.resolve() for reference in options.references}
    paths = [item.path for item in find_inputs(queries or (), PICTURE_SUFFIXES)]
    paths = [path for path in paths if not references or path.resolve() not in references]
    settings: dict[str, Any] = {
        "top": top,
        "offset": offset,
        "text": text,
        "like": like,
        "where": tuple(where or ()),
    }
    settings |= {"garment": garment, "raw": raw, "tester": _tester(library, options)}
    # The file rather than the folder, so that a resumed run sees whether the library has changed.
    work = partial(_search, folder / FILE_NAME, settings)
    jobs, names = [[path] for path in paths], list[object](paths)
    if together or not paths:
        jobs, names = [paths], [", ".join(map(str, queries or filter(None, (like, text))))]
    as_text = partial(_matches_as_text, offset=offset, names_garment=garment == "all")
    run_and_report(work, jobs, names, as_json=as_json, as_text=as_text, workers=workers, ray=ray)


@cache
def _open(folder: Path) -> Library:
    """Each process opens a library once, however many queries it is given."""
    from muslin.library import Library

    return Library(folder)


def _search(database: Path, settings: dict[str, Any], paths: list[Path]) -> list[Line]:
    return [found.as_line() for found in _open(database.parent).find(paths, **settings)]


def _matches_as_text(line: Line, offset: int, names_garment: bool) -> str:
    title = f"{line['input']} ({line['category']})" if names_garment and "category" in line else line["input"]
    matches = line["matches"]
    if matches and not offset and matches[0]["close"] is False:
        title += ": nothing is close. The nearest are:"
    rows = [
        f"{rank:3}  {match['score']:.3f}  {_entry_as_text(match)}"
        for rank, match in enumerate(matches, offset + 1)
    ]
    return "\n".join(
        [title, *(rows or ["     no more entries" if offset else "     no entry meets the conditions"])]
    )


def _entry_as_text(line: dict[str, Any]) -> str:
    cells = [f"{column}={text[:_LETTERS_SHOWN]}" for column, text in line["details"].items()]
    parts = [
        line["name"],
        line["path"] or "-",
        *cells[:_COLUMNS_SHOWN],
        *["..."][: len(cells) > _COLUMNS_SHOWN],
    ]
    # A table's text must not steer the terminal.
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", "  ".join(parts))


def _print_entries(entries: Iterable[Entry], as_json: bool) -> None:
    for entry in entries:
        print(json.dumps(entry.as_line()) if as_json else _entry_as_text(entry.as_line()))


@app.command("list")
def list_entries(
    folder: LibraryPath,
    where: Where = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="Write a .csv, or with the vectors a .parquet or .npz."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """List a library's entries, or export them."""
    library = _open(folder)
    if output is None:
        _print_entries(library.entries(where or ()), as_json)
    else:
        library.export(output, where or ())
    print(f"{folder}: it holds {_holdings(library)}.", file=sys.stderr)


@app.command()
def remove(
    folder: LibraryPath,
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="NAME|PATH...", help="Products, fabrics, files or folders.")
    ] = None,
    where: Where = None,
    missing: Annotated[bool, typer.Option("--missing", help="Those whose files no longer exist.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask before removing most of the library.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Put back what was last removed.")] = False,
    as_json: Json = False,
) -> None:
    """Take entries out of a library. Their pictures stay where they are."""
    if undo == bool(targets or where or missing):
        raise UsageError(
            "say what to remove: names, files or folders, --where or --missing. Or give --undo alone."
        )
    library = _open(folder)
    if undo:
        _print_entries(entries := library.restore(), as_json)
        print(f"{folder}: {len(entries)} put back; it holds {_holdings(library)}.", file=sys.stderr)
        return
    entries = library.select(*(targets or ()), where=where or (), missing=missing)
    is_most = len(entries) > max(1, len(library) / 2)
    is_spelled_out = set(targets or ()) == {entry.name for entry in entries} and len(entries) < len(library)
    if is_most and not is_spelled_out and not yes:
        warning = f"this would remove {len(entries)} of the {len(library)} entries of {folder}."
        if not sys.stdin.isatty():
            raise UsageError(f"{warning} Give --yes if that is meant.")
        typer.confirm(f"{warning} Go on?", abort=True, err=True)
    _print_entries(entries := library.remove(*entries), as_json)
    way_back = " --undo puts them back." if entries else ""
    print(f"{folder}: {len(entries)} removed; it holds {_holdings(library)}.{way_back}", file=sys.stderr)


def _tester(library: Library, options: TesterOptions) -> Tester | None:
    """The library's tester with what the options change, or None where they change nothing."""
    if not options.given:
        return None
    remembered = None
    with suppress(UsageError):  # The library may be yet to make; any other fault shows when it is used.
        remembered = library.tester
    return options.tester(remembered or CUSICK)
