"""Write a library's entries, columns and vectors for other programs."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from muslin.errors import UsageError, require_extra
from muslin.files import atomic_path
from muslin.library.details import read_entries
from muslin.library.filters import Filter
from muslin.library.store import Store, listed, read_vectors
from muslin.tables import write_table

_ROWS_AT_ONCE = 4096

Part = tuple[list[dict[str, Any]], np.ndarray]
"""Rows, and a vector for each."""


def export(store: Store, path: Path, ids: Sequence[int], where: Filter, with_paths: bool) -> int:
    """Write a row for each picture and each variant that it shows, and count them."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".npz", ".parquet"):
        raise UsageError(f"`output={path}`: end its name in .csv, .npz or .parquet.")
    if suffix == ".parquet":
        require_extra("parquet", "pyarrow")
    with store.reading() as db:
        own = [name for (name,) in db.execute("SELECT CAST(name AS TEXT) FROM columns ORDER BY id")]
    columns = list(dict.fromkeys(["entry", *["entry path"] * with_paths, *own]))
    parts = _parts(store, ids, where, columns)
    if suffix == ".csv":
        rows = [row for part, _ in parts for row in part]
        write_table(path, rows, columns)
        return len(rows)
    with atomic_path(path) as partial, partial.open("wb") as file:
        return (_write_parquet if suffix == ".parquet" else _write_npz)(file, parts, columns)


def _parts(store: Store, ids: Sequence[int], where: Filter, columns: Sequence[str]) -> Iterator[Part]:
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        part = ids[start : start + _ROWS_AT_ONCE]
        with store.reading() as db:
            entries = read_entries(db, store.folder, part, where, every_variant=True)
            vectors = _vectors(db, part)
        paths = (entry.path and str(entry.path).encode(errors="replace").decode() for entry in entries)
        rows = [
            e.details | {"entry": e.name, "entry path": path} for e, path in zip(entries, paths, strict=True)
        ]
        if rows:
            yield (
                [{c: row.get(c) for c in columns} for row in rows],
                np.array([vectors[e.id] for e in entries]),
            )


def _vectors(db: sqlite3.Connection, entries: Sequence[int]) -> dict[int, np.ndarray]:
    ids, vectors = read_vectors(
        db.execute(f"SELECT entry, vector FROM vectors WHERE entry IN {listed(entries)}")
    )
    return dict(zip(ids.tolist(), vectors, strict=True))


def _write_parquet(file: Any, parts: Iterator[Part], columns: Sequence[str]) -> int:
    import pyarrow as arrow
    from pyarrow import parquet

    fields = [
        *((column, arrow.string()) for column in columns),
        ("entry vector", arrow.list_(arrow.float32())),
    ]
    count = 0
    with parquet.ParquetWriter(file, schema := arrow.schema(fields)) as writer:
        for rows, vectors in parts:
            texts = [[row[column] for row in rows] for column in columns]
            writer.write_table(arrow.table([*texts, list(vectors)], schema=schema))
            count += len(rows)
    return count


def _write_npz(file: Any, parts: Iterator[Part], columns: Sequence[str]) -> int:
    """Columns go as one JSON text, since NumPy pads each text of an array to the longest."""
    rows, vectors = [], []
    for part, part_vectors in parts:
        rows += part
        vectors.append(part_vectors)
    np.savez(
        file,
        vectors=np.concatenate(vectors) if vectors else np.empty((0, 0), np.float32),
        names=np.array([row["entry"] for row in rows], str),
        rows=np.array(json.dumps(rows).encode()),
    )
    return len(rows)
