"""Run one of the three networks in a flatten model file."""

import numpy as np

from muslin.model import Model

VIEW = (192, 256)
"""What the parser sees, and the size at which a flat picture is mended and finished."""
STANCE = (72, 96)
"""What the tailor sees."""
STANCE_CHANNELS = 7
GUIDES = 7
"""The finisher's input channels."""

# A batch of none costs nothing, so one file can hold networks that run at different times.
_IDLE = {
    "view": np.zeros((0, VIEW[1], VIEW[0], 3), np.uint8),
    "stance": np.zeros((0, STANCE[1], STANCE[0], STANCE_CHANNELS), np.uint8),
    "draft": np.zeros((0, VIEW[1], VIEW[0], GUIDES), np.uint8),
}


def run_stage(model: Model, **given: np.ndarray) -> dict[str, np.ndarray]:
    return model.run(**(given if model.card.task == "parse" else _IDLE | given))


def softmax(logits: np.ndarray, axis: int) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)
