"""Rebuild the files with which Muslin runs SigLIP: its graphs, their activations' ranges, a mean embedding.

Usage: python -m muslin.training.garment.describe_siglip DATA    (DATA holds flat/ and people/)
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from muslin.garment.describe import Descriptor
from muslin.garment.describe.siglip import Siglip, download, fill_graph, picture_input
from muslin.model.runtime import SHIPPED
from muslin.pictures import read_rgb
from muslin.training.garment.describe_graph import text_graph, vision_graph

_THINGS = (
    *("black jacket", "white t-shirt", "red dress", "blue jeans"),
    *("green skirt", "striped shirt", "floral shoes", "leather bag"),
)
_TEXTS = (*_THINGS, *(f"a photo of a person who wears a {thing}, seen from behind" for thing in _THINGS))


def input_peaks(
    graph: bytes, weights: dict[str, np.ndarray], inputs: Iterable[np.ndarray]
) -> dict[str, np.ndarray]:
    """The largest magnitude in each input channel of each matrix product, from an unquantised graph."""
    session = fill_graph(graph, weights)
    layers = [output.name for output in session.get_outputs() if output.name != "embedding"]
    peaks: dict[str, np.ndarray] = {}
    for given in inputs:
        for layer, values in zip(layers, session.run(layers, {"input": given}), strict=True):
            peaks[layer] = np.maximum(peaks.get(layer, 0), np.abs(values).max(axis=(0, 1)))
    return {layer: values.astype(np.float16) for layer, values in peaks.items()}


def rebuild(data: Path) -> None:
    siglip = Siglip(download())
    photos = sorted(data.glob("flat/*/*.jpg"))[::100] + sorted(data.glob("people/*.jpg"))[7::40]
    peaks: dict[str, np.ndarray] = {}
    for tower, graph, inputs in (
        ("vision", vision_graph, [picture_input(read_rgb(photo, 448)) for photo in photos]),
        ("text", text_graph, [siglip.text_input(text) for text in _TEXTS]),
    ):
        weights = siglip.weights(f"{tower}_model.")
        shapes = {name: tensor.shape for name, tensor in weights.items()}
        peaks |= input_peaks(graph(shapes, quantised=False), weights, inputs)
        (SHIPPED / f"siglip-{tower}.graph").write_bytes(graph(shapes))
    # The quantised tower needs the peaks before it can give the mean.
    np.savez_compressed(SHIPPED / "siglip.npz", allow_pickle=False, **peaks)
    garments = sorted(data.glob("flat/*/*.jpg"))[::33]
    mean = np.mean([siglip.embed_picture(Descriptor.read(photo)) for photo in garments], axis=0)
    np.savez_compressed(SHIPPED / "siglip.npz", allow_pickle=False, mean=mean.astype(np.float16), **peaks)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]))
