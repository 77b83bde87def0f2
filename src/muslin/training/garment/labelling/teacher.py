"""Small heads on DINOv2's features, which carry few labels far beyond the pictures they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.files import atomic_path
from muslin.pictures import read_rgb, resize
from muslin.training.garment.backbone import imagenet_input
from muslin.training.garment.dino import PATCH, WEIGHTS

CELLS = 4
"""A head labels each patch as this many cells across and down."""


@dataclass(frozen=True)
class Features:
    paths: Sequence[Path]
    whole: Tensor
    patches: Tensor

    @property
    def label_size(self) -> tuple[int, int]:
        return self.patches.shape[3] * CELLS, self.patches.shape[2] * CELLS


def dino_features(paths: Sequence[Path], size: tuple[int, int], cache: Path) -> Features:
    if not cache.exists():
        from transformers import AutoModel

        dino = AutoModel.from_pretrained(WEIGHTS).eval().bfloat16()
        with torch.inference_mode(), atomic_path(cache) as partial:
            pictures = (torch.tensor(resize(read_rgb(path), size))[None] for path in paths)
            rows = [dino(pixel_values=imagenet_input(p).bfloat16()).last_hidden_state for p in pictures]
            torch.save(torch.cat(rows), partial)
    tokens = torch.load(cache, mmap=True)
    patches = tokens[:, 1:].unflatten(1, (size[1] // PATCH, size[0] // PATCH)).permute(0, 3, 1, 2)
    return Features(paths, tokens[:, 0].float(), patches)


def fit_head(
    head: nn.Module, batch: Callable[[int], tuple[Tensor, Tensor]], steps: int, rate: float = 3e-3
) -> nn.Module:
    """Train on `batch(step)`, which gives features and their labels."""
    optimizer = torch.optim.AdamW(head.parameters(), rate, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        features, labels = batch(step)
        with torch.autocast("cpu"):
            logits = head(features)
        optimizer.zero_grad()
        functional.cross_entropy(logits.float(), labels.long()).backward()
        optimizer.step()
        schedule.step()
    return head.eval()


def pixel_head(classes: int, width: int = 96) -> nn.Module:
    return nn.Sequential(
        nn.Dropout2d(0.15),
        nn.Conv2d(384, width, 1),
        nn.GELU(),
        nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate"),
        nn.GELU(),
        nn.Conv2d(width, classes * CELLS**2, 1),
        nn.PixelShuffle(CELLS),
    )


@torch.no_grad()
def chances(head: nn.Module, features: Tensor) -> np.ndarray:
    """One picture's class probabilities, with the classes last."""
    return head(features[None].float()).softmax(1)[0].movedim(0, -1).numpy()
