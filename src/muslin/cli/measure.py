"""muslin measure."""

from pathlib import Path
from typing import Annotated

import typer

from muslin.cli.options import Json, Ray, Workers
from muslin.cli.report import Line, report, with_progress
from muslin.cli.simulate import Unit, Up
from muslin.cli.tester import NO_OPTIONS, TesterOptions, takes_tester
from muslin.files import (
    DEFAULT_OUTPUT,
    companion,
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
    from muslin.drape.captures import measure_files

    lines = measure_files(
        drapes,
        options.tester(),
        output,
        annotate=annotate,
        references=options.references,
        unit=unit,
        up=up,
        workers=workers,
        ray=ray,
        progress=with_progress,
        on_tables=lambda table, fabrics: None if as_json else _print_fabrics(table, fabrics),
    )
    report(lines, as_json, _as_text)


def _print_fabrics(table: Path, fabrics: list[Line]) -> None:
    from muslin.drape.captures import BY_FABRIC

    for fabric in fabrics:
        if fabric["captures"] != 1:
            print(_summary_as_text(fabric))
    print(f"tables: {table}, {companion(table, BY_FABRIC)}")


def _as_text(line: Line) -> str:
    parts = [f"{line['nodes']} node{'' if line['nodes'] == 1 else 's'}"]
    if line["drape_coefficient"] is not None:
        parts.insert(0, f"drape coefficient {line['drape_coefficient']:.3f}")
        parts.append(f"amplitude {line['node_amplitude_mm']:.1f} mm")
    if line["bending_length_mm"] is not None:
        low, high = line["bending_length_low_mm"], line["bending_length_high_mm"]
        interval = f"{low:.1f} or more" if high is None else f"{low:.1f} to {high:.1f}"
        parts.append(f"bending length {line['bending_length_mm']:.1f} mm ({interval})")
    if line["camera_distance_mm"] is not None:
        parts.append(
            f"camera at {line['camera_distance_mm']:.0f} mm and {line['camera_tilt_deg']:.0f} degrees"
        )
    return f"{line['input']}: {', '.join(parts)}"


def _summary_as_text(fabric: Line) -> str:
    parts = [
        f"{name.replace('_', ' ')} {fabric[f'{name}_mean']:.{digits}f} (sd {fabric[f'{name}_sd']:.{digits}f})"
        for name, digits in (("drape_coefficient", 3), ("nodes", 1))
        if fabric[f"{name}_sd"] is not None
    ]
    return f"{fabric['fabric']}, mean of {fabric['captures']}: {', '.join(parts)}"
