"""Lay the photo's own pixels in each panel, and find out which of them show that panel's cloth."""

from collections.abc import Callable

import cv2
import numpy as np

from muslin.garment.segment.close_up import CloseUp
from muslin.garment.segment.morphology import dilated, eroded, mostly_within
from muslin.garment.segment.window import Window
from muslin.garment.texture.page import Page
from muslin.garment.warp.masks import Region
from muslin.garment.warp.panels import Panel, Pattern, worn_mask

# In the close-up's pixels: the rim round hair, which sheds strands; the shadow of a hand or a sleeve that
# lies on the cloth; the gathers above a waistband; and the width within which a gap is looked for.
_STRANDS_PX, _SHADOW_PX, _TUCK_PX, _GAP_PX = 3, 4, 9, 20
_MOST_STRETCH = 4.5
# As a share of the cloth's mean brightness.
_DEEP_SHADOW = 0.45
# In trunk widths: a shorter sleeve cannot reach across the trunk.
_LONG_SLEEVE = 0.8
# As a share of the trunk: less of an arm than this is only the edge of one.
_LEAST_ACROSS = 0.01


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
        box, in_photo, covered = page.placed(panel)
        sources = cv2.transform(
            in_photo, np.column_stack([np.eye(2) / window.scale, window.to_view(np.zeros(2))])
        )
        piece = cv2.remap(view(panel), sources, None, interpolation, borderMode=cv2.BORDER_REPLICATE)
        cv2.copyTo(piece, dilated(covered, page.bleed).view(np.uint8), result[box])
        pieces.append((piece, covered, result[box]))
    for piece, covered, place in pieces:
        if interpolation == cv2.INTER_CUBIC:
            # Where one panel lies over another, its edge is smooth.
            edge = np.divmod(np.flatnonzero(cv2.inRange(covered, (1,), (254,))), covered.shape[1])
            share = covered[edge][:, None] / 255
            piece[edge] = (share * piece[edge] + (1 - share) * place[edge]).round()
        cv2.copyTo(piece, covered, place)
    return result


def sampled(pattern: Pattern, page: Page, photo: np.ndarray, seen: CloseUp) -> np.ndarray:
    """The page in the photo's colours. A photo much finer than the page is averaged down first."""
    scale = max(1 / page.scale / 1.2, 1)
    width, height = np.ceil(np.multiply(seen.window.size, seen.window.scale / scale)).astype(int)
    window = Window(round(seen.window.left), round(seen.window.top), scale, (width, height))
    view, (ring, colours) = window.cut(photo), seen.extended
    in_ring = window.resampled(ring.view(np.uint8) * np.uint8(255), seen.window) > 64
    cv2.copyTo(window.resampled(colours, seen.window), in_ring.view(np.uint8), view)
    return warped(pattern, page, window, lambda _: view, cv2.INTER_CUBIC)


def visible(pattern: Pattern, page: Page, seen: CloseUp) -> np.ndarray:
    """Which of the page's pixels show their own panel's cloth, with no occluder in front."""
    cloth = (seen.pure | seen.extended[0] & (seen.regions != Region.SKIN)) & ~dilated(
        seen.regions == Region.OCCLUDER, _STRANDS_PX
    )
    # Backdrop and shadow show in gaps that are too narrow for the segmenter. A stripe runs on past them.
    lines = [seen.window.to_view(line).round().astype(np.int32) for line in pattern.gaps]
    by_gaps = cv2.polylines(np.zeros_like(seen.regions), lines, False, 1, _GAP_PX) > 0
    grey = cv2.cvtColor(seen.picture, cv2.COLOR_RGB2GRAY)
    shadow = seen.palettes.foreign & (grey < _DEEP_SHADOW * cv2.mean(grey, seen.mask.view(np.uint8))[0])
    cloth &= ~dilated(
        mostly_within(seen.mask & (seen.palettes.resembles(Region.BACKGROUND) | shadow), by_gaps), 2
    )
    # A hand in front is hidden cloth, however small. Skin past the garment's edge is not.
    inside, below = eroded(worn_mask(pattern.panels, seen), _TUCK_PX), ~_above(pattern, seen)
    cloth &= ~dilated(inside & (seen.regions == Region.SKIN) & below, _TUCK_PX - 2)
    # Cloth that is tucked in, or that lies under a top's hem, is gathered and in shadow before it vanishes.
    body = eroded(worn_mask([panel for panel in pattern.panels if not panel.sleeve], seen), _TUCK_PX // 2)
    cloth &= ~dilated(body & (seen.regions == Region.OTHER_CLOTHES) & below, _TUCK_PX)
    sleeves = [panel for panel in pattern.panels if panel.sleeve and not panel.copied]
    trunk = cloth
    if sleeves:
        # The armhole is a seam, and the sleeve hides nothing of the trunk there.
        shoulders = max(seen.window.to_view(panel.worn[-4:])[:, 1].max() for panel in sleeves)
        yoke = np.arange(len(cloth))[:, None] < shoulders
        in_front = dilated(worn_mask(sleeves, seen), _SHADOW_PX) & dilated(seen.arms > 0.3, 2 * _SHADOW_PX)
        if np.ptp(sleeves[0].outline[:, 1]) > _LONG_SLEEVE * 2 * abs(pattern.panels[-1].outline[:, 0]).max():
            # An arm that hangs beside the trunk hides none of it.
            across = (seen.arms > 0.5) & eroded(body, _GAP_PX - _SHADOW_PX) & seen.mask & ~yoke
            in_front |= dilated(across, 3 * _SHADOW_PX) & (across.sum() > _LEAST_ACROSS * body.sum())
        trunk = cloth & (yoke | ~in_front)
    masks = {True: cloth.view(np.uint8) * np.uint8(255), False: trunk.view(np.uint8) * np.uint8(255)}
    return (warped(pattern, page, seen.window, lambda panel: masks[panel.sleeve]) > 200) & ~_smeared(
        pattern, page
    )


def _smeared(pattern: Pattern, page: Page) -> np.ndarray:
    """Where a warp stretches a sliver of the photo over much of the page."""
    smeared = np.zeros(page.size[::-1], np.uint8)
    for panel in pattern.panels:
        box, sources, covered = page.placed(panel)
        (a, b), (c, d) = (
            cv2.split(cv2.Sobel(sources, -1, *order, scale=page.scale / 8)) for order in ((1, 0), (0, 1))
        )
        # The Jacobian's smaller singular value.
        least = abs(np.hypot(a + d, b - c) - np.hypot(a - d, b + c)) / 2
        least[[0, -1]], least[:, [0, -1]] = 1, 1
        cv2.copyTo(
            (least < 1 / _MOST_STRETCH).view(np.uint8), dilated(covered, 1).view(np.uint8), smeared[box]
        )
    return smeared > 0


def _above(pattern: Pattern, seen: CloseUp) -> np.ndarray:
    """The upper half of a top, where other clothes show through the neck and hide nothing."""
    rows = np.flatnonzero(seen.mask.any(axis=1))
    return np.arange(len(seen.mask))[:, None] < (
        np.median(rows) if pattern.opening is not None and len(rows) else 0
    )
