"""Pairs of a worn and a flat top, matched once so that every training step can use them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from muslin.errors import MuslinError
from muslin.garment.body import find_body
from muslin.garment.catalogue import catalogue_mask, page_colour
from muslin.garment.parse import CANVAS, Parse, parse
from muslin.garment.parts import TOPS, Part, Scene
from muslin.garment.pattern import SHOULDER
from muslin.garment.sew import Layout
from muslin.garment.sleeves import sleeve_share
from muslin.garment.stages import VIEW
from muslin.garment.stance import stance
from muslin.garment.window import Window
from muslin.model import Model
from muslin.pairs import Pair
from muslin.pictures import encode_picture, letterbox, read_grey, read_rgb, resize
from muslin.training.garment.fitting import Evidence, align, gather
from muslin.training.garment.landmarks import Fit, fit_landmarks
from muslin.training.garment.prepared import prepared

_PAGE = (2 * VIEW[0], 2 * VIEW[1])
# Past this, the template has met a garment that it cannot describe, or a side view.
_WORST_FIT = 0.0165


@dataclass(frozen=True)
class Match:
    """What matching found. It holds no picture, so that a large catalogue fits in memory."""

    pair: Pair
    window: Window
    joints: np.ndarray
    part: Part
    parts_png: bytes
    mask_png: bytes
    """The flat garment's coverage at size VIEW."""
    layout: Layout
    landmarks: np.ndarray
    posture: np.ndarray

    def parse(self, photo: np.ndarray | None = None) -> Parse:
        """The parse again; with a blank picture unless it is given the photo."""
        parts = read_grey(self.parts_png)
        picture = np.zeros((*parts.shape, 3), np.uint8) if photo is None else self.window.cut(photo, CANVAS)
        return Parse(
            Scene.WORN, self.window, picture, parts & 127, np.ones(len(Part)), self.joints, parts < 128
        )


def match_pairs(pairs: Sequence[Pair], model: Model) -> list[Match]:
    """Those pairs that show a top, worn and on a plain page."""
    # The set may have moved since it was matched.
    return [replace(match, pair=pair) for pair, match in prepared("matches", pairs, model, _matched)]


def _matched(pairs: list[Pair], model: Model) -> list[Match | None]:
    read = {pair: found for pair in pairs if (found := _read(pair, model))}
    aligned = align([evidence for *_, evidence in read.values()]) if read else []
    matches = {}
    for (pair, (match, fit, _)), (posture, scale, level) in zip(read.items(), aligned, strict=True):
        layout = Layout(scale / 2, np.array([fit.axis, level]) / 2 - 0.25)
        matches[pair] = match(layout, (fit.landmarks - (0, level)) / scale, posture)
    return [matches.get(pair) for pair in pairs]


def page_of(flat: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return letterbox(flat, size, int(flat[0, 0].mean()))


def _read(pair: Pair, model: Model) -> tuple[Callable[..., Match], Fit, Evidence] | None:
    try:
        photo, flat = pair.read(read_rgb)
    except MuslinError:
        return None
    page, parsed = page_colour(flat), parse(photo, model)
    areas = np.bincount(parsed.parts.ravel(), minlength=len(Part))
    part = max((*TOPS, Part.JACKET), key=lambda part: areas[part])
    if page is None or parsed.scene is not Scene.WORN or areas[part] < 0.02 * parsed.parts.size:
        return None
    flat = page_of(flat, _PAGE)
    mask = catalogue_mask(flat, page)
    if mask.mean() < 0.1:
        return None
    body, own = find_body(parsed), parsed.parts == part
    fit = fit_landmarks(mask, sleeve_share(parsed, body, own))
    if fit.error > _WORST_FIT or fit.landmarks[SHOULDER, 0] <= 0:
        return None
    parts_png = encode_picture(parsed.parts | ~parsed.in_photo * np.uint8(128))
    mask_png = encode_picture(resize(mask.view(np.uint8) * 255, VIEW))
    match = partial(Match, pair, parsed.window, parsed.joints, part, parts_png, mask_png)
    return match, fit, gather(parsed, body, stance(parsed, body, own), flat, mask, fit)
