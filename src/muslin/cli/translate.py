from pathlib import Path
from typing import Annotated

import typer

from muslin.cli.options import Json, Output, Ray, Workers, parse_size
from muslin.cli.report import report, with_progress
from muslin.files import (
    DEFAULT_OUTPUT,
)

app = typer.Typer()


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
    from muslin.tasks import translate_files

    lines = translate_files(
        pictures,
        model,
        output,
        size=parse_size(size) if size else None,
        instances=instances,
        workers=workers,
        ray=ray,
        progress=with_progress,
    )
    report(lines, as_json)
