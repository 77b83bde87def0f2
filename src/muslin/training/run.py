"""A training run's folder: its checkpoints, log, curves and sample sheets."""

import csv
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout

from muslin.errors import MuslinError, UsageError
from muslin.files import atomic_path, write_bytes
from muslin.pictures import write_picture

FORMAT_VERSION = 1
Row = dict[str, float]


@dataclass
class History:
    """How far a run has come."""

    step: int = 0
    seconds: float = 0.0
    """Spent on steps, over all invocations."""
    waiting_seconds: float = 0.0
    """The part of `seconds` spent waiting for data."""
    losses: list[Row] = field(default_factory=list)
    """Each row holds a step, and the mean losses since the row before."""
    recent: list[Row] = field(default_factory=list)
    """The losses of each step since the last row."""
    scores: list[Row] = field(default_factory=list)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.latest, self.best, self.model = path / "latest.pt", path / "best.pt", path / "model.onnx"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out, and clear away what a killed one left half written."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise UsageError(f"{self.path}: another run is training there. Name another folder.") from None
        with lock:
            if self.model.exists() and not self.latest.exists():
                raise UsageError(
                    f"{self.path}: it holds a model.onnx but no run. Name another folder with `output`."
                )
            if self.best.exists() and not self.latest.exists():
                self.load(self.best)  # Other tools use this name too, and their file must not be replaced.
            for partial in self.path.glob(".*.partial"):
                partial.unlink()
            yield

    def set_aside(self, name: str) -> Path:
        """Move the run into a subfolder of that name.

        The checkpoint goes last, so a kill can be carried on.
        """
        kept = self.path / name
        kept.mkdir(exist_ok=True)
        for path in (
            self.model,
            self.best,
            *(self.path / n for n in ("sheets", "log.csv", "curves.png")),
            self.latest,
        ):
            if path.exists():
                path.rename(kept / path.name)
        return kept

    def save(self, path: Path, content: Mapping[str, Any]) -> None:
        with atomic_path(path) as partial, partial.open("wb") as file:
            try:
                torch.save({"format_version": FORMAT_VERSION, **content}, file)
            except RuntimeError:  # Torch reports a failed write under this type.
                raise MuslinError(
                    f"{path}: it could not be written. Free some disk space, then run the command again."
                ) from None
            file.flush()
            os.fsync(file.fileno())

    def load(self, path: Path) -> dict[str, Any]:
        try:
            content = torch.load(path, "cpu", weights_only=True)
            version = int(content["format_version"])
        except Exception:  # A damaged file fails in as many ways as the unpickler has.
            raise UsageError(
                f"{path}: this is not a whole Muslin checkpoint. "
                "Restore it, or name another folder with `output`."
            ) from None
        if version > FORMAT_VERSION:
            raise UsageError(f"{path}: it has format {version}, from a later Muslin. Upgrade.")
        return content

    def write_sheet(self, step: int, sheet: np.ndarray) -> None:
        write_picture(self.path / "sheets" / f"{step:08d}.png", sheet)

    def write_log(self, history: History) -> None:
        rows: dict[float, Row] = {}
        for row in (*history.losses, *history.scores):
            rows.setdefault(row["step"], {}).update(row)
        text = io.StringIO()
        writer = csv.DictWriter(text, ["step", *_columns(history.losses), *_columns(history.scores)])
        writer.writeheader()
        writer.writerows(rows[step] for step in sorted(rows))
        write_bytes(self.path / "log.csv", text.getvalue().encode())

    def draw_curves(self, history: History) -> None:
        from matplotlib.figure import Figure

        curves = [(name, history.losses, "C0") for name in _columns(history.losses)]
        curves += [(name, history.scores, "C1") for name in _columns(history.scores)]
        rows = -(-len(curves) // 4)
        figure = Figure((13, 2.6 * rows))
        figure.subplots_adjust(0.05, 0.12 / rows, 0.98, 1 - 0.12 / rows, 0.3, 0.4)
        for place, (name, table, colour) in enumerate(curves, 1):
            axes = figure.add_subplot(rows, 4, place)
            axes.plot(
                *zip(*((row["step"], row[name]) for row in table if name in row), strict=True), ".-" + colour
            )
            axes.set_title(name if table is history.losses else f"validation {name}", fontsize=10)
        with atomic_path(self.path / "curves.png") as partial:
            figure.savefig(partial, format="png")


def _columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row if name != "step"))
