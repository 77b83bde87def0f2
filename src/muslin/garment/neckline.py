"""Find a top's front neckline: the neat curve that best parts cloth from what shows above it."""

from itertools import product

import numpy as np

from muslin.garment.body import looked_up
from muslin.garment.panels import Panel, WornAt, at_shares
from muslin.garment.parse import Parse
from muslin.garment.parts import Part

_STEP = 0.01
_BAND = 0.03
_OWN_COLOUR = 35
_SKIN_TONES = np.linspace((70, 45, 35), (240, 205, 180), 16)
# Where the neck is hidden, these settle it.
_USUAL_DEPTH, _COST_OF_DEPTH = 0.12, 2.0
_COLUMNS = np.arange(-0.36, 0.361, _STEP)
# A V, a soft V, a round neck and a square one, as the power of a superellipse.
_POWERS = (1.0, 1.4, 2.0, 3.2)
_SHIFTS = np.arange(-0.06, 0.061, 0.015)


def _depths(x: np.ndarray, half_width: np.ndarray | float, power: np.ndarray | float) -> np.ndarray:
    return (1 - np.minimum(abs(x) / half_width, 1) ** power) ** (1 / power)


def front_neckline(
    parse: Parse,
    own: np.ndarray,
    worn_at: WornAt,
    neck: np.ndarray,
    deepest: float,
    lapels: bool = False,
) -> tuple[np.ndarray, float]:
    """The neckline from one neck point to the other, and how far off the axis it was found."""
    rows = np.arange(neck[1], np.clip(deepest, neck[1] + 0.05, neck[1] + 1), _STEP)
    places = worn_at(np.dstack(np.meshgrid(_COLUMNS, rows)))
    # Hair, scarves and a jacket may hide either, so they hardly vote.
    open_votes = np.array([0.3, 1, 0.08, 0.05, *[1] * (len(Part) - 4)], np.float32)
    open_votes[Part.JACKET] = 0
    votes = np.where(own, np.float32(-1), open_votes[parse.parts])
    totals = looked_up(votes, places).cumsum(axis=0)
    shapes = np.array(
        list(
            product(
                np.linspace(0.75, 1.1, 4) * max(neck[0], 0.08), _POWERS[:1] if lapels else _POWERS, _SHIFTS
            )
        )
    )
    half_width, power, shift = shapes.T[..., None]
    profiles = _depths(_COLUMNS - shift, half_width, power)
    ends = np.arange(len(rows), dtype=np.float32)[:, None, None] * profiles.astype(np.float32)
    cells = ends.astype(np.int16) * np.int16(len(_COLUMNS)) + np.arange(len(_COLUMNS), dtype=np.int16)
    merits = totals.take(cells, mode="clip") @ np.ones(len(_COLUMNS), np.float32)
    merits = merits - 150 * abs(shift.T) - 2 * (power.T != 2)
    if not lapels:
        merits -= _COST_OF_DEPTH * abs(rows - neck[1] - _USUAL_DEPTH)[:, None] / _STEP
    depth, best = np.unravel_index(merits.argmax(), merits.shape)
    x = -np.cos(np.linspace(0, np.pi, 33)) * shapes[best, 0]
    line = np.column_stack([x, neck[1] + max(depth * _STEP, 0.035) * _depths(x, *shapes[best, :2])])
    return line, float(shapes[best, 2])


def trim_colour(parse: Parse, worn_at: WornAt, front: np.ndarray) -> np.ndarray | None:
    """The colour of a neckband that has one of its own. It is too thin to survive the parser and the warp."""
    rim, outwards = _rim(front, np.linspace(0.2, 0.8, 15))
    offsets = np.append(-0.07, np.arange(-0.02, 0.041, 0.005))
    places = worn_at(rim + offsets[:, None, None] * outwards)
    (neck, *rings), parts = looked_up(parse.picture, places).astype(float), looked_up(parse.parts, places)
    if (parts[0] == Part.SKIN).mean() < 0.7 or (parts == Part.HAIR).mean() > 0.15:
        return None
    below = looked_up(parse.picture, worn_at(rim + np.array([0.075, 0.09, 0.105])[:, None, None] * outwards))
    skin, cloth = np.median(neck, axis=0), np.median(below, axis=(0, 1))
    # Where cloth meets skin, each pixel is some blend of the two, or skin in another light.
    blends = np.vstack(
        [
            np.linspace(skin, cloth, 12),
            np.linspace(0.45 * skin, 0.55 * skin + (115, 92, 78), 20),
            _SKIN_TONES,
            [0.6 * cloth],
        ]
    )
    colours = np.median(rings, axis=1)
    apart = abs(colours[:, None] - blends).sum(axis=2).min(axis=1)
    apart -= np.percentile(abs(np.array(rings) - colours[:, None]).sum(axis=2), 60, axis=1)
    return colours[apart.argmax()] if np.sort(apart)[-2] > _OWN_COLOUR else None


def _rim(front: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points at those shares of the neckline, and unit steps from each into the cloth."""
    rim = at_shares(front, shares)
    heading = np.gradient(rim, axis=0)
    return rim, heading[:, ::-1] * (-1, 1) / np.hypot(*heading.T)[:, None]


def neckband(back: np.ndarray, front: np.ndarray) -> list[np.ndarray]:
    """The outlines of the band round the front of the neck, and round the back."""
    rim, outwards = _rim(front, np.linspace(0, 1, 33))
    return [np.vstack([rim, (rim + _BAND * outwards)[::-1]]), np.vstack([back, back[::-1] + (0, _BAND)])]


def back_collar(back: np.ndarray, front: np.ndarray, worn_at: WornAt, own: np.ndarray) -> Panel | None:
    """The band along the back of the neck, cut from the one along the front. None if that hides it."""
    if front[:, 1].max() < back[:, 1].max() + 2 * _BAND:
        return None
    shares = np.linspace(0, 1, 9)
    edge, (rim, outwards) = at_shares(back, shares), _rim(front, 0.1 + 0.8 * shares)
    lower = np.array([0, _BAND])
    worn = worn_at(np.vstack([rim + 0.5 * _BAND * outwards, rim + 1.0 * _BAND * outwards]))
    return Panel(
        np.vstack([back, back[::-1] + lower]), np.vstack([edge, edge + lower]), worn, own, stiffness=1e-4
    )
