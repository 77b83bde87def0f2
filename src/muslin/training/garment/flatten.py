"""The `flatten` recipe: fine-tune the flat outline and the shading to a catalogue, from its own pairs."""

import logging
import pickle
import zlib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.errors import MuslinError, UsageError
from muslin.garment.catalogue import catalogue_mask, page_colour
from muslin.garment.migration import is_version_1
from muslin.garment.networks import DRAFT, run_network
from muslin.garment.segment import find_garments
from muslin.garment.segment.close_up import close_up
from muslin.garment.texture.render import draft
from muslin.garment.warp import template
from muslin.garment.warp.landmarks import find_landmarks, regressor_inputs
from muslin.garment.warp.panels import cut_pattern
from muslin.model import Model, load_model
from muslin.pairs import Pair
from muslin.pictures import fit_within, read_rgb, resize
from muslin.pictures.sheet import contact_sheet
from muslin.training.export import Export, load_weights
from muslin.training.garment import sources
from muslin.training.garment.networks import Flattener
from muslin.training.garment.prepared import prepared
from muslin.training.optimizers import Adam, Cosine
from muslin.training.pictures import fingerprint, split_pairs
from muslin.training.recipe import Recipe, starting_file
from muslin.training.run import RunFolder
from muslin.training.task import Batch, Example, Task, Terms

log = logging.getLogger("muslin.training")

_MOST_VALIDATED = 48
_CONTOUR_POINTS = 160
# These runs may lie hidden within the outline, where a sleeve touches the trunk or one leg the other.
_MAY_HIDE = (
    template.ARMHOLE,
    template.SIDE,
    template.UNDERARM,
    template.INSEAM,
    template.CUFF,
    template.HEMLINE,
)
_RUNS = (*template.TRUNK[:-1], *template.SLEEVE[:-1], *template.LEG[:-1])
_EDGES = [
    (a, b, run in _MAY_HIDE, share)
    for run in _RUNS
    for a, b in pairwise(run)
    for share in (0, 0.25, 0.5, 0.75)
]
_EYE = np.eye(template.LANDMARKS, dtype=np.float32)
_SAMPLES = torch.tensor(np.array([_EYE[a] * (1 - share) + _EYE[b] * share for a, b, _, share in _EDGES]))
_ALWAYS_SHOWN = torch.tensor([not may_hide for _, _, may_hide, _ in _EDGES])
# In garment heights: landmarks this near to each other move together.
_NEIGHBOURHOOD = 0.12
# A print never lies in quite the same place in both pictures, so they are compared in blocks this wide.
_BLOCK_PX = 16


@dataclass(frozen=True, kw_only=True)
class FlattenRecipe(Recipe):
    outline: bool = True
    """Whether to learn how the catalogue lays its garments out."""
    shading: bool = True
    """Whether to learn its light."""
    credit: sources.Credit = "own"
    """What the card says of the pairs."""

    def build(self, data: Path) -> Task:
        return FlattenTask(self, data)

    def migrate(self, folder: RunFolder) -> None:
        if "stances" in folder.load(folder.latest)["identity"]:
            kept = folder.set_aside("version-1")
            log.info(f"this run of version 1 is kept whole in {kept}. Today's networks now learn its pairs")


class FlattenTask(Task):
    score = "error"

    def __init__(self, recipe: FlattenRecipe, data: Path) -> None:
        if not recipe.start or not (recipe.outline or recipe.shading):
            raise UsageError("flatten needs a model to start from, and outline or shading set to true.")
        self.recipe, self.model = recipe, Flattener()
        self.start = load_model(starting_file(recipe.start), tasks=("flatten",))
        if is_version_1(self.start):
            log.info(f"{recipe.start} has version 1's networks, so the run starts from the shipped ones")
            self.start = load_model(None, "flatten")
        load_weights(self.model, self.start.path)
        splits = split_pairs(data)
        self.samples, held_out = (
            [sample for _, sample in prepared("drafts", pairs, self.start, _samples)] for pairs in splits
        )
        if not self.samples:
            raise UsageError(
                f"{data}: no pair shows a worn garment beside the same one on a plain page. Check the pairs."
            )
        self.checks = [_unpacked(sample) for sample in (held_out or self.samples)[:_MOST_VALIDATED]]
        self.examples, self.fingerprint = len(self.samples), fingerprint(splits[0])
        # Only the regressor's last layer learns, so a garment that the pairs lack is cut as before.
        self.model.landmarks.requires_grad_(False).lay_flat[-1].requires_grad_(True)
        self.networks: dict[str, nn.Module] = {
            "outline": self.model.landmarks.lay_flat[-1],
            "shading": self.model.shading,
        }
        self.frozen = {"landmarks": self.model.landmarks}

    def data_identity(self, data: Path) -> dict[str, str]:
        return {"offered_data": self.fingerprint}

    def start_from(self, path: Path) -> None:
        """The starting weights are loaded already, since the frozen ones are needed on resuming too."""

    def example(self, index: int, rng: np.random.Generator) -> Example:
        return _unpacked(self.samples[index])

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        return {
            "outline": self._outline_errors(batch) if self.recipe.outline else {},
            "shading": self._shading_errors(batch) if self.recipe.shading else {},
        }

    def _outline_errors(self, batch: Batch) -> Terms:
        """The chamfer distance between the two outlines, and the unevenness of the landmarks' moves."""
        used = batch["used"]
        flat = self.model.landmarks(batch["masks"], batch["kind"])[1]
        with torch.autocast(self.device.type, enabled=False):
            made, before = _in_heights(flat, used), _in_heights(batch["flat"], used)
            samples = _SAMPLES.to(self.device)
            points, drawn = samples @ made, (~used).float() @ samples.T == 0
            distances = torch.cdist(points, batch["contour"]) + 10 * ~drawn[..., None]
            # The target's mask spans x from -1 to 1 and y from 0 to 1.
            places = (points.detach() * points.new_tensor((1, 2)) - points.new_tensor((0, 1)))[:, None]
            inside = (
                functional.grid_sample(batch["mask"][:, None].float(), places, align_corners=False)[:, 0, 0]
                > 0.5
            )
            pulled = drawn & (_ALWAYS_SHOWN.to(self.device) | ~inside)
            near = (-((torch.cdist(before, before) / _NEIGHBOURHOOD) ** 2) - 1e4 * ~used[:, None]).softmax(2)
            moves = made - before
            return {
                "chamfer": distances.amin(1).mean() + distances.amin(2)[pulled].mean(),
                "evenness": 1.5 * (moves - near @ moves).abs()[used].mean(),
            }

    def _shading_errors(self, batch: Batch) -> Terms:
        gain = self.model.shading(batch["draft"])
        made, target = (batch[name].movedim(-1, 1) / 255 for name in ("draft", "target"))
        both = made[:, 3:] * target[:, 3:]
        error = functional.avg_pool2d((made[:, :3] * gain - target[:, :3]) * both, _BLOCK_PX)
        change = (gain.mean(1).log() - batch["gain"].float().log()) * made[:, 3]
        return {
            "colour": error.abs().mean() / both.mean(),
            "detail": 3 * (change.diff(dim=1).abs().mean() + change.diff(dim=2).abs().mean()),
        }

    def validate(self) -> dict[str, float]:
        batch = self.collate(self.checks)
        scores = {
            name: error.item()
            for name, error in (self._outline_errors(batch) | self._shading_errors(batch)).items()
        }
        return {"error": scores["chamfer"] + scores["colour"], **scores}

    def sheet(self) -> np.ndarray:
        batch = self.collate(self.checks[:10])
        made = batch["draft"].clone()
        made[..., :3] = (made[..., :3] * self.model.shading(batch["draft"]).movedim(1, -1)).clamp(0, 255)
        return contact_sheet(
            [list(pages.cpu().numpy()) for pages in (batch["draft"], made, batch["target"])], DRAFT, ()
        )

    def export(self) -> Export:
        return self.model.export(
            tuple(dict.fromkeys((*self.start.card.data, sources.OF_PAIRS[self.recipe.credit])))
        )


def _in_heights(flat: Tensor, used: Tensor) -> Tensor:
    """Flat landmarks in units of the garment's height, with y = 0 at its top."""
    top = flat[..., 1].masked_fill(~used, torch.inf).amin(1)
    bottom = flat[..., 1].masked_fill(~used, -torch.inf).amax(1)
    return (flat - torch.stack([0 * top, top], 1)[:, None]) / (bottom - top)[:, None, None]


def _unpacked(sample: bytes) -> Example:
    return pickle.loads(zlib.decompress(sample))


def _samples(pairs: list[Pair], model: Model) -> list[bytes | None]:
    """Compressed, so that a large catalogue fits in memory."""
    samples = (_sample(pair, model) for pair in pairs)
    return [None if sample is None else zlib.compress(pickle.dumps(sample), 1) for sample in samples]


def _sample(pair: Pair, model: Model) -> Example | None:
    try:
        photo, flat = pair.read(read_rgb)
    except MuslinError:
        return None
    flat = fit_within(flat, (512, 512))
    page = page_colour(flat)
    if page is None or (mask := catalogue_mask(flat, page).view(np.uint8)).mean() < 0.05:
        return None
    found = [garment for garment in find_garments(photo) if garment.worn and garment.mostly_in_view]
    # Of an outfit, the pair is about the garment that the catalogue's picture shows.
    if len(found) > 1 and (alone := find_garments(flat)):
        found = [garment for garment in found if garment.named.group == alone[0].named.group]
    if not found:
        return None
    garment, seen, marks = found[0], close_up(found[0]), find_landmarks(found[0], model)
    drafted = draft(
        cut_pattern(marks, seen, garment.named), garment.figure.photo, seen, garment.category == "jacket"
    )
    if drafted is None:
        return None
    left, top, width, height = cv2.boundingRect(mask)
    contour = np.vstack(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])[:, 0]
    contour = abs(
        contour[np.linspace(0, len(contour) - 1, _CONTOUR_POINTS).astype(int)] - (left + width / 2, top)
    )
    x, y, wide, high = cv2.boundingRect(drafted.alpha)
    target = np.zeros((*DRAFT[::-1], 4), np.uint8)
    target[y : y + high, x : x + wide] = resize(
        np.dstack([flat, 255 * mask])[top : top + height, left : left + width], (wide, high)
    )
    used = np.isin(
        np.arange(template.LANDMARKS), template.LOWER if garment.named.group == "bottom" else template.UPPER
    )
    used[template.SLEEVE_ONLY] &= marks.sleeved
    pictured = np.dstack([drafted.picture, drafted.alpha])
    return regressor_inputs(garment)[1] | {
        "flat": marks.flat.astype(np.float32),
        "used": used,
        "contour": (contour / height).astype(np.float32),
        "mask": resize(
            np.pad(mask, ((0, 0), (height, height)))[top : top + height, left + width // 2 :][
                :, : 2 * height
            ],
            (256, 128),
        ),
        "draft": pictured,
        "gain": run_network(model, draft=pictured)["gain"].mean(axis=0).astype(np.float16),
        "target": target,
    }


RECIPE = FlattenRecipe(
    start="flatten",
    steps=600,
    batch_size=8,
    optimizer=Adam(learning_rate=4e-4, beta2=0.99),
    schedule=Cosine(),
    validate_every=200,
    keep="latest",
    storage="float16",
)
