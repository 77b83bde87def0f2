"""Find inputs, name their outputs, and write files whole or not at all."""

import os
import secrets
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from muslin.errors import UsageError

DEFAULT_OUTPUT = Path("muslin-out")
PICTURE_OUTPUT_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")
PICTURE_SUFFIXES = (*PICTURE_OUTPUT_SUFFIXES, ".jfif", ".heic", ".heif")
PICTURE_SIDES = range(16, 8193)
"""The widths and heights at which a picture may be made."""
MESH_SUFFIXES = (".ply", ".obj", ".stl", ".glb")


@dataclass(frozen=True)
class Input:
    path: Path
    relative: Path
    """Its place under the folder that the user named; the bare file name for a named file."""


def find_inputs(paths: Iterable[Path], suffixes: Collection[str], skip: Path | None = None) -> list[Input]:
    """Each named file, and each named folder's files with those suffixes, in sorted order.

    A named file is taken whatever it is, so that its reader can say what is wrong with it.
    Hidden files, and the subfolder `skip` that results go to, are passed over.
    """
    inputs = []
    for path in paths:
        if not path.is_dir():
            inputs.append(Input(path, Path(path.name)))
            continue
        found = sorted(_walk(path, suffixes, skip.resolve() if skip else None))
        if not found:
            raise UsageError(f"{path}: the folder holds no {', '.join(suffixes)} file. Name one that does.")
        inputs += [Input(file, file.relative_to(path)) for file in found]
    return inputs


def _walk(folder: Path, suffixes: Collection[str], skip: Path | None) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [f for f in folders if not f.startswith(".") and Path(parent, f).resolve() != skip]
        for name in names:
            if not name.startswith(".") and Path(name).suffix.lower() in suffixes:
                yield Path(parent, name)


def names_a_file(output: Path) -> bool:
    """Whether `-o` means one file rather than a folder."""
    return output.suffix[1:2].isalpha() and not output.is_dir()


def plan_outputs(
    inputs: Sequence[Input], output: Path, suffixes: Sequence[str], companions: Sequence[str] = ()
) -> list[Path]:
    """One output path for each input: never an input's own path, and never the same one twice.

    A folder's results end in the first of `suffixes`; a single result may have any of them.
    `companions` are the endings, such as "-mask.png", of further files beside each result.
    """
    taken = {_identity(item.path) for item in inputs}

    def claim(path: Path) -> bool:
        names = {_identity(file) for file in (path, *(companion(path, end) for end in companions))}
        free = taken.isdisjoint(names)
        if free:
            taken.update(names)
        return free

    if names_a_file(output):
        if len(inputs) > 1:
            raise UsageError(
                f"-o {output} names one file, but there are {len(inputs)} inputs. Name a folder."
            )
        if output.suffix.lower() not in suffixes:
            raise UsageError(f"-o {output}: that kind of file cannot be written. Use {', '.join(suffixes)}.")
        if not claim(output):
            raise UsageError(f"-o {output} would overwrite the input. Choose another name.")
        return [output]

    planned = []
    numbers: dict[str, Iterator[int]] = {}
    for item in inputs:
        first = path = output / item.relative.parent / (item.relative.stem + suffixes[0])
        while not claim(path):
            path = companion(first, f"-{next(numbers.setdefault(_identity(first), count(2)))}{suffixes[0]}")
        planned.append(path)
    return planned


def companion(result: Path, ending: str) -> Path:
    """The path of a further file beside a result: `a.png` and "-mask.png" give `a-mask.png`."""
    return result.with_name(result.stem + ending)


def _identity(path: Path) -> str:
    # Windows and macOS take names that differ in case or in Unicode form for one file.
    return unicodedata.normalize("NFC", str(path.resolve())).casefold()


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` once the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file atomically, making its folder if need be."""
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def is_file(name: Path | str) -> bool:
    """Unlike pathlib's, this answers for text that is too long to be a path."""
    return os.path.isfile(name)  # noqa: PTH113
