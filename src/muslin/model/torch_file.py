"""Read the tensors in a file from `torch.save`, without running any of its code.

Torch's own safe reader refuses the format of torch 1.5 and before, which most pix2pix and VGG files have.
That format is five pickles (three of header, the content, and the storages' keys), and then each storage.
"""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_TYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


def read_torch_file(path: Path) -> Any:
    """On the CPU. A file that is damaged, or that holds other objects, raises whatever it leads to."""
    with path.open("rb") as file:
        if file.peek(2)[:2] == b"PK":
            return torch.load(file, "cpu", weights_only=True)
        storages: dict[str, Tensor] = {}
        magic, _, _, content, keys = (
            _Unpickler(file, storages, path.stat().st_size).load() for _ in range(5)
        )
        if magic != _MAGIC_NUMBER or sorted(keys) != sorted(storages):
            raise pickle.UnpicklingError("torch.save did not write this")
        for key in keys:
            storage, count = storages[key], int.from_bytes(file.read(8), "little")
            if (
                count != len(storage)
                or file.readinto(storage.view(torch.uint8).numpy().data) != storage.nbytes
            ):
                raise EOFError
        return content


class _Unpickler(pickle.Unpickler):
    """It builds dictionaries, and views of storages that are filled later."""

    def __init__(self, file: BinaryIO, storages: dict[str, Tensor], most_bytes: int) -> None:
        super().__init__(file, encoding="latin-1")
        self._storages, self._bytes_left = storages, most_bytes

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, size, stride, *_: Tensor.as_strided(
                    storage, size, stride, storage.storage_offset() + offset
                )
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in _TYPES:
                return _TYPES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is no tensor")

    def persistent_load(self, pid: Any) -> Tensor:
        _, dtype, key, _, count, view = pid
        if key not in self._storages:
            self._bytes_left -= int(count) * dtype.itemsize
            if self._bytes_left < 0:
                raise EOFError
            self._storages[key] = torch.empty(count, dtype=dtype)
        return self._storages[key][view[1] if view else 0 :]
