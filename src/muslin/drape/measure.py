"""Measure a drape from its silhouette, a tester's photo or a mesh."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from muslin.drape.indicators import Indicators, indicators
from muslin.drape.mesh import Mesh, read_mesh
from muslin.drape.outline.silhouette import Silhouette, check_coefficient, find_silhouette
from muslin.drape.render import top_view
from muslin.drape.stiffness import bending_length_mm
from muslin.drape.tester import CUSICK, Tester
from muslin.files import MESH_SUFFIXES
from muslin.pictures import PictureSource

DrapeSource = PictureSource | Mesh | Silhouette

_MESH_VIEW = (800, 800)


@dataclass(frozen=True)
class Measurement(Indicators):
    """A drape's indicators, with its bending length, its tester and its camera."""

    bending_length_mm: float | None
    """An estimate from simulated fabrics that drape like this one."""
    bending_length_low_mm: float | None
    bending_length_high_mm: float | None
    """With the low end, an interval meant to hold 90% of instruments' readings of real cloth."""
    specimen_mm: float
    disk_mm: float
    mm_per_pixel: float | None
    camera_distance_mm: float | None
    camera_tilt_deg: float | None
    """Of the camera that was taken out, if one was: from the lens to the disk's centre, and off its axis."""
    warp_angle_deg: float | None
    """The cover disk's arrow, anticlockwise from the picture's right."""
    doubtful: bool
    """Whether the outline should be checked by eye. The note says why."""
    note: str | None
    silhouette: Silhouette = field(repr=False, compare=False)

    def as_line(self) -> dict[str, Any]:
        """All but the silhouette, ready for JSON, with no more digits than mean anything."""
        line = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "silhouette"}
        if self.note is None:
            del line["note"]
        line["fourier"] = [round(term, 5) for term in self.fourier]
        return {
            key: float(f"{value:.5g}") if isinstance(value, float) else value for key, value in line.items()
        }


def measure(
    source: DrapeSource, tester: Tester = CUSICK, unit: str | None = None, up: str | None = None
) -> Measurement:
    """A drape's indicators. `unit` and `up` are for a mesh file whose own cannot be told."""
    is_mesh = names_a_mesh(source)
    if is_mesh:
        source = mesh_silhouette(read_mesh(source, tester, unit, up), tester)  # type: ignore[arg-type]
    silhouette = find_silhouette(source, tester)  # type: ignore[arg-type]
    found = indicators(silhouette)
    coefficient, camera = found.drape_coefficient, silhouette.camera
    lengths = (None, None, None) if coefficient is None else bending_length_mm(coefficient, silhouette.tester)
    return Measurement(
        **vars(found),
        bending_length_mm=lengths[0],
        bending_length_low_mm=lengths[1],
        bending_length_high_mm=lengths[2],
        specimen_mm=silhouette.tester.specimen_mm,
        disk_mm=silhouette.tester.disk_mm,
        mm_per_pixel=silhouette.mm_per_pixel if silhouette.scale_known and not is_mesh else None,
        camera_distance_mm=camera.distance_mm if camera else None,
        camera_tilt_deg=round(camera.tilt_deg, 1) if camera else None,
        warp_angle_deg=silhouette.warp_angle_deg,
        doubtful=bool(silhouette.doubts),
        note=silhouette.note_with("the drape coefficient and all lengths are left out."),
        silhouette=silhouette,
    )


def names_a_mesh(source: object) -> bool:
    return isinstance(source, Mesh) or (
        isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in MESH_SUFFIXES
    )


def mesh_silhouette(mesh: Mesh, tester: Tester) -> Silhouette:
    """The shadow that a mesh casts straight down."""
    scale = 2.1 * float(np.abs(mesh.vertices[:, :2]).max()) / _MESH_VIEW[0]
    unscaled = tester.at_scale(None)
    traced = find_silhouette(top_view(mesh, _MESH_VIEW, scale).binary, unscaled)
    middle = (_MESH_VIEW[0] - 1) / 2
    silhouette = replace(traced, centre=(middle, middle), mm_per_pixel=scale, scale_known=True)
    check_coefficient(silhouette.area_mm2, tester, "Check `unit`, `specimen` and `disk`.")
    return silhouette


def table_row(line: Mapping[str, Any]) -> dict[str, Any]:
    """A measurement's line with one number in each cell."""
    row = {key: value for key, value in line.items() if key not in ("fourier", "note")}
    return row | {f"fourier_{order}": term for order, term in enumerate(line.get("fourier", ()), 1)}


def summarise(captures: Iterable[Measurement | Mapping[str, Any]]) -> dict[str, float | int | None]:
    """The count of a fabric's captures, and each indicator's mean and sample standard deviation."""
    rows = [table_row(item.as_line() if isinstance(item, Measurement) else item) for item in captures]
    summary: dict[str, float | int | None] = {"captures": len(rows)}
    names = [item.name for item in fields(Indicators) if item.name != "fourier"]
    names += ["bending_length_mm", *(key for key in (rows[0] if rows else ()) if key.startswith("fourier_"))]
    for name in names:
        values = [row[name] for row in rows if row[name] is not None]
        summary[f"{name}_mean"] = float(f"{np.mean(values):.5g}") if values else None
        summary[f"{name}_sd"] = float(f"{np.std(values, ddof=1):.3g}") if len(values) > 1 else None
    return summary
