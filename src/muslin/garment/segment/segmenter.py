"""Run the segmenter: once on the whole photo to find the figure, then again on its clothes."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from muslin.garment.segment.classes import CELL_PX, CLOTHES, KEYPOINTS, Layer, Scene
from muslin.garment.segment.window import Box, Window
from muslin.model import Model

Point = tuple[float, float]
"""x and y, as shares of a photo's width and height."""

_FIRST_CELLS, _SECOND_CELLS = 180, 340
_WIDEST_VIEW = 2.0
_MARGIN = 1.16
# Probabilities of being upright. Turning a picture is drastic, so a look at the turned one must confirm it.
_DOUBTED, _SURELY_UPRIGHT = 0.6, 0.93
# A second look that is this much closer than the first may have been aimed badly, so a third follows.
_FAR = 3.5
_KEYPOINT_CELL_PX = 8


@dataclass(frozen=True)
class Segmentation:
    """One figure in a photo. The maps cover the view of `window`, at the fineness that each states."""

    photo: np.ndarray
    """RGB, turned upright."""
    quarter_turns: int
    """How often the given photo was turned anticlockwise from upright."""
    window: Window
    probabilities: np.ndarray
    """height x width x layers."""
    arms: np.ndarray
    """height x width: the probability that the pixel shows an arm or a sleeve."""
    keypoints: np.ndarray
    """KEYPOINTS x 2, in the upright photo's pixels; NaN where out of view."""
    scene: np.ndarray
    """The probability of each Scene."""
    garments: np.ndarray
    """rows x columns of cells x logits: each kind, IN_VIEW and WAISTBAND."""
    features: np.ndarray
    """rows x columns of cells x the backbone's channels."""

    @cached_property
    def layers(self) -> np.ndarray:
        return self.probabilities.argmax(axis=2).astype(np.uint8)


def segment(photo: np.ndarray, model: Model, at: Point | None = None, closer: bool = True) -> Segmentation:
    """The main figure in an RGB photo, or the one at a point. Without `closer`, the first look is all."""
    height, width = photo.shape[:2]
    box: Box = (0, 0, width, height)
    if at is not None:
        # The segmenter takes the figure in the middle of its view.
        reach = min(width, height) / 2
        box = (at[0] * width - 0.6 * reach, 0, 1.2 * reach, height)
    found, turns = _look(photo, box, _FIRST_CELLS, model)
    quarter_turns = 0
    for suspected in np.argsort(-turns)[:2] if turns[0] < _DOUBTED and at is None else ():
        if suspected:
            upright = np.ascontiguousarray(np.rot90(photo, -suspected))
            again, its_turns = _look(upright, (0, 0, *upright.shape[1::-1]), _FIRST_CELLS, model)
            if its_turns[0] > _SURELY_UPRIGHT:
                found, quarter_turns = again, int(suspected)
                break
    for _ in range(2 * closer):
        clothes = _main_figure(found) & np.isin(found.layers, CLOTHES)
        if not clothes.any():
            break
        before = found.window.scale
        box = found.window.box_in_photo(cv2.boundingRect(clothes.view(np.uint8)))
        found, _ = _look(found.photo, box, _SECOND_CELLS, model, _MARGIN)
        if before < _FAR * found.window.scale:
            break
    probabilities = found.probabilities * _main_figure(found, grown=True)[..., None]
    probabilities[..., Layer.BACKGROUND] += 1 - probabilities.sum(axis=2)
    return replace(found, probabilities=probabilities, quarter_turns=quarter_turns)


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _look(
    photo: np.ndarray, box: Box, cells: int, model: Model, margin: float = 1.0
) -> tuple[Segmentation, np.ndarray]:
    """What a view of the box shows, and the probability of each number of quarter turns."""
    columns = round(np.sqrt(cells * np.clip(box[2] / box[3], 1 / _WIDEST_VIEW, _WIDEST_VIEW)))
    window = Window.around(box, (columns * CELL_PX, round(cells / columns) * CELL_PX), margin)
    out = {name: batch[0] for name, batch in model.run(view=window.cut(photo)[None]).items()}
    scene, turns, outside = np.split(out["whole"], [len(Scene), -KEYPOINTS])
    half = Window(window.left, window.top, 2 * window.scale, out["layers"].shape[:0:-1])
    probabilities = np.ascontiguousarray(np.moveaxis(softmax(out["layers"][:-1], 0), 0, 2))
    probabilities[~half.covered(photo.shape[1::-1])] = np.eye(len(Layer))[Layer.BACKGROUND]
    keypoints = window.to_photo(_keypoints(out["keypoints"], outside))
    garments, features = (np.moveaxis(out[name], 0, 2) for name in ("garments", "features"))
    arms = sigmoid(out["layers"][-1])
    return Segmentation(
        photo, 0, half, probabilities, arms, keypoints, softmax(scene), garments, features
    ), softmax(turns)


def _keypoints(heatmaps: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Each keypoint's place in the view.

    The centre of mass round its likeliest cell, unless it lies outside.
    """
    rows, columns = np.indices(heatmaps.shape[1:]).reshape(2, -1)
    probabilities = softmax(np.column_stack([heatmaps.reshape(KEYPOINTS, -1), outside]))
    cells, peak = probabilities[:, :-1], heatmaps.reshape(KEYPOINTS, -1).argmax(axis=1)[:, None]
    near = cells * ((abs(rows - rows[peak]) <= 2) & (abs(columns - columns[peak]) <= 2)) + 1e-12
    centres = near @ np.column_stack([columns, rows]) / near.sum(axis=1, keepdims=True)
    in_view = near.sum(axis=1) > np.maximum(probabilities[:, -1], 0.2)
    return np.where(in_view[:, None], (centres + 0.5) * _KEYPOINT_CELL_PX - 0.5, np.nan)


def _main_figure(found: Segmentation, grown: bool = False) -> np.ndarray:
    """The figure that wears the most, with a leaning towards the middle.

    `grown` takes in its surroundings.
    """
    layers = found.layers
    joined = cv2.dilate(layers, np.ones((len(layers) // 30 | 1,) * 2, np.uint8))
    count, figures, _, centres = cv2.connectedComponentsWithStats(joined)
    worn = np.bincount(figures[layers >= Layer.UPPER].astype(int), minlength=count)
    score = worn * (1 - abs(np.nan_to_num(centres[:, 0]) / layers.shape[1] - 0.5))
    return (figures == score.argmax()) & (grown | (layers > 0))
