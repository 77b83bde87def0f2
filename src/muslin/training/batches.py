"""Training batches as a pure function of the seed and the step, made ahead of their use."""

import os
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

import numpy as np

from muslin.training.task import Batch, Example, Task

_BATCHES_AHEAD = 3
_ORDER, _EXAMPLE, _TORCH = range(3)


def batches(
    task: Task, seed: int, steps: range, batch_size: int, process: int = 0, processes: int = 1
) -> Generator[Batch]:
    """This process's share of each step's examples. Together, the shares are one process's larger batch."""

    def example(position: int) -> Example:
        epoch, place = divmod(position, task.examples)
        index = int(_shuffled(seed, epoch, task.examples)[place])
        return task.example(index, np.random.default_rng([seed, _EXAMPLE, position]))

    pool = ThreadPoolExecutor(min(8, max(1, (os.cpu_count() or 1) // 2)))
    coming: deque[list[Future[Example]]] = deque()
    try:
        for step in steps:
            first = (step * processes + process) * batch_size
            coming.append([pool.submit(example, first + offset) for offset in range(batch_size)])
            if len(coming) > _BATCHES_AHEAD:
                yield task.collate([future.result() for future in coming.popleft()])
        while coming:
            yield task.collate([future.result() for future in coming.popleft()])
    finally:
        pool.shutdown(cancel_futures=True)


def torch_seed(seed: int, step: int, process: int) -> int:
    """Seeding torch at each step leaves no random state for a checkpoint to hold."""
    return int(np.random.SeedSequence([seed, _TORCH, step, process]).generate_state(1)[0])


@lru_cache(maxsize=4)
def _shuffled(seed: int, epoch: int, examples: int) -> np.ndarray:
    return np.random.default_rng([seed, _ORDER, epoch]).permutation(examples)
