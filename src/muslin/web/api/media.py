"""How pictures and files enter and leave a call."""

import base64
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Annotated, Any

from fastapi import File, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError

from muslin.errors import naming

Upload = Annotated[UploadFile, File(description="JPEG, PNG, WebP, AVIF, GIF, TIFF, BMP or HEIC.")]
MAX_TOGETHER = 32
Pictures = Annotated[
    list[UploadFile] | None,
    File(max_length=MAX_TOGETHER, description="One picture, or several of one thing."),
]

AS_FORMAT_ASKS: dict[int | str, dict[str, Any]] = {
    200: {"content": {"image/*": {}, "application/octet-stream": {}}, "description": "As `format` asks."}
}

_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"%PDF": "application/pdf"}


def data_url(content: bytes) -> str:
    return f"data:{_media_type(content)};base64,{base64.b64encode(content).decode()}"


def as_file(content: bytes, headers: dict[str, str] | None = None) -> Response:
    return Response(content, headers=headers, media_type=_media_type(content))


def each[T](uploads: list[UploadFile], call: Callable[[bytes], T]) -> Iterable[T]:
    """The call's result for each upload. Where there are several, an error names its file."""
    for upload in uploads:
        with naming(upload.filename or "a picture") if len(uploads) > 1 else nullcontext():
            result = call(upload.file.read())
        yield result


def from_json(field: str, text: str | None, shape: Any) -> Any:
    """A form field's JSON, checked against the type `shape`; None for a field that is left out."""
    try:
        return None if text is None else TypeAdapter(shape).validate_json(text)
    except ValidationError as error:
        faults = [fault | {"loc": ("body", field, *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None


def _media_type(content: bytes) -> str:
    kinds = (kind for start, kind in _SIGNATURES.items() if content.startswith(start))
    return next(kinds, "application/octet-stream")
