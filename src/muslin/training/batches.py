"""Training batches as a pure function of the seed and the step, made ahead of their use."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.utils.data import DataLoader

from muslin.errors import MuslinError
from muslin.training.task import Batch, Example, Task, as_tensor

_BATCHES_AHEAD, _MOST_THREADS, _MOST_FORKS = 3, 8, 16
_ORDER, _EXAMPLE, _TORCH = range(3)

_Made = Generator[list[Example]]


def batches(
    task: Task, seed: int, steps: range, batch_size: int, process: int = 0, processes: int = 1
) -> Generator[Batch]:
    """This process's share of each step's examples. Together, the shares are one process's larger batch."""

    def example(position: int) -> Example:
        epoch, place = divmod(position, task.examples)
        index = int(_shuffled(seed, epoch, task.examples)[place])
        return task.example(index, np.random.default_rng([seed, _EXAMPLE, position]))

    def positions(step: int) -> range:
        first = (step * processes + process) * batch_size
        return range(first, first + batch_size)

    # Threads share one interpreter, so they keep up with a CPU but not with a GPU.
    if task.device.type == "cuda" and sys.platform == "linux":
        forks = min(_MOST_FORKS, max(1, len(os.sched_getaffinity(0)) // processes - 1))
        made = in_processes(lambda step: map(example, positions(step)), steps, forks)
    else:
        made = _in_threads(example, map(positions, steps))
    with closing(made):
        yield from map(task.collate, made)


def _in_threads(example: Callable[[int], Example], wanted: Iterable[range]) -> _Made:
    pool = ThreadPoolExecutor(min(_MOST_THREADS, max(1, (os.cpu_count() or 1) // 2)))
    coming: deque[list[Future[Example]]] = deque()
    try:
        for positions in wanted:
            coming.append([pool.submit(example, position) for position in positions])
            if len(coming) > _BATCHES_AHEAD:
                yield [future.result() for future in coming.popleft()]
        while coming:
            yield [future.result() for future in coming.popleft()]
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes(examples: Callable[[int], Iterable[Example]], steps: range, forks: int) -> _Made:
    """Each step's examples, made by forks of this process and handed over in shared memory."""

    def made(step: int) -> list[dict[str, Tensor]] | Exception:
        try:
            return [{key: as_tensor(values) for key, values in one.items()} for one in examples(step)]
        except MuslinError as error:
            return error  # The loader would put a traceback into its message.

    loader: DataLoader[Any] = DataLoader(
        steps,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=made,  # type: ignore[arg-type]
        num_workers=forks,
        multiprocessing_context="fork",
    )
    # A fork inherits each library's pool of threads without the threads, and crashes if it touches one.
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)
    with threadpool_limits(1):
        answers = iter(loader)
    cv2.setNumThreads(threads)
    for answer in answers:
        if isinstance(answer, Exception):
            raise answer
        yield [{key: values.numpy() for key, values in one.items()} for one in answer]


def torch_seed(seed: int, step: int, process: int) -> int:
    """Seeding torch at each step leaves no random state for a checkpoint to hold."""
    return int(np.random.SeedSequence([seed, _TORCH, step, process]).generate_state(1)[0])


@lru_cache(maxsize=4)
def _shuffled(seed: int, epoch: int, examples: int) -> np.ndarray:
    return np.random.default_rng([seed, _ORDER, epoch]).permutation(examples)
