"""The whole path through a virtual rig, and how near it comes to the truth."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from muslin.drape.camera import length
from muslin.drape.mesh import Mesh
from muslin.drape.scan.calibration import calibrate
from muslin.drape.scan.patches import tree_of
from muslin.drape.scan.rig import Rig
from muslin.drape.scan.scanning import scan
from muslin.drape.scan.surface import Scan
from muslin.drape.scan.target import Target
from muslin.drape.scan.views import surface_samples
from muslin.drape.scan.virtual import VirtualRig, write_shot
from muslin.errors import UsageError
from muslin.files import write_bytes


@dataclass(frozen=True)
class Trial:
    scan: Scan
    error_mm: float


def set_up(virtual: VirtualRig, folder: Path) -> Rig:
    """Photograph the T into `folder`/calibration, calibrate on that, and write `folder`/rig.json."""
    plan, settings = folder / "virtual-rig.json", json.dumps(asdict(virtual)).encode()
    is_ours = plan.is_file() and plan.read_bytes() == settings
    if not is_ours and any((folder / name).exists() for name in ("calibration", "drapes", "rig.json")):
        raise UsageError(f"-o {folder} holds another rig's files. Name another folder.")
    write_bytes(plan, settings)
    # Further cameras need a larger target to read its markers.
    target = Target(9, 6, 25 if virtual.distance_mm <= 900 else 50)
    virtual.write_intrinsics(folder / "calibration")
    for number, frames in enumerate(virtual.t_shots(target), 1):
        write_shot(folder / "calibration" / f"shot-{number}", frames)
    rig = calibrate(folder / "calibration", (target.columns, target.rows), target.square_mm)
    rig.save(folder / "rig.json")
    return rig


def try_drape(mesh: Mesh, virtual: VirtualRig, rig: Rig, folder: Path, seed: int = 0) -> Trial:
    """Photograph a drape into `folder`, and scan it from there."""
    write_shot(folder, virtual.see_drape(mesh, seed))
    scanned = scan(folder, rig)
    return Trial(scanned, surface_error_mm(as_shown(scanned.mesh, virtual), mesh))


def as_shown(scanned: Mesh, virtual: VirtualRig) -> Mesh:
    """A scan turned by the first camera's known heading, into the frame of the mesh that was shown."""
    x, y, _ = next(iter(virtual.truth.cameras.values())).pose[:3, 0]
    return scanned.turned(np.arctan2(y, x))


def surface_error_mm(a: Mesh, b: Mesh) -> float:
    """The mean distance from one surface to the other, whichever way is greater. Nothing is fitted."""
    return max(_mean_distance_mm(a, b), _mean_distance_mm(b, a))


def _mean_distance_mm(start: Mesh, end: Mesh) -> float:
    from trimesh.triangles import closest_point

    points = surface_samples(start, 2000)[0]
    landmarks, faces = surface_samples(end, 40_000)
    nearby = faces[tree_of(landmarks).query(points, 8)[1]]
    repeated = points.repeat(nearby.shape[1], axis=0)
    gaps_mm = length(closest_point(end.vertices[end.faces[nearby.ravel()]], repeated) - repeated)
    return float(gaps_mm.reshape(nearby.shape).min(axis=1).mean())
