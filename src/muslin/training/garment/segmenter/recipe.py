"""The `segmenter` recipe: learn layers, kinds, keypoints and the scene from a folder of labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from muslin.garment.kinds import CATEGORIES, KINDS
from muslin.garment.segment.classes import CELL_PX, CLOTHES, IN_VIEW, WAISTBAND, Layer, Scene
from muslin.garment.segment.morphology import top_band
from muslin.model import Card
from muslin.pictures.sheet import contact_sheet
from muslin.training.export import Export
from muslin.training.garment import sources
from muslin.training.garment.labels import STOCK, Labelled, read_labels, split_labels
from muslin.training.garment.segmenter.augment import Augmenter
from muslin.training.garment.segmenter.network import OUTPUTS, WHOLE, Segmenter
from muslin.training.garment.segmenter.views import UNKNOWN, View, plain_view
from muslin.training.optimizers import Adam, Cosine, Optimizer
from muslin.training.recipe import Recipe
from muslin.training.rewrite.quantise import with_integer_products
from muslin.training.task import Batch, Example, Task, Terms, stacked

# Columns and rows of cells, as in the first look at a photo and in the closer second one.
_GRIDS = ((12, 16), (12, 16), (11, 18), (14, 14), (16, 12), (16, 21), (13, 26), (18, 19))
_CHECKED_SIZE = (13 * CELL_PX, 24 * CELL_PX)
_KEYPOINT_CELL_PX = 8
_PALETTE = np.array(
    [(0, 0, 0), (240, 190, 150), (120, 70, 20), (250, 230, 0), (220, 40, 40), (40, 200, 90), (50, 90, 240)]
)


@dataclass(frozen=True)
class Shares:
    """How often each set is drawn. A set at 0, or with no pictures, is left out, and out of the card."""

    street: float = 0.5
    people: float = 0.22
    studio: float = 0.3
    home: float = 0.18
    catalogue: float = 0.05
    nothing: float = 0.04


@dataclass(frozen=True, kw_only=True)
class SegmenterRecipe(Recipe):
    shares: Shares = Shares()
    views: int = 8
    """Views in each example. They share one random size, so they run as one batch."""
    backbone_rate: float = 0.035
    """The backbone's learning rate, as a share of the decoder's."""
    frozen_blocks: int = 4
    """The first of the backbone's twelve blocks, which stay as they are."""
    hold_out_every: int = 25
    """One picture in this many is kept for validation."""
    own_photos: bool = False
    """The index lists the trainer's own photos, so the card credits no public set."""

    def build(self, data: Path) -> Task:
        return SegmenterTask(self, data)


@dataclass(frozen=True)
class _TwoRates(Adam):
    slow: frozenset[int] = field(default_factory=frozenset)
    """The ids of the parameters that learn at `share` of the rate."""
    share: float = 1.0

    def build(self, parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
        parameters = list(parameters)
        optimizer = super().build(p for p in parameters if id(p) not in self.slow)
        optimizer.add_param_group({"params": [p for p in parameters if id(p) in self.slow]})
        optimizer.register_step_pre_hook(
            lambda *_: optimizer.param_groups[1].update(lr=self.share * optimizer.param_groups[0]["lr"])
        )
        return optimizer


class SegmenterTask(Task):
    score = "iou"
    higher_is_better = True

    def __init__(self, recipe: SegmenterRecipe, labels: Path) -> None:
        shares = {name: share for name, share in vars(recipe.shares).items() if share}
        entries, held_out = split_labels(
            [e for e in read_labels(labels) if e.set in shares], recipe.hold_out_every
        )
        self.sets = {name: [entry for entry in entries if entry.set == name] for name in shares}
        self.shares = {name: share for name, share in shares.items() if self.sets[name] or name == "nothing"}
        self.checks = _stacked([plain_view(entry, _CHECKED_SIZE) for entry in held_out])
        self.recipe, self.augmenter, self.examples = recipe, Augmenter(entries), len(entries)
        self.odds = {name: _odds(self.sets[name]) for name in self.shares}
        drawn = [
            (entry, self.shares[name] * odds)
            for name in self.shares
            for entry, odds in zip(self.sets[name], self.odds[name], strict=True)
        ]
        self.excess = torch.tensor(
            np.array([_excess([d for d in drawn if d[0].scene is scene]) for scene in Scene])
        )
        self.segmenter = Segmenter(not recipe.start, recipe.frozen_blocks)
        self.networks = {"segmenter": self.segmenter}

    def optimizer(self, name: str, default: Optimizer) -> Optimizer:
        slow = frozenset(map(id, self.segmenter.backbone.parameters()))
        return _TwoRates(**vars(default), slow=slow, share=self.recipe.backbone_rate)

    def example(self, index: int, rng: np.random.Generator) -> Example:
        columns, rows = _GRIDS[rng.integers(len(_GRIDS))]
        size, shares = (columns * CELL_PX, rows * CELL_PX), np.array(list(self.shares.values()))
        views = [
            self.augmenter.view(
                self.sets[name][rng.choice(len(self.odds[name]), p=self.odds[name])], size, rng
            )
            if self.sets[name]
            else self.augmenter.empty_view(size, rng)
            for name in rng.choice(list(self.shares), self.recipe.views, p=shares / shares.sum())
        ]
        return _stacked(views)

    def collate(self, examples: Sequence[Example]) -> Batch:
        """Examples differ in size, so each keeps its own tensors, under its place in the batch."""
        return {
            f"{place}.{key}": torch.from_numpy(values).to(self.device)
            for place, example in enumerate(examples)
            for key, values in example.items()
        }

    def _examples(self, batch: Batch) -> list[Batch]:
        count = len(batch) // len(self.checks)
        return [{key: batch[f"{place}.{key}"] for key in self.checks} for place in range(count)]

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        each = [self._losses(example) for example in self._examples(batch)]
        return {"segmenter": {name: torch.stack([terms[name] for terms in each]).mean() for name in each[0]}}

    def _losses(self, views: Batch) -> Terms:
        planes, keypoints, garments, whole, _ = (out.float() for out in self.segmenter(views["view"]))
        logits, truth = planes[:, :-1].contiguous().log_softmax(1), views["layers"].long()
        made, true = logits[:, Layer.UPPER :].exp(), _clothes(truth)
        # Pixels alone would let a coat outweigh the shirt under it.
        overlap = 2 * (made * true).sum((2, 3)) / ((made + true).sum((2, 3)) + 1)
        in_view = true.mean((2, 3)) > 0.01
        pooled = _pooled(garments, true)
        kinds = pooled[..., :IN_VIEW] + self.excess.to(self.device)[views["scene"], None]
        scene, turns, outside = whole.split(WHOLE, 1)
        places = torch.cat([keypoints.flatten(2), outside[..., None]], 2).log_softmax(2)
        binary = functional.binary_cross_entropy_with_logits
        return {
            "layers": functional.nll_loss(logits, truth),
            "overlap": 0.5 * _mean(1 - overlap, in_view),
            "arms": _mean(
                binary(planes[:, -1], (views["arms"] == 1).float(), reduction="none"),
                views["arms"] != UNKNOWN,
            ),
            "keypoints": -0.12 * (places * _heatmaps(views)).sum(2).mean(),
            "kind": 0.35 * _mean(-(kinds.log_softmax(2) * views["kinds"]).sum(2), in_view),
            "visible": 0.3
            * _mean(
                binary(pooled[..., IN_VIEW], views["visible"].clamp(0, 1), reduction="none"),
                views["visible"] > 0,
            ),
            "waistband": 0.15
            * _mean(
                binary(_waistband(garments, views), views["shows"].clamp(0.05, 0.95), reduction="none"),
                views["shows"] >= 0,
            ),
            "scene": 0.1 * functional.cross_entropy(scene, views["scene"], label_smoothing=0.01),
            "turns": 0.25
            * _mean(
                functional.cross_entropy(turns, views["turns"], reduction="none"),
                views["scene"] != Scene.NOTHING,
            ),
        }

    def _checked(self) -> tuple[Batch, list[Tensor]]:
        (views,) = self._examples(self.collate([self.checks]))
        outputs = zip(*map(self.segmenter, views["view"].split(8)), strict=True)
        return views, [torch.cat(out).float() for out in outputs]

    def validate(self) -> dict[str, float]:
        views, (planes, keypoints, garments, whole, _) = self._checked()
        made, true = _clothes(planes[:, :-1].argmax(1)), _clothes(views["layers"])
        ious = (made * true).sum((2, 3)) / torch.maximum(made, true).sum((2, 3)).clamp_min(1)
        in_view, heat = true.mean((2, 3)) > 0.02, _heatmaps(views)
        of_category = torch.tensor([[float(kind.category == name) for name in CATEGORIES] for kind in KINDS])
        found, given = (
            p.cpu() @ of_category for p in (_pooled(garments, true)[..., :IN_VIEW].softmax(2), views["kinds"])
        )
        hits = heat.gather(2, keypoints.flatten(2).argmax(2, keepdim=True))[..., 0] > 0.3 * heat.amax(2)
        return {
            "iou": _mean(ious, in_view).item(),
            "category": _mean(found.argmax(2) == given.argmax(2), in_view.cpu()).item(),
            "keypoints": _mean(hits, views["keypoints"][..., 2] > 0.5).item(),
            "waistband": _mean(
                (_waistband(garments, views) > 0) == views["shows"], views["shows"] >= 0
            ).item(),
            "scene": (whole[:, : len(Scene)].argmax(1) == views["scene"]).float().mean().item(),
        }

    def sheet(self) -> np.ndarray:
        shown = {key: values[:: len(values) // 16 + 1] for key, values in self.checks.items()}
        found = self.segmenter(torch.tensor(shown["view"], device=self.device))[0][:, :-1].argmax(1).cpu()
        rows = [shown["view"], *(_PALETTE.astype(np.uint8)[layers] for layers in (found, shown["layers"]))]
        return contact_sheet([list(row) for row in rows], (104, 192))

    def export(self) -> Export:
        public = [sources.OF_SET[name] for name in self.shares if name in sources.OF_SET]
        data = (
            *([sources.OWN_PHOTOS] if self.recipe.own_photos else [*public, sources.LABELLERS]),
            sources.DINO,
        )
        conventions = {
            "view": f"RGB, 8-bit, channels last; each side a multiple of {CELL_PX}",
            "outputs": OUTPUTS,
        }
        planes = {name: {0: "views", 2: f"{name} rows", 3: f"{name} columns"} for name in OUTPUTS}
        return Export(
            self.segmenter,
            {"view": torch.tensor(self.checks["view"][:1])},
            OUTPUTS,
            Card("segment", conventions, data=data),
            dynamic={**planes, "view": {0: "views", 1: "rows", 2: "columns"}, "whole": {0: "views"}},
            rewrite=with_integer_products,
            # The file also rounds what goes into each product, to eight bits.
            tolerance=0.2,
        )


def _excess(weighted: list[tuple[Labelled, float]]) -> np.ndarray:
    """The logarithm of how much commoner each kind is in those pictures than in a shop, up to a constant.

    Added to the logits in training, it keeps the set's own mix from being learned (Menon et al., ICLR 2021).
    """
    counts = sum((weight * kind for entry, weight in weighted for kind in entry.kinds.values()), 1e-6 * STOCK)
    # Other garments are laid on the wearers, so no kind is quite as rare as the labels make it.
    return np.log((counts / counts.sum() + 0.012) / STOCK).astype(np.float32)


def _odds(entries: list[Labelled]) -> np.ndarray:
    """The probability of drawing each picture, which is higher for a rare kind of outermost garment."""
    rarity = np.exp(-0.6 * _excess([(entry, 1) for entry in entries]))
    odds = np.array(
        [entry.kinds[min(entry.kinds)] @ rarity if entry.kinds else rarity.mean() for entry in entries], float
    )
    return odds / odds.sum() if entries else odds


def _stacked(views: list[View]) -> Example:
    return stacked([_arrays(view) for view in views])


def _arrays(view: View) -> Example:
    areas, whole = (
        np.bincount(view.layers.ravel(), minlength=len(Layer))[list(CLOTHES)],
        view.whole_areas[list(CLOTHES)],
    )
    band = top_band(view.layers[::2, ::2] == Layer.LOWER)
    # Where the photo ends at the waist, nothing says whether a top hung over it.
    labelled = (
        view.waistband_shows is not None
        and band.any()
        and view.on_photo[::2, ::2][np.roll(band, -3, 0)].all()
        and not band[:3].any()
    )
    return {
        "view": view.picture,
        "band": band,
        "shows": np.array(view.waistband_shows if labelled else -1, np.float32),
        "layers": view.layers[::2, ::2],
        "arms": view.arms[::2, ::2],
        "keypoints": view.keypoints.astype(np.float32),
        "kinds": np.array([view.kinds.get(layer, np.zeros(len(KINDS))) for layer in CLOTHES], np.float32),
        "visible": np.where(whole > 0, areas / whole.clip(1), 0).astype(np.float32) * (areas > 100),
        "scene": np.array(view.scene if areas.any() else Scene.NOTHING, np.int64),
        "turns": np.array(view.quarter_turns, np.int64),
    }


def _clothes(layers: Tensor) -> Tensor:
    return torch.stack([layers == layer for layer in CLOTHES], 1).float()


def _pooled(garments: Tensor, masks: Tensor) -> Tensor:
    """Each garment's mean of the logits under its mask: views x garments x logits."""
    weights = functional.adaptive_avg_pool2d(masks, (garments.shape[2], garments.shape[3])).flatten(2)
    return (weights @ garments.flatten(2).mT).float() / weights.sum(2, keepdim=True).clamp_min(1e-3)


def _waistband(garments: Tensor, views: Batch) -> Tensor:
    return _pooled(garments[:, WAISTBAND, None], views["band"][:, None].float())[:, 0, 0]


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp_min(1)


def _heatmaps(views: Batch) -> Tensor:
    """Each keypoint's share of each cell and of the outside, which sum to the keypoint's weight."""
    keypoints, size = views["keypoints"], views["view"].shape[2:0:-1]
    across, down = (
        torch.arange(_KEYPOINT_CELL_PX / 2, side, _KEYPOINT_CELL_PX, device=keypoints.device) for side in size
    )
    x, y, seen = keypoints[..., None].unbind(2)
    squared = (down - y - 0.5)[..., None] ** 2 + (across - x - 0.5)[..., None, :] ** 2
    cells = (-squared.flatten(2) / (2 * (0.7 * _KEYPOINT_CELL_PX) ** 2)).softmax(2)
    inside = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
    return torch.cat([cells * inside, ~inside], 2) * torch.where(seen > 0, 0.3 + 0.7 * seen, 0)


RECIPE = SegmenterRecipe(
    steps=500,
    optimizer=Adam(learning_rate=1.2e-3, beta2=0.99, weight_decay=0.05),
    schedule=Cosine(),
    clip_norm=2,
    validate_every=500,
    keep="latest",
    storage="int8",
)
