"""Put the page, the API and their guards together, and listen."""

import logging
import os
import socket
import sys
from collections.abc import Iterable
from logging.handlers import WatchedFileHandler

import uvicorn
from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer
from loky import cpu_count

from muslin import __version__
from muslin.errors import UsageError
from muslin.web import answers, failures
from muslin.web.api import drapes, files, garments, products, reports, search, status
from muslin.web.guard import Guard, is_loopback
from muslin.web.libraries import Libraries
from muslin.web.log import REQUESTS, RequestLog
from muslin.web.memory import DEFAULT_MEMORY_MB, Memory, reserve_memory
from muslin.web.page import page_routes
from muslin.web.queueing import Queue
from muslin.web.strict import refuse_extras

MIN_TOKEN = 16

_MOST_WORKERS = 8
_SET_A_TOKEN = f"Set MUSLIN_TOKEN to {MIN_TOKEN} or more letters and digits."


def make_app(
    libraries: Iterable[str | os.PathLike[str]] = (),
    token: str | None = None,
    *,
    writable: bool = False,
    workers: int | None = None,
    memory_mb: int = DEFAULT_MEMORY_MB,
) -> FastAPI:
    """The ASGI application. With no token, it answers only under a loopback name.

    A `writable` one lets clients add, change and delete products, and needs a token.
    `workers` calls are at work at once, by default one for each core and at most eight, and `memory_mb`
    bounds the memory of their pictures.
    """
    if token is not None and not (len(token) >= MIN_TOKEN and all("!" <= sign <= "~" for sign in token)):
        raise UsageError(
            f"the token is too easy to guess or to garble. Use {MIN_TOKEN} or more letters and digits."
        )
    if writable and token is None:
        raise UsageError(f"`writable` lets clients change libraries, so it needs a token. {_SET_A_TOKEN}")
    if workers is not None and workers < 1:
        raise UsageError(f"`workers={workers}` would answer no call. Give 1 or more.")
    app = FastAPI(
        title="Muslin",
        version=__version__,
        summary="Flatten worn garments, fill and measure drapes, and search by picture.",
        # FastAPI's own reference pages load their scripts from the internet.
        docs=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(failures.KINDS, failures.explain),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.libraries, app.state.memory = Libraries(libraries), Memory(memory_mb)
    app.state.writable = writable
    app.router.routes += page_routes()
    app.get("/api/health")(status.health)
    public = list(app.routes)
    for subject in (status, garments, drapes, reports, search, products, files):
        _include(app, subject.router)
    workers = workers or min(cpu_count(), _MOST_WORKERS)
    # The last one added is the first that a request meets.
    app.add_middleware(Queue, workers=workers, quick=public + status.router.routes)
    app.add_middleware(Guard, token=token, public=public)
    app.add_middleware(RequestLog)
    return app


def _include(app: FastAPI, router: APIRouter) -> None:
    # This only describes the token in OpenAPI. Guard checks it, since dependencies run after the upload.
    bearer = HTTPBearer(auto_error=False, description="Only where the server has a token.")
    app.include_router(
        router,
        dependencies=[Depends(bearer), Depends(refuse_extras), Depends(reserve_memory)],
        responses={code: {"model": answers.Failure} for code in ("4XX", "5XX")},
    )


def serve(
    libraries: Iterable[str | os.PathLike[str]] = (),
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    *,
    writable: bool = False,
    workers: int | None = None,
    memory_mb: int = DEFAULT_MEMORY_MB,
    log: str | os.PathLike[str] | None = None,
) -> None:
    """Answer requests until interrupted. Port 0 takes any free one, and each call adds a line to `log`."""
    if not token and not is_loopback(host):
        raise UsageError(f"`host={host}` lets other machines in, so it needs a token. {_SET_A_TOKEN}")
    app = make_app(libraries, token or None, writable=writable, workers=workers, memory_mb=memory_mb)
    # The command would print each line as a note.
    REQUESTS.propagate = False
    if log is not None:
        REQUESTS.addHandler(WatchedFileHandler(log, encoding="utf-8"))
        REQUESTS.setLevel(logging.INFO)
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise UsageError(
            f"{host}:{port} cannot be listened on ({cause}). Choose another `port` or `host`."
        ) from None
    with listener:
        # Without this, each answer on a kept connection waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}/"
        print(f"Muslin is at {address} (Ctrl-C stops it).", file=sys.stderr, flush=True)
        config = uvicorn.Config(app, log_level="warning", server_header=False, timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])
