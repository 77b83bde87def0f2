"""Run a command's inputs and print their results, as the command contract says."""

import json
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, TypeVar

import typer

from muslin.batch import Job, run_batch

Line = dict[str, Any]
Item = TypeVar("Item")

_LOG_EVERY_S = 30


def run_and_report(
    work: Callable[[Job], Line | list[Line]],
    jobs: Sequence[Job],
    names: Sequence[object],
    *,
    as_json: bool,
    as_text: Callable[[Line], str] = lambda line: f"{line['input']} -> {line['output']}",
    workers: int | None = None,
    ray: str | None = None,
    on_line: Callable[[Line], None] = lambda line: None,
) -> None:
    """Print a line for each result, under its input's name, and exit 1 if any input failed.

    A line's "note" is also said on standard error. A run that was cut short is carried on.
    """
    failed = False
    with closing(_lines(work, jobs, names, workers, ray)) as results:
        for name, lines in zip(names, with_progress(results, len(jobs)), strict=True):
            for line in lines:
                failed |= "error" in line
                named = {"input": str(name), **line}
                print_line(named, as_json, as_text)
                on_line(named)
    if failed:
        raise typer.Exit(1)


def _lines(
    work: Callable[[Job], Line | list[Line]],
    jobs: Sequence[Job],
    names: Sequence[object],
    workers: int | None,
    ray: str | None,
) -> Generator[list[Line], None, None]:
    """Each job's lines: from the journal of a run that was cut short, or else newly made."""
    journal = None
    if len(jobs) > 1:
        from muslin.cli.journal import Journal

        journal = Journal(work, jobs[0])
    recalled = [journal.recall(job, name) if journal else None for job, name in zip(jobs, names, strict=True)]
    left = [job for job, lines in zip(jobs, recalled, strict=True) if lines is None]
    if len(left) < len(jobs):
        print(f"note: carrying on after the {len(jobs) - len(left)} inputs already done.", file=sys.stderr)
    with closing(run_batch(work, left, workers, ray)) as outcomes:
        for job, name, lines in zip(jobs, names, recalled, strict=True):
            if lines is None:
                outcome = next(outcomes)
                result = {"error": outcome.error} if outcome.result is None else outcome.result
                lines = result if isinstance(result, list) else [result]
                if journal and not any("error" in line for line in lines):
                    journal.record(job, name, lines)
            yield lines
    if journal:
        journal.finish()


def print_line(line: Line, as_json: bool, as_text: Callable[[Line], str]) -> None:
    for kind in ("error", "note"):
        if line.get(kind):
            print(f"{kind}: {line['input']}: {line[kind]}", file=sys.stderr)
    if as_json:
        print(json.dumps(line, default=str), flush=True)
    elif "error" not in line:
        print(as_text(line), flush=True)


def with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    """The same items, with progress on standard error: a bar in a terminal, a line now and then in a log."""
    if total < 2 or not sys.stderr.isatty():
        said = time.monotonic()
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() - said > _LOG_EVERY_S and done < total:
                said = time.monotonic()
                print(f"{done} of {total} done", file=sys.stderr, flush=True)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as progress:
        yield from progress.track(items, total, description="")
