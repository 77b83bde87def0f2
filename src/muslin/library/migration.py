"""Re-index a library for a new descriptor, so that it never holds vectors of two.

New vectors gather beside the old ones, where a killed run finds them again, and replace them all at once.
"""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np

from muslin.batch import run_batch
from muslin.drape.tester import Tester
from muslin.errors import MuslinError, UsageError
from muslin.library.describing import Describer, read_tester
from muslin.library.indexing import FROM_PREVIEW, adopt, in_groups
from muslin.library.sources import Source
from muslin.library.store import Store, fact, listed, pack, set_fact
from muslin.pictures import PictureSource

Progress = Callable[[Iterable[Any], int], Iterable[Any]]

_log = logging.getLogger(__name__)
_PREVIEWS_AT_ONCE = 10_000
_LEFT = "FROM entries WHERE id NOT IN (SELECT entry FROM next_vectors WHERE descriptor = ?)"


def migrate(
    store: Store,
    describer: Describer,
    originals: Mapping[bytes, Source],
    workers: int | None,
    ray: str | None,
    progress: Progress,
) -> None:
    """Describe each entry from its file if that is among `originals`, and else from its stored preview.

    A path that only the library names is never opened, since a stranger may have written it.
    """
    while True:
        with store.writing() as db:
            if fact(db, "descriptor") == describer.name:
                adopt(db, store.folder, describer)
                return
            left = [entry for (entry,) in db.execute(f"SELECT id {_LEFT}", (describer.name,))]
            if not left:
                db.execute("DELETE FROM vectors")
                db.execute("INSERT INTO vectors (entry, vector) SELECT entry, vector FROM next_vectors")
                rough = "SELECT entry FROM next_vectors WHERE from_preview"
                count = db.execute(
                    f"UPDATE entries SET stamp = ? WHERE id IN ({rough})", (FROM_PREVIEW,)
                ).rowcount
                db.execute("DELETE FROM next_vectors")
                adopt(db, store.folder, describer)
                set_fact(db, "index", None)
                break
        _log.info(
            "re-indexing %d entries for the descriptor %s. Their columns stay.", len(left), describer.name
        )
        for _ in progress(_describe_all(store, describer, left, originals, workers, ray), len(left)):
            pass
    if count:
        _log.info(
            "%d entries were described from the small previews that the library keeps, as their files "
            "were not given. Index their folder again, wherever it lies now, for the best matches.",
            count,
        )


def _describe_all(
    store: Store,
    describer: Describer,
    entries: list[int],
    originals: Mapping[bytes, Source],
    workers: int | None,
    ray: str | None,
) -> Iterable[None]:
    for start in range(0, len(entries), _PREVIEWS_AT_ONCE):
        with store.reading() as db:
            rows = db.execute(
                "SELECT id, name, path, stamp, tester, picture FROM entries LEFT JOIN previews ON entry = id"
                f" WHERE id IN {listed(entries[start : start + _PREVIEWS_AT_ONCE])}"
            ).fetchall()
            jobs = []
            for _, _, path, stamp, tester, preview in rows:
                source = originals.get(path)
                original = source.picture if source and stamp and source.stamp == stamp else None
                jobs.append((original, preview, read_tester(tester)))
        with closing(run_batch(partial(_describe, describer), jobs, workers, ray)) as outcomes:
            for group in in_groups(zip(rows, outcomes, strict=True)):
                with store.writing() as db:
                    for (entry, name, _, stamp, *_), outcome in group:
                        if outcome.result is None:
                            raise UsageError(
                                f"{store.folder}: {name!r} cannot be re-indexed: {outcome.error} "
                                "Index its file, or remove it."
                            )
                        vector, from_preview = outcome.result
                        db.execute(
                            "REPLACE INTO next_vectors SELECT id, ?, ?, ? FROM entries"
                            " WHERE id = ? AND stamp = ?",
                            (describer.name, from_preview, pack(vector), entry, stamp),
                        )
                yield from [None] * len(group)


def _describe(
    describer: Describer, job: tuple[PictureSource | None, bytes, Tester | None]
) -> tuple[np.ndarray, bool]:
    original, preview, tester = job
    if original is not None:
        with suppress(MuslinError):  # The file is reported when it is indexed, straight after this.
            return describer.entry(original, tester).vector, False
    return describer.preview(preview, tester), True
