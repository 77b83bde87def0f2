"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from muslin.files import parse_size as parse_size

Output = Annotated[Path, typer.Option("-o", "--output", help="A folder, or a file for one result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
ModelFile = Annotated[Path | None, typer.Option("--model", help="A model file in place of the shipped one.")]
Size = Annotated[str, typer.Option("--size", metavar="WxH", help="Width and height in pixels.")]
Workers = Annotated[
    int | None, typer.Option("--workers", min=1, help="Processes to use.  [default: all cores]")
]
Ray = Annotated[str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")]
