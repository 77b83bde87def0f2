"""Sharpen a network's soft verdict with the colours of the picture itself."""

import cv2
import numpy as np

from muslin.garment.spread import spread
from muslin.pictures import resize

_LEVELS = 43
_DOUBTFUL_PX = 6


def snap_to_edges(picture: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Each pixel's class, from coarse probabilities and the colours that each class has in this picture."""
    height, width = picture.shape[:2]
    lab = (cv2.cvtColor(picture, cv2.COLOR_RGB2Lab) // 6).astype(np.int32)
    bins = (lab[..., 0] * _LEVELS + lab[..., 1]) * _LEVELS + lab[..., 2]
    best = np.full((height, width), -np.inf, np.float32)
    classes = np.zeros((height, width), np.uint8)
    for index in range(coarse.shape[2]):
        prior: np.ndarray = np.ascontiguousarray(coarse[..., index], np.float32)
        if prior.max() > 0.4:
            prior = cv2.resize(prior, (width, height))
            sure = prior[::2, ::2].ravel()
            counts = np.bincount(bins[::2, ::2].ravel(), sure * sure * sure, _LEVELS**3).astype(np.float32)
            likelihood = np.log(counts / counts.sum() + 2e-4)[bins]
            score = np.log(prior + 1e-4) + 0.9 * cv2.GaussianBlur(likelihood, (5, 5), 0.8)
            classes[score > best] = index
            best = np.maximum(best, score)
    return cv2.medianBlur(classes, 3)


def purely_cloth(picture: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The garment without its mixed rim, nor the pixels near it that look more like their surroundings."""
    left, top, width, height = cv2.boundingRect(cv2.dilate(own.view(np.uint8), np.ones((15, 15), np.uint8)))
    box = np.s_[top : top + height, left : left + width]
    depth = cv2.distanceTransform(own.view(np.uint8), cv2.DIST_L2, 3)
    if depth.max() <= _DOUBTFUL_PX + 2:
        return depth > min(1, depth.max() / 2)
    half = (width // 2, height // 2)
    small, levels = resize(picture[box], half).astype(np.float32), resize(depth[box], half)
    inside, outside = (
        cv2.transform(
            cv2.absdiff(cv2.resize(spread(small, sure), (width, height)), picture[box].astype(np.float32)),
            np.ones((1, 3), np.float32),
        )
        for sure in (levels > _DOUBTFUL_PX, levels == 0)
    )
    # Prints stray far from their own mean, so the allowance grows with how far this cloth does.
    allowance = 25 + 2 * np.percentile(inside[depth[box] > _DOUBTFUL_PX], 80)
    cloth = own.astype(np.uint8)
    foreign = (depth[box] <= _DOUBTFUL_PX) & own[box] & (inside > allowance) & (outside < 0.8 * inside)
    # What strays in comes over the edge, so lettering that lies just within a hem is spared.
    count, patches = cv2.connectedComponents(foreign.view(np.uint8))
    cloth[box] &= ~(foreign & (np.bincount(patches[depth[box] < 1.5], minlength=count) > 0)[patches])
    return cv2.erode(cloth, np.ones((3, 3), np.uint8)) > 0
