"""Workers on a Ray cluster."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from muslin import __version__
from muslin.batch.attempt import Reply, attempt_remotely
from muslin.errors import UsageError, require_extra


class Cluster:
    """Workers on a running Ray cluster whose nodes see the same files under the same paths."""

    def __init__(self, address: str) -> None:
        require_extra("ray", "ray")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        import ray

        self._connected_here = not ray.is_initialized()
        if self._connected_here:
            try:
                _check_reachable(address)
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (OSError, ValueError, RuntimeError) as error:
                raise UsageError(
                    f"`ray={address}`: no Ray cluster can be joined there ({' '.join(str(error).split())}). "
                    "Give the HOST:PORT that `ray start --head` printed, or auto."
                ) from None
        self.size = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self.deaths: tuple[type[BaseException], ...] = (
            ray.exceptions.WorkerCrashedError,
            ray.exceptions.NodeDiedError,
            ray.exceptions.OutOfMemoryError,
        )
        self.faults: tuple[type[BaseException], ...] = (ray.exceptions.RayError,)
        self._task: Any = ray.remote(num_cpus=1)(_attempt_on_node)
        sys.stdout = _FilteredStdout(sys.stdout)

    def submit(self, work: Callable[[Any], Any], job: Any) -> Future[Any]:
        return self._task.remote(work, job, Path.cwd(), __version__).future()

    def close(self) -> None:
        import ray

        if self._connected_here:
            with redirect_stdout(sys.stderr):  # It prints the reports that it has held back.
                ray.shutdown()
        if isinstance(sys.stdout, _FilteredStdout):
            sys.stdout = sys.stdout.stream


def _check_reachable(address: str) -> None:
    """Fail at once where nothing listens: Ray itself goes on trying for many minutes."""
    import socket
    from urllib.parse import urlsplit

    if address != "auto":
        place = urlsplit(address if "://" in address else f"//{address}")
        if place.port is None:
            raise ValueError("the address has no port")
        socket.create_connection((place.hostname, place.port), timeout=10).close()


def _attempt_on_node[Job, Result](
    work: Callable[[Job], Result], job: Job, folder: Path, version: str
) -> Reply:
    if version != __version__:
        return Reply(UsageError(f"a Ray node has Muslin {__version__}. Install {version} on every node."))
    if not folder.is_dir():
        return Reply(UsageError(f"a Ray node has no folder {folder}. Work in a folder that all nodes share."))
    os.chdir(folder)
    return attempt_remotely(work, job)


class _FilteredStdout:
    """Standard output, less the reports of dead workers that Ray's threads would put among the results."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(
            sys.stderr if threading.current_thread().name.startswith("ray_") else self.stream, name
        )
