"""A person's skeleton, completed where it is out of view, and the frame that their trunk sets."""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.parse import Parse
from muslin.garment.parts import BOTTOMS, Joint

SIDES = (-1, 1)
"""The picture's left, then its right, as the sign of x."""

# A standing figure's right half in trunk lengths, from between the shoulders: x across, y down.
_STANDING = np.array([(0.32, 0), (0.42, 0.56), (0.46, 1.06), (0.19, 1), (0.19, 1.76), (0.19, 2.5)])
_PARENTS = {
    Joint.ELBOW: Joint.SHOULDER,
    Joint.WRIST: Joint.ELBOW,
    Joint.KNEE: Joint.HIP,
    Joint.ANKLE: Joint.KNEE,
}


@dataclass(frozen=True)
class Body:
    joints: np.ndarray
    """Every joint's place on the canvas."""
    frame: np.ndarray
    """The 2x3 similarity from trunk lengths (x across, y down the spine) to the canvas."""

    @property
    def trunk_px(self) -> float:
        return float(np.hypot(*self.frame[:, 0]))

    @property
    def arms(self) -> list[np.ndarray]:
        return [self.limb(Joint.SHOULDER, side) for side in SIDES]

    def to_canvas(self, points: np.ndarray) -> np.ndarray:
        return points @ self.frame[:, :2].T + self.frame[:, 2]

    def from_canvas(self, points: np.ndarray) -> np.ndarray:
        return (points - self.frame[:, 2]) @ np.linalg.inv(self.frame[:, :2]).T

    def limb(self, root: Joint, side: int) -> np.ndarray:
        """The three joints of an arm (from SHOULDER) or a leg (from HIP)."""
        return self.joints[root + (side > 0) : root + 6 : 2]


def find_body(parse: Parse) -> Body:
    standing = (_STANDING[:, None] * [(-1, 1), (1, 1)]).reshape(-1, 2)
    joints = parse.joints.copy()
    seen = np.isfinite(joints[:, 0])
    # Arms swing, so they say little of where the rest is.
    steady = seen & ~np.isin(np.arange(len(joints)) // 2 * 2, (Joint.ELBOW, Joint.WRIST))
    guess = _fitted(standing[steady], joints[steady], standing) if steady.sum() > 1 else None
    if guess is None or np.hypot(*(guess[Joint.HIP] - guess[Joint.SHOULDER])) < len(parse.parts) / 12:
        guess = _by_extent(parse.parts, standing)
    for index in np.flatnonzero(~seen):
        parent = _PARENTS.get(Joint(int(index) // 2 * 2))
        origin = 0 if parent is None else joints[parent + index % 2] - guess[parent + index % 2]
        joints[index] = origin + guess[index]
    neck, pelvis = (joints[pair : pair + 2].mean(axis=0) for pair in (Joint.SHOULDER, Joint.HIP))
    spine = pelvis - neck if np.hypot(*(pelvis - neck)) > 1 else np.array([0.0, 1.0])
    # Turning narrows the shoulders and hips are placed loosely, so the unit leans on both.
    unit = 0.65 * np.hypot(*spine) + 0.35 * np.hypot(*(joints[1] - joints[0])) / (2 * _STANDING[0, 0])
    down = spine / np.hypot(*spine) * max(unit, len(parse.parts) / 12)
    return Body(joints, np.column_stack([(down[1], -down[0]), down, neck]))


def _fitted(model: np.ndarray, seen: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`points` under the similarity that best takes `model` to `seen`."""
    source, target, moved = (p[:, 0] + 1j * p[:, 1] for p in (model, seen, points))
    turn = np.vdot(source - source.mean(), target - target.mean()) / np.sum(abs(source - source.mean()) ** 2)
    placed = (moved - source.mean()) * turn + target.mean()
    return np.column_stack([placed.real, placed.imag])


def _by_extent(parts: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """With no joints to go by: an upright figure as wide as the clothes."""
    left, top, width, _ = cv2.boundingRect((parts > 3).astype(np.uint8))
    begins_at = 0.75 if np.isin(parts[parts > 3], BOTTOMS).all() else -0.15
    return (standing - (0, begins_at)) * max(width, 8) / 0.9 + (left + width / 2, top)


def along(bones: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points at those distances along a limb, and unit normals, which point right where it hangs."""
    steps = np.diff(bones, axis=0)
    lengths = np.hypot(*steps.T).clip(1e-3)
    first, second = steps / lengths[:, None]
    past = (distances - lengths[0])[:, None]
    points = bones[1] + past * np.where(past < 0, first, second)
    # The normal swings round the middle joint gradually, as a sleeve does.
    share = (0.5 + past / (0.5 * lengths.sum())).clip(0, 1)
    heading = (1 - share) * first + share * second
    heading /= np.hypot(*heading.T).clip(1e-3)[:, None]
    return points, heading[:, ::-1] * (1, -1)


def limb_length(bones: np.ndarray) -> float:
    return float(np.hypot(*np.diff(bones, axis=0).T).sum())


def strip(
    picture: np.ndarray, bones: np.ndarray, distances: np.ndarray, offsets: np.ndarray, outside: int
) -> np.ndarray:
    """A limb laid straight: a row for each distance along it, and a column for each offset across it."""
    points, normals = along(bones, distances)
    return looked_up(picture, points[:, None] + offsets[:, None] * normals[:, None], outside)


def pixel_grid(shape: tuple[int, ...]) -> np.ndarray:
    """The x and y of each pixel in a picture of that shape."""
    return np.dstack(np.meshgrid(np.arange(shape[1]), np.arange(shape[0])))


def looked_up(picture: np.ndarray, places: np.ndarray, outside: int = 0) -> np.ndarray:
    """The nearest pixel to each place in a grid of x and y. Booleans come back as 0 and 1."""
    values = picture.view(np.uint8) if picture.dtype == bool else picture
    return cv2.remap(values, places.astype(np.float32), None, cv2.INTER_NEAREST, borderValue=outside)
