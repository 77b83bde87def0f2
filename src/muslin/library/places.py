"""Where an entry's file lies, also after the library has moved."""

import operator
import os
import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

from muslin.library.store import fact, set_fact

PathName = str | os.PathLike[str]

IN_MEMORY = b"\0"
"""Begins the stored path of a picture that came from no file."""
DOWNLOADS = "pictures"
"""The library's subfolder for pictures that it has downloaded."""


def stored_path(path: PathName) -> bytes:
    """The same however its folder is reached. A link keeps its own name, since that names the entry."""
    return os.fsencode(Path(os.path.realpath(Path(path).parent), Path(path).name))


def file_of(stored: bytes) -> Path | None:
    return None if stored.startswith(IN_MEMORY) else Path(os.fsdecode(stored))


def relocator(db: sqlite3.Connection, folder: Path) -> Callable[[bytes], bytes]:
    """Gives each stored path as it is today. Pictures that moved along with the library are found again."""
    here = _home(folder)
    before = fact(db, "home") or here
    return bytes if before == here else partial(_moved_along, os.fsencode(before), os.fsencode(here))


def settle(db: sqlite3.Connection, folder: Path) -> None:
    """Store the paths as they are today, and remember where the library lies."""
    if fact(db, "home") not in (None, _home(folder)):
        db.create_function("relocated", 1, relocator(db, folder))
        for table in ("entries", "removed"):
            db.execute(f"UPDATE {table} SET path = relocated(CAST(path AS BLOB))")
    set_fact(db, "home", _home(folder))


def parts_in_common(one: Sequence[object], other: Sequence[object]) -> int:
    """How many parts two paths begin with alike."""
    return sum(takewhile(bool, map(operator.eq, one, other, strict=False)))


def _home(folder: Path) -> str:
    return os.fsencode(os.path.realpath(folder)).decode(errors="replace")


def _moved_along(before: bytes, here: bytes, stored: bytes) -> bytes:
    # The library may have been written on a system with the other kind of slash.
    old, own = (path.replace(b"\\", b"/").split(b"/") for path in (before, stored))
    shared = parts_in_common(old, own)
    if stored.startswith(IN_MEMORY) or not shared:
        return stored
    moved = os.path.normpath(os.fsencode(os.sep).join([here, *[b".."] * (len(old) - shared), *own[shared:]]))
    return moved if os.path.lexists(moved) else stored
