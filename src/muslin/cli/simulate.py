"""muslin simulate, render and dataset."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from muslin.cli.options import Json, Output, Ray, Size, Workers, parse_size
from muslin.cli.report import Line, print_line, run_and_report, with_progress
from muslin.cli.tester import NO_OPTIONS, SCALE, TesterOptions, takes_tester
from muslin.drape.tester import Tester
from muslin.errors import UsageError
from muslin.files import (
    DEFAULT_OUTPUT,
    MESH_SUFFIXES,
    PICTURE_OUTPUT_SUFFIXES,
    find_inputs,
    names_a_file,
    plan_outputs,
)

if TYPE_CHECKING:
    from muslin.drape.simulate import Fabric

app = typer.Typer()

Unit = Annotated[
    str | None,
    typer.Option("--unit", metavar="mm|cm|m", help="The meshes' unit.  [default: from their size]"),
]
Up = Annotated[
    str | None,
    typer.Option("--up", metavar="z|y", help="The meshes' up axis.  [default: from their flat top]"),
]
MeshFormat = Annotated[
    Literal["ply", "obj", "stl", "glb"],
    typer.Option("--format", case_sensitive=False, help="The kind of mesh file to write."),
]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="N", help="The same seed gives the same drapes.")]


@app.command()
@takes_tester(*SCALE)
def simulate(
    bending_length: Annotated[
        str | None,
        typer.Option(metavar="MM", help="One value, or WARP/WEFT or WARP/WEFT/BIAS.  [default: 18.6]"),
    ] = None,
    rigidity: Annotated[
        str | None,
        typer.Option(metavar="UNM", help="Bending rigidity in uN m, in the same forms. Needs --weight."),
    ] = None,
    weight: Annotated[float | None, typer.Option(metavar="GSM", help="Weight in g/m2.")] = None,
    shear: Annotated[
        float | None, typer.Option(metavar="N/M", help="Shear rigidity. Needs --weight.  [default: usual]")
    ] = None,
    stretch: Annotated[
        float | None, typer.Option(metavar="N/M", help="Tensile stiffness. Needs --weight.  [default: usual]")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="How many drapes.")] = 1,
    seed: Seed = 0,
    options: TesterOptions = NO_OPTIONS,
    kind: MeshFormat = "ply",
    output: Output = DEFAULT_OUTPUT,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Hang a round specimen over a disk, and write its mesh."""
    tester = options.tester()
    fabric = _fabric(bending_length, rigidity, weight, shear, stretch)
    seeds = range(seed, seed + count)
    if not names_a_file(output):
        # Runs for other fabrics, testers or seeds can share a folder.
        given = [*dict.fromkeys(fabric.bending_lengths_mm)]
        stem = f"drape-{tester.specimen_mm:g}-{tester.disk_mm:g}-c{'-'.join(f'{mm:.4g}' for mm in given)}"
        stem += "".join(
            f"-{key}{value:g}" for key, value in (("w", weight), ("g", shear), ("e", stretch)) if value
        )
        paths = [output / f"{stem}-seed{number:04}.{kind}" for number in seeds]
    elif count > 1:
        raise UsageError(f"-o {output} names one file, but --count is {count}. Name a folder.")
    elif output.suffix.lower() not in MESH_SUFFIXES:
        raise UsageError(f"-o {output}: that kind of file cannot be written. Use {', '.join(MESH_SUFFIXES)}.")
    else:
        paths = [output]
    run_and_report(
        partial(_simulate_one, fabric, tester),
        list(zip(seeds, paths, strict=True)),
        [f"seed {number}" for number in seeds],
        as_json=as_json,
        workers=workers,
        ray=ray,
    )


def _fabric(
    lengths: str | None,
    rigidities: str | None,
    weight: float | None,
    shear: float | None,
    stretch: float | None,
) -> Fabric:
    from muslin.drape.simulate import Fabric, bending_length_mm

    if lengths is not None and rigidities is not None:
        raise UsageError("the stiffness is given twice. Use --bending-length or --rigidity.")
    if weight is None and (rigidities, shear, stretch) != (None, None, None):
        raise UsageError(
            "a stiffness says nothing of drape without the fabric's weight. Add --weight in g/m2."
        )
    fabric = Fabric(shear_n_per_m=shear, stretch_n_per_m=stretch)
    if weight is not None:
        fabric = replace(fabric, weight_gsm=weight)
    if rigidities is not None:
        values = [
            bending_length_mm(value, fabric.weight_gsm) for value in _directions("--rigidity", rigidities)
        ]
    else:
        values = [] if lengths is None else _directions("--bending-length", lengths)
    return replace(fabric, **dict(zip(("warp_mm", "weft_mm", "bias_mm"), values, strict=False)))


def _directions(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split("/", 2)]
    except ValueError:
        raise UsageError(
            f"{option} {text}: give a number such as 18.5, or warp/weft/bias as in 21/16/18."
        ) from None


def _simulate_one(fabric: Fabric, tester: Tester, job: tuple[int, Path]) -> Line:
    from muslin.drape.mesh import write_mesh
    from muslin.drape.simulate import simulate

    seed, path = job
    write_mesh(path, simulate(fabric, tester, seed))
    return {"output": str(path), "seed": seed, "bending_length_mm": round(fabric.bending_length_mm, 2)}


@app.command()
@takes_tester(*SCALE)
def render(
    meshes: Annotated[
        list[Path], typer.Argument(metavar="MESH...", help="OBJ, PLY, STL or GLB files, or folders.")
    ],
    binary: Annotated[bool, typer.Option("--binary", help="Write the silhouette, white on black.")] = False,
    size: Size = "286x286",
    options: TesterOptions = NO_OPTIONS,
    unit: Unit = None,
    up: Up = None,
    output: Output = DEFAULT_OUTPUT,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Draw a drape's mesh from straight above, with the disk at the centre."""
    tester = options.tester()
    work = partial(_render_one, tester, parse_size(size), binary, unit, up)
    inputs = find_inputs(meshes, MESH_SUFFIXES)
    paths = [item.path for item in inputs]
    jobs = list(zip(paths, plan_outputs(inputs, output, PICTURE_OUTPUT_SUFFIXES), strict=True))
    run_and_report(work, jobs, paths, as_json=as_json, workers=workers, ray=ray)


def _render_one(
    tester: Tester,
    size: tuple[int, int],
    binary: bool,
    unit: str | None,
    up: str | None,
    job: tuple[Path, Path],
) -> Line:
    from muslin.drape.render import picture_scale, render
    from muslin.pictures import write_picture

    source, path = job
    write_picture(path, render(source, tester, size, binary, unit, up))
    return {"output": str(path), "mm_per_pixel": picture_scale(tester, size)}


@app.command()
@takes_tester(*SCALE)
def dataset(
    meshes: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[MESH]...", help="Your own meshes, a subfolder for each fabric.  [default: simulate]"
        ),
    ] = None,
    fabrics: Annotated[int, typer.Option(min=1, metavar="N", help="Fabrics to simulate.")] = 51,
    drapes: Annotated[int, typer.Option(min=1, metavar="N", help="Drapes to simulate of each fabric.")] = 100,
    turns: Annotated[
        int, typer.Option(min=0, max=100, metavar="N", help="Further, turned pictures of each.")
    ] = 2,
    split: Annotated[
        Literal["fabric", "paper"],
        typer.Option(help="Hold out whole fabrics, or pictures at random as the paper does."),
    ] = "fabric",
    size: Size = "286x286",
    seed: Seed = 0,
    options: TesterOptions = NO_OPTIONS,
    unit: Unit = None,
    up: Up = None,
    output: Annotated[Path, typer.Option("-o", "--output", help="The data set's folder.")] = DEFAULT_OUTPUT
    / "drapes",
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Make pairs of silhouettes and shaded drapes to train on. The same command again carries on.

    The tester is 240/120 unless another is given.
    """
    from muslin.drape.dataset import PAPER_TESTER, Design, make_dataset

    if meshes and options.name is None and None in (options.specimen, options.disk):
        raise UsageError("say what the meshes hung on: --specimen and --disk, or --tester, such as 300/180.")
    tester = options.tester(default=PAPER_TESTER)
    design = Design(tester, fabrics, drapes, turns, parse_size(size), split, seed)
    made = make_dataset(
        output, design, meshes or (), unit=unit, up=up, workers=workers, ray=ray, progress=with_progress
    )
    for name, error in made.failures:
        print_line({"input": name, "error": error}, as_json, str)
    counts = Counter(pair.split for pair in made.pairs)
    line = {"input": ", ".join(map(str, meshes or ())) or "simulation", "output": str(output)}
    print_line(
        {**line, **{name: counts[name] for name in ("train", "val", "test")}},
        as_json,
        "{output}: {train} pairs to train on, {val} to validate and {test} to test".format_map,
    )
    if made.failures:
        raise typer.Exit(1)
