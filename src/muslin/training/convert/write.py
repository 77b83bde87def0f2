"""Write a checkpoint as a model file, and measure how far it is from the checkpoint's own output."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
import torch

from muslin.errors import MuslinError, UsageError, naming
from muslin.files import DEFAULT_OUTPUT, Input, atomic_path, made_from, plan_outputs
from muslin.model.card import Card
from muslin.model.planes import CHANNELS
from muslin.model.runtime import Model
from muslin.model.translate import TASK, Conventions, input_planes, pad
from muslin.pictures import PictureSource, resize
from muslin.training.convert.architecture import Statistics, build_with_weights, read_design
from muslin.training.convert.checkpoint import read_layers
from muslin.training.export import Export, export_model
from muslin.training.networks.generators import Generator, UNet
from muslin.training.overrides import part_settings
from muslin.training.rewrite.integers import compute_in_integers
from muslin.training.translation import export_generator

InputKind = Literal["grey", "rgb", "rgba", "labels", "labels+edges", "rgb+edges"]

_KINDS = {count: kind for kind, count in CHANNELS.items()}
_SAMPLE_SIZE = (256, 256)


@dataclass(frozen=True)
class Converted:
    """A converted model's file, and how near its results are to the checkpoint's."""

    output: Path
    architecture: str
    parameters: int
    psnr_db: float
    """Of the file's output against the checkpoint's in torch, on the sample picture."""
    largest_error: float
    """On the network's own scale, from -1 to 1."""


def convert(
    checkpoint: str | os.PathLike[str],
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
    *,
    size: tuple[int, int] | None = None,
    input: InputKind | None = None,
    statistics: Statistics = "picture",
    int8: bool = False,
    sample: PictureSource | None = None,
) -> Converted:
    """Convert a generator's checkpoint into `output`, a folder or an .onnx file.

    The checkpoint is a state dict from pix2pix, CycleGAN or pix2pixHD, and none of its code is run.

    With `size` (width, height), the model stretches each picture to that size, as the original's test script
    does. Otherwise it runs at each picture's own size. `input` says what the input planes mean, where there
    are not 1 or 3 of them. `statistics` chooses what batch norm uses: each "picture"'s own, as both tools do
    by default, or the "stored" ones, as in pix2pix's eval mode. `int8` stores the weights in 8 bits, and
    the loss is measured on `sample` if you give one.
    """
    checkpoint = Path(checkpoint)
    [path] = plan_outputs([Input(checkpoint, Path(checkpoint.name))], Path(output), (".onnx",))
    layers = read_layers(checkpoint)
    design, inputs, outputs = read_design(layers, statistics)
    network = build_with_weights(layers, design, inputs, outputs)
    conventions = _conventions(design, inputs, outputs, input, size)
    planes = _sample_planes(sample, conventions)
    with torch.no_grad():
        wanted = network(torch.from_numpy(planes)).numpy()

    recipe = {"converted_from": checkpoint.name, **part_settings(design, "generator")}
    export = export_generator(network, conventions, Card(TASK, recipe=recipe))
    with made_from(checkpoint), atomic_path(path) as partial:
        model = _export_in_integers(export, partial) if int8 else export_model(export, partial)
        errors = np.abs(model.run(input=planes)["output"] - wanted).astype(np.float64)
    decibels = 10 * math.log10(2**2 / max(np.square(errors).mean(), 1e-20))
    parameters = sum(weight.numel() for weight in network.parameters())
    return Converted(path, _described(design), parameters, decibels, float(errors.max()))


def _export_in_integers(export: Export, path: Path) -> Model:
    # Rounded activations would fail the export's check against torch, so they come after it.
    export_model(replace(export, rewrite=None), path, "int8")
    model = onnx.load_from_string(path.read_bytes())
    compute_in_integers(model.graph)
    path.write_bytes(model.SerializeToString())
    return Model(path)


def _conventions(
    design: Generator, inputs: int, outputs: int, kind: InputKind | None, size: tuple[int, int] | None
) -> Conventions:
    if outputs not in _KINDS:
        raise MuslinError(
            f"it makes {outputs} planes, which is no kind of picture. Convert a grey, RGB or RGBA generator."
        )
    if kind is None and inputs not in (1, 3):
        choices = (
            "rgba or rgb+edges" if inputs == 4 else "labels (trained with --no_instance) or labels+edges"
        )
        raise UsageError(
            f"its shapes cannot tell what its {inputs} input planes mean. Set `input` to {choices}."
        )
    picture, _, edges = (kind or _KINDS[inputs]).partition("+")
    planes = inputs - bool(edges)
    if planes < 1 or CHANNELS.get(picture, planes) != planes:
        raise UsageError(f"`input={kind}` does not fit its {inputs} input planes. Choose another kind.")
    classes = planes if picture == "labels" else 0
    return Conventions(
        picture, _KINDS[outputs], None, size, design.multiple, design.smallest, classes, bool(edges)
    )


def _sample_planes(sample: PictureSource | None, conventions: Conventions) -> np.ndarray:
    rng = np.random.default_rng(0)
    regions = rng.integers(0, conventions.classes or 8, (12, 12)).astype(np.uint16)
    if sample is not None:
        with naming("`sample`", UsageError):
            pixels = conventions.read(sample)
    elif conventions.classes:
        pixels = regions
    else:
        # Detail at every scale, as in a photo.
        octaves = [resize(rng.normal(0, 0.12, (side, side, 3)), _SAMPLE_SIZE) for side in (4, 12, 32, 96)]
        pixels = (255 * (0.5 + np.sum(octaves, 0)).clip(0, 1)).astype(np.uint8)
    planes = input_planes(pixels, regions, conventions, conventions.size or _SAMPLE_SIZE)
    return pad(planes, conventions)[None]


def _described(design: Generator) -> str:
    if isinstance(design, UNet):
        return f"U-Net of depth {design.depth}"
    if design.enhancers:
        return f"pix2pixHD local generator with {design.coarse_blocks} + {design.fine_blocks} blocks"
    return f"global or ResNet generator with {design.coarse_blocks} blocks"
