"""The cameras' views as one cloud, or the reason why they make none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from muslin.drape.camera import dot
from muslin.drape.scan.align import align
from muslin.drape.scan.disk import NoDisk, depth_noise_mm, isolate
from muslin.drape.scan.patches import Patches, find_patches, patch_mm
from muslin.drape.scan.views import MIN_POINTS, View
from muslin.errors import MuslinError

MAX_SHIFT_MM = 5.0
_MIN_AGREEMENT = 0.85
_FACING = 0.35
_POINTS_IN_ALL = 240_000


@dataclass(frozen=True, eq=False)
class Fused:
    """The specimen, roughly level about the origin."""

    views: list[View]
    patches: Patches
    noise_mm: float
    shifts_mm: np.ndarray
    agreement: float

    @property
    def is_sound(self) -> bool:
        return self.agreement >= _MIN_AGREEMENT and self.shifts_mm.max() <= MAX_SHIFT_MM


def fuse(views: Sequence[View], up: np.ndarray | None = None) -> Fused:
    views = [view.at_most(_POINTS_IN_ALL // len(views)) for view in isolate(views, up)]
    noise_mm, still = depth_noise_mm(views), np.zeros(len(views))
    patches = [find_patches(view, patch_mm(noise_mm)) for view in views]
    is_seen = min(len(view.points) for view in views) >= MIN_POINTS and all(patches)
    if len(views) == 1 or not is_seen:
        return Fused(views, Patches.joined(patches), noise_mm, still, float(is_seen))
    # Cloth that is seen at a slant reads too far away, and would pull the cameras together.
    facing = [
        dot(own.normals, view.sight_lines(own.centres)) for own, view in zip(patches, views, strict=True)
    ]
    found = align([own.part(cos > _FACING) for own, cos in zip(patches, facing, strict=True)], noise_mm)
    return Fused(
        [view.moved(pose) for view, pose in zip(views, found.corrections, strict=True)],
        Patches.joined([own.moved(pose) for own, pose in zip(patches, found.corrections, strict=True)]),
        noise_mm,
        found.shifts_mm,
        float(found.agreement.min()),
    )


def fuse_cameras(names: Sequence[str], read: Callable[[str, str], View]) -> Fused:
    """`read(camera, owner)` gives the file that is named after `owner`, as seen by `camera`."""
    views = {name: read(name, name) for name in names}
    for a, b in combinations(names, 2):
        if len(views[a].points) == len(views[b].points) and np.array_equal(
            views[a].points, read(a, b).points
        ):
            raise MuslinError(f"cameras {a} and {b} have the same depth. Export each camera's own again.")
    fused = _attempt(list(views.values()))
    if fused and fused.is_sound:
        return fused
    if fused and fused.agreement > 0.95 and np.count_nonzero(fused.shifts_mm > MAX_SHIFT_MM / 2) == 1:
        raise _has_moved(
            names[int(fused.shifts_mm.argmax())], f" by about {fused.shifts_mm.max():.0f} mm at the cloth"
        )
    raise _swap(views, read) or _odd_one(views, fused) or _disagreement(fused)


def _attempt(views: Sequence[View]) -> Fused | None:
    try:
        return fuse(views)
    except NoDisk:
        return None


def _doubt(fused: Fused | None) -> float:
    """Lower is better, and infinity is unsound."""
    return 1 - fused.agreement + fused.shifts_mm.max() / 100 if fused and fused.is_sound else np.inf


def _swap(views: dict[str, View], read: Callable[[str, str], View]) -> MuslinError | None:
    doubts = {}
    for a, b in combinations(views, 2):
        try:
            doubts[a, b] = _doubt(_attempt(list((views | {a: read(a, b), b: read(b, a)}).values())))
        except MuslinError:  # The one's lenses do not fit the other's picture.
            continue
    # In an even ring, swapping either pair of opposite cameras gives the same drape, half a turn apart.
    best = min(doubts.values(), default=np.inf)
    pairs = [f"{a} and {b}" for a, b in sorted(doubts, key=doubts.__getitem__) if doubts[a, b] < best + 0.01]
    if not pairs:
        return None
    return MuslinError(
        f"cameras {' (or '.join(pairs)}{')' * (len(pairs) - 1)} are swapped. Exchange their files."
    )


def _odd_one(views: dict[str, View], fused: Fused | None) -> MuslinError | None:
    if len(views) < 3:
        return None
    doubts = {name: _doubt(_attempt([v for other, v in views.items() if other != name])) for name in views}
    name = min(doubts, key=doubts.__getitem__)
    if doubts[name] == np.inf:
        return None
    index = list(views).index(name)
    if fused and len(fused.views[index].points) < MIN_POINTS:
        return MuslinError(
            f"camera {name}'s depth is empty where the others see the specimen: it is blocked, has moved, or "
            "uses another depth unit. Check it, and calibrate again if it has moved."
        )
    return _has_moved(name)


def _has_moved(name: str, how_far: str = "") -> MuslinError:
    return MuslinError(
        f"camera {name} has moved{how_far} since calibration, or its file is from another shot: the other "
        "cameras agree without it. Calibrate again."
    )


def _disagreement(fused: Fused | None) -> MuslinError:
    if fused is None:
        return NoDisk()
    return MuslinError(
        "the cameras do not see one surface: several have moved or are swapped, or the depth unit or the rig "
        "file is wrong. Check the file names and `depth_unit`, then calibrate again."
    )
