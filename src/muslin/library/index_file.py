"""Keep a large garment library's approximate index, which is a file beside its database, up to date."""

import logging
import re
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from muslin.errors import UsageError, require_extra
from muslin.library.store import Store, fact, listed, read_vectors, set_fact

if TYPE_CHECKING:
    from muslin.library.ivf_index import IvfIndex

EXACT_LIMIT = 50_000
"""Up to this many pictures, every one is compared."""

_log = logging.getLogger(__name__)
_ROWS_AT_ONCE = 16_384
_ABANDONED_S = 3600
# The fact "index": the file's token, its checksum, and the id of the last vector in it.
_RECORD = re.compile(r"([0-9a-f]{16}) (\d{1,10}) (\d{1,18})")


def open_index(db: sqlite3.Connection, folder: Path) -> tuple[IvfIndex | None, int]:
    """The index, if there is a sound one and faiss to read it, and the id of the last vector in it."""
    if record := _RECORD.fullmatch(fact(db, "index") or ""):
        with suppress(ImportError):
            from muslin.library.ivf_index import IvfIndex

            path = _index_path(folder, record[1])
            if not path.is_symlink() and (index := IvfIndex.open(path, int(record[2]))):
                return index, int(record[3])
    return None, 0


def refresh_index(store: Store) -> None:
    """Build the index of a large garment library, if it lacks one or has drifted from it."""
    with store.reading() as db:
        descriptor, (old, last) = fact(db, "descriptor"), open_index(db, store.folder)
        ids = np.fromiter((id_ for (id_,) in db.execute("SELECT id FROM vectors ORDER BY entry")), np.int64)
        is_large = fact(db, "kind") == "garments" and len(ids) > EXACT_LIMIT
    record = None
    if is_large:
        kept = np.count_nonzero(ids <= last)
        if old and len(ids) - kept <= EXACT_LIMIT // 10 and old.size - kept <= len(ids) // 20:
            return
        try:
            require_extra("large", "faiss")
        except UsageError as remedy:
            _log.info("each search compares all %d pictures. To make it quicker, %s", len(ids), remedy)
            return
        record = _build(store, np.sort(ids))
    with store.writing() as db:
        replaced = fact(db, "index")
        if fact(db, "descriptor") == descriptor:
            set_fact(db, "index", record)
        _sweep(store.folder, current=fact(db, "index") or "", replaced=replaced or "")


def _build(store: Store, ids: np.ndarray) -> str:
    from muslin.library.ivf_index import SAMPLE, build_index

    picked = np.sort(np.random.default_rng(0).permutation(ids)[:SAMPLE])
    sample = np.concatenate([vectors for _, vectors in _chunks(store, picked)])
    token = secrets.token_hex(8)
    checksum = build_index(sample, _chunks(store, ids), len(ids)).save(_index_path(store.folder, token))
    return f"{token} {checksum} {ids[-1]}"


def _chunks(store: Store, ids: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        part = listed(ids[start : start + _ROWS_AT_ONCE].tolist())
        with store.reading() as db:
            chunk = read_vectors(db.execute(f"SELECT id, vector FROM vectors WHERE id IN {part}"))
        if len(chunk[0]):
            yield chunk


def _index_path(folder: Path, record: str) -> Path:
    return folder / f"nearest-{record.partition(' ')[0]}.index"


def _sweep(folder: Path, current: str, replaced: str) -> None:
    """Remove the index that was replaced, and what killed runs left. A young file may be another writer's."""
    any_token = "[0-9a-f]" * 16
    for file in [*folder.glob(_index_path(Path(), any_token).name), *folder.glob(f".{any_token}.partial")]:
        with suppress(OSError):
            is_spent = (
                file == _index_path(folder, replaced) or time.time() - file.stat().st_mtime > _ABANDONED_S
            )
            if is_spent and file != _index_path(folder, current):
                file.unlink()
