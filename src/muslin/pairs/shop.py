"""A shop's products with their picture files, from its export or from a folder for each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from muslin.catalogue import REPEATABLE, find_pictures, folder_name, name_prefix, read_export
from muslin.errors import UsageError, naming
from muslin.files import PICTURE_SUFFIXES, find_inputs
from muslin.tables import read_table


@dataclass(frozen=True)
class Product:
    name: str
    pictures: tuple[Path, ...]
    """In the shop's own order."""
    category: str = ""
    """The shop's word for it, in lower case, if the export has one."""
    missing: tuple[str, ...] = ()
    """A message for each picture that the export names in vain."""


def read_products(
    path: Path,
    downloads: Path,
    download: bool = False,
    progress: Callable[[Iterable[Any], int], Iterable[Any]] = lambda items, total: items,
) -> Sequence[Product]:
    """With `download`, the pictures that an export names by web address are fetched into `downloads`."""
    if not path.exists():
        raise UsageError(f"{path}: there is no such folder or table. Check the path.")
    if path.is_dir():
        return _from_folders(path, downloads)
    with naming(path, UsageError):
        catalogue = read_export(read_table(path, repeatable=REPEATABLE))
        files, missing = find_pictures(catalogue, path.parent, (), downloads, download, progress)
    return [
        Product(
            product.name,
            tuple(dict.fromkeys(files[picture] for picture in product.pictures if picture in files)),
            product.category,
            tuple(f"{picture}: {missing[picture]}" for picture in product.pictures if picture in missing),
        )
        for product in catalogue.products
    ]


def _from_folders(folder: Path, skip: Path) -> list[Product]:
    pictures = defaultdict(list)
    for item in find_inputs([folder], PICTURE_SUFFIXES, skip):
        is_loose = len(item.relative.parts) == 1
        pictures[name_prefix(item.path) if is_loose else folder_name(item.path, item.relative)].append(
            item.path
        )
    return [Product(name, tuple(paths)) for name, paths in pictures.items()]
