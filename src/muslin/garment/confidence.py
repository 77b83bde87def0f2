"""How far a result can be trusted: signs of trouble, and a logistic regression over them."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from muslin.garment.segment import Garment
from muslin.garment.segment.close_up import CloseUp
from muslin.garment.segment.segmenter import sigmoid
from muslin.garment.texture.render import Draft
from muslin.garment.warp.masks import Region
from muslin.garment.warp.panels import Pattern, worn_mask

COEFFICIENTS = Path(__file__).with_name("confidence.json")
"""Written by `training/garment/calibrate.py`."""


@dataclass(frozen=True)
class Evidence:
    """Each is 0 for a faultless garment, and grows towards 1."""

    mask_doubt: float
    name_doubt: float
    out_of_view: float
    misfit: float = 0
    inpainted: float = 0
    inpainted_print: float = 0
    """The inpainted share, times how busy the cloth is. A patch in plain cloth hardly shows."""
    as_worn: float = 0
    """1 where a worn garment is only cut out."""

    @classmethod
    def of(cls, garment: Garment, **more: float) -> Evidence:
        return cls(1 - garment.certainty, 1 - garment.name_certainty, 1 - garment.in_view, **more)

    @classmethod
    def of_draft(cls, garment: Garment, misfit: float, drafted: Draft) -> Evidence:
        grey = cv2.cvtColor(drafted.picture, cv2.COLOR_RGB2GRAY)
        busy = np.tanh(grey[drafted.known].std() / 40) if drafted.known.any() else 1
        return cls.of(
            garment, misfit=misfit, inpainted=drafted.inpainted, inpainted_print=drafted.inpainted * busy
        )

    @property
    def confidence(self) -> float:
        """The probability that the result is fit to publish."""
        weights = _coefficients()
        penalty = sum(weights[name] * value for name, value in asdict(self).items())
        return float(sigmoid(np.array(weights["intercept"] - penalty)))


def misfit_of(pattern: Pattern, seen: CloseUp) -> float:
    """The cloth that no panel takes in and the backdrop that one does, over the garment's area."""
    covered = worn_mask(pattern.panels, seen)
    wrong = (seen.mask & ~covered) | (covered & (seen.regions == Region.BACKGROUND))
    return float(wrong.sum() / max(seen.mask.sum(), 1))


@cache
def _coefficients() -> dict[str, float]:
    return json.loads(COEFFICIENTS.read_bytes())
