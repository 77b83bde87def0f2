"""The `retoucher` recipe: learn to find scraps and to colour holes, from whole garments that are spoiled."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from muslin.errors import UsageError
from muslin.garment.kinds import KINDS
from muslin.garment.networks import DRAFT
from muslin.garment.segment.classes import CLOTHES, Layer, Scene
from muslin.garment.texture.push_pull import push_pull
from muslin.garment.texture.retouch import CLOTH, KNOWN, Cut, as_answered
from muslin.garment.warp.masks import Region
from muslin.model import Card
from muslin.pictures.sheet import contact_sheet
from muslin.training.export import Export
from muslin.training.garment import sources
from muslin.training.garment.labels import Labelled, read_labels, split_labels
from muslin.training.garment.retoucher.designs import drafted_cut, made_up, photographed, swatch
from muslin.training.garment.retoucher.network import Retoucher
from muslin.training.garment.retoucher.spoiling import spoiled
from muslin.training.garment.segmenter.augment import random_colour, with_other_hues
from muslin.training.garment.synthetic.body import Random, random_body
from muslin.training.garment.synthetic.patterns import random_kind
from muslin.training.optimizers import Adam, Cosine
from muslin.training.recipe import Recipe
from muslin.training.task import Batch, Example, Task, Terms

_CHECKS = 96
# In grey levels. Past this, a larger error costs little more, so a guess takes sides and does not blur.
_LARGE_ERROR = 10
# In a photo's pixels: how deep a layer must be to give a swatch.
_LEAST_DEPTH = {Layer.BACKGROUND: 40, Layer.SKIN: 13, Layer.HAIR: 12, **dict.fromkeys(CLOTHES, 42)}
_DETAIL_WEIGHT = 5
_OUTPUTS = ("trust", "places", "colours")
_ANY_POSE = [np.ones((2, 2, 2, 2))]


@dataclass(frozen=True, kw_only=True)
class RetoucherRecipe(Recipe):
    photographed: float = 0.3
    """The share of the examples that are real garments. The rest are drafted, and made up in real cloth."""
    cuts: int = 1000
    """How many outlines are drafted."""

    def build(self, data: Path) -> Task:
        return RetoucherTask(self, data)


class _Wardrobe:
    """The garments, cloth, skin, hair and backdrops of some labelled pictures."""

    def __init__(self, entries: list[Labelled], cuts: list[Cut]) -> None:
        self.cuts, self.flats = cuts, [photographed(e) for e in entries if e.scene is Scene.FLAT]
        found = {
            layer: [made for entry in entries if (made := swatch(entry, layer, depth)) is not None]
            for layer, depth in _LEAST_DEPTH.items()
        }
        self.cloth = [made for layer in CLOTHES for made in found[layer]]
        self.surroundings = {
            Region.BACKGROUND: found[Layer.BACKGROUND],
            Region.SKIN: found[Layer.SKIN],
            Region.OCCLUDER: found[Layer.HAIR],
            Region.OTHER_CLOTHES: self.cloth,
        }
        if not self.flats or not all(self.surroundings.values()):
            raise UsageError(
                "the labels need photos of garments alone, and of people whose hair and skin show."
            )

    def example(self, real: bool, rng: Random) -> Example:
        if real:
            design = self.flats[rng.integers(len(self.flats))]
            light = cv2.convertScaleAbs(with_other_hues(design.picture, rng), alpha=rng.uniform(0.7, 1.3))
            design = replace(design, picture=light)
        else:
            design = made_up(self.cuts[rng.integers(len(self.cuts))], self.cloth, rng)
        around = {region: some[rng.integers(len(some))] for region, some in self.surroundings.items()}
        for region, chance in ((Region.BACKGROUND, 0.65), (Region.OTHER_CLOTHES, 0.4)):
            if rng.random() < chance:
                studio = region is Region.BACKGROUND and rng.random() < 0.8
                colour = min(rng.uniform(200, 270), 255) if studio else random_colour(rng)
                around[region] = np.full_like(design.picture, colour)
        if rng.random() < 0.12:
            # The rest of the outfit is of the same cloth.
            around[Region.OTHER_CLOTHES] = np.full_like(
                design.picture, np.median(design.picture[::8, ::8], axis=(0, 1))
            )
        return spoiled(design, around, rng)


class RetoucherTask(Task):
    score = "error"

    def __init__(self, recipe: RetoucherRecipe, labels: Path) -> None:
        entries, held_out = split_labels(read_labels(labels), 12)
        rng = np.random.default_rng(0)
        cuts = [
            drafted_cut(KINDS[random_kind(rng)], random_body(_ANY_POSE, rng), rng) for _ in range(recipe.cuts)
        ]
        self.recipe, self.wardrobe, self.examples = recipe, _Wardrobe(entries, cuts), len(entries)
        unseen = _Wardrobe(held_out, cuts)
        self.checks = [unseen.example(number % 2 == 0, rng) for number in range(_CHECKS)]
        self.credited = tuple(dict.fromkeys(sources.OF_SET.get(e.set, sources.OWN_PHOTOS) for e in entries))
        self.retoucher = Retoucher()
        self.networks = {"retoucher": self.retoucher}

    def example(self, index: int, rng: Random) -> Example:
        return self.wardrobe.example(rng.random() < self.recipe.photographed, rng)

    def _errors(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Each pixel's logit of trust, whether it is known, and each place's error in grey levels."""
        reading = self.retoucher.read(batch["planes"])
        errors = (self.retoucher.colours(reading, batch["places"]) - batch["colours"]).abs().mean(2)
        return reading.trust, reading.planes[..., KNOWN] > 0, errors

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        trust, known, errors = self._errors(batch)
        doubt = functional.binary_cross_entropy_with_logits(
            trust, batch["trust"].flatten(1) / 255, reduction="none"
        )
        # Painting out a logo changes the goods, so details that belong on the cloth count more.
        grey = batch["planes"][:, None, ..., :3].float().mean(4)
        detail = (grey - functional.avg_pool2d(grey, 9, 1, 4, count_include_pad=False)).abs().flatten(1)
        weights = known * (
            1 + _DETAIL_WEIGHT * (detail / 25).clamp(max=1) * (batch["trust"].flatten(1) == 255)
        )
        return {
            "retoucher": {
                "trust": 8 * (doubt * weights).sum() / weights.sum(),
                "colour": (errors / _LARGE_ERROR).log1p().mean() + errors.mean() / 100,
            }
        }

    def validate(self) -> dict[str, float]:
        parts = (self._errors(self.collate(self.checks[at : at + 8])) for at in range(0, _CHECKS, 8))
        trust, known, errors = (torch.cat(part) for part in zip(*parts, strict=True))
        found, true = trust[known] < 0, self.collate(self.checks)["trust"].flatten(1)[known] < 128
        return {
            "error": errors.mean().item(),
            "error_of_push_pull": float(np.mean([_error_of_push_pull(check) for check in self.checks])),
            "scraps_found": ((found & true).sum() / true.sum()).item(),
            "cloth_lost": ((found & ~true).sum() / (~true).sum()).item(),
        }

    def sheet(self) -> np.ndarray:
        columns = []
        for check in self.checks[:24]:
            planes = check["planes"]
            outputs = self.retoucher(torch.tensor(planes[None], device=self.device))
            mended = as_answered(
                planes, {name: out.cpu().numpy() for name, out in zip(_OUTPUTS, outputs, strict=True)}
            )[1]
            shown = ((planes[..., KNOWN, None], planes[..., :3]), (planes[..., CLOTH, None], mended))
            columns.append([np.where(mask > 0, picture, np.uint8(255)) for mask, picture in shown])
        rows = [row for at in range(0, 24, 8) for row in zip(*columns[at : at + 8], strict=True)]
        return contact_sheet([list(row) for row in rows], DRAFT)

    def export(self) -> Export:
        conventions = {"planes": "One draft, 8-bit, channels last", "places": "Pixels, numbered row by row"}
        return Export(
            self.retoucher,
            {"planes": torch.tensor(self.checks[0]["planes"][None])},
            _OUTPUTS,
            Card("retouch", conventions, data=(*self.credited, sources.LABELLERS)),
            dynamic={name: {0: "places"} for name in ("places", "colours")},
            tolerance=0.02,
        )


def _error_of_push_pull(check: Example) -> float:
    """The trivial baseline: trust every pixel, and fill the holes smoothly."""
    planes = check["planes"]
    filled = push_pull(planes[..., :3].astype(np.float32), planes[..., KNOWN] > 0)
    return float(abs(filled.reshape(-1, 3)[check["places"]] - check["colours"]).mean())


RECIPE = RetoucherRecipe(
    steps=9000,
    batch_size=8,
    optimizer=Adam(learning_rate=2e-3, beta2=0.99, weight_decay=0.03),
    schedule=Cosine(),
    clip_norm=2,
    validate_every=1000,
    keep="latest",
    storage="float16",
)
