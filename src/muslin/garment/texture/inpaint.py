"""Fill what hair, hands and other clothes hid, with cloth copied from elsewhere in the garment.

Copies come at the offsets by which the print repeats (He and Sun, ECCV 2012), so checks and dots carry on.
Plain cloth is filled from its ground alone, so a motif is not printed twice.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from muslin.garment.segment.morphology import dilated, eroded
from muslin.garment.texture.prints import FURTHEST, pixel_grid, read_print, repeats
from muslin.garment.texture.push_pull import push_pull
from muslin.garment.texture.retouch import Cut
from muslin.garment.texture.stripes import stripe_sources
from muslin.pictures import resize

_ROUNDS = 6
# The percentile of the seen cloth's contrast that a copy may have, and the most that a copy's is kept.
_USUAL_GRAIN, _MOST_GRAIN = 65, 0.85
# In cells, across three of them.
_JUMP = 5
# A panel that shows less than this share of itself copies from the others too.
_LEAST_OWN = 0.15
# In a print's own spreads of colour: a copy this far from the retoucher's colour begins to take that, and
# this far takes it wholly.
_ASTRAY = (1.7, 3)
# Within this distance of the neck's opening, a third of that is enough.
_NECKBAND_PX = 4
# In grey levels of local contrast.
_FINE_PRINT = 15
# A seam is blurred over this many of the plan's cells, and fully so where it is this many grey levels high.
_SEAM_CELLS, _VISIBLE_STEP = 4, 3
# A shift straight across keeps level stripes, and one straight down keeps upright ones.
_STRAIGHT = [(d * x, d * y) for d in (6, 14, 26) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))]
_SLANTED = [(12 * x, 17 * y) for x in (-1, 1) for y in (-1, 1)]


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

    def apply(self, picture: np.ndarray) -> np.ndarray:
        """Inpaint the picture that this was planned on, or the same picture at any other size."""
        kept = cv2.resize(self.kept, picture.shape[1::-1])
        copy = _copied(picture, self.shifts, self.flipped)
        seams = cv2.resize(self.seams, picture.shape[1::-1])
        side = round(_SEAM_CELLS * len(picture) / len(self.seams)) | 1
        copy = cv2.blendLinear(cv2.stackBlur(copy, (side, side)), copy, seams, 1 - seams)
        return cv2.blendLinear(picture, _shaded(copy, self.gain, self.tint), kept, 1 - kept)


def _copied(picture: np.ndarray, shifts: np.ndarray, flipped: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    cell = width / shifts.shape[1]
    # Shifts that change gradually, as along a stripe, are interpolated. One that jumps begins another patch.
    steps = cv2.morphologyEx(shifts, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    smooth = cv2.resize(shifts * cell, (width, height))
    shifts, flipped, gradual = (
        cv2.resize(layer, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        for layer in (shifts * cell, flipped, (cv2.magnitude(*cv2.split(steps)) < _JUMP).view(np.uint8))
    )
    cv2.copyTo(smooth, gradual, shifts)
    shifts[..., 0] = shifts[..., 0] + flipped * np.arange(width - 1, -width, -2, dtype=np.float32)
    flags = cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP
    return cv2.remap(picture, shifts, None, flags, borderMode=cv2.BORDER_REPLICATE)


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
    # A smaller search is quicker, but a fine print would lose its phase.
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    inner = cv2.erode(seen.view(np.uint8), np.ones((7, 7), np.uint8)) > 0
    contrast = cv2.blur(cv2.absdiff(grey, cv2.blur(grey, (5, 5))), (7, 7))[inner if inner.any() else seen]
    usual_contrast, most_contrast = np.percentile(contrast, (50, 97))
    step = 1 if usual_contrast > 9 else 2 if most_contrast > 5 else 4
    size = (seen.shape[1] // step, seen.shape[0] // step)
    colours = resize(picture, size).astype(np.float32)
    cover = resize(seen.view(np.uint8) * 255, size)
    known = cover == cover.max()
    statistics = _statistics(colours, known)
    holes = (resize(wanted.view(np.uint8) * 255, size) > 0) & ~known
    print_ = read_print(colours, statistics[..., 3], known, tailored)
    plain = known & ~print_.motifs
    ground = known if print_.all_over or plain.sum() < 0.25 * known.sum() else plain
    far = (cv2.distanceTransform((~known).view(np.uint8), cv2.DIST_L2, 3) / 12).clip(0, 0.9)
    near = push_pull(statistics if ground is known else _statistics(colours, ground), ground)[..., 3]
    contrasts = (1 - far) * near + far * np.median(statistics[ground, 3])
    expected = np.dstack([cv2.blur(colours, (3, 3)), contrasts]).astype(np.float32)
    striped = stripe_sources(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY), known) if ground is known else None
    if striped is None:
        likely, shifts, flipped = (
            repeats(colours, known),
            np.zeros_like(colours[..., :2]),
            np.zeros_like(cover),
        )
        for panel in (wanted & ~cut.on_sleeves, wanted & cut.on_sleeves):
            own = resize(panel.view(np.uint8) * 255, size) > 0
            source = ground & own if (ground & own).sum() > _LEAST_OWN * own.sum() else ground
            if (holes & own).any():
                found = _shifts(colours, statistics, expected, source, own & ~ground, likely)
                shifts[own], flipped[own] = (part[own] for part in found)
    else:
        shifts, flipped = (striped - pixel_grid(known.shape)).astype(np.float32), np.zeros_like(cover)
    copied = _statistics(_copied(colours, shifts, flipped), known | holes)
    gain, share = _grain(copied[..., 3], contrasts, statistics[ground, 3]), np.ones(known.shape, np.float32)
    if ground is known:
        share = _astray(
            copied[..., :3],
            colours,
            known,
            resize(dilated(cut.opening, _NECKBAND_PX).view(np.uint8), size) > 0,
        )
        gain = 1 - share * (1 - gain)
    share, low = (
        cv2.resize(layer, seen.shape[::-1])
        for layer in (share, (gain - 1 + share)[..., None] * copied[..., :3])
    )
    tint = share[..., None] * picture - low
    # A fine print hides its seams better than a blur would.
    seams = _seams(colours, shifts, flipped, holes & (striped is None and usual_contrast < _FINE_PRINT))
    return Inpainting(shifts, flipped, gain, tint, np.where(wanted, kept, np.float32(1)), seams)


def _seams(colours: np.ndarray, shifts: np.ndarray, flipped: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """From 0 to 1: how much a hole's pixel would change if it copied as its neighbour does."""
    neighbours = (np.roll(plan, (1, 1), (0, 1)) for plan in (shifts, flipped))
    filled = _copied(colours, shifts, flipped)
    change = cv2.absdiff(filled, _copied(filled, *neighbours)).max(axis=2)
    return cv2.blur(change * eroded(holes, 1), (3, 3)).clip(max=_VISIBLE_STEP) / _VISIBLE_STEP


def _astray(copied: np.ndarray, colours: np.ndarray, known: np.ndarray, neckband: np.ndarray) -> np.ndarray:
    """From 0 to 1: how surely a copy of a print has landed on a band or a panel of another colour."""
    low, sums = cv2.blur(colours, (5, 5)), np.ones((1, 3), np.float32)
    spread = np.percentile(cv2.transform(cv2.absdiff(low, cv2.blur(colours, (25, 25))), sums)[known], 80) + 6
    off = cv2.transform(cv2.absdiff(copied, low), sums) * (1 + 2 * neckband)
    return np.interp(off / spread, _ASTRAY, (0, 1)).astype(np.float32)


def _grain(copied: np.ndarray, expected: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """From contrasts: the gain that leaves a copy the cloth's grain alone. A copied fold would show."""
    finest, usual = np.percentile(seen, (25, _USUAL_GRAIN))
    grain = (np.minimum(expected, usual) + 0.5) / (copied + 0.5)
    grain = np.minimum(grain, np.interp(finest, (12, 18), (_MOST_GRAIN, 1)))
    return cv2.blur(cv2.erode(grain, np.ones((3, 3))), (3, 3))


def _statistics(colours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each pixel's local colour and contrast."""
    weights = known.astype(np.float32)
    cover = cv2.blur(weights, (5, 5)) + 1e-6
    low = cv2.blur(colours * weights[..., None], (5, 5)) / cover[..., None]
    detail = cv2.transform(cv2.absdiff(colours, low), np.ones((1, 3), np.float32))
    return np.dstack([low, cv2.blur(detail * weights, (5, 5)) / cover])


def _shifts(
    colours: np.ndarray,
    statistics: np.ndarray,
    expected: np.ndarray,
    known: np.ndarray,
    holes: np.ndarray,
    likely: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel copies from. Holes fill in rounds, in patches as large as one offset allows."""
    height, width = known.shape
    # The first candidate is the mirror image: a yoke or a pocket under hair is like the one in view.
    offsets = np.array([(0, 0), *likely, *_STRAIGHT, *_SLANTED])
    grid = pixel_grid(known.shape)
    sources, flipped, filled, statistics = grid.copy(), np.zeros_like(known), known.copy(), statistics.copy()
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    # Cloth at the edge of what is seen is often shadowed or mixed, so it is not copied.
    sound = cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    for _ in range(_ROUNDS):
        rows, columns = np.nonzero(holes & ~filled)
        if len(rows) <= 0.01 * holes.sum():
            break
        best = _costs(grey, statistics, expected, filled, sound, holes & ~filled, offsets).argmin(axis=0)
        y = (rows + offsets[best, 1]).clip(0, height - 1)
        x = np.where(best == 0, width - 1 - columns, columns + offsets[best, 0]).clip(0, width - 1)
        done = sound[y, x]
        here, there = (rows[done], columns[done]), (y[done], x[done])
        sources[here], grey[here], statistics[here] = sources[there], grey[there], statistics[there]
        flipped[here] = flipped[there] ^ (best[done] == 0)
        filled[here] = sound[here] = True
    left = holes & ~filled
    if left.any():
        # What no offset reached takes the source of its nearest neighbour.
        nearest = cv2.distanceTransformWithLabels(
            (~filled).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )[1]
        sources[left] = sources[filled][nearest[left] - 1]
    shifts = sources - np.where(flipped[..., None], grid[:, ::-1], grid)
    return shifts.astype(np.float32), flipped.view(np.uint8)


def _costs(
    grey: np.ndarray,
    statistics: np.ndarray,
    expected: np.ndarray,
    filled: np.ndarray,
    sound: np.ndarray,
    holes: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """What it costs the neighbourhood of each hole pixel to copy from each offset."""
    left, top, width, height = cv2.boundingRect(cv2.dilate(holes.view(np.uint8), np.ones((13, 13), np.uint8)))
    box = np.s_[top : top + height, left : left + width]
    here, lacking, own, hoped = (
        filled[box].astype(np.float32),
        holes[box].astype(np.float32),
        grey[box],
        expected[box],
    )
    layers = (sound.astype(np.float32), grey, statistics)
    padded = [np.pad(a, [(FURTHEST,)] * 2 + [(0,)] * (a.ndim - 2)) for a in layers]
    mirrored = [cv2.flip(a, 1) for a in padded]
    chosen, contrast = np.flatnonzero(holes[box]), float(np.median(expected[::4, ::4, 3]))
    # A busy print's local colour says little, while a mismatch in it costs much.
    weights, dearth = np.array([[0.3, 0.3, 0.3, 0.5]], np.float32) / (1 + contrast / 30), 25 + contrast
    costs = np.empty((len(offsets), len(chosen)), np.float32)
    unmet = dearth * (lacking + 0.7 * here)
    for index, (x, y) in enumerate(offsets + (left + FURTHEST, top + FURTHEST)):
        there, shifted, its_statistics = (
            a[y : y + height, x : x + width] for a in (padded if index else mirrored)
        )
        # Known pixels must match what the offset would put there, and holes must get the look hoped for.
        met = cv2.transform(cv2.absdiff(its_statistics, hoped), weights) * lacking
        met += 2 * cv2.absdiff(own, shifted) * here
        cost = np.where(there, met, unmet)
        near = cv2.addWeighted(cv2.blur(cost, (17, 17)), 1, cv2.blur(there, (3, 3)), -dearth / 2, 0)
        costs[index] = near.take(chosen) + cv2.mean(cost)[0] / 2
    return costs
