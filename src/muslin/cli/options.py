"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from muslin.errors import UsageError
from muslin.files import PICTURE_SIDES

Output = Annotated[Path, typer.Option("-o", "--output", help="A folder, or a file for one result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
ModelFile = Annotated[Path | None, typer.Option("--model", help="A model file in place of the shipped one.")]
Size = Annotated[str, typer.Option("--size", metavar="WxH", help="Width and height in pixels.")]
Workers = Annotated[
    int | None, typer.Option("--workers", min=1, help="Processes to use.  [default: all cores]")
]
Ray = Annotated[str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")]


def parse_size(text: str) -> tuple[int, int]:
    """(width, height) from "768x1024"."""
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text)
    if not match or not all(int(side) in PICTURE_SIDES for side in match.groups()):
        raise UsageError(
            f"--size {text}: give width x height, "
            f"each from {PICTURE_SIDES[0]} to {PICTURE_SIDES[-1]}, such as 768x1024."
        )
    return int(match[1]), int(match[2])
