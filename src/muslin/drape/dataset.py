"""The second paper's data set: pairs of silhouettes and shaded drapes, from simulated or scanned meshes."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from muslin.batch import Outcome, run_batch
from muslin.drape.mesh import Mesh, read_mesh, write_mesh
from muslin.drape.render import PAPER_SIZE, picture_scale, render
from muslin.drape.tester import Tester
from muslin.errors import MuslinError, UsageError
from muslin.files import MESH_SUFFIXES, find_inputs, plan_outputs, write_bytes
from muslin.pictures import write_picture
from muslin.tables import read_table, write_table

if TYPE_CHECKING:
    from muslin.drape.simulate import Fabric

FORMAT_VERSION = 1
SETTINGS_FILE = "tester.json"
PAIRS_FILE = "drapes.csv"
MAX_PAIRS = 2_000_000
PAPER_TESTER = Tester.named("240/120")
_SEEDS_TRIED = 3


@dataclass(frozen=True)
class Design:
    """All that decides a data set's content. The defaults are the paper's, but for the split."""

    tester: Tester = PAPER_TESTER
    fabrics: int = 51
    drapes: int = 100
    """Of each fabric."""
    turns: int = 2
    """Further pictures of each drape, each turned at random."""
    size: tuple[int, int] = PAPER_SIZE
    split: Literal["fabric", "paper"] = "fabric"
    """The paper splits pictures at random, so that turns of one drape fall on both sides."""
    seed: int = 0


@dataclass(frozen=True)
class DrapePair:
    name: str
    split: str
    fabric: str
    mesh: Path
    """Within the data set's folder."""
    turn_degrees: float
    """How far the mesh is turned anticlockwise in this pair's pictures."""

    def picture(self, side: Literal["silhouettes", "shaded"]) -> Path:
        return Path(self.split, side, f"{self.name}.png")


@dataclass(frozen=True)
class DataSet:
    """A folder of silhouettes, their shaded pictures and their meshes, split for training."""

    folder: Path
    tester: Tester
    size: tuple[int, int]
    pairs: tuple[DrapePair, ...]
    simulated: bool
    failures: tuple[tuple[str, str], ...] = ()
    """The input and the message for each drape that could not be made."""

    def mesh(self, pair: DrapePair) -> Mesh:
        """The drape as the pair's pictures show it."""
        return _stored(self.folder / pair.mesh, self.tester).turned(np.radians(pair.turn_degrees))


@dataclass(frozen=True)
class _Drape:
    mesh: Path
    fabric: str
    source: Path | Fabric
    seed: int = 0


Progress = Callable[[Iterable[Outcome[bool]], int], Iterable[Outcome[bool]]]


def make_dataset(
    folder: Path | str,
    design: Design = Design(),
    meshes: Sequence[Path | str] = (),
    *,
    unit: str | None = None,
    up: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = lambda outcomes, total: outcomes,
) -> DataSet:
    """Make the data set, or finish it. With `meshes`, those take the place of simulated drapes."""
    folder = Path(folder)
    tester = design.tester.at_scale(picture_scale(design.tester, design.size))
    if not meshes and design.fabrics * design.drapes * (1 + design.turns) > MAX_PAIRS:
        raise UsageError(
            f"that is over the limit of {MAX_PAIRS:,} pairs. Make several sets, with other seeds."
        )
    fabrics = {} if meshes else _fabrics(design)
    drapes = _scanned(meshes, folder) if meshes else _simulated(fabrics, design)
    pairs = _pairs(drapes, design)
    _claim(folder, {**asdict(tester), **_settings(design, drapes if meshes else (), unit, up)})
    if fabrics:
        rows = (
            {"fabric": n, "bending_length_mm": round(f.bending_length_mm, 2), **asdict(f)}
            for n, f in fabrics.items()
        )
        write_table(folder / "fabrics.csv", rows)

    def is_done(drape: _Drape, own: list[DrapePair]) -> bool:
        files = [drape.mesh, *(pair.picture(side) for pair in own for side in ("shaded", "silhouettes"))]
        return all((folder / file).is_file() for file in files)

    jobs = [job for job in zip(drapes, pairs, strict=True) if not is_done(*job)]
    outcomes = run_batch(partial(_make, folder, tester, design.size, unit, up), jobs, workers, ray)
    failed = {
        drape.mesh: (str(drape.source if meshes else drape.mesh), outcome.error)
        for (drape, _), outcome in zip(jobs, progress(outcomes, len(jobs)), strict=True)
        if outcome.error
    }
    made = tuple(pair for own in pairs for pair in own if pair.mesh not in failed)
    if made:
        write_table(folder / PAIRS_FILE, ({**asdict(pair), "mesh": pair.mesh.as_posix()} for pair in made))
    return DataSet(folder, tester, design.size, made, not meshes, tuple(failed.values()))


def read_dataset(folder: Path | str) -> DataSet:
    """A finished data set."""
    folder = Path(folder)
    settings = _read_settings(folder)
    if not (folder / PAIRS_FILE).is_file():
        raise UsageError(
            f"{folder}: this data set is not finished. Run the same muslin dataset command again."
        )
    try:
        table = read_table(folder / PAIRS_FILE, ("name", "split", "fabric", "mesh", "turn_degrees"))
        pairs = tuple(
            DrapePair(
                table.text(row, "name"),
                table.text(row, "split"),
                table.text(row, "fabric"),
                Path(table.text(row, "mesh")),
                table.number(row, "turn_degrees"),
            )
            for row in table.rows
        )
        if any(path.anchor or ".." in path.parts for p in pairs for path in (p.mesh, p.picture("shaded"))):
            raise MuslinError("it names files outside its folder")
        tester = Tester(settings["specimen_mm"], settings["disk_mm"], settings["mm_per_pixel"])
        width, height = map(int, settings["size"])
    except (MuslinError, KeyError, TypeError, ValueError, OverflowError) as error:
        raise UsageError(f"{folder}: the data set is damaged ({error}). Make it again.") from None
    return DataSet(folder, tester, (width, height), pairs, "meshes" not in settings)


def _fabrics(design: Design) -> dict[str, Fabric]:
    """Fabrics from limp to stiff, one from each equal slice of the range."""
    from muslin.drape.simulate import random_fabric

    rng = np.random.default_rng([design.seed, 0])
    digits = len(str(design.fabrics))
    return {
        f"fabric-{number + 1:0{digits}}": random_fabric(rng, (number + rng.random()) / design.fabrics)
        for number in range(design.fabrics)
    }


def _simulated(fabrics: dict[str, Fabric], design: Design) -> list[_Drape]:
    # Every fabric's first drape comes before any second one, so that a larger set starts with the smaller.
    seeds = np.random.default_rng([design.seed, 1]).integers(2**40, size=(design.drapes, len(fabrics)))
    return [
        _Drape(Path("meshes", name, f"drape-{number + 1:03}.ply"), name, fabric, int(seed))
        for number in range(design.drapes)
        for (name, fabric), seed in zip(fabrics.items(), seeds[number], strict=True)
    ]


def _scanned(meshes: Sequence[Path | str], folder: Path) -> list[_Drape]:
    inputs = find_inputs(map(Path, meshes), MESH_SUFFIXES, skip=folder)
    # Several named folders that hold meshes directly are a fabric each.
    named = {Path(path) for path in meshes} if len(meshes) > 1 else set()
    inputs = [
        replace(item, relative=item.path.resolve().parent.name / item.relative)
        if item.path.parent in named
        else item
        for item in inputs
    ]
    copies = [
        copy.relative_to(folder)
        for copy in plan_outputs(inputs, folder / "meshes", (".ply",), own_folder=True)
    ]
    return [
        _Drape(copy, "/".join(copy.parts[1:-1]) or copy.stem, item.path)
        for item, copy in zip(inputs, copies, strict=True)
    ]


def _pairs(drapes: Sequence[_Drape], design: Design) -> list[list[DrapePair]]:
    """Each drape's pairs, split 80 : 10 : 10."""
    angles = np.random.default_rng([design.seed, 2]).uniform(0, 360, (len(drapes), 1 + design.turns)).round(2)
    angles[:, 0] = 0
    if design.split == "paper":
        splits = (
            np.random.default_rng([design.seed, 3]).permutation(_splits(angles.size)).reshape(angles.shape)
        )
    else:
        names = list(dict.fromkeys(drape.fabric for drape in drapes))
        if len(names) < 3:
            raise UsageError(
                f"a split by fabric needs 3 fabrics, and there are {len(names)}. "
                "Give each fabric's meshes a subfolder, raise `fabrics`, or use `split=paper`."
            )
        of_fabric = dict(zip(names, _splits(len(names)), strict=True))
        splits = np.array([[of_fabric[drape.fabric]] * angles.shape[1] for drape in drapes])
    return [
        [
            DrapePair(
                f"{drape.mesh.relative_to('meshes').with_suffix('').as_posix()}-{turn}",
                str(splits[row, turn]),
                drape.fabric,
                drape.mesh,
                float(angle),
            )
            for turn, angle in enumerate(angles[row])
        ]
        for row, drape in enumerate(drapes)
    ]


def _splits(count: int) -> list[str]:
    """Held-out places are evenly spaced, so that fabrics of every stiffness are among them."""
    splits = ["train"] * count
    held = max(1, round(count / 10)) if count >= 3 else 0
    for k in range(held):
        place = int((k + 0.5) * count / held)
        splits[place - 1 : place + 1] = ["test", "val"]
    return splits


def _settings(design: Design, scans: Sequence[_Drape], unit: str | None, up: str | None) -> dict[str, object]:
    settings: dict[str, object] = {
        "format_version": FORMAT_VERSION,
        "size": list(design.size),
        "turns": design.turns,
        "split": design.split,
        "seed": design.seed,
    }
    if not scans:
        return {**settings, "fabrics": design.fabrics, "drapes": design.drapes}
    names = json.dumps([drape.mesh.as_posix() for drape in scans]).encode()
    return {**settings, "meshes": hashlib.sha256(names).hexdigest()[:16], "unit": unit, "up": up}


def _claim(folder: Path, settings: dict) -> None:
    """Take an empty folder, or one that holds the start of this same data set."""
    if (folder / SETTINGS_FILE).exists():
        before = _read_settings(folder)
        changed = [key for key in {**before, **settings} if before.get(key) != settings.get(key)]
        grows = (
            changed == ["drapes"] and settings["split"] == "fabric" and settings["drapes"] > before["drapes"]
        )
        if changed and not grows:
            raise UsageError(
                f"{folder} holds a data set with other {', '.join(changed)}. Name a new folder as `output`."
            )
        if grows:
            (folder / PAIRS_FILE).unlink(missing_ok=True)
    elif folder.exists() and any(not file.name.startswith(".") for file in folder.iterdir()):
        raise UsageError(f"{folder} holds other files. Name a new or empty folder as `output`.")
    write_bytes(folder / SETTINGS_FILE, json.dumps(settings, indent=2).encode())


def _read_settings(folder: Path) -> dict:
    try:
        settings = json.loads((folder / SETTINGS_FILE).read_bytes())
        later = settings["format_version"] > FORMAT_VERSION
    except OSError, ValueError, KeyError, TypeError:
        raise UsageError(
            f"{folder}: this is not a folder that muslin dataset made. Check the path."
        ) from None
    if later:
        raise UsageError(
            f"{folder}: the data set has format {settings['format_version']}, from a later Muslin. Upgrade."
        )
    return settings


def _stored(path: Path, tester: Tester) -> Mesh:
    return read_mesh(path, tester, "mm", "z")


def _make(
    folder: Path,
    tester: Tester,
    size: tuple[int, int],
    unit: str | None,
    up: str | None,
    job: tuple[_Drape, list[DrapePair]],
) -> bool:
    drape, pairs = job
    if isinstance(drape.source, Path):
        mesh = read_mesh(drape.source, tester, unit, up)
    else:
        mesh = _simulate(drape.source, tester, drape.seed)
    pictures = [render(mesh.turned(np.radians(pair.turn_degrees)), tester, size) for pair in pairs]
    write_mesh(folder / drape.mesh, mesh)
    for pair, shaded in zip(pairs, pictures, strict=True):
        write_picture(folder / pair.picture("shaded"), shaded)
        write_picture(folder / pair.picture("silhouettes"), (shaded > 0) * np.uint8(255))
    return True


def _simulate(fabric: Fabric, tester: Tester, seed: int) -> Mesh:
    from muslin.drape.simulate import simulate

    for attempt in range(_SEEDS_TRIED - 1):
        try:
            return simulate(fabric, tester, seed + attempt)
        except UsageError:
            raise
        except MuslinError:
            continue  # As in a laboratory, a specimen that does not settle is laid down again.
    return simulate(fabric, tester, seed + _SEEDS_TRIED - 1)
