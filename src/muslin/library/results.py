"""What a library's calls return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from muslin.drape.tester import Tester
from muslin.errors import MuslinError
from muslin.tables import find_column

Kind = Literal["garments", "fabrics"]
Status = Literal["added", "updated", "moved", "unchanged", "removed", "failed"]


class NotFound(MuslinError):
    """The library has nothing of that name."""


@dataclass(frozen=True)
class Entry:
    """One picture of a product or a fabric."""

    id: int
    name: str
    """The product's or the fabric's."""
    path: Path | None
    """None for a picture that was indexed from memory."""
    details: dict[str, str]
    """The user's own columns, for the variant that the picture shows."""

    @property
    def title(self) -> str:
        """What the user's table calls it, or else its name."""
        return self.details.get(find_column(self.details, "title", "product name", "name") or "", self.name)

    def as_line(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {"name": self.name, "path": self.path and str(self.path), "details": self.details}


@dataclass(frozen=True)
class Match(Entry):
    """A product or a fabric that a search found, shown by its picture that is nearest the query."""

    score: float
    """Higher is more alike."""
    close: bool | None = None
    """Whether it is as alike as the very thing in the query usually is. None where that is not known."""

    def as_line(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {**super().as_line(), "score": round(self.score, 5), "close": self.close}


@dataclass(frozen=True)
class Product:
    """All that a library holds under one name."""

    name: str
    pictures: tuple[Entry, ...]
    variants: tuple[dict[str, str], ...]
    """Each variant's columns."""

    @property
    def title(self) -> str:
        """What the user's table calls it, or else its name."""
        return self.pictures[0].title


@dataclass(frozen=True)
class Query:
    """A picture, words or a stored product, described once to be searched with in several ways."""

    vector: np.ndarray
    """float32. In a garment library it has unit length, and a score is its dot product with an entry's."""
    note: str | None = None
    garment: str | None = None
    """ "top", "bottom" or "dress", where one was found in the picture."""
    category: str | None = None
    box: tuple[float, float, float, float] | None = None
    """The garment's left, top, width and height, as shares of the upright photo's width and height."""
    is_text: bool = False
    without: tuple[int, ...] = ()
    """Entries to leave out of the matches: those of a stored product that is itself the query."""

    def as_line(self) -> dict[str, Any]:
        """What was found in the picture, ready for JSON."""
        found = {"garment": self.garment, "category": self.category, "box": self.box and list(self.box)}
        return {name: value for name, value in (found | {"note": self.note}).items() if value}


@dataclass(frozen=True)
class Found:
    """A search's answer for one garment or specimen."""

    query: Query
    matches: list[Match]

    def as_line(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {**self.query.as_line(), "matches": [match.as_line() for match in self.matches]}


@dataclass(frozen=True, slots=True)
class Indexed:
    """What indexing did with one picture."""

    input: str
    name: str
    status: Status
    error: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Attached:
    """How a table was joined to a library."""

    key: str
    """The column that named the entries."""
    entries: int
    unmatched_lines: tuple[int, ...]


@dataclass(frozen=True)
class Summary:
    """What a library holds."""

    kind: Kind
    entries: int
    """How many pictures."""
    descriptor: str
    tester: Tester | None
    columns: tuple[str, ...]
    products: int = 0
    """How many products or fabrics."""
    numeric_columns: tuple[str, ...] = ()
    """The columns that < and > can compare."""
    reads_text: bool = False
    """Whether it can be searched by words."""
