"""Batches that carry on after a kill, and batches from files to files."""

import logging
import os
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from muslin.batch.attempt import Outcome
from muslin.batch.run import run_batch
from muslin.files import (
    DEFAULT_OUTPUT,
    PICTURE_OUTPUT_SUFFIXES,
    PICTURE_SUFFIXES,
    find_inputs,
    made_from,
    plan_outputs,
)

Line = dict[str, Any]
"""One result as `--json` prints it: `input`, then `error` or the result's own fields."""

_log = logging.getLogger(__name__)


def run_resumable[Job, Result](
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    sources: Sequence[object] | None = None,
    *,
    workers: int | None = None,
    ray: str | None = None,
) -> Generator[Outcome[Result]]:
    """Stream each job's outcome as `run_batch` does. After a kill, the same call does only what is left.

    A result stands while the work, the job, each `Path` within them and each file written are unchanged.
    Where a job's entry in `sources` is a `Path`, the files that it writes are recorded as made from that.
    """
    paths = [source if isinstance(source, Path) else None for source in sources or [None] * len(jobs)]
    journal = None
    if len(jobs) > 1:
        from muslin.batch.journal import Journal

        journal = Journal(work, jobs[0])
    tasks = list(zip(jobs, paths, strict=True))
    recalled = [journal.recall(*task) if journal else None for task in tasks]
    left = [task for task, result in zip(tasks, recalled, strict=True) if result is None]
    if len(left) < len(jobs):
        _log.info("carrying on after the %d inputs already done.", len(jobs) - len(left))
    with closing(run_batch(partial(_with_files_written, work), left, workers, ray)) as outcomes:
        for task, result in zip(tasks, recalled, strict=True):
            if result is None:
                outcome = next(outcomes)
                if outcome.result is None:
                    yield Outcome(error=outcome.error)
                    continue
                result, written = outcome.result
                if journal:
                    journal.record(*task, result, written)
            yield Outcome(result)
    if journal:
        journal.finish()


def _with_files_written[Job, Result](
    work: Callable[[Job], Result], task: tuple[Job, Path | None]
) -> tuple[Result, list[Path]]:
    job, source = task
    with made_from(*filter(None, [source])) as written:
        return work(job), written


def as_lines(name: object, outcome: Outcome[Any]) -> list[Line]:
    """The outcome of work that gives a line or a list of lines, with each under its input's name."""
    result = {"error": outcome.error} if outcome.result is None else outcome.result
    return [{"input": str(name), **line} for line in (result if isinstance(result, list) else [result])]


def process_files(
    work: Callable[[Path, Path], Line | list[Line] | None],
    paths: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
    *,
    reads: Collection[str] = PICTURE_SUFFIXES,
    writes: Sequence[str] = PICTURE_OUTPUT_SUFFIXES,
    companions: Sequence[str] = (),
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[Iterable[Any], int], Iterable[Any]] = lambda items, total: items,
) -> Generator[Line]:
    """Call `work(source, target)` for each file, as the commands do, and stream a line for each result.

    `paths` are files, or folders to search for the suffixes in `reads`. Each target lies in the folder
    `output` and ends in the first of `writes`; `companions` are the endings of further files beside it.
    A target is never a file that exists, unless `output` names it or it is an earlier result of the same
    source. `work` writes it through Muslin, as with `write_picture` or `write_bytes`, and may return
    the line's fields. After a kill, the same call does only what is left.
    """
    inputs = find_inputs(paths, reads, skip=Path(output))
    sources = [item.path for item in inputs]
    jobs = list(zip(sources, plan_outputs(inputs, Path(output), writes, companions), strict=True))
    with closing(run_resumable(partial(_on_file, work), jobs, sources, workers=workers, ray=ray)) as outcomes:
        for source, outcome in zip(sources, progress(outcomes, len(jobs)), strict=True):
            yield from as_lines(source, outcome)


def _on_file(work: Callable[[Path, Path], Line | list[Line] | None], job: tuple[Path, Path]) -> list[Line]:
    result = work(*job)
    lines = result if isinstance(result, list) else [result or {}]
    return [{"output": str(job[1]), **line} for line in lines]
