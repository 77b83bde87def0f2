"""Bound the memory of the pictures that are in work at once. A small file can hold very many pixels."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from muslin.errors import MuslinError
from muslin.files import parse_size
from muslin.pictures import picture_size

DEFAULT_MEMORY_MB = 2000
# Peak bytes for each pixel of the costliest call, rounded up, as benchmarks/serve_memory.py measures them.
PICTURE_BYTES = 18
PAGE_BYTES = 60


class Memory:
    """A budget in megabytes. Calls take their share in order of arrival, so a large one gets its turn."""

    def __init__(self, megabytes: int) -> None:
        self._total = self._free = megabytes
        self._turn, self._freed = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def holding(self, megabytes: int) -> AsyncIterator[None]:
        if megabytes > self._total:
            raise HTTPException(
                413,
                f"this has too many pixels: it needs {megabytes} MB of memory, and the server allows "
                f"{self._total}. Use a smaller size, or give the server more memory.",
            )
        async with self._turn:
            while self._free < megabytes:
                self._freed.clear()
                await self._freed.wait()
            self._free -= megabytes
        try:
            yield
        finally:
            self._free += megabytes
            self._freed.set()


async def reserve_memory(request: Request) -> AsyncIterator[None]:
    """A dependency of every route. A call decodes its pictures in turn, so the largest one counts."""
    uploads = [part for _, part in (await request.form()).multi_items() if isinstance(part, UploadFile)]
    need = PICTURE_BYTES * max([await run_in_threadpool(_pixels, upload) for upload in uploads], default=0)
    if "size" in request.query_params:
        need += PAGE_BYTES * math.prod(parse_size(request.query_params["size"]))
    if not need:
        yield
        return
    async with request.app.state.memory.holding(math.ceil(need / 1e6)):
        yield


def _pixels(upload: UploadFile) -> int:
    content = upload.file.read()
    upload.file.seek(0)
    with suppress(MuslinError):  # The call itself says what is wrong with the file.
        return math.prod(picture_size(content))
    return 0
