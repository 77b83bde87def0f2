"""What a library's calls return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from muslin.drape.tester import Tester

Kind = Literal["garments", "fabrics"]


@dataclass(frozen=True)
class Entry:
    id: int
    name: str
    path: Path | None
    """None for a picture that was indexed from memory."""
    details: dict[str, str]
    """The user's own columns."""

    def as_line(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {"name": self.name, "path": self.path and str(self.path), "details": self.details}


@dataclass(frozen=True)
class Match(Entry):
    score: float
    """Higher is more alike."""

    def as_line(self) -> dict[str, Any]:
        return {**super().as_line(), "score": round(self.score, 5)}


@dataclass(frozen=True)
class Query:
    """A picture, described once so that it can be searched with in several ways."""

    vector: np.ndarray
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Indexed:
    input: str
    name: str
    status: Literal["added", "updated", "moved", "unchanged", "failed"]
    error: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Attached:
    key: str
    """The column that named the entries."""
    entries: int
    unmatched_lines: tuple[int, ...]


@dataclass(frozen=True)
class Summary:
    kind: Kind
    entries: int
    descriptor: str
    tester: Tester | None
    columns: tuple[str, ...]
