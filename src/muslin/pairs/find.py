"""Find pairs in the layouts that people already have. Partners are matched by name, never by position."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from muslin.errors import MuslinError, UsageError, naming
from muslin.files import MESH_SUFFIXES, PICTURE_SUFFIXES, Input, find_inputs, is_file
from muslin.pictures import PictureSource, read_grey, read_native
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
_YES = (
    "",
    "yes",
    "y",
    "true",
    "1",
    "x",
    "ok",
    "keep",
    "ja",
    "j",
    "oui",
    "si",
    "sí",
    "sì",
    "sim",
    "wahr",
    "vrai",
)
_NO = ("no", "n", "false", "0", "nein", "non", "nee", "nej", "não", "nie", "falsch", "faux", "falso")
# Words at a name's end that tell its side, as in 1_A or frankfurt_000576_gtFine_labelIds.
_SIDE_MARK = re.compile(r"(?<=.)([_-][a-z][a-z0-9]*)+$")

Reader = Callable[[PictureSource], np.ndarray]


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
    labelled: bool = False
    """Whether the layout calls the input a label map, as pix2pixHD's does."""
    instances: Path | None = None
    """The input's instance map, from pix2pixHD's folder of them."""

    def read(
        self, reader: Reader = read_native, input_reader: Reader | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The input and the target. An error names the file at fault."""
        if not self.side_by_side:
            return _read(input_reader or reader, self.source), _read(reader, self.target)
        source = _read(reader, self.source)
        half = source.shape[1] // 2
        left, right = np.ascontiguousarray(source[:, :half]), np.ascontiguousarray(source[:, -half:])
        source, target = (right, left) if self.reversed else (left, right)
        with naming(self.source):
            return input_reader(source) if input_reader else source, target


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
    swapped = (
        replace(pair, source=pair.target, target=pair.source, reversed=True, labelled=False, instances=None)
        for pair in found.pairs
    )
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
            finder = partial(_by_name, folders[source], folders[target], subject)
            yield (
                partial(_with_maps, finder, folders[source], folders.get("inst"))
                if source == "label"
                else finder
            )


def _subfolders(folder: Path) -> dict[str, Path]:
    with os.scandir(folder) as entries:
        return {re.sub(r"[ _-]", "", entry.name.lower()): Path(entry) for entry in entries if entry.is_dir()}


def _files(folder: Path, suffixes: tuple[str, ...]) -> list[Input]:
    try:
        return find_inputs([folder], suffixes)
    except UsageError:
        return []


def _name(item: Input) -> str:
    return item.relative.with_suffix("").as_posix()


def partner_keys(first: Sequence[Path], second: Sequence[Path]) -> tuple[list[str], list[str]]:
    """A key for each file of two sides, which is the same for partners.

    It is the name without its suffix. Where no two of those agree, it also loses the words with which every
    name of its side ends.
    """
    left, right = (
        [unicodedata.normalize("NFC", path.with_suffix("").as_posix()).casefold() for path in side]
        for side in (first, second)
    )
    return (_unmarked(left), _unmarked(right)) if set(left).isdisjoint(right) else (left, right)


def _unmarked(names: list[str]) -> list[str]:
    marks = [
        re.findall(r"[_-][^_-]+", found[0])[::-1] if (found := _SIDE_MARK.search(name)) else []
        for name in names
    ]
    shared = takewhile(lambda words: len(set(words)) == 1, zip(*marks, strict=False))
    length = sum(len(words[0]) for words in shared)
    return [name[: len(name) - length] for name in names]


def _with_maps(find: Callable[[], PairSet], labels: Path, instances: Path | None) -> PairSet:
    """pix2pixHD's pairs, each with its instance map if the set has them."""
    found = find()
    maps = {pair.source: pair.target for pair in _by_name(labels, instances, None).pairs} if instances else {}
    lacking = tuple(pair.source for pair in found.pairs if maps and pair.source not in maps)
    pairs = tuple(
        replace(pair, labelled=True, instances=maps.get(pair.source))
        for pair in found.pairs
        if pair.source not in lacking
    )
    return replace(found, pairs=pairs, unmatched=found.unmatched + lacking)


def _by_name(sources: Path, targets: Path, subject: str | None) -> PairSet:
    target_suffixes = MESH_SUFFIXES if targets.name.lower().startswith("mesh") else PICTURE_SUFFIXES
    sides = _files(sources, PICTURE_SUFFIXES), _files(targets, target_suffixes)
    keys = partner_keys(*([item.relative for item in side] for side in sides))
    groups: dict[str, tuple[list[Input], list[Input]]] = defaultdict(lambda: ([], []))
    for side in (0, 1):
        for key, item in zip(keys[side], sides[side], strict=True):
            groups[key][side].append(item)
    pairs, unmatched = [], []
    for left, right in groups.values():
        if len(left) == len(right) == 1:
            pairs.append(Pair(_name(left[0]), left[0].path, right[0].path))
        else:
            unmatched += [item.path for item in left + right]
    layout = " and ".join(
        f"{path.parent.name}/{path.name}" if sources.name == targets.name else path.name
        for path in (sources, targets)
    )
    return PairSet(tuple(pairs), layout, tuple(unmatched), subject)


def _finder_of_halves(folder: Path) -> Callable[[], PairSet] | None:
    files = _files(folder, PICTURE_SUFFIXES)

    def find() -> PairSet:
        votes = []
        for item in files[:: max(1, len(files) // 5)]:
            with suppress(MuslinError):
                votes.append(_has_two_halves(read_grey(item.path)))
        if 2 * sum(votes) <= len(votes):
            raise UsageError(
                f"{folder}: its pictures are single ones, not two side by side. Give {_LAYOUTS}."
            )
        return PairSet(
            tuple(Pair(_name(item), item.path, item.path, side_by_side=True) for item in files), "A|B"
        )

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
    with naming(path, UsageError):
        table = read_table(path)
    if sum(map(_names_a_picture, table.columns)) == 2:
        # A bare list has no header, so its first line is a pair too.
        table = replace(table, rows=[Row(1, {cell: cell for cell in table.columns}), *table.rows])
    source, target, subject = _columns_of_sides(table, path)
    split_column, name_column = table.column("split", "set"), table.column("name", "id")
    pairs: dict[str, list[Pair]] = defaultdict(list)
    unmatched: dict[str, list[Path]] = defaultdict(list)
    for row in table.rows:
        use = fold(table.text(row, "use"))
        if use in _NO:
            continue
        if use not in _YES:
            raise UsageError(f"{path}: line {row.line} has '{use}' under use. Write yes or no.")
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


def _read(reader: Reader, path: Path) -> np.ndarray:
    with naming(path):
        return reader(path)
