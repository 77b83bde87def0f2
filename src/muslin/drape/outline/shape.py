"""A closed shape in a picture, and whether it could be a drape."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from muslin.drape import polygon

CUT_OFF = "the fabric touches the picture's edge, so its area is unknown. Step back and retake it."
NO_DRAPE = "no drape stands out in it. Show the whole specimen from above, on a plain ground of another tone."

SMALLEST_AREA_PX = 150
# The gaps behind leaning folds, as a share of a drape's area.
_MOST_HIDDEN = 0.3
# The share of its length that lies in fine wrinkles.
_MOST_RAGGED = 0.2
# A circle's radius varies by less than this share of itself, beyond the noise of tracing.
_CIRCLE_SCATTER, _TRACING_NOISE_PX = 0.004, 0.1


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


def is_round(outline: np.ndarray) -> bool:
    """Whether it could be cloth around a disk: seen whole from its middle, and not ragged."""
    area = polygon.area(outline)
    if area < SMALLEST_AREA_PX:
        return False
    reach = polygon.radii(outline - polygon.centroid(outline), 180)
    if reach.min() < 0.25 * reach.max() or np.pi * np.mean(reach**2) > (1 + _MOST_HIDDEN) * area:
        return False
    even = polygon.resampled(outline, 1)
    fine, broad = (polygon.smoothed(even, sigma) for sigma in (1.5, max(1.5, 0.035 * reach.mean())))
    return polygon.perimeter(fine) < (1 + _MOST_RAGGED) * polygon.perimeter(broad)


def on_edge(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Those of the points that lie on the picture's edge."""
    return points[((points < 0.5) | (points > (shape[1] - 1.5, shape[0] - 1.5))).any(axis=1)]
