"""Flatten files and folders."""

import os
from collections.abc import Callable, Generator, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from muslin.batch import Line, process_files
from muslin.files import DEFAULT_OUTPUT, companion, names_a_file
from muslin.garment.flatten import flatten, flatten_outfit
from muslin.garment.kinds import CATEGORIES
from muslin.pictures import write_picture

_MASK = "-filled.png"
# Two layers of an outfit may be of one category.
_AGAIN = ("", "-2")


def flatten_files(
    paths: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
    *,
    garment: str | None = None,
    transparent: bool = False,
    mask: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[Iterable[Any], int], Iterable[Any]] = lambda items, total: items,
    **options: Any,
) -> Generator[Line]:
    """Flatten files and folders into `output`, and stream the lines that `muslin flatten --json` prints.

    `garment` may also be "all". With `mask`, a mask of what was inpainted lies beside each result.
    The other options are those of `flatten`.
    """
    suffix = Path(output).suffix if names_a_file(Path(output)) else ".png"
    pieces = (
        [f"-{category}{again}" for category in CATEGORIES for again in _AGAIN] if garment == "all" else [""]
    )
    endings = [piece + ending for piece in pieces for ending in (suffix, _MASK)[: 1 + mask]]
    work = partial(_flatten_file, garment, transparent, mask, options)
    return process_files(work, paths, output, companions=endings, workers=workers, ray=ray, progress=progress)


def _flatten_file(
    garment: str | None, transparent: bool, mask: bool, options: dict[str, Any], photo: Path, planned: Path
) -> list[Line]:
    lines: list[Line] = []
    for result in (
        flatten_outfit(photo, **options) if garment == "all" else [flatten(photo, garment, **options)]
    ):
        again = _AGAIN[any(line["category"] == result.category for line in lines)]
        path = (
            companion(planned, f"-{result.category}{again}{planned.suffix}") if garment == "all" else planned
        )
        result.save(path, transparent)
        lines.append({"output": str(path), **result.summary()})
        if mask:
            lines[-1]["mask"] = str(companion(path, _MASK))
            write_picture(lines[-1]["mask"], result.filled)
    return lines
