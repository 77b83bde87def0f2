"""Lay the photo's own pixels in each panel, and find out which of them show that panel's cloth."""

from collections.abc import Callable

import cv2
import numpy as np

from muslin.garment.segment.close_up import CloseUp
from muslin.garment.segment.morphology import dilated
from muslin.garment.segment.spill import resembles
from muslin.garment.segment.window import Window
from muslin.garment.texture.page import Page
from muslin.garment.warp.masks import Region
from muslin.garment.warp.panels import Panel, Pattern, worn_mask

# In the close-up's pixels: the rim that mixes cloth with its surroundings; the wider one round hair and
# hands, which shed strands and shadows; and the shadow of a sleeve that lies across the trunk.
_MIXED_PX, _STRANDS_PX, _SLEEVE_SHADOW_PX = 1, 3, 4
# The width within which a gap is looked for.
_GAP_PX = 26


def warped(
    pattern: Pattern,
    page: Page,
    window: Window,
    view: Callable[[Panel], np.ndarray],
    interpolation: int = cv2.INTER_LINEAR,
) -> np.ndarray:
    """A page on which each panel shows its own picture, `view(panel)`, of what the window sees."""
    like = view(pattern.panels[0])
    result = np.zeros((*page.size[::-1], *like.shape[2:]), like.dtype)
    pieces = []
    for panel in pattern.panels:
        box, sources, covered = page.placed(panel, window.to_view(np.zeros(2)), 1 / window.scale)
        piece = cv2.remap(view(panel), sources, None, interpolation, borderMode=cv2.BORDER_REPLICATE)
        cv2.copyTo(piece, dilated(covered, page.bleed).view(np.uint8), result[box])
        pieces.append((piece, covered, result[box]))
    for piece, covered, place in pieces:
        cv2.copyTo(piece, covered, place)
    return result


def sampled(pattern: Pattern, page: Page, photo: np.ndarray, seen: CloseUp) -> np.ndarray:
    """The page in the photo's colours. A photo much finer than the page is averaged down first."""
    scale = max(1 / page.scale / 1.2, 1)
    width, height = np.ceil(np.multiply(seen.window.size, seen.window.scale / scale)).astype(int)
    window = Window(round(seen.window.left), round(seen.window.top), scale, (width, height))
    view = window.cut(photo)
    return warped(pattern, page, window, lambda _: view, cv2.INTER_CUBIC)


def visible(pattern: Pattern, page: Page, seen: CloseUp) -> np.ndarray:
    """Which of the page's pixels show their own panel's cloth, with no occluder in front."""
    occluders = np.isin(seen.regions, (Region.OCCLUDER, Region.SKIN))
    hair = dilated(seen.regions == Region.OCCLUDER, _STRANDS_PX)
    cloth = ~dilated(~seen.mask, _MIXED_PX) & ~hair & ~dilated(occluders, _MIXED_PX + 1)
    cloth &= ~dilated(_slivers(pattern, seen), _MIXED_PX + 1)
    sleeves = [panel for panel in pattern.panels if panel.sleeve and not panel.copied]
    trunk = cloth
    if sleeves:
        # The armhole is a seam, and the sleeve hides nothing of the trunk there.
        shoulders = max(seen.window.to_view(panel.worn[-4:])[:, 1].max() for panel in sleeves)
        in_front = dilated(worn_mask(sleeves, seen), _SLEEVE_SHADOW_PX) & dilated(
            seen.arms > 0.3, 2 * _SLEEVE_SHADOW_PX
        )
        in_front |= dilated(seen.arms > 0.6, _SLEEVE_SHADOW_PX)
        in_front[: max(round(shoulders), 0)] = False
        trunk = cloth & ~in_front
    masks = {True: cloth.view(np.uint8) * np.uint8(255), False: trunk.view(np.uint8) * np.uint8(255)}
    return warped(pattern, page, seen.window, lambda panel: masks[panel.sleeve]) > 200


def _slivers(pattern: Pattern, seen: CloseUp) -> np.ndarray:
    """Backdrop that shows through a gap too narrow for the segmenter."""
    lines = [seen.window.to_view(line).round().astype(np.int32) for line in pattern.gaps]
    near = cv2.polylines(np.zeros_like(seen.regions), lines, False, 1, _GAP_PX) > 0
    return near & resembles(seen.picture, seen.regions, Region.BACKGROUND)
