"""The segmenter that finds a drape, or a bare disk, in a photo: a small U-Net (Ronneberger et al., 2015)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.drape import polygon
from muslin.drape.mesh import Mesh, ring_mesh
from muslin.drape.outline.segment import SIDE
from muslin.drape.tester import Tester
from muslin.training.drape.drapes import Drape
from muslin.training.drape.scene import View, bare_disk, photograph
from muslin.training.networks.layers import conv

_WIDTHS = (16, 32, 48, 64, 96)
_INPUTS = 7
# The level whose cells, of 16 pixels, compare themselves with one another.
_ATTENDING = 3


class _Attention(nn.Module):
    """Whether a patch is cloth or shadow shows only beside the cloth and the ground elsewhere."""

    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.split = nn.Sequential(nn.BatchNorm2d(width), nn.Conv2d(width, 3 * width, 1))
        self.join = conv(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        each = self.split(x).flatten(2).unflatten(1, (3, self.heads, x.shape[1] // self.heads))
        query, key, value = each.unbind(1)
        shares = (query.transpose(2, 3) @ key / query.shape[2] ** 0.5).softmax(3)
        return x + self.join((value @ shares.transpose(2, 3)).reshape(x.shape))


class Segmenter(nn.Module):
    """From photos (batch x 3 x side x side, RGB from 0 to 1) to the logits of drape and of its shadow."""

    def __init__(self) -> None:
        super().__init__()
        down = [
            nn.Sequential(conv(before, width, 4 if before == _INPUTS else 3, 2), conv(width, width))
            for before, width in zip((_INPUTS, *_WIDTHS), _WIDTHS, strict=False)
        ]
        for level in (_ATTENDING, -1):
            down[level].append(_Attention(_WIDTHS[level]))
        self.down = nn.ModuleList(down)
        pairs = list(zip(_WIDTHS[:0:-1], _WIDTHS[-2::-1], strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(before, width, 1) for before, width in pairs)
        up = [conv(width, width) for _, width in pairs]
        up[0].append(_Attention(_WIDTHS[_ATTENDING]))
        up[1].append(conv(_WIDTHS[2], _WIDTHS[2]))
        self.up = nn.ModuleList(up)
        self.out = nn.Conv2d(_WIDTHS[0], 8, 3, padding=1)

    def forward(self, photo: Tensor) -> Tensor:
        centred = photo - photo.mean((2, 3), keepdim=True)
        contrast = centred.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.02
        # A shadow leaves the ratios between the channels as they are, and those between neighbours.
        logs = (photo + 0.04).log()
        light = logs.mean(1, keepdim=True)
        hue = logs - light
        grain = light - functional.avg_pool2d(light, 3, 1, 1, count_include_pad=False)
        hue = (8 * (hue - hue.mean((2, 3), keepdim=True))).tanh()
        x = torch.cat([centred / contrast, 2 * hue, 2 * grain / (grain.abs() + 0.015)], 1)
        skips = []
        for block in self.down:
            x = block(x)
            skips.append(x)
        for narrow, block, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = block(functional.interpolate(narrow(x), scale_factor=2.0) + skip)
        return functional.pixel_shuffle(self.out(x), 2)


def example(drapes: Sequence[Drape], textures: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """A photo, its mask and its shadow, SIDE x SIDE x 5 in uint8: a whole scene, or a close crop."""
    rng = np.random.default_rng([17, seed])
    drape, bare = drapes[int(rng.integers(len(drapes)))], rng.random() < 0.12
    mesh, tester = (bare_disk(drape.tester, rng.uniform(0, 8)), drape.tester) if bare else _cut(drape, rng)
    mesh = mesh.turned(rng.uniform(0, 2 * np.pi))
    close = rng.random() < 0.7
    width_mm = 2 * np.abs(mesh.vertices[:, :2]).max()
    span_mm = width_mm / (rng.uniform(0.72, 0.92) if close else rng.uniform(0.17, 0.9))
    aim = rng.uniform(-1, 1, 2) * (0.04 * span_mm if close else 0.53 * span_mm - 0.45 * width_mm)
    distance_mm = max(np.exp(rng.uniform(np.log(450), np.log(2500))), 1.1 * span_mm)
    view = View.aimed(
        (SIDE, SIDE),
        SIDE * distance_mm / span_mm,
        distance_mm,
        abs(rng.normal(0, 10)),
        rng.uniform(0, 360),
        aim,
    )
    cover = None if bare else rng.choice(np.array([None, "plain", "printed"]), p=(0.55, 0.17, 0.28))
    photo, masks = photograph(
        mesh,
        tester,
        view,
        rng,
        textures,
        cover=cover,
        warp_deg=rng.uniform(0, 360),
        bare=bare,
        hard_shadow=rng.random() < 0.45,
        least_contrast=float(rng.choice([0.04, 0.1])),
        shrunk=rng.random() < 0.8,
    )
    return np.dstack([photo, np.rint(masks * 255).astype(np.uint8)])


def _cut(drape: Drape, rng: np.random.Generator) -> tuple[Mesh, Tester]:
    """The drape, or a likeness of a square swatch on a smaller disk, which the simulator cannot hang."""
    rings = drape.rings[[0, 4, 8, 12, 16, 20, 23], ::2].astype(float)
    if rng.random() < 0.6:
        return ring_mesh(rings), drape.tester
    angles = np.linspace(0, 2 * np.pi, rings.shape[1], endpoint=False) + rng.uniform(0, np.pi)
    corners = 1 / np.maximum(np.abs(np.cos(angles)), np.abs(np.sin(angles)) * rng.uniform(0.8, 1.2))
    stretch = corners ** rng.uniform(0, 2.2) * (
        1 + rng.uniform(0, 0.25) * np.cos(rng.integers(1, 4) * angles)
    )
    # A corner hangs as a long lobe between deep troughs.
    reach = np.linalg.norm(rings[-1, :, :2] - rings[0, :, :2], axis=1)
    stretch *= polygon.smoothed(reach, 1.0) ** rng.uniform(0, 1.3)
    # On a small disk, spare cloth is pinched into narrow folds that stand far out.
    for heading in rng.uniform(0, 2 * np.pi, rng.integers(4)):
        apart = np.angle(np.exp(1j * (angles - heading))) / rng.uniform(0.08, 0.25)
        stretch *= 1 + rng.uniform(0.3, 1.5) * np.exp(-(apart**4))
    disk_share = rng.uniform(0.42, 0.95)
    rings = rings[0] * disk_share + (rings - rings[0]) * (stretch / stretch.mean())[:, None]
    return ring_mesh(rings), Tester(drape.tester.specimen_mm, round(drape.tester.disk_mm * disk_share))


def loss(network: nn.Module, examples: Tensor) -> Tensor:
    """Cross-entropy on a batch of examples, mirrored, turned and recoloured, weighted towards the hem."""
    batch = examples.permute(0, 3, 1, 2).float() / 255
    batch = batch.flip([axis for axis in (2, 3) if torch.rand(()) < 0.5])
    batch = batch.transpose(2, 3) if torch.rand(()) < 0.5 else batch
    photo, masks = batch[:, torch.randperm(3)], batch[:, 3:]
    grey = photo.mean(1, keepdim=True)
    photo = grey + (photo - grey) * (torch.rand(len(photo), 1, 1, 1) * 1.6 - 0.2).clamp(0, 1.2)
    photo = (photo * (1 + 0.08 * torch.randn(len(photo), 3, 1, 1))).clamp(0, 1)
    nearby = functional.interpolate(functional.avg_pool2d(masks[:, :1], 4), scale_factor=4.0, mode="bilinear")
    logits = network(photo.contiguous(memory_format=torch.channels_last)).float()
    weights = torch.cat([2 + 16 * nearby * (1 - nearby), torch.full_like(nearby, 0.4)], 1)
    return functional.binary_cross_entropy_with_logits(logits, masks, weights)
