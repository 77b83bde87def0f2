"""Add or change one product, all or nothing, as a service is asked to."""

import sqlite3
from collections.abc import Mapping, Sequence

from muslin.errors import UsageError
from muslin.library.describing import Description
from muslin.library.details import (
    CellWriter,
    drop_unshown,
    new_variant,
    own_variants,
    show,
    table_of,
    variants_of,
)
from muslin.library.indexing import add_entry, digest_of, keep_description
from muslin.library.products import entries_named, rename
from muslin.library.removal import set_aside
from muslin.library.sources import Source
from muslin.library.store import fact

Cells = Mapping[str, object]


def put_product(
    db: sqlite3.Connection,
    name: str,
    pictures: Sequence[tuple[Source, Description]],
    details: Cells | None,
    variants: Sequence[Cells] | None,
) -> None:
    """New pictures take the place of the product's, and show all its variants."""
    entries = entries_named(db, name)
    earlier = shown = variants_of(db, entries)
    if pictures:
        old, entries = entries, []
        for source, description in pictures:
            entries.append(add_entry(db, source, digest_of(source.picture), fact(db, "tester")))
            keep_description(db, entries[-1], description)
        earlier = variants_of(db, old + entries)
        for entry in entries:
            show(db, entry, shown)
        set_aside(db, old)
    if variants is not None:
        rows = [_as_text(cells) for cells in variants]
        writer, shown = CellWriter(db, table_of(rows)), [new_variant(db) for _ in rows]
        for variant, cells in zip(shown, rows, strict=True):
            writer.write(db, variant, cells)
        for entry in entries:
            show(db, entry, shown)
            rename(db, entry, name, grouped=True)
    if details:
        cells = _as_text(details)
        writer = CellWriter(db, table_of([cells]))
        for variant in {variant for entry in entries for variant in own_variants(db, entry)}:
            writer.write(db, variant, cells)
    drop_unshown(db, earlier)


def _as_text(cells: Cells) -> dict[str, str]:
    def text(value: object) -> str:
        return "" if value is None else str(value).strip().encode(errors="replace").decode()

    if not all(map(text, cells)):
        raise UsageError("a column has no name. Give each one.")
    return {text(column): text(value) for column, value in cells.items()}
