"""The part of a photo that a network is shown."""

from dataclasses import dataclass

import numpy as np

from muslin.garment.stages import VIEW
from muslin.pictures import resize

PADDING = 128


@dataclass(frozen=True)
class Window:
    """A box on the photo in the view's proportions, which may reach past the photo's edges."""

    left: float
    top: float
    height: float

    @classmethod
    def around(cls, left: float, top: float, width: float, height: float, margin: float = 1.0) -> "Window":
        side = margin * max(height, width * VIEW[1] / VIEW[0])
        return cls(left + (width - side * VIEW[0] / VIEW[1]) / 2, top + (height - side) / 2, side)

    def cut(self, photo: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        scale = size[1] / self.height
        view = np.full((size[1], size[0], 3), PADDING, np.uint8)
        corner = np.array([self.left, self.top])
        start = np.maximum(corner, 0).round().astype(int)
        end = np.minimum(corner + np.divide(size, scale), photo.shape[1::-1]).round().astype(int)
        (x0, y0), (x1, y1) = ((np.array([start, end]) - corner) * scale).round().astype(int).clip(0, size)
        if x1 > x0 and y1 > y0 and (end > start).all():
            piece = photo[start[1] : end[1], start[0] : end[0]]
            # Area averaging reads every pixel, which a 48-megapixel photo does not need.
            skip = max(1, len(piece) // (4 * size[1]))
            view[y0:y1, x0:x1] = resize(piece[::skip, ::skip], (x1 - x0, y1 - y0))
        return view

    def to_photo(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return (points + 0.5) * (self.height / size[1]) + (self.left - 0.5, self.top - 0.5)

    def from_photo(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return (points - (self.left - 0.5, self.top - 0.5)) * (size[1] / self.height) - 0.5
