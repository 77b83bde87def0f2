"""muslin fill."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from muslin.cli.options import Json, ModelFile, Output, Ray, Workers
from muslin.cli.report import Line, run_and_report
from muslin.cli.simulate import MeshFormat
from muslin.cli.tester import NO_OPTIONS, TesterOptions, takes_tester
from muslin.drape.tester import Tester
from muslin.errors import UsageError
from muslin.files import (
    DEFAULT_OUTPUT,
    PICTURE_OUTPUT_SUFFIXES,
    PICTURE_SUFFIXES,
    companion,
    find_inputs,
    plan_outputs,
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
    tester = options.tester()
    endings = [f".{kind}"] if mesh else []
    inputs = find_inputs(silhouettes, PICTURE_SUFFIXES, skip=output)
    paths = [item.path for item in inputs]
    jobs = list(zip(paths, plan_outputs(inputs, output, PICTURE_OUTPUT_SUFFIXES, endings), strict=True))
    run_and_report(
        partial(_fill_one, tester, model, endings), jobs, paths, as_json=as_json, workers=workers, ray=ray
    )


def _fill_one(tester: Tester, model: Path | None, mesh_endings: list[str], job: tuple[Path, Path]) -> Line:
    from muslin.drape.fill import fill
    from muslin.drape.mesh import write_mesh
    from muslin.model import load_model
    from muslin.pictures import write_picture

    source, path = job
    network = load_model(model, "fill", tasks=("fill", "translate"))
    if network.card.task == "translate":
        from muslin.tasks import translate

        if mesh_endings:
            raise UsageError(
                f"{model}: this model paints pictures only. Leave out --mesh, or name a fill model."
            )
        write_picture(path, translate(source, network))
        return {
            "output": str(path),
            "note": "this model takes the picture as it is, so frame it as in training.",
        }
    filled = fill(source, tester, network)
    line: Line = {"output": str(path), "mm_per_pixel": round(filled.silhouette.mm_per_pixel, 6)}
    for ending in mesh_endings:
        write_mesh(companion(path, ending), filled.mesh)
        line["mesh"] = str(companion(path, ending))
    write_picture(path, filled.picture)
    return {**line, "note": filled.note} if filled.note else line
