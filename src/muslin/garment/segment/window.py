"""A window on a photo: the one conversion between a photo's pixels and a view's."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from muslin.pictures import resize

PADDING = 128
"""The grey of a view where it reaches past the photo's edges."""

Box = Sequence[float]
"""Left, top, width and height."""


@dataclass(frozen=True)
class Window:
    """A box in photo pixels, which may reach past the photo's edges, and the size at which it is viewed."""

    left: float
    top: float
    scale: float
    """Photo pixels to one of the view's."""
    size: tuple[int, int]

    @classmethod
    def around(cls, box: Box, size: tuple[int, int], margin: float = 1.0) -> Window:
        """The smallest window that holds `margin` times the box."""
        left, top, width, height = box
        scale = margin * max(width / size[0], height / size[1], 1e-3)
        return cls(left + (width - scale * size[0]) / 2, top + (height - scale * size[1]) / 2, scale, size)

    def to_photo(self, in_view: np.ndarray) -> np.ndarray:
        """Points x, y with any leading axes. A pixel's centre is at whole numbers, here and throughout."""
        return (in_view + 0.5) * self.scale + (self.left - 0.5, self.top - 0.5)

    def to_view(self, in_photo: np.ndarray) -> np.ndarray:
        return (in_photo - (self.left - 0.5, self.top - 0.5)) / self.scale - 0.5

    def box_in_photo(self, in_view: Box) -> Box:
        left, top, width, height = (self.scale * value for value in in_view)
        return self.left + left, self.top + top, width, height

    def cut(self, photo: np.ndarray, padding: int = PADDING) -> np.ndarray:
        """The view of a photo, averaged where it shrinks so that a fine print does not alias."""
        corner = np.array([self.left, self.top])
        start = np.floor(corner - self.scale).clip(0).astype(int)
        end = np.ceil(corner + self.scale * np.add(self.size, 1)).clip(0, photo.shape[1::-1]).astype(int)
        if (end <= start).any():
            return np.full((*self.size[::-1], *photo.shape[2:]), padding, photo.dtype)
        # Averaging reads every pixel, which a 48-megapixel photo does not need.
        skip = max(1, int(self.scale / 4))
        piece = photo[start[1] : end[1] : skip, start[0] : end[0] : skip]
        width, height = np.round((end - start) / max(self.scale, 1)).clip(1).astype(int)
        piece = resize(piece, (width, height))
        step = (width, height) / (end - start)
        origin = (self.to_photo(np.zeros(2)) - start + 0.5) * step - 0.5
        to_piece = np.column_stack([np.diag(self.scale * step), origin])
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        view = cv2.warpAffine(piece, to_piece, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        view[~self.covered(photo.shape[1::-1])] = padding
        return view

    def covered(self, photo_size: tuple[int, ...]) -> np.ndarray:
        """Which of the view's pixels lie on a photo of that width and height."""
        (left, top), (right, bottom) = self.to_view(np.array([(0, 0), photo_size]) - 0.5)
        x, y = (np.arange(side) for side in self.size)
        return np.outer((top <= y) & (y <= bottom), (left <= x) & (x <= right))

    def resampled(
        self, maps: np.ndarray, source: Window, interpolation: int = cv2.INTER_LINEAR
    ) -> np.ndarray:
        """Maps over the view of `source`, as this window sees them; 0 where `source` does not reach."""
        origin = source.to_view(self.to_photo(np.zeros(2)))
        to_source = np.column_stack([np.eye(2) * self.scale / source.scale, origin])
        return cv2.warpAffine(maps, to_source, self.size, flags=cv2.WARP_INVERSE_MAP | interpolation)
