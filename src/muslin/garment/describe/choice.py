"""Choose a descriptor by its name or its files."""

import logging
import os
from functools import lru_cache
from pathlib import Path

from muslin.errors import UsageError
from muslin.files import is_file
from muslin.garment.describe import siglip
from muslin.garment.describe.built_in import BuiltIn
from muslin.garment.describe.descriptor import Descriptor
from muslin.garment.describe.own_model import OwnModel
from muslin.garment.describe.with_siglip import WithSiglip

_NAMES = ("siglip", "built-in")
_log = logging.getLogger(__name__)


def as_choice(descriptor: str | os.PathLike[str]) -> str:
    """ "siglip", "built-in", or the absolute path of SigLIP's folder or of a model file."""
    if isinstance(descriptor, str) and descriptor.lower() in _NAMES:
        return descriptor.lower()
    if not descriptor or not os.path.exists(descriptor):  # noqa: PTH110
        raise UsageError(
            f"`descriptor={os.fspath(descriptor)}` names nothing. "
            "Give siglip, built-in, a folder of SigLIP's files, or an ONNX file."
        )
    return str(Path(descriptor).resolve())


def default_choice() -> str:
    """What a new library takes: MUSLIN_DESCRIPTOR, or SigLIP if it can be had, or else the built-in one."""
    if chosen := os.environ.get("MUSLIN_DESCRIPTOR"):
        return as_choice(chosen)
    try:
        siglip.download()
    except siglip.Unavailable as cause:
        _log.info(
            "%s Until then the built-in descriptor is used, which finds less and reads no words. "
            "To change over later, index again with `descriptor=siglip`.",
            cause,
        )
        return "built-in"
    return "siglip"


def load_descriptor(choice: str) -> Descriptor:
    """The descriptor of a choice from `as_choice`. Each is loaded once."""
    if choice == "siglip":
        choice = str(siglip.download())
    return _load(choice, Path(choice).stat().st_mtime_ns if is_file(choice) else 0)


@lru_cache(maxsize=4)
def _load(choice: str, modified_ns: int) -> Descriptor:
    if choice == "built-in":
        return BuiltIn()
    return WithSiglip(siglip.Siglip(Path(choice))) if Path(choice).is_dir() else OwnModel(Path(choice))
