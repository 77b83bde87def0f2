"""What a capture's folders and file name say of it: its fabric, its specimen and which side is up."""

import re
from dataclasses import dataclass
from pathlib import Path

_SIDES = {"face": "face", "front": "face", "back": "back", "reverse": "back"}
_SIDE = rf"(?<![a-z])({'|'.join(_SIDES)})(?:[-_ ]?(up|down))?(?![a-z])"
_SPECIMEN = r"(?<![a-z])(?:specimen|spec)[-_ #]*(\d+|(?<=[-_ ])[a-z](?![a-z]))"
# These could name a fabric as well, so they are specimens only inside another folder.
_SHORT_SPECIMEN = r"(?:(?:sample|piece|s)[-_ #]*)?(\d{1,2})|([a-z])"
_SPECIMEN_IN_NAME = r"(?<![a-z])s(\d+)(?![a-z])"


@dataclass(frozen=True)
class Place:
    folders: tuple[Path, ...]
    """The folders that hold the capture, outermost first, less those of its specimen and side."""
    specimen: str | None
    side: str | None
    """The side that is up: "face" or "back"."""

    @property
    def fabric(self) -> Path:
        """The folder that stands for the fabric, or for the lot."""
        return self.folders[-1]


def place_of(path: Path, depth: int = 0) -> Place:
    """Read layouts such as `wool/specimen-2/face/1.jpg`, `wool/back/2/1.jpg` and `wool/s2-face-1.jpg`.

    `depth` is how many folders lie between the capture and the folder that the user named.
    """
    folder = path.absolute().parent
    folder = folder.resolve() if ".." in folder.parts else folder
    specimen = side = None
    while True:
        name = folder.name.casefold()
        if not side and (match := re.fullmatch(_SIDE, name)):
            side = _side(match)
        elif not specimen and (
            match := re.fullmatch(_SPECIMEN, name)
            or (re.fullmatch(_SHORT_SPECIMEN, name) if depth > 1 else None)
        ):
            specimen = _number(match)
        else:
            break
        folder, depth = folder.parent, depth - 1
    stem = path.stem.casefold()
    if not side and (match := re.search(_SIDE, stem)):
        side = _side(match)
    if not specimen and (match := re.search(_SPECIMEN, stem) or re.search(_SPECIMEN_IN_NAME, stem)):
        specimen = _number(match)
    return Place((*reversed(folder.parents[: max(depth - 1, 0)]), folder), specimen, side)


def _side(match: re.Match[str]) -> str:
    return "face" if (_SIDES[match[1]] == "face") != (match[2] == "down") else "back"


def _number(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].lstrip("0").upper() or "0"
