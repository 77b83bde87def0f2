"""What every request must pass before any of its body is read."""

import asyncio
import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 64_000_000
MAX_QUEUE = 64

_STALLED_S = 30
_TOO_LARGE = f"the upload is over the limit of {MAX_UPLOAD_BYTES // 10**6} MB. Send a smaller file."
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token
        self._queued = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        is_work = scope["method"] == "POST"
        if refusal := self._refusal(scope, is_work):
            return await refusal(scope, receive, send_guarded)
        self._queued += is_work
        try:
            await self._app(scope, _bounded(receive) if is_work else receive, send_guarded)
        finally:
            self._queued -= is_work

    def _refusal(self, scope: Scope, is_work: bool) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self._token:
            given = headers.get("authorization", "").encode("latin-1")
            if scope["path"].startswith("/api") and not secrets.compare_digest(
                given, f"Bearer {self._token}".encode()
            ):
                return failure(401, "this server needs its token.", {"www-authenticate": "Bearer"})
        elif not _is_own(headers):
            return failure(403, "this server answers only its own page, at localhost. Else give it a token.")
        if is_work and int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return failure(413, _TOO_LARGE)
        if is_work and self._queued >= MAX_QUEUE:
            return failure(503, "the server is busy. Try again in a moment.", {"retry-after": "1"})
        return None


def _is_own(headers: Headers) -> bool:
    """Any web site can make a browser call localhost, or point its own name there."""
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) and headers.get("origin") in (None, f"http://{host}")


def _bounded(receive: Receive) -> Receive:
    """A body that declares no length is counted as it comes, and one that stalls gives up its place."""
    received = 0

    async def receive_bounded() -> Message:
        nonlocal received
        try:
            message = await asyncio.wait_for(receive(), _STALLED_S)
        except TimeoutError:
            raise HTTPException(408, "the upload stalled. Send it again.") from None
        received += len(message.get("body", b""))
        if received > MAX_UPLOAD_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_bounded


def failure(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)
