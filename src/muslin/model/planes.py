"""Pictures as a picture-to-picture network sees them: channels first, as floats from -1 to 1."""

import cv2
import numpy as np

CHANNELS = {"grey": 1, "rgb": 3, "rgba": 4}


def kind_of(pixels: np.ndarray) -> str:
    return "grey" if pixels.ndim == 2 else "rgb" if pixels.shape[2] == 3 else "rgba"


def bits_of(pixels: np.ndarray) -> int:
    return 8 if pixels.dtype == np.uint8 else 16


def to_planes(pixels: np.ndarray, kind: str) -> np.ndarray:
    """Any picture as channels x height x width, float32, for a `kind` of "grey", "rgb" or "rgba".

    No bit depth is lost. If the kind has no alpha channel, transparency is laid on white.
    """
    values: np.ndarray = np.nan_to_num(pixels.astype(np.float32))
    if pixels.dtype.kind == "u":
        values /= np.iinfo(pixels.dtype).max
    else:
        values = (values if values.max() <= 1 else values / 255).clip(0, 1)
    if kind != kind_of(values):
        if values.ndim == 2:
            values = cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
        elif values.shape[2] == 4:
            values = 1 - (1 - values[..., :3]) * values[..., 3:]
        if kind != "rgb":
            values = cv2.cvtColor(values, cv2.COLOR_RGB2GRAY if kind == "grey" else cv2.COLOR_RGB2RGBA)
    return np.atleast_3d(values * 2 - 1).transpose(2, 0, 1)


def from_planes(planes: np.ndarray, bits: int = 8) -> np.ndarray:
    """Channels x height x width, from -1 to 1, as a picture of 8 or 16 bits."""
    values = np.rint((planes.clip(-1, 1) + 1) * ((2**bits - 1) / 2)).astype(f"uint{bits}")
    return values[0] if len(values) == 1 else np.ascontiguousarray(values.transpose(1, 2, 0))


def label_planes(labels: np.ndarray, classes: int) -> np.ndarray:
    """The one-hot encoding of a height x width label map: classes x height x width, float32."""
    return (labels == np.arange(classes)[:, None, None]).astype(np.float32)


def edge_plane(instances: np.ndarray) -> np.ndarray:
    """pix2pixHD's boundary map, 1 x height x width: 1 on both sides of each edge between instances."""
    around = np.pad(instances, 1, "edge")
    neighbours = (around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:])
    return np.any([instances != neighbour for neighbour in neighbours], axis=0)[None].astype(np.float32)
