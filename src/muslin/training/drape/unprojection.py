"""The network that takes the camera out of an outline. Like fill's, it runs round the hem."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.drape import polygon
from muslin.drape.outline.perspective import RAYS, network_inputs
from muslin.training.drape.drapes import Drape
from muslin.training.fill.network import Block, RoundConv, wrapped

_WIDTH = 40
_DILATIONS = (1, 2, 4, 1)
_STRIDE = 4
NEAREST_MM, MOST_TILT_DEG = 330, 32
"""For a 300 mm specimen."""


class Unprojection(nn.Module):
    """From `network_inputs` to each ray's true reach, in overhangs.

    Perspective moves a point by its depth times its ray's slant. So the network gives weights for the
    slants, which are depths where the hem is in sight, and from far above it changes nothing.
    """

    def __init__(self) -> None:
        super().__init__()
        self.near = RoundConv(8, _WIDTH, 2 * _STRIDE, stride=_STRIDE)
        self.blocks = nn.Sequential(*(Block(_WIDTH, dilation) for dilation in _DILATIONS))
        self.depths = RoundConv(_WIDTH, 3 * _STRIDE)
        nn.init.zeros_(self.depths.weight)

    def forward(self, reach: Tensor, disk: Tensor, slant: Tensor) -> Tensor:
        outwards, sideways = slant[:, 0], slant[:, 1]
        around = wrapped(reach, 2)
        slope = around[:, 4:] - around[:, :-4]
        closeness = outwards.mean(1, keepdim=True).expand_as(reach)
        tester = (disk - 0.6).expand_as(reach)
        features = [3 * reach - 1.5, (8 * reach).tanh(), (6 * slope).tanh(), 6 * outwards, 6 * sideways]
        features += [30 * slope * sideways, 10 * closeness - 1, 8 * tester]
        x = self.blocks(functional.silu(self.near(torch.stack(features, -1)[:, None].permute(0, 3, 1, 2))))
        depths = self.depths(x).permute(0, 2, 3, 1).reshape(-1, RAYS, 3).float()
        return (
            reach + (depths[..., 0] + 0.6) * outwards + depths[..., 1] * sideways + depths[..., 2] * closeness
        )


def seen_radii(rings: np.ndarray, camera_mm: np.ndarray, centre_mm: np.ndarray) -> np.ndarray:
    """The outline of a skirt where the camera's rays cross the disk's plane, as radii about a centre."""
    along = camera_mm[2] / (camera_mm[2] - rings[..., 2:])
    crossings = camera_mm[:2] + (rings[..., :2] - camera_mm[:2]) * along - centre_mm
    return np.max([polygon.radii(ring, RAYS) for ring in crossings[[0, 5, 8, 11, 14, 17, 20, -1]]], axis=0)


def example(drapes: Sequence[Drape], seed: int) -> np.ndarray:
    """Rows of reach, disk, the two slants and the true reach (5 x RAYS), for a random camera."""
    rng = np.random.default_rng([18, seed])
    drape = drapes[seed % len(drapes)]
    rings = drape.rings[:, ::-1] * (1, -1, 1) if rng.random() < 0.5 else drape.rings
    tilt, azimuth = np.radians(MOST_TILT_DEG) * rng.random() ** 1.5, rng.uniform(0, 2 * np.pi)
    direction = np.array([np.sin(tilt) * np.cos(azimuth), np.sin(tilt) * np.sin(azimuth), np.cos(tilt)])
    camera_mm = direction * NEAREST_MM / rng.uniform(0.08, 1)
    # Without a reference picture the disk's centre is known only roughly.
    centre_mm = rng.normal(0, rng.choice([0.3, 1.5]), 2)
    seen = seen_radii(rings, camera_mm, centre_mm)
    seen += polygon.smoothed(rng.normal(0, rng.uniform(0, 0.6), RAYS), 1) + rng.normal(0, 0.15)
    true = seen_radii(rings, np.array([0, 0, 1e9]), centre_mm)
    inputs = network_inputs(seen, camera_mm - (*centre_mm, 0), drape.tester)
    target = (true - drape.tester.disk_radius_mm) / drape.tester.overhang_mm
    return np.vstack([inputs["reach"], inputs["disk"].repeat(RAYS), inputs["slant"], target]).astype(
        np.float32
    )


def loss(network: nn.Module, examples: Tensor) -> Tensor:
    """The error of each ray, and that of their mean, which is what the drape coefficient feels."""
    error = network(examples[:, 0], examples[:, 1, :1], examples[:, 2:4]) - examples[:, 4]
    return functional.smooth_l1_loss(error, 0 * error, beta=0.03) + error.mean(1).abs().mean()
