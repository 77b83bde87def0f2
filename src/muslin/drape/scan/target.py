"""The calibration targets: a flat checkerboard, and a T of two panels printed on both sides."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from muslin.drape.camera import frame_along
from muslin.drape.markers import MARKERS
from muslin.errors import UsageError

FLAT = 0
T_FACES = {1: "bar, front", 2: "bar, back", 3: "stem, left", 4: "stem, right"}
BAR_BACK = 2
MARGIN_MM = 10.0
MARKER_PER_SQUARE = 0.75


@dataclass(frozen=True)
class Target:
    """A face's frame has x right, y down and z into the panel, from the top left of its squares."""

    columns: int
    rows: int
    """Inner corners across and down."""
    square_mm: float
    thickness_mm: float = 5.0

    def __post_init__(self) -> None:
        if min(self.columns, self.rows) < 3 or (self.columns + 1) * (self.rows + 1) > 500:
            raise UsageError(
                f"`board={self.columns}x{self.rows}`: count the inner corners, as in 9x6. "
                "A board needs 3 each way, and at most 500 squares."
            )
        if not 0 < self.square_mm < 1000:
            raise UsageError(f"`square={self.square_mm:g}`: give a square's side in millimetres.")
        if not 0 <= self.thickness_mm < 100:
            raise UsageError(f"`thickness={self.thickness_mm:g}`: give a panel's thickness in millimetres.")

    @property
    def squares_mm(self) -> np.ndarray:
        """Width and height of the chequered area."""
        return np.array([self.columns + 1, self.rows + 1]) * float(self.square_mm)

    @cached_property
    def corners(self) -> np.ndarray:
        """The inner corners of any face, row after row."""
        x, y = np.meshgrid(np.arange(1, self.columns + 1), np.arange(1, self.rows + 1))
        return np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)]) * self.square_mm

    def face_pose(self, face: int) -> np.ndarray:
        """From a face to the target, whose origin is the middle of the bar and whose stem runs along z."""
        half = self.thickness_mm / 2
        along_stem = half + self.squares_mm[0] / 2 + MARGIN_MM
        inward, middle = {
            FLAT: ((0, 0, 1), (0, 0, 0)),
            1: ((0, 0, 1), (0, 0, -half)),
            2: ((0, 0, -1), (0, 0, half)),
            3: ((1, 0, 0), (-half, 0, along_stem)),
            4: ((-1, 0, 0), (half, 0, along_stem)),
        }[face]
        pose = frame_along(np.array(inward, float), np.cross((0, 1, 0), inward), np.array(middle))
        pose[:3, 3] -= pose[:3, :2] @ self.squares_mm / 2
        return pose

    def marked_board(self, face: int) -> cv2.aruco.CharucoBoard:
        """A face of the T. The markers in its white squares say which face it is, and which way up."""
        squares = (self.columns + 1, self.rows + 1)
        count = squares[0] * squares[1] // 2
        ids = np.arange((face - 1) * count, face * count, dtype=np.int32)
        return cv2.aruco.CharucoBoard(
            squares, self.square_mm, self.square_mm * MARKER_PER_SQUARE, MARKERS, ids
        )

    def face_picture(self, face: int, square_px: int) -> np.ndarray:
        """A face's squares, with no margin. The first square is black."""
        if face == FLAT:
            white = np.indices((self.rows + 1, self.columns + 1)).sum(axis=0) % 2
            return np.kron(white.astype(np.uint8), np.full((square_px, square_px), 255, np.uint8))
        return self.marked_board(face).generateImage(
            ((self.columns + 1) * square_px, (self.rows + 1) * square_px)
        )
