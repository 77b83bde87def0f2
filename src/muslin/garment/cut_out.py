"""A garment cut out of its photo as it lies or hangs there."""

import cv2
import numpy as np

from muslin.garment.catalogue import framed, laid_on
from muslin.garment.segment import Garment
from muslin.garment.segment.close_up import close_up
from muslin.garment.segment.window import Window
from muslin.garment.texture.push_pull import push_pull
from muslin.pictures import resize

_PIXELS = 300_000
_TILTS = np.arange(-24, 25, 1.5)
# A garment is stood upright only if that makes it at least this symmetric, and this much more so than it was.
_LEAST_SYMMETRY, _LEAST_GAIN = 0.85, 0.03


def cut_out(garment: Garment, room: tuple[int, int]) -> np.ndarray:
    """RGBA, in which the garment about fills that width and height.

    One that nobody wears is stood upright.
    """
    seen = close_up(garment, min(_PIXELS, max(*room, 200) ** 2))
    factor = seen.window.scale * np.divide(room, garment.upright_box[2:]).min()
    size = (max(round(seen.window.size[0] * factor), 1), max(round(seen.window.size[1] * factor), 1))
    picture = Window(seen.window.left, seen.window.top, seen.window.scale / factor, size).cut(
        garment.figure.photo
    )
    smooth = cv2.GaussianBlur(seen.mask.astype(np.float32), (0, 0), 1.5)
    # The edge lies a little inside the mask's, and takes its colour from further in, so no backdrop fringes
    # it.
    alpha = ((cv2.resize(smooth, size) - 0.65) * 3.5 * max(factor, 1) + 0.5).clip(0, 1)
    inner = cv2.resize(push_pull(seen.picture.astype(np.float32), smooth > 0.97).astype(np.uint8), size)
    pure = (6 * cv2.resize(smooth, size) - 4.9).clip(0, 1)
    rgba = np.dstack(
        [cv2.blendLinear(picture, inner, pure, 1 - pure), (255 * alpha).round().astype(np.uint8)]
    )
    return rgba if garment.worn else _upright(rgba)


def cut_out_on_page(garment: Garment, size: tuple[int, int]) -> np.ndarray:
    """RGB: the cut-out on a white page, framed as a flat picture is."""
    rgba = cut_out(garment, size)
    return laid_on(framed([rgba], np.ascontiguousarray(rgba[..., 3]), size)[0])


def _upright(rgba: np.ndarray) -> np.ndarray:
    """Turned so that the garment is as symmetric as it can be."""
    shrink = 96 / max(rgba.shape[:2])
    small = resize(
        rgba[..., 3], (max(round(rgba.shape[1] * shrink), 1), max(round(rgba.shape[0] * shrink), 1))
    )
    symmetries = np.array(
        [np.minimum(m, m[:, ::-1]).sum() / (m.sum() + 1) for m in (_turned(small, t) for t in _TILTS)]
    )
    best = symmetries.argmax()
    if symmetries[best] < max(_LEAST_SYMMETRY, symmetries[len(_TILTS) // 2] + _LEAST_GAIN):
        return rgba
    return _turned(rgba, _TILTS[best])


def _turned(picture: np.ndarray, degrees: float) -> np.ndarray:
    """About the centre of mass of its last channel, which comes to lie in the middle of a larger square."""
    moments = cv2.moments(picture if picture.ndim == 2 else picture[..., -1])
    centre = np.array([moments["m10"], moments["m01"]]) / (moments["m00"] + 1e-6)
    side = round(1.5 * max(picture.shape[:2]))
    matrix = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
    matrix[:, 2] += (side - 1) / 2 - centre
    return cv2.warpAffine(picture, matrix, (side, side))
