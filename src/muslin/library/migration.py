"""Re-index a library for a new descriptor, so that it never holds vectors of two.

New vectors gather beside the old ones, where a killed run finds them again, and replace them all at once.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from muslin.batch import run_batch
from muslin.drape.tester import Tester
from muslin.errors import MuslinError, UsageError
from muslin.library.describing import describe_entry, describe_preview, descriptor, read_tester
from muslin.library.indexing import FROM_PREVIEW, Source, check_worker, in_groups
from muslin.library.results import Kind
from muslin.library.store import Store, fact, pack, set_fact
from muslin.pictures import PictureSource

Progress = Callable[[Iterable[Any], int], Iterable[Any]]

_PREVIEWS_AT_ONCE = 10_000
_LEFT = "FROM entries WHERE id NOT IN (SELECT entry FROM next_vectors WHERE descriptor = ?)"


def migrate(
    store: Store,
    kind: Kind,
    originals: Mapping[bytes, Source],
    workers: int | None,
    ray: str | None,
    progress: Progress,
) -> None:
    """Describe each entry from its file if that is among `originals`, and else from its stored preview.

    A path that only the library names is never opened, since a stranger may have written it.
    """
    name = descriptor(kind)
    while True:
        with store.writing() as db:
            if fact(db, "descriptor") == name:
                return
            left = [entry for (entry,) in db.execute(f"SELECT id {_LEFT}", (name,))]
            if not left:
                db.execute("DELETE FROM vectors")
                db.execute("INSERT INTO vectors (entry, vector) SELECT entry, vector FROM next_vectors")
                rough = "SELECT entry FROM next_vectors WHERE from_preview"
                db.execute(f"UPDATE entries SET stamp = ? WHERE id IN ({rough})", (FROM_PREVIEW,))
                db.execute("DELETE FROM next_vectors")
                set_fact(db, "descriptor", name)
                set_fact(db, "index", None)
                return
        for _ in progress(_describe_all(store, kind, left, originals, workers, ray), len(left)):
            pass


def _describe_all(
    store: Store,
    kind: Kind,
    entries: list[int],
    originals: Mapping[bytes, Source],
    workers: int | None,
    ray: str | None,
) -> Iterable[None]:
    name = descriptor(kind)
    for start in range(0, len(entries), _PREVIEWS_AT_ONCE):
        part = entries[start : start + _PREVIEWS_AT_ONCE]
        with store.reading() as db:
            rows = db.execute(
                "SELECT id, name, path, stamp, tester, picture FROM entries LEFT JOIN previews ON entry = id"
                f" WHERE id IN ({', '.join(map(str, part))})"
            ).fetchall()
            jobs = []
            for _, _, path, stamp, tester, preview in rows:
                source = originals.get(path)
                original = source.picture if source and stamp and source.stamp == stamp else None
                # Only bytes may reach the picture reader, which would take text for a path.
                jobs.append((original, preview if isinstance(preview, bytes) else b"", read_tester(tester)))
        with closing(run_batch(partial(_describe, expected=(kind, name)), jobs, workers, ray)) as outcomes:
            for group in in_groups(zip(rows, outcomes, strict=True)):
                with store.writing() as db:
                    for (entry, entry_name, _, stamp, *_), outcome in group:
                        if outcome.result is None:
                            raise UsageError(
                                f"{store.folder}: {entry_name!r} cannot be re-indexed: {outcome.error} "
                                "Name its file, or take it out with muslin remove."
                            )
                        vector, from_preview = outcome.result
                        db.execute(
                            "REPLACE INTO next_vectors SELECT id, ?, ?, ? FROM entries"
                            " WHERE id = ? AND stamp = ?",
                            (name, from_preview, pack(vector), entry, stamp),
                        )
                yield from [None] * len(group)


def _describe(
    job: tuple[PictureSource | None, bytes, Tester | None], expected: tuple[Kind, str]
) -> tuple[np.ndarray, bool]:
    check_worker(*expected)
    original, preview, tester = job
    if original is not None:
        try:
            return describe_entry(original, tester).vector, False
        except MuslinError:
            pass  # The file is reported when it is indexed, straight after this.
    return describe_preview(preview, tester), True
