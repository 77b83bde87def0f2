"""Turn a picture of either kind into what a library keeps of it, or searches with."""

import hashlib
import json
import os
import re
import sqlite3
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from muslin.drape.tester import Tester
from muslin.errors import UsageError
from muslin.files import is_file, write_bytes
from muslin.library.results import Kind, Query
from muslin.library.store import Damaged, fact
from muslin.pictures import PictureSource, encode_picture, fit_within

if TYPE_CHECKING:
    from muslin.garment.describe import Descriptor

_GARMENT_PREVIEW = (192, 256)
_PREVIEW_QUALITY = 85
# Every drape's preview has this many pixels to the flat specimen, so a gallery shows them at one scale.
_SPECIMEN_PX = 256
_OWN_MODEL = re.compile(r"descriptor-[0-9a-f]{16}\.onnx")


@dataclass(frozen=True)
class Description:
    vector: np.ndarray
    preview: bytes
    note: str | None = None


@dataclass(frozen=True)
class Describer:
    """How one library describes its pictures. It can be sent to a worker."""

    kind: Kind
    name: str
    """The descriptor's. Vectors from two descriptors cannot be compared."""
    choice: str = ""
    """For garments: "siglip", "built-in", or the path of a model."""

    @classmethod
    def of(cls, kind: Kind, choice: str = "") -> Describer:
        if kind == "garments":
            from muslin.garment.describe import load_descriptor

            return cls(kind, load_descriptor(choice).name, choice)
        from muslin.drape.describe import DESCRIPTOR

        return cls(kind, DESCRIPTOR)

    @property
    def garments(self) -> Descriptor:
        from muslin.garment.describe import load_descriptor

        return load_descriptor(self.choice)

    def entry(self, picture: PictureSource, tester: Tester | None) -> Description:
        """A fabric's capture on that tester, or with no tester a garment's catalogue picture."""
        if self != Describer.of(self.kind, self.choice):
            raise UsageError(
                "a worker has another model than this machine. Install the same Muslin everywhere."
            )
        if tester is not None:
            return _describe_fabric(picture, tester)
        import cv2

        rgb = self.garments.read(picture)
        preview = fit_within(rgb, _GARMENT_PREVIEW)
        _, jpeg = cv2.imencode(".jpg", preview[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, _PREVIEW_QUALITY))
        return Description(self.garments.describe_entry(rgb), jpeg.tobytes())

    def preview(self, preview: bytes, tester: Tester | None) -> np.ndarray:
        """Nearly the vector that the picture itself would give."""
        # Only bytes may reach the picture reader, which would take text for a path.
        return self.entry(
            preview if isinstance(preview, bytes) else b"", tester and _preview_tester(tester)
        ).vector

    def garment_queries(
        self, picture: PictureSource, garment: str | None, at: tuple[float, float] | None, raw: bool
    ) -> list[Query]:
        return [
            Query(vector, note, *((seen.group, seen.category, seen.box) if seen else ()))
            for vector, seen, note in self.garments.describe_photo(picture, garment, at, raw)
        ]


def fabric_query(picture: PictureSource, tester: Tester) -> Query:
    from muslin.drape.describe import describe
    from muslin.drape.outline.silhouette import find_silhouette

    silhouette = find_silhouette(picture, tester)
    return Query(describe(silhouette, tester), silhouette.note)


def stored_choice(db: sqlite3.Connection, folder: Path) -> str | None:
    """The garment descriptor that the library was given; None for one from before there was a choice."""
    choice = fact(db, "model")
    if choice is None or choice in ("siglip", "built-in"):
        return choice
    if _OWN_MODEL.fullmatch(choice):
        return str(folder.absolute() / choice)
    # The library may have left the machine that had SigLIP in a folder.
    return choice if os.path.isdir(choice) else "siglip"  # noqa: PTH112


def keep_choice(choice: str, folder: Path) -> str:
    """What the library stores to find its descriptor again. A model file is copied, to travel with it."""
    if not is_file(choice) or choice in ("siglip", "built-in"):
        return choice
    content = Path(choice).read_bytes()
    copy = folder / f"descriptor-{hashlib.sha256(content).hexdigest()[:16]}.onnx"
    if not copy.is_file():
        write_bytes(copy, content)
    return copy.name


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
    except ValueError, TypeError, UsageError:
        raise Damaged("its tester makes no sense") from None
