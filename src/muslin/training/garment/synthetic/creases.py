"""Clean cloth, creased and shaded as if it were worn, with the gain that would undo it."""

import cv2
import numpy as np

from muslin.garment.networks import DRAFT
from muslin.garment.segment.classes import CLOTHES
from muslin.garment.segment.window import Window
from muslin.garment.texture.push_pull import push_pull
from muslin.pictures import resize
from muslin.training.garment.labels import Labelled
from muslin.training.garment.segmenter.augment import (
    blend,
    dyed,
    motif,
    random_colour,
    stripes,
    with_other_hues,
)
from muslin.training.garment.segmenter.views import box_of, viewed
from muslin.training.garment.synthetic.body import Random

_LEAST_AREA_PX = 9000
# Plain cloth in a fair light: its hue hardly varies, and its brightness only by folds and shadows.
_MOST_HUE, _MOST_DETAIL, _GREYS = 0.035, 0.045, (70, 235)
_LIT_PERCENTILE = 58
# In logarithms of brightness: the spread of a garment with no bold print, and the step past which it is a
# print.
_MOST_PLAIN, _DEEPEST_FOLD = 0.3, 0.55
# A catalogue's garment keeps a little of its relief.
_UNDONE = 0.8


def real_shadings(worn: list[Labelled]) -> list[np.ndarray]:
    """The logarithm of the light on each plain garment in those photos, carried on to size DRAFT."""
    shadings = []
    for entry in worn:
        for layer in CLOTHES:
            mask = cv2.erode((entry.layers == layer).view(np.uint8), np.ones((7, 7), np.uint8)) > 0
            if mask.sum() > _LEAST_AREA_PX:
                left, top, width, height = box_of(mask).astype(int)
                box = np.s_[top : top + height, left : left + width]
                colours, mask = entry.picture[box].astype(np.float32), mask[box]
                logs = np.log(colours + 15)
                light = logs.mean(axis=2)
                hue = (logs - light[..., None])[mask].std(axis=0).mean()
                detail = abs(light - cv2.blur(light, (7, 7)))[mask].mean()
                if hue < _MOST_HUE and detail < _MOST_DETAIL and _GREYS[0] < colours[mask].mean() < _GREYS[1]:
                    filled = np.where(mask, light, push_pull(logs, mask).mean(axis=2))
                    shadings.append(resize(filled - np.median(light[mask]), DRAFT).clip(-0.9, 0.4))
    return shadings


def _drawn_shading(rng: Random) -> np.ndarray:
    """A rounded body with ridges and valleys, under a lamp and the sky, and at times a cast shadow."""
    size = np.array(DRAFT)
    heights = np.zeros(DRAFT[::-1], np.float32)
    for blur in (1.5, 3, 7):
        folds = np.zeros_like(heights)
        for _ in range(rng.integers(0, 14)):
            start, reach = rng.random(2) * size, rng.normal(0, 9 * blur**0.6 + 8, 2)
            line = start + np.outer([-1, 0, 1], reach) + rng.normal(0, 3, (3, 2))
            cv2.polylines(folds, [line.astype(np.int32)], False, rng.normal(0, 1.3 * blur), round(blur))
        heights += cv2.GaussianBlur(folds, (0, 0), blur)
    down, across = np.gradient(heights)
    lamp = rng.normal((0, 0.35), 0.35)
    sky = (heights - cv2.blur(heights, (15, 15))) * 0.07
    body = cv2.resize(
        rng.normal(0, rng.uniform(0, 0.16), rng.integers(2, 7, 2)), DRAFT, interpolation=cv2.INTER_CUBIC
    )
    shading = np.tanh(lamp[0] * across + lamp[1] * down + sky) * 0.6 + body
    if rng.random() < 0.3:
        blob = (cv2.resize(rng.normal(0, 1, (5, 4)), DRAFT, interpolation=cv2.INTER_CUBIC) > 0.9).astype(
            np.float32
        )
        shading -= rng.uniform(0.1, 0.5) * cv2.GaussianBlur(blob, (0, 0), rng.uniform(2.5, 8))
    return shading.astype(np.float32)


def _ironed(logs: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A home photo without its own folds and uneven light. Seams, grain and anything of another tone stay."""
    light = np.where(mask, logs.mean(axis=2), push_pull(logs, mask).mean(axis=2))
    relief = light - np.median(light[mask])
    smooth = cv2.GaussianBlur(cv2.medianBlur(relief, 5), (0, 0), 1.5)
    folds = smooth * np.exp(-((cv2.medianBlur(smooth, 5) / _DEEPEST_FOLD) ** 4))
    return (np.exp(logs - folds[..., None]) - 15).clip(0, 255).astype(np.uint8)


def creased(entry: Labelled, shadings: list[np.ndarray], rng: Random) -> dict[str, np.ndarray]:
    """A flat garment's `draft` (RGBA at size DRAFT) as if it had been worn, and the true `gain`."""
    window = Window.around(tuple(box_of(entry.layers > 0)), DRAFT, rng.uniform(0.85, 1.15))
    view = viewed(entry, window, rng.normal(0, 3), int(rng.choice([-1, 1])))
    cloth, mask = with_other_hues(view.picture, rng), view.layers > 0
    logs = np.log(cloth.astype(np.float32) + 15)
    if logs[mask].std(axis=0).mean() < _MOST_PLAIN:
        cloth = _ironed(logs, mask)
        if rng.random() < 0.5:
            cloth = dyed(cloth, mask, random_colour(rng), rng.uniform(0.3, 1))
    for _ in range(rng.poisson(0.9)):
        printed = (
            stripes(DRAFT, rng)
            if rng.random() < 0.3
            else motif(DRAFT, rng.random(2) * DRAFT, rng.uniform(6, 45), rng)
        )
        cloth = blend(cloth, dyed(cloth, mask, random_colour(rng), 0.3), printed)
    real = shadings and rng.random() < 0.55
    shading = (
        shadings[rng.integers(len(shadings))][:, :: rng.choice([-1, 1])] if real else _drawn_shading(rng)
    )
    shading = (shading - np.percentile(shading[mask], _LIT_PERCENTILE)) * rng.uniform(0.4, 1.6)
    # Light cannot take a colour past white.
    shading = np.minimum(shading, np.log(255 / cloth.max(axis=2).clip(1)))
    worn = (cloth * np.exp(shading)[..., None] + rng.normal(0, rng.uniform(0, 2), (*mask.shape, 1))).clip(
        0, 255
    )
    return {
        "draft": np.dstack([worn, mask * 255]).astype(np.uint8),
        "gain": np.exp(-_UNDONE * shading, dtype=np.float32),
    }
