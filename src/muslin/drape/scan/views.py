"""Each camera's points in the rig's frame, or the points of another scanner's file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from muslin.drape.camera import length, lens_for, moved, ray_grid, unit
from muslin.drape.mesh import UNITS_MM, Mesh, decode_mesh
from muslin.drape.scan.clouds import read_cloud
from muslin.drape.scan.depth import read_depth
from muslin.drape.scan.folder import CLOUD_SUFFIXES, INTRINSICS, Shot, given_lenses
from muslin.drape.scan.rig import Camera, Rig
from muslin.errors import MuslinError, naming
from muslin.tables import fold

MIN_POINTS = 500
_DENSE_POINTS = 50_000
_MAX_SAMPLES = 2_000_000


@dataclass(frozen=True, eq=False)
class View:
    points: np.ndarray
    camera: np.ndarray | None = None
    """The pose of the camera that saw them, where that is known."""

    def moved(self, pose: np.ndarray) -> View:
        points = moved(self.points, pose.astype(self.points.dtype))
        return View(points, None if self.camera is None else pose @ self.camera)

    def part(self, which: np.ndarray | slice) -> View:
        return View(self.points[which], self.camera)

    def sight_lines(self, points: np.ndarray) -> np.ndarray:
        """Unit vectors from those points to the camera; zeros where it is not known."""
        return np.zeros_like(points) if self.camera is None else unit(self.camera[:3, 3] - points)

    def at_most(self, count: int) -> View:
        """Points picked at random: a stride would leave whole columns of a depth picture out."""
        if len(self.points) <= count:
            return self
        return self.part(np.sort(np.random.default_rng(0).choice(len(self.points), count, replace=False)))


def camera_files(shot: Shot, rig: Rig) -> dict[str, Path]:
    """The depth picture, else the cloud, of each of the rig's cameras."""
    held = {fold(name): files.get("depth") or files.get("cloud") for name, files in shot.files.items()}
    files = {name: path for name in rig.cameras if (path := held.pop(fold(name), None))}
    strangers = [path for path in held.values() if path]
    if missing := [name for name in rig.cameras if name not in files]:
        instead = f", while {strangers[0].name} is from no camera of the rig" if strangers else ""
        raise MuslinError(
            f"camera {', '.join(missing)} is missing: there is no {missing[0]}-depth.png or {missing[0]}.ply"
            f"{instead}. Add or rename the file, or take the shot again."
        )
    if strangers := [path for path in strangers if path.suffix.lower() not in CLOUD_SUFFIXES]:
        raise MuslinError(f"{strangers[0].name} is from no camera of the rig. Remove it, or calibrate again.")
    return files


def with_given_lenses(rig: Rig, shot: Shot) -> Rig:
    """The rig, with the lenses of the shot's intrinsics.csv for the sizes that it has none of."""
    given, cameras = given_lenses(shot), {}
    for name, camera in rig.cameras.items():
        known = {lens.size for lens in camera.lenses}
        further = [lens for lens in given.get(fold(name), []) if lens.size not in known]
        cameras[name] = Camera(camera.pose, (*camera.lenses, *further))
    return Rig(cameras, rig.depth_unit_mm)


def read_view(
    path: Path, name: str, camera: Camera, depth_unit_mm: float | None, cloud_unit: str | None
) -> View:
    is_cloud = path.suffix.lower() in CLOUD_SUFFIXES
    with naming(path.name):
        points = _camera_cloud(path, cloud_unit) if is_cloud else _depth_points(path, camera, depth_unit_mm)
    if len(points) < MIN_POINTS:
        kind = "cloud" if is_cloud else "depth picture"
        raise MuslinError(
            f"camera {name}'s {kind} is empty ({len(points)} readings in {path.name}). Check that the camera "
            "is uncovered and not too near, and take the shot again."
        )
    return View(points, np.eye(4)).moved(camera.pose)


def _depth_points(path: Path, camera: Camera, unit_mm: float | None) -> np.ndarray:
    depth_mm = read_depth(path, unit_mm)
    height, width = depth_mm.shape
    lens = lens_for(camera.lenses, (width, height))
    if lens is None:
        raise MuslinError(
            f"the rig has no intrinsics for a picture of {width}x{height}. Export depth aligned to colour, "
            f"or add a row of that size to {INTRINSICS}."
        )
    has_reading = depth_mm.ravel() > 0
    return ray_grid(lens).compress(has_reading, axis=0) * depth_mm.ravel()[has_reading, None]


def _camera_cloud(path: Path, cloud_unit: str | None) -> np.ndarray:
    points = read_cloud(path)
    if not len(points):
        return points
    ahead = np.median(points[:, 2])
    # Some makers export as OpenGL sees: y up, and looking along -z.
    signs = (1, -1, -1) if ahead < 0 else (1, 1, 1)
    return (
        points
        * np.array(signs, np.float32)
        * UNITS_MM[cloud_unit or _fitting_unit(abs(ahead), 250, 10_000, "from the camera")]
    )


def _fitting_unit(size: float, low_mm: float, high_mm: float, what: str) -> str:
    """Millimetres or metres, whichever gives a likely size. Between the two, it would be a guess."""
    for name in ("mm", "m"):
        if low_mm <= size * UNITS_MM[name] <= high_mm:
            return name
    raise MuslinError(
        f"the points lie {size:.4g} units {what}, which leaves the unit open. Name it with `unit`."
    )


def read_foreign(path: Path, cloud_unit: str | None) -> View:
    """A whole drape's cloud or mesh, in millimetres."""
    if not path.is_file():
        raise MuslinError("there is no such file or folder. Check the path.")
    points = read_cloud(path) if path.suffix.lower() in CLOUD_SUFFIXES else np.empty((0, 3))
    mesh = None
    if path.suffix.lower() not in CLOUD_SUFFIXES or (len(points) < _DENSE_POINTS and _has_faces(path)):
        mesh = decode_mesh(path)
        points = mesh.vertices
    elif len(points) < MIN_POINTS:
        raise MuslinError(f"the cloud is empty ({len(points)} points). Export it again.")
    width = np.ptp(np.quantile(points, (0.01, 0.99), axis=0), axis=0).max()
    scale = UNITS_MM[cloud_unit or _fitting_unit(width, 120, 8000, "across")]
    if mesh is not None:
        area_mm2 = length(mesh.face_areas()).sum() * scale**2
        points = surface_samples(mesh, int(np.clip(2 * area_mm2, MIN_POINTS, _MAX_SAMPLES)))[0]
    return View(((points - np.median(points, axis=0)) * scale).astype(np.float32))


def _has_faces(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(4096).partition(b"end_header")[0]
    return b"element face" in header and b"element face 0" not in header


def surface_samples(mesh: Mesh, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points spread at random by area, and the face of each."""
    areas, rng = length(mesh.face_areas()), np.random.default_rng(0)
    faces = rng.choice(len(areas), count, p=areas / areas.sum())
    return np.einsum("nc,nci->ni", rng.dirichlet((1, 1, 1), count), mesh.vertices[mesh.faces[faces]]), faces
