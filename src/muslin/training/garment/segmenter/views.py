"""A labelled picture as a camera might have framed it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from muslin.garment.segment.classes import CLOTHES, KEYPOINTS, Keypoint, Layer, Scene
from muslin.garment.segment.window import Window
from muslin.pictures import resize
from muslin.training.garment.labels import OTHER_SIDE, Labelled

UNKNOWN = 255
"""In a map of labels, a pixel that teaches nothing."""
Size = tuple[int, int]


@dataclass(frozen=True)
class View:
    picture: np.ndarray
    layers: np.ndarray
    keypoints: np.ndarray
    kinds: dict[Layer, np.ndarray]
    scene: Scene
    on_photo: np.ndarray
    """False where the view reaches past the photo."""
    whole_areas: np.ndarray
    """For each layer, the pixels that it would cover if the view had no edges; 0 where that is unknown."""
    waistband_shows: bool | None = None
    quarter_turns: int = 0

    @classmethod
    def empty(cls, picture: np.ndarray) -> View:
        nothing = np.zeros(picture.shape[:2], np.uint8)
        no_keypoints = np.zeros((KEYPOINTS, 3))
        return cls(picture, nothing, no_keypoints, {}, Scene.NOTHING, nothing == 0, np.zeros(len(Layer)))

    @property
    def size(self) -> Size:
        return self.layers.shape[1], self.layers.shape[0]

    @property
    def arms(self) -> np.ndarray:
        """1 on the arms, bare or in sleeves, 0 off them, and UNKNOWN along their edges."""
        points, weights = self.keypoints[:, :2], self.keypoints[:, 2]
        if not weights.any():
            return np.where(self.layers > 0, UNKNOWN, 0).astype(np.uint8)
        spine = (points[:2] - points[Keypoint.HIP : Keypoint.HIP + 2]).mean(axis=0)
        trunk_px = max(np.hypot(*spine), np.hypot(*(points[0] - points[1])))
        arms = np.zeros_like(self.layers)
        for thickness, value in ((0.31, UNKNOWN), (0.2, 1)):
            for joint in range(Keypoint.ELBOW, Keypoint.HIP):
                # An arm that the labeller hardly saw is probably behind the back.
                if value == UNKNOWN or weights[joint] > 0.6:
                    start, end = points[[joint - 2, joint]].round().astype(int).tolist()
                    cv2.line(arms, start, end, value, max(1, round(thickness * trunk_px)))
        return arms * np.isin(self.layers, (Layer.SKIN, Layer.UPPER, Layer.INNER))


def viewed(entry: Labelled, window: Window, degrees: float = 0, stretch: float = 1) -> View:
    """The picture through a window, turned, and widened by `stretch`, which mirrors it if negative."""
    size, centre = window.size, window.to_photo(np.subtract(window.size, 1) / 2)
    # Warping to twice the size and halving keeps fine prints from aliasing.
    matrix: np.ndarray = cv2.getRotationMatrix2D(centre.tolist(), degrees, 2 / window.scale)
    matrix[:, 2] -= centre
    matrix[0] *= stretch
    matrix[:, 2] += np.subtract(size, 0.5)
    large = cv2.warpAffine(entry.picture, matrix, (2 * size[0], 2 * size[1]), borderMode=cv2.BORDER_REPLICATE)
    matrix /= 2
    matrix[:, 2] -= 0.25
    layers = cv2.warpAffine(entry.layers, matrix, size, flags=cv2.INTER_NEAREST, borderValue=UNKNOWN)
    keypoints = np.column_stack(
        [entry.keypoints[:, :2] @ matrix[:, :2].T + matrix[:, 2], entry.keypoints[:, 2]]
    )
    areas = (
        np.bincount(entry.layers.ravel(), minlength=len(Layer))[: len(Layer)] * abs(stretch) / window.scale**2
    )
    if entry.scene is Scene.WORN:
        areas[np.unique(entry.layers[[0, -1]]).clip(0, len(Layer) - 1)] = 0
    on_photo = layers != UNKNOWN
    keypoints = keypoints[OTHER_SIDE] if stretch < 0 else keypoints
    picture, layers = resize(large, size), layers * on_photo
    return View(picture, layers, keypoints, entry.kinds, entry.scene, on_photo, areas, entry.waistband_shows)


def box_of(mask: np.ndarray) -> np.ndarray:
    """Left, top, width and height; the whole picture's if the mask is empty."""
    return np.array(cv2.boundingRect((mask | ~mask.any()).view(np.uint8)), float)


def plain_view(entry: Labelled, size: Size) -> View:
    return viewed(entry, Window.around(tuple(box_of(entry.layers > 0)), size, 1.05))


def framed(entry: Labelled, size: Size, rng: np.random.Generator) -> View:
    """From afar, whole, round one garment as a shop would frame it, in part, or cropped anyhow."""
    box, choice = box_of(entry.layers > 0), rng.random()
    margin, drift = rng.uniform(1, 1.25), 0.025
    if choice < 0.14:
        margin, drift = rng.uniform(1.25, 3), 0.12
    elif choice > 0.92 and entry.scene is Scene.WORN:
        # A portrait, or a picture of legs: most of some garment is out of view.
        share = rng.uniform(0.25, 0.5)
        box = box * (1, 1, 0, share) + (
            box[2] / 2,
            rng.choice([0, 1, rng.random()]) * (1 - share) * box[3],
            0,
            0,
        )
    elif choice < 0.8 and entry.scene is Scene.WORN and entry.kinds:
        layer = Layer.LOWER if Layer.LOWER in entry.kinds and rng.random() < 0.36 else min(entry.kinds)
        box = box_of(np.isin(entry.layers, CLOTHES) if choice < 0.26 else entry.layers == layer)
        margin = rng.uniform(1.02, 1.25) if rng.random() < 0.55 else rng.uniform(1.25, 1.8)
        drift = 0.03 * margin if choice < 0.68 else 0.25
    window = Window.around(tuple(box), size, margin)
    left, top = (window.left, window.top) + rng.normal(0, drift, 2) * (0.6, 1) * size * window.scale
    stretch = rng.choice([-1, 1]) * rng.uniform(0.9, 1.2)
    return viewed(entry, replace(window, left=left, top=top), rng.normal(0, 4), stretch)


def trimmed(view: View, rng: np.random.Generator) -> View:
    """The photo ends short of the view on some sides."""
    width, height = view.size
    left, top, right, bottom = (rng.uniform(-0.25, 0.2, 4).clip(0) * (width, height, width, height)).astype(
        int
    )
    on_photo = np.zeros_like(view.on_photo)
    on_photo[top : height - bottom, left : width - right] = True
    return replace(view, on_photo=on_photo & view.on_photo)


def turned(view: View, quarter_turns: int) -> View:
    """Turned anticlockwise, as a photo is that has lost its orientation tag."""
    picture, layers, on_photo = (
        np.ascontiguousarray(np.rot90(plane, quarter_turns))
        for plane in (view.picture, view.layers, view.on_photo)
    )
    return replace(
        view,
        picture=picture,
        layers=layers,
        on_photo=on_photo,
        keypoints=np.zeros_like(view.keypoints),
        waistband_shows=None,
        quarter_turns=quarter_turns,
    )
