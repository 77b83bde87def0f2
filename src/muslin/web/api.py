"""The HTTP API. Each call is one of Muslin's public functions."""

import asyncio
import base64
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import asdict
from functools import partial, wraps
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, File, HTTPException, Query, Response, UploadFile
from fastapi.security import HTTPBearer
from pydantic import BaseModel

import muslin
from muslin.cli.options import parse_size
from muslin.cli.tester import make_tester
from muslin.drape.tester import CUSICK
from muslin.errors import MuslinError, UsageError
from muslin.library import Library
from muslin.pictures import encode_picture, fit_within, read_rgb
from muslin.tables import encode_table
from muslin.web import answers
from muslin.web.guard import MAX_UPLOAD_BYTES

MAX_TOGETHER = 32
MAX_TOP = 200

_PREVIEW = (1024, 1024)
_MAX_CELLS = 100_000
_FILES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"image/*": {}, "application/octet-stream": {}}, "description": "As `format` asks."}
}

Upload = Annotated[UploadFile, File(description="JPEG, PNG, WebP, TIFF, BMP or HEIC.")]
Garment = Literal["top", "bottom", "dress"]


def _tester_options(
    specimen: Annotated[
        float | None, Query(description="The specimen's diameter in mm; usually 300.")
    ] = None,
    disk: Annotated[float | None, Query(description="The disk's diameter in mm; usually 180.")] = None,
    mm_per_pixel: Annotated[float | None, Query(description="The picture's scale.")] = None,
) -> tuple[float | None, ...]:
    return specimen, disk, mm_per_pixel


TesterOptions = Annotated[tuple[Any, ...], Depends(_tester_options)]


def make_api(libraries: Mapping[str, Library], workers: Executor) -> APIRouter:
    api = APIRouter(
        prefix="/api",
        dependencies=[
            Depends(HTTPBearer(auto_error=False, description="Only where the server has a token."))
        ],
        responses={code: {"model": answers.Failure} for code in ("4XX", "5XX")},
        generate_unique_id_function=lambda route: route.name,
    )

    def queued(call: Callable[..., Any]) -> Callable[..., Any]:
        """Run on the few workers, so that memory grows with the cores and not with the clients."""

        @wraps(call)
        async def run(**arguments: Any) -> Any:
            return await asyncio.get_running_loop().run_in_executor(workers, partial(call, **arguments))

        return run

    @api.get("/status")
    def status() -> answers.Status:
        """The server's version, its limit and its libraries."""
        described = [answers.Library(name=name, **asdict(own.summary())) for name, own in libraries.items()]
        return answers.Status(
            version=muslin.__version__, max_upload_bytes=MAX_UPLOAD_BYTES, libraries=described
        )

    api.post("/flatten", response_model=answers.Flattened, responses=_FILES)(queued(flatten))
    api.post("/fill", response_model=answers.Filled, responses=_FILES)(queued(fill))
    api.post("/measure", response_model=answers.Measured)(queued(measure))

    @api.post("/search", response_model=answers.Found)
    @queued
    def search(
        picture: Annotated[list[UploadFile], File(description="One picture, or several of one thing.")],
        tester: TesterOptions,
        library: Annotated[
            str | None, Query(description="Its name; needed where several are served.")
        ] = None,
        top: Annotated[int, Query(ge=1, le=MAX_TOP, description="How many matches to list.")] = 5,
        garment: Annotated[Garment | None, Query(description="Which to look for; else the main one.")] = None,
        raw: Annotated[bool, Query(description="Search with the picture as it is.")] = False,
        where: Annotated[list[str] | None, Query(max_length=32, description="Such as price<50.")] = None,
        previews: Annotated[bool, Query(description="Also give each match's small picture.")] = False,
    ) -> BaseModel:
        """Find the garments or fabrics of a library that are most like a picture."""
        chosen = _choose(libraries, library)
        if len(picture) > MAX_TOGETHER:
            raise UsageError(f"{len(picture)} pictures are too many. Send up to {MAX_TOGETHER} together.")
        is_given = any(option is not None for option in tester)
        own = make_tester(*tester, default=chosen.tester or CUSICK) if is_given else None
        queries = []
        for upload in picture:
            try:
                queries.append(chosen.describe(upload.file.read(), garment=garment, raw=raw, tester=own))
            except MuslinError as error:
                raise type(error)(f"{upload.filename}: {error}" if len(picture) > 1 else error) from None
        matches = [
            answers.Match(
                name=match.name,
                path=os.fsencode(match.path).decode(errors="replace") if match.path else None,
                score=round(match.score, 5),
                details=match.details,
                preview=_data_url(chosen.preview(match.id) or b"") if previews else None,
            )
            for match in chosen.search(queries, top, where=where or ())
        ]
        return answers.Found(
            matches=matches, note=next((query.note for query in queries if query.note), None)
        )

    api.post("/preview", response_class=Response)(queued(preview))
    api.post("/table", response_class=Response)(queued(table))
    return api


def flatten(
    picture: Upload,
    garment: Annotated[
        Garment | Literal["all"] | None, Query(description="Which; else the main one.")
    ] = None,
    size: Annotated[str, Query(description="Width x height in pixels.")] = "768x1024",
    transparent: Annotated[bool, Query(description="Leave the page transparent.")] = False,
    format: Annotated[
        Literal["json", "png", "jpg"], Query(description="JSON, or the bare picture.")
    ] = "json",
) -> BaseModel | Response:
    """Turn a photo of a dressed person into a flat catalogue picture."""
    if garment == "all" and format != "json":
        raise UsageError("one file cannot hold a whole outfit. Use format=json with garment=all.")
    photo, pixels = picture.file.read(), parse_size(size)
    if garment == "all":
        flats = muslin.flatten_outfit(photo, size=pixels)
    else:
        flats = [muslin.flatten(photo, garment=garment, size=pixels)]
    pages = [flat.transparent if transparent else flat.picture for flat in flats]
    if format != "json":
        return _file(encode_picture(pages[0], f".{format}"), {"muslin-category": flats[0].category})
    return answers.Flattened(
        garments=[
            answers.Garment(
                category=flat.category, confidence=flat.confidence, picture=_data_url(encode_picture(page))
            )
            for flat, page in zip(flats, pages, strict=True)
        ]
    )


def fill(
    picture: Upload,
    tester: TesterOptions,
    mesh: Annotated[bool, Query(description="Also give the 3D surface in the JSON.")] = False,
    format: Annotated[
        Literal["json", "png", "ply", "obj", "stl", "glb"],
        Query(description="JSON, the picture or the mesh."),
    ] = "json",
) -> BaseModel | Response:
    """Turn a drape's silhouette into its shaded top view and its 3D surface."""
    filled = muslin.fill(picture.file.read(), make_tester(*tester))
    if format == "png":
        return _file(encode_picture(filled.picture))
    if format != "json":
        from muslin.drape.mesh import encode_mesh

        return _file(encode_mesh(filled.mesh, f".{format}"))
    surface = None
    if mesh:
        vertices = filled.mesh.vertices.astype(float).round(2)
        surface = answers.Surface(
            vertices=vertices.ravel().tolist(), faces=filled.mesh.faces.ravel().tolist()
        )
    return answers.Filled(
        picture=_data_url(encode_picture(filled.picture)),
        mm_per_pixel=filled.silhouette.mm_per_pixel,
        note=filled.note,
        mesh=surface,
    )


def measure(
    picture: Upload,
    tester: TesterOptions,
    annotate: Annotated[bool, Query(description="Also draw the measurement on the picture.")] = False,
) -> BaseModel:
    """Measure a drape: its drape coefficient, nodes, fold depth, bending length and more."""
    from muslin.drape.annotate import annotate as draw

    silhouette = picture.file.read()
    measurement = muslin.measure(silhouette, make_tester(*tester))
    drawn = _data_url(encode_picture(draw(silhouette, measurement))) if annotate else None
    return answers.Measured(**measurement.as_line(), annotated=drawn)


def preview(picture: Upload) -> Response:
    """The picture as Muslin reads it, as a JPEG: browsers show neither HEIC nor TIFF."""
    return _file(encode_picture(fit_within(read_rgb(picture.file.read(), min(_PREVIEW)), _PREVIEW), ".jpg"))


def table(rows: Annotated[list[dict[str, str | int | float | None]], Body()]) -> Response:
    """Rows as a CSV file in which no text becomes a formula."""
    if len(rows) * len({column for row in rows for column in row}) > _MAX_CELLS:
        raise UsageError(f"the table is over the limit of {_MAX_CELLS:,} cells. Send fewer rows.")
    return Response(encode_table(rows), media_type="text/csv")


def _choose(libraries: Mapping[str, Library], name: str | None) -> Library:
    if name is None and len(libraries) == 1:
        return next(iter(libraries.values()))
    if name is None or name not in libraries:
        remedy = (
            f"Give library= one of: {', '.join(libraries)}." if libraries else "Name one to muslin serve."
        )
        raise HTTPException(404, f"there is no such library. {remedy}")
    return libraries[name]


def _media_type(content: bytes) -> str:
    starts = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg"}
    return next(
        (kind for start, kind in starts.items() if content.startswith(start)), "application/octet-stream"
    )


def _data_url(content: bytes) -> str:
    return f"data:{_media_type(content)};base64,{base64.b64encode(content).decode()}"


def _file(content: bytes, headers: dict[str, str] | None = None) -> Response:
    return Response(content, headers=headers, media_type=_media_type(content))
