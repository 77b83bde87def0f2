"""Put the page, the API and its guard together, and listen."""

import os
import socket
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from loky import cpu_count
from starlette.exceptions import HTTPException

from muslin import __version__
from muslin.errors import MuslinError, UsageError
from muslin.library import Library
from muslin.web.api import make_api
from muslin.web.guard import Guard, failure, is_loopback

MIN_TOKEN = 16

_STATIC = Path(__file__).parent / "static"
_MOST_WORKERS = 8


def make_app(libraries: Iterable[str | os.PathLike[str]] = (), token: str | None = None) -> FastAPI:
    """The ASGI application. With no token, it answers only under a loopback name."""
    if token is not None and not (len(token) >= MIN_TOKEN and all("!" <= sign <= "~" for sign in token)):
        raise UsageError(
            f"the token is too easy to guess or to garble. Use {MIN_TOKEN} or more letters and digits."
        )
    app = FastAPI(
        title="Muslin",
        version=__version__,
        summary="Flatten worn garments, fill and measure drapes, and search by picture.",
        # FastAPI's own reference pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(
            (MuslinError, HTTPException, RequestValidationError, OSError, Exception), _explain
        ),
    )
    app.include_router(make_api(_open(libraries), ThreadPoolExecutor(min(cpu_count(), _MOST_WORKERS))))
    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    app.add_middleware(Guard, token=token)
    return app


def _open(paths: Iterable[str | os.PathLike[str]]) -> dict[str, Library]:
    """Each library under its folder's name."""
    libraries: dict[str, Library] = {}
    for library in map(Library, paths):
        library.check()
        first = name = os.fsencode(library.path.resolve().name).decode(errors="replace")
        numbers = count(2)
        while name in libraries:
            name = f"{first}-{next(numbers)}"
        libraries[name] = library
    return libraries


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return failure(error.status_code, error.detail, dict(error.headers or {}))
        case RequestValidationError():
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"][1:])) or "the request"
            return failure(400, f"{place}: {fault['msg']}. See /api.html.")
        case MuslinError():
            return failure(400 if isinstance(error, UsageError) else 422, str(error))
        case OSError():
            return failure(500, f"{error.strerror}. Mend that on the server, then try again.")
    return failure(500, "this met a fault in Muslin. Please report it, with the server's output.")


def serve(
    libraries: Iterable[str | os.PathLike[str]] = (),
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
) -> None:
    """Answer requests until interrupted. Port 0 takes any free one."""
    if not token and not is_loopback(host):
        raise UsageError(
            f"--host {host} lets other machines in, so it needs a token. "
            f"Set MUSLIN_TOKEN to {MIN_TOKEN} or more letters and digits."
        )
    app = make_app(libraries, token or None)
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise UsageError(
            f"{host}:{port} cannot be listened on ({cause}). Choose another --port or --host."
        ) from None
    with listener:
        # Without this, each answer on a kept connection waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}/"
        print(f"Muslin is at {address} (Ctrl-C stops it).", file=sys.stderr, flush=True)
        config = uvicorn.Config(app, log_level="warning", server_header=False, timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])
