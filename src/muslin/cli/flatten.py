from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from muslin.cli.options import Json, ModelFile, Output, Ray, Size, Workers, parse_size
from muslin.cli.report import Line, run_and_report
from muslin.files import (
    DEFAULT_OUTPUT,
    PICTURE_OUTPUT_SUFFIXES,
    PICTURE_SUFFIXES,
    companion,
    find_inputs,
    names_a_file,
    plan_outputs,
)
from muslin.garment.parts import GARMENTS

app = typer.Typer()


class Garment(StrEnum):
    TOP = "top"
    BOTTOM = "bottom"
    DRESS = "dress"
    ALL = "all"


@app.command()
def flatten(
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    garment: Annotated[
        Garment | None, typer.Option(case_sensitive=False, help="Which one.  [default: the main garment]")
    ] = None,
    size: Size = "768x1024",
    transparent: Annotated[bool, typer.Option("--transparent", help="Leave the page transparent.")] = False,
    mask: Annotated[bool, typer.Option("--mask", help="Also write a mask of what was filled in.")] = False,
    output: Output = DEFAULT_OUTPUT,
    model: ModelFile = None,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Turn photos of dressed people into flat catalogue pictures."""
    inputs = find_inputs(photos, PICTURE_SUFFIXES, skip=output)
    suffix = output.suffix if names_a_file(output) else ".png"
    pieces = [f"-{part.category}" for part in GARMENTS] if garment is Garment.ALL else [""]
    endings = [piece + end for piece in pieces for end in (suffix, "-filled.png")[: 1 + mask]]
    outputs = plan_outputs(inputs, output, PICTURE_OUTPUT_SUFFIXES, endings)
    work = partial(_flatten_file, garment, parse_size(size), model, transparent, mask)
    paths = [item.path for item in inputs]
    jobs = list(zip(paths, outputs, strict=True))
    run_and_report(work, jobs, paths, as_json=as_json, as_text=_as_text, workers=workers, ray=ray)


def _flatten_file(
    garment: Garment | None,
    size: tuple[int, int],
    model: Path | None,
    transparent: bool,
    mask: bool,
    job: tuple[Path, Path],
) -> list[Line]:
    from muslin.garment.flatten import flatten, flatten_outfit
    from muslin.pictures import write_picture

    photo, planned = job
    whole = garment is Garment.ALL
    lines = []
    for result in flatten_outfit(photo, size, model) if whole else [flatten(photo, garment, size, model)]:
        path = companion(planned, f"-{result.category}{planned.suffix}") if whole else planned
        result.save(path, transparent)
        line: Line = {"output": str(path), "category": result.category, "confidence": result.confidence}
        if mask:
            line["mask"] = str(companion(path, "-filled.png"))
            write_picture(line["mask"], result.filled)
        if result.already_flat:
            line["note"] = "the picture is already flat, so it comes back as it is."
        lines.append(line)
    return lines


def _as_text(line: Line) -> str:
    return f"{line['input']} -> {line['output']} ({line['category']}, confidence {line['confidence']:.2f})"
