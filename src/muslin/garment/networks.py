"""Run one of the two networks in a flatten model file."""

import numpy as np

from muslin.garment.kinds import KINDS
from muslin.garment.warp.masks import CHANNELS, SIDE_PX
from muslin.model import Model

DRAFT = (192, 256)
"""The size at which a flat picture's inpainting is planned and its shading is judged."""

# A batch of none costs nothing, so one file can hold networks that run at different times.
_IDLE: dict[str, np.ndarray] = {
    "masks": np.zeros((0, SIDE_PX, SIDE_PX, CHANNELS), np.uint8),
    "kind": np.zeros((0, len(KINDS)), np.float32),
    "draft": np.zeros((0, DRAFT[1], DRAFT[0], 4), np.uint8),
}


def run_network(model: Model, **given: np.ndarray) -> dict[str, np.ndarray]:
    """The outputs for one example of each of the given inputs."""
    outputs = model.run(**_IDLE | {name: example[None] for name, example in given.items()})
    return {name: batch[0] for name, batch in outputs.items() if len(batch)}
