"""Muslin makes pictures of cloth comparable, so that people can search by them."""

from importlib import import_module
from typing import Any

from muslin.errors import MuslinError, UsageError, require_extra

__version__ = "0.1.0"

# Each name's module loads on first use, so that importing muslin costs nothing.
_HOMES = {
    "flatten": "muslin.garment.flatten",
    "flatten_outfit": "muslin.garment.flatten",
    "Tester": "muslin.drape.tester",
    "fill": "muslin.drape.fill",
    "measure": "muslin.drape.measure",
    "render": "muslin.drape.render",
    "simulate": "muslin.drape.simulate",
    "Fabric": "muslin.drape.simulate",
    "make_dataset": "muslin.drape.dataset",
    "read_mesh": "muslin.drape.mesh",
    "write_mesh": "muslin.drape.mesh",
    "calibrate": "muslin.drape.scan",
    "scan": "muslin.drape.scan",
    "Rig": "muslin.drape.scan",
    "VirtualRig": "muslin.drape.scan",
    "curate": "muslin.pairs.curate",
    "Library": "muslin.library",
    "translate": "muslin.model.translate",
    "evaluate": "muslin.quality.evaluate",
    "train": "muslin.training.train",
    "convert": "muslin.training.convert",
}
__all__ = ["MuslinError", "UsageError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'muslin' has no attribute {name!r}")
    if _HOMES[name].startswith("muslin.training"):
        require_extra("train", "torch", "accelerate", "onnx")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
