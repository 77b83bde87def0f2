"""A drape test's report, and the cover disk to print."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Body, File, Form, Query, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

import muslin
from muslin.drape.report import Measured
from muslin.drape.report.readings import readings_of
from muslin.errors import UsageError
from muslin.files import Input
from muslin.web import answers
from muslin.web.api.media import as_file, from_json
from muslin.web.api.tester import TesterOptions

MAX_READINGS = 500

router = APIRouter(prefix="/api")


class Reading(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    lot: str
    specimen: str | None = None
    side: Literal["face", "back"] | None = None
    measurement: answers.Measured | None = Field(None, description="What measure answered, if it was asked.")
    error: str | None = Field(None, description="Why measure refused the capture, if it did.")


@router.post("/report", response_model=answers.Report, responses={200: {"content": {"text/html": {}}}})
def report(
    tester: TesterOptions,
    readings: Annotated[
        str,
        Form(description="A JSON list of objects with name, lot, specimen and side."),
    ],
    picture: Annotated[list[UploadFile] | None, File(description="One for each reading, in order.")] = None,
    conditions: Annotated[
        str | None,
        Form(description="A JSON object of lines to print, such as the operator."),
    ] = None,
    against: Annotated[str | None, Query(description="The approved lot's name.")] = None,
    tolerance: Annotated[float | None, Query(description="How far a lot's coefficient may differ.")] = None,
    format: Annotated[Literal["json", "html"], Query(description="JSON, or the bare page.")] = "json",
) -> BaseModel | Response:
    """Write a drape test's report, with the means by side, specimen and lot, and perhaps a verdict."""
    own = tester.make()
    given = from_json("readings", readings, Annotated[list[Reading], Field(max_length=MAX_READINGS)])
    result = muslin.report(
        _readings(given, picture or [], own),
        own,
        conditions=from_json("conditions", conditions, dict[str, str]),
        against=against,
        tolerance=tolerance,
    )
    if format == "html":
        return Response(result.html, media_type="text/html")
    return answers.Report(html=result.html, rows=result.rows, lots=result.lots)


def _readings(
    given: list[Reading], uploads: list[UploadFile], tester: muslin.Tester
) -> Iterator[muslin.Reading]:
    """A reading that has its measurement needs no picture, and one that failed takes none."""
    good = [one for one in given if one.error is None]
    if len(uploads) != len(good) and (uploads or not all(one.measurement for one in good)):
        raise UsageError(f"there are {len(good)} readings and {len(uploads)} pictures. Send one for each.")
    contents = (upload.file.read() for upload in uploads)
    for one in given:
        source: Measured | bytes
        if one.error is not None:
            source = Measured(None, error=one.error)
        elif one.measurement is None:
            source = next(contents)
        else:
            source = Measured(_line(one.name, one.measurement, tester), next(contents, None))
        yield muslin.Reading(one.lot, one.specimen, one.side, one.name, source)


def _line(name: str, measurement: answers.Measured, tester: muslin.Tester) -> dict[str, object]:
    sizes = f"{measurement.specimen_mm:.5g}/{measurement.disk_mm:.5g}"
    if sizes != f"{tester.specimen_mm:.5g}/{tester.disk_mm:.5g}":
        raise UsageError(f"{name} was measured on a {sizes} mm tester. Give that `specimen` and `disk`.")
    return measurement.model_dump(exclude={"annotated"})


@router.post("/places")
def places(paths: Annotated[list[str], Body(max_length=10_000)]) -> list[answers.Place]:
    """The lot, specimen and side that each path of a JSON list names, as in wool/specimen-1/face/1.jpg."""
    inputs = []
    for path in paths:
        # These are the client's paths, so nothing in them may lead to the server's own folders.
        parts = [part for part in path.replace("\\", "/").split("/") if part.strip(".")] or ["picture"]
        inputs.append(Input(Path("/" + "/".join(parts)), Path(*parts[1:] or parts)))
    return [
        answers.Place(lot=one.lot.lstrip("/\\"), specimen=one.specimen, side=one.side)
        for one in readings_of(inputs)
    ]


@router.get("/cover", response_class=Response)
def cover(disk: Annotated[float, Query(description="The disk's diameter in mm.")] = 180) -> Response:
    """The cover disk to print, as a PDF. With it on the specimen, a photo needs no scale."""
    # The specimen's size does not show on a cover.
    return as_file(muslin.cover_disk(muslin.Tester(2 * disk, disk)))
