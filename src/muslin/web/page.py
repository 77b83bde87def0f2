"""The routes of the page's own files."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route

_STATIC = Path(__file__).parent / "static"
# Python asks Windows' registry for these, which may call a script plain text. Browsers then refuse it.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def page_routes() -> list[Route]:
    files = {f"/{file.name}": file for file in _STATIC.iterdir() if file.suffix in _MEDIA_TYPES}
    return [_route(path, file) for path, file in {"/": _STATIC / "index.html", **files}.items()]


def _route(path: str, file: Path) -> Route:
    async def send_file(_: Request) -> FileResponse:
        return FileResponse(file, media_type=_MEDIA_TYPES[file.suffix])

    return Route(path, send_file, include_in_schema=False)
