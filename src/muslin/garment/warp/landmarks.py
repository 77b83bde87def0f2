"""Ask the landmark regressor where a garment's landmarks lie, as it is worn and when it is flat."""

from dataclasses import dataclass

import numpy as np

from muslin.garment.kinds import KINDS
from muslin.garment.networks import run_network
from muslin.garment.segment import Garment
from muslin.garment.segment.classes import Keypoint
from muslin.garment.segment.close_up import regions_round
from muslin.garment.segment.window import Window
from muslin.garment.warp import template
from muslin.garment.warp.masks import MARGIN, SIDE_PX, regressor_input
from muslin.model import Model

_SLEEVELESS = np.array([kind.name in ("tank top", "bra", "waistcoat") for kind in KINDS])
# The log-odds that the regressor needs to give sleeves to a garment whose name says that it has none.
_DOUBT = 5.0
# As a share of the distance between the shoulder joints.
_BELOW_THE_JOINTS = 0.05
# In half-widths of the chest: an outline that rises further above the armpit has shoulders.
_YOKE = 0.88


@dataclass(frozen=True)
class Landmarks:
    flat: np.ndarray
    """LANDMARKS x 2: the right half, with x = 0 on the axis, in pixels of the photo's size."""
    worn: np.ndarray
    """2 x LANDMARKS x 2: the left half and the right, in the upright photo's pixels."""
    sleeved: bool


def invents_shoulders(marks: Landmarks, garment: Garment) -> bool:
    """Whether the flat outline has shoulders although the cloth ends below the wearer's, as if strapless."""
    joints = garment.figure.keypoints[: Keypoint.ELBOW]
    below = garment.upright_box[1] - joints[:, 1].mean() > _BELOW_THE_JOINTS * np.hypot(
        *(joints[0] - joints[1])
    )
    half_width, yoke = marks.flat[template.ARMPIT] - (0, marks.flat[template.NECK_BASE, 1])
    return garment.named.group != "bottom" and not marks.sleeved and bool(below and yoke > _YOKE * half_width)


def regressor_inputs(garment: Garment) -> tuple[Window, dict[str, np.ndarray]]:
    window = Window.around(garment.upright_box, (SIDE_PX, SIDE_PX), MARGIN)
    regions = regions_round(garment, window)
    keypoints = window.to_view(garment.figure.keypoints)
    masks = regressor_input(regions, keypoints, garment.named.group == "bottom", garment.covered)
    # A garment is cut as one thing or another, so kinds that are cut otherwise than its own have no say.
    kinds = garment.kinds * [garment.named.is_cut_like(kind) for kind in KINDS]
    return window, {"masks": masks, "kind": (kinds / kinds.sum()).astype(np.float32)}


def find_landmarks(garment: Garment, model: Model) -> Landmarks:
    window, inputs = regressor_inputs(garment)
    answer = run_network(model, **inputs)
    flat = answer["flat"].astype(float) * window.scale
    on_axis = [template.BACK_NECK, template.BACK_OPENING[0], *template.CENTRE_FRONT, *template.RISE]
    flat[on_axis + list(template.INSEAM) * (garment.kind == "skirt"), 0] = 0
    flat[:, 0] = flat[:, 0].clip(0)
    sleeved = garment.named.group != "bottom" and bool(
        answer["sleeved"] > _DOUBT * garment.kinds @ _SLEEVELESS
    )
    return Landmarks(flat, window.to_photo(answer["worn"].astype(float)), sleeved)
