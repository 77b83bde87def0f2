"""muslin measure."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from muslin.cli.options import Json, Ray, Workers
from muslin.cli.report import Line, run_and_report
from muslin.cli.simulate import Unit, Up
from muslin.cli.tester import NO_OPTIONS, TesterOptions, takes_tester
from muslin.drape.tester import Tester
from muslin.files import (
    DEFAULT_OUTPUT,
    MESH_SUFFIXES,
    PICTURE_OUTPUT_SUFFIXES,
    PICTURE_SUFFIXES,
    companion,
    find_inputs,
    names_a_file,
    plan_outputs,
)

app = typer.Typer()


@app.command()
@takes_tester()
def measure(
    drapes: Annotated[
        list[Path],
        typer.Argument(metavar="SILHOUETTE|MESH...", help="Silhouettes, photos, meshes or folders."),
    ],
    output: Annotated[
        Path,
        typer.Option(
            "-o", "--output", help="A folder, a .csv file, or a .png file for one annotated picture."
        ),
    ] = DEFAULT_OUTPUT,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Also draw each measurement on its picture.")
    ] = False,
    options: TesterOptions = NO_OPTIONS,
    unit: Unit = None,
    up: Up = None,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Measure drapes: drape coefficient, nodes, fold depth, bending length and more."""
    tester = options.tester()
    inputs = find_inputs(drapes, (*PICTURE_SUFFIXES, *MESH_SUFFIXES), skip=output)
    # A lab keeps its reference picture among the captures.
    references = {path.resolve() for path in options.references}
    inputs = [
        item
        for item in inputs
        if not references or item.path in drapes or item.path.resolve() not in references
    ]
    table: Path | None = output / "measurements.csv"
    if names_a_file(output):
        table = output if output.suffix.lower() == ".csv" else None
    pictures: list[Path | None] = [None] * len(inputs)
    if table is None:
        pictures = [*plan_outputs(inputs, output, PICTURE_OUTPUT_SUFFIXES)]
    elif annotate:
        pictures = [*plan_outputs(inputs, table.parent, ["-measured.png"])]

    lines: list[Line] = []
    with suppress(typer.Exit):
        run_and_report(
            partial(_measure_one, tester=tester, unit=unit, up=up),
            [(item.path, picture) for item, picture in zip(inputs, pictures, strict=True)],
            [item.path for item in inputs],
            as_json=as_json,
            as_text=_as_text,
            workers=workers,
            ray=ray,
            on_line=lines.append,
        )
    _summarise(lines, table, say=not as_json)
    if any("error" in line for line in lines):
        raise typer.Exit(1)


def _measure_one(job: tuple[Path, Path | None], tester: Tester, unit: str | None, up: str | None) -> Line:
    from muslin.drape.measure import measure

    source, picture = job
    measurement = measure(source, tester, unit, up)
    if picture is None:
        return measurement.as_line()
    from muslin.drape.annotate import annotate
    from muslin.pictures import write_picture

    write_picture(picture, annotate(source, measurement))
    return {**measurement.as_line(), "output": str(picture)}


def _summarise(lines: list[Line], table: Path | None, say: bool) -> None:
    """Write every capture's row, and a row for each folder, which is taken to hold one fabric."""
    from muslin.drape.measure import summarise, table_row
    from muslin.tables import write_table

    folders = defaultdict(list)
    for line in lines:
        if "error" not in line:
            folders[Path(line["input"]).parent].append(line)
    if table is None or not folders:
        return
    fabrics = [
        {"fabric": folder.resolve().name, "folder": str(folder), **summarise(captures)}
        for folder, captures in folders.items()
    ]
    columns = dict.fromkeys(table_row(next(iter(folders.values()))[0]))
    write_table(table, (columns | table_row(line) for line in lines))
    write_table(companion(table, "-by-fabric.csv"), fabrics)
    if say:
        for fabric in fabrics:
            if fabric["captures"] != 1:
                print(_summary_as_text(fabric))
        print(f"tables: {table}, {companion(table, '-by-fabric.csv')}")


def _as_text(line: Line) -> str:
    parts = [f"{line['nodes']} node{'' if line['nodes'] == 1 else 's'}"]
    if line["drape_coefficient"] is not None:
        parts.insert(0, f"drape coefficient {line['drape_coefficient']:.3f}")
        parts.append(f"amplitude {line['node_amplitude_mm']:.1f} mm")
    if line["bending_length_mm"] is not None:
        low, high = line["bending_length_low_mm"], line["bending_length_high_mm"]
        interval = f"{low:.1f} or more" if high is None else f"{low:.1f} to {high:.1f}"
        parts.append(f"bending length {line['bending_length_mm']:.1f} mm ({interval})")
    return f"{line['input']}: {', '.join(parts)}"


def _summary_as_text(fabric: Line) -> str:
    parts = [
        f"{name.replace('_', ' ')} {fabric[f'{name}_mean']:.{digits}f} (sd {fabric[f'{name}_sd']:.{digits}f})"
        for name, digits in (("drape_coefficient", 3), ("nodes", 1))
        if fabric[f"{name}_sd"] is not None
    ]
    return f"{fabric['fabric']}, mean of {fabric['captures']}: {', '.join(parts)}"
