"""Find the disk in a scene, and cut the specimen out of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from muslin.drape.camera import dot, frame_along, length, moved
from muslin.drape.scan.patches import Patches, find_patches, patch_mm, tree_of
from muslin.drape.scan.views import View
from muslin.errors import MuslinError

MIN_DISK_RADIUS_MM = 35
_REACH_MM = 450
_COARSE_MM = 12
_CLEARANCE_MM = 18
_LEVEL = 0.97


class NoDisk(MuslinError):
    def __init__(self) -> None:
        super().__init__(
            "no flat top with cloth hanging around it was found. Aim the cameras down at the disk, and check "
            "`depth_unit`, or `unit` and `up`."
        )


@dataclass(frozen=True, eq=False)
class Disk:
    pose: np.ndarray
    radius_mm: float


def isolate(views: Sequence[View], up: np.ndarray | None = None) -> list[View]:
    """The views without floor and surroundings, in a frame that lies roughly on the disk with z up."""
    cameras = np.array([view.camera for view in views if view.camera is not None])
    samples = [view.at_most(30_000 if len(cameras) else 300_000) for view in views]
    if len(cameras):
        aim = _aim(cameras, samples)
        samples = [view.part(length(view.points - aim) < _REACH_MM) for view in samples]
    coarse = Patches.joined([find_patches(view, _COARSE_MM) for view in samples])
    to_top = np.linalg.inv(_flat_top(coarse, cameras, up))
    coarse = coarse.moved(to_top)
    bottom_mm = _floor_mm(coarse) + 8
    cloth = _joined_to_origin(coarse.centres[coarse.centres[:, 2] > bottom_mm])
    low, high = cloth.min(axis=0) - _CLEARANCE_MM, cloth.max(axis=0) + _CLEARANCE_MM
    low[2] = max(low[2], bottom_mm)
    middle = (low[:2] + high[:2]) / 2
    radius_mm, kept = length(cloth[:, :2] - middle).max() + _CLEARANCE_MM, []
    for view in (view.moved(to_top) for view in views):
        inside = [
            (start < axis) & (axis < end) for axis, start, end in zip(view.points.T, low, high, strict=True)
        ]
        boxed = view.part(np.flatnonzero(inside[0] & inside[1] & inside[2]))
        kept.append(boxed.part(length(boxed.points[:, :2] - middle) < radius_mm))
    return kept


def depth_noise_mm(views: Sequence[View]) -> float:
    """The scatter of the points on the middle of the top, for views that `isolate` gave."""
    noises_mm = []
    for view in views:
        top = view.points[
            (length(view.points[:, :2]) < MIN_DISK_RADIUS_MM) & (np.abs(view.points[:, 2]) < 15)
        ]
        if len(top) > 50:
            across = np.column_stack([top[:, :2], np.ones(len(top))])
            off_mm = top[:, 2] - across @ np.linalg.lstsq(across, top[:, 2])[0]
            noises_mm.append(1.48 * np.median(np.abs(off_mm - np.median(off_mm))))
    if not noises_mm:
        raise NoDisk
    return float(np.median(noises_mm))


def _aim(cameras: np.ndarray, views: Sequence[View]) -> np.ndarray:
    """Where the cameras' axes come closest; the middle of what they see, where the axes leave that open."""
    across = np.eye(3) - cameras[:, :3, 2, None] * cameras[:, None, :3, 2]
    middle = np.median(np.concatenate([view.points[::20] for view in views]), axis=0)
    pull = (across @ cameras[:, :3, 3:]).sum(axis=0)[:, 0]
    return np.linalg.solve(across.sum(axis=0) + 0.02 * np.eye(3), pull + 0.02 * middle)


def _flat_top(patches: Patches, cameras: np.ndarray, up: np.ndarray | None) -> np.ndarray:
    """The pose of the best plane that is full nearby, ends further out, and has nothing over it."""
    rng = np.random.default_rng(0)
    if len(cameras):
        heights = patches.normals @ cameras[:, :3, 3].T - dot(patches.normals, patches.centres)[:, None]
        tried = patches.part((heights > 0).all(axis=1))
    else:
        tried = Patches.joined([patches, Patches(patches.centres, -patches.normals, patches.counts)])
    if up is not None:
        tried = tried.part(tried.normals @ up > 0.7)
    if not len(tried):
        raise NoDisk
    tried = tried.part(rng.permutation(len(tried))[: 400 if len(cameras) else 2000])
    others = patches.part(rng.permutation(len(patches))[:3000])
    at, normals, centres = (a.astype(np.float32) for a in (tried.centres, tried.normals, others.centres))
    height = normals @ centres.T - dot(normals, at)[:, None]
    aside = np.sqrt(np.abs(dot(at, at)[:, None] + dot(centres, centres) - 2 * at @ centres.T - height**2))
    level = (np.abs(height) < 2.5 + 0.03 * aside) & (
        np.abs(normals @ others.normals.T.astype(np.float32)) > _LEVEL
    )
    against = (level & (aside > 240)) | ((height > 10 + 0.05 * aside) & (aside < 200))
    on_top = level & (aside < 70)
    best = np.argmax(on_top.sum(axis=1) - 0.2 * against.sum(axis=1))
    if on_top[best].sum() < 5:
        raise NoDisk
    return _plane(others.part(on_top[best]), tried.normals[best], cameras[0, :3, 0] if len(cameras) else None)


def _plane(patches: Patches, up: np.ndarray, x: np.ndarray | None) -> np.ndarray:
    middle = np.average(patches.centres, axis=0, weights=patches.counts)
    normal = np.linalg.eigh(np.cov(patches.centres.T, aweights=patches.counts))[1][:, 0]
    if x is None or abs(x @ normal) > 0.9:
        x = np.eye(3)[int(abs(normal[0]) > 0.9)]
    return frame_along(normal * np.sign(normal @ up), x, middle)


def _floor_mm(patches: Patches) -> float:
    """The height of the highest wide, level surface under the disk."""
    heights = patches.centres[np.abs(patches.normals[:, 2]) > 0.99, 2]
    on_top, below = np.count_nonzero(np.abs(heights) < 4), np.sort(heights[heights < -30])
    crowds = np.searchsorted(below, below + 4) - np.searchsorted(below, below - 4)
    wide = below[crowds > max(0.4 * on_top, 10)]
    return float(np.median(wide[wide > wide[-1] - 10])) if len(wide) else -np.inf


def _joined_to_origin(points: np.ndarray) -> np.ndarray:
    pairs = tree_of(points).query_pairs(_CLEARANCE_MM, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs), bool), pairs.T), (len(points),) * 2)
    groups = connected_components(links, directed=False)[1]
    return points[groups == groups[np.argmin(length(points))]]


def find_disk(patches: Patches, noise_mm: float) -> Disk:
    """The largest circle of level cloth, for patches that are already roughly level about the origin."""
    pose, side, cell_mm = np.eye(4), 160, patch_mm(noise_mm)
    for slack_mm in (3, 1.5, 1):
        local = patches.moved(np.linalg.inv(pose))
        is_level = np.abs(local.centres[:, 2]) < slack_mm + noise_mm / 2
        level = local.part(is_level & (np.abs(local.centres[:, :2]).max(axis=1) < cell_mm * (side / 2 - 2)))
        mask: np.ndarray = np.zeros((side, side), np.uint8)
        mask[tuple((level.centres[:, 1::-1] / cell_mm + side / 2).astype(int).T)] = 1
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        cv2.drawContours(
            mask, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, 1, -1
        )
        room_mm = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * cell_mm
        radius_mm = float(room_mm.max())
        if radius_mm < MIN_DISK_RADIUS_MM:
            raise NoDisk
        centre = (np.argwhere(room_mm > radius_mm - cell_mm).mean(axis=0)[::-1] + 0.5 - side / 2) * cell_mm
        top = level.part(length(level.centres[:, :2] - centre) < 0.8 * radius_mm)
        if len(top) < 20:
            raise NoDisk
        step = _plane(top, np.eye(3)[2], np.eye(3)[0])
        step[:3, 3] = moved(np.append(moved(np.append(centre, 0), np.linalg.inv(step))[:2], 0), step)
        pose = pose @ step
    return Disk(pose, radius_mm)
