"""Turn each kind of error into the API's one shape of failure: {"error": "the cause, then the remedy"}."""

from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from muslin.errors import MuslinError, UsageError
from muslin.library import NotFound

KINDS = (MuslinError, HTTPException, RequestValidationError, OSError, Exception)


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)


async def explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return failure(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"][1:])) or "the request"
            return failure(400, f"{place}: {fault['msg']}. See api.html.")
        case MuslinError():
            message = request.app.state.libraries.without_paths(str(error))
            status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, UsageError) else 422
            return failure(status, message)
        case OSError():
            return failure(500, f"{error.strerror}. Mend that on the server, then try again.")
    return failure(500, "this met a fault in Muslin. Please report it, with the server's output.")
