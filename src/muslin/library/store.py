"""A library's SQLite file: its transactions and its faults. It needs nothing later than SQLite 3.8.2."""

import errno
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from muslin.errors import UsageError
from muslin.library.schema import FORMAT_VERSION, SCHEMAS, upgrade_from_1

FILE_NAME = "library.sqlite"

_APPLICATION_ID = int.from_bytes(b"MUSL", "big")
_WAIT_FOR_OTHERS_S = 120
_VECTOR = np.dtype("<f4")


class Store:
    """One connection, which threads take in turn.

    It keeps SQLite's rollback journal: unlike a write-ahead log, that opens on read-only and network disks.
    """

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        file = folder / FILE_NAME
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder}: this is a file, and a library is a folder. Name the library first.")
        if create:
            folder.mkdir(parents=True, exist_ok=True)
        elif not file.is_file():
            raise self._missing()
        with self._faults():
            self._db = _connect(file)
        try:
            if self._check_format(create) < FORMAT_VERSION:
                self._upgrade()
            self._db.execute("PRAGMA foreign_keys = ON")
            self._identity = file.stat()
        except BaseException:
            self.close()
            raise

    @property
    def is_replaced(self) -> bool:
        """Whether the file that is open has been deleted, or another put in its place."""
        try:
            return not os.path.samestat(self._identity, (self.folder / FILE_NAME).stat())
        except OSError:
            return True

    def _check_format(self, create: bool) -> int:
        with self.reading() as db:
            is_blank = not _layout(db)
        if is_blank and not create:
            raise self._missing()
        with self.writing() if is_blank else self.reading() as db:
            if not _layout(db):
                _lay_out(db, FORMAT_VERSION)
            [(application,)], [(version,)] = (
                db.execute("PRAGMA application_id"),
                db.execute("PRAGMA user_version"),
            )
            if application == _APPLICATION_ID and version > FORMAT_VERSION:
                raise UsageError(f"{self.folder}: it has format {version}, from a later Muslin. Upgrade.")
            # A stranger's triggers and views would otherwise run in place of plain tables.
            if application != _APPLICATION_ID or _layout(db) != _expected_layout(version):
                raise self._damaged("its tables are not Muslin's")
        return version

    def _upgrade(self) -> None:
        """Bring the file to today's format; or, where it is read-only, a temporary copy of it."""

        def upgrade() -> None:
            with self.writing() as db:
                if db.execute("PRAGMA user_version").fetchone() == (1,):
                    upgrade_from_1(db)
                    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

        try:
            upgrade()
        except PermissionError:
            with self._faults(), closing(self._db) as original:
                self._db = _connect("")
                original.backup(self._db)
            upgrade()
            self._db.execute("PRAGMA query_only = ON")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. Writers wait for it to end, so keep it short."""
        with self._transaction("DEFERRED") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Changes that are stored together or not at all."""
        with self._transaction("IMMEDIATE") as db:
            yield db

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        with self._lock, self._faults():
            try:
                self._db.execute(f"BEGIN {mode}")
                yield self._db
                self._db.commit()
            finally:
                self._db.rollback()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code not in _SYSTEM_FAULTS:
                raise self._damaged(str(error)) from None
            raise OSError(*_SYSTEM_FAULTS[code], str(self.folder)) from None
        except (Damaged, UnicodeDecodeError) as error:
            raise self._damaged(str(error)) from None

    def _missing(self) -> UsageError:
        return UsageError(f"{self.folder}: there is no library here. Make one by indexing some pictures.")

    def _damaged(self, cause: str) -> UsageError:
        return UsageError(
            f"{self.folder}: the library is damaged ({' '.join(cause.split())[:200]!s}). "
            "Restore a copy, or index the pictures into a new one."
        )

    def close(self) -> None:
        with self._lock:
            self._db.close()


class Damaged(Exception):
    """Raised within a transaction, where what is stored cannot be what Muslin wrote."""


_SYSTEM_FAULTS = {
    sqlite3.SQLITE_FULL: (errno.ENOSPC, "No space left on device"),
    sqlite3.SQLITE_IOERR: (errno.EIO, "The disk failed or is full"),
    sqlite3.SQLITE_READONLY: (errno.EACCES, "The library is read-only"),
    sqlite3.SQLITE_CANTOPEN: (errno.EACCES, "The library cannot be opened, or is read-only"),
    sqlite3.SQLITE_BUSY: (errno.EBUSY, "Another program keeps the library locked"),
}


def _connect(file: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=_WAIT_FOR_OTHERS_S, isolation_level=None, check_same_thread=False)
    for setting in ("trusted_schema = OFF", "page_size = 8192", "cache_size = -32768"):
        db.execute(f"PRAGMA {setting}")
    return db


def _lay_out(db: sqlite3.Connection, version: int) -> None:
    for statement in SCHEMAS.get(version, ()):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {version}")


def _layout(db: sqlite3.Connection) -> set[tuple[str, str, str]]:
    # ANALYZE, which database browsers run, adds harmless tables of statistics.
    statistics = "type = 'table' AND name LIKE 'sqlite_stat_'"
    return set(db.execute(f"SELECT type, name, sql FROM sqlite_master WHERE NOT ({statistics})"))


@cache
def _expected_layout(version: int) -> set[tuple[str, str, str]]:
    with closing(sqlite3.connect(":memory:")) as db:
        _lay_out(db, version)
        return _layout(db)


def revision(db: sqlite3.Connection) -> tuple[object, ...]:
    """Changes whenever this connection or another has changed the library."""
    return db, db.execute("PRAGMA data_version").fetchone()[0], db.total_changes


def fact(db: sqlite3.Connection, name: str) -> str | None:
    row = db.execute("SELECT CAST(value AS TEXT) FROM facts WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def set_fact(db: sqlite3.Connection, name: str, value: str | None) -> None:
    if value is None:
        db.execute("DELETE FROM facts WHERE name = ?", (name,))
    elif fact(db, name) != value:
        db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))


def listed(numbers: Iterable[int]) -> str:
    """Whole numbers for SQL's IN, which old SQLite allows only 999 parameters."""
    numbers = list(numbers)
    if not all(isinstance(number, int) for number in numbers):
        raise Damaged("its entries have lost their numbers")
    return f"({', '.join(map(str, numbers))})"


def pack(vector: np.ndarray) -> bytes:
    return vector.astype(_VECTOR).tobytes()


def read_vectors(rows: sqlite3.Cursor) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and the matrix that a query's (number, vector) rows hold."""
    numbers, content, size = [], bytearray(), None
    for number, vector in rows:
        if not isinstance(vector, bytes) or not isinstance(number, int) or size not in (None, len(vector)):
            raise Damaged("its vectors differ in length")
        numbers.append(number)
        content += vector
        size = len(vector)
    if size is not None and (not size or size % _VECTOR.itemsize):
        raise Damaged("its vectors are cut off")
    vectors = np.frombuffer(content, _VECTOR).reshape(len(numbers), (size or 0) // _VECTOR.itemsize)
    if not np.isfinite(vectors).all():
        raise Damaged("its vectors are not numbers")
    return np.array(numbers, np.int64), vectors
