"""Decide who may call, before any of a request's body is read."""

import ipaddress
import secrets
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from muslin.web.failures import failure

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


def is_for(routes: Sequence[BaseRoute], scope: Scope) -> bool:
    """Whether one of the routes would take this request, under whatever prefix the app is served."""
    return any(route.matches(scope)[0] is Match.FULL for route in routes)


class Guard:
    """With a token, every route but the `public` ones needs it. With none, only this machine may call."""

    def __init__(self, app: ASGIApp, token: str | None, public: Sequence[BaseRoute]) -> None:
        self._app, self._token, self._public = app, token, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self._token is None:
            remedy = "this server answers only its own page, at localhost. Else give it a token."
            return None if _is_own(headers) else failure(403, remedy)
        given = headers.get("authorization", "").encode("latin-1")
        if secrets.compare_digest(given, f"Bearer {self._token}".encode()) or is_for(self._public, scope):
            return None
        return failure(401, "this server needs its token.", {"www-authenticate": "Bearer"})


def _is_own(headers: Headers) -> bool:
    """Any web site can make a browser call localhost, or point its own name there."""
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) and headers.get("origin") in (None, f"http://{host}")
