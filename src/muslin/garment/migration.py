"""Run a flatten model of version 1 in today's three steps.

Such a file holds a parser, a "tailor" that outlines tops, and a "finisher" that shades. What a user's
fine-tuning taught it lies in the last two, so they answer for today's networks, each given the input that
it knows. The segmenter takes the parser's place, and the shipped regressor supplies what the tailor lacks.
"""

from dataclasses import replace

import cv2
import numpy as np

from muslin.garment.networks import DRAFT
from muslin.garment.segment import Garment
from muslin.garment.segment.classes import Keypoint
from muslin.garment.segment.close_up import CloseUp
from muslin.garment.texture.prints import pixel_grid
from muslin.garment.texture.render import Draft
from muslin.garment.warp import template
from muslin.garment.warp.landmarks import Landmarks
from muslin.garment.warp.masks import Region
from muslin.model import Model
from muslin.pictures import resize

# Version 1's inputs. Its lengths are in trunk lengths, from between the shoulders.
_STANCE, _CORNER, _PIXELS_A_TRUNK = (72, 96), (-0.75, -0.45), 48
_OUTLINED = 24
_IDLE = {
    "view": np.zeros((0, 256, 192, 3), np.uint8),
    "stance": np.zeros((0, *_STANCE[::-1], 7), np.uint8),
    "draft": np.zeros((0, 256, 192, 7), np.uint8),
}
# A standing figure's shoulder, elbow, wrist and hip.
_STANDING = np.array([0.32, 0.42 + 0.56j, 0.46 + 1.06j, 0.19 + 1j])


def is_version_1(model: Model) -> bool:
    return "stance" in model.card.conventions.get("sizes", {})


def with_tailors_outline(marks: Landmarks, garment: Garment, seen: CloseUp, model: Model) -> Landmarks:
    """The landmarks of a plain top with the flat outline that the tailor gives it; any others as they are."""
    joints = seen.window.to_view(garment.figure.keypoints[: Keypoint.KNEE]) @ (1, 1j)
    if (
        garment.category not in ("t-shirt", "shirt")
        or garment.kind in ("hoodie", "bra")
        or np.isnan(joints[:2]).any()
    ):
        return marks
    neck, across = joints[:2].mean(), (joints[1] - joints[0]) / 0.64
    standing = np.column_stack([-_STANDING.conj(), _STANDING]).ravel()
    joints = np.where(np.isnan(joints), neck + across * standing, joints)
    spine = joints[Keypoint.HIP :].mean() - neck
    unit = (0.65 * abs(spine) + 0.35 * abs(across)) * np.exp(1j * np.angle(spine / 1j))
    stance = _stance(seen.regions, joints, neck, unit)
    outlined = model.run(**_IDLE | {"stance": stance[None]})["landmarks"][0] * abs(unit) * seen.window.scale
    if not marks.sleeved:
        outlined[template.SLEEVE_ONLY] = marks.flat[template.SLEEVE_ONLY]
    # The neckline keeps its shape, and moves with the neck's base.
    flat = marks.flat * (outlined[template.NECK_BASE, 0] / max(marks.flat[template.NECK_BASE, 0], 1e-3), 1)
    flat[:, 1] += outlined[template.NECK_BASE, 1] - flat[template.NECK_BASE, 1]
    flat[template.NECK_BASE : _OUTLINED] = outlined[template.NECK_BASE :]
    flat[template.HEM_CENTRE, 0] = 0
    flat[list(template.CENTRE_FRONT)] = np.linspace(flat[template.FRONT_NECK], flat[template.HEM_CENTRE], 4)
    return replace(marks, flat=flat)


def _stance(regions: np.ndarray, joints: np.ndarray, neck: complex, unit: complex) -> np.ndarray:
    """Masks about the trunk, the skeleton, and both arms laid straight. Points are complex numbers here."""

    def sampled(places: np.ndarray) -> np.ndarray:
        x, y = places.real.astype(np.float32), places.imag.astype(np.float32)
        return cv2.remap(regions, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    fine = 2 * _PIXELS_A_TRUNK
    trunk = sampled(
        neck + unit * (((pixel_grid((2 * _STANCE[1], 2 * _STANCE[0])) + 0.5) / fine + _CORNER) @ (1, 1j))
    )
    drawn = ((joints - neck) / unit - complex(*_CORNER)) * fine
    points = np.column_stack([drawn.real, drawn.imag]).round().astype(np.int32)
    skeleton = cv2.polylines(np.zeros_like(trunk), [points[[4, 2, 0, 1, 3, 5]], points[[6, 7]]], False, 1, 4)
    arms = []
    for shoulder, elbow, wrist in joints[: Keypoint.HIP].reshape(3, 2).T:
        upper, fore = elbow - shoulder, wrist - elbow
        past = np.linspace(-0.4, 1.45, 2 * _STANCE[1]) * (abs(upper) + abs(fore)) - abs(upper)
        heading = np.exp(1j * np.angle(np.where(past < 0, upper, fore)))[:, None]
        arms.append(
            sampled(
                elbow + heading * (past[:, None] - 1j * np.linspace(-0.375, 0.375, _STANCE[0]) * abs(unit))
            )
        )
    codes = (Region.GARMENT,), (Region.SKIN,), (Region.OCCLUDER, Region.OFF_PHOTO), (Region.OTHER_CLOTHES,)
    planes = [
        *(np.isin(trunk, code) for code in codes),
        skeleton > 0,
        *(np.isin(np.hstack(arms), code) for code in codes[:2]),
    ]
    return np.dstack([resize(plane.view(np.uint8) * np.uint8(255), _STANCE) for plane in planes])


def finishers_gain(drafted: Draft, model: Model) -> np.ndarray:
    """The finisher's smooth correction of a draft, as a gain of the draft's size."""
    masks = (drafted.alpha, drafted.known * 255, (drafted.opening > 0) * 255, 0 * drafted.alpha)
    guides = np.dstack([drafted.picture, *masks]).astype(np.uint8)
    correction = cv2.resize(
        cv2.merge(list(model.run(**_IDLE | {"draft": guides[None]})["correction"][0])), DRAFT
    )
    return 1 + 255 * correction / (cv2.blur(drafted.picture, (9, 9)) + np.float32(8))
