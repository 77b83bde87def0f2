"""The `flatten` recipe: teach the tailor and the finisher from pairs of a worn and a flat top."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from muslin.errors import UsageError
from muslin.garment.pattern import PAGE_SHARE
from muslin.garment.stages import STANCE, VIEW
from muslin.garment.stance import posed
from muslin.model import Card, load_model
from muslin.pictures.sheet import contact_sheet
from muslin.training.export import Export, load_weights, read_card
from muslin.training.garment import sources
from muslin.training.garment.lessons import TRUNK_POINTS, finisher_lesson, tailor_lesson
from muslin.training.garment.matches import match_pairs
from muslin.training.garment.networks import Flattener
from muslin.training.losses import Adversarial, Content, FeatureMatching, GanLosses, Loss, Perceptual
from muslin.training.networks.discriminators import PatchGan
from muslin.training.optimizers import Adam, Cosine, Optimizer
from muslin.training.pictures import fingerprint, split_pairs
from muslin.training.recipe import Recipe, starting_file
from muslin.training.task import Batch, Example, Task, Terms

_MOST_VALIDATED = 48


@dataclass(frozen=True, kw_only=True)
class FlattenRecipe(Recipe):
    parser: str = ""
    """A model file from the `parser` recipe, in place of the starting model's parser."""
    credit: sources.Credit = "own"
    """What the card says of the pairs."""
    stances: int = 3
    """The tailor's examples for each of the finisher's; 0 leaves the tailor as it is."""
    crop: int = 112
    """The side of the square on which the finisher is judged; 0 leaves the finisher as it is."""
    discriminator: PatchGan = PatchGan(width=32)  # noqa: RUF009 (it is frozen)
    losses: tuple[Loss, ...] = (
        Adversarial(weight=0.3, kind="least-squares"),
        FeatureMatching(weight=1, layers=(3, 1.5, 1.5, 1)),
        Content(weight=10),
        Perceptual(weight=1, layers=("relu1_2", "relu2_2", "relu3_3"), network="vgg16"),
    )

    def build(self, data: Path) -> Task:
        return FlattenTask(self, data)


class FlattenTask(Task):
    score = "error"
    sifts = True

    def __init__(self, recipe: FlattenRecipe, data: Path) -> None:
        if not (recipe.parser or recipe.start) or not (recipe.stances or recipe.crop):
            raise UsageError("flatten needs --from MODEL or --set parser=FILE, and stances or crop above 0.")
        self.recipe, self.model = recipe, Flattener()
        self.reader = load_model(recipe.parser or starting_file(recipe.start), tasks=("parse", "flatten"))
        self.inherited = (
            *self.reader.card.data,
            *(read_card(starting_file(recipe.start)).data if recipe.start else ()),
        )
        self._load_parser()
        splits = split_pairs(data)
        self.matches, self.held_out = (match_pairs(pairs, self.reader) for pairs in splits)
        if not self.matches:
            raise UsageError(
                f"{data}: no pair shows a worn top beside the same top on a plain page. Check the pairs."
            )
        self.held_out = (self.held_out or self.matches)[:_MOST_VALIDATED]
        self.examples, self.fingerprint = len(self.matches), fingerprint(splits[0])
        usual = np.mean([np.append(match.landmarks.T, match.posture) for match in self.matches], axis=0)
        self.model.tailor.usual.copy_(torch.tensor(usual) * (self.model.tailor.mirror > 0))
        self.networks: dict[str, nn.Module] = {"tailor": self.model.tailor, "finisher": self.model.finisher}
        if recipe.crop:
            self.gan = GanLosses(recipe.losses)
            self.networks["discriminator"], self.frozen = recipe.discriminator.build(3), {"losses": self.gan}
        self.checks = [tailor_lesson(match) | finisher_lesson(match) for match in self.held_out]

    def _load_parser(self) -> None:
        load_weights(
            self.model.parser, self.reader.path, "parser." if self.reader.card.task == "flatten" else ""
        )

    def start_from(self, path: Path) -> None:
        load_weights(self.model, path)
        self._load_parser()

    def optimizer(self, name: str, default: Optimizer) -> Optimizer:
        if name == "tailor":
            return Adam(learning_rate=1.5 * default.learning_rate, weight_decay=0.1)
        return default

    def example(self, index: int, rng: np.random.Generator) -> Example:
        example = finisher_lesson(self.matches[index], rng) if self.recipe.crop else {}
        lessons = [
            tailor_lesson(self.matches[i], rng) for i in rng.integers(self.examples, size=self.recipe.stances)
        ]
        return example | {key: np.stack([lesson[key] for lesson in lessons]) for key in (lessons or [{}])[0]}

    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        terms = {}
        if self.recipe.stances:
            terms["tailor"] = self._tailor_errors(
                {key: batch[key].flatten(0, 1) for key in ("stance", "landmarks", "posture")}
            )
        if self.recipe.crop:
            side = self.recipe.crop
            top, left = (int(torch.randint(8, extent - side - 7, ())) for extent in VIEW[::-1])
            made, target = (2 * p[..., top : top + side, left : left + side] - 1 for p in self._pages(batch))
            terms["finisher"], terms["discriminator"] = self.gan(made, target, self.networks["discriminator"])
        return terms

    def _tailor_errors(self, batch: Batch) -> Terms:
        landmarks, posture = self.model.tailor(batch["stance"])
        x, y = torch.tensor(TRUNK_POINTS.T, dtype=torch.float32, device=self.device)
        made, true = (torch.stack(posed(x, y, terms.T[..., None])) for terms in (posture, batch["posture"]))
        return {
            "body": (landmarks - batch["landmarks"]).abs().mean(),
            "page": 2 * (_on_page(landmarks) - _on_page(batch["landmarks"])).abs().mean(),
            "edges": (landmarks.diff(dim=1) - batch["landmarks"].diff(dim=1)).abs().mean(),
            "posture": 2 * (made - true).abs().mean(),
        }

    def _pages(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The finished draft and its target, both on white."""
        correction = nn.functional.interpolate(
            self.model.finisher(batch["draft"]), VIEW[::-1], mode="bilinear"
        )
        layers = batch["draft"].permute(0, 3, 1, 2) / 255
        alpha = layers[:, 3:4]
        return ((layers[:, :3] + correction) * batch["light"] - 1) * alpha + 1, (
            batch["target"] - 1
        ) * alpha + 1

    def validate(self) -> dict[str, float]:
        batch = self.collate(self.checks)
        made, target = self._pages(batch)
        scores = {name: error.item() for name, error in self._tailor_errors(batch).items()}
        scores["pixels"] = (made - target).abs().mean().item()
        return {"error": scores["page"] + scores["posture"] + scores["pixels"], **scores}

    def sheet(self) -> np.ndarray:
        batch = self.collate(self.checks[:10])
        made, target = (
            pages.clamp(0, 1).permute(0, 2, 3, 1).float().cpu().numpy() for pages in self._pages(batch)
        )
        drafts = batch["draft"].cpu().numpy()[..., :4]
        return contact_sheet([list(drafts), list(made), list(target)], VIEW, ())

    def export(self) -> Export:
        check = {key: torch.tensor(value)[None] for key, value in self.checks[0].items()}
        inputs = {
            "view": check["draft"][..., :3].contiguous(),
            "stance": check["stance"],
            "draft": check["draft"],
        }
        outputs = {
            "view": ("parts", "joints", "scene"),
            "stance": ("landmarks", "posture"),
            "draft": ("correction",),
        }
        conventions = {
            "sizes": {"view": VIEW, "stance": STANCE, "draft": VIEW},
            "inputs": "8-bit, channels last. Each feeds one network, and an empty batch skips it.",
            "outputs": outputs,
        }
        card = Card(
            "flatten",
            conventions,
            data=tuple(dict.fromkeys((*self.inherited, *sources.OF_PAIRS[self.recipe.credit]))),
        )
        dynamic = {name: {0: f"{given}s"} for given, made in outputs.items() for name in (given, *made)}
        return Export(self.model.to(self.device), inputs, sum(outputs.values(), ()), card, dynamic)


def _on_page(landmarks: Tensor) -> Tensor:
    """In page heights from the page's centre, as a catalogue frames them."""
    top, bottom = (landmarks[..., 1].amin(1, True), landmarks[..., 1].amax(1, True))
    width = 2 * landmarks[..., 0].amax(1, True)
    scale = torch.minimum(PAGE_SHARE[0] * VIEW[0] / VIEW[1] / width, PAGE_SHARE[1] / (bottom - top))
    return torch.stack([landmarks[..., 0], landmarks[..., 1] - (top + bottom) / 2], 2) * scale[..., None]


RECIPE = FlattenRecipe(
    start="flatten",
    steps=600,
    batch_size=4,
    optimizer=Adam(learning_rate=4e-4, beta1=0.5, beta2=0.99),
    schedule=Cosine(),
    average=0.99,
    validate_every=200,
    keep="latest",
    storage="float16",
)
