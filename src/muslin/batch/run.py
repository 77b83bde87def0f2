"""Choose where jobs run, and stream their outcomes in order."""

import re
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from typing import Any, Protocol

from muslin.batch.attempt import Outcome, attempt
from muslin.batch.cluster import Cluster
from muslin.batch.processes import Processes
from muslin.errors import UsageError

# Starting worker processes costs about as much as this many usual inputs, or this many seconds.
_WORTH_WORKERS = 24
_WORTH_WORKERS_S = 3.0
# Enough to keep the others busy behind one slow input, and few enough to keep memory flat.
_AHEAD_PER_WORKER = 8


def run_batch[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None = None, ray: str | None = None
) -> Generator[Outcome[Result]]:
    """Stream each job's outcome, from this process, from `workers` others, or from the Ray cluster at `ray`.

    `work` and the jobs must pickle, and a job may be done twice if its worker dies.
    """
    done = 0
    if ray is None and (workers == 1 or (workers is None and len(jobs) < _WORTH_WORKERS)):
        for job in jobs:
            start = time.perf_counter()
            outcome = attempt(work, job)
            took_s = time.perf_counter() - start
            yield outcome
            done += 1
            # The first job also loads the libraries and the model, so its time says little.
            left = len(jobs) - done
            if workers is None and done > 1 and left > 1 and took_s * left > _WORTH_WORKERS_S:
                break
    if done < len(jobs):
        pool: _Pool = Cluster(ray) if ray is not None else Processes(workers, len(jobs) - done)
        with closing(pool):
            try:
                yield from _in_order(pool, work, (jobs[index] for index in range(done, len(jobs))))
            except pool.faults as error:
                cause = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip().rpartition("\n")[2]
                raise UsageError(
                    f"the cluster cannot do the work ({cause}). Install Muslin on every node."
                ) from None


class _Pool(Protocol):
    size: int
    deaths: tuple[type[BaseException], ...]
    faults: tuple[type[BaseException], ...]
    """What shows that the pool itself is set up wrongly."""

    def submit(self, work: Callable[[Any], Any], job: Any) -> Future[Any]: ...

    def close(self) -> None: ...


def _in_order[Job, Result](
    pool: _Pool, work: Callable[[Job], Result], jobs: Iterator[Job]
) -> Iterator[Outcome[Result]]:
    ahead: deque[tuple[Job, Future[Any]]] = deque()

    def submit(job: Job) -> None:
        ahead.append((job, pool.submit(work, job)))

    def died(future: Future[Any]) -> bool:
        return isinstance(future.exception(), pool.deaths)

    def collect() -> Iterator[Outcome[Result]]:
        if not died(ahead[0][1]):
            yield ahead.popleft()[1].result().open()
            return
        # A death takes other jobs with it. Each is tried again alone, so that only its cause is blamed.
        while ahead:
            job, future = ahead.popleft()
            future = pool.submit(work, job) if died(future) else future
            if died(future):
                yield Outcome(error="its worker died, perhaps for lack of memory. Try it at a smaller size.")
            else:
                yield future.result().open()

    for job in jobs:
        submit(job)
        if len(ahead) >= pool.size * _AHEAD_PER_WORKER:
            yield from collect()
    while ahead:
        yield from collect()
