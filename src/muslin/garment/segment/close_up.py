"""One garment, seen closely: its picture, its settled mask, and what lies round it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from muslin.garment.segment.classes import Layer
from muslin.garment.segment.edges import Palettes, settled, skin_hues, trims, without_spills
from muslin.garment.segment.find import Garment
from muslin.garment.segment.morphology import dilated, eroded, joined, mostly_within
from muslin.garment.segment.window import Window
from muslin.garment.warp.masks import Region

_PIXELS = 150_000
_MARGIN = 1.1
_SURE = 0.95
_RING_PX = 5
# A hole of up to this share of the garment, closed in by cloth on all sides, is a print and no gap.
_LARGEST_PRINT = 0.012
# As shares of the side of a square of the garment's area.
_WIDEST_ZIP, _LONGEST_TIP = 0.04, 0.12
_BUTTONED = ("shirt", "blouse", "blazer", "coat", "cardigan", "waistcoat")


@dataclass(frozen=True)
class CloseUp:
    """All maps cover the view of `window`."""

    window: Window
    picture: np.ndarray
    regions: np.ndarray
    palettes: Palettes
    arms: np.ndarray

    @property
    def mask(self) -> np.ndarray:
        return self.regions == Region.GARMENT

    @cached_property
    def pure(self) -> np.ndarray:
        """The mask, without the rim in which cloth mixes with its surroundings."""
        mixed = round(np.clip(0.8 / self.window.scale, 1, 3))
        body = (self.regions == Region.SKIN) | (self.regions == Region.OCCLUDER)
        return eroded(self.mask, mixed) & ~dilated(body, mixed + 1)

    @cached_property
    def extended(self) -> tuple[np.ndarray, np.ndarray]:
        """A ring round the pure cloth, and a picture in which the cloth's colours carry on over it."""
        weights, side = self.pure.astype(np.float32), (2 * _RING_PX + 3,) * 2
        sums = cv2.GaussianBlur(
            cv2.copyTo(self.picture, self.pure.view(np.uint8)).astype(np.float32), side, 1.2
        )
        colours = cv2.divide(
            sums, cv2.merge([cv2.GaussianBlur(weights, side, 1.2) + 1e-20] * 3), dtype=cv2.CV_8U
        )
        return dilated(self.pure, _RING_PX) & ~self.pure, colours


def close_up(garment: Garment, pixels: int = _PIXELS) -> CloseUp:
    figure, box = garment.figure, garment.upright_box
    width = np.sqrt(pixels * box[2] / box[3])
    window = Window.around(box, (max(round(width), 16), max(round(pixels / width), 16)), _MARGIN)
    picture = window.cut(figure.photo)
    probability = window.resampled(garment.probability, figure.window)
    others = _likeliest_other(garment, window)
    rough = np.where(probability > 0.5, np.uint8(Region.GARMENT), others)
    rough[~window.covered(figure.photo.shape[1::-1])] = Region.OFF_PHOTO
    skin_hued, other_hued = skin_hues(picture, rough)
    not_skin = other_hued & (rough == Region.SKIN)
    palettes, trimmed = Palettes.of(picture, rough, not_skin), trims(not_skin, rough)
    probability[trimmed], rough[trimmed] = _SURE, Region.GARMENT
    regions = _with_garment(others, garment, window, probability, settled(probability, rough, palettes))
    arms = window.resampled(figure.arms, figure.window)
    hair = window.resampled(figure.probabilities[..., Layer.HAIR], figure.window) > 0.5
    regions = without_spills(picture, regions, palettes, skin_hued, hair)
    return CloseUp(window, picture, regions, palettes, arms)


def regions_round(garment: Garment, window: Window) -> np.ndarray:
    """A Region for each pixel of a window's view, by the segmenter's verdict alone."""
    probability = window.resampled(garment.probability, garment.figure.window)
    return _with_garment(_likeliest_other(garment, window), garment, window, probability, probability > 0.5)


def _likeliest_other(garment: Garment, window: Window) -> np.ndarray:
    """The Region that each pixel would be in if it were not the garment's."""
    under_a_jacket = garment.layers[0] is Layer.INNER
    table = np.full(len(Layer), Region.OTHER_CLOTHES, np.uint8)
    table[: Layer.UPPER] = Region.BACKGROUND, Region.SKIN, Region.OCCLUDER, Region.OCCLUDER
    table[Layer.UPPER] = Region.OCCLUDER if under_a_jacket else Region.OTHER_CLOTHES
    return window.resampled(table[garment.other_layers], garment.figure.window, cv2.INTER_NEAREST)


def _zips(mask: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A zip of another colour is often taken for a strip of the shirt beneath.

    The tip of an open neck is as narrow, but it ends soon.
    """
    side = np.sqrt(mask.sum())
    width = max(round(_WIDEST_ZIP * side / 2), 1)
    closed, beneath = eroded(dilated(mask, width), width), others == Region.OTHER_CLOTHES
    strips, neck = closed & ~mask & beneath, ~closed & (beneath | (others == Region.SKIN))
    _, top, _, height = cv2.boundingRect(mask.view(np.uint8))
    neck[top + height // 2 :] = False
    return strips & ~joined(mostly_within(strips, dilated(neck, round(_LONGEST_TIP * side))), neck)


def _with_garment(
    others: np.ndarray, garment: Garment, window: Window, probability: np.ndarray, mask: np.ndarray
) -> np.ndarray:
    if garment.kind not in _BUTTONED:
        mask = mask | _zips(mask, others)
    _, holes, boxes, _ = cv2.connectedComponentsWithStats((~mask).view(np.uint8), connectivity=4)
    # The gap between an arm and the waist is closed in too, but the segmenter is sure of that one.
    doubted = probability > 0.1
    areas = boxes[:, cv2.CC_STAT_AREA]
    printed = (areas < _LARGEST_PRINT * mask.sum()) & (
        np.bincount(holes[doubted].astype(int), minlength=len(areas)) > 0.7 * areas
    )
    regions = np.where(mask | printed[holes], np.uint8(Region.GARMENT), others)
    regions[~window.covered(garment.figure.photo.shape[1::-1])] = Region.OFF_PHOTO
    return regions
