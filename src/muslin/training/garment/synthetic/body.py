"""A wearer in centimetres: x across, y down from the line of the shoulder joints, and a pose for both."""

from dataclasses import dataclass

import numpy as np

from muslin.garment.segment.classes import Keypoint

Random = np.random.Generator

# Levels of an adult whose shoulder and hip joints lie 50 cm apart.
NECK_BASE, ARMPIT, WAIST, HIP, CROTCH, KNEE, ANKLE = -8.0, 11.0, 31.0, 50.0, 59.0, 90.0, 128.0
ARM = (27.0, 24.0)
"""From shoulder to elbow, and from elbow to wrist."""
_HIP_JOINT = 9.0
# A trunk's depth over its width.
_DEPTH = 0.72
# Upper arm and forearm as (x outwards, y), in poses that shops like and street photos lack.
_STUDIO_ARMS = np.array(
    [
        [(4, 27), (2, 24)],  # hanging
        [(4, 27), (2, 24)],
        [(8, 26), (-9, 19)],  # in a pocket
        [(17, 20), (-15, 15)],  # on the hip
        [(2, 27), (-25, -4)],  # crossed
        [(3, 27), (-16, 14)],  # clasped
        [(3, 26), (-8, -20)],  # at the chin
        [(18, -16), (-18, -12)],  # behind the head
    ],
    float,
)
_STUDIO_ARM_SHARES = (0.25, 0.25, 0.17, 0.13, 0.08, 0.06, 0.04, 0.02)


@dataclass(frozen=True)
class Body:
    shoulder: float
    chest: float
    waist: float
    hip: float
    """Half-widths, as seen from the front."""
    limb: float
    """The limbs' thickness, over the usual."""
    turn: float
    """Radians about the spine."""
    tilts: np.ndarray
    """The slopes of the shoulders and of the hips, and the spine's bow in centimetres."""
    bones: np.ndarray
    """Arm or leg, side, upper or lower bone, x and y."""

    def half_width(self, y: np.ndarray | float) -> np.ndarray:
        widths = (self.chest, self.waist, self.hip, self.hip, 0.85 * self.hip)
        return np.asarray(np.interp(y, (ARMPIT, WAIST, HIP, CROTCH, KNEE), widths))

    def posed(self, half: np.ndarray, side: int, edge: np.ndarray | float) -> np.ndarray:
        """Points on the front of one side (-1 or 1), posed. `edge` is the silhouette's x at their levels."""
        x, y = side * half[:, 0], half[:, 1]
        cos, sin = np.cos(self.turn), np.sin(self.turn)
        narrowed = np.interp(y, (0, ARMPIT), (np.hypot(cos, 0.4 * sin), np.hypot(cos, _DEPTH * sin)))
        # On a turned body the middle of the front moves, while the silhouette only narrows.
        bulge = np.interp(y, (NECK_BASE, ARMPIT), (0.15, 0.45)) * edge * (1 - (x / edge) ** 2).clip(0)
        bow = self.tilts[2] * np.sin(np.pi * (y / HIP).clip(0, 1))
        return np.column_stack(
            [x * narrowed + bulge * sin + bow, y + x * np.interp(y, (0, HIP), self.tilts[:2])]
        )

    def joints(self, leg: bool, side: int) -> np.ndarray:
        """A limb's three joints, posed."""
        root = (_HIP_JOINT, HIP) if leg else (self.shoulder - 2.5, 0)
        start = self.posed(np.array([root]), side, root[0])
        return np.vstack([start, start + self.bones[int(leg), int(side > 0)].cumsum(axis=0)])

    @property
    def keypoints(self) -> np.ndarray:
        limbs = [np.stack([self.joints(leg, side) for side in (-1, 1)], 1) for leg in (False, True)]
        return np.vstack(limbs).reshape(-1, 2)

    def limb_edges(self, leg: bool, side: int, along: np.ndarray, radius: np.ndarray) -> np.ndarray:
        """The outer and the inner edge of a tube round a limb, at distances from its root: 2 x N x 2."""
        lengths = (KNEE - HIP, ANKLE - KNEE) if leg else ARM
        bones = self.bones[int(leg), int(side > 0)]
        past = (along - lengths[0])[:, None]
        centre = self.joints(leg, side)[1] + past * np.where(
            past < 0, bones[0] / lengths[0], bones[1] / lengths[1]
        )
        # A tube swings round the middle joint gradually.
        share, headings = (0.5 + past / 16).clip(0, 1), bones / np.hypot(*bones.T)[:, None].clip(1e-3)
        heading = (1 - share) * headings[0] + share * headings[1]
        outwards = side * heading[:, ::-1] * (1, -1) / np.hypot(*heading.T)[:, None].clip(0.5)
        return centre + np.array([1, -1])[:, None, None] * radius[:, None] * outwards


def standing_bones(keypoints: np.ndarray) -> np.ndarray | None:
    """A real pose's bones in centimetres, as `Body.bones`; None unless the person stands, wholly in view."""
    points = keypoints[:, :2] @ (1, 1j)
    spine = points[Keypoint.HIP : Keypoint.HIP + 2].mean() - points[:2].mean()
    if keypoints[:, 2].min() < 0.2 or abs(spine) < 1:
        return None
    bones = np.diff((points * HIP * 1j / spine).reshape(2, 3, 2), axis=1).transpose(0, 2, 1)
    return np.stack([bones.real, bones.imag], -1) if bones[1].imag.min() > 0.6 * (KNEE - HIP) else None


def random_body(poses: list[np.ndarray], rng: Random) -> Body:
    """One of the `standing_bones`, at times with other arms, on a figure of any build."""
    bones = poses[rng.integers(len(poses))].copy()
    if rng.random() < 0.6:
        arms = rng.choice(len(_STUDIO_ARMS), rng.integers(1, 3), p=_STUDIO_ARM_SHARES)[[0, -1]]
        bones[0] = _STUDIO_ARMS[arms] * np.array([[(-1, 1)], [(1, 1)]]) + rng.normal(0, 2, (2, 2, 2))
    if rng.random() < 0.5:
        bones[1] = np.array([[(-1, 1)], [(1, 1)]]) * (rng.uniform(-2, 5), KNEE - HIP) + rng.normal(
            0, 1.5, (2, 2, 2)
        )
    manly, build = rng.random(), np.exp(rng.normal(-0.07, 0.09))
    # A woman's half-widths, and a man's.
    widths = (np.array([18, 14.5, 12.3, 17]) * (1 - manly) + np.array([21, 16.8, 15, 16.8]) * manly) * build
    shoulder, chest, waist, hip = widths + rng.normal(0, 0.6, 4)
    tilts = rng.normal(0, (0.06, 0.05, 1))
    return Body(shoulder, chest, waist, hip, build * (0.88 + 0.22 * manly), rng.normal(0, 0.33), tilts, bones)
