"""Read a picture as a viewer shows it. Every limit and file quirk lives here."""

import io
import logging
import math
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from muslin.errors import MuslinError
from muslin.files import refuse_lfs_pointer

PictureSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
_TOO_LARGE = f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels. Save it at a smaller size."
# Colour is converted in strips of this many pixels, so that no full-size copy is made on the way.
_STRIP_PIXELS = 4_000_000
# Up to this size a picture is cheap to hold whole, so only a JPEG, which decodes faster for it, is shrunk.
_WORTH_SHRINKING_PIXELS = 16_000_000
# What cameras store in 16-bit files without scaling it up.
_SENSOR_BITS = (8, 10, 12, 14, 16)
# A PNG's gamma this near to 1 / 2.2 stands for sRGB.
_SRGB_GAMMA, _GAMMA_TOLERANCE = 1 / 2.2, 0.02

_log = logging.getLogger(__name__)

pi_heif.register_heif_opener()
# Pillow's own guard lies below what phones make.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_rgb(source: PictureSource, enough: int | None = None) -> np.ndarray:
    """Height x width x 3, uint8: upright sRGB, with transparency laid on white.

    With `enough`, a large picture may come at a whole fraction of its size, with no side under that many
    pixels.
    """
    pixels = _as_shown(source, enough)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


def read_grey(source: PictureSource) -> np.ndarray:
    """Height x width, uint8: upright, with transparency laid on white."""
    pixels = _as_shown(source)
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def read_native(source: PictureSource) -> np.ndarray:
    """Upright, in the picture's own kind: grey, RGB or RGBA; 8-bit, 16-bit or (grey only) float.

    Values are not scaled and no gamma is applied, since they may be depths or class numbers.
    """
    if isinstance(source, np.ndarray) and source.dtype == np.uint16:
        return _checked(source)
    with _opened(source) as image:
        if _is_deep_colour(image, source):
            return _deep_colour(image, source)
        image = _upright(image)
        alpha = image.has_transparency_data and not _is_deep_grey(image) and not _is_opaque(image)
        return _in_strips(image, partial(_native, alpha=alpha))


def read_labels(source: PictureSource) -> np.ndarray:
    """Height x width, unsigned integers: the class or instance number of each pixel.

    A palette picture gives its indices, as PASCAL VOC stores classes.
    """
    if isinstance(source, np.ndarray):
        pixels = _checked(source)
    else:
        with _opened(source) as image:
            pixels = np.asarray(_upright(image))
    if pixels.ndim == 3 and (pixels[..., :3] == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    if pixels.ndim != 2 or pixels.dtype.kind == "f" or pixels.min() < 0:
        raise MuslinError("a label or instance map holds one whole number a pixel. Save it as a grey PNG.")
    return pixels.astype(np.min_scalar_type(int(pixels.max())))


def picture_size(source: PictureSource) -> tuple[int, int]:
    """Upright width and height in pixels. Only a file's header is read."""
    with _opened(source) as image:
        # Pillow reports a TIFF's size already turned.
        sideways = image.format != "TIFF" and _exif(image).get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if sideways else image.size


def read_exif(source: PictureSource) -> dict[int, Any]:
    """The picture's and the camera's EXIF tags by number. Only a file's header is read."""
    with _opened(source) as image:
        exif = _exif(image)
        return {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}


def _exif(image: Image.Image) -> Image.Exif:
    # A PNG's own method decodes the whole picture, in case tags follow it.
    return Image.Image.getexif(image) if image.format == "PNG" else image.getexif()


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
            with closing(image):
                yield _single(_within_limit(image))
    except FileNotFoundError:
        raise MuslinError("there is no such file. Check the path.") from None
    except (PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise MuslinError(
            f"it cannot be opened ({error.strerror}). Name a picture that you may read."
        ) from None
    except Image.DecompressionBombError:
        raise MuslinError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        if isinstance(source, str | os.PathLike):
            refuse_lfs_pointer(Path(source))
        raise MuslinError(
            "this is not a picture. Use JPEG, PNG, WebP, AVIF, GIF, TIFF, BMP or HEIC."
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise MuslinError(f"the picture is cut off or damaged ({cause}). Copy or export it again.") from None


def _within_limit(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise MuslinError(_TOO_LARGE)
    return image


def _single(image: Image.Image) -> Image.Image:
    """The image, unless it is a stack. A TIFF's further pages may also be previews, which are smaller."""
    if image.format == "TIFF" and getattr(image, "is_animated", False):
        size = image.size
        image.seek(1)
        if image.width * image.height > size[0] * size[1] / 2:
            raise MuslinError(
                "this TIFF is a stack of several pictures. Save each page as a file of its own."
            )
        image.seek(0)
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


def _as_shown(source: PictureSource, enough: int | None = None) -> np.ndarray:
    """8-bit grey or sRGB, as a viewer shows it."""
    with _opened(source) as image:
        if image.format in ("GIF", "PNG", "WEBP", "AVIF") and getattr(image, "is_animated", False):
            name = getattr(image, "filename", None) or "the picture"
            _log.info("%s is an animation, of which one frame is used.", name)
        if enough and not isinstance(source, Image.Image):
            image.draft(None, (enough, enough))
        gamma = _gamma(image)
        if _is_deep_colour(image, source):
            profile = image.info.get("icc_profile")
            image = Image.fromarray(_eight_bit(_deep_colour(image, source), gamma))
            image.info["icc_profile"], gamma = profile, None
        image = _upright(image)
        if _is_deep_grey(image):
            return _eight_bit(_in_strips(image, _native), gamma)
        large = image.width * image.height > _WORTH_SHRINKING_PIXELS
        shrink = max(1, min(image.size) // enough) if enough and large else 1
        return _in_strips(image, partial(_on_white, gamma=gamma, shrink=shrink), shrink)


def _is_deep_grey(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _is_deep_colour(image: Image.Image, source: PictureSource) -> bool:
    if isinstance(source, Image.Image) or image.mode not in ("RGB", "RGBA"):
        return False
    return any("B;16" in str(tile.args) or "A;16" in str(tile.args) for tile in getattr(image, "tile", ()))


def _deep_colour(image: Image.Image, source: Any) -> np.ndarray:
    # Pillow drops the low byte of 16-bit colour; OpenCV keeps it.
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR if image.mode == "RGB" else cv2.IMREAD_UNCHANGED
    deep = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if deep is None:
        raise ValueError("its 16-bit pixels do not decode")
    return cv2.cvtColor(deep, cv2.COLOR_BGR2RGB if deep.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, deep)


def _upright(image: Image.Image) -> Image.Image:
    # Decode first: Pillow's TIFF reader turns the picture itself and then drops the tag.
    image.load()
    turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
    return ImageOps.exif_transpose(image) if turned else image


def _is_opaque(image: Image.Image) -> bool:
    with_alpha = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
    return with_alpha.getchannel("A").getextrema() == (255, 255)


def _in_strips(
    image: Image.Image, convert: Callable[[Image.Image], np.ndarray], shrink: int = 1
) -> np.ndarray:
    """`convert(image)`, made a strip at a time. `convert` divides each side by `shrink`, rounding up."""
    width, height = image.size
    rows = max(1, _STRIP_PIXELS // (width * shrink)) * shrink
    if rows >= height:
        return convert(image)
    for top in range(0, height, rows):
        strip = convert(image.crop((0, top, width, min(top + rows, height))))
        if top == 0:
            pixels = np.empty((math.ceil(height / shrink), *strip.shape[1:]), strip.dtype)
        pixels[top // shrink : top // shrink + len(strip)] = strip
    return pixels


def _native(image: Image.Image, alpha: bool = False) -> np.ndarray:
    if image.mode.startswith("I"):
        return np.asarray(image).clip(0, 65535).astype(np.uint16)
    if image.mode == "F":
        return np.asarray(image)
    colour = _in_srgb(image)
    if not alpha:
        return np.asarray(colour)
    return np.dstack([np.asarray(colour.convert("RGB")), np.asarray(image.convert("RGBA").getchannel("A"))])


def _on_white(image: Image.Image, gamma: float | None, shrink: int) -> np.ndarray:
    colour = _in_srgb(image)
    if gamma:
        colour = colour.point(_to_srgb_levels(255, gamma).tolist() * len(colour.getbands()))
    if image.has_transparency_data:
        page = Image.new(colour.mode, image.size, "white")
        page.paste(colour, mask=image.convert("RGBA"))
        colour = page
    return np.asarray(colour.reduce(shrink) if shrink > 1 else colour)


def _gamma(image: Image.Image) -> float | None:
    """A PNG's gamma, unless it stands for sRGB or a colour profile overrides it."""
    gamma = image.info.get("gamma")
    overridden = "srgb" in image.info or image.info.get("icc_profile")
    return gamma if gamma and not overridden and abs(gamma - _SRGB_GAMMA) > _GAMMA_TOLERANCE else None


def _to_srgb_levels(white: int, gamma: float) -> np.ndarray:
    """The 8-bit sRGB level (IEC 61966-2-1) of each level from 0 to `white` that is light ** gamma."""
    light = np.linspace(0, 1, white + 1) ** (1 / gamma)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * encoded).astype(np.uint8)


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


def _eight_bit(pixels: np.ndarray, gamma: float | None = None) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype != np.uint16:
        values = np.nan_to_num(pixels.astype(np.float32), copy=False).clip(min=0)
        return cv2.convertScaleAbs(values, alpha=255 if values.max() <= 1 else 1)
    if pixels.shape[2:] == (4,):
        return np.dstack([_eight_bit(pixels[..., :3], gamma), _eight_bit(pixels[..., 3])])
    if gamma:
        return _to_srgb_levels(65535, gamma)[pixels]
    return cv2.convertScaleAbs(pixels, alpha=255 / _white(pixels))


def _white(pixels: np.ndarray) -> int:
    """The level that stands for white in a 16-bit picture, which may use only its lower bits."""
    brightest = int(pixels.max())
    if brightest % 257 == 0 and not (pixels % 257).any():  # A dark picture that was scaled up from 8 bits.
        return 65535
    return next(2**bits - 1 for bits in _SENSOR_BITS if brightest < 2**bits)
