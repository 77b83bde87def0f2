"""Turn a picture of either kind into what a library keeps of it, or searches with."""

import json
from dataclasses import asdict, dataclass, replace

import numpy as np

from muslin.drape.tester import Tester
from muslin.errors import UsageError
from muslin.library.results import Kind, Query
from muslin.library.store import Damaged
from muslin.pictures import PictureSource, encode_picture, fit_within, read_rgb

_GARMENT_PREVIEW = (192, 256)
_PREVIEW_QUALITY = 85
# Every drape's preview has this many pixels to the flat specimen, so a gallery shows them at one scale.
_SPECIMEN_PX = 256


@dataclass(frozen=True)
class Description:
    vector: np.ndarray
    preview: bytes
    note: str | None = None


def descriptor(kind: Kind) -> str:
    """The name of today's descriptor. Vectors from two descriptors cannot be compared."""
    if kind == "garments":
        from muslin.garment.describe import descriptor_name

        return descriptor_name()
    from muslin.drape.describe import DESCRIPTOR

    return DESCRIPTOR


def describe_entry(picture: PictureSource, tester: Tester | None) -> Description:
    """A fabric's capture on that tester, or with no tester a garment's catalogue picture."""
    return _describe_garment(picture) if tester is None else _describe_fabric(picture, tester)


def describe_preview(preview: bytes, tester: Tester | None) -> np.ndarray:
    """Nearly the vector that the picture itself would give."""
    return describe_entry(preview, tester and _preview_tester(tester)).vector


def describe_query(picture: PictureSource, tester: Tester | None, garment: str | None, raw: bool) -> Query:
    if tester is None:
        from muslin.garment import describe as garments

        return Query(garments.describe_query(picture, garment, raw))
    from muslin.drape.describe import describe
    from muslin.drape.outline.silhouette import find_silhouette

    silhouette = find_silhouette(picture, tester)
    return Query(describe(silhouette, tester), silhouette.note)


def _describe_garment(picture: PictureSource) -> Description:
    import cv2

    from muslin.garment.describe import describe_catalogue

    preview = fit_within(read_rgb(picture, min(_GARMENT_PREVIEW)), _GARMENT_PREVIEW)
    _, jpeg = cv2.imencode(".jpg", preview[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, _PREVIEW_QUALITY))
    return Description(describe_catalogue(picture), jpeg.tobytes())


def _describe_fabric(picture: PictureSource, tester: Tester) -> Description:
    from muslin.drape.describe import describe
    from muslin.drape.outline.silhouette import Silhouette, find_silhouette

    silhouette = find_silhouette(picture, tester)
    coverage = Silhouette.from_outline(silhouette.outline_mm, _preview_tester(tester)).coverage()
    preview = encode_picture(np.rint(255 * (1 - coverage)).astype(np.uint8))
    return Description(describe(silhouette, tester), preview, silhouette.note)


def _preview_tester(tester: Tester) -> Tester:
    return tester.at_scale(tester.specimen_mm / _SPECIMEN_PX)


def tester_text(tester: Tester | None) -> str | None:
    """Equal testers give equal texts."""
    if tester is None:
        return None
    fields = {
        name: float(value) if isinstance(value, int) else value for name, value in asdict(tester).items()
    }
    return json.dumps(fields, sort_keys=True)


def read_tester(text: str | None) -> Tester | None:
    if text is None:
        return None
    try:
        tester = Tester(**json.loads(text))
        if tester.picture_size is None:
            return tester
        width, height = tester.picture_size
        return replace(tester, picture_size=(int(width), int(height)))
    except (ValueError, TypeError, UsageError):
        raise Damaged("its tester makes no sense") from None
