"""The device, its precision, and what many processes share so that they train as one."""

import atexit
import ctypes
import os
import platform
from collections.abc import Sequence

import torch
from accelerate import PartialState
from torch import Tensor, distributed, nn

from muslin.training.recipe import Precision

_LAUNCHER_PRECISION = {"bf16": torch.bfloat16, "fp16": torch.float16}
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.


def join_processes() -> PartialState:
    """This process's place among those that torchrun or accelerate launch started, and its device."""
    joined_before = distributed.is_initialized()
    processes = PartialState(cpu=not torch.accelerator.is_available())
    if distributed.is_initialized() and not joined_before:
        # Left to the interpreter's shutdown, the group's threads can abort the process.
        atexit.register(lambda: distributed.destroy_process_group() if distributed.is_initialized() else None)
    return processes


def compute_type(precision: Precision, device: torch.device) -> torch.dtype:
    if precision != "auto":
        return getattr(torch, precision)
    if asked := _LAUNCHER_PRECISION.get(os.environ.get("ACCELERATE_MIXED_PRECISION", "")):
        return asked
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def reuse_freed_memory() -> None:
    """Have glibc keep freed memory for the next step, which would otherwise fault it in page by page."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def average_over_processes(tensors: Sequence[Tensor]) -> None:
    """Replace each tensor with its mean over the processes, in one exchange."""
    if distributed.is_initialized() and tensors:
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors]) / distributed.get_world_size()
        distributed.all_reduce(flat)
        for tensor, mean in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(mean.view(tensor.shape))


def share_batch_statistics(network: nn.Module) -> None:
    """Make each batch norm see the batches of all processes. Torch's SyncBatchNorm needs a GPU."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d) and module.track_running_stats:
            module.__class__ = _SharedBatchNorm  # type: ignore[assignment]


class _SharedMean(torch.autograd.Function):
    """The mean over the processes, whose gradient is the mean of theirs."""

    @staticmethod
    def forward(context: object, values: Tensor) -> Tensor:
        mean = values.clone()
        average_over_processes([mean])
        return mean

    backward = forward  # type: ignore[assignment]


class _SharedBatchNorm(nn.modules.batchnorm._BatchNorm):
    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor

    def _check_input_dim(self, input: Tensor) -> None:
        """It stands in for batch norms of any rank."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return super().forward(input)
        values, processes = input.float(), distributed.get_world_size()
        axes = (0, *range(2, values.ndim))
        mean = _SharedMean.apply(values.mean(axes, keepdim=True))
        variance = _SharedMean.apply((values - mean).square().mean(axes, keepdim=True))
        with torch.no_grad():
            self.num_batches_tracked += 1
            count = processes * values.numel() // self.num_features
            rate = self.momentum or 1 / int(self.num_batches_tracked)
            self.running_mean.lerp_(mean.flatten(), rate)
            self.running_var.lerp_(variance.flatten() * count / (count - 1), rate)
        values = (values - mean) * (variance + self.eps).rsqrt()
        if self.affine:
            values = values * self.weight.view(mean.shape) + self.bias.view(mean.shape)
        return values.to(input.dtype)
