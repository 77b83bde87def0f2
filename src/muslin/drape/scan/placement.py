"""A first pose for each camera, from the shots that it shares with others."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from muslin.drape.camera import length, moved, pose_of, rms
from muslin.drape.scan.bundle import Sighting
from muslin.drape.scan.corners import likenesses
from muslin.drape.scan.target import FLAT, Target
from muslin.errors import MuslinError

Poses = dict[str, np.ndarray]


def face_to_camera(seen: Sighting, target: Target) -> np.ndarray:
    distortion = np.array(seen.lens.distortion)
    _, turn, shift = cv2.solvePnP(target.corners[seen.index], seen.pixels, seen.lens.matrix, distortion)
    return pose_of(np.concatenate([turn, shift]).ravel())


def place(
    sightings: Sequence[Sighting], names: Sequence[str], target: Target
) -> tuple[list[Sighting], Poses, Poses]:
    """The sightings with their corners numbered alike, camera-to-rig poses and target-to-rig poses."""
    readings = {name: [_readings(s, target) for s in sightings if s.camera == name] for name in names}
    numbered: list[Sighting] = []
    cameras: Poses = {}
    shots: Poses = {}
    name, pose = names[0], np.eye(4)
    while True:
        cameras[name] = pose
        for ways in readings.pop(name):
            seen, to_camera = min(ways, key=lambda way: _gap_mm(pose, way, shots, target))
            shots.setdefault(seen.shot, pose @ to_camera)
            numbered.append(seen)
        if not readings:
            return numbered, {name: cameras[name] for name in names}, shots
        name, pose = _next_camera(readings, list(cameras), shots, target)


_Reading = tuple[Sighting, np.ndarray]


def _readings(seen: Sighting, target: Target) -> list[_Reading]:
    """Each way to number the corners, with the target-to-camera pose that it implies."""
    ways = (
        [replace(seen, index=turn[seen.index]) for turn in likenesses(target)]
        if seen.face == FLAT
        else [seen]
    )
    to_face = np.linalg.inv(target.face_pose(seen.face))
    return [(way, face_to_camera(way, target) @ to_face) for way in ways]


def _gap_mm(camera: np.ndarray, reading: _Reading, shots: Poses, target: Target) -> float:
    """How far a camera with this pose puts the corners from where the placed cameras put them."""
    seen, to_camera = reading
    if seen.shot not in shots:
        return 0
    corners = moved(target.corners, target.face_pose(seen.face))
    return rms(length(moved(corners, camera @ to_camera) - moved(corners, shots[seen.shot])))


def _next_camera(
    readings: dict[str, list[list[_Reading]]], placed: list[str], shots: Poses, target: Target
) -> tuple[str, np.ndarray]:
    shared = {name: [ways for ways in own if ways[0][0].shot in shots] for name, own in readings.items()}
    linked = sorted((name for name in shared if shared[name]), key=lambda name: -len(shared[name]))
    if not linked:
        raise MuslinError(
            f"no shot shows the target to camera {' or '.join(shared)} and also to {' or '.join(placed)}, so "
            "the poses cannot be determined. Add a shot in which a camera of each group sees it."
        )
    for name in linked:
        # A wrong half turn fits its own shot, but no shot in which the board lies elsewhere.
        candidates = []
        for ways in shared[name][:: 1 + len(shared[name]) // 8]:
            poses = [shots[seen.shot] @ np.linalg.inv(to_camera) for seen, to_camera in ways]
            candidates.append(
                sorted(((_misfit(p, shared[name], shots, target), p) for p in poses), key=lambda t: t[0])
            )
        (misfit, pose), *rivals = min(candidates, key=lambda ranked: ranked[0][0])
        if not rivals or rivals[0][0] > 2 * misfit + 0.25:
            return name, pose
    raise MuslinError(
        f"a {target.columns}x{target.rows} board looks the same after a half turn, so camera {linked[0]} has "
        "two possible poses. Add a shot with the board moved, or use an odd by even board such as 9x6."
    )


def _misfit(camera: np.ndarray, shared: list[list[_Reading]], shots: Poses, target: Target) -> float:
    """The mean gap in squares, capped so that one bad shot does not decide."""
    gaps_mm = np.array([min(_gap_mm(camera, way, shots, target) for way in ways) for ways in shared])
    return float(np.minimum(gaps_mm / target.square_mm, 2).mean())
