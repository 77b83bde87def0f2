"""Files that the page cannot make by itself."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response

from muslin.demo import drawn_silhouette, dressed_figure
from muslin.errors import UsageError
from muslin.pictures import encode_picture, fit_within, read_rgb
from muslin.tables import encode_table
from muslin.web.api.media import Upload, as_file

_MAX_CELLS = 100_000

router = APIRouter(prefix="/api")


@router.post("/preview", response_class=Response)
def preview(
    picture: Upload,
    side: Annotated[int, Query(ge=16, le=4096, description="The most pixels on either side.")] = 1024,
) -> Response:
    """The picture as Muslin reads it, as a JPEG: browsers show neither HEIC nor TIFF."""
    pixels = read_rgb(picture.file.read(), side)
    side = min(side, max(pixels.shape[:2]))
    return as_file(encode_picture(fit_within(pixels, (side, side)), ".jpg"))


@router.post("/table", response_class=Response)
def table(
    rows: Annotated[
        list[dict[str, str | bool | int | float | None]], Body(max_length=_MAX_CELLS, fail_fast=True)
    ],
    column: Annotated[
        list[str] | None, Query(description="Columns that come first, even where no row has them.")
    ] = None,
) -> Response:
    """A JSON list of rows as a CSV file in which no text becomes a formula."""
    if len(rows) * len(set(column or ()).union(*rows)) > _MAX_CELLS:
        raise UsageError(f"the table is over the limit of {_MAX_CELLS:,} cells. Send fewer rows.")
    return Response(encode_table(rows, column or ()), media_type="text/csv")


@router.get("/demo", response_class=Response)
def demo(kind: Annotated[Literal["garments", "fabrics"], Query(description="What it shows.")]) -> Response:
    """A picture that Muslin draws itself, to try the other calls on."""
    return as_file(encode_picture(dressed_figure() if kind == "garments" else drawn_silhouette()))
