"""Remember an unfinished command's results, so that the same command carries on where it stopped."""

import hashlib
import io
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
from platformdirs import user_cache_path

from muslin import __version__

_KEPT_S = 30 * 24 * 3600

Lines = list[dict[str, Any]]


class Journal:
    """A file in the user's cache that lasts until its batch ends.

    A result is used again only while its work, its job and every file that they name are unchanged.
    The journal only saves time, so a batch goes on without it where it cannot be written.
    """

    def __init__(self, work: object, first_job: object) -> None:
        self._started = time.time()
        work_digest, shared_files = _fingerprint(work)
        identity = (__version__, Path.cwd(), work_digest, _stamp(shared_files), _fingerprint(first_job)[0])
        self._path = user_cache_path("muslin") / "batches" / f"{_digest(repr(identity).encode())}.jsonl"
        self._output_folders: set[Path] = set()
        self._earlier: dict[str, bytes] = {}
        self._resumed = False
        with suppress(OSError):
            self._resumed = self._path.is_file()
            if self._resumed:
                with self._path.open("rb") as file:
                    self._earlier = {line[:32].decode("latin-1"): line[32:] for line in file}
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._path.touch()

    def recall(self, job: object, name: object) -> Lines | None:
        """The job's lines from an earlier run, if they still hold."""
        if not self._earlier:
            return None
        key, files = _fingerprint(job)
        try:
            stamp, lines = json.loads(self._earlier.get(key, b""))
        except ValueError:  # It was not reached, or a kill tore its line.
            return None
        return lines if stamp == self._stamp_all(files, name, lines) else None

    def record(self, job: object, name: object, lines: Lines) -> None:
        key, files = _fingerprint(job)
        entry = json.dumps([self._stamp_all(files, name, lines), lines], default=str)
        with suppress(OSError), self._path.open("ab") as file:
            file.write(f"\n{key}{entry}".encode())

    def finish(self) -> None:
        """Forget this batch and those long abandoned, and clear away what a killed run was writing."""
        with suppress(OSError):
            self._path.unlink(missing_ok=True)
            _remove_older(self._path.parent.glob("*.jsonl"), self._started - _KEPT_S)
            for folder in self._output_folders if self._resumed else ():
                _remove_older(folder.glob(f".{'[0-9a-f]' * 16}.partial"), self._started)

    def _stamp_all(self, job_files: list[Path], name: object, lines: Lines) -> str:
        self._output_folders.update(Path(line["output"]).parent for line in lines if line.get("output"))
        # An input may be a folder, as a scan's is, and any text in a line may name a further output.
        inputs = sorted(name.rglob("*")) if isinstance(name, Path) and name.is_dir() else []
        texts = [value for line in lines for value in line.values() if isinstance(value, str | Path)]
        return _stamp([*job_files, str(name), *inputs, *texts])


def _fingerprint(value: object) -> tuple[str, list[Path]]:
    """A digest of a value, and the paths anywhere within it."""
    paths = []

    class Finder(cloudpickle.Pickler):
        def persistent_id(self, part: object) -> str | None:
            if isinstance(part, Path):
                paths.append(part)
                return str(part)
            return None

    content = io.BytesIO()
    Finder(content).dump(value)
    return _digest(content.getvalue()), paths


def _stamp(paths: Iterable[Path | str]) -> str:
    """Changes when any of these files does. Folders change with every result, so they do not count."""
    states = []
    for path in paths:
        with suppress(OSError, ValueError):
            state = Path(path).stat()
            if not Path(path).is_dir():
                states.append((str(path), state.st_size, state.st_mtime_ns))
    return _digest(repr(states).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _remove_older(files: Iterable[Path], moment: float) -> None:
    for file in files:
        if file.stat().st_mtime < moment:
            file.unlink(missing_ok=True)
