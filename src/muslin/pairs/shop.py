"""Read a shop's own export, a folder per product or a product table, as products with their pictures."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from muslin.errors import MuslinError, UsageError
from muslin.files import PICTURE_SUFFIXES, find_inputs, is_file
from muslin.pairs.find import locate
from muslin.tables import fold, read_table

_PRODUCT_COLUMNS = (
    "product id",
    "product code",
    "handle",
    "product",
    "sku",
    "style",
    "article",
    "item",
    "id",
    "name",
)
_CATEGORY_COLUMNS = ("category", "type", "product type", "product category", "categories")
_SUFFIX = "|".join(re.escape(suffix) for suffix in PICTURE_SUFFIXES)
# A cell may list several pictures, and a name may itself hold a comma.
_PICTURE_END = re.compile(rf"({_SUFFIX})(?:\?[^\s,;|]*)?\s*(?:[,;|\n]|\s(?=https?://)|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Product:
    name: str
    pictures: tuple[Path, ...]
    """In the shop's own order."""
    category: str = ""
    """The shop's word for it, in lower case, if the export has one."""


def read_export(path: Path, skip: Path | None = None) -> list[Product]:
    if not path.exists():
        raise UsageError(f"{path}: there is no such folder or table. Check the path.")
    return _from_folders(path, skip) if path.is_dir() else _from_table(path, skip)


def _from_folders(folder: Path, skip: Path | None) -> list[Product]:
    pictures = defaultdict(list)
    for item in find_inputs([folder], PICTURE_SUFFIXES, skip):
        # Loose files are told apart by their endings, as in 1234_front.jpg and 1234_2.jpg.
        loose = len(item.relative.parts) == 1
        name = (
            re.sub(r"(?<=.)[ _-][^ _-]*$", "", item.path.stem) if loose else item.relative.parent.as_posix()
        )
        pictures[name].append(item.path)
    return [Product(name, tuple(paths)) for name, paths in pictures.items()]


def _from_table(path: Path, skip: Path | None) -> list[Product]:
    try:
        table = read_table(path)
    except MuslinError as error:
        raise UsageError(f"{path}: {error}") from None
    product, category = table.column(*_PRODUCT_COLUMNS), table.column(*_CATEGORY_COLUMNS)
    if product is None:
        raise UsageError(f"{path}: no column names the product. Head one 'product', 'sku' or 'handle'.")

    @cache
    def downloaded() -> dict[str, list[Path]]:
        by_name = defaultdict(list)
        with suppress(UsageError):
            for item in find_inputs([path.parent], PICTURE_SUFFIXES, skip):
                by_name[fold(item.path.name)].append(item.path)
        return by_name

    def file_of(cell: str) -> Path:
        """Nothing is fetched: a web address stands for the file of that name under the table's folder."""
        if "://" not in cell and is_file(locate(path, cell)):
            return locate(path, cell)
        name = PurePosixPath(unquote(cell).replace("\\", "/")).name
        found = downloaded().get(fold(name), [])
        return found[0] if len(found) == 1 else locate(path, name if "://" in cell else cell)

    pictures: dict[str, dict[Path, None]] = defaultdict(dict)
    categories: dict[str, str] = {}
    for row in table.rows:
        named = [file_of(name) for cell in row.cells.values() for name in _picture_names(cell)]
        name = row.cells[product]
        if named and not name:
            raise UsageError(f"{path}: line {row.line} has pictures but no {product}. Fill that in.")
        if name:
            pictures[name].update(dict.fromkeys(named))
            categories[name] = categories.get(name) or (fold(row.cells[category]) if category else "")
    if not any(pictures.values()):
        raise UsageError(f"{path}: no cell names a picture. Add a column of picture files or addresses.")
    if not any(is_file(file) for files in pictures.values() for file in files):
        raise UsageError(
            f"{path}: none of its pictures is here. Put them under the table's folder; none is fetched."
        )
    return [Product(name, tuple(paths), categories[name]) for name, paths in pictures.items()]


def _picture_names(cell: str) -> list[str]:
    parts = _PICTURE_END.split(cell)
    return [(stem + suffix).strip() for stem, suffix in zip(parts[:-1:2], parts[1::2], strict=True)]
