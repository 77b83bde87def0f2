"""Settle a garment's mask at the photo's own resolution, by the colours in it and round it."""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.segment.morphology import dilated, eroded, joined, mostly_within, thin_parts
from muslin.garment.warp.masks import Region

_LEVELS = 28
_NEIGHBOURS = (np.eye(_LEVELS) + 0.3 * (np.eye(_LEVELS, k=1) + np.eye(_LEVELS, k=-1))).astype(np.float32)
# As a share of a region's pixels: a colour that is rarer than this says nothing.
_RARE = 4e-4
# In the close-up's pixels: how far the segmenter may misplace an edge, the widest strand of hair, and how far
# a strand strays.
_DOUBT_PX, _STRAND_PX, _STRAY_PX = 9, 5, 30
# The most that colour may move the segmenter's log-odds near an edge. Further in, a patch of skin's or the
# backdrop's colour is a print.
_MOST_EVIDENCE = 6.0
# The log-odds past which a colour belongs to another region, whatever the segmenter says.
_TELLING = 2.5
# In logarithms of the channels: the least step in hue that is not skin, also in the skin's own spreads, and
# the depth of a shadow.
_HUE_STEP, _HUE_SPREADS, _SHADOW = (0.14, 0.24), 3.0, 0.6
# Skin of any tone is redder than it is green.
_LEAST_RED = 0.08
_WHITE = 205
_SURROUNDINGS = (Region.BACKGROUND, Region.SKIN, Region.OCCLUDER, Region.OTHER_CLOTHES)


@dataclass(frozen=True)
class Palettes:
    """How common each pixel's colour is in the garment and round it, as in GrabCut (Rother et al., 2004).

    A trim that looks like none of them gives no evidence either way.
    """

    tables: dict[Region, np.ndarray]
    """For each numbered colour, the logarithm of its share of the region."""
    colours: np.ndarray
    """The number of each pixel's colour."""

    @classmethod
    def of(cls, picture: np.ndarray, regions: np.ndarray, left_out: np.ndarray) -> Palettes:
        """From an RGB picture and the segmenter's regions, away from the garment's doubtful edge."""
        mask = regions == Region.GARMENT
        core, clear = eroded(mask, _DOUBT_PX), ~dilated(mask, _DOUBT_PX // 2) & ~left_out
        samples = {region: clear & eroded(regions == region, 2) for region in _SURROUNDINGS}
        samples[Region.GARMENT] = core if core.sum() > 0.2 * mask.sum() else mask
        colours = _numbered(picture)
        return cls({region: _log_shares(colours[sample]) for region, sample in samples.items()}, colours)

    def on(self, picture: np.ndarray) -> Palettes:
        """The same palettes, asked about another picture's pixels."""
        return Palettes(self.tables, _numbered(picture))

    def against(self, region: Region) -> np.ndarray:
        """The log-odds, by colour alone, that each pixel shows that region rather than the garment."""
        return (self.tables[region] - self.tables[Region.GARMENT]).take(self.colours)

    def planes(self) -> list[np.ndarray]:
        """From 0 to 255: how common each pixel's colour is in each region, the garment last."""
        tables = (self.tables[region] for region in (*_SURROUNDINGS, Region.GARMENT))
        return [
            (255 - 255 * table / np.log(_RARE)).clip(0, 255).astype(np.uint8).take(self.colours)
            for table in tables
        ]

    @property
    def foreign(self) -> np.ndarray:
        """The pixels whose colour is not found deep inside the garment."""
        return (self.tables[Region.GARMENT] < np.log(2 * _RARE)).take(self.colours)

    def resembles(self, region: Region) -> np.ndarray:
        return self.against(region) > _TELLING


def skin_hues(picture: np.ndarray, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pixels that have this wearer's skin's hue in any light, and those that plainly have another."""
    skin = regions == Region.SKIN
    if not skin.any():
        return skin, skin
    logs = cv2.LUT(picture, np.log(np.arange(256, dtype=np.float32) + 12))
    red, green, light = cv2.split(cv2.transform(logs, np.array([(1, -1, 0), (0, 1, -1), (1 / 3,) * 3])))
    distances = np.hypot(red - np.median(red[skin]), green - np.median(green[skin]))
    step = np.clip(_HUE_SPREADS * np.median(distances[skin]), *_HUE_STEP)
    return (distances < 0.6 * step) & (red > _LEAST_RED), (distances > step) & (
        light > np.median(light[skin]) - _SHADOW
    )


def trims(not_skin: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Neckbands and cuffs in another colour, which the segmenter took for skin.

    Unlike a necklace, they are wide and lie against the garment. Unlike a lit or shaded patch of an arm, they
    run across the body.
    """
    mask = regions == Region.GARMENT
    beside = dilated((regions == Region.BACKGROUND) | (regions == Region.OCCLUDER), 2)
    wide = dilated(eroded(not_skin & ~beside, 1), 1)
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(wide.view(np.uint8))
    across = boxes[:, cv2.CC_STAT_WIDTH] > np.maximum(boxes[:, cv2.CC_STAT_HEIGHT], 3 * _DOUBT_PX)
    return joined(wide & across.take(numbers.astype(int)) & dilated(mask, 2 * _DOUBT_PX), mask)


def settled(probability: np.ndarray, regions: np.ndarray, palettes: Palettes) -> np.ndarray:
    """The garment's mask, from the segmenter's probability of it and its regions."""
    against = np.full(regions.shape, -_MOST_EVIDENCE, np.float32)
    beside = np.zeros(regions.shape, bool)
    for region in _SURROUNDINGS:
        # A white neckband is not backdrop, because no backdrop lies next to it.
        near = dilated(eroded(regions == region, 2), _DOUBT_PX + 2)
        np.maximum(against, palettes.against(region), out=against, where=near)
        beside |= near
    against = against.clip(max=_MOST_EVIDENCE) * (beside & dilated(regions == Region.GARMENT, _DOUBT_PX))
    return cv2.log((probability + 1e-3) / (1 + 1e-3 - probability)) > cv2.GaussianBlur(against, (5, 5), 1)


def without_spills(
    picture: np.ndarray, regions: np.ndarray, palettes: Palettes, skin_hued: np.ndarray, hair: np.ndarray
) -> np.ndarray:
    """The regions, with skin, strands of hair, and slivers of backdrop or clothes followed into the mask.

    Only what joins its region counts, so a print in skin's own tone stays.
    """
    corrected = regions.copy()
    skin = palettes.resembles(Region.SKIN) | skin_hued & palettes.foreign
    # Anything wider than a strand, or far from the hair, may be a trim of the hair's colour.
    strands = thin_parts(palettes.resembles(Region.OCCLUDER) & (regions == Region.GARMENT), _STRAND_PX)
    strands &= dilated(hair, _STRAY_PX)
    # A white stripe at the edge is as common as a white backdrop.
    backdrop = palettes.resembles(Region.BACKGROUND) & (cv2.inRange(picture, (_WHITE,) * 3, (255,) * 3) == 0)
    backdrop = thin_parts(backdrop & (regions == Region.GARMENT), 2 * _DOUBT_PX)
    beneath = _slits(regions, palettes)
    for region, alike in zip(_SURROUNDINGS, (backdrop, skin, strands, beneath), strict=True):
        corrected[joined(alike & (regions == Region.GARMENT), regions == region)] = region
    return corrected


def _slits(regions: np.ndarray, palettes: Palettes) -> np.ndarray:
    """Other clothes that show in the tip of an open neck or hem.

    Unlike a trim, such a tip has the cloth to both sides. Unlike a zip, it ends soon.
    """
    alike, mask = palettes.resembles(Region.OTHER_CLOTHES), regions == Region.GARMENT
    across = np.ones((1, 4 * _DOUBT_PX + 1), np.uint8)
    between = cv2.morphologyEx((mask & ~alike).view(np.uint8), cv2.MORPH_CLOSE, across) > 0
    return mostly_within(mask & alike & between, dilated(regions == Region.OTHER_CLOTHES, 2 * _DOUBT_PX))


def _numbered(picture: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.LUT(picture, (np.arange(256) * _LEVELS >> 8).astype(np.uint8)))
    return (red.astype(np.intp) * _LEVELS + green) * _LEVELS + blue


def _log_shares(colours: np.ndarray) -> np.ndarray:
    """For each numbered colour, the logarithm of the share of those pixels that are near it."""
    counts = np.bincount(colours, minlength=_LEVELS**3).astype(np.float32).reshape(_LEVELS, -1)
    near = _NEIGHBOURS @ (_NEIGHBOURS @ counts).reshape((_LEVELS,) * 3) @ _NEIGHBOURS
    return np.log(near / max(len(colours), 1) + _RARE).ravel()
