"""Let a few calls work at a time, and keep slow clients from holding a worker or memory.

A call's body goes to a temporary file, the call then waits for a worker, and its answer goes back by way of
another temporary file. Only the middle step counts towards the queue.
"""

import asyncio
from collections.abc import Awaitable, Sequence
from tempfile import SpooledTemporaryFile
from typing import IO

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from muslin.web.failures import failure
from muslin.web.guard import is_for

MAX_UPLOAD_BYTES = 64_000_000
# Parsed JSON can take twenty-five times the memory of its text.
MAX_JSON_BYTES = 4_000_000
MAX_QUEUE = 64
MAX_TRANSFERS = 128
STALLED_S = 30

_CHUNK_BYTES = 2**18


class Transfers:
    """The uploads and downloads that wait for their client. One too many ends the longest silent."""

    def __init__(self) -> None:
        self._waiting: list[asyncio.Timeout] = []

    async def wait[T](self, step: Awaitable[T]) -> T:
        """Await one chunk, or raise TimeoutError."""
        async with asyncio.timeout(STALLED_S) as timeout:
            self._waiting.append(timeout)
            if len(self._waiting) > MAX_TRANSFERS and not (oldest := self._waiting.pop(0)).expired():
                oldest.reschedule(0)
            try:
                return await step
            finally:
                if timeout in self._waiting:
                    self._waiting.remove(timeout)


class Queue:
    """ASGI middleware. The `quick` routes read no body and do little, so they pass at once."""

    def __init__(self, app: ASGIApp, workers: int, quick: Sequence[BaseRoute]) -> None:
        self._app, self._quick = app, quick
        self._workers = asyncio.Semaphore(workers)
        self._transfers = Transfers()
        self._queued = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or is_for(self._quick, scope):
            return await self._app(scope, receive, send)
        with SpooledTemporaryFile(_CHUNK_BYTES) as upload, SpooledTemporaryFile(_CHUNK_BYTES) as answer:
            try:
                await self._receive(Headers(scope=scope), receive, upload)
                start = await self._work(scope, upload, answer)
            except HTTPException as refusal:
                return await failure(refusal.status_code, refusal.detail, refusal.headers)(
                    scope, receive, send
                )
            except ClientDisconnect:
                return
            await self._send(start, answer, send)

    async def _receive(self, headers: Headers, receive: Receive, upload: IO[bytes]) -> None:
        is_form = headers.get("content-type", "").lower().startswith("multipart/form-data")
        limit = MAX_UPLOAD_BYTES if is_form else MAX_JSON_BYTES
        declared, has_more = int(headers.get("content-length", 0)), True
        while max(declared, upload.tell()) <= limit:
            if not has_more:
                return
            try:
                message = await self._transfers.wait(receive())
            except TimeoutError:
                raise HTTPException(
                    408, "the upload stalled. Send it again.", {"connection": "close"}
                ) from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            upload.write(message.get("body", b""))
            has_more = message.get("more_body", False)
        raise HTTPException(413, f"the upload is over the limit of {limit // 10**6} MB. Send less at a time.")

    async def _work(self, scope: Scope, upload: IO[bytes], answer: IO[bytes]) -> Message:
        """Run the call from one file into the other, and return the answer's status and headers."""
        if self._queued >= MAX_QUEUE:
            raise HTTPException(503, "the server is busy. Try again in a moment.", {"retry-after": "1"})
        start: Message = {}

        async def replay() -> Message:
            if upload.closed:
                await asyncio.Future()  # All that could follow a body is word that the client has left.
            if not (chunk := upload.read(_CHUNK_BYTES)):
                upload.close()
            return {"type": "http.request", "body": chunk, "more_body": bool(chunk)}

        async def record(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            else:
                answer.write(message["body"])

        upload.seek(0)
        self._queued += 1
        try:
            async with self._workers:
                await self._app(scope, replay, record)
        finally:
            self._queued -= 1
        return start

    async def _send(self, start: Message, answer: IO[bytes], send: Send) -> None:
        length = answer.tell()
        answer.seek(0)
        try:
            await self._transfers.wait(send(start))
            for offset in range(0, max(length, 1), _CHUNK_BYTES):
                chunk = {"body": answer.read(_CHUNK_BYTES), "more_body": offset + _CHUNK_BYTES < length}
                await self._transfers.wait(send({"type": "http.response.body", **chunk}))
        except TimeoutError:
            return  # The ASGI server drops a connection whose answer is left unfinished.
