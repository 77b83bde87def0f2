"""Search a library."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, File, Query, UploadFile

from muslin.drape.tester import CUSICK
from muslin.errors import UsageError
from muslin.web import answers
from muslin.web.api.media import data_url, each
from muslin.web.api.tester import TesterOptions
from muslin.web.libraries import Chosen

MAX_TOGETHER = 32
MAX_TOP = 200

router = APIRouter(prefix="/api")


@router.post("/search")
def search(
    picture: Annotated[list[UploadFile], File(description="One picture, or several of one thing.")],
    library: Chosen,
    tester: TesterOptions,
    top: Annotated[int, Query(ge=1, le=MAX_TOP, description="How many matches to list.")] = 5,
    offset: Annotated[int, Query(ge=0, description="How many of the best to pass over.")] = 0,
    garment: Annotated[Literal["top", "bottom", "dress"] | None, Query(description="Which.")] = None,
    raw: Annotated[bool, Query(description="Search with the picture as it is.")] = False,
    where: Annotated[list[str] | None, Query(max_length=32, description="Such as price<50.")] = None,
    library_tester: Annotated[
        bool, Query(description="Whether the library's tester fills in what the call leaves out.")
    ] = True,
    previews: Annotated[bool, Query(description="Also give each match's small picture.")] = False,
) -> answers.Found:
    """Find the garments or fabrics of a library that are most like a picture."""
    if len(picture) > MAX_TOGETHER:
        raise UsageError(f"{len(picture)} pictures are too many. Send up to {MAX_TOGETHER} together.")
    default = (library_tester and library.tester) or CUSICK
    own = tester.make(default) if tester.is_given or not library_tester else None
    queries = list(each(picture, partial(library.describe, garment=garment, raw=raw, tester=own)))
    matches = [
        answers.Match(
            name=match.name,
            path=match.path.name.encode(errors="replace").decode() if match.path else None,
            score=round(match.score, 5),
            details=match.details,
            preview=data_url(library.preview(match.id) or b"") if previews else None,
        )
        for match in library.search(queries, top + offset, where=where or ())[offset:]
    ]
    return answers.Found(matches=matches, note=next((query.note for query in queries if query.note), None))
