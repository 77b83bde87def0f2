"""A flat garment as panels of cloth, each with a warp that finds its points on the wearer."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from muslin.garment.kinds import Kind
from muslin.garment.segment.close_up import CloseUp
from muslin.garment.warp import template
from muslin.garment.warp.landmarks import Landmarks
from muslin.garment.warp.masks import Region
from muslin.garment.warp.placket import on_the_placket
from muslin.garment.warp.snap import snapped
from muslin.garment.warp.template import Run, curve, mirrored, outline

# How readily the spline misses a control point rather than bend, for points that span about one unit: one on
# an edge that the photo shows, one that is only regressed, and one on the middle of a closed front, which
# masks hardly show. Slack keeps lettering and zips straight.
_SLACK_SEEN, _SLACK_REGRESSED, _SLACK_FRONT = 0.004, 0.03, 0.6
# Fronts that lie further apart than this share of the chest's width are open, and are drawn shut.
_OPEN = 0.1
# A sleeve that shows less than this share of itself is copied from the other one.
_LEAST_SLEEVE_SEEN, _EVEN_SLEEVES = 0.45, 0.95
# As shares of a sleeve's width, and of the trunk's.
_SLEEVE_CLEARANCE, _TRUNK_CLEARANCE = 0.3, 0.045
# In half-widths of the chest: a neckline that ends nearer to the armpits leaves no room for a print.
_LEAST_CHEST = 0.4
_EVERY = 4
"""One in this many of a curve's points is a control point."""

_UP_THE_FRONT = template.CENTRE_FRONT[::-1]
_BARE = (Region.BACKGROUND, Region.SKIN, Region.OTHER_CLOTHES)
_SILHOUETTE = (Region.BACKGROUND,)
# What lies beyond each run where the photo shows the garment's true edge. An arm may hide a side seam.
_BEYOND: dict[Run, tuple[Region, ...]] = {
    template.COLLAR: _SILHOUETTE,
    template.SHOULDER_LINE: (Region.BACKGROUND, Region.SKIN),
    template.SIDE: _SILHOUETTE,
    template.HEMLINE: _BARE,
    template.OVERARM: _SILHOUETTE,
    template.CUFF: _BARE,
    template.UNDERARM: (Region.BACKGROUND, Region.OTHER_CLOTHES),
    template.WAISTLINE: (Region.SKIN, Region.OTHER_CLOTHES),
    template.OUTSEAM: _SILHOUETTE,
    template.LEG_HEM: (*_BARE, Region.OCCLUDER),
    template.INSEAM: _SILHOUETTE,
}


@dataclass(frozen=True, eq=False)
class Panel:
    outline: np.ndarray
    """In the flat frame: x = 0 on the garment's axis, in pixels of the photo's size."""
    flat: np.ndarray
    """Control points in the flat frame ..."""
    worn: np.ndarray
    """... and where each lies in the upright photo."""
    slack: np.ndarray
    """For each control point, the spline's regularisation."""
    sleeve: bool = False
    copied: bool = False
    """True where it shows the other side's cloth, because its own is hidden."""

    def _basis(self, flat_points: np.ndarray) -> np.ndarray:
        centre, unit = self.flat.mean(axis=0), np.ptp(self.flat, axis=0).max() + 1e-6
        points, controls = (
            ((given - centre) / unit).astype(np.float32) for given in (flat_points, self.flat)
        )
        squared = (points[:, None, 0] - controls[:, 0]) ** 2 + (points[:, None, 1] - controls[:, 1]) ** 2
        return np.column_stack([squared * np.log(squared + 1e-9), np.ones(len(points), np.float32), points])

    @cached_property
    def _weights(self) -> np.ndarray:
        count, rows = len(self.flat), self._basis(self.flat).astype(float)
        system = np.vstack([rows, np.hstack([rows[:, count:].T, np.zeros((3, 3))])])
        system += np.diag(np.append(self.slack, [-1e-9] * 3))
        return np.linalg.solve(system, np.vstack([self.worn, np.zeros((3, 2))]))

    def to_photo(self, flat_points: np.ndarray) -> np.ndarray:
        """Where N x 2 flat points lie in the upright photo, by a thin-plate spline (Bookstein, PAMI 1989)."""
        return self._basis(flat_points) @ self._weights

    @cached_property
    def worn_outline(self) -> np.ndarray:
        return self.to_photo(self.outline[::2])


@dataclass(frozen=True)
class Pattern:
    panels: tuple[Panel, ...]
    """Later ones lie over earlier ones."""
    gaps: list[np.ndarray]
    """Lines in the upright photo along which the backdrop may show: under the arms, or between the legs."""
    edges: list[np.ndarray]
    """The right half's edges in the flat frame, along which a trim may run."""
    opening: np.ndarray | None = None
    """The neck's opening in the flat frame, through which the inside of the back shows."""


def worn_mask(panels: list[Panel] | tuple[Panel, ...], seen: CloseUp) -> np.ndarray:
    """The pixels of the close-up that those panels are warped from."""
    mask = np.zeros(seen.regions.shape, np.uint8)
    for panel in panels:
        cv2.fillPoly(mask, [seen.window.to_view(panel.worn_outline).round().astype(np.int32)], 1)
    return mask > 0


def cut_pattern(marks: Landmarks, seen: CloseUp, kind: Kind) -> Pattern:
    if kind.group == "bottom":
        marks = _below_the_midriff(marks, seen)
        inner = {template.INSEAM: ()} if kind.name == "skirt" else {}
        legs = _halves(marks, seen, template.LEG, _BEYOND | inner)
        edges = _flat_lines(marks, template.OUTSEAM, template.WAISTLINE, template.LEG_HEM)
        if kind.name == "skirt":
            return Pattern((_whole(legs),), [], edges)
        return Pattern(tuple(legs), _worn_lines(marks, template.INSEAM), edges)
    marks = _drawn_in(marks) if marks.sleeved else marks
    gap = np.hypot(*np.diff(marks.worn[:, list(template.CENTRE_FRONT[1:])], axis=0)[0].T).mean()
    is_open = gap > _OPEN * 2 * marks.flat[template.ARMPIT, 0]
    beyond = _BEYOND | {_UP_THE_FRONT: _BARE if is_open else ()}
    fastened = None if is_open or kind.category not in ("jacket", "shirt") else on_the_placket(marks, seen)
    marks, front_slack = (fastened, _SLACK_SEEN) if fastened else (marks, _SLACK_FRONT)
    if not marks.sleeved:
        beyond |= {template.ARMHOLE: _BARE, template.SIDE: (Region.BACKGROUND, Region.SKIN)}
    fronts = _halves(marks, seen, template.TRUNK, beyond, template.FRONT_NECKLINE[1:], front_slack)
    trunk = fronts if is_open else [_level_at_the_chest(_whole(fronts), marks)]
    panels = (*(_sleeves(marks, seen) if marks.sleeved else ()), *trunk)
    gaps = _worn_lines(marks, template.SIDE, *[template.UNDERARM] * marks.sleeved)
    edges = _flat_lines(
        marks, template.SIDE, template.HEMLINE, *(template.OVERARM, template.CUFF) * marks.sleeved
    )
    return Pattern(panels, gaps, edges, template.opening(marks.flat))


def _below_the_midriff(marks: Landmarks, seen: CloseUp) -> Landmarks:
    """Bare skin hides no cloth, so a waist that was regressed onto it lies lower, both worn and flat."""
    x, y = seen.window.to_view(marks.worn[:, template.WAIST_CENTRE].mean(axis=0)).round().astype(int)
    below = seen.regions[max(y, 0) :, np.clip(x, 0, seen.regions.shape[1] - 1)]
    depth = int((below == Region.GARMENT).argmax()) if len(below) else 0
    if not depth or np.mean(below[:depth] == Region.SKIN) < 0.8:
        return marks
    flat, worn, waist = marks.flat.copy(), marks.worn.copy(), list(template.WAISTLINE)
    side, hip = flat[template.WAIST_SIDE], flat[template.OUTSEAM[1]]
    room = max(hip[1] - flat[template.WAIST_CENTRE, 1], 1e-3)
    drop = min((depth + max(-y, 0)) * seen.window.scale, 0.8 * room)
    flat[waist, 0] *= 1 + drop / room * (hip[0] / max(side[0], 1e-3) - 1)
    flat[waist, 1] += drop
    worn[:, waist, 1] += drop
    return replace(marks, flat=flat, worn=worn)


def _drawn_in(marks: Landmarks) -> Landmarks:
    """Masks do not show where a sleeve ends and the trunk begins, so both keep clear of that line.

    Wherever the backdrop shows between them, snapping brings their edges back.
    """
    worn = marks.worn.copy()
    inner, outer, side = list(template.UNDERARM[:-1]), list(template.OVERARM[:1:-1]), list(template.SIDE)
    worn[:, inner] += _SLEEVE_CLEARANCE * (worn[:, outer] - worn[:, inner])
    worn[:, side] += _TRUNK_CLEARANCE * (worn[::-1, side] - worn[:, side])
    return replace(marks, worn=worn)


def _worn_lines(marks: Landmarks, *runs: Run) -> list[np.ndarray]:
    return [half[list(run)] for half in marks.worn for run in runs]


def _flat_lines(marks: Landmarks, *runs: Run) -> list[np.ndarray]:
    return [outline(marks.flat, (run,)) for run in runs]


def _halves(
    marks: Landmarks,
    seen: CloseUp,
    runs: tuple[Run, ...],
    beyond: dict[Run, tuple[Region, ...]],
    inner: Run = (),
    front_slack: float = _SLACK_FRONT,
) -> list[Panel]:
    """The left and the right panel within those runs, with the landmarks `inner` as more control points."""
    flat = np.vstack([*(curve(marks.flat[list(run)])[:-1:_EVERY] for run in runs), marks.flat[list(inner)]])
    panels = []
    for side, half in zip((-1, 1), marks.worn, strict=True):
        # The runs go clockwise round the right half, and so anticlockwise round the left.
        snaps = (snapped(curve(half[list(run)]), side, seen, beyond.get(run, ())) for run in runs)
        lines, found = zip(*snaps, strict=True)
        slacks = [_SLACK_REGRESSED * (_SLACK_SEEN / _SLACK_REGRESSED) ** share[:-1:_EVERY] for share in found]
        if runs[-1] == _UP_THE_FRONT and not beyond[_UP_THE_FRONT]:
            slacks[-1][1:] = front_slack
        slack = np.concatenate([*slacks, [_SLACK_REGRESSED] * len(inner)])
        for index, run in enumerate(runs):
            # A corner moves with both of its edges.
            if runs[index - 1][-1] == run[0]:
                lines[index][0] += lines[index - 1][-1] - half[run[0]]
        worn = np.vstack([*(line[:-1:_EVERY] for line in lines), half[list(inner)]])
        panels.append(Panel(outline(marks.flat, runs) * (side, 1), flat * (side, 1), worn, slack))
    return panels


def _whole(halves: list[Panel]) -> Panel:
    left, right = halves
    off_axis = np.flatnonzero(right.outline[:, 0] > 1e-6)
    edge = right.outline[max(off_axis[0] - 1, 0) : off_axis[-1] + 2] if len(off_axis) else right.outline
    return Panel(
        np.vstack([edge, mirrored(edge[::-1])]),
        np.vstack([left.flat, right.flat]),
        np.vstack([left.worn, right.worn]),
        np.append(left.slack, right.slack),
    )


def _level_at_the_chest(trunk: Panel, marks: Landmarks) -> Panel:
    """A neckline lies deeper flat than worn. Held by one more point, the print below does not sag with it."""
    half_width, level = marks.flat[template.ARMPIT]
    if level - marks.flat[template.FRONT_NECK, 1] < _LEAST_CHEST * half_width:
        return trunk
    left, middle, right = trunk.to_photo(np.array([(x * half_width, level) for x in (-1, 0, 1)]))
    held = (middle[0], (left[1] + right[1]) / 2)
    flat, worn = np.vstack([trunk.flat, (0, level)]), np.vstack([trunk.worn, held])
    return Panel(trunk.outline, flat, worn, np.append(trunk.slack, _SLACK_REGRESSED))


def _sleeves(marks: Landmarks, seen: CloseUp) -> list[Panel]:
    # An arm bends, so a sleeve follows all of its points.
    halves = _halves(marks, seen, template.SLEEVE, _BEYOND)
    sleeves = [replace(panel, sleeve=True, slack=np.minimum(panel.slack, _SLACK_SEEN)) for panel in halves]
    worn = [worn_mask([sleeve], seen) for sleeve in sleeves]
    # One that is foreshortened, or that lies behind the trunk, is measured against the other.
    whole = np.maximum([mask.sum() for mask in worn], max(mask.sum() for mask in worn) * _EVEN_SLEEVES + 1)
    shown = [(seen.mask & mask).sum() for mask in worn] / whole
    worse = int(np.argmin(shown))
    if shown[worse] < _LEAST_SLEEVE_SEEN < shown[1 - worse]:
        sleeves[worse] = replace(sleeves[worse], worn=sleeves[1 - worse].worn, copied=True)
    return sleeves
