"""The pictures that the user names, each with the name that it will have in the library."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from muslin.catalogue import folder_name, name_prefix
from muslin.drape.layout import place_of
from muslin.files import Input
from muslin.library.places import IN_MEMORY, PathName, stored_path
from muslin.pictures import PictureSource

Pictures = PathName | Iterable[PathName] | Mapping[str, PictureSource | list[PictureSource]]
GROUPINGS = ("file", "folder", "prefix")


@dataclass(frozen=True, slots=True)
class Source:
    picture: PictureSource
    name: str
    path: bytes
    """What the library knows it by."""
    stamp: str
    """Changes with the file; empty where that cannot be told without reading it."""
    grouped: bool | None
    """Whether the name is a product's or a fabric's. With None, an entry keeps any group that it is in."""
    relative: Path = Path()
    """Its place under the folder that the user named."""

    @property
    def label(self) -> str:
        return str(self.picture) if isinstance(self.picture, Path) else self.name


def make_source(
    picture: PictureSource, name: str, grouped: bool | None, number: int = 0, relative: Path = Path()
) -> Source:
    name = os.fsencode(name).decode(errors="replace")
    if not isinstance(picture, str | os.PathLike):
        return Source(picture, name, IN_MEMORY + f"{name}/{number}".encode(), "", grouped)
    stamp = ""
    with suppress(OSError):
        state = Path(picture).stat()
        stamp = f"{state.st_size} {state.st_mtime_ns}"
    return Source(Path(picture), name, stored_path(picture), stamp, grouped, relative)


def named_sources(pictures: Mapping[str, PictureSource | list[PictureSource]]) -> list[Source]:
    return [
        make_source(picture, name, True, number)
        for name, given in pictures.items()
        for number, picture in enumerate(given if isinstance(given, list) else [given])
    ]


def garment_source(item: Input, group: str | None) -> Source:
    names = (
        {"folder": folder_name(item.path, item.relative), "prefix": name_prefix(item.path)} if group else {}
    )
    grouped = None if group not in GROUPINGS else group in names
    return make_source(item.path, names.get(group or "", item.path.stem), grouped, relative=item.relative)


def fabric_sources(items: Sequence[Input], named: Sequence[Path]) -> list[Source]:
    """A capture is named by its fabric's folder, above any for its specimen or side; else by its stem."""
    # What a shell makes of `captures/*` or `captures/*/*.jpg` must name fabrics as `captures` does.
    kinds = (
        {p.resolve() for p in named if p.is_dir()},
        {p.parent.resolve() for p in named if not p.is_dir()},
    )
    several = [folder for folders in kinds if len(folders) > 1 for folder in folders]
    common = Path(os.path.commonpath(several)) if len({folder.anchor for folder in several}) == 1 else None
    homes: list[Path | None] = []
    for item in items:
        depth, home = len(item.relative.parts) - 1, item.path.parent.resolve()
        if common and common in home.parents:
            depth = max(depth, len(home.relative_to(common).parts))
        homes.append(place_of(item.path, depth).fabric if depth or home in several else None)
    names = _distinct_names({home for home in homes if home})
    return [
        make_source(
            item.path, names[home] if home else item.path.stem, True if home else None, 0, item.relative
        )
        for item, home in zip(items, homes, strict=True)
    ]


def _distinct_names(folders: set[Path]) -> dict[Path, str]:
    """Each folder's name, with as many of its parents as tell it from its namesakes: "mill-a/poplin"."""
    namesakes = defaultdict(list)
    for folder in folders:
        namesakes[folder.name].append(folder)
    names: dict[Path, str] = {}
    for alike in namesakes.values():
        count = 1
        while len({folder.parts[-count:] for folder in alike}) < len(alike):
            count += 1
        names |= {folder: "/".join(folder.parts[-count:]) for folder in alike}
    return names
