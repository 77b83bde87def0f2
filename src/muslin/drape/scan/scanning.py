"""From a shot's folder, or another scanner's file, to a mesh."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from muslin.drape.mesh import UNITS_MM, UP_AXES
from muslin.drape.scan.depth import parse_depth_unit
from muslin.drape.scan.folder import Shot, find_shots
from muslin.drape.scan.fusion import fuse, fuse_cameras
from muslin.drape.scan.rig import Rig
from muslin.drape.scan.surface import Scan, reconstruct
from muslin.drape.scan.views import View, camera_files, read_foreign, read_view, with_given_lenses
from muslin.errors import MuslinError, UsageError

NEEDS_RIG = "cameras' files need their rig. Calibrate the cameras, and give the result as `rig`."


def scan(
    source: str | os.PathLike[str] | Shot,
    rig: Rig | str | os.PathLike[str] | None = None,
    depth_unit: str | float | None = None,
    unit: str | None = None,
    up: str | None = None,
) -> Scan:
    """One drape as a mesh, from a folder with each camera's depth or from a whole cloud or mesh in one file.

    `depth_unit` is that of depth pictures. `unit` and `up` are those of clouds and meshes, which are worked
    out unless named.
    """
    depth_unit_mm = parse_depth_unit(depth_unit)
    if unit is not None and unit not in UNITS_MM:
        raise UsageError(f"`unit={unit}`: use {', '.join(UNITS_MM)}.")
    if up is not None and up not in UP_AXES:
        raise UsageError(f"`up={up}`: use {', '.join(UP_AXES)}.")
    if not isinstance(source, Shot) and not Path(source).is_dir():
        upward = None if up is None else np.array(UP_AXES[up][2], float)
        return reconstruct(fuse([read_foreign(Path(source), unit)], upward))
    if rig is None:
        raise UsageError(NEEDS_RIG)

    shot = source if isinstance(source, Shot) else _only_shot(Path(source))
    cameras = with_given_lenses(rig if isinstance(rig, Rig) else Rig.load(rig), shot)
    files = camera_files(shot, cameras)

    def read(name: str, owner: str) -> View:
        return read_view(
            files[owner], name, cameras.cameras[name], depth_unit_mm or cameras.depth_unit_mm, unit
        )

    fused = fuse_cameras(list(files), read)
    return replace(reconstruct(fused), shifts_mm=dict(zip(files, fused.shifts_mm.tolist(), strict=True)))


def _only_shot(folder: Path) -> Shot:
    shots = find_shots(folder)
    if len(shots) != 1:
        raise MuslinError(
            f"the folder holds {len(shots)} shots. Name one that holds CAMERA-depth.png for each camera."
        )
    return shots[0]
