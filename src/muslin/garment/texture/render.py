"""Render a pattern: a small draft settles the inpainting and the shading, which then apply at any size."""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.networks import run_network
from muslin.garment.segment.close_up import CloseUp
from muslin.garment.texture.inpaint import Inpainting, plan_inpainting
from muslin.garment.texture.neck import neck_opening, neckband
from muslin.garment.texture.page import Page
from muslin.garment.texture.prints import off_the_ground
from muslin.garment.texture.sample import sampled, suspect, visible
from muslin.garment.texture.scraps import scraps
from muslin.garment.texture.trims import plan_trims
from muslin.garment.warp.panels import Pattern
from muslin.model import Model

# The share of the light that is lost at the garment's edges, which sets white cloth off from a white page,
# and on a sleeve beside the trunk.
_EDGE_SHADOW, _SLEEVE_SHADOW = 0.16, 0.3
# Inside the neck: the light that is left, the share of it that has bounced, and how much of a print shows.
_INSIDE_LIGHT, _SECOND_BOUNCE, _SHOW_THROUGH = 0.88, 0.25, 0.2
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
    inpaintings: tuple[Inpainting, ...]
    """To be applied in turn."""

    @property
    def inpainted(self) -> float:
        """The share of the garment's outside that the photo does not show."""
        return 1 - float(self.known[(self.alpha > 127) & (self.opening < 0)].mean())


def draft(pattern: Pattern, photo: np.ndarray, seen: CloseUp, tailored: bool) -> Draft | None:
    """None where too little cloth shows to inpaint from."""
    page = Page.for_draft(pattern)
    alpha, opening = (
        page.coverage([panel.outline for panel in pattern.panels]),
        neck_opening(pattern, page, seen),
    )
    picture, known = sampled(pattern, page, photo, seen), visible(pattern, page, seen) & (opening < 0)
    if known.sum() < 0.1 * np.count_nonzero(alpha) + 50:
        return None
    cloth = known & (alpha > 127)
    marked = off_the_ground(picture.astype(np.float32), cloth) > 0
    known &= ~scraps(cloth, marked & suspect(pattern, page, seen))
    plans, sound = [], known
    if trims := plan_trims([page.to_page(edge) for edge in pattern.edges], known, marked & known):
        plans, picture, sound = [trims], trims.apply(picture), known | (trims.kept == 0)
    rest = plan_inpainting(picture, sound, cv2.dilate(alpha, np.ones((5, 5), np.uint8)) > 0, tailored)
    copies = page.coverage([panel.outline for panel in pattern.panels if panel.copied]) > 127
    return Draft(page, rest.apply(picture), alpha, known & ~copies, opening, (*plans, rest))


def shading_gain(drafted: Draft, model: Model) -> np.ndarray:
    """Over the draft, for each of its colours: the factor that takes out the wearer's creases and shadows."""
    gain = cv2.merge(list(run_network(model, draft=np.dstack([drafted.picture, drafted.alpha]))["gain"]))
    usual = np.median(gain[drafted.alpha > 127][::7], axis=0)
    return gain.clip(usual / _MOST_GAIN, usual * _MOST_GAIN)


def render(
    pattern: Pattern, photo: np.ndarray, seen: CloseUp, drafted: Draft, page: Page, gain: np.ndarray
) -> np.ndarray:
    """RGBA on that page. The colours run on a little past the outline."""
    picture = sampled(pattern, page, photo, seen)
    for inpainting in drafted.inpaintings:
        picture = inpainting.apply(picture)
    if band := neckband(drafted.picture, drafted.known, drafted.opening):
        share = cv2.resize(band[0], page.size)
        rows = slice(0, np.flatnonzero(share.any(axis=1)).max(initial=0) + 1)
        picture[rows] = cv2.blendLinear(
            np.full_like(picture[rows], band[1]), picture[rows], share[rows], 1 - share[rows]
        )
    gain = cv2.resize(gain * _light(pattern, drafted)[..., None], page.size)
    picture = cv2.multiply(picture, gain, dtype=cv2.CV_8U)
    if pattern.opening is not None:
        # The opening is a smooth field, so its edge stays crisp at any size.
        crisp = 1.2 * page.size[1] / drafted.page.size[1]
        inside = cv2.resize(drafted.opening * 255 * crisp + 127, page.size).clip(0, 255).astype(np.uint8)
        rows = slice(0, np.flatnonzero(inside.any(axis=1)).max(initial=0) + 1)
        share = inside[rows] / np.float32(255)
        picture[rows] = cv2.blendLinear(_lining(picture[rows], drafted), picture[rows], share, 1 - share)
    return cv2.merge([picture, _rounded(page.coverage([panel.outline for panel in pattern.panels]))])


def _lining(top_rows: np.ndarray, drafted: Draft) -> np.ndarray:
    """The inside of the back: the cloth's usual colour, with a trace of its print, in the neck's shade."""
    usual = np.median(drafted.picture[drafted.known][::7], axis=0) if drafted.known.any() else np.zeros(3)
    # Light that has met the cloth twice is deeper in hue, and pale cloth lights its own lining.
    shade = _INSIDE_LIGHT * (usual / 255).clip(0.15) ** _SECOND_BOUNCE
    matrix = np.column_stack([np.diag(_SHOW_THROUGH * shade), (1 - _SHOW_THROUGH) * shade * usual])
    return cv2.transform(top_rows, matrix)


def _rounded(alpha: np.ndarray) -> np.ndarray:
    """Cloth has no sharp corners. Blurring rounds them, and a steep ramp makes the edge crisp again."""
    side = round(_CORNER * len(alpha)) | 1
    ramp = ((np.arange(256) - 127.5) * max(side / 2.4, 1) + 127.5).clip(0, 255).astype(np.uint8)
    return cv2.LUT(cv2.blur(cv2.blur(alpha, (side, side)), (side, side)), ramp)


def _light(pattern: Pattern, drafted: Draft) -> np.ndarray:
    """From 0 to 1: the light on any garment that a catalogue has laid out."""
    trunk = drafted.page.coverage(
        [panel.outline for panel in pattern.panels if not panel.sleeve]
    ) / np.float32(255)
    cloth = drafted.alpha / np.float32(255)
    rim = 1 - cv2.GaussianBlur(cloth, (0, 0), 2.5, sigmaY=1)
    beside_trunk = cv2.GaussianBlur(trunk, (0, 0), 2) * (1 - trunk) * cloth
    below_shoulders = np.linspace(-0.3, 2, len(cloth), dtype=np.float32).clip(0.3, 1)[:, None]
    return 1 - _EDGE_SHADOW * rim - _SLEEVE_SHADOW * beside_trunk * below_shoulders
