"""Render a pattern: a small draft settles the inpainting and the shading, which then apply at any size."""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.networks import run_network
from muslin.garment.segment.close_up import CloseUp
from muslin.garment.segment.morphology import depth_in, dilated, eroded, without_islands
from muslin.garment.texture.inpaint import Inpainting, plan_inpainting
from muslin.garment.texture.light import inside_light, outside_light
from muslin.garment.texture.neck import neck_opening
from muslin.garment.texture.page import Page
from muslin.garment.texture.retouch import Cut, retouch
from muslin.garment.texture.sample import sampled, visible
from muslin.garment.warp.panels import Pattern
from muslin.model import Model

# How much of a print shows on the inside.
_SHOW_THROUGH = 0.5
_YOKE_PX, _SAMPLES = 16, 100
# As a share of the largest patch of the trunk that shows.
_ISLAND = 0.04
# A corner's radius, as a share of the page's height.
_CORNER = 0.009
# A grey print on grey cloth looks like a shadow, so no place is lightened much more than the rest.
_MOST_GAIN = 1.22


@dataclass(frozen=True)
class Draft:
    """The garment at size DRAFT."""

    page: Page
    picture: np.ndarray
    """RGB, inpainted."""
    alpha: np.ndarray
    known: np.ndarray
    """The pixels that the photo shows."""
    opening: np.ndarray
    cut: Cut
    inpainting: Inpainting

    @property
    def inpainted(self) -> float:
        """The share of the garment's outside that the photo does not show."""
        return 1 - float(self.known[(self.alpha > 127) & (self.opening < 0)].mean())


def draft(pattern: Pattern, photo: np.ndarray, seen: CloseUp, tailored: bool) -> Draft | None:
    """None where too little cloth shows to inpaint from."""
    outlines = [panel.outline for panel in pattern.panels]
    page = Page.for_draft(outlines)
    alpha, opening = page.coverage(outlines), neck_opening(pattern, page, seen)
    trunk = page.coverage([panel.outline for panel in pattern.panels if not panel.sleeve]) > 127
    cut = Cut(trunk, (alpha > 127) & ~trunk, opening > 0)
    shown = visible(pattern, page, seen) & ~dilated(cut.opening, 1)
    # What shows past an occluder, cut off from the rest of the trunk, is mostly a sleeve or other clothes.
    shown = without_islands(shown & ~cut.on_sleeves, _ISLAND) | shown & cut.on_sleeves
    kept, picture = retouch(sampled(pattern, page, photo, seen), shown, cut, seen.palettes)
    if (kept == 1).sum() < 0.1 * np.count_nonzero(alpha) + 50:
        return None
    if cut.opening.any():
        picture[eroded(cut.opening, 1)] = _lining_colour(picture, cut)
    inpainting = plan_inpainting(picture, kept, cut, tailored)
    copies = page.coverage([panel.outline for panel in pattern.panels if panel.copied]) > 127
    return Draft(page, inpainting.apply(picture), alpha, (kept > 0.5) & ~copies, opening, cut, inpainting)


def shading_gain(drafted: Draft, model: Model) -> np.ndarray:
    """Over the draft, for each of its colours: the factor that takes out the wearer's creases and shadows."""
    gain = cv2.merge(list(run_network(model, draft=np.dstack([drafted.picture, drafted.alpha]))["gain"]))
    usual = np.median(gain[drafted.alpha > 127][::7], axis=0)
    return gain.clip(usual / _MOST_GAIN, usual * _MOST_GAIN)


def render(
    pattern: Pattern, photo: np.ndarray, seen: CloseUp, drafted: Draft, page: Page, gain: np.ndarray
) -> np.ndarray:
    """RGBA on that page. The colours run on a little past the outline."""
    picture = drafted.inpainting.apply(sampled(pattern, page, photo, seen))
    light = outside_light(drafted.cut, drafted.alpha, drafted.inpainting.kept)
    picture = cv2.multiply(picture, cv2.resize(gain * light[..., None], page.size), dtype=cv2.CV_8U)
    if drafted.cut.opening.any():
        # The opening is a smooth field, so its edge stays crisp at any size.
        crisp = 1.2 * page.size[1] / drafted.page.size[1]
        inside = cv2.resize(drafted.opening * 255 * crisp + 127, page.size).clip(0, 255).astype(np.uint8)
        rows = slice(0, np.flatnonzero(inside.any(axis=1)).max(initial=0) + 1)
        share = inside[rows] / np.float32(255)
        picture[rows] = cv2.blendLinear(_lining(picture, drafted, rows), picture[rows], share, 1 - share)
    return cv2.merge([picture, _rounded(page.coverage([panel.outline for panel in pattern.panels]))])


def _lining_colour(picture: np.ndarray, cut: Cut) -> np.ndarray:
    """The most usual colour that the cloth round the opening really has, such as a hood's or a yoke's."""
    around = dilated(cut.opening, _YOKE_PX) & cut.trunk & ~dilated(cut.opening, _YOKE_PX // 5)
    colours = picture[around if around.any() else cut.cloth]
    colours = colours[:: len(colours) // _SAMPLES + 1].astype(np.float32)
    # The median of two cloths would be a blend from their seam.
    return colours[np.sqrt(abs(colours[:, None] - colours).sum(axis=2)).sum(axis=1).argmin()]


def _lining(picture: np.ndarray, drafted: Draft, rows: slice) -> np.ndarray:
    """The inside of the back: the cloth's colour, with a trace of its print, in the neck's shade."""
    usual, opening = _lining_colour(drafted.picture, drafted.cut), drafted.cut.opening
    # By its rim, the picture has the neckband's colour.
    layers = (_SHOW_THROUGH * (depth_in(opening) / 2 - 1).clip(0, 1), inside_light(opening, usual))
    shows, light = (cv2.resize(layer, picture.shape[1::-1])[rows] for layer in layers)
    cloth = cv2.blendLinear(picture[rows], np.full_like(picture[rows], usual), shows, 1 - shows)
    return cv2.multiply(cloth, light, dtype=cv2.CV_8U)


def _rounded(alpha: np.ndarray) -> np.ndarray:
    """Cloth has no sharp corners. Blurring rounds them, and a steep ramp makes the edge crisp again."""
    side = round(_CORNER * len(alpha)) | 1
    ramp = ((np.arange(256) - 127.5) * max(side / 2.4, 1) + 127.5).clip(0, 255).astype(np.uint8)
    return cv2.LUT(cv2.blur(cv2.blur(alpha, (side, side)), (side, side)), ramp)
