"""Run a command's inputs and print their results, as the command contract says."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import typer

from muslin.batch import Job, run_batch

Line = dict[str, Any]
Item = TypeVar("Item")


def run_and_report(
    work: Callable[[Job], Line | list[Line]],
    jobs: Sequence[Job],
    names: Sequence[object],
    *,
    as_json: bool,
    as_text: Callable[[Line], str] = lambda line: f"{line['input']} -> {line['output']}",
    workers: int | None = None,
    ray: str | None = None,
) -> None:
    """Print a line for each result, under its input's name, and exit 1 if any input failed.

    A line's "note" is also said on standard error.
    """
    failed = False
    outcomes = with_progress(run_batch(work, jobs, workers, ray), len(jobs))
    for name, outcome in zip(names, outcomes, strict=True):
        result = {"error": outcome.error} if outcome.result is None else outcome.result
        failed |= outcome.error is not None
        for line in result if isinstance(result, list) else [result]:
            print_line({"input": str(name), **line}, as_json, as_text)
    if failed:
        raise typer.Exit(1)


def print_line(line: Line, as_json: bool, as_text: Callable[[Line], str]) -> None:
    for kind in ("error", "note"):
        if line.get(kind):
            print(f"{kind}: {line['input']}: {line[kind]}", file=sys.stderr)
    if as_json:
        print(json.dumps(line, default=str), flush=True)
    elif "error" not in line:
        print(as_text(line), flush=True)


def with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    """The same items, with a progress bar on standard error where that is a terminal."""
    if total < 2 or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as progress:
        yield from progress.track(items, total, description="")
