"""muslin calibrate, scan and virtual-rig."""

import re
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from muslin.cli.options import Json, Output, Ray, Workers
from muslin.cli.report import Line, run_and_report
from muslin.cli.simulate import MeshFormat, Unit, Up
from muslin.cli.tester import DIAMETERS, NO_OPTIONS, TesterOptions, takes_tester
from muslin.drape.tester import Tester
from muslin.errors import MuslinError, UsageError
from muslin.files import (
    DEFAULT_OUTPUT,
    MESH_SUFFIXES,
    PICTURE_SUFFIXES,
    Input,
    companion,
    find_inputs,
    names_a_file,
    plan_outputs,
    write_bytes,
)

if TYPE_CHECKING:
    from muslin.drape.scan import Rig, VirtualRig
    from muslin.drape.scan.folder import Shot
    from muslin.drape.scan.target import Target

app = typer.Typer()

DepthUnit = Annotated[
    str | None,
    typer.Option(metavar="UNIT", help="One step of the depth pictures: mm, m, 0.1mm...  [default: mm]"),
]
_CLOUD_ENDING = ".pcd"


@app.command()
def calibrate(
    board: Annotated[str, typer.Option(metavar="9x6", help="Inner corners, across and down.")],
    square: Annotated[float, typer.Option(metavar="MM", help="The side of one square.")],
    folder: Annotated[Path | None, typer.Argument(help="Each camera's pictures of the target.")] = None,
    thickness: Annotated[float, typer.Option(metavar="MM", help="The thickness of the T's panels.")] = 5,
    depth_unit: DepthUnit = None,
    print_target: Annotated[
        Path | None, typer.Option(metavar="FILE.pdf", help="Write the targets at true scale.")
    ] = None,
    output: Output = DEFAULT_OUTPUT,
    as_json: Json = False,
) -> None:
    """Find every camera's lens and pose, and write a rig file."""
    counts = re.fullmatch(r"\s*(\d{1,4})\s*[xX\u00d7]\s*(\d{1,4})\s*", board)
    if not counts:
        raise UsageError(f"--board {board}: give the inner corners across and down, such as 9x6.")
    if folder is None and print_target is None:
        raise UsageError("name the folder of pictures, or write a target with --print-target FILE.pdf.")
    path = output if names_a_file(output) else output / "rig.json"
    if path.suffix.lower() in (*PICTURE_SUFFIXES, *MESH_SUFFIXES, ".csv", ".npy", ".pcd", ".xyz", ".txt"):
        raise UsageError(f"-o {output}: a rig file is JSON. End its name in .json.")
    from muslin.drape.scan.target import Target

    target = Target(int(counts[1]), int(counts[2]), square, thickness)
    if print_target:
        _print_target(target, print_target)
    if folder:
        work = partial(_calibrate, target=target, depth_unit=depth_unit, path=path)
        run_and_report(work, [folder], [folder], as_json=as_json, as_text=_describe_rig)


def _print_target(target: Target, path: Path) -> None:
    from muslin.drape.scan.printing import target_pdf

    if path.suffix.lower() != ".pdf":
        raise UsageError(f"--print-target {path}: the target is a PDF. End its name in .pdf.")
    write_bytes(path, target_pdf(target))
    print(f"Wrote {path}. Print it at actual size, and measure the squares.", file=sys.stderr)


def _calibrate(folder: Path, target: Target, depth_unit: str | None, path: Path) -> Line:
    from muslin.drape.scan import calibrate

    rig = calibrate(folder, (target.columns, target.rows), target.square_mm, depth_unit, target.thickness_mm)
    rig.save(path)
    cameras = rig.cameras.items()
    return {
        "output": str(path),
        "cameras": {name: camera.pose.tolist() for name, camera in cameras},
        "intrinsics": {name: asdict(max(c.lenses, key=lambda lens: lens.width)) for name, c in cameras},
        "error_px": {name: round(camera.error_px, 4) for name, camera in cameras},
        "error_mm": {name: round(camera.error_mm, 4) for name, camera in cameras},
        "shots": {name: camera.shots for name, camera in cameras},
        **({"note": "; ".join(rig.notes) + "."} if rig.notes else {}),
    }


def _describe_rig(line: Line) -> str:
    width = max(map(len, ["camera", *line["cameras"]]))
    rows = [
        f"{name:{width}}  {line['shots'][name]:5}  {lens['fx']:8.2f}  "
        f"{line['error_px'][name]:8.2f}  {line['error_mm'][name]:8.2f}"
        for name, lens in line["intrinsics"].items()
    ]
    heading = f"{'camera':{width}}  shots        fx  error px  error mm"
    return "\n".join([heading, *rows, f"{line['input']} -> {line['output']}"])


@app.command()
def scan(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FOLDER...", help="Shots, or another scanner's clouds or meshes.")
    ],
    rig_file: Annotated[Path | None, typer.Option("--rig", help="From `muslin calibrate`.")] = None,
    depth_unit: DepthUnit = None,
    unit: Unit = None,
    up: Up = None,
    cloud: Annotated[bool, typer.Option("--cloud", help="Also write the fused cloud, NAME.pcd.")] = False,
    kind: MeshFormat = "ply",
    output: Output = DEFAULT_OUTPUT,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Turn depth cameras' shots of drapes into meshes."""
    from muslin.drape.scan import Rig

    try:
        rig = Rig.load(rig_file) if rig_file else None
    except MuslinError as error:
        raise UsageError(f"--rig {rig_file}: {error}") from None
    found = [drape for path in paths for drape in _find_drapes(path, rig, output)]
    captures = [file for source, _ in found if not isinstance(source, Path) for file in source.paths]
    outputs = plan_outputs(
        [item for _, item in found], output, (f".{kind}", *MESH_SUFFIXES), [_CLOUD_ENDING] if cloud else []
    )
    written = {file.resolve() for path in outputs for file in (path, companion(path, _CLOUD_ENDING))}
    if clash := next((file for file in captures if file.resolve() in written), None):
        raise UsageError(f"-o {output} would overwrite the input {clash}. Choose another name.")
    run_and_report(
        partial(_scan, rig=rig, depth_unit=depth_unit, unit=unit, up=up, with_cloud=cloud),
        [(source, path) for (source, _), path in zip(found, outputs, strict=True)],
        [item.path for _, item in found],
        as_json=as_json,
        as_text=lambda line: f"{line['input']} -> {line['output']} ({line['seen']:.0%} of the specimen seen)",
        workers=workers,
        ray=ray,
    )


def _find_drapes(path: Path, rig: Rig | None, output: Path) -> list[tuple[Shot | Path, Input]]:
    from muslin.drape.scan.folder import CLOUD_SUFFIXES, find_shots
    from muslin.drape.scan.scanning import NEEDS_RIG

    try:
        shots = find_shots(path, skip=output) if path.is_dir() else []
    except MuslinError as error:
        raise UsageError(f"{path}: {error}") from None
    if rig and path.is_dir():
        if not shots:
            raise UsageError(f"{path}: the folder holds no shot. Name one with each CAMERA-depth.png.")
        # The suffix keeps a dot in a folder's name from being taken for one.
        return [(shot, Input(shot.folder / shot.number, Path(f"{shot.name}.shot"))) for shot in shots]
    if any("depth" in files for shot in shots for files in shot.files.values()):
        raise UsageError(f"{path}: {NEEDS_RIG}")
    suffixes = tuple(dict.fromkeys(MESH_SUFFIXES + CLOUD_SUFFIXES))
    return [(item.path, item) for item in find_inputs([path], suffixes, skip=output)]


def _scan(
    job: tuple[Shot | Path, Path],
    rig: Rig | None,
    depth_unit: str | None,
    unit: str | None,
    up: str | None,
    with_cloud: bool,
) -> Line:
    from muslin.drape.mesh import write_mesh
    from muslin.drape.scan import scan
    from muslin.drape.scan.clouds import write_cloud

    source, path = job
    result = scan(source, rig, depth_unit, unit, up)
    if with_cloud:
        write_cloud(companion(path, _CLOUD_ENDING), result.cloud)
    write_mesh(path, result.mesh)
    return {
        "output": str(path),
        "seen": round(result.seen, 3),
        "specimen_mm": round(result.specimen_mm, 1),
        "noise_mm": round(result.noise_mm, 2),
        "shifts_mm": {name: round(shift, 2) for name, shift in result.shifts_mm.items()},
        **({"note": result.note} if result.note else {}),
    }


@app.command()
@takes_tester(*DIAMETERS)
def virtual_rig(
    meshes: Annotated[list[Path], typer.Argument(metavar="MESH...", help="Drapes to put on the stand.")],
    cameras: Annotated[int, typer.Option(metavar="N", help="At equal angles around the disk.")] = 4,
    distance: Annotated[float, typer.Option(metavar="MM", help="From each camera to the disk.")] = 600,
    elevation: Annotated[float, typer.Option(metavar="DEGREES", help="Of the cameras, above level.")] = 35,
    noise: Annotated[float, typer.Option(metavar="MM", help="Depth noise, one standard deviation.")] = 1.5,
    seed: Annotated[int, typer.Option(metavar="N", help="For the mounting errors and the noise.")] = 0,
    options: TesterOptions = NO_OPTIONS,
    unit: Unit = None,
    up: Up = None,
    output: Annotated[Path, typer.Option("-o", "--output", help="A folder.")] = DEFAULT_OUTPUT
    / "virtual-rig",
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Photograph the target and drapes with virtual depth cameras, and say how well they scan."""
    from muslin.drape.scan import VirtualRig
    from muslin.drape.scan.trial import set_up

    virtual = VirtualRig(cameras, distance, elevation, noise, seed)
    tester = options.tester()
    inputs = find_inputs(meshes, MESH_SUFFIXES, skip=output)
    rig = set_up(virtual, output)
    folders = [path.with_suffix("") for path in plan_outputs(inputs, output / "drapes", (".shot",))]
    run_and_report(
        partial(_try_drape, virtual=virtual, rig=rig, tester=tester, unit=unit, up=up),
        [(item.path, folder, seed) for seed, (item, folder) in enumerate(zip(inputs, folders, strict=True))],
        [item.path for item in inputs],
        as_json=as_json,
        as_text=lambda line: (
            f"{line['input']} -> {line['output']} ({line['seen']:.0%} seen, "
            f"mean surface error {line['surface_error_mm']:.2f} mm)"
        ),
        workers=workers,
        ray=ray,
    )


def _try_drape(
    job: tuple[Path, Path, int],
    virtual: VirtualRig,
    rig: Rig,
    tester: Tester,
    unit: str | None,
    up: str | None,
) -> Line:
    from muslin.drape.mesh import read_mesh
    from muslin.drape.scan.trial import try_drape

    path, folder, seed = job
    trial = try_drape(read_mesh(path, tester, unit, up), virtual, rig, folder, seed)
    return {
        "output": str(folder),
        "seen": round(trial.scan.seen, 3),
        "surface_error_mm": round(trial.error_mm, 3),
    }
