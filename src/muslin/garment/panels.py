"""A flat garment as panels of cloth, each of which knows where it lies on the wearer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

CURVE_STEPS = 8

WornAt = Callable[[np.ndarray], np.ndarray]
"""Takes points of the flat garment to the canvas."""


@dataclass(frozen=True)
class Panel:
    outline: np.ndarray
    flat: np.ndarray
    """Some points of the flat garment ..."""
    worn: np.ndarray
    """... and where each lies on the canvas."""
    usable: np.ndarray
    """The canvas's pixels that show this panel."""
    sleeve: bool = False
    stiffness: float = 0.002
    """The higher, the less the warp bends to meet its points."""

    def worn_at(self, points: np.ndarray) -> np.ndarray:
        """Where any flat points lie on the canvas, by a thin-plate spline."""

        def basis(at: np.ndarray) -> np.ndarray:
            squared = (at[:, None, 0] - self.flat[:, 0]) ** 2 + (at[:, None, 1] - self.flat[:, 1]) ** 2
            return np.column_stack([squared * np.log(squared + 1e-9), np.ones(len(at)), at])

        count, rows = len(self.flat), basis(self.flat)
        system = np.vstack([rows, np.hstack([rows[:, count:].T, np.zeros((3, 3))])])
        system += np.diag([self.stiffness] * count + [-1e-9] * 3)
        return basis(points) @ np.linalg.solve(system, np.vstack([self.worn, np.zeros((3, 2))]))


@dataclass(frozen=True)
class Trim:
    outlines: list[np.ndarray]
    colour: np.ndarray


@dataclass(frozen=True)
class Cut:
    """Lengths are in trunk lengths, with x = 0 on the garment's axis. Later panels lie over earlier ones."""

    panels: tuple[Panel, ...]
    seams: tuple[np.ndarray, ...] = ()
    opening: np.ndarray | None = None
    """The front neckline, above which the inside of the back shows."""
    back_collar: Panel | None = None
    """The one panel that lies inside the opening."""
    tailored: bool = False
    """True of a jacket or coat."""
    trim: Trim | None = None
    """A neckband in a colour of its own."""

    @property
    def layers(self) -> tuple[Panel, ...]:
        return (*self.panels, self.back_collar) if self.back_collar else self.panels


def mirrored(points: np.ndarray) -> np.ndarray:
    return points * (-1, 1)


def both_halves(right: np.ndarray) -> np.ndarray:
    """A line that starts on the axis, continued by its mirror image: from the left end to the right."""
    return np.vstack([mirrored(right[:0:-1]), right])


def curve(points: np.ndarray) -> np.ndarray:
    """A smooth line through the points, with CURVE_STEPS pieces between each two."""
    chords = np.diff(points, axis=0)
    lengths = np.hypot(*chords.T)[:, None] + 1e-9
    inner = (chords[:-1] + chords[1:]) / (lengths[:-1] + lengths[1:])
    headings = np.vstack([chords[:1] / lengths[:1], inner, chords[-1:] / lengths[-1:]])
    t = np.linspace(0, 1, CURVE_STEPS, endpoint=False)[:, None, None]
    bend = (
        t * (1 - t) * ((1 - t) * (headings[:-1] * lengths - chords) - t * (headings[1:] * lengths - chords))
    )
    return np.vstack([(points[:-1] + t * chords + bend).swapaxes(0, 1).reshape(-1, 2), points[-1:]])


def at_shares(line: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The points at those shares of a line's length."""
    run = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
    return np.column_stack([np.interp(shares * run[-1], run, values) for values in line.T])
