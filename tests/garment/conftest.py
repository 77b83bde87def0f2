from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest

from muslin.garment.kinds import KINDS
from muslin.garment.segment import Garment
from muslin.garment.segment.classes import Layer
from muslin.garment.segment.segmenter import Segmentation
from muslin.garment.segment.window import Window
from muslin.garment.warp import template

SCALE, SIZE, AXIS = 5, (560, 900), 280
COLOURS = {Layer.BACKGROUND: (0, 230, 0), Layer.SKIN: (225, 170, 140), Layer.INNER: (250, 0, 250)}


@dataclass(frozen=True)
class Wearer:
    """A figure whose masks are known, so that tests of the later steps do not rest on the segmenter.

    Shapes are given by their right halves, in centimetres from between the shoulder joints.
    """

    layers: np.ndarray
    keypoints: np.ndarray
    arms: np.ndarray

    @staticmethod
    def pixels(centimetres):
        return (np.array(centimetres, float) * SCALE + (AXIS, 170)).round().astype(np.int32)

    @classmethod
    def standing(cls):
        right = np.array([(16.5, 0), (22, 27), (25, 51), (9, 50), (10, 90), (10, 128)])
        keypoints = cls.pixels(np.stack([right * (-1, 1), right], axis=1).reshape(-1, 2))
        bare = np.zeros(SIZE[::-1], np.uint8)
        cv2.polylines(bare, [keypoints[side:6:2].copy() for side in (0, 1)], False, 1, 7 * SCALE)
        cv2.polylines(bare, [keypoints[6 + side :: 2].copy() for side in (0, 1)], False, 1, 11 * SCALE)
        trunk = [(0, -32), (7, -30), (7, -17), (5, -9), (16, -3), (14, 11), (12.5, 31), (16, 52), (0, 58)]
        return cls(bare, keypoints.astype(float), np.zeros(bare.shape, np.float32)).wearing(Layer.SKIN, trunk)

    def wearing(self, layer, half):
        layers = self.layers.copy()
        for side in (-1, 1):
            cv2.fillPoly(layers, [self.pixels(np.multiply(half, (side, 1)))], int(layer))
        return replace(self, layers=layers)

    def garment(self, name, cloth=(60, 90, 170), waistband_shows=True):
        """`cloth` is a colour, or a picture from which the garment takes its pixels."""
        kind = next(kind for kind in KINDS if kind.name == name)
        layer = Layer.LOWER if kind.group == "bottom" else Layer.UPPER
        photo = np.uint8([COLOURS.get(other, (40, 30, 20)) for other in Layer])[self.layers]
        photo = np.where((self.layers == layer)[..., None], np.uint8(cloth), photo)
        probabilities = cv2.GaussianBlur(
            np.eye(len(Layer), dtype=np.float32)[self.layers[::2, ::2]], (0, 0), 1
        )
        logits = np.tile(
            np.float32([9 * (other == kind) for other in KINDS] + [9, 9 if waistband_shows else -9]),
            (8, 8, 1),
        )
        window, worn = Window(-0.5, -0.5, 2, probabilities.shape[1::-1]), np.array([0, 1, 0])
        figure = Segmentation(
            photo, 0, window, probabilities, self.arms[::2, ::2], self.keypoints, worn, logits, logits
        )
        return Garment(figure, (layer,))

    def in_a_top(self, neckline=((0, 0), (4, -1.5), (7, -8)), sleeve=21, hem=54):
        end = np.interp(sleeve - 4, (0, 27, 51), (16.5, 22, 25))
        arm = [(20, -2), (end + 5.5, sleeve - 5), (end - 5, sleeve - 3), (16, 12)]
        side = [(15.5, 31), (17, hem), (0, hem + 1)]
        return self.wearing(Layer.UPPER, [*template.curve(np.array(neckline, float)), *arm, *side])


@pytest.fixture
def wearer():
    return Wearer.standing()
