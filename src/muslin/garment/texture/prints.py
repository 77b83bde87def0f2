"""What the cloth in view says of the cloth that is hidden: is it printed all over, or plain round a motif?"""

from dataclasses import dataclass

import cv2
import numpy as np

FURTHEST = 44
"""The longest repeat that is looked for, in pixels."""
_REPEATS = 12


@dataclass(frozen=True)
class Print:
    all_over: bool
    """False for plain cloth, with or without motifs."""
    motifs: np.ndarray
    """Lettering, badges and buttons, and any scrap of something else that was taken for the garment."""


def read_print(colours: np.ndarray, contrast: np.ndarray, known: np.ndarray, tailored: bool) -> Print:
    """Lapels, pockets and gloss make `tailored` cloth look busy, so it needs more to count as printed."""

    def disk(share: float) -> np.ndarray:
        return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(share * len(known)) | 1,) * 2)

    marked = off_the_ground(colours, known)
    # A wide band or a sleeve of another colour is cloth that goes on, and no motif.
    _, bands, boxes, centres = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(marked, cv2.MORPH_OPEN, disk(0.07))
    )
    wide = (boxes[:, cv2.CC_STAT_AREA] > 0.18 * known.sum()) | (
        abs(centres[:, 0] / known.shape[1] - 0.5) > 0.26
    )
    wide[0] = False
    marked &= ~wide[bands]
    inner = marked & (cv2.dilate(wide[bands].view(np.uint8), disk(0.03)) == 0)
    reached = cv2.dilate(cv2.morphologyEx(inner, cv2.MORPH_OPEN, disk(0.008)), disk(0.1))[known].mean()
    busy = np.percentile(cv2.dilate(contrast * known, disk(0.03 if tailored else 0.045))[known], 12) > 20
    all_over = busy or (reached > 0.77 and inner[known].mean() > (0.35 if tailored else 0.08))
    motifs = cv2.dilate(cv2.morphologyEx(marked, cv2.MORPH_CLOSE, disk(0.04)), disk(0.012))
    return Print(bool(all_over), known & (motifs > 0))


def off_the_ground(colours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """1 for each known pixel whose colour is not the usual one in some light."""
    # Shadow scales all three channels alike, so a change of hue counts for more than one of brightness.
    ground = np.log(np.median(colours[known][::3], axis=0) + 25)
    ratios = cv2.log(colours + 25) - ground
    light = cv2.transform(ratios, np.full((1, 3), 1 / 3))
    tint, own_tint = ratios - light[..., None], ground - ground.mean()
    # In a fold, light that has met the cloth twice deepens its own hue.
    deepened = (tint @ own_tint / (own_tint @ own_tint + 1e-6)).clip(0, (-2 * light).clip(0))
    hue = cv2.transform(abs(tint - deepened[..., None] * own_tint), np.ones((1, 3)))
    return (known & ((hue > 0.3) | (abs(light) > 0.62))).view(np.uint8)


def pixel_grid(shape: tuple[int, ...]) -> np.ndarray:
    """The x and y of each pixel in a picture of that shape."""
    return np.dstack(np.meshgrid(np.arange(shape[1]), np.arange(shape[0])))


def detail_of(grey: np.ndarray, known: np.ndarray, side: int) -> np.ndarray:
    """Each known pixel less the mean of those in a square round it, and 0 elsewhere."""
    weights = known.astype(np.float32)
    return (
        grey - cv2.blur(grey * weights, (side, side)) / (cv2.blur(weights, (side, side)) + 1e-6)
    ) * weights


def repeats(colours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The offsets at which the seen cloth best matches itself."""
    detail = detail_of(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY), known, 15)

    def with_itself(layer: np.ndarray) -> np.ndarray:
        return cv2.matchTemplate(np.pad(layer, FURTHEST), layer, cv2.TM_CCORR)

    overlap = with_itself(known.astype(np.float32))
    score = with_itself(detail) / (overlap + 0.1 * overlap.max() + 1)
    y, x = np.indices(score.shape) - FURTHEST
    peaks = (score == cv2.dilate(score, np.ones((7, 11), np.uint8))) & (np.hypot(x, y) > 5)
    return np.column_stack([x[peaks], y[peaks]])[np.argsort(-score[peaks], kind="stable")[:_REPEATS]]
