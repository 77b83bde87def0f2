from pathlib import Path
from typing import Annotated

import typer

from muslin.cli.options import Json
from muslin.cli.report import print_line
from muslin.files import DEFAULT_OUTPUT

app = typer.Typer()


@app.command()
def demo(
    output: Annotated[Path, typer.Option("-o", "--output", help="A folder.")] = DEFAULT_OUTPUT,
    as_json: Json = False,
) -> None:
    """Flatten a drawn figure, fill a drawn silhouette, and write a sheet of both."""
    from muslin.demo import run_demo

    line = {"input": "demo", "output": str(run_demo(output))}
    print_line(line, as_json, lambda line: f"Open {line['output']} to see before and after.")
