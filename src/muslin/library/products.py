"""Group a library's entries into the products and variants of a shop's export."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from muslin.catalogue import Catalogue, Product
from muslin.library.amounts import search_text
from muslin.library.details import CellWriter, drop_unshown, new_variant, show, table_of, variants_of
from muslin.library.places import stored_path
from muslin.library.results import Attached
from muslin.library.store import listed, read_vectors

PRODUCT = "CASE WHEN grouped THEN name ELSE id END"
"""SQL for a value that the entries of one product share."""


def entries_named(db: sqlite3.Connection, name: str, grouped_only: bool = False) -> list[int]:
    name = name.encode(errors="replace").decode()
    query = "SELECT id FROM entries WHERE folded = ? AND name = ? AND grouped >= ? ORDER BY id"
    return [entry for (entry,) in db.execute(query, (search_text(name), name, grouped_only))]


def rename(db: sqlite3.Connection, entry: int, name: str, grouped: bool) -> None:
    db.execute(
        "UPDATE entries SET name = ?, folded = ?, grouped = ? WHERE id = ?",
        (name, search_text(name), grouped, entry),
    )


def apply_catalogue(
    db: sqlite3.Connection, catalogue: Catalogue, files: Mapping[str, Path]
) -> tuple[Attached, set[int]]:
    """Name and link the entries of `files`, which holds each picture's file. Also gives those entries."""
    rows = [variant.cells for product in catalogue.products for variant in product.variants]
    writer = CellWriter(db, table_of(rows, catalogue.separator))
    paths = {picture: stored_path(file) for picture, file in files.items()}
    owners = defaultdict(set)
    for product in catalogue.products:
        for picture in product.pictures:
            owners[paths.get(picture)].add(product.name)
    placed: set[int] = set()
    unmatched: list[int] = []
    # All entries are found first, since a picture that two products share is copied with its old columns.
    found = []
    for product in catalogue.products:
        own = {
            p: _entry_of(db, paths[p], product.name, owners[paths[p]]) for p in product.pictures if p in paths
        }
        found.append({picture: entry for picture, entry in own.items() if entry is not None})
    for product, entries in zip(catalogue.products, found, strict=True):
        if entries:
            _link(db, product, entries, writer)
            placed.update(entries.values())
        else:
            unmatched += (variant.line for variant in product.variants)
    return Attached(catalogue.key, len(placed), tuple(sorted(set(unmatched)))), placed


def _entry_of(db: sqlite3.Connection, path: bytes, name: str, owners: set[str]) -> int | None:
    """The product's entry for a file: its own, one that no other product claims, or a copy of another's."""
    rows = db.execute("SELECT id, name, grouped FROM entries WHERE path = ?", (path,)).fetchall()
    if not rows:
        return None
    entry, present, grouped = min(rows, key=lambda row: (row[1] != name, row[2] and row[1] in owners))
    if present != name and grouped and present in owners:
        original = entry
        columns = "path, name, folded, stamp, digest, tester, grouped"
        entry = db.execute(
            f"INSERT INTO entries ({columns}) SELECT {columns} FROM entries WHERE id = ?", (entry,)
        ).lastrowid
        db.execute("INSERT INTO previews SELECT ?, picture FROM previews WHERE entry = ?", (entry, original))
        db.execute(
            "INSERT INTO vectors (entry, vector) SELECT ?, vector FROM vectors WHERE entry = ?",
            (entry, original),
        )
    if (present, grouped) != (name, True):
        rename(db, entry, name, grouped=True)
    return entry


def _link(db: sqlite3.Connection, product: Product, entries: Mapping[str, int], writer: CellWriter) -> None:
    earlier = variants_of(db, entries_named(db, product.name, grouped_only=True))
    keys = dict(db.execute(f"SELECT id, key FROM variants WHERE id IN {listed(earlier)}").fetchall())
    by_key = {key: variant for variant, key in keys.items()}
    everything = list(dict.fromkeys(entries.values()))
    shared = [entries[picture] for picture in product.shared_pictures if picture in entries]
    shown: dict[int, dict[int, None]] = {entry: {} for entry in everything}
    variants = []
    for variant in product.variants:
        own = [entries[picture] for picture in variant.pictures if picture in entries] or shared or everything
        # A variant is known by its product too, since its pictures may have passed to another.
        key = f"{product.name}/{variant.key}"
        # Columns that an earlier table gave to its pictures are kept.
        loose = [other for other in variants_of(db, own) if keys.get(other, "") is None]
        variants.append(by_key.get(key) or new_variant(db, key, like=loose))
        writer.write(db, variants[-1], variant.cells)
        for entry in own:
            shown[entry][variants[-1]] = None
    particular = [entry for entry in everything if entry not in shared]
    for entry in shared:
        # The export does not say which colour this picture shows, so the most alike comes first.
        likeliest = shown[_nearest(db, entry, particular)] if particular else {}
        shown[entry] = likeliest | dict.fromkeys(variants)
    for entry, own_variants in shown.items():
        show(db, entry, list(own_variants))
    drop_unshown(db, earlier)


def _nearest(db: sqlite3.Connection, entry: int, others: Sequence[int]) -> int:
    ids, vectors = read_vectors(
        db.execute(f"SELECT entry, vector FROM vectors WHERE entry IN {listed([entry, *others])}")
    )
    likeness = np.where(ids == entry, -np.inf, vectors @ vectors[ids == entry][0])
    return int(ids[likeness.argmax()])
