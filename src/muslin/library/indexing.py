"""Describe and store the pictures that are new or changed, and follow those that have moved."""

import hashlib
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from muslin.batch import Outcome, run_batch
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import UsageError
from muslin.library.amounts import search_text
from muslin.library.describing import Describer, Description, keep_choice, read_tester, tester_text
from muslin.library.details import inherit_columns
from muslin.library.places import file_of, parts_in_common, settle
from muslin.library.products import entries_named, rename
from muslin.library.results import Indexed, Kind, Status
from muslin.library.sources import Source
from muslin.library.store import Damaged, Store, fact, listed, pack, read_vectors, set_fact
from muslin.pictures import PictureSource, read_native

_BySize = dict[str, dict[bytes, Tester | None]]

FROM_PREVIEW = "preview"
"""The stamp of an entry that was re-indexed without its file, and is described in full when next named."""

_COMMIT_EVERY_S = 0.5
_ROWS_AT_ONCE = 2000
_MOST_OF_ONE_SIZE = 64


@dataclass(frozen=True, slots=True)
class _Job:
    source: Source
    tester: Tester | None
    known_digests: tuple[bytes, ...] = ()
    """Contents that need no describing, since the library has them already."""
    is_current: bool = False
    """Whether the file need not even be read."""


def claim(store: Store, describer: Describer, tester: Tester | None) -> None:
    """Make an empty library one of this kind, and refuse to mix kinds or testers in any other."""
    with store.writing() as db:
        settle(db, store.folder)
        if not db.execute("SELECT 1 FROM entries LIMIT 1").fetchone():
            set_fact(db, "kind", describer.kind)
            adopt(db, store.folder, describer)
            remembered = read_tester(fact(db, "tester"))
            is_fabric = describer.kind == "fabrics"
            set_fact(db, "tester", tester_text(tester or remembered or CUSICK) if is_fabric else None)
        _check_fits(store, db, describer.kind, tester)


def adopt(db: sqlite3.Connection, folder: Path, describer: Describer) -> None:
    """Record that the library's vectors are this describer's."""
    set_fact(db, "descriptor", describer.name)
    set_fact(db, "model", keep_choice(describer.choice, folder) or None)


def _check_fits(store: Store, db: sqlite3.Connection, kind: Kind, tester: Tester | None) -> None:
    if fact(db, "kind") != kind:
        raise UsageError(f"{store.folder}: this library holds {fact(db, 'kind')}. Name another for {kind}.")
    own = read_tester(fact(db, "tester"))
    if tester and own and (tester.specimen_mm, tester.disk_mm) != (own.specimen_mm, own.disk_mm):
        raise UsageError(
            f"{store.folder}: it holds {own.specimen_mm:g} mm specimens on a {own.disk_mm:g} mm disk, "
            "which cannot be compared with others. Name another library for this tester."
        )


def check_describer(store: Store, db: sqlite3.Connection, describer: Describer) -> None:
    if fact(db, "descriptor") != describer.name:
        raise UsageError(f"{store.folder}: another Muslin has re-indexed it meanwhile. Do this again.")


class Update:
    """The work of indexing some sources: iterate over `run` to do it, in their order."""

    def __init__(
        self, store: Store, describer: Describer, sources: Sequence[Source], tester: Tester | None
    ) -> None:
        self._store, self._describer, self._sources, self._tester = store, describer, sources, tester
        self._named_paths = {source.path for source in sources}

    def run(self, workers: int | None, ray: str | None) -> Generator[Indexed]:
        """A result comes only once it is safely stored."""
        jobs = self._plan()
        due = [job for job in jobs if not job.is_current]
        with closing(run_batch(partial(_describe, self._describer), due, workers, ray)) as outcomes:
            for group in in_groups((job, None if job.is_current else next(outcomes)) for job in jobs):
                with self._store.writing() as db:
                    _check_fits(self._store, db, self._describer.kind, self._tester)
                    check_describer(self._store, db, self._describer)
                    results = [self._keep(db, job, outcome) for job, outcome in group]
                yield from results
        if self._tester:
            self._settle_tester()

    def _plan(self) -> list[_Job]:
        jobs: list[_Job] = []
        by_size = self._contents_by_size()
        for start in range(0, len(self._sources), _ROWS_AT_ONCE):
            with self._store.reading() as db:
                default = self._tester or read_tester(fact(db, "tester"))
                jobs += [
                    self._job(db, source, default, by_size)
                    for source in self._sources[start : start + _ROWS_AT_ONCE]
                ]
        return jobs

    def _job(self, db: sqlite3.Connection, source: Source, default: Tester | None, by_size: _BySize) -> _Job:
        query = "SELECT stamp, digest, tester FROM entries WHERE path = ?"
        if not (known := db.execute(query, (source.path,)).fetchone()):
            alike = by_size.get(source.stamp.partition(" ")[0], {}) if source.stamp else {}
            # A capture that has moved keeps its scale too.
            keeps_own = not self._tester and len(set(alike.values())) == 1
            return _Job(source, default, tuple(d for d, own in alike.items() if keeps_own or own == default))
        stamp, digest, own = known[0], known[1], read_tester(known[2])
        # A capture keeps its scale unless another is given.
        tester = self._tester or own
        if own != tester or stamp == FROM_PREVIEW:
            return _Job(source, tester)
        return _Job(source, tester, (digest,), is_current=bool(stamp) and stamp == source.stamp)

    def _contents_by_size(self) -> _BySize:
        """The digests, with their testers, of stored files that a new path may hold, as they are as long."""
        sizes = {source.stamp.partition(" ")[0] for source in self._sources}
        contents: _BySize = defaultdict(dict)
        with self._store.reading() as db:
            for stamp, digest, tester in db.execute(
                "SELECT CAST(stamp AS TEXT), digest, tester FROM entries"
            ):
                # Uncompressed pictures are all as long, so only so many can be sent with each job.
                if (size := stamp.partition(" ")[0]) in sizes and len(contents[size]) < _MOST_OF_ONE_SIZE:
                    contents[size][digest] = read_tester(tester)
        return contents

    def _keep(
        self, db: sqlite3.Connection, job: _Job, outcome: Outcome[tuple[bytes, Description | None]] | None
    ) -> Indexed:
        source = job.source
        if outcome and outcome.result is None:
            return Indexed(source.label, source.name, "failed", outcome.error)
        digest, description = outcome.result if outcome and outcome.result else (job.known_digests[0], None)
        entries = [entry for (entry,) in db.execute("SELECT id FROM entries WHERE path = ?", (source.path,))]
        moved = [] if entries else self._moved(db, source, digest)
        tester = tester_text(job.tester)
        if description is None:
            query = "SELECT id, tester FROM entries WHERE digest = ? AND stamp != ? ORDER BY path != ?"
            twins = dict(db.execute(query, (digest, FROM_PREVIEW, source.path)).fetchall())
            if not twins:
                return Indexed(
                    source.label,
                    source.name,
                    "failed",
                    "another command changed it meanwhile. Index it again.",
                )
            twin = next((entry for entry in entries + moved if entry in twins), None)
            if twin is None:
                description = _stored_description(db, twin := next(iter(twins)))
            tester = twins[twin]
        status: Status = (
            "moved" if moved else "added" if not entries else "updated" if description else "unchanged"
        )
        if status == "added":
            entries = [add_entry(db, source, digest, tester)]
        for entry in entries + moved if outcome else ():
            update = "UPDATE entries SET path = ?, stamp = ?, digest = ?, tester = ? WHERE id = ?"
            db.execute(update, (source.path, source.stamp, digest, tester, entry))
            if description:
                keep_description(db, entry, description)
        name, is_renamed = _settle_name(db, entries + moved, source)
        status = "updated" if is_renamed and status == "unchanged" else status
        return Indexed(source.label, name, status, note=description.note if description else None)

    def _moved(self, db: sqlite3.Connection, source: Source, digest: bytes) -> list[int]:
        """The entries of the file that this one was, before it was moved, renamed or copied."""
        candidates = []
        alike = "SELECT CAST(path AS BLOB), name, grouped FROM entries WHERE digest = ?"
        for path, name, grouped in db.execute(alike, (digest,)).fetchall():
            if (new := file_of(source.path)) and (old := file_of(path)) and path not in self._named_paths:
                # The other system's slashes are part of one long name here.
                parts = tuple(str(old).replace("\\", "/").split("/"))
                agreeing = parts_in_common(parts[::-1], new.parts[::-1])
                is_same_product = not (source.grouped and grouped) or name == source.name
                is_copy = agreeing >= max(len(source.relative.parts), 1) and is_same_product
                if is_copy or not os.path.lexists(old):
                    candidates.append((agreeing, path))
        query = "SELECT id FROM entries WHERE path = ?"
        return [entry for (entry,) in db.execute(query, (max(candidates)[1],))] if candidates else []

    def _settle_tester(self) -> None:
        """A scale that no capture has any more was a mistake, so queries must not inherit it."""
        with self._store.writing() as db:
            in_use = {read_tester(text) for (text,) in db.execute("SELECT DISTINCT tester FROM entries")}
            if read_tester(fact(db, "tester")) not in in_use and self._tester in in_use:
                set_fact(db, "tester", tester_text(self._tester))


def add_entry(db: sqlite3.Connection, source: Source, digest: bytes, tester: str | None) -> int:
    """A new entry, with the columns of its product or fabric."""
    grouped = bool(source.grouped or tester)
    siblings = entries_named(db, source.name, grouped_only=True) if grouped else []
    row = (source.path, source.name, search_text(source.name), source.stamp, digest, tester, grouped)
    entry = db.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
    inherit_columns(db, entry, siblings)
    return entry


def keep_description(db: sqlite3.Connection, entry: int, description: Description) -> None:
    db.execute("REPLACE INTO vectors (entry, vector) VALUES (?, ?)", (entry, pack(description.vector)))
    db.execute("REPLACE INTO previews VALUES (?, ?)", (entry, description.preview))
    db.execute("DELETE FROM next_vectors WHERE entry = ?", (entry,))


def _stored_description(db: sqlite3.Connection, entry: int) -> Description:
    vector = read_vectors(db.execute("SELECT entry, vector FROM vectors WHERE entry = ?", (entry,)))[1]
    preview = db.execute("SELECT picture FROM previews WHERE entry = ?", (entry,)).fetchone()
    if not preview or not len(vector):
        raise Damaged("an entry has lost its vector or its preview")
    return Description(vector[0], preview[0])


def _settle_name(db: sqlite3.Connection, entries: list[int], source: Source) -> tuple[str, bool]:
    """The name that a file's entry now has, and whether that is new."""
    rows = db.execute(
        f"SELECT id, name, grouped, tester FROM entries WHERE id IN {listed(entries)}"
    ).fetchall()
    entry, name, grouped, tester = min(rows, key=lambda row: row[1] != source.name)
    wanted = (source.name, bool(source.grouped or tester))
    if (source.grouped is None and grouped) or wanted == (name, grouped):
        return name, False
    rename(db, entry, *wanted)
    return source.name, True


def in_groups[Item](items: Iterable[Item]) -> Iterator[list[Item]]:
    """What arrives in about half a second: few enough to lose to a kill, and enough to pay for a commit."""
    group, started = [], time.monotonic()
    for item in items:
        group.append(item)
        if len(group) >= _ROWS_AT_ONCE or time.monotonic() - started > _COMMIT_EVERY_S:
            yield group
            group, started = [], time.monotonic()
    if group:
        yield group


def _describe(describer: Describer, job: _Job) -> tuple[bytes, Description | None]:
    digest = digest_of(job.source.picture)
    if digest and digest in job.known_digests:
        return digest, None
    return digest, describer.entry(job.source.picture, job.tester)


def digest_of(picture: PictureSource) -> bytes:
    if isinstance(picture, Path):
        # The picture reader says best what is wrong with a file that does not open.
        with suppress(OSError):
            if picture.is_file():
                with picture.open("rb") as file:
                    return hashlib.file_digest(file, "sha256").digest()[:16]
        return b""
    content = picture if isinstance(picture, bytes) else read_native(picture).tobytes()
    return hashlib.sha256(content).digest()[:16]
