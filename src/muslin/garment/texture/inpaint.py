"""Give the retoucher's colours the cloth's grain and print, copied from elsewhere in the garment.

Copies come at the offsets by which the print repeats, so checks and dots carry on. Plain cloth is filled from
its ground alone, so a motif is not printed twice.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.segment.morphology import dilated, eroded
from muslin.garment.texture.offsets import copied, find_shifts
from muslin.garment.texture.prints import pixel_grid, read_print, repeats
from muslin.garment.texture.push_pull import push_pull
from muslin.garment.texture.retouch import Cut
from muslin.garment.texture.stripes import stripe_sources
from muslin.pictures import resize

# The percentile of the seen cloth's contrast that a copy may have, and the most that a copy's is kept.
_USUAL_GRAIN, _MOST_GRAIN = 50, 0.7
# A panel that shows less than this share of itself copies from the others too.
_LEAST_OWN = 0.15
# In a print's own spreads of colour: a copy this far from the retoucher's colour begins to take that, and
# this far takes it wholly.
_ASTRAY = (1.7, 3)
# Within this distance of the neck's opening, a third of that is enough.
_NECKBAND_PX = 4
# A seam is blurred over this many of the plan's cells, and fully so where it is this many grey levels high.
_SEAM_CELLS, _VISIBLE_STEP = 4, 3


@dataclass(frozen=True)
class Inpainting:
    """A hidden pixel becomes `gain` times the pixel at its offset in `shifts`, plus `tint`."""

    shifts: np.ndarray
    flipped: np.ndarray
    """1 where the offset counts from the pixel's mirror image."""
    gain: np.ndarray
    tint: np.ndarray
    kept: np.ndarray
    """From 1, where the pixel stays as it is, to 0."""
    seams: np.ndarray
    """From 0 to 1: nearness to where two copies meet. Blurring there hides the steps of the plan's grid."""
    seam_cells: float
    striped: bool

    def apply(self, picture: np.ndarray) -> np.ndarray:
        """Inpaint the picture that this was planned on, or the same picture at any other size."""
        # An enlarged mask is half kept at a hole's very edge, where the occluder would show.
        kept = cv2.max(2 * cv2.resize(self.kept, picture.shape[1::-1]) - 1, 0)
        copy = copied(picture, self.shifts, self.flipped, self.striped)
        seams = cv2.resize(self.seams, picture.shape[1::-1])
        side = round(self.seam_cells * len(picture) / len(self.seams)) | 1
        copy = cv2.blendLinear(cv2.stackBlur(copy, (side, side)), copy, seams, 1 - seams)
        return cv2.blendLinear(picture, _shaded(copy, self.gain, self.tint), kept, 1 - kept)


def _shaded(picture: np.ndarray, gain: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """`gain * picture + offset` in 8 bits, for maps of any size."""
    gain, offset = (
        cv2.resize(m.astype(np.float32), picture.shape[1::-1]) for m in (cv2.merge([gain] * 3), offset)
    )
    return cv2.add(cv2.multiply(picture, gain, gain, dtype=cv2.CV_32F), offset, dtype=cv2.CV_8U)


def plan_inpainting(picture: np.ndarray, kept: np.ndarray, cut: Cut, tailored: bool = False) -> Inpainting:
    """How to give grain and print to the pixels of a retouched draft that were not seen.

    kept: from 1, where the picture shows the photo's own cloth, to 0.
    """
    seen, wanted = kept == 1, cut.cloth | cut.opening
    size = _plan_size(picture, seen)
    colours = resize(picture, size).astype(np.float32)
    cover = resize(seen.view(np.uint8) * 255, size)
    known = cover == cover.max()
    statistics = _statistics(colours, known)
    holes = (resize(wanted.view(np.uint8) * 255, size) > 0) & ~known
    print_ = read_print(colours, statistics[..., 3], known, tailored)
    plain = known & ~print_.motifs
    printed = print_.all_over or plain.sum() < 0.25 * known.sum()
    ground = known if printed else plain
    far = (cv2.distanceTransform((~known).view(np.uint8), cv2.DIST_L2, 3) / 12).clip(0, 0.9)
    near = push_pull(statistics if printed else _statistics(colours, ground), ground)[..., 3]
    contrasts = (1 - far) * near + far * np.median(statistics[ground, 3])
    expected = np.dstack([cv2.blur(colours, (3, 3)), contrasts]).astype(np.float32)
    striped = stripe_sources(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY), known) if printed else None
    if striped is None:
        likely = repeats(colours, known) if printed else np.empty((0, 2), int)
        shifts, flipped = np.zeros_like(colours[..., :2]), np.zeros_like(cover)
        for panel in (wanted & ~cut.on_sleeves, wanted & cut.on_sleeves):
            own = resize(panel.view(np.uint8) * 255, size) > 0
            source = ground & own if (ground & own).sum() > _LEAST_OWN * own.sum() else ground
            if (holes & own).any():
                found = find_shifts(colours, statistics, expected, source, own & ~ground, likely)
                shifts[own], flipped[own] = (part[own] for part in found)
    else:
        shifts, flipped = (striped - pixel_grid(known.shape)).astype(np.float32), np.zeros_like(cover)
    copy = _statistics(copied(colours, shifts, flipped), known | holes)
    gain, share = _grain(copy[..., 3], contrasts, statistics[ground, 3]), np.ones(known.shape, np.float32)
    if printed:
        neckband = resize(dilated(cut.opening, _NECKBAND_PX).view(np.uint8), size) > 0
        share = _astray(copy[..., :3], colours, known, neckband)
        gain = 1 - share * (1 - gain)
    share, low = (
        cv2.resize(layer, seen.shape[::-1])
        for layer in (share, (gain - 1 + share)[..., None] * copy[..., :3])
    )
    tint = share[..., None] * picture - low
    seams = _seams(colours, shifts, flipped, holes & (striped is None))
    # A blur shows more in a print than in plain cloth.
    cells = _SEAM_CELLS / 2 if printed else _SEAM_CELLS
    return Inpainting(shifts, flipped, gain, tint, kept, seams, cells, striped is not None)


def _plan_size(picture: np.ndarray, seen: np.ndarray) -> tuple[int, int]:
    """A smaller search is quicker, but a fine print would lose its phase."""
    grey, inner = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), eroded(seen, 3)
    contrast = cv2.blur(cv2.absdiff(grey, cv2.blur(grey, (5, 5))), (7, 7))[inner if inner.any() else seen]
    usual_contrast, most_contrast = np.percentile(contrast, (50, 97))
    step = 1 if usual_contrast > 9 else 2 if most_contrast > 5 else 4
    return seen.shape[1] // step, seen.shape[0] // step


def _seams(colours: np.ndarray, shifts: np.ndarray, flipped: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """From 0 to 1: how much a hole's pixel would change if it copied as its neighbour does."""
    filled = copied(colours, shifts, flipped)
    shifts, flipped = (np.roll(plan, (1, 1), (0, 1)) for plan in (shifts, flipped))
    change = cv2.absdiff(filled, copied(filled, shifts, flipped)).max(axis=2)
    return cv2.blur(change * eroded(holes, 1), (3, 3)).clip(max=_VISIBLE_STEP) / _VISIBLE_STEP


def _astray(copy: np.ndarray, colours: np.ndarray, known: np.ndarray, neckband: np.ndarray) -> np.ndarray:
    """From 0 to 1: how surely a copy of a print has landed on a band or a panel of another colour."""
    low, sums = cv2.blur(colours, (5, 5)), np.ones((1, 3), np.float32)
    spread = np.percentile(cv2.transform(cv2.absdiff(low, cv2.blur(colours, (25, 25))), sums)[known], 80) + 6
    # One dot of the print is off too, but not over a wider neighbourhood.
    near, wide = (cv2.transform(abs(cv2.blur(copy - low, (side, side))), sums) for side in (1, 13))
    off = np.where(neckband, 3 * near, np.minimum(near, 1.5 * wide))
    return np.interp(off / spread, _ASTRAY, (0, 1)).astype(np.float32)


def _grain(copy: np.ndarray, expected: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """From contrasts: the gain that leaves a copy the cloth's grain alone. A copied fold would show."""
    finest, usual = np.percentile(seen, (25, _USUAL_GRAIN))
    grain = (np.minimum(expected, usual) + 0.5) / (copy + 0.5)
    grain = np.minimum(grain, np.interp(finest, (12, 18), (_MOST_GRAIN, 1)))
    return cv2.blur(cv2.erode(grain, np.ones((3, 3))), (3, 3))


def _statistics(colours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each pixel's local colour and contrast."""
    weights = known.astype(np.float32)
    cover = cv2.blur(weights, (5, 5)) + 1e-6
    low = cv2.blur(colours * weights[..., None], (5, 5)) / cover[..., None]
    detail = cv2.transform(cv2.absdiff(colours, low), np.ones((1, 3), np.float32))
    return np.dstack([low, cv2.blur(detail * weights, (5, 5)) / cover])
