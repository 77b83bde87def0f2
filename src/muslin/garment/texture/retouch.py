"""Ask the retoucher which pixels of a draft are not the garment's, and what colour the hidden cloth has."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from muslin.garment.segment.edges import Palettes
from muslin.garment.segment.morphology import dilated, joined, mostly_within
from muslin.model import load_model

PLANES, KNOWN, CLOTH = 16, 3, 9
"""The input has RGB, then what is known, the five palettes' shares, and from CLOTH on a Cut's planes."""
HEM, TOP, SIDES, NECK = 3, 4, 5, 6
"""The planes of a Cut that measure from each kind of edge."""
STEPS_A_PIXEL = 3
"""A plane of distances counts in these."""
TRUSTED, _DISTRUSTED = 0.85, 0.45
"""Between these probabilities of showing the garment's own cloth, a pixel gives way to its new colour."""
_BLEED_PX, _RIM_PX, _DEEPEST_SCRAP_PX = 2, 4, 11
# From 0 to 255: a colour's share of a palette that counts for nothing, and a change that is faint.
_TRACE, _FAINT = 15, 70
_NEAR = np.array([0.001, 0.01, 1, 3, 1, 0.01, 0.001], np.float32)
# An edge faces down or up if its normal lies within this many degrees of that way.
_FACING_DEGREES = 48


@dataclass(frozen=True, eq=False)
class Cut:
    """Which part of a garment each pixel of a draft belongs to. All are boolean."""

    trunk: np.ndarray
    """Or the legs, or the skirt."""
    sleeves: np.ndarray
    opening: np.ndarray

    @cached_property
    def cloth(self) -> np.ndarray:
        """The garment's outside, with a rim past its edges."""
        return dilated((self.trunk | self.sleeves) & ~self.opening, _BLEED_PX)

    @cached_property
    def on_sleeves(self) -> np.ndarray:
        return dilated(self.sleeves & ~self.trunk, _BLEED_PX + 1) & ~self.trunk

    @cached_property
    def planes(self) -> np.ndarray:
        """Where the cloth is, where the sleeves are, and five distances.

        They are to the panel's edge, to its hem, its top and its sides, and to the neck's opening.
        A trim keeps its distance from one of these.
        """
        distances = _to_edges(self.trunk)
        if self.on_sleeves.any():
            cv2.copyTo(_to_edges(self.sleeves & ~self.trunk), self.on_sleeves.view(np.uint8), distances)
        masks = (mask.view(np.uint8) * np.uint8(255) for mask in (self.cloth, self.on_sleeves))
        return cv2.merge([*masks, distances, _distance_to(self.opening)])


def _distance_to(mask: np.ndarray) -> np.ndarray:
    distances = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    return cv2.convertScaleAbs(np.minimum(distances, 255), alpha=STEPS_A_PIXEL)


def _to_edges(panel: np.ndarray) -> np.ndarray:
    soft = cv2.blur(panel.astype(np.float32), (7, 7))
    across, down = (cv2.Sobel(soft, -1, *order) for order in ((1, 0), (0, 1)))
    outside, level = dilated(panel, _BLEED_PX) & ~panel, np.tan(np.radians(_FACING_DEGREES))
    hem, top = -level * down > abs(across), level * down > abs(across)
    return cv2.merge(
        [_distance_to(edge) for edge in (~panel, *(outside & m for m in (hem, top, ~hem & ~top)))]
    )


def retoucher_input(picture: np.ndarray, known: np.ndarray, cut: Cut, palettes: Palettes) -> np.ndarray:
    """height x width x PLANES, uint8."""
    shown = (known & cut.cloth).view(np.uint8) * np.uint8(255)
    return cv2.merge([picture, shown, *palettes.on(picture).planes(), cut.planes])


def retouch(
    picture: np.ndarray, known: np.ndarray, cut: Cut, palettes: Palettes
) -> tuple[np.ndarray, np.ndarray]:
    """How much of each pixel of a draft is kept, from 0 to 1, and the draft with the rest in new colours.

    These have the garment's bands and panels, but no grain and no print.
    """
    planes = retoucher_input(picture, known, cut, palettes)
    return as_answered(planes, load_model(None, "retouch").run(planes=planes[None]))


def as_answered(planes: np.ndarray, answer: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """What `retouch` gives, from the retoucher's input and its answer."""
    kept = np.interp(answer["trust"][0], (_DISTRUSTED, TRUSTED), (0, 1)).astype(np.float32)
    picture = np.ascontiguousarray(planes[..., :3])
    new, given = picture.copy(), np.zeros_like(kept, bool)
    new.reshape(-1, 3)[answer["places"]], given.ravel()[answer["places"]] = answer["colours"].round(), True
    sound, on_sleeves = given | (kept == 1), planes[..., CLOTH + 1] > 0
    found, new = new, _spread(new, sound & ~on_sleeves)
    if on_sleeves.any():
        cv2.copyTo(_spread(found, sound & on_sleeves), on_sleeves.view(np.uint8), new)
    kept[_goods(planes, kept < 1, cv2.absdiff(picture, new).max(axis=2))] = 1
    # A hole's edge is feathered, but the garment's is not.
    cloth = planes[..., CLOTH] > 0
    kept = np.minimum(kept, cv2.blur(np.where(cloth, kept, np.float32(1)), (3, 3)).round(3))
    return kept, cv2.blendLinear(picture, new, kept, 1 - kept)


def _spread(picture: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """Each pixel's mean of the sound ones near it, which fills the chequerboard and a rim beyond."""
    mask = sound.view(np.uint8)
    layers = (cv2.copyTo(picture, mask), cv2.merge([mask] * 3))
    sums, counts = (cv2.sepFilter2D(layer, cv2.CV_32F, _NEAR, _NEAR) for layer in layers)
    return cv2.divide(sums, counts + 1e-9, dtype=cv2.CV_8U)


def _goods(planes: np.ndarray, distrusted: np.ndarray, change: np.ndarray) -> np.ndarray:
    """What the retoucher may not paint out, such as a pocket of the trousers' colour or a letter by the hair.

    A scrap lies against a hole or an edge. Unless it is faint, its colour is found round the garment.
    """
    hidden = planes[..., KNOWN] == 0
    scraps = mostly_within(joined(distrusted & ~hidden, hidden), dilated(hidden, _DEEPEST_SCRAP_PX))
    ink = (
        (planes[..., KNOWN + 1 : CLOTH - 1].max(axis=2) < _TRACE)
        & (change > _FAINT)
        & ~dilated(hidden, _RIM_PX)
    )
    if (sleeves := planes[..., CLOTH + 1] > 0).any():
        # The deep shadow under an arm has no such colour either.
        ink &= sleeves | (planes[..., CLOTH + SIDES] > STEPS_A_PIXEL * _DEEPEST_SCRAP_PX)
    return ~hidden & (~scraps | dilated(ink, 2))
