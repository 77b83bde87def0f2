"""A rig of virtual RGB-D cameras, to plan a real one and to try the whole path."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from muslin.drape.camera import (
    Lens,
    Size,
    dot,
    frame_along,
    length,
    moved,
    pose_of,
    project,
    ray_grid,
    unit,
)
from muslin.drape.mesh import Mesh
from muslin.drape.scan.folder import INTRINSICS
from muslin.drape.scan.rig import Camera, Rig
from muslin.drape.scan.sensor import sense_depth
from muslin.drape.scan.target import FLAT, MARGIN_MM, T_FACES, Target
from muslin.errors import UsageError
from muslin.pictures import resize, write_picture
from muslin.tables import write_table

Frames = dict[str, tuple[np.ndarray, np.ndarray]]
"""Each camera's RGB picture and its 16-bit depth in millimetres."""

_UP = np.array([0, 0, 1.0])
_AIM = np.array([0, 0, -25.0])
_FOCAL_PER_WIDTH = 0.9  # 58 degrees across
_STAND_MM, _POST_RADIUS_MM, _RANGE_MM = 200, 12, 4000
_CLOTH, _BACKDROP = (215, 205, 190), 110
_TEXTURE_SQUARE_PX = 80


@dataclass(frozen=True)
class VirtualRig:
    """Cameras at equal angles around the disk, each mounted a little off its plan."""

    cameras: int = 4
    distance_mm: float = 600
    elevation_degrees: float = 35
    noise_mm: float = 1.5
    seed: int = 0
    depth_size: Size = (640, 480)
    colour_size: Size = (1280, 960)

    def __post_init__(self) -> None:
        for name, value, low, high in (
            ("cameras", self.cameras, 3, 16),
            ("distance", self.distance_mm, 350, 2000),
            ("elevation", self.elevation_degrees, 5, 75),
            ("noise", self.noise_mm, 0, 20),
            ("seed", self.seed, 0, 2**32),
        ):
            if not low <= value <= high:
                raise UsageError(f"`{name}={value:g}`: give a number from {low} to {high}.")

    @cached_property
    def truth(self) -> Rig:
        """The exact lenses and poses, in the disk's frame."""
        rng, cameras = np.random.default_rng(self.seed), {}
        width, height = self.colour_size
        for index in range(self.cameras):
            toward = _direction(2 * np.pi * index / self.cameras, np.radians(self.elevation_degrees))
            place = _AIM + self.distance_mm * toward + rng.normal(0, 10, 3)
            pose = frame_along(_AIM - place, np.cross(-toward, _UP), place) @ _jolt(rng, 0.015, 0)
            focal = _FOCAL_PER_WIDTH * width * rng.normal(1, 0.005)
            cx, cy = rng.normal((width / 2, height / 2), 0.008 * width).tolist()
            cameras[f"cam{index + 1}"] = Camera(pose, (Lens(width, height, focal, focal, cx, cy),))
        return Rig(cameras)

    def t_shots(self, target: Target, count: int = 5) -> Iterator[Frames]:
        """The T standing on the disk, turned by a fifth from shot to shot. It is glued a little askew."""
        rng = np.random.default_rng([self.seed, 1])
        stem = _jolt(rng, 0.004, 0.4)
        faces = {face: (stem if face > 2 else np.eye(4)) @ target.face_pose(face) for face in T_FACES}
        for shot in range(count):
            along = _direction(np.pi + shot * 2 * np.pi / 5 + rng.normal(0, 0.04), 0)
            stand = frame_along(along, np.cross(along, _UP), _AIM - along * target.squares_mm[0] / 5)
            yield self.see_faces(target, {face: stand @ pose for face, pose in faces.items()}, rng)

    def board_shots(self, target: Target, each: int = 2) -> Iterator[Frames]:
        """A flat board, shown to each pair of neighbouring cameras in turn."""
        rng = np.random.default_rng([self.seed, 2])
        for shot in range(self.cameras * each):
            toward = _direction(
                2 * np.pi * (shot // each + 0.5) / self.cameras, np.radians(self.elevation_degrees)
            )
            held = frame_along(-toward, np.cross(-toward, _UP), _AIM) @ _jolt(rng, 0.15, 25)
            yield self.see_faces(target, {FLAT: held @ target.face_pose(FLAT)}, rng)

    def see_faces(self, target: Target, faces: dict[int, np.ndarray], rng: np.random.Generator) -> Frames:
        """Printed faces at given poses, with nothing else in range."""
        frames = {}
        for name, camera in self.truth.cameras.items():
            lens, depth_lens = camera.lenses[0], camera.lenses[0].resized(self.depth_size)
            seen = {face: np.linalg.inv(camera.pose) @ pose for face, pose in faces.items()}
            grey = cv2.GaussianBlur(_draw_faces(target, seen, lens)[0], (0, 0), 0.7)
            grain = 2 * rng.standard_normal(grey.shape, np.float32)
            colour = cv2.cvtColor(cv2.convertScaleAbs(grey + grain), cv2.COLOR_GRAY2RGB)
            depth_mm = _draw_faces(target, seen, depth_lens)[1]
            frames[name] = colour, sense_depth(depth_mm, _facing(depth_mm, depth_lens), self.noise_mm, rng)
        return frames

    def see_drape(self, mesh: Mesh, seed: int = 0, floor: bool = True) -> Frames:
        """A drape on its stand."""
        rng, post, frames = np.random.default_rng([self.seed, 3, seed]), _post(), {}
        faces = np.concatenate([mesh.faces, post.faces + len(mesh.vertices)])
        scene = Mesh(np.concatenate([mesh.vertices, post.vertices]), faces)
        for name, camera in self.truth.cameras.items():
            lens = camera.lenses[0].resized(self.depth_size)
            depth_mm = _mesh_depth(scene, camera.pose, lens)
            paint = np.where(np.isfinite(depth_mm)[..., None], _CLOTH, _BACKDROP)
            if floor:
                fall = -(ray_grid(lens) @ camera.pose[2, :3]).reshape(depth_mm.shape)
                depth_mm = np.minimum(depth_mm, (camera.pose[2, 3] + _STAND_MM) / np.maximum(fall, 1e-6))
            depth_mm = np.where(depth_mm < _RANGE_MM, depth_mm, 0).astype(np.float32)
            facing = _facing(depth_mm, lens)
            colour = resize((paint * (0.3 + 0.7 * facing[..., None])).astype(np.uint8), self.colour_size)
            frames[name] = colour, sense_depth(depth_mm, facing, self.noise_mm, rng)
        return frames

    def write_intrinsics(self, folder: str | os.PathLike[str]) -> None:
        """Write the cameras' lenses as an intrinsics.csv."""
        keys = ("width", "height", "fx", "fy", "cx", "cy")
        rows = [
            {"camera": name, **{key: round(getattr(camera.lenses[0], key), 4) for key in keys}}
            for name, camera in self.truth.cameras.items()
        ]
        write_table(Path(folder, INTRINSICS), rows)


def write_shot(folder: str | os.PathLike[str], frames: Frames) -> None:
    for name, (colour, depth) in frames.items():
        write_picture(Path(folder, f"{name}-color.jpg"), colour)
        write_picture(Path(folder, f"{name}-depth.png"), depth)


def _direction(azimuth: float, elevation: float) -> np.ndarray:
    return np.array(
        [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    )


def _jolt(rng: np.random.Generator, radians: float, mm: float) -> np.ndarray:
    return pose_of(rng.normal(0, (radians,) * 3 + (mm,) * 3))


def _post(sides: int = 24) -> Mesh:
    ring = _POST_RADIUS_MM * np.array([_direction(2 * np.pi * side / sides, 0) for side in range(sides)])
    top = np.arange(sides)
    after = np.roll(top, -1)
    faces = np.hstack([[top, top + sides, after], [after, top + sides, after + sides]]).T
    return Mesh(np.concatenate([ring - 5 * _UP, ring - _STAND_MM * _UP]), faces)


def _mesh_depth(mesh: Mesh, camera_to_world: np.ndarray, lens: Lens) -> np.ndarray:
    """Infinite where the mesh is not."""
    from muslin.drape.raster import rasterise  # It loads numba, which a real scan does without.

    points = moved(mesh.vertices, np.linalg.inv(camera_to_world))
    points[:, 2] = np.maximum(points[:, 2], 1)
    # Inverse depth is linear across a triangle in perspective, and the greatest is the nearest.
    screen = np.column_stack([project(points, lens.numbers), 1 / points[:, 2]])
    faces = np.ascontiguousarray(mesh.faces, np.int64)
    nearness, _ = rasterise(screen, np.zeros(screen.shape), faces, np.zeros(faces.shape), *lens.size)
    return np.where(nearness > 0, 1 / nearness, np.inf)


def _facing(depth_mm: np.ndarray, lens: Lens) -> np.ndarray:
    """The cosine between the surface's normal and the line of sight. Each side of a step keeps its own."""
    rays = ray_grid(lens).reshape(*depth_mm.shape, 3)
    slopes = []
    for axis, focal in ((1, lens.fx), (0, lens.fy)):
        before = depth_mm - np.roll(depth_mm, 1, axis)
        after = np.roll(before, -1, axis)
        slopes.append(np.where(np.abs(before) < np.abs(after), before, after) * np.float32(focal))
    along = -depth_mm - slopes[0] * rays[..., 0] - slopes[1] * rays[..., 1]
    return np.abs(dot(unit(np.dstack([*slopes, along])), rays)) / length(rays)


def _draw_faces(target: Target, faces: dict[int, np.ndarray], lens: Lens) -> tuple[np.ndarray, np.ndarray]:
    """Grey levels and depth (0 off the faces), for faces posed in the camera's frame."""
    shape = (lens.height, lens.width)
    grey, depth_mm = np.full(shape, _BACKDROP, np.float32), np.zeros(shape, np.float32)
    mm_per_px = target.square_mm / _TEXTURE_SQUARE_PX
    margin_px = round(MARGIN_MM / mm_per_px)
    first_mm = (0.5 - margin_px) * mm_per_px
    to_face = np.array([[mm_per_px, 0, first_mm], [0, mm_per_px, first_mm], [0, 0, 1]])
    for face, pose in faces.items():
        offset_mm = pose[:3, 2] @ pose[:3, 3]
        if offset_mm <= 0:
            continue
        paper = np.pad(target.face_picture(face, _TEXTURE_SQUARE_PX), margin_px, constant_values=255)
        # A pixel averages the paper that it covers.
        paper = cv2.GaussianBlur(paper, (0, 0), 0.4 * length(pose[:3, 3]) / lens.fx / mm_per_px)
        warp = lens.matrix @ pose[:3, [0, 1, 3]] @ to_face
        drawn = cv2.warpPerspective(
            paper * np.float32(0.8) + 25, warp, lens.size, borderMode=cv2.BORDER_REPLICATE
        )
        covers = cv2.warpPerspective(np.ones_like(paper), warp, lens.size, flags=cv2.INTER_NEAREST) > 0
        own_mm = offset_mm / np.maximum(ray_grid(lens) @ pose[:3, 2].astype(np.float32), 1e-6).reshape(shape)
        nearest = covers & (own_mm < _RANGE_MM) & ((depth_mm == 0) | (own_mm < depth_mm))
        grey[nearest], depth_mm[nearest] = drawn[nearest], own_mm[nearest]
    return grey, depth_mm
