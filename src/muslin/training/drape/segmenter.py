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

_WIDTHS = (16, 24, 48, 64, 96)


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Segmenter(nn.Module):
    """From photos (batch x 3 x side x side, RGB from 0 to 1) to logits (batch x 1 x side x side)."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_conv(before, width, 4 if before == 6 else 3, 2), _conv(width, width))
            for before, width in zip((6, *_WIDTHS), _WIDTHS, strict=False)
        )
        self.whole = nn.Conv2d(_WIDTHS[-1], _WIDTHS[-1], 1)
        pairs = list(zip(_WIDTHS[:0:-1], _WIDTHS[-2::-1], strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(before, width, 1) for before, width in pairs)
        self.up = nn.ModuleList(_conv(width, width) for _, width in pairs)
        self.out = nn.Conv2d(_WIDTHS[0], 4, 3, padding=1)

    def forward(self, photo: Tensor) -> Tensor:
        centred = photo - photo.mean((2, 3), keepdim=True)
        contrast = centred.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.02
        # A shadow leaves the ratios between the channels as they are.
        logs = (photo + 0.04).log()
        hue = logs - logs.mean(1, keepdim=True)
        x = torch.cat([centred / contrast, (8 * (hue - hue.mean((2, 3), keepdim=True))).tanh() * 2], 1)
        skips = []
        for block in self.down:
            x = block(x)
            skips.append(x)
        x = x + self.whole(x.mean((2, 3), keepdim=True))
        for narrow, block, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = block(functional.interpolate(narrow(x), scale_factor=2.0) + skip)
        return functional.pixel_shuffle(self.out(x), 2)


def example(drapes: Sequence[Drape], textures: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """A photo and its mask, SIDE x SIDE x 4 in uint8: a whole scene, or a close crop."""
    rng = np.random.default_rng([17, seed])
    drape, bare = drapes[int(rng.integers(len(drapes)))], rng.random() < 0.08
    mesh, tester = (bare_disk(drape.tester, rng.uniform(0, 8)), drape.tester) if bare else _cut(drape, rng)
    mesh = mesh.turned(rng.uniform(0, 2 * np.pi))
    close = rng.random() < 0.6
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
    cover = None if bare else rng.choice(np.array([None, "plain", "printed"]), p=(0.65, 0.2, 0.15))
    photo, mask = photograph(
        mesh, tester, view, rng, textures, cover=cover, warp_deg=rng.uniform(0, 360), bare=bare
    )
    return np.dstack([photo, np.rint(mask * 255).astype(np.uint8)])


def _cut(drape: Drape, rng: np.random.Generator) -> tuple[Mesh, Tester]:
    """The drape, or a likeness of a square swatch on a smaller disk, which the simulator cannot hang."""
    rings = drape.rings[[0, 4, 8, 12, 16, 20, 23], ::2].astype(float)
    if rng.random() < 0.5:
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
    photo, mask = batch[:, torch.randperm(3)], batch[:, 3:]
    grey = photo.mean(1, keepdim=True)
    photo = grey + (photo - grey) * (torch.rand(len(photo), 1, 1, 1) * 1.6 - 0.2).clamp(0, 1.2)
    photo = (photo * (1 + 0.08 * torch.randn(len(photo), 3, 1, 1))).clamp(0, 1)
    nearby = functional.interpolate(functional.avg_pool2d(mask, 4), scale_factor=4.0, mode="bilinear")
    logits = network(photo.contiguous(memory_format=torch.channels_last)).float()
    return functional.binary_cross_entropy_with_logits(logits, mask, 1 + 12 * nearby * (1 - nearby))
