"""Print a command's results and progress, as the command contract says."""

import json
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing

import typer

from muslin.batch import Line, as_lines, run_resumable
from muslin.cli.wording import say, with_flags

_LOG_EVERY_S = 30


def _input_and_output(line: Line) -> str:
    return f"{line['input']} -> {line['output']}"


def report(lines: Iterable[Line], as_json: bool, as_text: Callable[[Line], str] = _input_and_output) -> None:
    """Print each line as it comes, and exit 1 if any input failed."""
    failed = False
    try:
        for line in lines:
            failed |= "error" in line
            print_line(line, as_json, as_text)
    finally:
        if isinstance(lines, Generator):
            lines.close()  # Stops the workers on Ctrl-C.
    if failed:
        raise typer.Exit(1)


def run_and_report[Job](
    work: Callable[[Job], Line | list[Line]],
    jobs: Sequence[Job],
    names: Sequence[object],
    *,
    as_json: bool,
    as_text: Callable[[Line], str] = _input_and_output,
    workers: int | None = None,
    ray: str | None = None,
    on_line: Callable[[Line], None] = lambda line: None,
) -> None:
    """Do the jobs, carrying on a run that was cut short, and report each under its input's name."""

    def lines() -> Iterator[Line]:
        with closing(run_resumable(work, jobs, names, workers=workers, ray=ray)) as outcomes:
            for name, outcome in zip(names, with_progress(outcomes, len(jobs)), strict=True):
                for line in as_lines(name, outcome):
                    yield line
                    on_line(line)

    report(lines(), as_json, as_text)


def print_line(line: Line, as_json: bool, as_text: Callable[[Line], str]) -> None:
    """Print one result. Its "error" or "note" is also said on standard error."""
    for kind in ("error", "note"):
        if line.get(kind):
            say(kind, f"{line['input']}: {line[kind]}")
            line = {**line, kind: with_flags(line[kind])}
    if as_json:
        print(json.dumps(line, default=str), flush=True)
    elif "error" not in line:
        print(as_text(line), flush=True)


def with_progress[Item](items: Iterable[Item], total: int) -> Iterator[Item]:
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
