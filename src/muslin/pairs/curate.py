"""Turn a shop's export into a paired set, with its doubtful pairs flagged and a split by product."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from muslin.batch import run_resumable
from muslin.errors import MuslinError, UsageError
from muslin.files import DEFAULT_OUTPUT, companion, names_a_file, write_bytes
from muslin.garment.describe.views import segmenter_file
from muslin.model import ModelSource
from muslin.pairs.choose import Choice, choose
from muslin.pairs.find import TABLE_NAME
from muslin.pairs.page import render_page
from muslin.pairs.shop import read_products
from muslin.pictures import fit_within, read_rgb, resize
from muslin.tables import encode_table, read_table

SPLITS = ("train", "val", "test")
# Copies of a picture, resized or saved again, differ by less than this many grey levels in a thumbnail.
_SAME_PICTURE = 1.5
_RIVALS = 200
_LEAST_RIVALS = 20
_MOST_BETTER_RIVALS = 0.25
_SHEET_SIDE = 200
_MOST_DOUBTFUL_SHOWN = 1000
_ACCEPTED_SHOWN = 48


@dataclass(frozen=True)
class CuratedPair:
    name: str
    worn: Path
    flat: Path
    category: str
    split: str
    doubts: tuple[str, ...]
    """A pair with any doubt is listed in the table, but not used unless the user says so."""
    decision: str | None = None
    """What the user wrote under `use` in an earlier table, where that overruled it."""

    @property
    def use(self) -> str:
        return _default_use(self.doubts) if self.decision is None else self.decision


@dataclass(frozen=True)
class Curated:
    """What `curate` made: the table of pairs, the page to review it by, and what gave no pair."""

    table: Path
    sheet: Path
    pairs: tuple[CuratedPair, ...]
    unpaired: tuple[tuple[str, str], ...]
    """Each product that gave no pair, and why."""
    notes: tuple[str, ...]

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        """For each category, its pairs in each split and its doubtful ones."""
        counted = Counter((pair.category, "doubtful" if pair.doubts else pair.split) for pair in self.pairs)
        return {
            category: {place: counted[category, place] for place in (*SPLITS, "doubtful")}
            for category in sorted({pair.category for pair in self.pairs})
        }

    @property
    def grid(self) -> list[list[str]]:
        rows = [[category, *map(str, counts.values())] for category, counts in self.counts.items()]
        return [["Category", *SPLITS, "doubtful"], *rows]


def curate(
    export: str | os.PathLike[str],
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
    *,
    test_share: float = 0.1,
    download: bool = False,
    model: ModelSource = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[Iterable[Any], int], Iterable[Any]] = lambda items, total: items,
) -> Curated:
    """Write a table of pairs that `train` and `evaluate` read, and a sheet to check it by.

    About `test_share` of the products go to the test split, and as many to validation. `download` fetches
    the pictures that the export names by web address. What the user wrote under `use` earlier stays.
    """
    export, output = Path(export), Path(output)
    table = output if names_a_file(output) else output / TABLE_NAME
    if table.suffix.lower() != ".csv":
        raise UsageError(f"`output={output}`: the pairs are a table. Name a .csv file or a folder.")
    if table.resolve() == export.resolve():
        raise UsageError(f"`output={output}` would overwrite the input. Choose another name.")
    if not 0 <= test_share < 0.5:
        raise UsageError(
            f"`test_share={test_share:g}` leaves nothing to train on. Give a share from 0 to under 0.5."
        )
    products = read_products(export, companion(table, "-pictures"), download, progress)
    work = partial(choose, model=segmenter_file(model))
    chosen, unpaired = {}, []
    with closing(run_resumable(work, products, workers=workers, ray=ray)) as outcomes:
        for product, outcome in zip(products, progress(outcomes, len(products)), strict=True):
            if outcome.result is None:
                unpaired.append((product.name, outcome.error or ""))
            else:
                category = product.category or outcome.result.category
                chosen[product.name] = replace(outcome.result, category=category)
    if not chosen:
        raise MuslinError(f"no product gave a pair. The first, {unpaired[0][0]}: {unpaired[0][1]}")

    earlier = _earlier_rows(table)
    pairs = [_as_decided(pair, earlier.get(pair.name), table) for pair in screen(chosen, test_share)]
    notes = [message for choice in chosen.values() for message in choice.unreadable]
    # Columns that the user added stay too.
    rows = [(_row(pair, table.parent), earlier.get(pair.name, {})) for pair in pairs]
    content = encode_table(dict.fromkeys(row, "") | before | row for row, before in rows)
    if table.exists() and table.read_bytes() != content:
        # It may hold other changes of the user's.
        kept = next(
            path for number in count(1) if not (path := companion(table, f"-before-{number}.csv")).exists()
        )
        write_bytes(kept, table.read_bytes())
        notes.append(f"the earlier table is kept as {kept}.")
    result = Curated(table, companion(table, "-review.html"), tuple(pairs), tuple(unpaired), tuple(notes))
    write_bytes(result.sheet, _sheet(result, export).encode(errors="replace"))
    write_bytes(table, content)
    return result


def screen(chosen: dict[str, Choice], test_share: float) -> list[CuratedPair]:
    """Add the doubts that only the whole set can raise, and give each product its split."""
    names, choices = list(chosen), list(chosen.values())
    same_flat = _copies([choice.flat_thumbnail for choice in choices])
    same_worn = _copies([choice.worn_thumbnail for choice in choices])
    # Products that share a picture, such as the top and the skirt of one outfit, stay in one split.
    everyone = np.arange(len(names))
    families = _first_linked(
        np.column_stack([np.tile(everyone, 2), np.concatenate([same_flat, same_worn])]), len(names)
    )
    rivals = np.array([choice.flat_descriptor for choice in choices[:: max(1, len(choices) // _RIVALS)]])
    pairs = []
    for place, (name, choice) in enumerate(chosen.items()):
        doubts = list(choice.doubts)
        better = rivals @ choice.worn_descriptor > choice.flat_descriptor @ choice.worn_descriptor + 1e-4
        if len(rivals) >= _LEAST_RIVALS and better.mean() > _MOST_BETTER_RIVALS:
            doubts.append("the worn garment looks more like many other products than like its own")
        if same_flat[place] != place:
            doubts.append(f"a duplicate of {names[same_flat[place]]}")
        split = _split(names[families[place]], test_share)
        pairs.append(CuratedPair(name, choice.worn, choice.flat, choice.category, split, tuple(doubts)))
    return pairs


def _copies(thumbnails: Sequence[np.ndarray]) -> np.ndarray:
    """For each picture, the place of the first that is the same."""
    coarse = np.array([resize(thumbnail.astype(np.float32), (3, 4)).ravel() for thumbnail in thumbnails])
    links = [
        (near.queryIdx, near.trainIdx)
        for nearest in cv2.BFMatcher().knnMatch(coarse, coarse, k=6)
        for near in nearest
        if np.mean((thumbnails[near.queryIdx].astype(np.float32) - thumbnails[near.trainIdx]) ** 2)
        < _SAME_PICTURE**2
    ]
    return _first_linked(np.array(links, int).reshape(-1, 2), len(thumbnails))


def _first_linked(links: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` items, the first of those that the n x 2 links connect it with."""
    first = np.arange(size)
    while (first[links[:, 0]] != first[links[:, 1]]).any():
        np.minimum.at(first, links, first[links].min(axis=1, keepdims=True))
    return first


def _split(name: str, test_share: float) -> str:
    """By the name alone, so that a product keeps its split as the catalogue grows."""
    place = int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:4]) / 2**32
    return "test" if place < test_share else "val" if place < 2 * test_share else "train"


def _default_use(doubts: Sequence[str]) -> str:
    return "no" if doubts else "yes"


def _earlier_rows(table: Path) -> dict[str, dict[str, str]]:
    """The cells of each product in the table that this run will replace."""
    with suppress(MuslinError):  # Whatever else lies there is kept under another name.
        rows = read_table(table).rows if table.is_file() else []
        return {row.cells["name"]: row.cells for row in rows if {"name", "use"} <= row.cells.keys()}
    return {}


def _as_decided(pair: CuratedPair, earlier: dict[str, str] | None, table: Path) -> CuratedPair:
    """A product that the user left out stays out. A doubt stays overruled while the pictures are the same."""
    if earlier is None or earlier["use"] == _default_use(doubts := earlier.get("doubts", "")):
        return pair
    row = _row(pair, table.parent)
    is_same = all(earlier.get(side) == row[side] for side in ("worn", "flat"))
    return replace(pair, decision=earlier["use"]) if is_same or not doubts else pair


def _row(pair: CuratedPair, folder: Path) -> dict[str, str]:
    def from_table(path: Path) -> str:
        if path.resolve().drive != folder.resolve().drive:
            return str(path.resolve())
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()

    return {
        "name": pair.name,
        "use": pair.use,
        "split": pair.split,
        "category": pair.category,
        "worn": from_table(pair.worn),
        "flat": from_table(pair.flat),
        "doubts": "; ".join(pair.doubts),
    }


def _sheet(result: Curated, export: Path) -> str:
    by_name = {pair.name: pair for pair in result.pairs}

    def card(pair: CuratedPair) -> dict[str, Any]:
        shown = [("worn", pair.worn), ("flat", pair.flat)]
        originals = (doubt.removeprefix("a duplicate of ") for doubt in pair.doubts)
        shown += [(name, by_name[name].flat) for name in originals if name in by_name]
        pictures = (
            (label, fit_within(read_rgb(path, _SHEET_SIDE), (_SHEET_SIDE,) * 2)) for label, path in shown
        )
        return {
            "title": f"{pair.name} ({pair.category})",
            "remark": "; ".join(pair.doubts),
            "pictures": pictures,
        }

    doubtful = [pair for pair in result.pairs if pair.doubts]
    accepted = [pair for pair in result.pairs if not pair.doubts]
    sample = accepted[:: max(1, len(accepted) // _ACCEPTED_SHOWN)][:_ACCEPTED_SHOWN]
    advice = [f"doubtful pairs are not used. To use one, set its 'use' to yes in {result.table.name}."]
    return render_page(
        title=f"Pairs from {export}",
        remarks=advice if doubtful else [],
        grids={"Pairs by category": result.grid},
        galleries={
            f"Doubtful pairs and duplicates ({len(doubtful)})": [*map(card, doubtful[:_MOST_DOUBTFUL_SHOWN])],
            f"{len(sample)} of the {len(accepted)} accepted pairs": [*map(card, sample)],
        },
        lists={
            "Further doubtful pairs": [
                f"{p.name}: {'; '.join(p.doubts)}" for p in doubtful[_MOST_DOUBTFUL_SHOWN:]
            ],
            "Products that gave no pair": [f"{name}: {why}" for name, why in result.unpaired],
            "Notes": result.notes,
        },
    )
