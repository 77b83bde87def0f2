"""muslin report, fit and cover-disk."""

from pathlib import Path
from typing import Annotated

import typer

from muslin.batch import Line
from muslin.cli.options import Json, Output, Workers
from muslin.cli.report import report as print_lines
from muslin.cli.report import with_progress
from muslin.cli.tester import DIAMETERS, NO_OPTIONS, TesterOptions, takes_tester
from muslin.errors import UsageError
from muslin.files import DEFAULT_OUTPUT, made_from, plan_output, write_bytes

app = typer.Typer()


@app.command()
@takes_tester()
def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="FOLDER...", help="Captures, as in LOT/specimen-1/face/1.jpg.")
    ],
    options: TesterOptions = NO_OPTIONS,
    against: Annotated[
        str | None, typer.Option(metavar="LOT", help="The approved lot's name or folder.")
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="X", help="How far a lot's drape coefficient may differ, such as 0.05."),
    ] = None,
    condition: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="A line for the report, such as Operator=AB. Give one for each."
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="A folder, or an .html file.")
    ] = DEFAULT_OUTPUT,
    as_json: Json = False,
    workers: Workers = None,
) -> None:
    """Write a drape test's printable report, with means by side, specimen and lot."""
    from muslin.drape.report import report

    if wrong := next((text for text in condition or () if "=" not in text), None):
        raise UsageError(f'--condition {wrong}: give a name and a value, as in "Atmosphere=20 °C, 65% RH".')
    result = report(
        folders,
        options.tester(),
        conditions=dict(text.split("=", 1) for text in condition or ()),
        against=against,
        tolerance=tolerance,
        references=options.references,
        workers=workers,
        progress=with_progress,
    )
    page = result.save(output)
    left_out = [
        {"input": entry.name, "error": entry.left_out}
        for lot in result.tested
        for entry in lot.entries
        if entry.left_out
    ]
    lots = [{"input": line["lot"], **line, "output": str(page)} for line in result.lots]
    print_lines([*left_out, *lots], as_json, _lot_as_text)


def _lot_as_text(line: Line) -> str:
    parts = [f"specimens: {line['specimens']}", f"readings: {line['readings']}"]
    if line["drape_coefficient"] is not None:
        low, high = line["drape_coefficient_low"], line["drape_coefficient_high"]
        interval = "" if low is None else f" ({low:.3f} to {high:.3f})"
        parts.insert(0, f"drape coefficient {line['drape_coefficient']:.3f}{interval}")
    if "verdict" in line:
        parts.append(f"against {line['against']}: {line['verdict']}")
    return f"{line['lot']}: {', '.join(parts)} -> {line['output']}"


@app.command()
@takes_tester()
def fit(
    captures: Annotated[
        list[Path],
        typer.Argument(metavar="CAPTURE...", help="Pictures or meshes, with a folder for each fabric."),
    ],
    options: TesterOptions = NO_OPTIONS,
    warp_angle: Annotated[
        float | None, typer.Option(metavar="DEG", help="The warp, anticlockwise from the picture's right.")
    ] = None,
    weight: Annotated[
        float | None, typer.Option(metavar="GSM", help="Weight in g/m2, for the rigidities.")
    ] = None,
    output: Output = DEFAULT_OUTPUT,
    as_json: Json = False,
    workers: Workers = None,
) -> None:
    """Find a fabric's bending lengths in warp and weft, for a garment simulator."""
    from muslin.drape.fit import fit_files

    lines = fit_files(
        captures,
        options.tester(),
        output,
        warp_angle=warp_angle,
        weight=weight,
        references=options.references,
        workers=workers,
        progress=with_progress,
    )
    print_lines(lines, as_json, _fit_as_text)


def _fit_as_text(line: Line) -> str:
    parts = []
    for yarn in ("warp", "weft"):
        length, low, high = (line[f"bending_length_{yarn}{end}_mm"] for end in ("", "_low", "_high"))
        rigidity = line.get(f"rigidity_{yarn}_unm")
        parts.append(
            f"{yarn} {length:.1f} mm ({low:.1f} to {high:.1f})"
            + (f", {rigidity:.3g} uN m" if rigidity else "")
        )
    text = f"{line['input']}: bending length in {'; '.join(parts)}"
    return f"{text} -> {line['output']}" if "output" in line else text


@app.command()
@takes_tester(*DIAMETERS)
def cover_disk(
    options: TesterOptions = NO_OPTIONS,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="A folder, or a .pdf file.")
    ] = DEFAULT_OUTPUT,
    as_json: Json = False,
) -> None:
    """Write the cover disk to print. With it on the specimen, a phone's photo needs no scale."""
    from muslin.drape.outline.cover import cover_disk

    tester = options.tester()
    content, name = cover_disk(tester), f"cover-disk-{tester.disk_mm:g}.pdf"
    # It has no input file, so its own name stands for one.
    path = plan_output([f"{name}.source"], output, name)
    with made_from(f"{name}.source"):
        write_bytes(path, content)
    print_lines([{"input": f"{tester.disk_mm:g} mm disk", "output": str(path)}], as_json)
