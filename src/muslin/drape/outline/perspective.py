"""Take the camera out of an outline.

The hem hangs below the disk, so a near camera sees it too small, and a tilted one sees it shifted. The
outline is first carried along the camera's rays to the disk's plane, which is exact. A network, trained on
simulated drapes, then moves each radius to where it lies from straight above. It also restores the troughs
that the cloth's own shoulder hides.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.camera import Lens, frame_along, moved, pose_of
from muslin.drape.outline.cover import Cover
from muslin.drape.outline.scale import ratios
from muslin.drape.tester import Tester
from muslin.model import load_model

RAYS = 384
_CENTRING_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera over the disk.

    The disk's frame is in mm from the centre of its top, with z up and x towards the picture's right.
    """

    lens: Lens
    pose: np.ndarray
    """4x4, from the camera's frame to the disk's."""

    @classmethod
    def facing(cls, lens: Lens, centre_mm: np.ndarray, up: np.ndarray) -> Camera:
        """From the disk's centre and its axis, both in the camera's frame."""
        return cls(lens, np.linalg.inv(frame_along(up, np.array([1.0, 0, 0]), centre_mm)))

    @property
    def place_mm(self) -> np.ndarray:
        return self.pose[:3, 3]

    @property
    def distance_mm(self) -> float:
        return float(np.linalg.norm(self.place_mm))

    @property
    def tilt_deg(self) -> float:
        """How far from the disk's axis the camera stands."""
        return float(np.degrees(np.arccos(self.place_mm[2] / self.distance_mm)))

    @property
    def mm_per_pixel(self) -> float:
        """At the disk's centre, across the line of sight."""
        return float(np.linalg.inv(self.pose)[2, 3]) / self.lens.fx

    def to_plane_mm(self, pixels: np.ndarray) -> np.ndarray:
        """Where the rays of N x 2 pixels cross the disk's plane."""
        rays = self.lens.rays(pixels) @ self.pose[:3, :3].T
        return self.place_mm[:2] - rays[:, :2] * (self.place_mm[2] / rays[:, 2:])

    def to_pixels(self, points_mm: np.ndarray) -> np.ndarray:
        """The pixels of N x 3 points of the disk's frame."""
        seen = moved(points_mm, np.linalg.inv(self.pose)) @ self.lens.matrix.T
        return seen[:, :2] / seen[:, 2:]


def pinhole(size: tuple[int, int], focal_px: float) -> Lens:
    """A lens with no distortion, as phones correct theirs to, whose axis meets the picture's middle."""
    return Lens(*size, focal_px, focal_px, (size[0] - 1) / 2, (size[1] - 1) / 2)


def cameras_of_circle(lens: Lens, reference: tuple[float, ...]) -> list[Camera]:
    """The two cameras that see a circle as `Tester.reference`'s ellipse (Chen, Wu and Wada, ECCV 2004)."""
    radius_mm, x, y, first, second, angle_deg = reference
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    to_unit_circle = np.linalg.inv(
        np.array([[first * cos, -second * sin, x], [first * sin, second * cos, y], [0, 0, 1]])
    )
    from_rays = to_unit_circle @ lens.matrix
    (low, middle, high), axes = np.linalg.eigh(from_rays.T @ np.diag([1, 1, -1]) @ from_rays)
    sideways, along = np.sqrt(np.array([high - middle, middle - low]) / (high - low))
    cameras = []
    for side in (sideways, -sideways):
        normal = axes @ (along, 0, side)
        centre = axes @ (along * high, 0, side * low) * radius_mm / np.sqrt(-high * low)
        centre *= np.sign(centre[2])
        cameras.append(Camera.facing(lens, centre, -normal * np.sign(normal @ centre)))
    return cameras


def camera_of_cover(lens: Lens, cover: Cover) -> Camera:
    places = np.column_stack([cover.places_mm, np.zeros(len(cover.places_mm))])
    _, turn, shift = cv2.solvePnP(places, cover.pixels, lens.matrix, None, flags=cv2.SOLVEPNP_SQPNP)
    turn, shift = cv2.solvePnPRefineLM(places, cover.pixels, lens.matrix, np.zeros(5), turn, shift)
    pose = pose_of(np.concatenate([turn.ravel(), shift.ravel()]))
    return Camera.facing(lens, pose[:3, 3], pose[:3, 2])


def warp_angle_deg(camera: Camera, cover: Cover) -> float:
    """The cover's arrow, anticlockwise from the disk frame's x, from 0 to 180."""
    turns = (camera.to_plane_mm(cover.pixels) @ (1, 1j)) / (cover.places_mm @ (1, 1j))
    return float(np.degrees(np.angle(turns.mean())) % 180)


def camera_above(lens: Lens, height_mm: float, outline: np.ndarray, tester: Tester) -> Camera:
    """A level camera. Nothing shows the disk's centre, so it is put where the true outline's centroid is."""
    centre = lens.rays(polygon.centroid(outline)[None])[0] * height_mm
    down = np.array([0, 0, 1.0])
    for _ in range(_CENTRING_ROUNDS):
        x, y = polygon.centroid(true_outline_mm(Camera.facing(lens, centre, -down), outline, tester))
        centre = centre + (x, -y, 0)
    return Camera.facing(lens, centre, -down)


def true_outline_mm(camera: Camera, outline: np.ndarray, tester: Tester) -> np.ndarray:
    """The drape's shadow from straight above (RAYS x 2, in the disk's frame), from its outline in pixels."""
    seen_mm = polygon.radii(camera.to_plane_mm(outline), RAYS)
    inputs = network_inputs(seen_mm, camera.place_mm, tester)
    network = load_model(None, "drape-unprojection")
    reach = network.run(**{name: value[None] for name, value in inputs.items()})["true_reach"][0]
    moves_mm = (reach - inputs["reach"]) * tester.overhang_mm
    return polygon.from_radii(seen_mm + polygon.smoothed(moves_mm, 1.0))


def network_inputs(seen_mm: np.ndarray, camera_mm: np.ndarray, tester: Tester) -> dict[str, np.ndarray]:
    """Radii on the disk's plane as pure ratios, with the slant of each one's ray, outwards and sideways."""
    headings = polygon.from_radii(np.ones(len(seen_mm))) @ (1, 1j)
    slants = (seen_mm - complex(*camera_mm[:2]) / headings) / camera_mm[2]
    return ratios(seen_mm, tester) | {"slant": np.array([slants.real, slants.imag], np.float32)}
