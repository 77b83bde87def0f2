"""The options that describe the tester, which all drape commands share. Each defaults to None."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from muslin.drape.tester import CUSICK, NAMED_TESTERS, Tester
from muslin.errors import MuslinError, UsageError

Specimen = Annotated[
    float | None, typer.Option("--specimen", metavar="MM", help="The specimen's diameter.  [default: 300]")
]
Disk = Annotated[
    float | None, typer.Option("--disk", metavar="MM", help="The disk's diameter.  [default: 180]")
]
MmPerPixel = Annotated[float | None, typer.Option("--mm-per-pixel", metavar="X", help="The pictures' scale.")]
TesterName = Annotated[
    str | None, typer.Option("--tester", metavar="NAME", help=f"Usual diameters: {', '.join(NAMED_TESTERS)}.")
]
DiskPicture = Annotated[
    Path | None, typer.Option("--disk-picture", help="Take the scale from a picture of the bare disk.")
]
SpecimenPicture = Annotated[
    Path | None,
    typer.Option("--specimen-picture", help="Take the scale from a picture of the flat specimen."),
]


def make_tester(
    specimen: float | None = None,
    disk: float | None = None,
    mm_per_pixel: float | None = None,
    name: str | None = None,
    disk_picture: Path | None = None,
    specimen_picture: Path | None = None,
    *,
    default: Tester = CUSICK,
) -> Tester:
    """The tester that the options describe. What they leave out comes from `default`."""
    if sum(scale is not None for scale in (mm_per_pixel, disk_picture, specimen_picture)) > 1:
        raise UsageError(
            "the scale is given twice. Use one of --mm-per-pixel, --disk-picture and --specimen-picture."
        )
    sizes = default if name is None else Tester.named(name)
    tester = replace(
        default,
        specimen_mm=sizes.specimen_mm if specimen is None else specimen,
        disk_mm=sizes.disk_mm if disk is None else disk,
    )
    if mm_per_pixel is not None:
        return replace(tester, mm_per_pixel=mm_per_pixel, picture_size=None)
    reference = disk_picture or specimen_picture
    if reference is None:
        return tester
    from muslin.drape.silhouette import with_reference

    try:
        return with_reference(tester, reference, "disk" if disk_picture else "specimen")
    except MuslinError as error:
        raise UsageError(f"{reference}: {error}") from None
