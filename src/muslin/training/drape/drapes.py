"""Simulated drapes to learn from: one each of many fabrics, on testers of several proportions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from muslin.drape.mesh import Mesh, ring_mesh
from muslin.drape.simulate import Fabric, random_fabric, simulate
from muslin.drape.simulate.fabric import least_bias_mm
from muslin.drape.tester import CUSICK, Tester
from muslin.files import atomic_path

TEST_FABRICS = 40
CAPTURES = 6
_ANGLES = 256
_CHUNK = 40


@dataclass(frozen=True, eq=False)
class Drape:
    fabric: Fabric
    tester: Tester
    rings: np.ndarray
    """The skirt: rings x angles x 3, in mm, from the disk's edge to the hem. The warp is along x."""

    @property
    def mesh(self) -> Mesh:
        return ring_mesh(self.rings)


def training_drapes(cache: Path, count: int) -> list[Drape]:
    return _simulated(cache / "training", [(*_varied(n), n) for n in range(count)])


def unseen_drapes(cache: Path) -> list[Drape]:
    """CAPTURES drapes in a row of each of TEST_FABRICS, limp to stiff, that no model learns from."""
    rng = np.random.default_rng(1616)
    fabrics = [random_fabric(rng, (number + 0.5) / TEST_FABRICS) for number in range(TEST_FABRICS)]
    jobs = [(fabrics[n // CAPTURES], CUSICK, 100_000 + n) for n in range(TEST_FABRICS * CAPTURES)]
    return _simulated(cache / "unseen", jobs)


def _varied(number: int) -> tuple[Fabric, Tester]:
    """A fabric scaled to its tester's overhang, with warp and weft further apart than is usual."""
    rng = np.random.default_rng([16, number])
    tester = Tester(300, [180, 180, 150, rng.uniform(135, 230)][number % 4])
    usual, scale = random_fabric(rng), tester.overhang_mm / CUSICK.overhang_mm
    spread = np.exp(np.clip(rng.normal(0, 0.4), -1, 1) / 2)
    warp, weft, bias = usual.bending_lengths_mm
    warp, weft = np.sqrt(warp * weft) * scale * np.array([spread, 1 / spread])
    assert usual.shear_n_per_m and usual.stretch_n_per_m
    fabric = replace(
        usual,
        warp_mm=warp,
        weft_mm=weft,
        bias_mm=max(bias * scale, 1.1 * least_bias_mm(warp, weft)),
        shear_n_per_m=usual.shear_n_per_m * scale,
        stretch_n_per_m=usual.stretch_n_per_m * scale,
    )
    return fabric, tester


def _simulated(folder: Path, jobs: list[tuple[Fabric, Tester, int]]) -> list[Drape]:
    skirts = cached(folder, lambda number: rings_of(simulate(*jobs[number])).astype(np.float32), len(jobs))
    return [Drape(fabric, tester, rings) for (fabric, tester, _), rings in zip(jobs, skirts, strict=True)]


def cached(folder: Path, make: Callable[[int], np.ndarray], count: int) -> np.ndarray:
    """`make` of each number below `count`, stacked. Finished chunks are kept in the folder."""
    chunks = []
    for start in range(0, count, _CHUNK):
        end = min(start + _CHUNK, count)
        path = folder / f"{start}-{end}.npy"
        if not path.exists():
            with atomic_path(path) as partial, partial.open("wb") as file:
                np.save(file, np.array([make(number) for number in range(start, end)]))
        chunks.append(np.load(path))
    return np.concatenate(chunks)


def rings_of(mesh: Mesh) -> np.ndarray:
    """The inverse of `ring_mesh`, at _ANGLES angles."""
    angles = np.count_nonzero(mesh.faces[:, 0] == 0)
    rings = mesh.vertices[1:].reshape(-1, angles, 3)[2:]
    return rings[:, np.arange(_ANGLES) * angles // _ANGLES]
