"""The one renderer: a drape from straight above, with no perspective, lit from the camera."""

from dataclasses import dataclass

import numpy as np

from muslin.drape.mesh import Mesh, MeshSource, read_mesh
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import MuslinError

AMBIENT = 0.3
DIFFUSE = 0.6
PAPER_SIZE = (286, 286)
_FRAME_PER_SPECIMEN = 1.1


def shade(normal_z: np.ndarray) -> np.ndarray:
    """The grey level of white cloth whose unit normal has this z."""
    return (255 * (AMBIENT + DIFFUSE * np.minimum(np.abs(normal_z), 1)) + 0.5).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class TopView:
    """What is seen at each pixel. Off the cloth, the height and the normal are zero."""

    mask: np.ndarray
    height_mm: np.ndarray
    normal_z: np.ndarray

    @property
    def shaded(self) -> np.ndarray:
        return shade(self.normal_z) * self.mask

    @property
    def binary(self) -> np.ndarray:
        """The silhouette, white on black."""
        return self.mask * np.uint8(255)


def picture_scale(tester: Tester, size: tuple[int, int]) -> float:
    """Millimetres a pixel: the tester's own, or else what fits the flat specimen in with a small margin."""
    return tester.mm_per_pixel or _FRAME_PER_SPECIMEN * tester.specimen_mm / min(size)


def top_view(
    mesh: Mesh, size: tuple[int, int], mm_per_pixel: float, centre: tuple[float, float] | None = None
) -> TopView:
    """The mesh seen from above, x right and y up, with its origin at the pixel `centre` or the middle."""
    from muslin.drape.raster import rasterise, smooth_normals

    width, height = size
    x, y = ((width - 1) / 2, (height - 1) / 2) if centre is None else centre
    points = mesh.vertices * (1 / mm_per_pixel, -1 / mm_per_pixel, 1) + (x, y, 0)
    faces = np.ascontiguousarray(mesh.faces, np.int64)
    areas = np.ascontiguousarray(mesh.face_areas(), np.float64)
    normals = smooth_normals(faces, areas, len(points))
    top, normal_z = rasterise(np.ascontiguousarray(points), normals, faces, areas, width, height)
    mask = np.isfinite(top)
    return TopView(mask, np.where(mask, top, 0), normal_z)


def render(
    source: MeshSource,
    tester: Tester = CUSICK,
    size: tuple[int, int] = PAPER_SIZE,
    binary: bool = False,
    unit: str | None = None,
    up: str | None = None,
) -> np.ndarray:
    """A mesh's shaded top view, or its silhouette, with the disk at the centre."""
    mm_per_pixel = picture_scale(tester, size)
    mesh = read_mesh(source, tester, unit, up)
    needed = 2 * np.abs(mesh.vertices[:, :2]).max(axis=0) / mm_per_pixel
    if (needed > size).any():
        raise MuslinError(
            f"the drape needs {needed[0]:.0f}x{needed[1]:.0f} pixels at {mm_per_pixel:.4g} mm a pixel, so it "
            "would be cut off. Give a larger `mm_per_pixel`, or the right `specimen`."
        )
    view = top_view(mesh, size, mm_per_pixel)
    if not view.mask.any():
        raise MuslinError("the drape covers no pixel at this scale. Check `unit` and `mm_per_pixel`.")
    return view.binary if binary else view.shaded
