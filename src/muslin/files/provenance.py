"""Remember which input each result was made from.

A folder of results holds one hidden file with a line of JSON for each. Paths in it are relative, so they
hold when the folder moves along with its inputs. A file with no line, or one that has been edited since,
counts as the user's own, so a lost line can never cost a file.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

RECORD_NAME = ".muslin-results"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class _Entry:
    version: int
    name: str
    sources: list[str]
    size: int
    modified_ns: int
    sha256: str


def record(path: Path, content: Path, sources: Iterable[Path]) -> None:
    """Note that the file now at `content`, which is about to become `path`, was made from `sources`."""
    folder, state = real_path(path.parent), content.stat()
    places = [_relative(real_path(source), folder) for source in sources]
    entry = _Entry(FORMAT_VERSION, path.name, places, state.st_size, state.st_mtime_ns, _sha256(content))
    # One write of one line, so that workers can share the file. It starts anew after a line that a kill tore.
    # In a shared folder, the record may be another user's.
    with suppress(PermissionError), (folder / RECORD_NAME).open("ab", buffering=0) as file:
        file.write(f"\n{json.dumps(asdict(entry))}".encode())


class Provenance:
    """Looks results up, reading each folder's record once."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[_Entry]]] = {}

    def sources(self, path: Path) -> set[Path] | None:
        """The real paths that a file was made from, or None unless it is a result as Muslin wrote it."""
        if path.parent not in self._folders:
            self._folders[path.parent] = _read(path.parent)
        for entry in reversed(self._folders[path.parent].get(path.name, ())):
            with suppress(OSError):
                state = path.stat()
                # A copy has a new time, so only then is the content read.
                if state.st_size == entry.size and (
                    state.st_mtime_ns == entry.modified_ns or _sha256(path) == entry.sha256
                ):
                    return {real_path(path.parent / source) for source in entry.sources}
        return None


def real_path(path: Path) -> Path:
    """The path with its links followed. Unlike pathlib's, this answers for a link to itself."""
    return Path(os.path.realpath(path))


def _read(folder: Path) -> dict[str, list[_Entry]]:
    entries = defaultdict(list)
    with suppress(OSError), (folder / RECORD_NAME).open("rb") as file:
        for line in file:
            with suppress(ValueError, TypeError):
                entry = _Entry(**json.loads(line))
                if entry.version == FORMAT_VERSION:
                    entries[entry.name].append(entry)
    return entries


def _relative(source: Path, folder: Path) -> str:
    # No relative path leads from one Windows drive to another.
    return Path(os.path.relpath(source, folder) if source.drive == folder.drive else source).as_posix()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
