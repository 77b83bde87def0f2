"""The library as users call it."""

import logging
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from muslin.catalogue import FileFinder
from muslin.drape.tester import Tester
from muslin.errors import UsageError, naming
from muslin.library import exporting, removal
from muslin.library.describing import Describer, fabric_query, read_tester, stored_choice
from muslin.library.details import cells_of, numeric_columns, read_entries, variants_of
from muslin.library.editing import put_product
from muslin.library.filters import make_filter
from muslin.library.index_file import refresh_index
from muslin.library.indexing import Update, check_describer, claim
from muslin.library.intake import Intake, TableSource, as_table, catalogue_in, table_label, take_in
from muslin.library.joining import attach_rows
from muslin.library.migration import Progress, migrate
from muslin.library.places import PathName, file_of, settle
from muslin.library.products import PRODUCT, apply_catalogue, entries_named
from muslin.library.ranking import Fabrics, Garments, sample_vectors
from muslin.library.results import (
    Attached,
    Entry,
    Found,
    Indexed,
    Kind,
    Match,
    NotFound,
    Product,
    Query,
    Summary,
)
from muslin.library.sources import Pictures, named_sources
from muslin.library.store import FILE_NAME, Damaged, Store, fact, listed, read_vectors, revision
from muslin.pictures import PictureSource

MAX_TOP = 10_000
MAX_TEXT = 1000

_log = logging.getLogger(__name__)
_ROWS_AT_ONCE = 2000

Where = str | Sequence[str]
Queries = PictureSource | Query | Sequence[PictureSource | Query]


class Library:
    """A folder of garments or of fabrics to search. Threads and processes may share it."""

    def __init__(self, path: PathName) -> None:
        self.path = Path(path)
        self._opened: Store | None = None
        self._opening = threading.Lock()
        self._ranker: tuple[object, Garments | Fabrics] | None = None
        self._sample: tuple[object, np.ndarray] | None = None
        self._summary: tuple[object, Summary] | None = None

    def index(
        self,
        *,
        garments: Pictures | None = None,
        fabrics: Pictures | None = None,
        table: TableSource | None = None,
        key: str | None = None,
        group: str | None = None,
        download: bool = False,
        prune: bool = False,
        descriptor: PathName | None = None,
        tester: Tester | None = None,
        skip: Iterable[PathName] = (),
        workers: int | None = None,
        ray: str | None = None,
        progress: Progress = lambda items, total: items,
    ) -> list[Indexed]:
        """Add what is new or changed, making the library if need be, and re-index for another descriptor.

        Args:
            garments: Files, folders and shops' exports, or a dictionary from each name to its pictures.
            fabrics: Likewise, with a subfolder for each fabric.
            table: Columns to attach, as `attach` does with `key`.
            group: What makes pictures one product: "folder", "prefix", "file" (nothing), or a table's column.
            download: Fetch the pictures that an export names by web address.
            prune: Remove the entries that this call does not name. `restore` undoes that.
            descriptor: "siglip", "built-in", a folder of SigLIP's files, or an ONNX file. A library keeps it.
            tester: The one on which the fabrics were captured.
            skip: Files to pass over.
            progress: `progress(items, total)` may wrap each stream of work.
        """
        if garments is not None and fabrics is not None:
            raise UsageError("a library holds garments or fabrics, not both. Index them into two libraries.")
        pictures = fabrics if garments is None else garments
        kind: Kind = self.kind if pictures is None else "fabrics" if garments is None else "garments"
        if tester and kind == "garments":
            raise UsageError("a tester describes fabrics, not garments. Leave it out.")
        if kind == "fabrics" and (descriptor or group):
            raise UsageError("`descriptor` and `group` are for garments, not fabrics. Leave them out.")
        intake = take_in(
            () if pictures is None else pictures,
            kind,
            self.path,
            table=table,
            key=key,
            group=group,
            download=download,
            skip=skip,
            progress=progress,
        )
        if prune and not intake.sources:
            raise UsageError("`prune` would remove everything, since no picture is given. Name what stays.")
        describer = self._chosen_describer(kind, descriptor)
        store = self._store(create=True)
        claim(store, describer, tester)
        migrate(store, describer, {source.path: source for source in intake.sources}, workers, ray, progress)
        results = list(progress(intake.failures, len(intake.failures))) if intake.failures else []
        with closing(Update(store, describer, intake.sources, tester).run(workers, ray)) as stream:
            results += progress(stream, len(intake.sources))
        placed = self._apply_exports(intake)
        if prune and (pruned := self._prune(intake, placed, results)):
            results += progress(pruned, len(pruned))
        refresh_index(store)
        if intake.table and table is not None:
            with naming(table_label(table)):
                self._say_attached(table_label(table), self.attach(intake.table, key, group=group))
        return results

    def attach(self, table: TableSource, key: str | None = None, *, group: str | None = None) -> Attached:
        """Attach a table's columns, all or none. A shop's export also groups the entries into its products.

        `key` is the column that names the entries; it is found if left out. `group` is as for `index`.
        """
        rows = as_table(table)
        catalogue = catalogue_in(rows, group, key) if self.kind == "garments" else None
        with self._store().writing() as db:
            settle(db, self.path)
            if catalogue:
                paths = db.execute("SELECT DISTINCT CAST(path AS BLOB) FROM entries")
                matched = FileFinder(filter(None, (file_of(path) for (path,) in paths))).match(
                    catalogue.pictures
                )
                if files := {picture: found[0] for picture, found in matched.items() if len(found) == 1}:
                    return apply_catalogue(db, catalogue, files)[0]
            return attach_rows(db, rows, key)

    def put(
        self,
        name: str,
        pictures: Sequence[PictureSource] | None = None,
        details: Mapping[str, object] | None = None,
        *,
        variants: Sequence[Mapping[str, object]] | None = None,
    ) -> Product:
        """Add or change one product or fabric, all or nothing.

        `pictures` replace its pictures, and `variants`, each a dictionary of columns, its variants.
        `details` changes those columns on every variant, where "" or None empties a cell.
        """
        if not name.strip() or (pictures is not None and not len(pictures)):
            raise UsageError("a product needs a name and at least one picture. Give both.")
        described = []
        if pictures is not None:
            describer, tester = self._describer(), self.tester
            for source in named_sources({name: list(pictures)}):
                described.append((source, describer.entry(source.picture, tester)))
        with self._store().writing() as db:
            settle(db, self.path)
            if described:
                check_describer(self._store(), db, describer)
            else:
                self._named(db, name)
            put_product(db, name, described, details, variants)
            return self._product(db, name)

    def describe(
        self,
        picture: PictureSource,
        *,
        garment: str | None = None,
        at: tuple[float, float] | None = None,
        raw: bool = False,
        tester: Tester | None = None,
    ) -> Query:
        """A picture as this library compares it.

        Args:
            garment: "top", "bottom" or "dress"; else the main one, or the whole picture if it shows none.
            at: A point on the garment that is meant, as shares of the upright photo's width and height.
            raw: Take the picture as it is.
            tester: A fabric's, used whole. It is the library's unless given.
        """
        if garment == "all":
            raise UsageError("an outfit has a query for each garment. Use describe_all or find for that.")
        return self._queries(picture, garment, at, raw, tester)[0]

    def describe_all(self, picture: PictureSource, *, at: tuple[float, float] | None = None) -> list[Query]:
        """A query for each garment in a photo, the main one first; or one for the whole if it shows none."""
        return self._queries(picture, "all", at, False, None)

    def describe_text(self, words: str) -> Query:
        """English words, such as "black leather jacket", as this library compares them with its pictures."""
        if not any(map(str.isalnum, words)) or len(words) > MAX_TEXT:
            raise UsageError(f"`text` must be some words, of up to {MAX_TEXT} letters. Say what to look for.")
        describer = self._describer()
        if describer.kind == "fabrics":
            raise UsageError(f"{self.path} holds fabrics, which words cannot find. Search with a picture.")
        return Query(describer.garments.describe_text(words.encode(errors="replace").decode()), is_text=True)

    def describe_stored(self, name: str) -> Query:
        """A stored product or fabric as a query for more like it. Its first picture stands for a product."""
        with self._store().reading() as db:
            entries = self._named(db, name)
            query = f"SELECT entry, vector FROM vectors WHERE entry IN {listed(entries)} ORDER BY entry"
            vectors = read_vectors(db.execute(query))[1]
        if self.kind == "fabrics":
            return Query(vectors, without=tuple(entries))
        return self._centred(Query(vectors[0], without=tuple(entries)))

    def describe_entry(self, picture: PictureSource) -> np.ndarray:
        """The vector that `index` would store for a catalogue's picture or a capture."""
        return self._describer().entry(picture, self.tester).vector

    def search(
        self,
        query: Queries = (),
        top: int = 5,
        *,
        text: str | None = None,
        like: str | None = None,
        offset: int = 0,
        where: Where = (),
        garment: str | None = None,
        at: tuple[float, float] | None = None,
        raw: bool = False,
        tester: Tester | None = None,
    ) -> list[Match]:
        """The best matches first, each product or fabric once.

        Args:
            query: A picture or a `Query`. A list is taken together, as views of one thing.
            text: Words to look for, alone or with the query.
            like: A stored product's name, to find more like it.
            offset: How many of the best to pass over, for paging.
            where: Conditions on the user's columns, such as "price<50". One variant must meet them all.

        The other options are those of `describe`.
        """
        if garment == "all":
            raise UsageError("an outfit has matches for each garment. Use find for that.")
        options: dict[str, Any] = {"text": text, "like": like, "offset": offset, "where": where}
        return self.find(query, top, **options, garment=garment, at=at, raw=raw, tester=tester)[0].matches

    def find(
        self,
        query: Queries = (),
        top: int = 5,
        *,
        text: str | None = None,
        like: str | None = None,
        offset: int = 0,
        where: Where = (),
        garment: str | None = None,
        at: tuple[float, float] | None = None,
        raw: bool = False,
        tester: Tester | None = None,
    ) -> list[Found]:
        """As `search`, but says which garment it looked for, and with `garment="all"` answers for each."""
        if top < 1 or offset < 0 or offset + top > MAX_TOP:
            raise UsageError(f"only the best {MAX_TOP} can be listed. Give `top` from 1 and `offset` from 0.")
        given: Sequence[Any] = query if isinstance(query, list | tuple) else [query]
        always = [item for item in given if isinstance(item, Query)]
        always += [self.describe_stored(like)] if like is not None else []
        always += [self.describe_text(text)] if text is not None else []
        by_garment: dict[object, list[Query]] = {}
        for picture in (item for item in given if not isinstance(item, Query)):
            is_named = len(given) > 1 and isinstance(picture, str | os.PathLike)
            with naming(Path(picture).name) if is_named else nullcontext():
                seen = self._queries(picture, garment, at, raw, tester)
            kinds = [one.garment for one in seen]
            for place, one in enumerate(seen):
                # A jacket and the shirt under it are both tops.
                slot = (one.garment, kinds[:place].count(one.garment)) if garment == "all" else None
                by_garment.setdefault(slot, []).append(one)
        if not by_garment and not always:
            raise UsageError("there is nothing to search with. Give a picture, `text` or `like`.")
        return [self._found(own + always, top, offset, where) for own in by_garment.values() or [[]]]

    def entries(self, where: Where = ()) -> Iterator[Entry]:
        """Stream the pictures, oldest first, each with the columns of its first variant within `where`."""
        with self._store().reading() as db:
            admitted = make_filter(db, _conditions(where))
            ids = [entry for (entry,) in admitted.select(db, "DISTINCT id", "ORDER BY id")]
        for start in range(0, len(ids), _ROWS_AT_ONCE):
            with self._store().reading() as db:
                part = read_entries(db, self.path, ids[start : start + _ROWS_AT_ONCE], admitted)
            yield from part

    def product(self, name: str) -> Product:
        """The product or fabric of exactly this name."""
        with self._store().reading() as db:
            return self._product(db, name)

    def select(self, *targets: PathName | Entry, where: Where = (), missing: bool = False) -> list[Entry]:
        """The entries that `remove` would take out."""
        with self._store().reading() as db:
            ids = set()
            for target in targets:
                found = (
                    [target.id] if isinstance(target, Entry) else removal.entries_meant(db, target, self.path)
                )
                if not found:
                    raise NotFound(f"{self.path} has no entry {os.fspath(target)!r}, so nothing was removed.")  # type: ignore[arg-type]
                ids.update(found)
            if where:
                ids = removal.entries_wholly_within(
                    db, make_filter(db, _conditions(where)), ids if targets else None
                )
            chosen = read_entries(db, self.path, sorted(ids))
        gone = [e for e in self.entries() if e.path and not os.path.lexists(e.path)] if missing else []
        if gone and len(gone) == len(self):
            raise UsageError(
                f"{self.path}: every picture is missing, as if a disk were not mounted. Nothing was removed."
            )
        return sorted({entry.id: entry for entry in chosen + gone}.values(), key=lambda entry: entry.id)

    def remove(self, *targets: PathName | Entry, where: Where = (), missing: bool = False) -> list[Entry]:
        """Take out, all or none, the entries with a name, of a file or under a folder. Files stay.

        `where` takes the pictures all of whose variants meet it, among the targets if any are given.
        `missing` takes those whose files are gone. `restore` undoes a removal for 30 days.
        """
        removed = self.select(*targets, where=where, missing=missing)
        with self._store().writing() as db:
            settle(db, self.path)
            removal.set_aside(db, [entry.id for entry in removed])
        refresh_index(self._store())
        return removed

    def delete(self, name: str) -> list[Entry]:
        """Remove the product or fabric of exactly this name, which is never taken for a path."""
        return self.remove(*self.product(name).pictures)

    def restore(self) -> list[Entry]:
        """Undo the latest removal that has not been undone, with all its columns."""
        with self._store().writing() as db:
            settle(db, self.path)
            restored = removal.put_back(db, lambda *entry: self._describer_in(db).preview(*entry))
            if not restored:
                raise NotFound(f"{self.path}: nothing was removed lately, so nothing was put back.")
            return read_entries(db, self.path, restored)

    def export(self, path: PathName, where: Where = (), *, paths: bool = True) -> int:
        """Write and count a row for each picture and variant: .parquet or .npz with vectors, or .csv."""
        with self._store().reading() as db:
            admitted = make_filter(db, _conditions(where))
            ids = [entry for (entry,) in admitted.select(db, "DISTINCT id", "ORDER BY id")]
        return exporting.export(self._store(), Path(path), ids, admitted, paths)

    def preview(self, entry: int) -> bytes | None:
        """The small JPEG (garments) or PNG (fabrics) that the library keeps of an entry."""
        with self._store().reading() as db:
            row = db.execute(
                "SELECT CAST(picture AS BLOB) FROM previews WHERE entry = ?", (entry,)
            ).fetchone()
        return row[0] if row else None

    def check(self) -> None:
        """Raise the error that any search would, such as for a missing library or an earlier model's."""
        self._describer()

    @property
    def exists(self) -> bool:
        """Whether the folder holds a library yet."""
        return (self.path / FILE_NAME).is_file()

    @property
    def kind(self) -> Kind:
        """Whether it holds "garments" or "fabrics"."""
        with self._store().reading() as db:
            return self._kind(db)

    @property
    def tester(self) -> Tester | None:
        """The tester that a fabric library remembers."""
        with self._store().reading() as db:
            return read_tester(fact(db, "tester"))

    def summary(self) -> Summary:
        """How much it holds, its descriptor and its columns."""
        with self._store().reading() as db:
            if self._summary is None or self._summary[0] != revision(db):
                [(pictures, products)] = db.execute(
                    f"SELECT count(*), count(DISTINCT {PRODUCT}) FROM entries"
                )
                descriptor = fact(db, "descriptor") or ""
                columns = db.execute("SELECT CAST(name AS TEXT) FROM columns ORDER BY id")
                summary = Summary(
                    kind=self._kind(db),
                    entries=pictures,
                    descriptor=descriptor,
                    tester=read_tester(fact(db, "tester")),
                    columns=tuple(name for (name,) in columns),
                    products=products,
                    numeric_columns=tuple(numeric_columns(db)),
                    reads_text=descriptor.startswith("siglip"),
                )
                self._summary = revision(db), summary
            return self._summary[1]

    def __len__(self) -> int:
        with self._store().reading() as db:
            return db.execute("SELECT count(*) FROM entries").fetchone()[0]

    def close(self) -> None:
        """Let go of the file. Any later call opens it again."""
        with self._opening:
            if self._opened:
                self._opened.close()
            self._opened = self._ranker = self._sample = self._summary = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Library({str(self.path)!r})"

    def _store(self, create: bool = False) -> Store:
        with self._opening:
            if self._opened is None or self._opened.is_replaced:
                self._opened = Store(self.path, create)
            return self._opened

    def _kind(self, db: sqlite3.Connection) -> Kind:
        kind = fact(db, "kind")
        if kind is None:
            raise UsageError(f"{self.path}: nothing has been indexed yet. Index some pictures first.")
        if (kind, fact(db, "tester") is None) not in (("garments", True), ("fabrics", False)):
            raise Damaged("it is of no known kind")
        return cast(Kind, kind)

    def _chosen_describer(self, kind: Kind, descriptor: PathName | None) -> Describer:
        """The one asked for, or the library's own, or for a new library the best that can be had."""
        if kind == "fabrics":
            return Describer.of(kind)
        from muslin.garment.describe import as_choice, default_choice

        choice = None if descriptor is None else as_choice(descriptor)
        if choice is None and self.exists:
            with self._store(create=True).reading() as db:
                choice = "built-in" if fact(db, "kind") == "fabrics" else stored_choice(db, self.path)
        return Describer.of(kind, choice or default_choice())

    def _describer(self) -> Describer:
        with self._store().reading() as db:
            return self._describer_in(db)

    def _describer_in(self, db: sqlite3.Connection) -> Describer:
        kind, choice = self._kind(db), stored_choice(db, self.path)
        describer = Describer.of(kind, choice or "") if choice or kind == "fabrics" else None
        if describer is None or fact(db, "descriptor") != describer.name:
            raise UsageError(
                f"{self.path}: another model indexed this library. Index its pictures again, which keeps "
                f"every column. If they are gone, run: muslin index {self.path}"
            )
        return describer

    def _queries(
        self,
        picture: PictureSource,
        garment: str | None,
        at: tuple[float, float] | None,
        raw: bool,
        tester: Tester | None,
    ) -> list[Query]:
        describer, own = self._describer(), self.tester
        if own is None:
            if tester:
                raise UsageError(f"{self.path} holds garments, which need no tester. Leave it out.")
            return [self._centred(query) for query in describer.garment_queries(picture, garment, at, raw)]
        if garment or at:
            raise UsageError(f"{self.path} holds fabrics, so there is no garment to choose. Leave it out.")
        query = fabric_query(picture, tester or own)
        if tester and (tester.specimen_mm, tester.disk_mm) != (own.specimen_mm, own.disk_mm):
            sizes = f"{own.specimen_mm:g} mm specimens on a {own.disk_mm:g} mm disk"
            query = replace(
                query, note=f"the library's drapes are of {sizes}, so the matches are only rough."
            )
        return [query]

    def _centred(self, query: Query) -> Query:
        with self._store().reading() as db:
            if self._sample is None or self._sample[0] != revision(db):
                self._sample = revision(db), sample_vectors(db, query.vector)
            return replace(
                query, vector=self._describer_in(db).garments.centred(query.vector, self._sample[1])
            )

    def _found(self, queries: list[Query], top: int, offset: int, where: Where) -> Found:
        with self._store().reading() as db:
            if self._ranker is None or self._ranker[0] != revision(db):
                describer, self._ranker = self._describer_in(db), None
                if describer.kind == "garments":
                    self._ranker = revision(db), Garments(db, self.path, describer.garments)
                else:
                    self._ranker = revision(db), Fabrics(db)
            ranked, admitted = self._ranker[1].rank(db, queries, offset + top, _conditions(where))
            scores = {entry: (score, close) for entry, score, close in ranked[offset:]}
            entries = read_entries(db, self.path, list(scores), admitted)
        matches = [Match(e.id, e.name, e.path, e.details, *scores[e.id]) for e in entries]
        note = next((query.note for query in queries if query.note), None)
        return Found(replace(queries[0], note=note), matches)

    def _named(self, db: sqlite3.Connection, name: str) -> list[int]:
        if not (entries := entries_named(db, name)):
            raise NotFound(f"{self.path} has nothing named {name!r}. Check the name.")
        return entries

    def _product(self, db: sqlite3.Connection, name: str) -> Product:
        entries = self._named(db, name)
        variants = {tuple(cells.items()): cells for cells in cells_of(db, variants_of(db, entries)).values()}
        return Product(name, tuple(read_entries(db, self.path, entries)), tuple(variants.values()))

    def _apply_exports(self, intake: Intake) -> set[int]:
        """Gives the entries that the exports' products have."""
        placed: set[int] = set()
        for label, catalogue, files in intake.exports:
            with self._store().writing() as db:
                attached, own = apply_catalogue(db, catalogue, files)
            placed |= own
            self._say_attached(label, attached)
        return placed

    def _prune(self, intake: Intake, placed: set[int], results: list[Indexed]) -> list[Indexed]:
        """A product keeps its old pictures while a new one cannot be had."""
        paths = {source.path for source in intake.sources}
        troubled = {result.name for result in results if result.error}
        with self._store().writing() as db:
            rows = db.execute("SELECT id, CAST(path AS BLOB), name, grouped FROM entries").fetchall()
            listed_paths = {path for entry, path, *_ in rows if entry in placed}
            gone = [
                entry
                for entry, path, name, grouped in rows
                if entry not in placed
                and (path not in paths or path in listed_paths)
                and not (grouped and name in troubled)
            ]
            removed = read_entries(db, self.path, gone)
            removal.set_aside(db, gone)
        return [Indexed(str(entry.path or entry.name), entry.name, "removed") for entry in removed]

    def _say_attached(self, label: str, attached: Attached) -> None:
        said = f"{label}: joined by {attached.key!r} to {attached.entries} of {len(self)} entries."
        if lines := attached.unmatched_lines:
            said += f" Lines that name no entry: {', '.join(map(str, lines[:10]))}"
            said += f" and {len(lines) - 10} more." if len(lines) > 10 else "."
        _log.info("%s", said)


def _conditions(where: Where) -> tuple[str, ...]:
    return (where,) if isinstance(where, str) else tuple(where)
