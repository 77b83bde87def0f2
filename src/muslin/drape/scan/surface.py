"""One fused cloud to one mesh, level on the origin, with what was measured on the way."""

from dataclasses import dataclass, field

import numpy as np

from muslin.drape.camera import length, unit
from muslin.drape.mesh import Mesh, ring_mesh
from muslin.drape.scan.disk import find_disk
from muslin.drape.scan.edge import cut, find_hem
from muslin.drape.scan.fusion import MAX_SHIFT_MM, Fused
from muslin.drape.scan.growth import ANGLES, SPOKES, START_INSIDE_MM, STEP_MM, grow
from muslin.drape.scan.patches import patch_mm, tree_of
from muslin.drape.scan.sheet import fit
from muslin.drape.scan.views import surface_samples
from muslin.errors import MuslinError

_FALL_MM = 1.0
_SPECIMEN_PULL = 10
"""A round specimen's centre counts for as much as this many spokes of rim."""
_WELL_SEEN = 0.9
_UNEVEN, _MAX_UNEVEN = 0.04, 0.15
"""As shares of the diameter: the first gets a note, the second no mesh."""
_MIN_SEEN, _MIN_HEM_SEEN, _MIN_ON_SHEET = 0.7, 0.5, 0.95


@dataclass(frozen=True, eq=False)
class Scan:
    mesh: Mesh
    cloud: np.ndarray
    """All cameras' points on the specimen, in the mesh's frame."""
    seen: float
    """The share of the specimen's area that has points on it. The rest of the mesh is inferred."""
    specimen_mm: float
    """The specimen's diameter, measured along the cloth."""
    uneven_mm: float
    """How much further the hem is from the centre, along the cloth, at its furthest than at its nearest."""
    noise_mm: float
    shifts_mm: dict[str, float] = field(default_factory=dict)
    """How far each camera's points were moved to meet the others'."""

    @property
    def note(self) -> str | None:
        notes = [
            f"camera {name} was {shift_mm:.1f} mm off and was put right; calibrate again soon"
            for name, shift_mm in self.shifts_mm.items()
            if shift_mm > MAX_SHIFT_MM / 2
        ]
        if self.seen < _WELL_SEEN:
            notes.append(f"{1 - self.seen:.0%} of the specimen was hidden, and is inferred")
        if self.uneven_mm > _UNEVEN * self.specimen_mm:
            notes.append(
                f"the hem is {self.uneven_mm:.0f} mm further out in places: the specimen is off centre or "
                "not round, or the cameras got no depth from part of it"
            )
        return "; ".join(notes) + "." if notes else None


def reconstruct(fused: Fused) -> Scan:
    disk = find_disk(fused.patches, fused.noise_mm)
    to_disk = np.linalg.inv(disk.pose)
    views, patches = [view.moved(to_disk) for view in fused.views], fused.patches.moved(to_disk)
    start_mm = disk.radius_mm - START_INSIDE_MM
    # The stand is under the disk's middle, and a pin may be on it.
    skirt = patches.part(length(patches.centres[:, :2]) > 0.4 * disk.radius_mm)
    rings = grow(skirt, patch_mm(fused.noise_mm), start_mm, two_sided=views[0].camera is None)
    if len(rings) * STEP_MM < START_INSIDE_MM + 14:
        raise MuslinError(
            "no cloth hangs over the disk's edge. Lay the specimen on it and take the shot again."
        )
    rings = fit(rings, views, fused.noise_mm)
    hem, hem_seen = find_hem(rings, views, fused.noise_mm)
    rings = cut(rings, hem)
    reach_mm = start_mm + length(np.diff(rings, axis=0)).sum(axis=0)
    centre, rim_mm = _rim(rings, reach_mm)
    mesh = ring_mesh(_flat_on_disk(rings - centre, rim_mm))

    cloud = np.concatenate([view.points for view in views]) - centre.astype(np.float32)
    seen = _seen_share(mesh, cloud)
    skirt = skirt.part(length(skirt.centres) > start_mm)
    on_sheet = _is_near(skirt.centres - centre, mesh.vertices, 4 + 2 * fused.noise_mm)
    on_stand = (length(cloud[:, :2]) < 0.4 * rim_mm) & (cloud[:, 2] < -10)
    scan = Scan(
        mesh,
        cloud[~on_stand],
        seen,
        float(2 * reach_mm.mean()),
        float(np.ptp(reach_mm - rings[0] @ centre / start_mm)),
        fused.noise_mm,
    )
    _check(scan, hem_seen, float(np.average(on_sheet, weights=skirt.counts)))
    return scan


def _seen_share(mesh: Mesh, cloud: np.ndarray) -> float:
    """The share of the surface that is not much further from a point than is usual."""
    gaps_mm = tree_of(cloud).query(surface_samples(mesh, 4000)[0], distance_upper_bound=5)[0]
    return float(np.mean(gaps_mm < np.clip(2.5 * np.median(gaps_mm), 1.5, 5)))


def _is_near(points: np.ndarray, others: np.ndarray, limit_mm: float) -> np.ndarray:
    return np.isfinite(tree_of(others).query(points, distance_upper_bound=limit_mm)[0])


def _rim(rings: np.ndarray, reach_mm: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and radius of the circle at which the cloth starts to fall.

    Cloth cannot fall inside the disk's edge, but a stiff fold stays level well past it, so the circle hugs
    the innermost falls. Where they are too few to place it, the specimen's own centre does.
    """
    spokes, directions = np.arange(SPOKES), np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
    fall_mm = -rings[..., 2] - _FALL_MM
    fall_mm[0], fall_mm[-1] = -_FALL_MM, np.maximum(fall_mm[-1], 1e-6)
    after = np.argmax(fall_mm > 0, axis=0)
    share = fall_mm[after, spokes] / (fall_mm[after, spokes] - fall_mm[after - 1, spokes])
    edge = (rings[after, spokes] + share[:, None] * (rings[after - 1, spokes] - rings[after, spokes]))[:, :2]
    specimen_centre = 2 * reach_mm @ directions / SPOKES
    circle = np.array([0, 0, np.quantile(length(edge), 0.2)])
    trust = _SPECIMEN_PULL / (1 + np.var(reach_mm - directions @ specimen_centre))
    pull = np.diag([trust, trust, 1e-6])
    for _ in range(12):
        outside_mm = length(edge - circle[:2]) - circle[2]
        slopes = np.column_stack([unit(edge - circle[:2]), np.ones(SPOKES)])
        weighted = slopes.T / (1 + np.maximum(outside_mm, -outside_mm / 3) ** 2) ** 2
        wanted = weighted @ outside_mm + pull @ np.append(specimen_centre - circle[:2], 0)
        circle += np.linalg.solve(weighted @ slopes + pull, wanted)
    return np.append(circle[:2], 0), float(circle[2])


def _flat_on_disk(rings: np.ndarray, rim_mm: float) -> np.ndarray:
    """Whatever relief the cloth shows on the disk is noise."""
    flattened = rings.copy()
    flattened[..., 2] *= np.clip((length(rings) - rim_mm + 9) / 4, 0, 1)
    flattened[0, :, 2] = 0
    return flattened


def _check(scan: Scan, hem_seen: float, on_sheet: float) -> None:
    if on_sheet < _MIN_ON_SHEET:
        raise MuslinError(
            f"{1 - on_sheet:.0%} of the points do not lie on one hanging sheet. Lay the specimen flat on "
            "the disk, keep hands and other things clear of it, and take the shot again."
        )
    if scan.seen < _MIN_SEEN or hem_seen < _MIN_HEM_SEEN:
        raise MuslinError(
            f"only {scan.seen:.0%} of the specimen and {hem_seen:.0%} of its hem were seen, too little for a "
            "true mesh. Clear the cameras' view, add a camera, or light dark and shiny cloth differently."
        )
    if scan.uneven_mm > _MAX_UNEVEN * scan.specimen_mm:
        raise MuslinError(
            f"the hem is {scan.uneven_mm:.0f} mm further out in places: something touches the cloth, or one "
            "side was not seen. Centre a round specimen, keep it clear, and scan it from all sides."
        )
