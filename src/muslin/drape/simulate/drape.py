"""Hang a round specimen over a disk."""

import math

import numpy as np
from threadpoolctl import ThreadpoolController

from muslin.drape.mesh import Mesh, ring_mesh
from muslin.drape.simulate.contact import GAP_MM, Contact
from muslin.drape.simulate.fabric import USUAL_BENDING_LENGTH_MM, Fabric
from muslin.drape.simulate.scatter import Scatter, usual_folds
from muslin.drape.simulate.sheet import ring_sheet
from muslin.drape.simulate.shell import Shell
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import MuslinError, UsageError

# Drapes scale by similarity, so every specimen is solved at this radius, where the tolerances are set.
_RADIUS_MM = 150.0
_MAX_SPOKES = 512
_MAX_CELLS = 12_000
_MESH_ANGLES = 256
_MESH_RINGS = np.linspace(0, 1, 24) ** 1.5


# These matrices are so small that BLAS's threads spend longer waiting for each other than working.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def simulate(
    fabric: Fabric | float = USUAL_BENDING_LENGTH_MM,
    tester: Tester = CUSICK,
    seed: int = 0,
    fineness: float = 1.0,
) -> Mesh:
    """One drape of a fabric, or of a usual one with that bending length in mm. The warp is along x.

    The specimen is held flat on the disk, as by the cover disk of ISO 9073-9. Each seed lays it down anew.
    A `fineness` of 2 halves the size of the cells that it is solved on.
    """
    fabric = fabric if isinstance(fabric, Fabric) else Fabric(fabric)
    if seed < 0:
        raise UsageError(f"`seed={seed}`: give a whole number from 0 up.")
    if not fineness >= 1:
        raise UsageError(f"a fineness of {fineness:g} is too coarse. Give 1 or more.")
    scale = _RADIUS_MM / tester.specimen_radius_mm
    disk_mm = scale * tester.disk_radius_mm
    overhang = _RADIUS_MM - disk_mm
    warp, weft, bias = (scale * length for length in fabric.bending_lengths_mm)
    stretch, shear = (scale * modulus for modulus in fabric.membrane_mm)
    grids = _grids(scale * fabric.bending_length_mm, stretch, shear, disk_mm, fineness)
    sheets = [ring_sheet(disk_mm, _RADIUS_MM, *grid) for grid in grids]
    scatter = Scatter.drawn(seed, scale * fabric.bending_length_mm, disk_mm, overhang)

    def hang(careful: bool) -> tuple[np.ndarray, bool]:
        previous, points = sheets[0], scatter.laid(sheets[0])
        for sheet in sheets:
            shell = Shell(
                sheet, (warp, weft, bias), (stretch, shear), scatter.heaviness(sheet), scatter.unloaded(sheet)
            )
            points, at_rest = shell.settle(
                sheet.fitted(previous, points),
                stride_mm=GAP_MM / 2 if careful else overhang / 9,
                tolerance_mm=0.3 if sheet is sheets[-1] else 1.0,
                imbalance=0.002,
                damping=0.2 if sheet is sheets[0] else 0.005,
                contact=Contact(sheet, disk_mm, _RADIUS_MM).push if careful else None,
            )
            previous = sheet
        return points, at_rest

    # Folds seldom meet, and a fall in steps too short for them to pass through each other is much slower.
    points, at_rest = hang(careful=False)
    if not at_rest or len(Contact(sheets[-1], disk_mm, _RADIUS_MM).overlaps(points)[0]):
        points, at_rest = hang(careful=True)
    if not at_rest:
        raise MuslinError("the cloth did not come to rest. Try another `seed`.")
    angles = max(_MESH_ANGLES, sheets[-1].across.count)
    rings = sheets[-1].surface(points, np.arange(angles) / angles, _MESH_RINGS)
    return ring_mesh(rings.transpose(1, 0, 2) / scale)


def _grids(
    bending_mm: float, stretch_mm: float, shear_mm: float, disk_mm: float, fineness: float
) -> list[tuple[int, int]]:
    """Spokes and spans for each stage, coarse to fine."""
    # The length over which the cloth turns down at the disk's edge, where stretch and bending balance.
    turn_mm = (bending_mm**3 * disk_mm**2 / (stretch_mm**0.7 * shear_mm**0.3)) ** 0.25
    folds = usual_folds(disk_mm, _RADIUS_MM - disk_mm)
    spokes = max(64, 8 * folds, 1.2 * math.pi * disk_mm / turn_mm, 2.6 * math.pi * _RADIUS_MM / bending_mm)
    spans = max(5, 0.32 * (_RADIUS_MM - disk_mm) / turn_mm)
    if spokes > _MAX_SPOKES or spokes * spans * fineness**2 > _MAX_CELLS:
        raise UsageError(
            "this fabric's folds are too fine to simulate on so large a specimen. Check that bending lengths "
            "are in millimetres (real ones are 8 to 40), or lower `shear`, `stretch` or `specimen`."
        )
    stages = [0.7, 1.0] if fineness == 1 else [0.7, 1.0, fineness]
    return [(8 * math.ceil(spokes * stage / 8), math.ceil(spans * stage)) for stage in stages]
