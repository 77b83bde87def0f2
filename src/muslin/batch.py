"""Do one piece of work on many inputs, in order, so that one failure stops nothing else."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from muslin.errors import MuslinError, UsageError

Job = TypeVar("Job")
Result = TypeVar("Result")

# Starting worker processes costs about as much as this many usual inputs.
_WORTH_WORKERS = 24


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    result: Result | None = None
    error: str | None = None


def run_batch(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None = None, ray: str | None = None
) -> Iterator[Outcome[Result]]:
    """Stream each job's outcome. `work` must pickle: a module's function, or a partial of one."""
    if workers == 1 or (workers is None and len(jobs) < _WORTH_WORKERS):
        return (_attempt(work, job) for job in jobs)
    from joblib import Parallel, delayed

    return Parallel(workers or -1, return_as="generator")(delayed(_attempt)(work, job) for job in jobs)


def _attempt(work: Callable[[Job], Result], job: Job) -> Outcome[Result]:
    try:
        return Outcome(work(job))
    except UsageError:
        raise
    except MuslinError as error:
        return Outcome(error=str(error))
