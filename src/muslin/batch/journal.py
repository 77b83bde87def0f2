"""Remember an unfinished batch's results, so that the same batch carries on where it stopped."""

import base64
import hashlib
import io
import pickle
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
from platformdirs import user_cache_path

from muslin import __version__
from muslin.files.write import PARTIAL_PATTERN

_KEPT_S = 30 * 24 * 3600
_KEY_LENGTH = 32


class Journal:
    """A file in the user's private cache that lasts until its batch ends.

    A result is used again only while its work, its job, every file that they name and every file that it
    wrote are unchanged. The journal only saves time, so a batch goes on where it cannot be written.
    """

    def __init__(self, work: object, first_job: object) -> None:
        self._started = time.time()
        work_digest, shared_files = _fingerprint(work)
        identity = (__version__, Path.cwd(), work_digest, _stamp(shared_files), _fingerprint(first_job)[0])
        self._path = user_cache_path("muslin") / "batches" / f"{_digest(repr(identity).encode())}.journal"
        self._output_folders: set[Path] = set()
        self._earlier: dict[str, bytes] = {}
        self._resumed = False
        with suppress(OSError):
            self._resumed = self._path.is_file()
            if self._resumed:
                with self._path.open("rb") as file:
                    self._earlier = {
                        line[:_KEY_LENGTH].decode("latin-1"): line[_KEY_LENGTH:] for line in file
                    }
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._path.touch(mode=0o600)

    def recall(self, job: object, source: Path | None) -> Any:
        """The job's result from an earlier run if it still holds, or else None."""
        if not self._earlier:
            return None
        key, files = _fingerprint(job)
        try:
            stamp, written, result = pickle.loads(base64.b64decode(self._earlier.get(key, b"")))
        except Exception:  # It was not reached, or a kill tore its line, which can raise anything.
            return None
        return result if stamp == self._stamp_all(files, source, written) else None

    def record(self, job: object, source: Path | None, result: object, written: Sequence[Path]) -> None:
        key, files = _fingerprint(job)
        entry = cloudpickle.dumps((self._stamp_all(files, source, written), written, result))
        with suppress(OSError), self._path.open("ab") as file:
            file.write(b"\n" + key.encode() + base64.b64encode(entry))

    def finish(self) -> None:
        """Forget this batch and those long abandoned, and clear away what a killed run was writing."""
        with suppress(OSError):
            self._path.unlink(missing_ok=True)
            _remove_older(self._path.parent.iterdir(), self._started - _KEPT_S)
            for folder in self._output_folders if self._resumed else ():
                _remove_older(folder.glob(PARTIAL_PATTERN), self._started)

    def _stamp_all(self, job_files: list[Path], source: Path | None, written: Sequence[Path]) -> str:
        self._output_folders.update(path.parent for path in written)
        # An input may be a folder, as a scan's is.
        inputs = [] if source is None else [source, *sorted(source.rglob("[!.]*"))]
        return _stamp([*job_files, *inputs, *written])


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


def _stamp(paths: Iterable[Path]) -> str:
    """Changes when any of these files does. Folders change with every result, so they do not count."""
    states = []
    for path in paths:
        with suppress(OSError, ValueError):
            state = path.stat()
            if not path.is_dir():
                states.append((str(path), state.st_size, state.st_mtime_ns))
    return _digest(repr(states).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_KEY_LENGTH]


def _remove_older(files: Iterable[Path], moment: float) -> None:
    for file in files:
        if file.stat().st_mtime < moment:
            file.unlink(missing_ok=True)
