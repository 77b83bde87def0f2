"""Read a picture as a viewer shows it. Every limit and file quirk lives here."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from muslin.errors import MuslinError

PictureSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "HEIF")
_TOO_LARGE = f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels. Save it at a smaller size."

pi_heif.register_heif_opener()
# Pillow's own guard lies below what phones make.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_rgb(source: PictureSource, enough: int | None = None) -> np.ndarray:
    """Upright 8-bit sRGB, with transparency laid on white.

    With `enough`, a JPEG may come at 1/2, 1/4 or 1/8 size, but with no side under that many pixels.
    """
    with _opened(source) as image:
        if enough and not isinstance(source, Image.Image):
            image.draft(None, (enough, enough))
        pixels = _on_white(_eight_bit(_pixels(image)))
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


def read_grey(source: PictureSource) -> np.ndarray:
    """Upright 8-bit grey, with transparency laid on white."""
    with _opened(source) as image:
        pixels = _on_white(_eight_bit(_pixels(image)))
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def read_native(source: PictureSource) -> np.ndarray:
    """Upright, in the picture's own kind: grey, RGB or RGBA; 8-bit, 16-bit or (grey only) float."""
    if isinstance(source, np.ndarray) and source.dtype == np.uint16:
        return _checked(source)
    with _opened(source) as image:
        if isinstance(source, Image.Image | np.ndarray) or not _is_deep_colour(image):
            return _pixels(image)
        # Pillow drops the low byte of 16-bit colour; OpenCV keeps it.
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR if image.mode == "RGB" else cv2.IMREAD_UNCHANGED
        deep = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
        if deep is None:
            raise ValueError("its 16-bit pixels do not decode")
        return cv2.cvtColor(deep, cv2.COLOR_BGR2RGB if deep.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def picture_size(source: PictureSource) -> tuple[int, int]:
    """Width and height as stored, before any EXIF turn. Only a file's header is read."""
    with _opened(source) as image:
        return image.size


@contextmanager
def _opened(source: PictureSource) -> Iterator[Image.Image]:
    """The picture, not yet decoded. Faults met while decoding it become one clear line."""
    try:
        if isinstance(source, np.ndarray):
            yield Image.fromarray(_eight_bit(_checked(source)))
        elif isinstance(source, Image.Image):
            yield _within_limit(source)
        else:
            with warnings.catch_warnings(action="ignore"):
                image = Image.open(
                    io.BytesIO(source) if isinstance(source, bytes) else Path(source), "r", _FORMATS
                )
            with image:
                yield _within_limit(image)
    except FileNotFoundError:
        raise MuslinError("there is no such file. Check the path.") from None
    except (PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise MuslinError(
            f"it cannot be opened ({error.strerror}). Name a picture that you may read."
        ) from None
    except Image.DecompressionBombError:
        raise MuslinError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise MuslinError("this is not a picture. Use JPEG, PNG, WebP, TIFF, BMP or HEIC.") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise MuslinError(f"the picture is cut off or damaged ({cause}). Copy or export it again.") from None


def _within_limit(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise MuslinError(_TOO_LARGE)
    return image


def _checked(array: np.ndarray) -> np.ndarray:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if not shaped or not array.size or array.dtype.kind not in "buif":
        raise MuslinError(
            f"an array of {array.dtype} with shape {array.shape} is not a picture. "
            "Pass height x width, or height x width x 3 (RGB) or 4 (RGBA)."
        )
    return array


def _is_deep_colour(image: Image.Image) -> bool:
    tiles = getattr(image, "tile", ())
    return image.mode in ("RGB", "RGBA") and any(
        "B;16" in str(t.args) or "A;16" in str(t.args) for t in tiles
    )


def _pixels(image: Image.Image) -> np.ndarray:
    # Decode first: Pillow's TIFF reader turns the picture itself and then drops the tag.
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        return np.asarray(image).clip(0, 65535).astype(np.uint16)
    if image.mode == "F":
        return np.asarray(image)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    colour = _in_srgb(image)
    if alpha is None or alpha.getextrema() == (255, 255):
        return np.asarray(colour)
    return np.dstack([np.asarray(colour.convert("RGB")), np.asarray(alpha)])


def _in_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    mode = "L" if image.mode in ("1", "L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
    if image.mode != mode:
        image = (image.convert("RGBA") if image.mode == "P" else image).convert(mode)
    if mode == "L":
        return image
    if profile and (transform := _to_srgb(profile, mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that changes nothing, as most do, or a broken one, which viewers ignore too."""
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except ImageCms.PyCMSError:
        return None
    if mode != "RGB":
        return transform
    probes = (np.indices((16, 16, 16)).T.reshape(64, 64, 3) * 17).astype(np.uint8)
    return (
        transform
        if cv2.absdiff(np.asarray(transform.apply(Image.fromarray(probes))), probes).max() > 1
        else None
    )


def _eight_bit(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == np.uint16:
        return cv2.convertScaleAbs(pixels, alpha=1 / 257)
    values = np.nan_to_num(pixels.astype(np.float32))
    return np.rint(values * (255 if values.max() <= 1 else 1)).clip(0, 255).astype(np.uint8)


def _on_white(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels
    picture = Image.fromarray(pixels)
    page = Image.new("RGB", picture.size, "white")
    page.paste(picture, mask=picture)
    return np.asarray(page)
