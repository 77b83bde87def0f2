"""The `flatten-synthetic` recipe: teach the landmark regressor and the shading network with no real pairs."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from torch.nn import functional

from muslin.errors import UsageError
from muslin.garment.kinds import KINDS
from muslin.garment.segment.classes import Scene
from muslin.garment.segment.window import Window
from muslin.garment.warp import template
from muslin.garment.warp.masks import MARGIN, SIDE_PX, Region, regressor_input
from muslin.pictures.sheet import contact_sheet
from muslin.training.export import Export
from muslin.training.garment import sources
from muslin.training.garment.labels import read_labels, split_labels
from muslin.training.garment.networks import Flattener
from muslin.training.garment.synthetic.body import Random, standing_bones
from muslin.training.garment.synthetic.creases import creased, real_shadings
from muslin.training.garment.synthetic.dressing import CANVAS_PX, Dressed, dress
from muslin.training.garment.synthetic.patterns import LOWER_STYLES, random_kind
from muslin.training.optimizers import Adam, Cosine
from muslin.training.recipe import Recipe
from muslin.training.task import Batch, Example, Task, Terms, stacked

_CHECKS = 192
_DOUBT = 0.3


@dataclass(frozen=True, kw_only=True)
class SyntheticRecipe(Recipe):
    outlines: int = 24
    """The landmark regressor's samples in each example; 0 leaves it as it is."""
    shadings: int = 2
    """The shading network's samples in each example; 0 leaves it as it is."""
    wearers: int = 40_000
    """Dressed figures. Each is drawn once, and framed anew each time that it is used."""

    def build(self, data: Path) -> Task:
        return SyntheticTask(self, data)


class SyntheticTask(Task):
    score = "error"

    def __init__(self, recipe: SyntheticRecipe, labels: Path) -> None:
        entries = read_labels(labels)
        worn = [entry for entry in entries if entry.scene is Scene.WORN]
        self.poses = [bones for entry in worn if (bones := standing_bones(entry.keypoints)) is not None]
        if not self.poses or not (recipe.outlines or recipe.shadings):
            raise UsageError(
                f"{labels}: it needs a standing person's keypoints, and outlines or shadings above 0."
            )
        self.flats, held_out = split_labels([entry for entry in entries if entry.scene is Scene.FLAT], 25)
        self.real_shadings = real_shadings(worn)
        self.recipe, self.model, self.examples = recipe, Flattener(), recipe.wearers
        self.credited = tuple(dict.fromkeys(sources.OF_SET.get(e.set, sources.OWN_PHOTOS) for e in entries))
        self.networks = {"landmarks": self.model.landmarks, "shading": self.model.shading}
        self._wearer = cache(self._dressed)
        rng = np.random.default_rng(recipe.seed)
        self.checks = stacked([self._outline(recipe.wearers + number, rng) for number in range(_CHECKS)])
        self.checks |= stacked([creased(entry, self.real_shadings, rng) for entry in held_out])

    def _dressed(self, number: int) -> tuple[int, Dressed]:
        rng = np.random.default_rng([self.recipe.seed, number])
        kind = random_kind(rng)
        return kind, dress(KINDS[kind], self.poses, rng)

    def _outline(self, number: int, rng: Random) -> Example:
        return _framed(*self._wearer(number), rng)

    def example(self, index: int, rng: Random) -> Example:
        wearers = rng.integers(self.recipe.wearers, size=self.recipe.outlines)
        flats = rng.integers(len(self.flats), size=self.recipe.shadings)
        outlines = [self._outline(int(number), rng) for number in wearers]
        return stacked(outlines) | stacked([creased(self.flats[i], self.real_shadings, rng) for i in flats])

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        batch = {key: values.flatten(0, 1) for key, values in batch.items()}
        return {
            "landmarks": self._landmark_errors(batch) if "masks" in batch else {},
            "shading": self._shading_errors(batch) if "draft" in batch else {},
        }

    def _landmark_errors(self, batch: Batch) -> Terms:
        """In the masks' pixels. Neighbours' errors are compared too, which keeps an outline smooth."""
        worn, flat, sleeved = self.model.landmarks(batch["masks"], batch["kind"])
        used = batch["used"][..., None]
        joined = used[:, 1:] * used[:, :-1]
        worn_error, flat_error = worn - batch["worn"], flat - batch["flat"]
        return {
            "worn": (worn_error.abs().mean(1) * used).sum() / used.sum() / 2,
            "worn_steps": (worn_error.diff(dim=2).abs().mean(1) * joined).sum() / joined.sum() / 4,
            "flat": (flat_error.abs() * used).sum() / used.sum() / 2,
            "flat_steps": (flat_error.diff(dim=1).abs() * joined).sum() / joined.sum() / 2,
            "sleeved": functional.binary_cross_entropy_with_logits(sleeved[:, 0], batch["sleeved"]),
        }

    def _shading_errors(self, batch: Batch) -> Terms:
        cloth = batch["draft"][:, None, ..., 3] / 255
        error = (self.model.shading(batch["draft"]) / batch["gain"][:, None]).log() * cloth
        steps = sum(error.diff(dim=axis).abs().mean() for axis in (2, 3))
        return {"gain": error.abs().mean() / cloth.mean(), "gain_steps": steps / cloth.mean()}

    def _checked(self) -> Batch:
        return {key: values[0] for key, values in self.collate([self.checks]).items()}

    def validate(self) -> dict[str, float]:
        batch = self._checked()
        scores = {
            name: error.item()
            for name, error in (self._landmark_errors(batch) | self._shading_errors(batch)).items()
        }
        scores["gain_left_alone"] = batch["gain"].log().abs()[batch["draft"][..., 3] > 0].mean().item()
        return {"error": scores["worn"] + scores["flat"] + 10 * scores["gain"], **scores}

    def sheet(self) -> np.ndarray:
        batch = {key: values[:8] for key, values in self._checked().items()}
        masks = np.ascontiguousarray(batch["masks"][..., :3].cpu().numpy())
        found = self.model.landmarks(batch["masks"], batch["kind"])[0].cpu().numpy()
        for picture, worn, used in zip(masks, found, batch["used"].cpu().numpy(), strict=True):
            x, y = worn[:, used > 0].round().astype(int).clip(0, SIDE_PX - 1).T
            picture[y, x] = 255
        drafts = batch["draft"][..., :3]
        evened = (drafts * self.model.shading(batch["draft"]).movedim(1, -1)).clamp(0, 255).byte()
        return contact_sheet(
            [list(masks), list(drafts.cpu().numpy()), list(evened.cpu().numpy())], (192, 256)
        )

    def export(self) -> Export:
        return self.model.export((*self.credited, sources.LABELLERS))


def _framed(kind: int, dressed: Dressed, rng: Random) -> Example:
    """The figure as flatten would see it.

    Leaning, foreshortened, perhaps mirrored, cut off by the photo, and roughly named.
    """
    regions, pattern, lower = dressed.regions, dressed.pattern, KINDS[kind].name in LOWER_STYLES
    mirror = int(rng.choice([-1, 1]))
    lean = cv2.getRotationMatrix2D((CANVAS_PX / 2,) * 2, rng.normal(0, 4.5), 1)
    # A photo's proportions are unsure, so the regressor should lean towards the usual ones of the kind.
    across = mirror * np.exp(rng.normal(0, 0.075))
    lean[0] = lean[0] * across + (0, 0, CANVAS_PX / 2 * (1 - across))
    box = np.array(
        cv2.boundingRect(cv2.warpAffine((regions == Region.GARMENT).view(np.uint8), lean, regions.shape))
    )
    # The photo's edges, as distances inside the garment's box.
    cuts = box[[2, 3, 2, 3]] * np.where(
        rng.random(4) < (0.1, 0.1, 0.1, 0.25), rng.uniform(-0.1, (0.1, 0.07, 0.1, 0.25)), -1
    )
    edges = np.array([box[:2] + cuts[:2], box[:2] + box[2:] - cuts[2:]])
    seen = np.array([np.maximum(edges[0], box[:2]), np.minimum(edges[1], box[:2] + box[2:])])
    in_view = (*seen[0] + rng.normal(0, 1.5, 2), *np.maximum(seen[1] - seen[0], 30))
    window = Window.around(in_view, (SIDE_PX, SIDE_PX), MARGIN * rng.uniform(0.95, 1.05))
    matrix = np.column_stack([lean[:, :2] / window.scale, window.to_view(lean[:, 2])])
    turned = cv2.warpAffine(
        regions, matrix, window.size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )
    (left, top), (right, bottom) = window.to_view(edges).round().astype(int).clip(0)
    regions = np.full_like(turned, Region.OFF_PHOTO)
    regions[top:bottom, left:right] = turned[top:bottom, left:right]
    keypoints = (
        dressed.keypoints.reshape(-1, 2, 2)[:, ::mirror].reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
    )
    outside = ((keypoints < (left, top)) | (keypoints > (right, bottom))).any(axis=1)
    keypoints[outside | (rng.random(len(keypoints)) < 0.04)] = np.nan

    used = np.isin(np.arange(template.LANDMARKS), template.LOWER if lower else template.UPPER)
    flat = (pattern.flat - (0, pattern.flat[used, 1].mean())) / window.scale
    used[template.SLEEVE_ONLY] &= pattern.sleeved
    alike = [KINDS[kind].is_cut_like(other) for other in KINDS]
    weights = rng.gamma(0.08, 0.6, len(KINDS)) * alike + np.eye(len(KINDS))[kind] * rng.uniform(0.1, 2)
    # A probability that is usually sure, and is right as often as it says.
    covered = rng.beta(_DOUBT + dressed.covered, _DOUBT + 1 - dressed.covered)
    return {
        "masks": regressor_input(regions, keypoints, lower, covered),
        "kind": (weights / weights.sum()).astype(np.float32),
        "worn": (pattern.worn[::mirror] @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32),
        "flat": flat.astype(np.float32),
        "used": used.astype(np.float32),
        "sleeved": np.array(pattern.sleeved, np.float32),
    }


RECIPE = SyntheticRecipe(
    steps=7000,
    optimizer=Adam(learning_rate=1.3e-3, beta2=0.99, weight_decay=0.03),
    schedule=Cosine(),
    clip_norm=5,
    validate_every=1000,
    keep="latest",
    storage="float16",
)
