"""Run a model and its baselines on one pair, and bring all to the form in which they are scored."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from muslin.drape import polygon
from muslin.drape.baselines import straight_skirt, two_tone
from muslin.drape.fill import fill
from muslin.drape.measure import mesh_silhouette, names_a_mesh
from muslin.drape.mesh import read_mesh
from muslin.drape.outline.silhouette import Silhouette, find_silhouette
from muslin.drape.render import AMBIENT, top_view
from muslin.drape.tester import Tester, drape_coefficient
from muslin.errors import MuslinError, UsageError
from muslin.garment.cut_out import cut_out_on_page
from muslin.garment.flatten import Layout, check_group, choose, flatten_garment
from muslin.garment.segment import find_garments
from muslin.model import Model, load_model
from muslin.model.translate import Conventions
from muslin.pairs import Pair
from muslin.pictures import fit_within, read_grey, read_rgb, resize
from muslin.tasks import TASKS, translate

MODEL = "model"
CATALOGUE_WIDTH = 256
# VITON-HD's pages are this grey. Without the clip, a purer white would count as an error.
CATALOGUE_WHITE = 246
_LARGEST_PAGE = (2048, 2048)


@dataclass(frozen=True, eq=False)
class Prediction:
    source: np.ndarray
    target: np.ndarray
    made: dict[str, np.ndarray]
    """Each method's picture, the model's first."""
    refusal: str | None = None
    """Why the model made nothing. A blank page is then scored in its place."""
    skirt: np.ndarray | None = None
    height_errors_mm: dict[str, float] = field(default_factory=dict)
    drape_coefficient: float | None = None
    scale_known: bool = True


@dataclass(frozen=True, kw_only=True)
class SurfacePair(Pair):
    """A pair of a drape data set, with the mesh that it shows."""

    mesh: Path
    turn_degrees: float


def catalogue_view(picture: np.ndarray, size: tuple[int, int] | None = None) -> np.ndarray:
    """A flat garment as it is scored: clipped at the catalogue's white, and by default 256 wide."""
    height, width = picture.shape[:2]
    size = size or (CATALOGUE_WIDTH, max(16, round(height * CATALOGUE_WIDTH / width)))
    return np.minimum(resize(picture, size), CATALOGUE_WHITE)


def _size(picture: np.ndarray) -> tuple[int, int]:
    return picture.shape[1], picture.shape[0]


def _translated(pair: Pair, model: Path | None) -> np.ndarray:
    loaded = load_model(model)
    reader = Conventions.of(loaded).read if _is_generator(loaded) else None
    return translate(pair.read(input_reader=reader)[0], loaded, instances=pair.instances)


def _is_generator(model: Model) -> bool:
    """Whether it only paints pictures, so that there is no cut-out or surface to score beside them."""
    return TASKS[model.card.task].subject is None


@dataclass(frozen=True)
class PicturePredictor:
    """Any picture to any picture, at the target's size."""

    model: Path | None
    size: tuple[int, int] | None = None

    def target(self, pair: Pair) -> np.ndarray:
        target = pair.read(read_rgb)[1]
        return resize(target, self.size or _size(target))

    def predict(self, pair: Pair) -> Prediction:
        source, target = pair.read(read_rgb)
        size = self.size or _size(target)
        source, target = resize(source, size), resize(target, size)
        made = resize(read_rgb(_translated(pair, self.model)), size)
        return Prediction(
            source, target, {MODEL: made, "input unchanged": source, "blank page": np.full_like(target, 255)}
        )


@dataclass(frozen=True)
class GarmentPredictor:
    model: Path | None
    size: tuple[int, int] | None = None
    garment: str | None = None

    def target(self, pair: Pair) -> np.ndarray:
        return catalogue_view(pair.read(read_rgb)[1], self.size)

    def predict(self, pair: Pair) -> Prediction:
        photo, flat = pair.read(read_rgb)
        page = _size(fit_within(flat, _LARGEST_PAGE) if max(flat.shape) > _LARGEST_PAGE[0] else flat)
        blank, refusal = np.full_like(flat, 255), None
        if _is_generator(load_model(self.model, "flatten")):
            made = {MODEL: read_rgb(_translated(pair, self.model))}
        else:
            check_group(self.garment)
            try:
                garment = choose(find_garments(photo), self.garment)
                made = {
                    MODEL: flatten_garment(garment, Layout(page), self.model).picture,
                    "cut-out": cut_out_on_page(garment, page),
                }
            except UsageError:
                raise
            except MuslinError as error:
                made, refusal = {MODEL: blank, "cut-out": blank}, str(error)
        target = catalogue_view(flat, self.size)
        made |= {"input unchanged": photo, "blank page": blank}
        views = {method: catalogue_view(picture, _size(target)) for method, picture in made.items()}
        return Prediction(views["input unchanged"], target, views, refusal)


@dataclass(frozen=True, eq=False)
class _Drape:
    source: np.ndarray
    silhouette: Silhouette
    shaded: np.ndarray
    disk_centre: tuple[float, float]
    height_mm: np.ndarray | None = None


@dataclass(frozen=True)
class DrapePredictor:
    model: Path | None
    tester: Tester

    def target(self, pair: Pair) -> np.ndarray:
        return self._read(pair).shaded

    def predict(self, pair: Pair) -> Prediction:
        drape = self._read(pair)
        silhouette = drape.silhouette
        covered = silhouette.coverage() >= 0.5
        skirt = self._skirt(drape, covered)
        surfaces = {"straight skirt": straight_skirt(silhouette)}
        made = {}
        if not _is_generator(load_model(self.model, "fill")):
            surfaces = {MODEL: fill(silhouette, self.tester, self.model), **surfaces}
        else:
            made[MODEL] = read_grey(translate(drape.source, self.model))
        made |= {method: filled.picture for method, filled in surfaces.items()}
        made |= {
            "two-tone fill": two_tone(silhouette),
            # White on black, like the target, whichever way round the file has it.
            "input unchanged": covered * np.uint8(255),
            "blank page": np.zeros_like(drape.shaded),
        }
        heights = {
            method: float(np.abs(filled.height_mm - drape.height_mm)[skirt].mean())
            for method, filled in surfaces.items()
            if drape.height_mm is not None
        }
        coefficient = drape_coefficient(silhouette.area_mm2, self.tester)
        return Prediction(
            drape.source, drape.shaded, made, None, skirt, heights, coefficient, silhouette.scale_known
        )

    def _skirt(self, drape: _Drape, covered: np.ndarray) -> np.ndarray:
        """Where both the silhouette and the target show cloth outside the disk."""
        cloth = drape.shaded > 255 * AMBIENT / 2
        if np.sum(cloth & covered) < 0.9 * np.sum(cloth | covered):
            raise MuslinError(
                "the target does not lie where the silhouette does. Check that they show one drape."
            )
        y, x = np.ogrid[: cloth.shape[0], : cloth.shape[1]]
        reach_mm = (
            np.hypot(x - drape.disk_centre[0], y - drape.disk_centre[1]) * drape.silhouette.mm_per_pixel
        )
        skirt = cloth & covered & (reach_mm > self.tester.disk_radius_mm)
        if not skirt.any():
            raise MuslinError("no cloth lies outside the disk. Check `disk_mm` and `mm_per_pixel`.")
        return skirt

    def _read(self, pair: Pair) -> _Drape:
        if names_a_mesh(pair.target):
            return self._read_with_mesh(pair)
        source, shaded = pair.read(read_grey)
        silhouette = find_silhouette(source, self.tester)
        shaded = resize(shaded, _size(source))
        if not isinstance(pair, SurfacePair):
            return _Drape(source, silhouette, shaded, silhouette.centre)
        mesh = read_mesh(pair.mesh, self.tester).turned(np.radians(pair.turn_degrees))
        middle = ((source.shape[1] - 1) / 2, (source.shape[0] - 1) / 2)
        view = top_view(mesh, silhouette.size, silhouette.mm_per_pixel)
        return _Drape(source, silhouette, shaded, middle, view.height_mm)

    def _read_with_mesh(self, pair: Pair) -> _Drape:
        source, mesh = read_grey(pair.source), read_mesh(pair.target, self.tester)
        silhouette, shadow = find_silhouette(source, self.tester), mesh_silhouette(mesh, self.tester)
        if not silhouette.scale_known:
            scale = float(np.sqrt(shadow.area_mm2 / polygon.area(silhouette.outline)))
            silhouette = find_silhouette(source, replace(self.tester, mm_per_pixel=scale))
        # The mesh is laid where its shadow covers the silhouette, however that is framed.
        offset_px = polygon.centroid(shadow.outline_mm) * (1, -1) / silhouette.mm_per_pixel
        x, y = polygon.centroid(silhouette.outline) - offset_px
        view = top_view(mesh, silhouette.size, silhouette.mm_per_pixel, (x, y))
        return _Drape(source, silhouette, view.shaded, (x, y), view.height_mm)


Predictor = PicturePredictor | GarmentPredictor | DrapePredictor
