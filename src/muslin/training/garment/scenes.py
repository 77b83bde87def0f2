"""The parser's examples: labelled pictures, cropped, recoloured and moved to other surroundings."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from muslin.errors import UsageError
from muslin.garment.parts import BOTTOMS, GARMENTS, JOINT_COUNT, TOPS, Part, Scene
from muslin.garment.stages import VIEW
from muslin.garment.window import PADDING
from muslin.pictures import letterbox, read_grey, read_rgb, resize

_OTHER_SIDE = np.arange(JOINT_COUNT) ^ 1


@dataclass(frozen=True)
class Entry:
    set: str
    picture: Path
    parts: Path
    joints: np.ndarray
    """x, y and weight of each joint; the weight is 0 where it is unknown."""

    @property
    def scene(self) -> Scene:
        return Scene.WORN if self.set in ("street", "studio") else Scene.FLAT

    @property
    def view(self) -> "View":
        return View(*_pixels(self.picture, self.parts), self.joints, self.scene)


@dataclass(frozen=True)
class View:
    picture: np.ndarray
    parts: np.ndarray
    joints: np.ndarray
    scene: Scene


def read_index(labels: Path) -> list[Entry]:
    if not (labels / "index.json").is_file():
        raise UsageError(f"{labels}: there is no index.json. Name a folder of labels; see docs/flatten.md.")
    try:
        return [_entry(row, labels) for row in json.loads((labels / "index.json").read_bytes())]
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise UsageError(
            f"{labels}: its index.json is not a list of labels ({error!r}). See docs/flatten.md for the form."
        ) from None


def _entry(row: dict[str, Any], labels: Path) -> Entry:
    joints = np.array(row["joints"] or np.zeros((JOINT_COUNT, 3)), np.float32).reshape(JOINT_COUNT, 3)
    ordered = joints[_OTHER_SIDE] if joints[0, 0] > joints[1, 0] else joints
    return Entry(row["set"], Path(row["picture"]), labels / row["parts"], ordered)


def split_entries(entries: list[Entry], every: int) -> tuple[list[Entry], list[Entry]]:
    """Those to train on, and one in `every` for validation."""
    if every < 2 or len(entries) < 2:
        raise UsageError(
            f"{len(entries)} labelled pictures with hold_out_every = {every} leave none to train on. "
            "Make both 2 or more."
        )
    return [entry for index, entry in enumerate(entries) if index % every], entries[::every]


@cache
def _pixels(picture: Path, parts: Path) -> tuple[np.ndarray, np.ndarray]:
    return read_rgb(picture), read_grey(parts)


def cropped(
    view: View,
    centre: np.ndarray,
    height: float,
    degrees: float = 0,
    stretch: float = 1,
    size: tuple[int, int] = VIEW,
) -> View:
    """That much of the view, turned, and widened by `stretch`, which mirrors it if negative."""
    # Warping to twice the size and halving keeps fine prints from aliasing.
    large = (2 * size[0], 2 * size[1])
    matrix: np.ndarray = cv2.getRotationMatrix2D(centre.tolist(), degrees, large[1] / height)
    matrix[:, 2] -= centre
    matrix[0] *= stretch
    matrix[:, 2] += size
    picture = resize(cv2.warpAffine(view.picture, matrix, large, borderValue=(PADDING,) * 3), size)
    matrix /= 2
    matrix[:, 2] -= 0.25
    joints = np.column_stack([view.joints[:, :2] @ matrix[:, :2].T + matrix[:, 2], view.joints[:, 2]])
    parts = cv2.warpAffine(view.parts, matrix, size, flags=cv2.INTER_NEAREST)
    return View(picture, parts, joints[_OTHER_SIDE] if stretch < 0 else joints, view.scene)


def _box(entry: Entry) -> tuple[np.ndarray, float]:
    """The subject's centre, and the height of a view that just holds it."""
    left, top, width, height = cv2.boundingRect(entry.view.parts)
    return np.array([left + width / 2, top + height / 2]), max(height, width * VIEW[1] / VIEW[0], 32)


def plain_view(entry: Entry) -> View:
    centre, height = _box(entry)
    return cropped(entry.view, centre, height * 1.05)


def _framed(entry: Entry, rng: np.random.Generator) -> View:
    centre, height = _box(entry)
    choice = rng.random()
    if choice < 0.15:
        height *= rng.uniform(1.2, 2.2)
        centre += rng.uniform(-0.25, 0.25, 2) * height
    elif entry.set == "street" and choice < 0.55:
        share = rng.uniform(0.45, 0.75)
        centre[1] += (
            (1 - share) / 2 * height * (rng.uniform(-1.1, -0.5) if choice < 0.44 else rng.uniform(0.3, 1))
        )
        height *= share
    else:
        height *= rng.uniform(0.8 if entry.set == "studio" else 0.92, 1.15)
    centre += rng.normal(0, 0.025, 2) * height
    return cropped(entry.view, centre, height, rng.normal(0, 5), rng.choice([-1, 1]) * rng.uniform(0.9, 1.12))


def _blend(under: np.ndarray, over: np.ndarray, mask: np.ndarray) -> np.ndarray:
    alpha = cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.6)
    return cv2.blendLinear(over, under, alpha, 1 - alpha)


def recoloured(picture: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The picture under a 3x4 colour matrix."""
    return cv2.transform(picture, colours.astype(np.float32))


def random_hues(rng: np.random.Generator) -> np.ndarray:
    """A colour matrix that turns every hue and keeps greys grey."""
    turn = cv2.Rodrigues(np.full(3, rng.uniform(0, 2 * np.pi) / np.sqrt(3)))[0]
    return np.column_stack([turn, np.zeros(3)])


def dyed(view: View, rng: np.random.Generator, bottoms: tuple[Part, ...] = BOTTOMS) -> View:
    picture = view.picture
    light = rng.uniform(200, 248) + rng.normal(0, 3, 3)
    colour = light if rng.random() < 0.35 else rng.uniform(10, 240, 3)
    for group in (TOPS, (Part.JACKET,), bottoms, (Part.DRESS,)):
        mask = np.isin(view.parts, group)
        choice = rng.random()
        if choice < 0.4 and mask.any():
            colours = random_hues(rng)
            if choice < 0.2:
                contrast = rng.uniform(0.25, 0.9)
                colours = np.column_stack(
                    [np.full((3, 3), contrast / 3), colour - contrast * picture[mask].mean()]
                )
            picture = _blend(picture, recoloured(picture, colours), mask)
            colour = colour if rng.random() < 0.3 else rng.uniform(10, 240, 3)
    return replace(view, picture=picture)


def _backdrop(entries: list[Entry], rng: np.random.Generator) -> np.ndarray:
    """A studio wall, or a strip of a real picture from beside its subject."""
    drawn = [entries[index] for index in rng.integers(len(entries), size=5)]
    entry = next((entry for entry in drawn if entry.set == "street"), drawn[0])
    picture, parts = _pixels(entry.picture, entry.parts)
    left, _, width, _ = cv2.boundingRect(parts)
    strip = picture[:, :left] if rng.random() < 0.5 else picture[:, left + width :]
    if strip.shape[1] > 40 and rng.random() < 0.8:
        rows = int(rng.uniform(0.3, 1) * len(strip))
        top = rng.integers(len(strip) - rows + 1)
        return resize(np.ascontiguousarray(strip[top : top + rows]), VIEW)
    colour = rng.uniform(200, 255) + rng.normal(0, 3, 3) if rng.random() < 0.6 else rng.uniform(0, 255, 3)
    wall = colour + rng.normal(0, rng.uniform(0, 10), (3, 3, 1))
    return cv2.resize(wall.clip(0, 255).astype(np.uint8), VIEW, interpolation=cv2.INTER_CUBIC)


def elsewhere(view: View, entries: list[Entry], rng: np.random.Generator) -> View:
    backdrop = _backdrop(entries, rng)
    if view.scene is Scene.WORN and rng.random() < 0.4:
        backdrop = _with_bystander(backdrop, view, entries, rng)
    backdrop = resize(backdrop, view.parts.shape[::-1])
    return replace(view, picture=_blend(backdrop, view.picture, view.parts > 0))


def _with_bystander(
    backdrop: np.ndarray, main: View, entries: list[Entry], rng: np.random.Generator
) -> np.ndarray:
    entry = entries[rng.integers(len(entries))]
    if entry.scene is not Scene.WORN:
        return backdrop
    centre, height = _box(entry)
    height *= rng.uniform(1, 1.8)
    centre[0] += rng.choice([-1, 1]) * rng.uniform(0.27, 0.42) * height
    other = cropped(entry.view, centre, height)
    smaller = np.count_nonzero(other.parts) < 0.8 * np.count_nonzero(main.parts)
    return _blend(backdrop, other.picture, other.parts > 0) if smaller else backdrop


def photographed(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    saturation = 0 if rng.random() < 0.04 else rng.uniform(0.7, 1.3)
    mix = (
        (saturation * np.eye(3) + (1 - saturation) / 3)
        * rng.normal(1, 0.04, (3, 1))
        * rng.uniform(0.75, 1.15)
    )
    picture = recoloured(picture, np.column_stack([mix, np.full(3, rng.uniform(-15, 15))]))
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.1)) if rng.random() < 0.15 else picture


def random_view(entry: Entry, entries: list[Entry], rng: np.random.Generator) -> View:
    view = dyed(_framed(entry, rng), rng)
    view = elsewhere(view, entries, rng) if rng.random() < 0.3 else view
    return replace(view, picture=photographed(view.picture, rng))


def _swatch(entries: list[Entry], rng: np.random.Generator) -> np.ndarray:
    entry = entries[rng.integers(len(entries))]
    centre, height = _box(entry)
    return cropped(entry.view, centre, height / 4, rng.uniform(0, 360)).picture


def _thing(rng: np.random.Generator) -> np.ndarray:
    """The mask of something with no garment's shape: a disk, a box, a flower or a sprawl of limbs."""
    mask, centre = np.zeros(VIEW[::-1], np.uint8), rng.normal(np.divide(VIEW, 2), rng.choice([8, 50]))
    turn = np.linspace(0, 2 * np.pi, rng.choice([3, 4, 6, 90, 90]), endpoint=False) + rng.uniform(0, 7)
    radius = rng.uniform(15, 100) * (1 + max(rng.uniform(-0.2, 0.3), 0) * np.sin(rng.integers(2, 12) * turn))
    cv2.fillPoly(mask, [(centre + (radius * [np.cos(turn), np.sin(turn)]).T).astype(np.int32)], 1)
    for _ in range(rng.choice([0, 0, 3, 6])):
        limb = centre + rng.normal(0, 38, (3, 2)).cumsum(axis=0)
        cv2.polylines(mask, [limb.astype(np.int32)], False, 1, int(rng.integers(3, 24)))
    return mask


def empty_view(entries: list[Entry], rng: np.random.Generator) -> View:
    """A picture with no garment: a place, a pattern, or things that are not clothes."""
    picture = _backdrop(entries, rng).copy()
    choice = rng.random()
    if choice < 0.12:
        noise = rng.integers(0, 256, (*rng.integers(4, 200, 2), rng.choice([1, 3])), np.uint8)
        picture = read_rgb(cv2.resize(noise, VIEW, interpolation=int(rng.integers(3))))
    elif choice < 0.68:
        for _ in range(rng.choice([1, 1, 1, 2, 5, 25])):
            surface = _backdrop(entries, rng) if rng.random() < 0.7 else _swatch(entries, rng)
            picture = _blend(picture, surface, _thing(rng))
    elif choice < 0.82 and (entry := entries[rng.integers(len(entries))]).scene is Scene.WORN:
        # A face, a bag or a shoe, with the clothes round it painted out.
        rows, columns = np.nonzero(np.isin(entry.view.parts, (Part.HAIR, Part.ACCESSORY)))
        if len(rows):
            at = rng.integers(len(rows))
            close = cropped(entry.view, np.array([columns[at], rows[at]], float), rng.uniform(70, 150))
            picture = _blend(picture, close.picture, (close.parts > 0) & ~np.isin(close.parts, GARMENTS))
    if rng.random() < 0.3:
        picture = read_rgb(read_grey(picture))
    if rng.random() < 0.5:
        picture = letterbox(resize(picture, (VIEW[0], int(rng.integers(100, 400)))), VIEW, PADDING)
    nothing = np.zeros(VIEW[::-1], np.uint8)
    return View(photographed(picture, rng), nothing, np.zeros((JOINT_COUNT, 3)), Scene.NOTHING)
