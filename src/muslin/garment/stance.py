"""What the tailor sees of a worn top, and how its answer maps the flat top onto the wearer."""

from typing import Any

import cv2
import numpy as np

from muslin.garment.body import Body, limb_length, strip
from muslin.garment.parse import Parse
from muslin.garment.parts import Part
from muslin.garment.stages import STANCE
from muslin.pictures import resize

CORNER = np.array([-0.75, -0.45])
"""The stance's top left corner, in trunk lengths."""
PIXELS_A_TRUNK = 48
POSTURE_TERMS = 7
TURN = 4
"""The term that moves the middle of the chest."""
_GARMENT, _SKIN, _UNKNOWN, _OTHER = 1, 2, 3, 4


def in_stance(picture: np.ndarray, body: Body, fineness: int = 2) -> np.ndarray:
    """Any picture of the canvas, upright about the trunk, at `fineness` times the stance's size."""
    step = 1 / (fineness * PIXELS_A_TRUNK)
    matrix = np.column_stack([body.frame[:, :2] * step, body.to_canvas(CORNER + step / 2)])
    size = (STANCE[0] * fineness, STANCE[1] * fineness)
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if picture.ndim == 2 else cv2.INTER_LINEAR)
    return cv2.warpAffine(picture, matrix, size, flags=flags, borderValue=_UNKNOWN)


def stance(parse: Parse, body: Body, own: np.ndarray) -> np.ndarray:
    """Masks of the garment, skin, the unknown and other clothes; the skeleton; both arms laid straight."""
    table = np.array([0, _SKIN, _UNKNOWN, *[_OTHER] * (len(Part) - 3)], np.uint8)
    codes = np.where(own, _GARMENT, np.where(parse.in_photo, table[parse.parts], _UNKNOWN)).astype(np.uint8)
    trunk = in_stance(codes, body)
    skeleton = np.zeros_like(trunk)
    joints = ((body.from_canvas(body.joints) - CORNER) * 2 * PIXELS_A_TRUNK).round().astype(np.int32)
    cv2.polylines(skeleton, [joints[[4, 2, 0, 1, 3, 5]], joints[[6, 7]]], False, 1, 4)
    offsets = np.linspace(-0.375, 0.375, STANCE[0]) * body.trunk_px
    distances = np.linspace(-0.4, 1.45, 2 * STANCE[1])
    straight = np.hstack(
        [strip(codes, arm, distances * limb_length(arm), offsets, _UNKNOWN) for arm in body.arms]
    )
    layers = [*(trunk == code for code in (_GARMENT, _SKIN, _UNKNOWN, _OTHER)), skeleton > 0]
    layers += [straight == _GARMENT, straight == _SKIN]
    return np.dstack([resize(layer.view(np.uint8) * 255, STANCE) for layer in layers])


def posed(x: Any, y: Any, posture: Any) -> tuple[Any, Any]:
    """Where a flat point of the trunk lies on the wearer. It takes arrays or tensors, posture's terms first.

    So few terms can turn, tilt and taper a print, but cannot bend its lettering.
    """
    widen, taper, shift, lean, turn, shoulders, hips = posture
    # On a turned body the middle of the chest moves further than its sides do.
    front = 1 / (1 + (x / 0.24) ** 4)
    return (
        x * (1 + widen + taper * y) + shift + lean * y + turn * front,
        y + x * (shoulders * (1 - y) + hips * y),
    )


def posed_points(flat: np.ndarray, posture: np.ndarray) -> np.ndarray:
    return np.stack(posed(flat[..., 0], flat[..., 1], posture), axis=-1)
