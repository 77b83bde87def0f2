"""Find the files that a table's cells name, by path or by web address."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from muslin.catalogue.download import download_path, download_pictures, is_address
from muslin.catalogue.products import Catalogue
from muslin.errors import MuslinError, UsageError
from muslin.files import PICTURE_SUFFIXES, find_inputs, is_file
from muslin.tables import fold

_SUFFIX = "|".join(re.escape(suffix) for suffix in PICTURE_SUFFIXES)
# A cell may list several pictures, and a name may itself hold a comma.
_PICTURE_END = re.compile(rf"((?:{_SUFFIX})(?:\?[^\s,;|]*)?)\s*(?:[,;|\n]|\s(?=https?://)|$)", re.IGNORECASE)
_NEXT_ADDRESS = re.compile(r"[,;|\s]+(?=https?://)", re.IGNORECASE)

Parts = tuple[str, ...]


def split_pictures(cell: str, any_address: bool = False) -> list[str]:
    """The pictures that a cell lists. With `any_address`, a web address needs no picture's suffix."""
    if any_address and is_address(cell):
        return _NEXT_ADDRESS.split(cell.rstrip(",;| "))
    parts = _PICTURE_END.split(cell)
    return [(stem + ending).strip() for stem, ending in zip(parts[:-1:2], parts[1::2], strict=True)]


class FileFinder:
    """Matches a table's references with files, though the table was written for another disk or a website.

    A reference names the file whose path ends as it does, for as many folders as it takes to tell both
    from their namesakes. So SKU9/front.jpg never stands for SKU1/front.jpg.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self._files = _by_ending((_parts(str(file)), file) for file in dict.fromkeys(files))
        self._in_one_folder = len({file.parent for listed in self._files.values() for file in listed}) == 1

    def match(self, references: Iterable[str]) -> dict[str, list[Path]]:
        """The files that each reference may name: one where all is well, and none or several otherwise."""
        spelled = {reference: parts for reference in references if (parts := _parts(reference))}
        claims = _by_ending((parts, parts) for parts in set(spelled.values()))
        from_one_folder = len(spelled) > 1 and len({parts[:-1] for parts in spelled.values()}) == 1
        found = {}
        for reference, parts in spelled.items():
            agreed = max(
                (count for count in range(1, len(parts) + 1) if parts[-count:] in self._files), default=0
            )
            files = self._files[parts[-agreed:]] if agreed else []
            if files and agreed < len(parts):
                is_foreign = is_address(reference) or re.match(r"[/\\]|\w:", reference)
                folders_say_nothing = is_foreign or from_one_folder or self._in_one_folder
                is_alone = len({file.parent for file in files}) == len(claims[parts[-agreed:]]) == 1
                is_sibling = _differ_in_number(parts[-agreed - 1], _parts(str(files[0]))[-agreed - 1 :][0])
                files = files if folders_say_nothing and is_alone and not is_sibling else []
            found[reference] = [
                file for file in files if _bare(reference).endswith(fold(file.suffix))
            ] or files
        return found


def find_pictures(
    catalogue: Catalogue,
    home: Path,
    files: Sequence[Path],
    downloads: Path,
    download: bool = False,
    progress: Callable[[Iterable[Any], int], Iterable[Any]] = lambda items, total: items,
) -> tuple[dict[str, Path], dict[str, str]]:
    """The file of each picture that an export in the folder `home` names, and why each other has none.

    A picture is one that was downloaded, the one that matches among `files`, or else one under `home`.
    With `download`, every web address is fetched into the folder `downloads` unless it is there already.
    """
    pictures = catalogue.pictures
    addresses = list(filter(is_address, pictures))
    missing = {}
    if download:
        errors = progress(download_pictures(addresses, downloads), len(addresses))
        missing = {address: error for error, address in zip(errors, addresses, strict=True) if error}
    direct = {address: download_path(downloads, address) for address in addresses}
    if not files:
        direct = {picture: home / picture.replace("\\", "/") for picture in pictures} | direct
    found = {picture: file for picture, file in direct.items() if is_file(file)}
    if left := [picture for picture in pictures if picture not in found and picture not in missing]:
        with suppress(UsageError):  # The folder holds no picture.
            files = files or [item.path for item in find_inputs([home], PICTURE_SUFFIXES, downloads)]
        given = {file.absolute(): file for file in files}
        matched = FileFinder(given).match(pictures)
        for picture in left:
            match [given[file] for file in matched.get(picture, ())]:
                case [file]:
                    found[picture] = file
                case [first, second, *_]:
                    missing[picture] = f"it may be {first} or {second}. Name only the folder that is meant."
                case _:
                    remedy = "Give `download`, or its" if is_address(picture) else "Give its"
                    missing[picture] = f"no file matches it. {remedy} folder beside the export."
    if not pictures:
        raise MuslinError("it names no picture. Export the products with their pictures' column.")
    if not found:
        raise MuslinError(f"none of its pictures is here. The first, {pictures[0]}: {missing[pictures[0]]}")
    return found, missing


def _differ_in_number(folder: str, other: str) -> bool:
    """Folders such as SKU1 and SKU9 hold two products' pictures, not one's in two places."""
    return re.sub(r"\d+", "0", folder) == re.sub(r"\d+", "0", other)


def _bare(reference: str) -> str:
    text = unquote(reference.partition("?")[0]) if is_address(reference) else reference
    return fold(text.encode(errors="replace").decode()).replace("\\", "/")


def _parts(reference: str) -> Parts:
    """Folders, then the file's name with no picture's suffix, since shops convert their pictures."""
    # Every cell of a table may come here, and pathlib is slow.
    parts = [part for part in _bare(reference).split("/") if part not in ("", ".", "..")]
    stem, suffix = posixpath.splitext(parts[-1] if parts else "")
    return (*parts[:-1], stem) if suffix in PICTURE_SUFFIXES else tuple(parts)


def _by_ending[Item](items: Iterable[tuple[Parts, Item]]) -> dict[Parts, list[Item]]:
    endings = defaultdict(list)
    for parts, item in items:
        for start in range(len(parts)):
            endings[parts[start:]].append(item)
    return dict(endings)
