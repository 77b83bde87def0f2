"""The visible surface of a drape, along rays from the disk's edge to the outline."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.mesh import Mesh, ring_mesh
from muslin.drape.outline.silhouette import Silhouette
from muslin.drape.render import shade

# Shading is smooth, so a larger drape is painted at this width and enlarged; its edge stays exact.
_PAINTED_PIXELS = 1024
_PAINTED_RAYS = 1536


@dataclass(frozen=True, eq=False)
class Filled:
    """A silhouette with its surface.

    Row k of each array is the ray at 2 pi k / rows, anticlockwise from the right, from the silhouette's
    centre. Its columns run evenly from the disk's edge to the outline.
    """

    silhouette: Silhouette
    drop_mm: np.ndarray
    """How far below the disk's top the cloth lies."""
    normal_z: np.ndarray
    disk_offset_mm: tuple[float, float] = (0.0, 0.0)
    """Where the folds say that the disk's centre is, from the silhouette's centre, with y up."""

    @property
    def note(self) -> str | None:
        """What the user should be told, such as that the scale is an estimate."""
        return self.silhouette.note

    @cached_property
    def picture(self) -> np.ndarray:
        """The shaded drape: 8-bit grey on black, of the input's size and in its place."""
        return self._placed(shade(self._painted(self.normal_z)))

    @cached_property
    def height_mm(self) -> np.ndarray:
        """The height of what each pixel sees, which is 0 on the disk and off the cloth."""
        return self._placed(self._painted(-self.drop_mm))

    @cached_property
    def mesh(self) -> Mesh:
        """The drape in 3D. Cloth that the camera cannot see hangs straight down, to its flat length."""
        rays, steps = self.drop_mm.shape
        rim, reach = self._ends_mm(rays)
        # A pixel's worth of raggedness in the outline would ridge the whole side of a fold.
        widths = polygon.smoothed(reach - rim, rays / 300)
        radii = rim[:, None] + np.outer(widths, np.linspace(0, 1, steps))
        places = radii[..., None] * polygon.from_radii(np.ones(rays))[:, None] - self.disk_offset_mm
        seen_mm = np.hypot(np.diff(radii), np.diff(self.drop_mm)).sum(axis=1)
        hidden_mm = polygon.smoothed(
            np.maximum(self.silhouette.tester.overhang_mm - seen_mm, 0.01), rays / 200
        )
        rings = np.dstack([places, -self.drop_mm]).transpose(1, 0, 2)
        return ring_mesh(np.concatenate([rings, rings[-1:] - np.outer(hidden_mm, (0, 0, 1))]))

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.picture, dtype, copy=copy)

    def _ends_mm(self, rays: int) -> tuple[np.ndarray, np.ndarray]:
        rim = self.silhouette.tester.disk_radius_mm + polygon.from_radii(np.ones(rays)) @ self.disk_offset_mm
        return rim, np.maximum(self.silhouette.radii_mm(rays), rim + 0.01)

    @cached_property
    def _box(self) -> tuple[np.ndarray, np.ndarray]:
        """The corner and the size of the pixels that the drape touches."""
        outline = self.silhouette.outline
        corner = np.maximum(np.floor(outline.min(axis=0)), 0).astype(int)
        return corner, np.minimum(np.ceil(outline.max(axis=0)) + 1, self.silhouette.size).astype(int) - corner

    @cached_property
    def _polar(self) -> tuple[np.ndarray, np.ndarray]:
        """For each painted pixel, its share of a turn and of the way from the disk's edge to the outline."""
        corner, size = self._box
        x, y = (
            (start + (np.arange(count) + 0.5) * length / count - 0.5 - centre).astype(np.float32)
            for start, length, count, centre in zip(
                corner, size, np.minimum(size, _PAINTED_PIXELS), self.silhouette.centre, strict=True
            )
        )
        radius, angle = cv2.cartToPolar(*np.meshgrid(x, -y))
        turn = angle / np.float32(2 * np.pi)
        ends = np.stack(self._ends_mm(_PAINTED_RAYS), axis=1) / self.silhouette.mm_per_pixel
        rim, reach = cv2.split(sample_rays(ends[:, None], turn, np.zeros_like(turn)))
        return turn, np.clip((radius - rim) / (reach - rim), 0, 1)

    def _painted(self, values: np.ndarray) -> np.ndarray:
        return sample_rays(values, *self._polar)

    def _placed(self, painted: np.ndarray) -> np.ndarray:
        (left, top), (width, height) = self._box
        covered = polygon.mask(self.silhouette.outline - (left, top), (width, height))
        page = np.zeros(self.silhouette.size[::-1], painted.dtype)
        cv2.copyTo(
            cv2.resize(painted, (width, height)), covered, page[top : top + height, left : left + width]
        )
        return page


def sample_rays(values: np.ndarray, turn: np.ndarray, outwards: np.ndarray) -> np.ndarray:
    """Values between the rays and steps that they are given on. Both places run from 0 to 1."""
    rays, steps = values.shape[:2]
    return cv2.remap(
        values.astype(np.float32, copy=False),
        outwards * (steps - 1),
        turn * rays,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_WRAP,
    )
