"""What the server is and what it holds."""

from dataclasses import asdict

from fastapi import APIRouter, Request

import muslin
from muslin.web import answers
from muslin.web.libraries import moved
from muslin.web.queueing import MAX_UPLOAD_BYTES

router = APIRouter(prefix="/api")


async def health() -> answers.Health:
    """Whether the server is alive. It needs no token, and waits for no other call."""
    return answers.Health(status="ok")


@router.get("/status")
def status(request: Request) -> answers.Status:
    """The server's version, its limit and its libraries."""
    libraries, available, unavailable = request.app.state.libraries, [], {}
    for name, library in libraries.items():
        try:
            available.append(answers.Library(name=name, **asdict(library.summary())))
        except (muslin.MuslinError, OSError) as error:
            unavailable[name] = libraries.without_paths(str(error)) if library.exists else moved(name)
    return answers.Status(
        version=muslin.__version__,
        max_upload_bytes=MAX_UPLOAD_BYTES,
        libraries=available,
        unavailable=unavailable,
    )
