"""The `describe` recipe: learn to place a worn garment nearest to its own catalogue picture."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor
from torch.nn import functional

from muslin.errors import MuslinError, UsageError
from muslin.files import PICTURE_SUFFIXES, find_inputs
from muslin.garment.describe import SWATCH, page_swatch, swatches
from muslin.garment.flatten import SIZE, look_at
from muslin.garment.outfit import chosen_garment
from muslin.model import Card, Model, load_model
from muslin.pairs import Pair
from muslin.pictures import encode_picture, read_native, read_rgb
from muslin.pictures.sheet import contact_sheet
from muslin.training.export import Export
from muslin.training.garment import backbone, sources
from muslin.training.garment.describer import COLOURS, Describer, colour_space
from muslin.training.garment.prepared import prepared
from muslin.training.garment.scenes import random_hues, recoloured
from muslin.training.optimizers import Adam, Cosine
from muslin.training.pictures import fingerprint, split_pairs
from muslin.training.recipe import Recipe
from muslin.training.task import Batch, Example, Task, Terms

Views = list[bytes]
"""One garment's swatches as PNG files: what a catalogue shows, then what queries show."""

_TEMPERATURE = 0.05
_LOOKALIKES = 40


@dataclass(frozen=True, kw_only=True)
class DescribeRecipe(Recipe):
    flattener: str = ""
    """A flatten model in place of the shipped one."""
    others: str = ""
    """A folder of garments with no partner, for the kinds that the pairs lack. Each is paired with itself."""
    others_share: float = 0.15
    group: int = 8
    """Garments of like colour in one example, so that colour alone cannot tell them apart."""
    credit: sources.Credit = "own"

    def build(self, data: Path) -> Task:
        return DescribeTask(self, data)


class DescribeTask(Task):
    score = "reciprocal_rank"
    higher_is_better = True
    sifts = True

    def __init__(self, recipe: DescribeRecipe, data: Path) -> None:
        self.recipe, self.flattener = recipe, load_model(recipe.flattener or None, "flatten", ("flatten",))
        others = find_inputs([Path(recipe.others)], PICTURE_SUFFIXES) if recipe.others else []
        alone = [Pair(item.relative.as_posix(), item.path, item.path) for item in others]
        training, validation = split_pairs(data)
        self.paired, self.held_out, self.alone = (
            [views for _, views in prepared("swatches", pairs, self.flattener, _views)]
            for pairs in (training, validation, alone)
        )
        if len(self.paired) < recipe.group or not self.held_out:
            raise UsageError(
                f"{data}: too few pairs show a garment both worn and flat. Give at least {recipe.group + 1}."
            )
        self.examples, self.fingerprint = len(self.paired), fingerprint(training)
        self.describer = Describer()
        self.networks = {"describer": self.describer}
        self.lookalikes = [_lookalikes(garments) for garments in (self.paired, self.alone)]
        if not recipe.start:
            self.describer.backbone.load_imagenet()
            self.describer.palette.data = _palette(self.paired + self.alone)

    def example(self, index: int, rng: np.random.Generator) -> Example:
        single = len(self.alone) >= self.recipe.group and rng.random() < self.recipe.others_share
        garments, near = (self.alone if single else self.paired), self.lookalikes[single]
        chosen = rng.choice(near[index % len(near)], self.recipe.group, replace=False)
        hues = random_hues(rng) if rng.random() < 0.5 else np.eye(3, 4)
        shown = []
        for views in (garments[i] for i in chosen):
            pair = read_native(views[0]), read_native(views[rng.integers(1, len(views))])
            step = rng.choice([-1, 1])
            shown.append(
                [
                    _disturbed(view[:, ::step], hues, rng, much)
                    for view, much in zip(pair, (0.5, 1 + single), strict=True)
                ]
            )
        return {"swatches": np.array(shown), "garment": chosen + single * len(self.paired)}

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        catalogue, query = self.describer(batch["swatches"].flatten(0, 2)).unflatten(0, (-1, 2)).unbind(1)
        names = batch["garment"].flatten()
        truth = torch.arange(len(names), device=self.device)
        twice = (names[:, None] == names) & (truth[:, None] != truth)
        with torch.autocast(self.device.type, enabled=False):
            logits = (query @ catalogue.T / _TEMPERATURE).masked_fill(twice, -1e4)
        return {
            "describer": {
                "finding": functional.cross_entropy(logits, truth) + functional.cross_entropy(logits.T, truth)
            }
        }

    def _described(self, files: list[bytes]) -> Tensor:
        chunks = (files[start : start + 32] for start in range(0, len(files), 32))
        return torch.cat(
            [
                self.describer(torch.tensor(np.stack([*map(read_native, c)]), device=self.device))
                for c in chunks
            ]
        )

    def _likeness(self) -> dict[str, Tensor]:
        """Each held-out query against a catalogue that begins with their own pictures."""
        catalogue = self._described([views[0] for views in (self.held_out + self.paired)[:1320]])
        flat, worn = (self._described([views[i] for views in self.held_out]) for i in (1, -1))
        with torch.autocast(self.device.type, enabled=False):
            return {"": (flat + worn) @ catalogue.T, "_flat": flat @ catalogue.T, "_worn": worn @ catalogue.T}

    def validate(self) -> dict[str, float]:
        scores = {}
        for name, likeness in self._likeness().items():
            ranks = (likeness >= likeness.diagonal()[:, None]).sum(1)
            scores[f"reciprocal_rank{name}"] = (1 / ranks).mean().item()
            if not name:
                scores |= {f"top_{k}": (ranks <= k).float().mean().item() for k in (1, 5)}
        return scores

    def sheet(self) -> np.ndarray:
        rows = [[read_native(views[i]) for views in self.held_out[:12]] for i in (-1, 1, 0)]
        return contact_sheet(rows, SWATCH)

    def export(self) -> Export:
        data = (*self.flattener.card.data, *sources.OF_PAIRS[self.recipe.credit], backbone.SOURCE)
        conventions = {
            "size": SWATCH,
            "input": "8-bit RGB and coverage, channels last",
            "output": "a unit vector",
        }
        swatch = torch.tensor(read_native(self.held_out[0][0]))[None]
        card = Card("describe", conventions, data=tuple(dict.fromkeys(data)))
        return Export(
            self.describer,
            {"swatch": swatch},
            ("descriptor",),
            card,
            {n: {0: "swatches"} for n in ("swatch", "descriptor")},
        )


def _views(pairs: list[Pair], model: Model) -> list[Views | None]:
    return [_views_of(model, pair) for pair in pairs]


def _views_of(model: Model, pair: Pair) -> Views | None:
    try:
        photo, flat = pair.read(read_rgb)
        queries = _of_main_garment(photo, model)
        if pair.source == pair.target and not pair.side_by_side:
            return [encode_picture(view) for view in (queries[0], queries[-1])]
        page = page_swatch(flat)
        shown = _of_main_garment(flat, model)[0] if page is None else page
    except MuslinError:
        return None
    return [encode_picture(view) for view in (shown, *queries)]


def _of_main_garment(picture: np.ndarray, model: Model) -> list[np.ndarray]:
    pixels, parsed, _ = look_at(picture, SIZE, model)
    return swatches(pixels, parsed, chosen_garment(parsed, None), model)


def _cloth_colours(views: Views) -> np.ndarray:
    swatch = read_native(views[0])[::6, ::6]
    return swatch[swatch[..., 3] >= swatch[..., 3].max()][:, :3].astype(np.float32)


def _lookalikes(garments: list[Views]) -> np.ndarray:
    """For each garment, those nearest to it in colour and contrast."""
    looks = [
        np.append(pixels.mean(axis=0), 2 * pixels.std(axis=0).mean())
        for pixels in map(_cloth_colours, garments)
    ]
    points = torch.tensor(np.reshape(looks, (-1, 4)))
    count = min(_LOOKALIKES, len(points))
    return torch.cat(
        [torch.cdist(chunk, points).topk(count, largest=False).indices for chunk in points.split(1024)]
    ).numpy()


def _palette(garments: list[Views]) -> Tensor:
    """Centres for the histogram, from the garments' own colours in every hue."""
    rng = np.random.default_rng(0)
    pixels = [rng.choice(_cloth_colours(garments[i]), 8) for i in rng.integers(len(garments), size=2000)]
    turned = np.vstack(
        [recoloured(some[None], random_hues(rng))[0] if i % 2 else some for i, some in enumerate(pixels)]
    )
    points = colour_space(torch.tensor(turned).clamp(0, 255)).numpy()
    return torch.tensor(kmeans2(points, COLOURS, minit="++", seed=0)[0])


def _disturbed(swatch: np.ndarray, hues: np.ndarray, rng: np.random.Generator, much: float) -> np.ndarray:
    corners = np.array([(0, 0), (SWATCH[0], 0), SWATCH, (0, SWATCH[1])], np.float32)
    warp = cv2.getPerspectiveTransform(corners, corners + rng.normal(0, 4 * much, (4, 2)).astype(np.float32))
    moved = cv2.warpPerspective(np.ascontiguousarray(swatch), warp, SWATCH)
    light = rng.normal(1, 0.025 * much) * rng.normal(1, 0.006 * much, (3, 1))
    moved[..., :3] = recoloured(np.ascontiguousarray(moved[..., :3]), hues * light)
    return moved


RECIPE = DescribeRecipe(
    steps=700,
    batch_size=3,
    optimizer=Adam(learning_rate=6e-4, weight_decay=0.02),
    schedule=Cosine(),
    average=0.99,
    validate_every=175,
    keep="latest",
    storage="float16",
)
