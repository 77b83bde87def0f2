"""Group pictures into products where there is no export."""

import re
from pathlib import Path


def folder_name(path: Path, relative: Path) -> str:
    """The picture's folder, as reached from the one that the user named: "SKU1" or "tops/SKU1"."""
    return relative.parent.as_posix() if relative.parent.name else path.resolve().parent.name


def name_prefix(path: Path) -> str:
    """A file's name up to its last "_", "-" or space: "AB-7" for AB-7_front.jpg and AB-7_2.jpg."""
    return re.sub(r"(?<=.)[ _-][^ _-]*$", "", path.stem)
