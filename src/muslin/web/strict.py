"""Refuse what a call would otherwise ignore: an unknown option, or two values where it takes one."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from fastapi import Request
from starlette.datastructures import ImmutableMultiDict

from muslin.errors import UsageError


async def refuse_extras(request: Request) -> None:
    """A dependency of every route. The OpenAPI description says what the route takes."""
    description = request.app.openapi()
    operation = next(
        operation
        for path in description["paths"].values()
        for operation in path.values()
        if operation["operationId"] == request.scope["route"].name
    )
    options = {one["name"]: one["schema"] for one in operation.get("parameters", ()) if one["in"] == "query"}
    fields = {}
    if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
        name = form["schema"]["$ref"].rpartition("/")[2]
        fields = description["components"]["schemas"][name]["properties"]
    _check(request.query_params, options, "option")
    _check(await request.form(), fields, "form field")


def _check(given: ImmutableMultiDict[str, Any], known: Mapping[str, Any], noun: str) -> None:
    for name, count in Counter(name for name, _ in given.multi_items()).items():
        if name not in known:
            raise UsageError(f"this call has no {noun} {name!r}. It has: {', '.join(known) or 'none'}.")
        is_list = any(kind.get("type") == "array" for kind in known[name].get("anyOf", [known[name]]))
        if count > 1 and not is_list:
            raise UsageError(f"this call takes one {name}, and got {count}. Make a call for each.")
