"""muslin fill."""

from pathlib import Path
from typing import Annotated

import typer

from muslin.cli.options import Json, ModelFile, Output, Ray, Workers
from muslin.cli.report import report, with_progress
from muslin.cli.simulate import MeshFormat
from muslin.cli.tester import NO_OPTIONS, TesterOptions, takes_tester
from muslin.files import (
    DEFAULT_OUTPUT,
)

app = typer.Typer()


@app.command()
@takes_tester()
def fill(
    silhouettes: Annotated[
        list[Path], typer.Argument(metavar="SILHOUETTE...", help="Pictures, or folders of them.")
    ],
    options: TesterOptions = NO_OPTIONS,
    mesh: Annotated[
        bool, typer.Option("--mesh", help="Also write the 3D drape, beside the picture.")
    ] = False,
    kind: MeshFormat = "ply",
    model: ModelFile = None,
    output: Output = DEFAULT_OUTPUT,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Turn a drape's silhouette into its shaded top view."""
    from muslin.drape.captures import fill_files

    lines = fill_files(
        silhouettes,
        options.tester(),
        output,
        model=model,
        mesh=kind if mesh else None,
        references=options.references,
        workers=workers,
        ray=ray,
        progress=with_progress,
    )
    report(lines, as_json)
