"""Search a library, or take its vectors to a database of your own."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, Query, UploadFile
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from muslin.drape.tester import CUSICK, Tester
from muslin.errors import UsageError
from muslin.library import Library, Match
from muslin.library import Query as Description
from muslin.web import answers
from muslin.web.api.garments import At, Garment
from muslin.web.api.media import Pictures, each
from muslin.web.api.products import entry_fields
from muslin.web.api.tester import TesterOptions
from muslin.web.libraries import Chosen

MAX_TOP = 200

router = APIRouter(prefix="/api")

Where = Annotated[list[str] | None, Query(max_length=32, description="A condition, such as price<50.")]
Text = Annotated[str | None, Query(max_length=500, description="Words, such as black leather jacket.")]


@router.post("/search")
def search(
    library: Chosen,
    tester: TesterOptions,
    at: At,
    picture: Pictures = None,
    text: Text = None,
    like: Annotated[str | None, Query(description="A product's name, to find more like it.")] = None,
    top: Annotated[int, Query(ge=1, le=MAX_TOP, description="How many matches to list.")] = 5,
    offset: Annotated[int, Query(ge=0, description="How many of the best to pass over.")] = 0,
    garment: Garment = None,
    raw: Annotated[bool, Query(description="Search with the picture as it is.")] = False,
    where: Where = None,
    library_tester: Annotated[
        bool, Query(description="Whether the library's tester fills in what the call leaves out.")
    ] = True,
    previews: Annotated[bool, Query(description="Also give each match's small picture.")] = False,
) -> answers.Found:
    """Find the products or fabrics that are most like some pictures, words or a stored product."""
    options: dict[str, Any] = {
        "garment": garment,
        "at": at,
        "raw": raw,
        "tester": _own(tester, library, library_tester),
    }
    queries: list[Any]
    if garment == "all":
        queries = [upload.file.read() for upload in picture or ()]
    else:
        queries = list(each(picture or [], partial(library.describe, **options)))
    outfit = [
        answers.Matches(
            matches=[_match(library, match, previews) for match in found.matches], **found.query.as_line()
        )
        for found in library.find(
            queries, top, text=text, like=like, offset=offset, where=where or (), **options
        )
    ]
    return answers.Found(**dict(outfit[0]), garments=outfit if garment == "all" else None)


def _own(tester: TesterOptions, library: Library, fills_in: bool = True) -> Tester | None:
    """The call's tester, or None for the library's."""
    if fills_in and not tester.is_given:
        return None
    return tester.make((fills_in and library.tester) or CUSICK)


def _match(library: Library, match: Match, previews: bool) -> answers.Match:
    fields = entry_fields(library, match, previews)
    return answers.Match(**fields, score=round(match.score, 5), close=match.close)


@router.post("/describe")
def describe(
    library: Chosen,
    tester: TesterOptions,
    at: At,
    picture: Annotated[UploadFile | None, File(description="The picture to describe.")] = None,
    text: Text = None,
    garment: Annotated[
        Literal["top", "bottom", "dress"] | None, Query(description="Which garment; else the main one.")
    ] = None,
    stored: Annotated[bool, Query(description="Give the vector that indexing would store.")] = False,
) -> answers.Described:
    """The vector of a picture or of words, to search the library's exported vectors with."""
    if text is not None and picture is None:
        query = library.describe_text(text)
    elif text is not None or picture is None:
        raise UsageError("this call describes one thing. Give either a picture or `text`.")
    elif stored:
        query = Description(library.describe_entry(picture.file.read()))
    else:
        query = library.describe(picture.file.read(), garment=garment, at=at, tester=_own(tester, library))
    return answers.Described(vector=query.vector.tolist(), **query.as_line())


@router.get("/export", response_class=FileResponse)
def export(
    library: Chosen,
    format: Annotated[Literal["npz", "parquet", "csv"], Query(description="The kind of file.")] = "npz",
    where: Where = None,
) -> FileResponse:
    """Each picture's vector and columns, in one file."""
    folder = TemporaryDirectory()
    file = Path(folder.name, f"library.{format}")
    library.export(file, where or (), paths=False)
    return FileResponse(file, filename=file.name, background=BackgroundTask(folder.cleanup))
