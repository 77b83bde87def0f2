"""Settle a mask's edge at the photo's own resolution, by the colours on either side of it."""

from collections.abc import Iterable

import cv2
import numpy as np

from muslin.garment.segment.morphology import eroded
from muslin.garment.texture.push_pull import push_pull
from muslin.pictures import resize

# Colour models vary slowly, so they are estimated on a picture this many times smaller.
_COARSE = 4
_SURE = 0.9
# In grey levels: a camera's noise, which even the plainest backdrop has.
_NOISE = 4.0
# In grey levels: a colour that is further than this from a model's is no evidence for it at all.
_UNLIKE = 70
# The most that colour may move the segmenter's log-odds: anywhere, and more near the edge, which it places
# only to within a few pixels. Far inside, a patch of skin's or the backdrop's colour is a print.
_MOST_EVIDENCE, _MOST_AT_THE_EDGE, _EDGE_CELLS = 2.5, 7.0, 5


def settled(picture: np.ndarray, probability: np.ndarray, surroundings: Iterable[np.ndarray]) -> np.ndarray:
    """The log-odds that each pixel is cloth, from an RGB picture and the segmenter's probability over it.

    `surroundings` are masks of what else is there, such as the backdrop and the skin. The cloth and each of
    those has a local mean colour and spread. Their likelihoods are Cauchy with a floor, so a trim that
    looks like none of them leaves the segmenter's verdict as it is.
    """
    size = picture.shape[1::-1]
    small = (max(size[0] // _COARSE, 1), max(size[1] // _COARSE, 1))
    colours, prior = picture.astype(np.float32), resize(probability, small)
    squares = cv2.transform(colours * colours, np.ones((1, 3), np.float32))
    moments = np.dstack([resize(colours, small), resize(squares, small)])
    odds = cv2.log((probability + 1e-3) / (1 + 1e-3 - probability))
    cloth = eroded(prior > _SURE, 1)
    others = [
        eroded((resize(mask.view(np.uint8), small) > 0) & (prior < 1 - _SURE), 1) for mask in surroundings
    ]
    if not cloth.any() or not any(other.any() for other in others):
        return odds
    inside = _log_likelihood(colours, moments, cloth)
    outside = np.max([_log_likelihood(colours, moments, other) for other in others if other.any()], axis=0)
    edge = cv2.morphologyEx(
        (prior > 0.5).view(np.uint8), cv2.MORPH_GRADIENT, np.ones((_EDGE_CELLS,) * 2, np.uint8)
    )
    most = cv2.resize(np.where(edge, _MOST_AT_THE_EDGE, _MOST_EVIDENCE).astype(np.float32), size)
    return odds + cv2.GaussianBlur((inside - outside).clip(-most, most), (3, 3), 0.7)


def _log_likelihood(colours: np.ndarray, moments: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Of each pixel's colour, under the nearest of the `known` cells. It fades with their distance."""
    local = push_pull(moments, known)
    mean = np.ascontiguousarray(local[..., :3])
    variance = (local[..., 3] - (mean * mean).sum(axis=2)).clip(0) + 3 * _NOISE**2
    far = (cv2.distanceTransform((~known).view(np.uint8), cv2.DIST_L2, 3) / _EDGE_CELLS - 1).clip(0, 4)
    mean, variance, level = (
        cv2.resize(m, colours.shape[1::-1]) for m in (mean, variance, np.log(variance) / 2 - far)
    )
    distance = cv2.transform(cv2.pow(colours - mean, 2), np.ones((1, 3), np.float32))
    return np.maximum(
        level - 2 * cv2.log(variance + distance), np.float32(np.log(_NOISE) - 4 * np.log(_UNLIKE))
    )
