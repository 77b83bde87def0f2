"""Meshes as training examples: the true surface along rays, and an outline with a real picture's faults."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.dataset import SETTINGS_FILE, DataSet, DrapePair, read_dataset
from muslin.drape.fill import RAYS
from muslin.drape.mesh import Mesh
from muslin.drape.outline.scale import ratios
from muslin.drape.render import picture_scale, top_view
from muslin.drape.skirt import sample_rays
from muslin.drape.tester import Tester
from muslin.errors import MuslinError, UsageError
from muslin.training.fill.network import STEPS
from muslin.training.task import Example

_SIDE = 448
_SHARES = np.linspace(0, 1, STEPS, dtype=np.float32)
_TURNS = np.arange(RAYS, dtype=np.float32) / RAYS
_DIRECTIONS = polygon.from_radii(np.ones(RAYS))


@dataclass(frozen=True, eq=False)
class Surveyed:
    """One drape, along rays from the disk's true centre."""

    tester: Tester
    radii_mm: np.ndarray
    surface: np.ndarray
    """Rays x steps x (drop in overhangs, normal's z, whether cloth is there)."""


def find_datasets(data: Path) -> list[DataSet]:
    """The data set at `data`, or those in its subfolders."""
    folders = (
        [data]
        if (data / SETTINGS_FILE).exists()
        else sorted(p.parent for p in data.glob(f"*/{SETTINGS_FILE}"))
    )
    if not folders:
        raise UsageError(
            f"{data}: the fill recipe learns from meshes, in a folder that muslin dataset made. "
            "For your own, run: muslin dataset MESHES --tester 300/180 -o FOLDER"
        )
    return [read_dataset(folder) for folder in folders]


def fingerprint(datasets: list[DataSet]) -> str:
    return hashlib.sha256(
        repr([(dataset.tester, dataset.pairs) for dataset in datasets]).encode()
    ).hexdigest()


def drapes_of(datasets: list[DataSet], split: str) -> list[tuple[DataSet, DrapePair]]:
    """One pair for each mesh in the split: examples are turned anyway."""
    return [
        (dataset, pair)
        for dataset in datasets
        for pair in {pair.mesh: pair for pair in dataset.pairs if pair.split == split}.values()
    ]


def survey_all(drapes: list[tuple[DataSet, DrapePair]]) -> list[Surveyed]:
    """Read every mesh once, so that steps never wait for one and a bad one stops the run at its start."""
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        return list(pool.map(_survey_pair, drapes))


def _survey_pair(drape: tuple[DataSet, DrapePair]) -> Surveyed:
    dataset, pair = drape
    try:
        return survey(dataset.mesh(pair), dataset.tester)
    except MuslinError as error:
        raise UsageError(f"{dataset.folder / pair.mesh}: {error}") from None


def survey(mesh: Mesh, tester: Tester) -> Surveyed:
    scale = picture_scale(Tester(tester.specimen_mm, tester.disk_mm), (_SIDE, _SIDE))
    view = top_view(mesh, (_SIDE, _SIDE), scale)
    layers = cv2.merge(
        [view.height_mm / -np.float32(tester.overhang_mm), view.normal_z, view.mask.astype(np.float32)]
    )

    def along_rays(picture: np.ndarray, radii_px: np.ndarray) -> np.ndarray:
        x, y = ((_SIDE - 1) / 2 + radii_px * axis[:, None] for axis in (_DIRECTIONS * (1, -1)).T)
        return cv2.remap(picture, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)

    # Summing the cover over the last pixels of a ray places its end to a fraction of one.
    cover = along_rays(layers[..., 2], np.arange(_SIDE // 2))
    last = _SIDE // 2 - 1 - (cover[:, ::-1] >= 0.5).argmax(axis=1)
    ends = np.take_along_axis(cover, np.minimum(last[:, None] + np.arange(-1, 3), _SIDE // 2 - 1), 1)
    rim_px = tester.disk_radius_mm / scale
    reach_px = np.maximum(last - 1.5 + ends.sum(axis=1), rim_px)
    surface = along_rays(layers, rim_px + np.outer(reach_px - rim_px, _SHARES))
    surface[..., :2] /= np.maximum(surface[..., 2:], 1e-3)
    surface[..., 2] = surface[..., 2] > 0.05
    return Surveyed(tester, reach_px * scale, surface.astype(np.float16))


def example(drape: Surveyed, rng: np.random.Generator, noise: float = 1.0) -> Example:
    """The drape turned and perhaps mirrored, from a centre, at a scale and with an edge that may be off."""
    tester, overhang_mm = drape.tester, drape.tester.overhang_mm
    rows = (rng.integers(RAYS) + rng.choice((-1, 1)) * np.arange(RAYS)) % RAYS
    radii, surface = drape.radii_mm[rows], drape.surface[rows]
    # Faults of the picture grow with the specimen. These sizes are for one of 300 mm.
    mm = noise * tester.specimen_mm / 300

    # The centre is known, or a little off, or taken to be the shadow's centroid.
    kind = rng.random()
    if kind < 0.5:
        centre = np.zeros(2)
    elif kind < 0.75:
        centre = rng.normal(0, min(1.8 * mm, 0.05 * overhang_mm), 2)
    else:
        centre = polygon.centroid(radii[:, None] * _DIRECTIONS)
    outward, sideways = _DIRECTIONS @ centre, _DIRECTIONS @ (centre[1], -centre[0])
    places = tester.disk_radius_mm + np.outer(radii - tester.disk_radius_mm, _SHARES)
    turns = (_TURNS[:, None] + sideways[:, None] / (2 * np.pi * places)).astype(np.float32)
    surface = sample_rays(surface, turns, np.tile(_SHARES, (RAYS, 1)))
    radii = np.interp(turns[:, -1], _TURNS, radii, period=1)
    # Where the cloth hangs sheer it covers no pixels, but the mesh still needs it.
    area = (radii - tester.disk_radius_mm + 0.08 * overhang_mm)[:, None] * places * (surface[..., 2] > 0.99)

    seen = radii - outward
    for sigma, size_mm in ((1.0, 0.25), (3.0, 0.2), (9.0, 0.3)):
        rough = polygon.smoothed(rng.normal(size=RAYS), sigma) * np.sqrt(3.5 * sigma)
        seen = seen + rough * size_mm * mm * rng.exponential()
    seen = polygon.smoothed(seen, rng.uniform(0.3, 1.2))
    if rng.random() < 0.3:
        seen *= 1 + rng.normal(0, 0.015 * noise)
    return {
        **ratios(seen, tester),
        "drop": surface[..., 0],
        "normal_z": surface[..., 1],
        "area": (area / area.mean()).astype(np.float32),
        "offset": (-centre / overhang_mm).astype(np.float32),
    }
