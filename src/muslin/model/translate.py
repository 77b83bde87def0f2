"""Run a picture-to-picture model on a picture of any size and kind."""

import math
from dataclasses import dataclass

import numpy as np

from muslin.errors import MuslinError, UsageError
from muslin.model.planes import CHANNELS, bits_of, edge_plane, from_planes, label_planes, to_planes
from muslin.model.runtime import Model
from muslin.pictures import PictureSource, read_labels, read_native, resize, sample_nearest

TASK = "translate"
# pix2pixHD's generators need about 1 GB a megapixel, and were never trained on more than two.
MAX_WORKING_PIXELS = 2048 * 2048


@dataclass(frozen=True)
class Conventions:
    """What the card of a "translate" model says about its `input` and `output`."""

    input: str = "rgb"
    """grey, rgb or rgba, from -1 to 1; or labels, one plane a class."""
    output: str = "rgb"
    bits: int | None = None
    """Of the results. None means those of each input."""
    size: tuple[int, int] | None = None
    """Width and height at which it was trained. None means that it runs at each picture's own."""
    multiple: int = 1
    smallest: int = 1
    classes: int = 0
    edges: bool = False
    """Whether a last input plane marks the boundaries of an instance map."""

    @classmethod
    def of(cls, model: Model) -> Conventions:
        try:
            found = cls(**model.card.conventions)
            width, height = found.size or (1, 1)
            counts = (width, height, found.multiple, found.smallest, found.classes + 1)
            known = found.input in (*CHANNELS, "labels") and found.bits in (None, 8, 16)
            if known and all(count in range(1, 8193) for count in counts):
                return found
        except TypeError, ValueError:
            pass
        raise UsageError(f"{model.path}: its card is damaged. Export or convert the model again.")

    @property
    def input_channels(self) -> int:
        return (self.classes or CHANNELS[self.input]) + self.edges

    def read(self, source: PictureSource) -> np.ndarray:
        """An input as the network is to see it: class numbers, or a picture in its own kind."""
        return read_labels(source) if self.input == "labels" else read_native(source)

    def padding(self, side: int) -> int:
        """How many pixels the network needs added to a side."""
        return math.ceil(max(side, self.smallest) / self.multiple) * self.multiple - side


@dataclass(frozen=True)
class Translated:
    pixels: np.ndarray
    note: str | None = None


def run_generator(
    picture: PictureSource,
    model: Model,
    size: tuple[int, int] | None = None,
    instances: PictureSource | None = None,
) -> Translated:
    """A "translate" model's result, at the picture's own size. The network works at `size`."""
    conventions = Conventions.of(model)
    pixels = conventions.read(picture)
    own_size = pixels.shape[1::-1]
    width, height = size or conventions.size or own_size
    note = None
    if size is None and (shrink := math.sqrt(MAX_WORKING_PIXELS / (width * height))) < 1:
        width, height = max(1, int(width * shrink)), max(1, int(height * shrink))
        note = f"it was translated at {width}x{height} and enlarged again. Set another size with `size`."
    planes = input_planes(pixels, instances, conventions, (width, height))
    result = _run(model, pad(planes, conventions))[:, :height, :width]
    return Translated(resize(from_planes(result, conventions.bits or bits_of(pixels)), own_size), note)


def pad(planes: np.ndarray, conventions: Conventions) -> np.ndarray:
    """Planes mirrored out, below and to the right, to a size that the network takes."""
    return np.pad(
        planes, [(0, 0), *((0, conventions.padding(side)) for side in planes.shape[1:])], "symmetric"
    )


def _run(model: Model, planes: np.ndarray) -> np.ndarray:
    result = model.run(input=planes[None])["output"][0]
    if not np.isfinite(result).all() or len(result) not in CHANNELS.values():
        raise MuslinError("the model's result is not a picture. Export or convert the model again.")
    return result


def input_planes(
    pixels: np.ndarray, instances: PictureSource | None, conventions: Conventions, size: tuple[int, int]
) -> np.ndarray:
    """The network's input at `size`: `input_channels` x height x width, float32."""
    if conventions.input == "labels":
        labels = sample_nearest(pixels, size)
        if labels.max() >= conventions.classes:
            raise MuslinError(
                f"it holds class {labels.max()}, and the model knows 0 to {conventions.classes - 1}. "
                "Give a label map with the model's classes."
            )
        planes = label_planes(labels, conventions.classes)
    else:
        planes = to_planes(resize(pixels, size), conventions.input)
    if not conventions.edges:
        return planes
    if instances is None:
        raise UsageError(
            "this model also takes an instance map for each picture. Name them with `instances`."
        )
    return np.concatenate([planes, edge_plane(sample_nearest(read_labels(instances), size))])
