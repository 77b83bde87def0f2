"""muslin serve."""

from pathlib import Path
from typing import Annotated

import typer

from muslin.errors import require_extra

app = typer.Typer()


@app.command()
def serve(
    libraries: Annotated[
        list[Path] | None,
        typer.Argument(metavar="LIBRARY...", help="Libraries to search.", show_default=False),
    ] = None,
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 8000,
    host: Annotated[
        str, typer.Option("--host", help="Any but a loopback address needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option("--token", envvar="MUSLIN_TOKEN", help="What clients must show.")
    ] = None,
    writable: Annotated[
        bool, typer.Option("--writable", help="Let clients with the token add, change and delete products.")
    ] = False,
    workers: Annotated[
        int | None,
        typer.Option("--workers", metavar="N", min=1, help="Calls at work at once; else one for each core."),
    ] = None,
    memory_mb: Annotated[
        int, typer.Option("--memory", metavar="MB", min=1, help="For the pictures in work at once.")
    ] = 2000,
    log: Annotated[
        Path | None, typer.Option("--log", metavar="FILE", help="Add a line to this file for each call.")
    ] = None,
) -> None:
    """Serve the web page and the HTTP API."""
    require_extra("serve", "fastapi", "uvicorn", "python_multipart")
    from muslin.web import serve

    serve(
        libraries or (), host, port, token, writable=writable, workers=workers, memory_mb=memory_mb, log=log
    )
