"""A garment's descriptor: a unit vector, near to that of the same garment in another picture."""

import cv2
import numpy as np

from muslin.model import ModelSource
from muslin.pictures import PictureSource, read_rgb, resize


def descriptor_name() -> str:
    return "garment-colours"


def describe_catalogue(picture: PictureSource) -> np.ndarray:
    middle = resize(read_rgb(picture, 64), (48, 64))[20:44, 16:32]
    counts = cv2.calcHist([np.ascontiguousarray(middle)], [0, 1, 2], None, [6] * 3, [0, 256] * 3).ravel()
    return np.sqrt(counts / counts.sum()).astype(np.float32)


def describe_query(
    photo: PictureSource, garment: str | None = None, raw: bool = False, model: ModelSource = None
) -> np.ndarray:
    return describe_catalogue(photo)
