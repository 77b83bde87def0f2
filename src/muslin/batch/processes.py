"""Workers on this machine."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from muslin.batch.attempt import attempt_remotely

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


class Processes:
    """Unlike the standard library's workers, loky's do not run the user's script again."""

    def __init__(self, workers: int | None, jobs: int) -> None:
        from loky import BrokenProcessPool, cpu_count

        # A worker that a large picture has swollen is replaced, which costs nothing and needs no word.
        warnings.filterwarnings("ignore", "A worker (was restarted|stopped) while some jobs")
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
            initializer=_exit_with_parent,
            initargs=(os.getpid(),),
            env=dict.fromkeys(_THREAD_LIMITS, str(self._threads)),
        )

    def submit(self, work: Callable[[Any], Any], job: Any) -> Future[Any]:
        try:
            with _sigint_blocked():
                future = self._executor.submit(attempt_remotely, work, job)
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
def _sigint_blocked() -> Iterator[None]:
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


def _exit_with_parent(parent: int) -> None:
    """Make a worker end soon after a killed command, rather than wait for work for ever."""
    import psutil

    def watch() -> None:
        # On Windows a worker keeps its dead parent's id, so that id cannot tell.
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(parent)
            while command.is_running() and command.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
