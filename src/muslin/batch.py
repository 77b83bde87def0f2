"""Do one piece of work on many inputs, in order, so that one failure stops nothing else."""

import errno
import os
import re
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from muslin import __version__
from muslin.errors import MuslinError, UsageError, require_extra

Job = TypeVar("Job")
Result = TypeVar("Result")

# Starting worker processes costs about as much as this many usual inputs, or this many seconds.
_WORTH_WORKERS = 24
_WORTH_WORKERS_S = 3.0
# Enough to keep the others busy behind one slow input, and few enough to keep memory flat.
_AHEAD_PER_WORKER = 8
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_FAILS_EVERY_INPUT = (errno.ENOSPC, errno.EDQUOT)


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    result: Result | None = None
    error: str | None = None


def run_batch(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None = None, ray: str | None = None
) -> Generator[Outcome[Result], None, None]:
    """Stream each job's outcome, from this process, from `workers` others, or from the Ray cluster at `ray`.

    `work` and the jobs must pickle, and a job may be done twice if its worker dies.
    """
    done = 0
    if ray is None and (workers == 1 or (workers is None and len(jobs) < _WORTH_WORKERS)):
        for job in jobs:
            start = time.perf_counter()
            outcome = _attempt(work, job)
            took_s = time.perf_counter() - start
            yield outcome
            done += 1
            # The first job also loads the libraries and the model, so its time says little.
            left = len(jobs) - done
            if workers is None and done > 1 and left > 1 and took_s * left > _WORTH_WORKERS_S:
                break
    if done < len(jobs):
        pool = _Cluster(ray) if ray is not None else _Processes(workers, len(jobs) - done)
        with closing(pool):
            try:
                yield from _in_order(pool, work, (jobs[index] for index in range(done, len(jobs))))
            except pool.faults as error:
                cause = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip().rpartition("\n")[2]
                raise UsageError(
                    f"the cluster cannot do the work ({cause}). Install Muslin on every node."
                ) from None


def _attempt(work: Callable[[Job], Result], job: Job) -> Outcome[Result]:
    try:
        return Outcome(work(job))
    except UsageError:
        raise
    except MuslinError as error:
        return Outcome(error=str(error))
    except OSError as error:
        if error.errno in _FAILS_EVERY_INPUT:
            raise
        place = Path(os.fsdecode(error.filename2 or error.filename or ""))
        place = place.parent if place.suffix == ".partial" else place
        return Outcome(error=f"{place}: {error.strerror or error}. Mend that, then run the command again.")
    except MemoryError:
        return Outcome(error="there is too little memory for it. Use fewer --workers, or a smaller input.")
    except Exception as error:  # A fault that one odd input meets must not cost a night's batch.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {error}"
        return Outcome(error=f"it met a fault in Muslin ({' '.join(cause.split())}). Please report it.")


class _Pool(Protocol):
    size: int
    deaths: tuple[type[BaseException], ...]
    faults: tuple[type[BaseException], ...]
    """What shows that the pool itself is set up wrongly."""

    def submit(self, work: Callable[[Any], Any], job: Any) -> Future[Any]: ...

    def close(self) -> None: ...


def _in_order(pool: _Pool, work: Callable[[Job], Result], jobs: Iterator[Job]) -> Iterator[Outcome[Result]]:
    ahead: deque[tuple[Job, Future[Any]]] = deque()

    def submit(job: Job) -> None:
        ahead.append((job, pool.submit(work, job)))

    def died(future: Future[Any]) -> bool:
        return isinstance(future.exception(), pool.deaths)

    def collect() -> Iterator[Outcome[Result]]:
        if not died(ahead[0][1]):
            yield _result(ahead.popleft()[1])
            return
        # A death takes other jobs with it. Each is tried again alone, so that only its cause is blamed.
        while ahead:
            job, future = ahead.popleft()
            future = pool.submit(work, job) if died(future) else future
            if died(future):
                yield Outcome(error="its worker died, perhaps for lack of memory. Try it at a smaller size.")
            else:
                yield _result(future)

    for job in jobs:
        submit(job)
        if len(ahead) >= pool.size * _AHEAD_PER_WORKER:
            yield from collect()
    while ahead:
        yield from collect()


def _result(future: Future[Any]) -> Outcome[Any]:
    sent = future.result()
    if isinstance(sent, Exception):
        raise sent
    return sent


def _attempt_remotely(work: Callable[[Job], Result], job: Job) -> Outcome[Result] | Exception:
    """Errors that end the batch travel as values, since pools wrap raised ones in a traceback."""
    try:
        return _attempt(work, job)
    except (UsageError, OSError) as error:
        return error


class _Processes:
    """Workers on this machine. Unlike the standard library's, loky's do not run the user's script again."""

    def __init__(self, workers: int | None, jobs: int) -> None:
        from loky import BrokenProcessPool, cpu_count

        self.size = min(workers or cpu_count(), jobs)
        self.deaths: tuple[type[BaseException], ...] = (BrokenProcessPool,)
        self.faults: tuple[type[BaseException], ...] = ()
        self._threads = max(1, cpu_count() // self.size)
        self._unfinished: set[Future[Any]] = set()
        self._start()

    def _start(self) -> None:
        from loky import ProcessPoolExecutor

        self._executor = ProcessPoolExecutor(
            self.size,
            initializer=_end_with,
            initargs=(os.getpid(),),
            env=dict.fromkeys(_THREAD_LIMITS, str(self._threads)),
        )

    def submit(self, work: Callable[[Any], Any], job: Any) -> Future[Any]:
        try:
            with _interrupts_held():
                future = self._executor.submit(_attempt_remotely, work, job)
        except self.deaths:
            self._executor.shutdown()
            self._start()
            return self.submit(work, job)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def close(self) -> None:
        self._executor.shutdown(kill_workers=any(not f.done() for f in self._unfinished.copy()))


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers that start meanwhile inherit the hold, so that Ctrl-C reaches this process alone."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Started along with the workers, it would lift the hold.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end_with(parent: int) -> None:
    """Make a worker end soon after a killed command, rather than wait for work for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Cluster:
    """Workers on a running Ray cluster whose nodes see the same files under the same paths."""

    def __init__(self, address: str) -> None:
        require_extra("ray", "ray")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        import ray

        self._connected_here = not ray.is_initialized()
        if self._connected_here:
            try:
                _knock(address)
                ray.init(address, log_to_driver=False, logging_level="ERROR")
            except (OSError, ValueError, RuntimeError) as error:
                raise UsageError(
                    f"--ray {address}: no Ray cluster can be joined there ({' '.join(str(error).split())}). "
                    "Give the HOST:PORT that `ray start --head` printed, or auto."
                ) from None
        self.size = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self.deaths: tuple[type[BaseException], ...] = (
            ray.exceptions.WorkerCrashedError,
            ray.exceptions.NodeDiedError,
            ray.exceptions.OutOfMemoryError,
        )
        self.faults: tuple[type[BaseException], ...] = (ray.exceptions.RayError,)
        self._task = ray.remote(num_cpus=1)(_attempt_on_node)

    def submit(self, work: Callable[[Any], Any], job: Any) -> Future[Any]:
        return self._task.remote(work, job, Path.cwd(), __version__).future()

    def close(self) -> None:
        import ray

        if self._connected_here:
            ray.shutdown()


def _knock(address: str) -> None:
    """Fail at once where nothing listens: Ray itself goes on trying for many minutes."""
    import socket
    from urllib.parse import urlsplit

    if address != "auto":
        place = urlsplit(address if "://" in address else f"//{address}")
        if place.port is None:
            raise ValueError("the address has no port")
        socket.create_connection((place.hostname, place.port), timeout=10).close()


def _attempt_on_node(
    work: Callable[[Job], Result], job: Job, folder: Path, version: str
) -> Outcome[Result] | Exception:
    if version != __version__:
        return UsageError(f"a Ray node has Muslin {__version__}. Install {version} on every node.")
    if not folder.is_dir():
        return UsageError(f"a Ray node has no folder {folder}. Work in a folder that all nodes share.")
    os.chdir(folder)
    return _attempt_remotely(work, job)
