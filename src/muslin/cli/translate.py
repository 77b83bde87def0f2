from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from muslin.cli.options import Json, Output, Ray, Workers, parse_size
from muslin.cli.report import Line, run_and_report
from muslin.errors import MuslinError, UsageError
from muslin.files import (
    DEFAULT_OUTPUT,
    PICTURE_OUTPUT_SUFFIXES,
    PICTURE_SIDES,
    PICTURE_SUFFIXES,
    Input,
    find_inputs,
    plan_outputs,
)

app = typer.Typer()

# Each worker holds its own copy of the model, and a large one keeps all cores busy by itself.
_LARGE_MODEL_BYTES = 100 * 2**20


@app.command()
def translate(
    pictures: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")],
    model: Annotated[Path, typer.Option(help="A model file from muslin train or muslin convert.")],
    output: Output = DEFAULT_OUTPUT,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The size that the network works at, not the result's.")
    ] = None,
    instances: Annotated[
        Path | None, typer.Option(help="Instance maps named like the pictures, if the model takes them.")
    ] = None,
    workers: Workers = None,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Run any picture-to-picture model. Each result has its input's size."""
    work = partial(_translate_file, model, parse_size(size) if size else None, instances is not None)
    inputs = find_inputs(pictures, PICTURE_SUFFIXES, skip=output)
    maps = find_inputs([instances], PICTURE_SUFFIXES) if instances else []
    outputs = plan_outputs(inputs, output, PICTURE_OUTPUT_SUFFIXES)
    if {path.resolve() for path in outputs} & {item.path.resolve() for item in maps}:
        raise UsageError(f"-o {output} would overwrite the instance maps. Choose another place.")
    by_name = {_name(item): item.path for item in maps}
    named = instances if instances and len(inputs) == 1 and instances.is_file() else None
    jobs = [
        (item.path, named or by_name.get(_name(item)), path)
        for item, path in zip(inputs, outputs, strict=True)
    ]
    if workers is None and ray is None and model.is_file() and model.stat().st_size > _LARGE_MODEL_BYTES:
        workers = 1
    run_and_report(work, jobs, [item.path for item in inputs], as_json=as_json, workers=workers, ray=ray)


def _name(item: Input) -> str:
    # Cityscapes, which pix2pixHD is made for, ends the two files of one frame differently.
    return (
        str(item.relative.with_suffix("")).casefold().removesuffix("_labelids").removesuffix("_instanceids")
    )


def _translate_file(
    model: Path, size: tuple[int, int] | None, paired: bool, job: tuple[Path, Path | None, Path]
) -> Line:
    from muslin.model import load_model
    from muslin.model.translate import TASK, Translated, translate_with_note
    from muslin.pictures import read_rgb, resize, write_picture

    picture, instances, output = job
    if paired and instances is None:
        raise MuslinError("no instance map has its name. Add one to --instances.")
    task = load_model(model, tasks=(TASK, "fill", "flatten")).card.task
    if task == "fill":
        from muslin.drape.fill import fill

        filled = fill(picture, model=model)
        result = Translated(filled.picture, filled.note)
    elif task == "flatten":
        from muslin.garment.flatten import flatten

        photo = read_rgb(picture)
        height, width = photo.shape[:2]
        page = size or (min(width, PICTURE_SIDES[-1]), min(height, PICTURE_SIDES[-1]))
        result = Translated(resize(flatten(photo, size=page, model=model).picture, (width, height)))
    else:
        result = translate_with_note(picture, model, size, instances)
    write_picture(output, result.pixels)
    return {"output": str(output)} | ({"note": result.note} if result.note else {})
