"""What a folder of captures holds: shots, each camera's files in them, and given intrinsics."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from muslin.drape.camera import Lens
from muslin.drape.scan.intrinsics import read_lenses
from muslin.errors import MuslinError, UsageError, naming
from muslin.files import PICTURE_SUFFIXES, find_inputs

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


def given_lenses(shot: Shot) -> dict[str, list[Lens]]:
    """Each camera's lenses, from the nearest intrinsics.csv at or above the shot."""
    for folder in (shot.folder, *shot.folder.parents):
        for path in folder.iterdir():
            if path.name.lower() == INTRINSICS:
                with naming(path.relative_to(shot.top)):
                    return read_lenses(path)
        if folder == shot.top:
            break
    return {}
