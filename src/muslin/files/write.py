"""Write files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from muslin.files.provenance import record

PARTIAL_PATTERN = f".{'[0-9a-f]' * 16}.partial"

_making: ContextVar[tuple[list[Path], list[Path]] | None] = ContextVar("making", default=None)


@contextmanager
def made_from(*sources: str | os.PathLike[str]) -> Iterator[list[Path]]:
    """Record each file that the block writes as a result of these files or folders, and list those files.

    A later run on the same sources may replace such a result, and a folder that holds both the result and
    its source gives only the source as an input.
    """
    written: list[Path] = []
    token = _making.set(([Path(source) for source in sources], written))
    try:
        yield written
    finally:
        _making.reset(token)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` once the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    sources, written = _making.get() or ([], [])
    try:
        yield partial
        if sources:
            record(path, partial, sources)  # First, so that a kill leaves no result unrecorded.
        partial.replace(path)
        written.append(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file atomically, making its folder if need be."""
    with atomic_path(path) as partial:
        partial.write_bytes(content)
