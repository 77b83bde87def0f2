"""Flatten a garment."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel

import muslin
from muslin.errors import UsageError
from muslin.files import parse_size
from muslin.pictures import encode_picture
from muslin.web import answers
from muslin.web.api.media import AS_FORMAT_ASKS, Upload, as_file, data_url

router = APIRouter(prefix="/api")

Garment = Annotated[
    Literal["top", "bottom", "dress", "all"] | None, Query(description="Which garment; else the main one.")
]


def _point(
    at: Annotated[
        str | None,
        Query(
            pattern=r"^\s*[01]?\.?\d+\s*,\s*[01]?\.?\d+\s*$",
            description="x,y as shares of the photo's width and height: the garment or person there.",
        ),
    ] = None,
) -> tuple[float, float] | None:
    if at is None:
        return None
    x, y = map(float, at.split(","))
    return x, y


At = Annotated[tuple[float, float] | None, Depends(_point)]


@router.post("/flatten", response_model=answers.Flattened, responses=AS_FORMAT_ASKS)
def flatten(
    picture: Upload,
    at: At,
    garment: Garment = None,
    size: Annotated[str, Query(description="Width x height in pixels.")] = "768x1024",
    background: Annotated[str, Query(description="A colour's name, or #rrggbb.")] = "white",
    margin: Annotated[
        float | None, Query(description="The share of the page that stays free on each side.")
    ] = None,
    transparent: Annotated[bool, Query(description="Leave the page transparent.")] = False,
    min_confidence: Annotated[float, Query(description="A result below this is a failure.")] = 0,
    mask: Annotated[bool, Query(description="Also give the mask of the inpainted part in the JSON.")] = False,
    format: Annotated[
        Literal["json", "png", "jpg"], Query(description="JSON, or the bare picture.")
    ] = "json",
) -> BaseModel | Response:
    """Turn a photo of a dressed person into a flat catalogue picture."""
    if garment == "all" and format != "json":
        raise UsageError("one file cannot hold a whole outfit. Use format=json with garment=all.")
    photo = picture.file.read()
    options: dict[str, Any] = {
        "size": parse_size(size),
        "background": background,
        "margin": margin,
        "min_confidence": min_confidence,
        "at": at,
    }
    flats = (
        muslin.flatten_outfit(photo, **options)
        if garment == "all"
        else [muslin.flatten(photo, garment, **options)]
    )
    pages = (flat.transparent if transparent else flat.picture for flat in flats)
    if format != "json":
        headers = {"muslin-category": flats[0].category, "muslin-confidence": str(flats[0].confidence)}
        return as_file(encode_picture(next(pages), f".{format}"), headers)
    return answers.Flattened(
        garments=[
            answers.Garment(
                **flat.summary(),
                picture=data_url(encode_picture(page)),
                mask=data_url(encode_picture(flat.filled)) if mask else None,
            )
            for flat, page in zip(flats, pages, strict=True)
        ]
    )
