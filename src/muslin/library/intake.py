"""Work out what one call of `index` brings: pictures, a shop's export, and a table to join."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from muslin.catalogue import PRODUCT_COLUMNS, REPEATABLE, Catalogue, find_pictures, read_export
from muslin.errors import MuslinError, UsageError, naming
from muslin.files import PICTURE_SUFFIXES, find_inputs
from muslin.library.migration import Progress
from muslin.library.places import DOWNLOADS, PathName, stored_path
from muslin.library.results import Indexed, Kind
from muslin.library.sources import (
    GROUPINGS,
    Pictures,
    Source,
    fabric_sources,
    garment_source,
    make_source,
    named_sources,
)
from muslin.tables import TABLE_SUFFIXES, Table, read_table

TableSource = PathName | bytes | Table


@dataclass
class Intake:
    sources: list[Source] = field(default_factory=list)
    exports: list[tuple[str, Catalogue, dict[str, Path]]] = field(default_factory=list)
    """Each export's label, its products, and the file of each picture that was found."""
    failures: list[Indexed] = field(default_factory=list)
    """Pictures that an export names, but that are not to be had."""
    table: Table | None = None
    """One that is to be joined to the entries once they are stored."""


def as_table(source: TableSource) -> Table:
    return source if isinstance(source, Table) else read_table(source, repeatable=REPEATABLE)


def table_label(source: TableSource | None) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the table"


def catalogue_in(table: Table, group: str | None, key: str | None) -> Catalogue | None:
    """The products of a table that groups pictures: a platform's export, or one with several to a product."""
    if group in GROUPINGS or (key and not group):
        return None
    if group:
        return read_export(table, group)
    with suppress(MuslinError):
        catalogue = read_export(table)
        is_grouping = any(
            len(product.pictures) > 1 or len(product.variants) > 1 for product in catalogue.products
        )
        if catalogue.platform or (is_grouping and catalogue.key == table.column(*PRODUCT_COLUMNS)):
            return catalogue
    return None


def take_in(
    pictures: Pictures,
    kind: Kind,
    folder: Path,
    *,
    table: TableSource | None,
    key: str | None,
    group: str | None,
    download: bool,
    skip: Iterable[PathName],
    progress: Progress,
) -> Intake:
    """Each picture once. `folder` is the library's, in which downloads are kept."""
    with naming(table_label(table), UsageError):
        intake = Intake(table=None if table is None else as_table(table))
    if isinstance(pictures, Mapping):
        intake.sources = named_sources(pictures)
        return intake
    named = [*map(Path, [pictures] if isinstance(pictures, str | os.PathLike) else pictures)]
    tables = [
        p for p in named if kind == "garments" and p.suffix.lower() in TABLE_SUFFIXES and not p.is_dir()
    ]
    named = [path for path in named if path not in tables]
    items = find_inputs(named, PICTURE_SUFFIXES, folder / DOWNLOADS)
    exports = []
    for path in tables:
        with naming(path, UsageError):
            exports.append((path, read_export(as_table(path), None if group in GROUPINGS else group)))
    if kind == "garments" and intake.table and (items or download):
        with naming(table_label(table), UsageError):
            if catalogue := catalogue_in(intake.table, group, key):
                exports.append((Path(table_label(table)), catalogue))
                intake.table = None
    if group not in (None, *GROUPINGS) and not exports and not intake.table:
        raise UsageError(
            f"`group={group}` is no way to group. Use {', '.join(GROUPINGS)} or a table's column."
        )
    if download and not exports:
        raise UsageError("`download` is for the pictures that a shop's export names. Give the export too.")
    for path, catalogue in exports:
        with naming(path, UsageError):
            files, missing = find_pictures(
                catalogue, path.parent, [item.path for item in items], folder / DOWNLOADS, download, progress
            )
        intake.exports.append((str(path), catalogue, files))
        _add_products(intake, catalogue, files, missing)
    # An export that is itself an input says what the shop has, and folders beside it only hold its pictures.
    if kind == "fabrics":
        intake.sources = fabric_sources(items, named)
    elif not tables:
        intake.sources += [garment_source(item, group) for item in items]
    once: dict[bytes, Source] = {}
    for source in intake.sources:
        once.setdefault(source.path, source)
    for path in map(Path, skip):
        once.pop(stored_path(path), None)
    intake.sources = list(once.values())
    return intake


def _add_products(
    intake: Intake, catalogue: Catalogue, files: Mapping[str, Path], missing: Mapping[str, str]
) -> None:
    for product in catalogue.products:
        pictures: Sequence[str] = product.pictures
        intake.sources += (make_source(files[p], product.name, True) for p in pictures if p in files)
        intake.failures += (Indexed(p, product.name, "failed", missing[p]) for p in pictures if p in missing)
