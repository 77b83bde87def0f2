"""Unlabelled photos of people.

A segmenter finds their clothes, SAM corrects its edges, and SigLIP names them.
"""

import cv2
import numpy as np

from muslin.garment.segment.classes import CLOTHES, Keypoint, Layer
from muslin.garment.segment.segmenter import segment
from muslin.garment.segment.window import Window
from muslin.model import Model
from muslin.training.garment.labelling.street import prior
from muslin.training.garment.labelling.teachers import Outliner, kind_probabilities

_LEAST_AREA_PX = 1500
# Where SAM sees another thing than the segmenter did, one of them is wrong.
_LEAST_AGREEMENT = 0.8


def label_person(photo: np.ndarray, segmenter: Model) -> tuple[np.ndarray, dict[Layer, list[float]]] | None:
    """The layers and kinds of the main person, or None where none is found upright."""
    figure = segment(photo, segmenter)
    whole = Window(0, 0, 1, (photo.shape[1], photo.shape[0]))
    # The closer look may not reach the head or the feet, but the first one does.
    first = segment(photo, segmenter, closer=False)
    probabilities = np.dstack([whole.resampled(p, first.window) for p in cv2.split(first.probabilities)])
    probabilities += 3 * np.dstack(
        [whole.resampled(p, figure.window) for p in cv2.split(figure.probabilities)]
    )
    layers = probabilities.argmax(axis=2).astype(np.uint8)
    found = [layer for layer in CLOTHES if (layers == layer).sum() > _LEAST_AREA_PX]
    if figure.quarter_turns or not found:
        return None
    certainty = probabilities.max(axis=2) / probabilities.sum(axis=2).clip(1e-6)
    clothes = np.isin(layers, CLOTHES)
    left, top, width, height = cv2.boundingRect(
        cv2.dilate(clothes.view(np.uint8), np.ones((61, 61), np.uint8))
    )
    box = np.s_[top : top + height, left : left + width]
    outliner = Outliner(photo[box])
    for layer in reversed(found):
        rough = layers[box] == layer
        mask, agreement = outliner.refined(rough) if rough.any() else (rough, 0)
        if agreement > _LEAST_AGREEMENT:
            # SAM leaves out prints and buttons, so it only moves the edge where the segmenter is unsure.
            unsure = cv2.morphologyEx(rough.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)) > 0
            lost = rough & ~mask & (unsure | (certainty[box] < 0.7))
            layers[box][lost] = np.where(np.arange(len(Layer)) == layer, 0, probabilities[box][lost]).argmax(
                axis=1
            )
            layers[box][mask & (unsure | (probabilities[box][..., layer] > 0.2))] = layer
    named = [layer for layer in found if (layers == layer).sum() > _LEAST_AREA_PX]
    if not named:
        return None
    return layers, {layer: kind_probabilities(photo, layers == layer, prior(layer, None)) for layer in named}


def on_the_figure(keypoints: list[list[float]] | None, layers: np.ndarray) -> list[list[float]] | None:
    """The keypoints, unless they are those of someone else in the photo."""
    if keypoints is None:
        return None
    x, y = np.mean(np.array(keypoints)[[0, 1, 0, 1, Keypoint.HIP, Keypoint.HIP + 1], :2], axis=0).astype(int)
    return keypoints if 0 <= y < len(layers) and 0 <= x < layers.shape[1] and layers[y, x] else None
