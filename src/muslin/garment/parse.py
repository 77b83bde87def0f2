"""Find the main person in a photo: their joints, and the part that each pixel belongs to."""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.edges import snap_to_edges
from muslin.garment.intruders import without_intruders
from muslin.garment.layers import joined_where_alike, one_outfit
from muslin.garment.parts import JOINT_COUNT, Joint, Part, Scene
from muslin.garment.sorting import in_doubt, may_be_sorted, with_second_opinion
from muslin.garment.stages import VIEW, run_stage, softmax
from muslin.garment.window import Window
from muslin.model import Model
from muslin.pictures import resize

JOINT_CELL = 8
CANVAS = (288, 384)


@dataclass(frozen=True)
class Parse:
    """All but `window` lies on the canvas: the window's view of the photo, of size CANVAS."""

    scene: Scene
    window: Window
    picture: np.ndarray
    parts: np.ndarray
    """One Part for each pixel. A garment has one part throughout."""
    certainty: np.ndarray
    """For each Part, the parser's mean probability over that part's pixels, times that of the scene."""
    joints: np.ndarray
    """x and y of each joint, or NaN where it is out of view."""
    in_photo: np.ndarray

    @property
    def photo_box(self) -> tuple[np.ndarray, ...]:
        """Picks the canvas's rows and columns that the photo covers."""
        return np.ix_(self.in_photo.any(axis=1), self.in_photo.any(axis=0))


def parse(photo: np.ndarray, model: Model) -> Parse:
    window = Window.around(0, 0, photo.shape[1], photo.shape[0])
    picture = window.cut(photo, CANVAS)
    looks = _look(model, [resize(picture, VIEW)])
    if looks[2].argmax() != Scene.FLAT and (closer := _round_main_person(window, looks[0][0])):
        window, picture = closer, closer.cut(photo, CANVAS)
        looks = _look(model, [resize(picture, VIEW)])
    # The mirror image gives a second opinion.
    chances, joints, scenes = map(
        np.concatenate, zip(looks, _look(model, [resize(picture, VIEW)[:, ::-1]]), strict=True)
    )
    found = (chances[0] + chances[1][:, ::-1]) / 2
    mirrored = joints[1, np.arange(JOINT_COUNT) ^ 1]
    places = _joints(joints[0] + mirrored[:, _mirrored_cells()])
    scene = Scene(int(scenes.sum(axis=0).argmax()))
    # A full-length figure is small in the view, so the parser is never trusted with it alone.
    full_length = np.isfinite(places[Joint.ANKLE : Joint.ANKLE + 2]).any()
    sorted_again = scene is Scene.WORN and (full_length or in_doubt(found)) and may_be_sorted(model)
    if sorted_again:
        found = cv2.resize(found, VIEW)
        found = with_second_opinion(photo, window, found, _figure(found) > 0)
    found = one_outfit(found)
    parts = _main_figure(snap_to_edges(picture, found))
    parts, found = joined_where_alike(picture, parts, found)
    # The parser alone is unsure of large motifs too.
    if sorted_again:
        parts = without_intruders(picture, parts, found)
    small: np.ndarray = cv2.resize(parts, found.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT).ravel()
    own = found.reshape(-1, len(Part))[np.arange(small.size), small]
    certainty = np.bincount(small, own, len(Part)) / np.bincount(small, minlength=len(Part)).clip(1)
    certainty *= scenes[:, scene].mean()
    corners = window.from_photo(np.array([(0, 0), photo.shape[1::-1]]), CANVAS).round().astype(int).clip(0)
    in_photo = np.zeros(parts.shape, bool)
    in_photo[corners[0, 1] : corners[1, 1], corners[0, 0] : corners[1, 0]] = True
    places = (places + 0.5) * CANVAS[0] / VIEW[0] - 0.5
    return Parse(scene, window, picture, parts * in_photo, certainty, places, in_photo)


def _look(model: Model, views: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each view, the probabilities of its parts (classes last), joints and scene."""
    out = run_stage(model, view=np.stack(views))
    parts = np.ascontiguousarray(softmax(out["parts"], 1).transpose(0, 2, 3, 1))
    return parts, softmax(out["joints"], 2), softmax(out["scene"], 1)


def _mirrored_cells() -> np.ndarray:
    cells = np.arange(VIEW[0] * VIEW[1] // JOINT_CELL**2).reshape(VIEW[1] // JOINT_CELL, -1)
    return np.append(cells[:, ::-1], cells.size)


def _joints(chances: np.ndarray) -> np.ndarray:
    """Each joint's place in the view: the centre of mass round its likeliest cell."""
    rows, columns = np.divmod(np.arange(chances.shape[1] - 1), VIEW[0] // JOINT_CELL)
    cells, peak = chances[:, :-1], chances[:, :-1].argmax(axis=1)[:, None]
    near = cells * ((abs(rows - rows[peak]) <= 2) & (abs(columns - columns[peak]) <= 2)) + 1e-12
    places = (near @ np.column_stack([columns, rows]) / near.sum(axis=1, keepdims=True) + 0.5) * JOINT_CELL
    in_view = near.sum(axis=1) > np.maximum(chances[:, -1], 0.2 * chances.sum(axis=1))
    return np.where(in_view[:, None], places - 0.5, np.nan)


def _main_figure(parts: np.ndarray) -> np.ndarray:
    """The parts of the largest figure alone, with a leaning towards the middle."""
    joined = cv2.dilate(parts, np.ones((len(parts) // 40 | 1,) * 2, np.uint8))
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(joined)
    if count < 3:
        return parts
    merit = boxes[1:, cv2.CC_STAT_AREA] * (1 - abs(centres[1:, 0] / parts.shape[1] - 0.5))
    return parts * (labels == 1 + merit.argmax())


def _figure(chances: np.ndarray) -> np.ndarray:
    return _main_figure((chances[..., Part.BACKGROUND] < 0.5).astype(np.uint8))


def _round_main_person(window: Window, chances: np.ndarray) -> Window | None:
    figure = _figure(chances)
    left, top, width, height = np.array(cv2.boundingRect(figure)) * window.height / len(figure)
    closer = Window.around(window.left + left, window.top + top, width, height, 1.08)
    return closer if 0.05 * window.height < closer.height < 0.85 * window.height else None
