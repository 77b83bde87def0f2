"""Folders of captures: find them, measure or fill them, and write the tables."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from muslin.batch import Line, as_lines, run_resumable
from muslin.drape.layout import Place, place_of
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import UsageError
from muslin.files import (
    DEFAULT_OUTPUT,
    MESH_SUFFIXES,
    PICTURE_OUTPUT_SUFFIXES,
    PICTURE_SUFFIXES,
    Input,
    companion,
    find_inputs,
    made_from,
    names_a_file,
    plan_output,
    plan_outputs,
)

Paths = Iterable[str | os.PathLike[str]]
Progress = Callable[[Iterable[Any], int], Iterable[Any]]
"""Wraps a stream of so many items, to show how far it is."""

BY_FABRIC = "-by-fabric.csv"


def no_progress(items: Iterable[Any], total: int) -> Iterable[Any]:
    return items


def find_captures(
    paths: Paths,
    references: Paths = (),
    output: Path | None = None,
    suffixes: Collection[str] = (*PICTURE_SUFFIXES, *MESH_SUFFIXES),
) -> list[Input]:
    """The named files and the named folders' captures. A lab keeps its `references` among them."""
    named, left_out = [Path(path) for path in paths], {Path(path).resolve() for path in references}
    inputs = find_inputs(named, suffixes, skip=output)
    return [
        item for item in inputs if not left_out or item.path in named or item.path.resolve() not in left_out
    ]


def place_of_input(item: Input) -> Place:
    return place_of(item.path, len(item.relative.parts) - 1)


def measure_files(
    paths: Paths,
    tester: Tester = CUSICK,
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
    *,
    annotate: bool = False,
    references: Paths = (),
    unit: str | None = None,
    up: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = no_progress,
    on_tables: Callable[[Path, list[Line]], None] = lambda table, fabrics: None,
) -> Generator[Line]:
    """Measure files and folders as the command does: stream a line for each, then write the two tables.

    `output` is a folder, a .csv file, or a picture file for one annotated drape. `references` are pictures to
    pass over. `on_tables` gets the first table's path and the second's rows. After a kill, the same call
    does only what is left.
    """
    named, output = [Path(path) for path in paths], Path(output)
    inputs = find_captures(named, references, output)
    table: Path | None = None
    pictures: Sequence[Path | None] = [None] * len(inputs)
    if names_a_file(output) and output.suffix.lower() != ".csv":
        pictures = plan_outputs(inputs, output, PICTURE_OUTPUT_SUFFIXES)
    else:
        table = plan_output(named, output, "measurements.csv", [BY_FABRIC])
        if annotate:
            pictures = plan_outputs(inputs, table.parent, ["-measured.png"])
    sources = [item.path for item in inputs]
    work = partial(_measure_file, tester=tester, unit=unit, up=up)
    jobs = list(zip(sources, pictures, strict=True))
    lines = []
    with closing(run_resumable(work, jobs, sources, workers=workers, ray=ray)) as outcomes:
        for source, outcome in zip(sources, progress(outcomes, len(jobs)), strict=True):
            lines += as_lines(source, outcome)
            yield lines[-1]
    if table:
        with made_from(*named):
            on_tables(table, _write_tables(table, inputs, lines, tester))


def _measure_file(job: tuple[Path, Path | None], tester: Tester, unit: str | None, up: str | None) -> Line:
    from muslin.drape.measure import measure

    source, picture = job
    measurement = measure(source, tester, unit, up)
    if picture is None:
        return measurement.as_line()
    from muslin.drape.annotate import annotate
    from muslin.pictures import write_picture

    write_picture(picture, annotate(source, measurement))
    return {**measurement.as_line(), "output": str(picture)}


def _write_tables(table: Path, inputs: list[Input], lines: list[Line], tester: Tester) -> list[Line]:
    from muslin.drape.measure import summarise, table_row
    from muslin.tables import write_table

    by_folder = defaultdict(list)
    for item, line in zip(inputs, lines, strict=True):
        if "error" not in line:
            by_folder[place_of_input(item).fabric].append(line)
    sizes = {"specimen_mm": tester.specimen_mm, "disk_mm": tester.disk_mm}
    fabrics = [
        {"fabric": folder.name, "folder": shown(folder), **summarise(captures), **sizes}
        for folder, captures in by_folder.items()
    ]
    measured = next((line for line in lines if "error" not in line), {"input": None})
    write_table(table, map(table_row, lines), table_row(measured))
    write_table(companion(table, BY_FABRIC), fabrics, ["fabric"])
    return fabrics


def shown(folder: Path) -> str:
    """From the working folder, where it lies in that."""
    return str(folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder)


def fill_files(
    paths: Paths,
    tester: Tester = CUSICK,
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
    *,
    model: Path | None = None,
    mesh: str | None = None,
    references: Paths = (),
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = no_progress,
) -> Generator[Line]:
    """Fill files and folders as the command does. `mesh` adds the 3D drape: "ply", "obj", "stl" or "glb"."""
    endings = [f".{mesh}"] if mesh else []
    inputs = find_captures(paths, references, Path(output), PICTURE_SUFFIXES)
    sources = [item.path for item in inputs]
    jobs = list(
        zip(sources, plan_outputs(inputs, Path(output), PICTURE_OUTPUT_SUFFIXES, endings), strict=True)
    )
    work = partial(_fill_file, tester, model, endings)
    with closing(run_resumable(work, jobs, sources, workers=workers, ray=ray)) as outcomes:
        for source, outcome in zip(sources, progress(outcomes, len(jobs)), strict=True):
            yield from as_lines(source, outcome)


def _fill_file(tester: Tester, model: Path | None, mesh_endings: list[str], job: tuple[Path, Path]) -> Line:
    from muslin.drape.fill import fill
    from muslin.drape.mesh import write_mesh
    from muslin.model import load_model
    from muslin.pictures import write_picture

    source, path = job
    network = load_model(model, "fill", tasks=("fill", "translate"))
    if network.card.task == "translate":
        from muslin.model.translate import run_generator

        if mesh_endings:
            raise UsageError(
                f"{model}: this model paints pictures only. Leave out `mesh`, or name a fill model."
            )
        write_picture(path, run_generator(source, network).pixels)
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
