"""Find the inputs in the files and folders that a user names."""

import logging
import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from muslin.errors import MuslinError, UsageError
from muslin.files.kinds import MESH_SUFFIXES, PICTURE_SUFFIXES
from muslin.files.provenance import Provenance, real_path

_log = logging.getLogger(__name__)

# Nobody expects these to be read as pictures, so passing them over needs no word.
_SIDE_FILES = (".csv", ".tsv", ".xlsx", ".txt", ".md", ".json", ".html", ".xml", ".db", ".ini", ".sqlite")
_EXPECTED = {*_SIDE_FILES, *PICTURE_SUFFIXES, *MESH_SUFFIXES, ".mtl", ".pcd", ".onnx"}


@dataclass(frozen=True)
class Input:
    path: Path
    relative: Path
    """Its place under the folder that the user named; the bare file name for a named file."""


def find_inputs(
    paths: Iterable[str | os.PathLike[str]], suffixes: Collection[str], skip: Path | None = None
) -> list[Input]:
    """Each named file, and each named folder's files with those suffixes, in sorted order.

    A named file is taken whatever it is, so that its reader can say what is wrong with it. Linked subfolders
    are followed. Hidden files, the subfolder `skip` that results go to, and Muslin's own results of files
    in the same named folder are passed over.
    """
    inputs = []
    for path in map(Path, paths):
        if not os.path.isdir(path):  # noqa: PTH112
            inputs.append(Input(path, Path(path.name)))
            continue
        files = sorted(_walk(path, real_path(skip) if skip else None))
        found = [file for file in files if file.suffix.lower() in suffixes]
        if not found:
            raise UsageError(f"{path}: the folder holds no {', '.join(suffixes)} file. Name one that does.")
        if others := [file for file in files if file.suffix.lower() not in {*suffixes, *_EXPECTED}]:
            _log.info("%s: passed over %s, of a kind that is not read.", path, _counted(others))
        if results := _results_among(found):
            _log.info("%s: passed over %s, made from other files there.", path, _counted(sorted(results)))
        inputs += [Input(file, file.relative_to(path)) for file in found if file not in results]
    return inputs


def _walk(top: Path, skip: Path | None) -> Iterator[Path]:
    """Each folder's files once. Links come last, so that a folder goes by its own name where it can."""
    visited: set[Path] = set()
    above = real_path(top).parents
    roots = deque([top])
    while roots:
        for parent, folders, names in os.walk(roots.popleft(), onerror=_report_closed):
            real = real_path(Path(parent))
            if real in visited or real in above or (real == skip and visited):
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            roots += filter(Path.is_symlink, (Path(parent, name) for name in folders))
            yield from (Path(parent, name) for name in names if not name.startswith("."))


def _report_closed(error: OSError) -> None:
    _log.warning("%s: passed over, since it cannot be opened (%s).", error.filename, error.strerror)


def _results_among(files: list[Path]) -> set[Path]:
    provenance = Provenance()
    made = {file: sources - {real_path(file)} for file in files if (sources := provenance.sources(file))}
    present = set(map(real_path, files)) if made else set()
    return {file for file, sources in made.items() if not sources.isdisjoint(present)}


def _counted(files: list[Path]) -> str:
    return files[0].name if len(files) == 1 else f"{len(files)} files such as {files[0].name}"


def is_file(name: Path | str) -> bool:
    """Unlike pathlib's, this answers for text that is too long to be a path."""
    return os.path.isfile(name)  # noqa: PTH113


def refuse_lfs_pointer(path: Path) -> None:
    """Name the cause if a file that does not open is what a clone without Git LFS leaves in its place."""
    with path.open("rb") as file:
        if file.read(64).startswith(b"version https://git-lfs"):
            raise MuslinError("this is a Git LFS pointer, not the file itself. Fetch that with: git lfs pull")
