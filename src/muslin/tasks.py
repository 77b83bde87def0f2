"""Run any model file on pictures. The task on its card chooses the code, here and nowhere else."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from muslin.batch import Line, process_files
from muslin.errors import MuslinError, UsageError
from muslin.files import DEFAULT_OUTPUT, PICTURE_SIDES, PICTURE_SUFFIXES, find_inputs, names_a_file
from muslin.model import Model, ModelSource, load_model
from muslin.model.translate import Translated, run_generator
from muslin.pairs.find import partner_keys
from muslin.pictures import PictureSource, read_rgb, resize, write_picture

Size = tuple[int, int]

# Each worker holds its own copy of the model, and a large one keeps all cores busy by itself.
_LARGE_MODEL_BYTES = 100 * 2**20


def _fill(picture: PictureSource, model: Model, size: Size | None, instances: object) -> Translated:
    from muslin.drape.fill import fill

    filled = fill(picture, model=model)
    return Translated(filled.picture, filled.note)


def _flatten(picture: PictureSource, model: Model, size: Size | None, instances: object) -> Translated:
    from muslin.garment.flatten import flatten

    photo = read_rgb(picture)
    height, width = photo.shape[:2]
    page = size or (min(width, PICTURE_SIDES[-1]), min(height, PICTURE_SIDES[-1]))
    return Translated(resize(flatten(photo, size=page, model=model).picture, (width, height)))


@dataclass(frozen=True)
class PictureTask:
    run: Callable[[PictureSource, Model, Size | None, PictureSource | None], Translated]
    subject: str | None
    """What its pictures show: "garments", "drapes", or None for anything."""


TASKS = {
    "translate": PictureTask(run_generator, None),
    "fill": PictureTask(_fill, "drapes"),
    "flatten": PictureTask(_flatten, "garments"),
}


def translate(
    picture: PictureSource,
    model: ModelSource,
    *,
    size: Size | None = None,
    instances: PictureSource | None = None,
) -> np.ndarray:
    """Run any picture-to-picture model: one that was trained or converted, or a flatten or fill model.

    The result has the picture's height and width, and is grey, RGB or RGBA as the model makes it.
    The network works at `size` (width, height), else at the size that it was trained on, else at the
    picture's. `instances` is the instance map that some pix2pixHD models take beside the picture.
    """
    return translate_with_note(picture, model, size, instances).pixels


def translate_with_note(
    picture: PictureSource,
    model: ModelSource,
    size: Size | None = None,
    instances: PictureSource | None = None,
) -> Translated:
    if model is None:
        raise UsageError("translate has no shipped model. Name one from muslin train or muslin convert.")
    loaded = load_model(model, tasks=tuple(TASKS))
    return TASKS[loaded.card.task].run(picture, loaded, size, instances)


def translate_files(
    paths: Iterable[str | os.PathLike[str]],
    model: str | os.PathLike[str],
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
    *,
    size: Size | None = None,
    instances: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[Iterable[Any], int], Iterable[Any]] = lambda items, total: items,
) -> Generator[Line]:
    """Translate files and folders into `output`, and stream the lines that `muslin translate --json` prints.

    `instances` is a folder of instance maps named like the pictures, or the map of a single picture.
    """
    paths, model, output = list(paths), Path(model), Path(output)
    maps = None if instances is None else _instance_maps(paths, Path(instances), output)
    if workers is None and ray is None and model.is_file() and model.stat().st_size > _LARGE_MODEL_BYTES:
        workers = 1
    work = partial(_translate_file, model, size, maps)
    return process_files(work, paths, output, workers=workers, ray=ray, progress=progress)


def _instance_maps(paths: list[Any], instances: Path, output: Path) -> dict[Path, Path]:
    inputs, maps = (
        find_inputs(paths, PICTURE_SUFFIXES, skip=output),
        find_inputs([instances], PICTURE_SUFFIXES),
    )
    if names_a_file(output) and output.resolve() in {item.path.resolve() for item in maps}:
        raise UsageError(f"`output={output}` would overwrite an instance map. Choose another name.")
    if len(inputs) == 1 and instances.is_file():
        return {inputs[0].path: instances}
    keys, map_keys = partner_keys(*([item.relative for item in side] for side in (inputs, maps)))
    by_key = {key: item.path for key, item in zip(map_keys, maps, strict=True)}
    return {item.path: by_key[key] for key, item in zip(keys, inputs, strict=True) if key in by_key}


def _translate_file(
    model: Path, size: Size | None, maps: Mapping[Path, Path] | None, picture: Path, output: Path
) -> Line:
    if maps is not None and picture not in maps:
        raise MuslinError("no instance map has its name. Add one to `instances`.")
    result = translate_with_note(picture, model, size, None if maps is None else maps[picture])
    write_picture(output, result.pixels)
    return {"note": result.note} if result.note else {}
