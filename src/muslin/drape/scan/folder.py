"""What a folder of captures holds: shots, each camera's files in them, and given intrinsics."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from muslin.drape.camera import Lens
from muslin.errors import MuslinError, UsageError
from muslin.files import PICTURE_SUFFIXES, find_inputs
from muslin.tables import Row, Table, fold, number_readings, read_table

CLOUD_SUFFIXES = (".ply", ".pcd", ".xyz")
INTRINSICS = "intrinsics.csv"

_ROLES = {"color": "color", "colour": "color", "rgb": "color", "depth": "depth"}
_ROLES |= {"cloud": "cloud", "points": "cloud"}
_WITH_ROLE = re.compile(rf"(?:(.+?)[-_ .])?({'|'.join(_ROLES)})(?:[-_ .]?(\d+))?", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)[-_ .]?(\d+)")


@dataclass(frozen=True)
class Shot:
    """What the cameras took at one moment."""

    top: Path
    """The folder that the user named."""
    folder: Path
    number: str = ""
    """Tells apart the shots that share a folder."""
    files: dict[str, dict[str, Path]] = field(default_factory=dict)
    """By camera, then by role: color, depth or cloud."""

    @property
    def name(self) -> str:
        return (
            (self.relative / self.number).as_posix()
            if self.number or self.relative.parts
            else self.top.resolve().name
        )

    @property
    def paths(self) -> list[Path]:
        return [path for files in self.files.values() for path in files.values()]

    @property
    def relative(self) -> Path:
        return self.folder.relative_to(self.top)


def find_shots(folder: Path, skip: Path | None = None) -> list[Shot]:
    """The shots under a folder, in sorted order."""
    if not folder.is_dir():
        raise MuslinError("there is no such folder. Name the folder that holds the cameras' files.")
    try:
        paths = [
            item.path for item in find_inputs([folder], (*PICTURE_SUFFIXES, *CLOUD_SUFFIXES, ".npy"), skip)
        ]
    except UsageError:
        return []
    # Where files say what they are, the others are screenshots and the like.
    named = [path for path in paths if _WITH_ROLE.fullmatch(path.stem) or _is_cloud(path)]
    if all(map(_is_cloud, named)):
        named = named or paths
    shots: dict[tuple[Path, str], Shot] = {}
    for path in named:
        if not (parsed := _parse(path)):
            continue
        camera, role, number = parsed
        home = path.parent
        if not camera:
            camera, home = home.resolve().name, home if home == folder else home.parent
        files = shots.setdefault((home, number), Shot(folder, home, number)).files.setdefault(camera, {})
        if role in files:
            raise MuslinError(f"both {files[role].name} and {path} are camera {camera}'s {role}. Remove one.")
        files[role] = path
    return [shots[key] for key in sorted(shots)]


def _is_cloud(path: Path) -> bool:
    return path.suffix.lower() in CLOUD_SUFFIXES


def _parse(path: Path) -> tuple[str, str, str] | None:
    """(camera, role, shot number); no camera where the file's folder names it."""
    if match := _WITH_ROLE.fullmatch(path.stem):
        return match[1] or "", "cloud" if _is_cloud(path) else _ROLES[match[2].lower()], match[3] or ""
    if _is_cloud(path):
        return path.stem, "cloud", ""
    if path.suffix.lower() == ".npy":
        return None
    match = _NUMBERED.fullmatch(path.stem)
    return (match[1], "color", match[2]) if match else (path.stem, "color", "")


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Say which of a folder's files an error is about."""
    try:
        yield
    except MuslinError as error:
        raise type(error)(f"{subject}: {error}") from None


def given_lenses(shot: Shot) -> dict[str, list[Lens]]:
    """Each camera's lenses, from the nearest intrinsics.csv at or above the shot."""
    for folder in (shot.folder, *shot.folder.parents):
        for path in folder.iterdir():
            if path.name.lower() == INTRINSICS:
                with about(path.relative_to(shot.top)):
                    return _read_lenses(path)
        if folder == shot.top:
            break
    return {}


def _readings(table: Table, row: Row, name: str) -> list[float]:
    """What a cell may mean. In 465.636 the mark could group thousands, but no lens would fit that."""
    return list(number_readings(table.text(row, name)).values()) or [table.number(row, name)]


def _read_lenses(path: Path) -> dict[str, list[Lens]]:
    required = ("width", "height", "fx", "fy", "cx", "cy")
    table = read_table(path, required=("camera", *required))
    lenses: dict[str, list[Lens]] = {}
    for row in table.rows:
        width, height = (max(_readings(table, row, name)) for name in required[:2])
        fx, fy, cx, cy = (min(_readings(table, row, name)) for name in required[2:])
        distortion = tuple(
            min(_readings(table, row, name), key=abs) if table.column(name) and table.text(row, name) else 0.0
            for name in ("k1", "k2", "p1", "p2", "k3")
        )
        if not (0 < cx < width and 0 < cy < height and width / 10 < fx < width * 50 and 0.5 < fy / fx < 2):
            raise MuslinError(f"line {row.line} is not a camera's intrinsics. Give all six values in pixels.")
        lens = Lens(round(width), round(height), fx, fy, cx, cy, distortion)
        known = lenses.setdefault(fold(table.text(row, "camera")), [])
        if any(other.size == lens.size and other != lens for other in known):
            raise MuslinError(f"line {row.line} gives one camera and size a second time. Remove one line.")
        known.append(lens)
    return lenses
