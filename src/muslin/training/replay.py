"""Record a step's kernels once as a CUDA graph, and replay them.

At a batch of one, launching a step's thousand kernels from Python takes longer than running them.
"""

from collections.abc import Callable

import torch
from torch import nn

from muslin.training.task import Batch

# cuDNN tries its algorithms in the first passes, which cannot be recorded.
_WARM_UP_PASSES = 2


class Replay[Result]:
    """`backpropagate` on each new batch of one shape. It overwrites one result and one gradient."""

    def __init__(self, backpropagate: Callable[[Batch], Result], networks: nn.Module, batch: Batch) -> None:
        self._batch = {key: values.clone() for key, values in batch.items()}
        self._graph, aside = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        statistics = [buffer.clone() for buffer in networks.buffers()]
        torch.backends.cudnn.benchmark = True
        aside.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(aside):
            for _ in range(_WARM_UP_PASSES):
                backpropagate(self._batch)
                networks.zero_grad()
        with torch.cuda.graph(self._graph, stream=aside):
            self._result = backpropagate(self._batch)
        for buffer, before in zip(networks.buffers(), statistics, strict=True):
            buffer.copy_(before)

    def __call__(self, batch: Batch) -> Result:
        for key, values in batch.items():
            self._batch[key].copy_(values)
        self._graph.replay()
        return self._result
