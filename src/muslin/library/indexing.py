"""Bring a library up to date with the pictures that the user names."""

import hashlib
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from muslin.batch import Outcome, run_batch
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import UsageError
from muslin.files import PICTURE_SUFFIXES, find_inputs
from muslin.library.describing import Description, describe_entry, descriptor, read_tester, tester_text
from muslin.library.results import Indexed, Kind
from muslin.library.store import Store, fact, pack, set_fact
from muslin.pictures import PictureSource, read_native
from muslin.tables import fold

PathName = str | os.PathLike[str]
Pictures = PathName | Iterable[PathName] | Mapping[str, PictureSource | list[PictureSource]]
Item = TypeVar("Item")

IN_MEMORY = b"\0"
"""Begins the stored path of a picture that came from no file."""
FROM_PREVIEW = "preview"
"""The stamp of an entry that was re-indexed without its file, and is described in full when next named."""

_COMMIT_EVERY_S = 0.5
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True, slots=True)
class Source:
    picture: PictureSource
    name: str
    path: bytes
    """What the library knows it by."""
    stamp: str
    """Changes with the file; empty where that cannot be told without reading it."""
    note: str | None = None

    @property
    def label(self) -> str:
        return str(self.picture) if isinstance(self.picture, Path) else self.name


@dataclass(frozen=True, slots=True)
class _Job:
    source: Source
    tester: Tester | None
    known_digest: bytes | None = None
    """The content that needs no describing, since the library has it already."""
    is_current: bool = False
    """Whether the file need not even be read."""


def find_sources(pictures: Pictures, kind: Kind, skip: Iterable[PathName]) -> list[Source]:
    """Each picture once, with the name that it will have in the library."""
    if isinstance(pictures, Mapping):
        sources = [
            _source(picture, name, number)
            for name, given in pictures.items()
            for number, picture in enumerate(given if isinstance(given, list) else [given])
        ]
    else:
        named = [*map(Path, [pictures] if isinstance(pictures, str | os.PathLike) else pictures)]
        # What a shell makes of `captures/*` or `captures/*/*.jpg` must name fabrics as `captures` does.
        named_folders = {path.resolve() for path in named if path.is_dir()}
        homes = {path.parent.resolve() for path in named if not path.is_dir()}
        naming = {folder for group in (named_folders, homes) if len(group) > 1 for folder in group}
        folders: dict[str, list[Path]] = defaultdict(list)
        sources = []
        for item in find_inputs(named, PICTURE_SUFFIXES):
            name, note = item.relative.stem, None
            if kind == "fabrics" and (item.relative.parent.name or item.path.parent.resolve() in naming):
                name = item.relative.parent.name or item.path.parent.resolve().name
                if item.path.parent not in (alike := folders[name]):
                    note = (
                        f"its folder is named like {alike[0]}, so both count as one fabric."
                        if alike
                        else None
                    )
                    alike.append(item.path.parent)
            sources.append(_source(item.path, name, note=note))
    once: dict[bytes, Source] = {}
    for source in sources:
        once.setdefault(source.path, source)
    for path in skip:
        once.pop(stored_path(path), None)
    return list(once.values())


def _source(picture: PictureSource, name: str, number: int = 0, note: str | None = None) -> Source:
    name = os.fsencode(name).decode(errors="replace")
    if not isinstance(picture, str | os.PathLike):
        return Source(picture, name, IN_MEMORY + f"{name}/{number}".encode(), "")
    stamp = ""
    with suppress(OSError):
        state = Path(picture).stat()
        stamp = f"{state.st_size} {state.st_mtime_ns}"
    return Source(Path(picture), name, stored_path(picture), stamp, note)


def stored_path(path: PathName) -> bytes:
    """The same however its folder is reached. A link keeps its own name, since that names the entry."""
    return os.fsencode(Path(path).parent.resolve() / Path(path).name)


def file_of(stored: bytes) -> Path | None:
    return None if stored.startswith(IN_MEMORY) else Path(os.fsdecode(stored))


def claim(store: Store, kind: Kind, tester: Tester | None) -> None:
    """Make an empty library one of this kind, and refuse to mix kinds or testers in any other."""
    with store.writing() as db:
        if not db.execute("SELECT 1 FROM entries LIMIT 1").fetchone():
            set_fact(db, "kind", kind)
            set_fact(db, "descriptor", descriptor(kind))
            remembered = read_tester(fact(db, "tester"))
            set_fact(db, "tester", tester_text(tester or remembered or CUSICK) if kind == "fabrics" else None)
        _check_fits(store, db, kind, tester)


def _check_fits(store: Store, db: sqlite3.Connection, kind: Kind, tester: Tester | None) -> None:
    if fact(db, "kind") != kind:
        raise UsageError(f"{store.folder}: this library holds {fact(db, 'kind')}. Name another for {kind}.")
    own = read_tester(fact(db, "tester"))
    if tester and own and (tester.specimen_mm, tester.disk_mm) != (own.specimen_mm, own.disk_mm):
        raise UsageError(
            f"{store.folder}: it holds {own.specimen_mm:g} mm specimens on a {own.disk_mm:g} mm disk, "
            "which cannot be compared with others. Name another library for this tester."
        )


class Update:
    """The work of indexing some sources: iterate over it to do it, in their order."""

    def __init__(
        self,
        store: Store,
        kind: Kind,
        sources: Sequence[Source],
        tester: Tester | None,
        workers: int | None,
        ray: str | None,
    ) -> None:
        self._store, self._kind, self._sources, self._tester = store, kind, sources, tester
        self._workers, self._ray = workers, ray
        self._descriptor = descriptor(kind)

    def run(self) -> Generator[Indexed, None, None]:
        """A result comes only once it is safely stored."""
        jobs = self._plan()
        work = partial(_describe, expected=(self._kind, self._descriptor))
        due = [job for job in jobs if not job.is_current]
        with closing(run_batch(work, due, self._workers, self._ray)) as outcomes:
            for group in in_groups((job, None if job.is_current else next(outcomes)) for job in jobs):
                with self._store.writing() as db:
                    self._check_descriptor(db)
                    results = [_keep(db, job, outcome) for job, outcome in group]
                yield from results
        if self._tester:
            self._settle_tester()

    def _plan(self) -> list[_Job]:
        jobs: list[_Job] = []
        for start in range(0, len(self._sources), _ROWS_AT_ONCE):
            with self._store.reading() as db:
                default = self._tester or read_tester(fact(db, "tester"))
                jobs += [
                    self._job(db, source, default) for source in self._sources[start : start + _ROWS_AT_ONCE]
                ]
        return jobs

    def _job(self, db: sqlite3.Connection, source: Source, default: Tester | None) -> _Job:
        query = "SELECT name, stamp, digest, tester FROM entries WHERE path = ?"
        if not (known := db.execute(query, (source.path,)).fetchone()):
            return _Job(source, default)
        name, stamp, digest, stored_tester = known
        own = read_tester(stored_tester)
        # A capture keeps its scale unless another is given, and its fabric though it is named alone.
        tester = self._tester or own
        if own and (file := file_of(source.path)) and name == file.parent.name:
            source = replace(source, name=name)
        if own != tester or stamp == FROM_PREVIEW:
            return _Job(source, tester)
        return _Job(
            source, tester, digest, is_current=bool(stamp) and (name, stamp) == (source.name, source.stamp)
        )

    def _check_descriptor(self, db: sqlite3.Connection) -> None:
        _check_fits(self._store, db, self._kind, self._tester)
        if fact(db, "descriptor") != self._descriptor:
            raise UsageError(
                f"{self._store.folder}: another Muslin has re-indexed it. Run the command again."
            )

    def _settle_tester(self) -> None:
        """A scale that no capture has any more was a mistake, so queries must not inherit it."""
        with self._store.writing() as db:
            in_use = "SELECT 1 FROM entries WHERE tester = ? LIMIT 1"
            new = tester_text(self._tester)
            if (
                not db.execute(in_use, (fact(db, "tester"),)).fetchone()
                and db.execute(in_use, (new,)).fetchone()
            ):
                set_fact(db, "tester", new)


def in_groups(items: Iterable[Item]) -> Iterator[list[Item]]:
    """What arrives in about half a second: few enough to lose to a kill, and enough to pay for a commit."""
    group, started = [], time.monotonic()
    for item in items:
        group.append(item)
        if len(group) >= _ROWS_AT_ONCE or time.monotonic() - started > _COMMIT_EVERY_S:
            yield group
            group, started = [], time.monotonic()
    if group:
        yield group


def check_worker(kind: Kind, expected: str) -> None:
    if descriptor(kind) != expected:
        raise UsageError("a worker has another model than this machine. Install the same Muslin everywhere.")


def _describe(job: _Job, expected: tuple[Kind, str]) -> tuple[bytes, Description | None]:
    check_worker(*expected)
    digest = _digest(job.source.picture)
    if digest and digest == job.known_digest:
        return digest, None
    return digest, describe_entry(job.source.picture, job.tester)


def _digest(picture: PictureSource) -> bytes:
    if isinstance(picture, Path):
        # The picture reader says best what is wrong with a file that does not open.
        with suppress(OSError):
            if picture.is_file():
                with picture.open("rb") as file:
                    return hashlib.file_digest(file, "sha256").digest()[:16]
        return b""
    return hashlib.sha256(picture if isinstance(picture, bytes) else read_native(picture).tobytes()).digest()[
        :16
    ]


def _keep(
    db: sqlite3.Connection, job: _Job, outcome: Outcome[tuple[bytes, Description | None]] | None
) -> Indexed:
    source = job.source
    if outcome is None:
        return Indexed(source.label, source.name, "unchanged")
    if outcome.result is None:
        return Indexed(source.label, source.name, "failed", outcome.error)
    digest, description = outcome.result
    known = db.execute("SELECT id, name, digest FROM entries WHERE path = ?", (source.path,)).fetchone()
    if description is None and (not known or known[2] != digest):
        return Indexed(
            source.label, source.name, "failed", "another command changed it meanwhile. Index it again."
        )
    moved = None if known else _moved(db, source, digest)
    row = (source.path, source.name, fold(source.name), source.stamp, digest, tester_text(job.tester))
    (entry,) = db.execute(
        "INSERT INTO entries (id, path, name, folded, stamp, digest, tester) VALUES (?1,?2,?3,?4,?5,?6,?7)"
        " ON CONFLICT (id) DO UPDATE SET (path, name, folded, stamp, digest, tester)"
        " = (?2, ?3, ?4, ?5, ?6, ?7) RETURNING id",
        (known[0] if known else moved, *row),
    ).fetchone()
    if description is None:
        return Indexed(source.label, source.name, "unchanged" if known[1] == source.name else "updated")
    db.execute("REPLACE INTO vectors (entry, vector) VALUES (?, ?)", (entry, pack(description.vector)))
    db.execute("REPLACE INTO previews VALUES (?, ?)", (entry, description.preview))
    db.execute("DELETE FROM next_vectors WHERE entry = ?", (entry,))
    if job.tester and not known and not moved:
        # The user's columns describe a fabric, so its new captures share them.
        db.execute(
            "INSERT INTO cells SELECT ?1, field, text, folded, number FROM cells"
            " WHERE entry = (SELECT min(id) FROM entries WHERE folded = ?2 AND name = ?3 AND id != ?1)",
            (entry, fold(source.name), source.name),
        )
    note = " ".join(filter(None, (source.note, description.note))) or None
    return Indexed(
        source.label, source.name, "updated" if known else "moved" if moved else "added", note=note
    )


def _moved(db: sqlite3.Connection, source: Source, digest: bytes) -> int | None:
    """The entry with this name and content whose file is gone: its folder was moved or renamed."""
    alike = "SELECT id, path FROM entries WHERE digest = ? AND folded = ?"
    for entry, path in db.execute(alike, (digest, fold(source.name))).fetchall():
        if (file := file_of(path)) and not os.path.lexists(file):
            return entry
    return None
