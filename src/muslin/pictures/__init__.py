"""Pictures as arrays: height x width for grey, height x width x RGB(A) for colour."""

from muslin.pictures.read import (
    MAX_PIXELS,
    PictureSource,
    picture_size,
    read_exif,
    read_grey,
    read_labels,
    read_native,
    read_rgb,
)
from muslin.pictures.resize import centred, fit_within, letterbox, resize, sample_nearest
from muslin.pictures.write import encode_picture, write_picture

__all__ = [
    "MAX_PIXELS",
    "PictureSource",
    "centred",
    "encode_picture",
    "fit_within",
    "letterbox",
    "picture_size",
    "read_exif",
    "read_grey",
    "read_labels",
    "read_native",
    "read_rgb",
    "resize",
    "sample_nearest",
    "write_picture",
]
