"""Find pairs in the layouts that people already have. Partners are matched by name, never by position."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from muslin.errors import MuslinError, UsageError
from muslin.files import MESH_SUFFIXES, PICTURE_SUFFIXES, find_inputs, is_file
from muslin.pictures import read_grey, read_native
from muslin.tables import Row, Table, fold, read_table

TABLE_NAME = "pairs.csv"
# The names of the input's and the target's folder or column, and what such pairs show.
_SIDES = (
    ("image", "cloth", "garments"),
    ("worn", "flat", "garments"),
    ("silhouettes", "shaded", "drapes"),
    ("silhouettes", "meshes", "drapes"),
    ("silhouette", "shaded", "drapes"),
    ("silhouette", "mesh", "drapes"),
    ("binary", "shaded", "drapes"),
    ("a", "b", None),
    ("input", "target", None),
    ("inputs", "targets", None),
    ("input", "output", None),
    ("source", "target", None),
    ("label", "img", None),
)
_SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
_LAYOUTS = "A|B pictures, folders train_A and train_B, trainA and trainB, image and cloth, or a CSV of pairs"


@dataclass(frozen=True)
class Pair:
    name: str
    source: Path
    target: Path
    """A picture, or a drape's mesh."""
    side_by_side: bool = False
    """Both are halves of one file."""
    reversed: bool = False
    """Of two halves, the input is the right one."""

    def read(self, reader: Callable[[Path], np.ndarray] = read_native) -> tuple[np.ndarray, np.ndarray]:
        """The input and the target. An error names the file at fault."""
        source = _read(reader, self.source)
        if not self.side_by_side:
            return source, _read(reader, self.target)
        half = source.shape[1] // 2
        left, right = np.ascontiguousarray(source[:, :half]), np.ascontiguousarray(source[:, -half:])
        return (right, left) if self.reversed else (left, right)


@dataclass(frozen=True)
class PairSet:
    pairs: tuple[Pair, ...]
    layout: str
    unmatched: tuple[Path, ...] = ()
    """Files with no partner, or with more than one."""
    subject: str | None = None
    """Either "garments" or "drapes", where the layout tells."""
    split: str = ""
    """The split that they come from; empty for data that is not split."""


def find_pairs(path: str | os.PathLike[str], split: str = "train", reverse: bool = False) -> PairSet:
    """The pairs of one split ("train", "val" or "test") in a folder or a table.

    Data that is not split is all there is to train or test on, and has no validation pairs.
    "test" falls back on the validation split, then on the training one. `reverse` swaps inputs and targets.
    """
    path = Path(path)
    if split not in _SPLITS:
        raise UsageError(f"there is no split '{split}'. Use {', '.join(_SPLITS)}.")
    if not path.exists():
        raise UsageError(f"{path}: there is no such folder or table. Check the path.")
    table = path if path.is_file() else path / TABLE_NAME
    splits = _from_table(table) if table.is_file() else _from_folder(path)
    if not splits:
        raise UsageError(f"{path}: it holds no pairs in a known layout. Give {_LAYOUTS}.")
    wanted = {"train": ("train", ""), "val": ("val",), "test": ("test", "val", "", "train")}[split]
    taken = next((name for name in wanted if name in splits), None)
    if taken is None and split == "val":
        return PairSet((), "none")
    if taken is None:
        raise UsageError(
            f"{path}: it has no {split} split, only {' and '.join(splits)}. Add one, or choose that."
        )
    found = replace(splits[taken](), split=taken)
    if not found.pairs:
        example = f", such as {found.unmatched[0]}" if found.unmatched else ""
        raise UsageError(f"{path}: no picture has a partner{example}. Give both of a pair the same name.")
    if not reverse:
        return found
    swapped = (replace(pair, source=pair.target, target=pair.source, reversed=True) for pair in found.pairs)
    return replace(found, pairs=tuple(swapped), subject=None)


# Each split's finder, under "" for data that is not split. Only the one that is asked for lists its files.
_Splits = dict[str, Callable[[], PairSet]]


def _from_folder(folder: Path) -> _Splits:
    children = _subfolders(folder)
    splits: _Splits = {}
    for split, names in _SPLITS.items():
        finder = next((finder for name in names for finder in _finders_of_split(children, name)), None)
        if finder:
            splits[split] = finder
    if splits:
        return splits
    whole = next(_finders_of_sides(children), None) or _finder_of_halves(folder)
    return {"": whole} if whole else {}


def _finders_of_split(children: dict[str, Path], name: str) -> Iterator[Callable[[], PairSet]]:
    """Any of train_A, trainA, A/train, train/A, and train/ with A|B pictures."""
    yield from _finders_of_sides(
        {key.removeprefix(name): path for key, path in children.items() if key.startswith(name)}
    )
    sides = {side for pair in _SIDES for side in pair[:2]} & children.keys()
    inner = {side: _subfolders(children[side]).get(name) for side in sides}
    yield from _finders_of_sides({side: path for side, path in inner.items() if path})
    if name in children:
        yield from _finders_of_sides(_subfolders(children[name]))
        if halves := _finder_of_halves(children[name]):
            yield halves


def _finders_of_sides(folders: dict[str, Path]) -> Iterator[Callable[[], PairSet]]:
    for source, target, subject in _SIDES:
        if source in folders and target in folders:
            yield partial(_by_name, folders[source], folders[target], subject)


def _subfolders(folder: Path) -> dict[str, Path]:
    with os.scandir(folder) as entries:
        return {re.sub(r"[ _-]", "", entry.name.lower()): Path(entry) for entry in entries if entry.is_dir()}


def _files(folder: Path, suffixes: tuple[str, ...]) -> list[tuple[str, Path]]:
    """Each file under its name: its place in the folder, less the suffix."""
    try:
        return [
            (item.relative.with_suffix("").as_posix(), item.path) for item in find_inputs([folder], suffixes)
        ]
    except UsageError:
        return []


def _by_name(sources: Path, targets: Path, subject: str | None) -> PairSet:
    target_suffixes = MESH_SUFFIXES if targets.name.lower().startswith("mesh") else PICTURE_SUFFIXES
    groups: dict[str, tuple[list[tuple[str, Path]], ...]] = defaultdict(lambda: ([], []))
    for side, files in enumerate((_files(sources, PICTURE_SUFFIXES), _files(targets, target_suffixes))):
        # Some sets mark each file with its side, as 1_A.jpg and 1_B.jpg.
        mark = ("_a", "_b")[side]
        mark = mark if all(name.lower().endswith(mark) for name, _ in files) else ""
        for name, path in files:
            groups[unicodedata.normalize("NFC", name).casefold().removesuffix(mark)][side].append(
                (name, path)
            )
    pairs, unmatched = [], []
    for left, right in groups.values():
        if len(left) == len(right) == 1:
            pairs.append(Pair(left[0][0], left[0][1], right[0][1]))
        else:
            unmatched += [path for _, path in left + right]
    layout = " and ".join(
        f"{path.parent.name}/{path.name}" if sources.name == targets.name else path.name
        for path in (sources, targets)
    )
    return PairSet(tuple(pairs), layout, tuple(unmatched), subject)


def _finder_of_halves(folder: Path) -> Callable[[], PairSet] | None:
    files = _files(folder, PICTURE_SUFFIXES)

    def find() -> PairSet:
        votes = []
        for _, path in files[:: max(1, len(files) // 5)]:
            with suppress(MuslinError):
                votes.append(_has_two_halves(read_grey(path)))
        if 2 * sum(votes) <= len(votes):
            raise UsageError(
                f"{folder}: its pictures are single ones, not two side by side. Give {_LAYOUTS}."
            )
        return PairSet(tuple(Pair(name, path, path, side_by_side=True) for name, path in files), "A|B")

    return find if files else None


def _has_two_halves(grey: np.ndarray) -> bool:
    """Whether it is two squares, or has a seam or an empty gutter down the middle."""
    height, width = grey.shape
    if width == 2 * height:
        return True
    if width < 16:
        return False
    middle = grey[:, width // 2 - 4 : width // 2 + 4].astype(np.float32)
    steps = np.abs(np.diff(middle, axis=1)).mean(axis=0)
    return bool(steps[3] > 3 * np.median(steps) + 1 or middle.std(axis=0).max() < 3)


def _from_table(path: Path) -> _Splits:
    try:
        table = read_table(path)
    except MuslinError as error:
        raise UsageError(f"{path}: {error}") from None
    if sum(map(_names_a_picture, table.columns)) == 2:
        # A bare list has no header, so its first line is a pair too.
        table = replace(table, rows=[Row(1, {cell: cell for cell in table.columns}), *table.rows])
    source, target, subject = _columns_of_sides(table, path)
    split_column, name_column = table.column("split", "set"), table.column("name", "id")
    pairs: dict[str, list[Pair]] = defaultdict(list)
    unmatched: dict[str, list[Path]] = defaultdict(list)
    for row in table.rows:
        if fold(table.text(row, "use")) in ("no", "n", "false", "0"):
            continue
        typed = fold(table.text(row, split_column)) if split_column else ""
        split = next((name for name, spellings in _SPLITS.items() if typed in spellings), "")
        if split_column and not split:
            raise UsageError(f"{path}: line {row.line} has the split '{typed}'. Use {', '.join(_SPLITS)}.")
        files = [locate(path, cell) for column in (source, target) if (cell := table.text(row, column))]
        rows = pairs[split]
        if len(files) == 2 and all(map(is_file, files)):
            name = table.text(row, name_column) if name_column else ""
            rows.append(Pair(name or files[0].stem, files[0], files[1]))
        else:
            unmatched[split] += files
    return {
        split: partial(PairSet, tuple(pairs[split]), "table", tuple(unmatched[split]), subject)
        for split in pairs
    }


def _columns_of_sides(table: Table, path: Path) -> tuple[str, str, str | None]:
    """The columns with a side's name; or else the only two that name pictures, with the input first."""
    for source_name, target_name, subject in _SIDES:
        if (source := table.column(source_name)) and (target := table.column(target_name)):
            return source, target, subject
    files = [
        column for column in table.columns if any(_names_a_picture(row.cells[column]) for row in table.rows)
    ]
    if len(files) != 2:
        raise UsageError(f"{path}: it has no two columns of pictures. Head them 'input' and 'target'.")
    return files[0], files[1], None


def _names_a_picture(cell: str) -> bool:
    return cell.lower().endswith(PICTURE_SUFFIXES)


def locate(table: Path, cell: str) -> Path:
    """The file that a table's cell names, from the table's own folder, with either kind of slash."""
    return table.parent / cell.replace("\\", "/")


def _read(reader: Callable[[Path], np.ndarray], path: Path) -> np.ndarray:
    try:
        return reader(path)
    except MuslinError as error:
        raise MuslinError(f"{path}: {error}") from None
