from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from muslin.batch import Line
from muslin.cli.options import Json, ModelFile, Output, Ray, Size, Workers
from muslin.cli.report import report, with_progress
from muslin.errors import UsageError
from muslin.files import DEFAULT_OUTPUT, parse_size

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
    at: Annotated[
        str | None,
        typer.Option(metavar="X,Y", help="Take the garment at this point, given as shares of the photo."),
    ] = None,
    size: Size = "768x1024",
    background: Annotated[str, typer.Option(metavar="COLOUR", help="A colour's name, or #rrggbb.")] = "white",
    margin: Annotated[
        float | None, typer.Option(help="The share of the page left free on each side.")
    ] = None,
    transparent: Annotated[bool, typer.Option("--transparent", help="Leave the page transparent.")] = False,
    mask: Annotated[bool, typer.Option("--mask", help="Also write a mask of what was inpainted.")] = False,
    min_confidence: Annotated[
        float, typer.Option(help="Write no result that is less sure, from 0 to 1.")
    ] = 0,
    output: Output = DEFAULT_OUTPUT,
    model: ModelFile = None,
    segmenter: Annotated[Path | None, typer.Option(metavar="FILE", help="A segmenter of your own.")] = None,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Turn photos of dressed people into flat catalogue pictures."""
    from muslin.garment.files import flatten_files

    lines = flatten_files(
        photos,
        output,
        garment=garment and garment.value,
        transparent=transparent,
        mask=mask,
        workers=workers,
        ray=ray,
        progress=with_progress,
        size=parse_size(size),
        model=model,
        background=background,
        margin=margin,
        min_confidence=min_confidence,
        at=None if at is None else _point(at),
        segmenter=segmenter,
    )
    report(lines, as_json, _as_text)


def _point(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise UsageError(
            f"`at={text}`: give two shares of the photo's width and height, such as 0.5,0.4."
        ) from None
    return x, y


def _as_text(line: Line) -> str:
    return f"{line['input']} -> {line['output']} ({line['kind']}, confidence {line['confidence']:.2f})"
