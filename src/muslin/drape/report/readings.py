"""The readings of a drape test, from folders or from memory, and their measurement."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from muslin.drape.annotate import annotate
from muslin.drape.captures import place_of_input, shown
from muslin.drape.measure import DrapeSource, Measurement, measure
from muslin.drape.tester import Tester
from muslin.errors import MuslinError
from muslin.files import Input
from muslin.pictures import PictureSource, fit_within, read_rgb

# Three across a printed page, at about 200 dots an inch.
_PICTURE_PX = (480, 524)
_JPEG_QUALITY = 75


@dataclass(frozen=True)
class Measured:
    """A reading that is done."""

    line: Mapping[str, Any] | None
    """From `Measurement.as_line`; None where it failed."""
    picture: bytes | None = None
    """The annotated picture's file."""
    error: str | None = None


@dataclass(frozen=True)
class Reading:
    """One capture of a drape test, with its lot, its specimen and its side."""

    lot: str
    specimen: str | None
    """None counts the reading as a specimen of its own."""
    side: str | None
    """The side that is up: "face", "back" or None."""
    name: str
    source: DrapeSource | Measurement | Measured


def readings_of(inputs: Sequence[Input]) -> list[Reading]:
    """Each capture's lot, specimen and side, from its folders and its name."""
    found = []
    for item in inputs:
        place = place_of_input(item)
        lot, specimen = place.fabric, place.specimen
        # In LOT/ANY NAME/face, the middle folder is the specimen.
        if specimen is None and len(place.folders) > 1 and place.side and item.path.parent.absolute() != lot:
            lot, specimen = place.folders[-2], lot.name
        found.append((lot, specimen, place.side, item.path))
    alike = Counter(lot.name for lot in {lot for lot, *_ in found})
    return [
        Reading(lot.name if alike[lot.name] == 1 else shown(lot), specimen, side, str(path), path)
        for lot, specimen, side, path in found
    ]


def take(source: DrapeSource | Measurement | Measured, tester: Tester) -> Measured:
    """The reading done, with a small picture. One that fails gives its error."""
    try:
        if isinstance(source, Measured):
            return Measured(source.line, source.picture and _small(source.picture), source.error)
        measurement = source if isinstance(source, Measurement) else measure(source, tester)
        under = measurement.silhouette if isinstance(source, Measurement) else source
        return Measured(measurement.as_line(), _small(annotate(under, measurement)))
    except MuslinError as error:
        return Measured(None, error=str(error))


def _small(picture: PictureSource) -> bytes:
    file = io.BytesIO()
    Image.fromarray(fit_within(read_rgb(picture), _PICTURE_PX)).save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()
