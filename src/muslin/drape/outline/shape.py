"""A closed shape in a picture, and whether it could be a drape."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from muslin.drape import polygon

CUT_OFF = "the fabric touches the picture's edge, so its area is unknown. Step back and retake it."
NO_DRAPE = "no drape stands out in it. Show the whole specimen from above, on a plain ground of another tone."

SMALLEST_AREA_PX = 150
# A circle's radius varies by less than this share of itself, beyond the noise of tracing.
_CIRCLE_SCATTER, _TRACING_NOISE_PX = 0.004, 0.1


@dataclass(frozen=True)
class Limits:
    """What counts as a round shape."""

    least_share: float = 0.002
    """Of the picture."""
    trim: float = 0.012
    """Threads and cables thinner than this share of its radius are cut away."""
    most_hidden: float = 0.3
    """The gaps behind leaning folds, as a share of its area."""
    most_ragged: float = 0.2
    """The share of its length that lies in fine wrinkles."""


LENIENT = Limits()


@dataclass(frozen=True, eq=False)
class Shape:
    outline: np.ndarray
    """N x 2 points (x, y) in pixels."""
    doubt: float | None = None
    """In a photo, the area that may be wrongly in or out, as a share of the shape's. None in a silhouette."""

    @cached_property
    def reach(self) -> np.ndarray:
        """Its 360 radii about its centroid, in pixels."""
        return polygon.radii(self.outline - polygon.centroid(self.outline), 360)

    @property
    def is_circle(self) -> bool:
        return bool(self.reach.std() < _CIRCLE_SCATTER * self.reach.mean() + _TRACING_NOISE_PX)

    @cached_property
    def is_rectangle(self) -> bool:
        width, height = cv2.minAreaRect(self.outline.astype(np.float32))[1]
        return polygon.area(self.outline) > 0.97 * width * height

    @property
    def is_wavy(self) -> bool:
        return not (self.is_circle or self.is_rectangle)

    def resized(self, old: tuple[int, ...], new: tuple[int, ...]) -> Shape:
        """In the same picture at another size. Sizes are arrays' shapes."""
        return replace(self, outline=(self.outline + 0.5) * np.divide(new[1::-1], old[1::-1]) - 0.5)


def drape_among(shapes: list[Shape]) -> int:
    """Its place among nested shapes. Around it may lie a lit stage or a page, and on it the disk."""
    wavy = (place for place, shape in enumerate(shapes) if shape.is_wavy)
    return next(wavy, int(len(shapes) > 1 and shapes[0].is_rectangle))


def is_round(outline: np.ndarray, limits: Limits = LENIENT) -> bool:
    """Whether it could be cloth around a disk: seen whole from its middle, and not ragged."""
    area = polygon.area(outline)
    if area < SMALLEST_AREA_PX:
        return False
    reach = polygon.radii(outline - polygon.centroid(outline), 180)
    if reach.min() < 0.25 * reach.max() or np.pi * np.mean(reach**2) > (1 + limits.most_hidden) * area:
        return False
    even = polygon.resampled(outline, 1)
    fine, broad = (polygon.smoothed(even, sigma) for sigma in (1.5, max(1.5, 0.035 * reach.mean())))
    return polygon.perimeter(fine) < (1 + limits.most_ragged) * polygon.perimeter(broad)


def on_edge(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Those of the points that lie on the picture's edge."""
    return points[((points < 0.5) | (points > (shape[1] - 1.5, shape[0] - 1.5))).any(axis=1)]
