"""The libraries that a server offers, each under its folder's name."""

import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request

from muslin.library import Library


class Libraries(dict[str, Library]):
    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        for path in paths:
            library = Library(Path(path).absolute())
            library.check()
            first = name = os.fsencode(library.path.resolve().name).decode(errors="replace")
            numbers = count(2)
            while name in self:
                name = f"{first}-{next(numbers)}"
            self[name] = library

    def without_paths(self, message: str) -> str:
        """The message with each library's name in place of its path on the server."""
        for name in sorted(self, key=lambda name: -len(str(self[name].path))):
            message = message.replace(str(self[name].path), name)
        return message


def moved(name: str) -> str:
    return f"the library {name} has been moved or deleted. Put it back on the server."


def _choose(
    request: Request,
    library: Annotated[str | None, Query(description="Its name; needed where several are served.")] = None,
) -> Library:
    libraries: Libraries = request.app.state.libraries
    name = next(iter(libraries)) if library is None and len(libraries) == 1 else library
    if name is None or name not in libraries:
        remedy = f"Name one of: {', '.join(libraries)}." if libraries else "This server was given none."
        raise HTTPException(404, f"there is no such library. {remedy}")
    if not libraries[name].exists:
        raise HTTPException(404, moved(name))
    return libraries[name]


Chosen = Annotated[Library, Depends(_choose)]
