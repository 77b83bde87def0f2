"""The options that describe the tester, declared once for every drape command."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from muslin.drape.tester import CUSICK, NAMED_TESTERS, Tester, make_tester


@dataclass(frozen=True)
class TesterOptions:
    """What the user typed. The fields are `make_tester`'s keywords."""

    specimen: Annotated[
        float | None, typer.Option(metavar="MM", help="The specimen's diameter.  [default: 300]")
    ] = None
    disk: Annotated[float | None, typer.Option(metavar="MM", help="The disk's diameter.  [default: 180]")] = (
        None
    )
    name: Annotated[
        str | None,
        typer.Option("--tester", metavar="NAME", help=f"Usual diameters: {', '.join(NAMED_TESTERS)}."),
    ] = None
    mm_per_pixel: Annotated[
        float | None, typer.Option(metavar="X", help="The pictures' scale, at the level of the disk.")
    ] = None
    disk_picture: Annotated[
        Path | None, typer.Option(help="Take the scale and the camera from a picture of the bare disk.")
    ] = None
    specimen_picture: Annotated[
        Path | None, typer.Option(help="Take them from a picture of the specimen held flat on the disk.")
    ] = None
    camera_distance: Annotated[
        float | None,
        typer.Option(
            metavar="MM",
            help="From the lens to the disk's centre; inf for parallel light.  [default: from EXIF]",
        ),
    ] = None

    __test__ = False  # pytest would collect any class named Test*.

    @property
    def given(self) -> bool:
        return any(value is not None for value in vars(self).values())

    @property
    def references(self) -> list[Path]:
        return [path for path in (self.disk_picture, self.specimen_picture) if path]

    def tester(self, default: Tester = CUSICK) -> Tester:
        return make_tester(**vars(self), default=default)


DIAMETERS = ("specimen", "disk", "name")
SCALE = (*DIAMETERS, "mm_per_pixel")
Command = Callable[..., None]


def takes_tester(*names: str) -> Callable[[Command], Command]:
    """Show a command's `options` parameter to Typer as the named options, or as all of them."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter(field.name, keyword, default=None, annotation=field.type)
        for field in fields(TesterOptions)
        if not names or field.name in names
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            options = TesterOptions(**{option.name: given.pop(option.name) for option in added})
            command(**given, options=options)

        parameters = [
            shown
            for own in inspect.signature(command).parameters.values()
            for shown in (added if own.name == "options" else [own.replace(kind=keyword)])
        ]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return decorate


NO_OPTIONS = TesterOptions()
