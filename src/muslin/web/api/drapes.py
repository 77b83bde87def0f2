"""Fill and measure a drape."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel

import muslin
from muslin.drape.annotate import annotate as draw
from muslin.drape.measure import summarise
from muslin.drape.mesh import encode_mesh
from muslin.errors import UsageError
from muslin.pictures import encode_picture
from muslin.web import answers
from muslin.web.api.media import AS_FORMAT_ASKS, Upload, as_file, data_url
from muslin.web.api.tester import TesterOptions

router = APIRouter(prefix="/api")


@router.post("/tester")
def check_tester(tester: TesterOptions) -> answers.Tester:
    """The tester that the options describe, with the scale that a reference picture gives."""
    return answers.Tester(**vars(tester.make()))


@router.post("/fill", response_model=answers.Filled, responses=AS_FORMAT_ASKS)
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
    filled = muslin.fill(picture.file.read(), tester.make())
    if format == "png":
        return as_file(encode_picture(filled.picture))
    if format != "json":
        return as_file(encode_mesh(filled.mesh, f".{format}"))
    surface = None
    if mesh:
        vertices = filled.mesh.vertices.astype(float).round(2)
        surface = answers.Surface(
            vertices=vertices.ravel().tolist(), faces=filled.mesh.faces.ravel().tolist()
        )
    return answers.Filled(
        picture=data_url(encode_picture(filled.picture)),
        mm_per_pixel=filled.silhouette.mm_per_pixel,
        note=filled.note,
        mesh=surface,
    )


@router.post("/measure")
def measure(
    picture: Upload,
    tester: TesterOptions,
    annotate: Annotated[bool, Query(description="Also draw the measurement on the picture.")] = False,
) -> answers.Measured:
    """Measure a drape: its drape coefficient, nodes, fold depth, bending length and more."""
    silhouette = picture.file.read()
    measurement = muslin.measure(silhouette, tester.make())
    drawn = data_url(encode_picture(draw(silhouette, measurement))) if annotate else None
    return answers.Measured(**measurement.as_line(), annotated=drawn)


@router.post("/summary")
def summary(lines: Annotated[list[dict[str, Any]], Body(max_length=1000)]) -> dict[str, float | None]:
    """Each indicator's mean and standard deviation, over a JSON list of what measure answered."""
    try:
        return summarise(lines)
    except KeyError, TypeError, ValueError:
        raise UsageError("these are not measurements. Send a list of measure's answers, unchanged.") from None
