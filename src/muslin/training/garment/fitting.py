"""Match a catalogue picture to the photo of its wearer: the tailor's and the finisher's ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from muslin.garment import pattern
from muslin.garment.body import Body
from muslin.garment.parse import Parse
from muslin.garment.pattern import ARMPIT, HEM, NECK, SHOULDER
from muslin.garment.stages import STANCE
from muslin.garment.stance import CORNER, PIXELS_A_TRUNK, POSTURE_TERMS, in_stance, posed
from muslin.pictures import resize
from muslin.training.garment.landmarks import Fit

# The flat picture is compared on this grid, in trunk lengths, under a first guess of its scale.
_X, _Y = np.meshgrid(np.linspace(-0.55, 0.55, 30), np.linspace(-0.35, 1.35, 44))
# How far each of the posture's terms, then the scale and the level, usually strays from its first guess.
_SPREADS = (0.05, 0.06, 0.05, 0.07, 0.03, 0.08, 0.08, 0.12, 0.08)


@dataclass(frozen=True)
class Evidence:
    flat: np.ndarray
    """On the grid: the costs of meeting no garment, the garment and other clothes; the print; its mask."""
    worn: np.ndarray
    """In the stance: the same three masks, then the print."""
    posture: np.ndarray
    scale: float
    level: float
    """First guesses. The scale is in flat pixels a trunk length; the level is the shoulders' row."""


def gather(
    parse: Parse, body: Body, stance: np.ndarray, flat: np.ndarray, mask: np.ndarray, fit: Fit
) -> Evidence:
    scale = max(fit.landmarks[ARMPIT, 0], 1) / 0.33
    level = fit.landmarks[4, 1] + 0.14 * scale
    marks = (fit.landmarks - (0, level)) / scale
    places = np.dstack([fit.axis + _X * scale, level + _Y * scale]).astype(np.float32)

    def sampled(picture: np.ndarray) -> np.ndarray:
        return cv2.remap(cv2.GaussianBlur(picture, (0, 0), scale / 70), places, None, cv2.INTER_LINEAR)

    cloth = sampled(mask.astype(np.float32))
    side = np.interp(_Y, *marks[list(pattern.SIDE)].T[::-1])
    yoke = (marks[SHOULDER, 1] + 0.14 > _Y) | (abs(_X) < side) & (marks[ARMPIT, 1] > _Y)
    neck = (abs(_X) < marks[NECK, 0]) & (_Y < 0.4)
    trunk = (abs(_X) < side) & ~neck
    bare = (marks[pattern.CUFF_INNER, 1] + 0.1 < _Y) | (abs(_X) < side)
    absent = cloth * np.where(yoke, 1, 0.3 * trunk) * ~neck
    present = (1 - cloth) * np.where(yoke, 1, 0.3 * bare)
    printed = sampled(flat.astype(np.float32)) / 255
    inner = (abs(_X) < side - 0.06) & (_Y > 0.08) & (marks[HEM, 1] - 0.1 > _Y) & (cloth > 0.99)
    garment, skin, unknown, other = stance[..., :4].transpose(2, 0, 1) / 255
    worn = [(1 - garment - unknown - other - 0.3 * skin).clip(0), garment, other]
    worn += [*resize(in_stance(parse.picture, body), STANCE).transpose(2, 0, 1) / 255]
    left, right = body.from_canvas(body.joints[:2])
    slope = np.clip((right[1] - left[1]) / max(right[0] - left[0], 0.2), -0.4, 0.4)
    posture = np.array([0.6 * ((right[0] - left[0]) / 0.64 - 1), 0, 0, 0, 0, slope, 0.3 * slope])
    layers = [absent, present, 0.03 * cloth * trunk, *printed.transpose(2, 0, 1), inner]
    return Evidence(np.array(layers, np.float32), np.array(worn, np.float32), posture, scale, level)


def _blurred(pictures: Tensor, size: int) -> Tensor:
    return functional.avg_pool2d(pictures, size, 1, size // 2, count_include_pad=False)


def align(evidence: Sequence[Evidence]) -> list[tuple[np.ndarray, float, float]]:
    """For each pair, the posture, scale and level under which outline and print agree best."""
    flat, worn = (torch.tensor(np.stack([getattr(e, name) for e in evidence])) for name in ("flat", "worn"))
    first = torch.tensor(np.array([[*e.posture, 0, 0] for e in evidence]), dtype=torch.float32)
    x, y, spreads = (torch.tensor(values, dtype=torch.float32) for values in (_X, _Y, _SPREADS))
    strays = torch.zeros_like(first, requires_grad=True)
    optimizer = torch.optim.Adam([strays], betas=(0.7, 0.99))
    extent = torch.tensor(np.divide(STANCE, PIXELS_A_TRUNK), dtype=torch.float32)
    for blur, rate in ((5, 0.2), (3, 0.1), (1, 0.04)):
        optimizer.param_groups[0]["lr"] = rate
        seen, printed = _blurred(worn, blur), _blurred(flat[:, 3:6], max(blur - 2, 1))
        for _ in range(14):
            *posture, grow, drop = (first + strays * spreads).T[..., None, None]
            places = torch.stack(posed(x * grow.exp(), y * grow.exp() + drop, posture), dim=-1)
            grid = (places - torch.tensor(CORNER, dtype=torch.float32)) / extent * 2 - 1
            found = functional.grid_sample(seen, grid, align_corners=False, padding_mode="border")
            outline = (flat[:, :3] * found[:, :3]).sum((1, 2, 3))
            weights = flat[:, 6:] * found[:, 1:2].detach() + 1e-6
            weights = weights / weights.sum((2, 3), keepdim=True)
            a, b = (p - (p * weights).sum((2, 3), keepdim=True) for p in (printed, found[:, 3:]))
            energy = ((a * a * weights).sum((1, 2, 3)) + 0.004) * ((b * b * weights).sum((1, 2, 3)) + 0.004)
            agreement = (a * b * weights).sum((1, 2, 3)) / energy.sqrt()
            optimizer.zero_grad()
            (outline - 40 * agreement + 0.6 * strays.square().sum(1)).sum().backward()
            optimizer.step()
    terms = (first + strays * spreads).detach().numpy().astype(float)
    scales = [e.scale / np.exp(row[POSTURE_TERMS]) for e, row in zip(evidence, terms, strict=True)]
    return [
        (row[:POSTURE_TERMS], scale, e.level - row[-1] * scale)
        for e, row, scale in zip(evidence, terms, scales, strict=True)
    ]
