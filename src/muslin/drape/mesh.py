"""The one mesh type, with its reader and writer."""

import io
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from muslin.drape.tester import CUSICK, Tester
from muslin.errors import MuslinError, UsageError
from muslin.files import MESH_SUFFIXES, write_bytes

MAX_FILE_BYTES = 500_000_000
MAX_FACES = 10_000_000
# A flat patch lies within three of this many layers across the mesh.
_LAYERS = 100

UNITS_MM = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
# Rotations that take each axis to z. None mirrors, and y up keeps x as it is.
UP_AXES = {
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "x": ((0, 1, 0), (0, 0, 1), (1, 0, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-x": ((0, -1, 0), (0, 0, 1), (-1, 0, 0)),
}


@dataclass(frozen=True, eq=False)
class Mesh:
    """A drape as triangles, in millimetres with z up. The origin is the centre of the disk's top."""

    vertices: np.ndarray
    faces: np.ndarray

    def turned(self, radians: float) -> Mesh:
        """The same drape turned anticlockwise about the disk's axis."""
        cos, sin = np.cos(radians), np.sin(radians)
        return Mesh(self.vertices @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]), self.faces)

    def middles(self) -> np.ndarray:
        """Each triangle's centroid: faces x 3, in mm."""
        a, b, c = self.vertices[self.faces.T]
        return (a + b + c) / 3

    def face_areas(self) -> np.ndarray:
        """Each face's normal times its area."""
        a, b, c = self.vertices[self.faces.T]
        return np.cross(b - a, c - a) / 2


MeshSource = str | os.PathLike[str] | Mesh


def ring_mesh(rings: np.ndarray) -> Mesh:
    """A skirt of closed anticlockwise rings (rings x angles x 3, the disk's edge first), and a flat top."""
    # A ring just inside the edge keeps the skirt's slope out of the top's smooth normals.
    rings = np.concatenate([rings[:1] * 0.5, rings[:1] * 0.99, rings])
    index = 1 + np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    after = np.roll(index, -1, axis=1)
    triangles = [
        (np.zeros_like(index[0]), index[0], after[0]),
        (index[:-1], index[1:], after[1:]),
        (index[:-1], after[1:], after[:-1]),
    ]
    faces = np.concatenate([np.stack(corners, -1).reshape(-1, 3) for corners in triangles])
    return Mesh(np.concatenate([np.zeros((1, 3)), rings.reshape(-1, 3)]), faces)


def read_mesh(
    source: MeshSource, tester: Tester = CUSICK, unit: str | None = None, up: str | None = None
) -> Mesh:
    """A drape from an OBJ, PLY, STL or GLB file, set upright on the origin in millimetres.

    The unit follows from the drape's width and the up axis from its flat top, unless they are named.
    """
    if isinstance(source, Mesh):
        return source
    if unit is not None and unit not in UNITS_MM:
        raise UsageError(f"`unit={unit}`: use {', '.join(UNITS_MM)}.")
    if up is not None and up not in UP_AXES:
        raise UsageError(f"`up={up}`: use {', '.join(UP_AXES)}.")
    mesh = decode_mesh(Path(source))
    upright = mesh.vertices @ np.transpose(UP_AXES[up or _find_up(mesh)])
    in_mm = Mesh(upright * UNITS_MM[unit or _find_unit(upright, tester)], mesh.faces)
    return Mesh(in_mm.vertices - _disk_centre(in_mm, tester), mesh.faces)


def encode_mesh(mesh: Mesh, suffix: str = ".ply") -> bytes:
    """The file for a mesh: millimetres with z up, except that GLB's standard asks for metres with y up."""
    import trimesh

    suffix = suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise UsageError(f"'{suffix}' meshes cannot be written. Use {', '.join(MESH_SUFFIXES)}.")
    vertices = mesh.vertices @ np.array(UP_AXES["y"]) / 1000 if suffix == ".glb" else mesh.vertices
    shape = trimesh.Trimesh(vertices, mesh.faces, process=False)
    if suffix == ".glb":
        # Viewers would otherwise hide the cloth's inner side, and draw it as metal.
        cloth = trimesh.visual.material.PBRMaterial(doubleSided=True, metallicFactor=0, roughnessFactor=1)
        shape.visual = trimesh.visual.TextureVisuals(material=cloth)
        return trimesh.exchange.gltf.export_glb(shape.scene(), include_normals=True)
    if suffix == ".obj":
        header = f"millimetres, z up\n# Faces: {len(mesh.faces)}"
        return trimesh.exchange.obj.export_obj(shape, digits=4, header=header).encode()
    return (
        trimesh.exchange.stl.export_stl(shape) if suffix == ".stl" else trimesh.exchange.ply.export_ply(shape)
    )


def write_mesh(path: Path | str, mesh: Mesh) -> None:
    """Write a mesh atomically, in the format that its suffix names."""
    write_bytes(Path(path), encode_mesh(mesh, Path(path).suffix))


def decode_mesh(path: Path) -> Mesh:
    import trimesh

    if path.suffix.lower() not in MESH_SUFFIXES:
        raise MuslinError("this is not a mesh. Use OBJ, PLY, STL or GLB.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise MuslinError(
                f"the file is over the limit of {MAX_FILE_BYTES // 10**6} MB. Simplify the mesh."
            )
        content = path.read_bytes()
    except OSError as error:
        raise MuslinError(f"it cannot be opened ({error.strerror}). Check the path.") from None
    if path.suffix.lower() == ".obj":
        content = content.decode("utf-8-sig", "replace").encode()
    try:
        # Loading from memory leaves the file no folder from which to name materials or buffers.
        with np.errstate(all="ignore"):
            scene = trimesh.load_scene(
                io.BytesIO(content), path.suffix[1:].lower(), process=False, skip_materials=True
            )
            placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
            parts = [(matrix, scene.geometry[name]) for matrix, name in placed]
            parts = [(matrix, part) for matrix, part in parts if isinstance(part, trimesh.Trimesh)]
            if sum(len(part.faces) for _, part in parts) > MAX_FACES:
                raise MuslinError(f"the mesh is over the limit of {MAX_FACES:,} triangles. Simplify it.")
            meshes = [_placed(part.vertices, part.faces, matrix) for matrix, part in parts]
        if path.suffix.lower() == ".obj" and meshes and _is_cut_off(content, meshes):
            raise EOFError
    except MuslinError:
        raise
    except Exception:  # trimesh's parsers raise whatever their input leads them to.
        raise MuslinError("the mesh is cut off or damaged. Export it again.") from None
    mesh = _welded(meshes) if meshes else None
    if mesh is None or not mesh.face_areas().any():
        raise MuslinError("the file holds no surface. Export triangles, not a point cloud.")
    return mesh


def _is_cut_off(obj: bytes, parts: list[Mesh]) -> bool:
    """OBJ has no length of its own, so go by the count in its header, or by vertices left without faces."""
    stated = re.search(rb"^# (?:faces|number of triangles): (\d{1,12})\s", obj[:1000], re.I | re.M)
    if stated and int(stated[1]) > sum(len(part.faces) for part in parts):
        return True
    used = np.concatenate([part.vertices for part in parts])
    if len(used) >= 0.98 * obj.count(b"\nv "):
        return False
    last = np.array(obj[obj.rindex(b"\nv ") + 3 :].split(maxsplit=3)[:3], float)
    return not obj.endswith(b"\n") or not np.isclose(used, last).all(axis=1).any()


def _placed(vertices: np.ndarray, faces: np.ndarray, matrix: np.ndarray) -> Mesh:
    """One part of a scene where the scene puts it, without the vertices that no face uses."""
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    points = np.asarray(vertices)[used] @ matrix[:3, :3].T + matrix[:3, 3]
    if not (np.abs(points) < 1e12).all():
        raise MuslinError("the mesh has coordinates that are not finite. Export it again.")
    return Mesh(points, (np.cumsum(used) - 1)[faces].reshape(-1, 3))


def _welded(parts: list[Mesh]) -> Mesh:
    """Triangles that share their corners: STL repeats each one, and texture seams split them."""
    points = np.concatenate([part.vertices for part in parts])
    starts = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
    faces = np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=True)])
    order = np.lexsort(points.T)
    is_new = np.diff(points[order], axis=0, prepend=np.inf).any(axis=1)
    index = np.empty(len(points), np.int64)
    index[order] = np.cumsum(is_new) - 1
    return Mesh(points[order[is_new]], index[faces])


def _find_up(mesh: Mesh) -> str:
    """The axis square to the largest flat patch, pointing away from the cloth that hangs from it."""
    areas = mesh.face_areas()
    sizes = np.linalg.norm(areas, axis=1)
    shares = sizes / sizes.sum()
    places = (mesh.middles() - mesh.vertices.min(axis=0)) / np.ptp(mesh.vertices, axis=0).max()
    patches = []
    for name, facing, layers in zip("xyz", np.abs(areas.T), (places.T * _LAYERS).astype(int), strict=True):
        level = np.convolve(np.bincount(layers, shares * (facing > 0.9 * sizes), _LAYERS), np.ones(3), "same")
        top = level.argmax()
        above, below = shares[layers > top + 1].sum(), shares[layers < top - 1].sum()
        # Stiff cloth may curl up as much as it hangs, and then the usual way up wins.
        patches.append((level[top], f"-{name}" if above > 0.2 + 5 * below else name))
    _, (rival, _), (largest, up) = sorted(patches)
    if largest <= 2 * rival:
        raise MuslinError("no flat top shows which way is up. Name the axis with `up=z` or `up=y`.")
    return up


def _find_unit(vertices: np.ndarray, tester: Tester) -> str:
    width = np.ptp(vertices[:, :2], axis=0).max()
    fitting = [
        u for u, mm in UNITS_MM.items() if 0.6 * tester.disk_mm < width * mm < 1.6 * tester.specimen_mm
    ]
    if len(fitting) != 1:
        raise MuslinError(
            f"the mesh is {width:.4g} units wide, which leaves its unit open for a {tester.specimen_mm:g} mm "
            "specimen. Name it as `unit` (mm, cm or m), or give `specimen` and `disk`."
        )
    return fitting[0]


def _disk_centre(mesh: Mesh, tester: Tester) -> np.ndarray:
    """The middle of the cloth that lies on the disk."""
    areas = np.abs(mesh.face_areas()[:, 2]) + 1e-30
    middles = mesh.middles()
    disk_mm2 = min(tester.disk_mm2, areas.sum())
    # The disk's level is that of the thinnest layer that holds half its area.
    order = np.argsort(middles[:, 2])
    heights, total = middles[order, 2], np.cumsum(areas[order])
    ends = np.searchsorted(total, total - areas[order] + disk_mm2 / 2)
    ends = ends[ends < len(heights)]
    first = (heights[ends] - heights[: len(ends)]).argmin()
    low, high = heights[first], heights[ends[first]]
    # Take the nearest cloth to that level, up to the disk's area, and no further off than a scan's noise.
    off = np.abs(middles[:, 2] - (low + high) / 2)
    reach = np.quantile(off, disk_mm2 / areas.sum(), weights=areas, method="inverted_cdf")
    on_disk = off <= min(reach, 5 * (high - low)) + 1e-4
    centre = np.average(middles[on_disk], axis=0, weights=areas[on_disk])
    # A mesh made about the disk's axis knows that axis better than this estimate does.
    if np.hypot(*centre[:2]) < 0.01 * tester.disk_mm:
        centre[:2] = 0
    return centre
