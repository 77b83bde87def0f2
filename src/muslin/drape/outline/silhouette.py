"""A drape's silhouette: its outline in a picture, where the disk is, and the scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from muslin.drape import polygon
from muslin.drape.outline.cover import Cover, find_cover
from muslin.drape.outline.perspective import Camera, true_outline_mm, warp_angle_deg
from muslin.drape.outline.scale import estimate_scale
from muslin.drape.outline.shape import Shape, drape_among
from muslin.drape.outline.trace import eight_bit, trace
from muslin.drape.outline.viewpoint import UnknownCamera, find_camera
from muslin.drape.tester import CUSICK, Tester, drape_coefficient
from muslin.errors import MuslinError
from muslin.pictures import PictureSource, read_exif, read_native

HOW_TO_SCALE = "Give `mm_per_pixel`, `disk_picture` or `specimen_picture`."
DOUBTFUL = 0.005
"""A photo's outline is doubtful when this share of its area may be wrongly in or out."""
_HOW_TO_PLACE = "Give `camera_distance`, or the camera's own file, whose EXIF has the focal length."
_READ_AS_FAR = (
    "nothing tells of the camera, so the photo is read as if taken from far away. "
    "From a metre the drape coefficient reads about 0.09 low: give `camera_distance`."
)
# A trough's radius over a node's is at least this share of the disk's over the specimen's.
_LEAST_ROUNDNESS = 0.85
# Limp drapes have sharp nodes and stiff ones straight sides. Only swatches with corners have both.
_GARMENT_STRAIGHT_SHARE, _GARMENT_CORNER = 0.27, 12.5
# The two sides of a flat garment differ by less than this share of how its radius varies.
_GARMENT_ASYMMETRY = 0.4
# Cutting and tracing may carry a real coefficient this far past 0 or 1.
_COEFFICIENT_SLACK = 0.02
# Likewise a hem may pass the disk's or the specimen's radius by this share. Real ones do by up to 0.027.
_HEM_SLACK = 0.035
# Harmonics 1 to 4 of the radius, over its mean. A swatch with corners has more, and a round specimen seldom.
_SWATCH_CORNERS = 0.08
_Y_UP = np.array([1, -1])


@dataclass(frozen=True, eq=False)
class Silhouette:
    size: tuple[int, int]
    """The picture's width and height."""
    outline: np.ndarray
    """N x 2 points (x, y) in pixels, with y down and pixel centres at whole numbers."""
    centre: tuple[float, float]
    """Where the disk's centre is."""
    mm_per_pixel: float
    scale_known: bool
    """False where `mm_per_pixel` is estimated from the outline's shape."""
    tester: Tester
    camera: Camera | None = None
    """The camera that has been taken out of `outline`."""
    traced: np.ndarray | None = None
    """In a photo, the outline as it appears there."""
    warp_angle_deg: float | None = None
    """The cover disk's arrow, anticlockwise from the right."""
    needs_camera: bool = False
    """The scale is left unknown because the photo has perspective that cannot be taken out."""
    doubts: tuple[str, ...] = ()

    @classmethod
    def from_outline(cls, outline_mm: np.ndarray, tester: Tester = CUSICK) -> Silhouette:
        """From points about the disk's centre with y up, placed in the middle of a square picture."""
        scale = tester.mm_per_pixel or tester.specimen_mm / 512
        side = int(np.ceil(1.1 * max(tester.specimen_mm, 2 * np.abs(outline_mm).max()) / scale))
        middle = (side - 1) / 2
        return cls((side, side), outline_mm * _Y_UP / scale + middle, (middle, middle), scale, True, tester)

    @classmethod
    def from_radii(cls, radii_mm: np.ndarray, tester: Tester = CUSICK) -> Silhouette:
        return cls.from_outline(polygon.from_radii(np.asarray(radii_mm, float)), tester)

    @property
    def note(self) -> str | None:
        """What a user should be told about results that rest on this silhouette."""
        return self.note_with(
            f"the size is estimated from the outline, at {self.mm_per_pixel:.3g} mm a pixel."
        )

    def note_with(self, without_scale: str) -> str | None:
        """The note of a result for which no known scale means `without_scale`."""
        notes = list(self.doubts)
        if self.needs_camera:
            notes.append(
                f"the photo has perspective from an unknown camera, so {without_scale} {_HOW_TO_PLACE}"
            )
        elif not self.scale_known:
            notes.append(f"there is no scale, so {without_scale} {HOW_TO_SCALE}")
        elif self.traced is not None and not self.camera and not self.tester.camera_distance_mm:
            notes.append(_READ_AS_FAR)
        return joined(notes)

    @property
    def outline_mm(self) -> np.ndarray:
        """About the disk's centre, with y up."""
        return (self.outline - self.centre) * _Y_UP * self.mm_per_pixel

    @property
    def area_mm2(self) -> float:
        return polygon.area(self.outline) * self.mm_per_pixel**2

    def radii_mm(self, count: int = 360) -> np.ndarray:
        """The outermost reach from the disk's centre at `count` angles, anticlockwise from the right."""
        return polygon.radii(self.outline_mm, count)

    def coverage(self) -> np.ndarray:
        """The share of each of the picture's pixels that the drape covers."""
        return polygon.coverage(self.outline, self.size)


def joined(notes: Sequence[str]) -> str | None:
    """Several notes as one. Each starts in lower case, since it may follow a file's name."""
    return " ".join([*notes[:1], *(note[:1].upper() + note[1:] for note in notes[1:])]) or None


def find_silhouette(source: PictureSource | Silhouette, tester: Tester = CUSICK) -> Silhouette:
    """The drape in a silhouette of either polarity, a cut-out or a photo, as seen from straight above."""
    if isinstance(source, Silhouette):
        return source
    pixels = read_native(source)
    size = (pixels.shape[1], pixels.shape[0])
    shapes = trace(pixels)
    place = drape_among(shapes)
    drape, inside = shapes[place], shapes[place + 1 :]
    cover = None if drape.doubt is None else find_cover(eight_bit(pixels), drape.outline, tester)
    if not cover:
        _check_size(size, tester)
    # With nothing of known size, the lens is of no use.
    exif = read_exif(source) if cover or tester.mm_per_pixel or tester.camera_distance_mm else {}
    try:
        camera = find_camera(size, exif, drape.outline, cover, tester)
    except UnknownCamera:
        silhouette = replace(_as_drawn(drape, inside, size, tester.at_scale(None)), needs_camera=True)
    else:
        silhouette = (
            _unprojected(drape, camera, cover, tester) if camera else _as_drawn(drape, inside, size, tester)
        )
    return _checked(silhouette, drape)


def _as_drawn(drape: Shape, inside: list[Shape], size: tuple[int, int], tester: Tester) -> Silhouette:
    """For a picture with no perspective."""
    middle, reach = polygon.centroid(drape.outline), drape.reach
    # With a scale, the wrong picture shows in its size instead.
    if tester.mm_per_pixel is None and _is_a_garment(drape.outline - middle, reach):
        raise MuslinError(
            "its outline is symmetric, with straight sides and sharp corners, as a garment has and "
            "a drape has not. Flatten a garment instead. If it is a drape, give `mm_per_pixel`."
        )
    scale = tester.mm_per_pixel or estimate_scale(reach, tester)
    x, y = _disk_centre(middle, inside, size, scale, tester)
    return Silhouette(size, drape.outline, (float(x), float(y)), scale, bool(tester.mm_per_pixel), tester)


def _unprojected(drape: Shape, camera: Camera, cover: Cover | None, tester: Tester) -> Silhouette:
    """The true outline, laid over the disk's place in the photo at the disk's own scale."""
    centre = camera.to_pixels(np.zeros((1, 3)))[0]
    return Silhouette(
        camera.lens.size,
        true_outline_mm(camera, drape.outline, tester) * _Y_UP / camera.mm_per_pixel + centre,
        (float(centre[0]), float(centre[1])),
        camera.mm_per_pixel,
        True,
        tester,
        camera=camera,
        warp_angle_deg=warp_angle_deg(camera, cover) if cover else None,
    )


def _checked(silhouette: Silhouette, drape: Shape) -> Silhouette:
    """The silhouette with its doubts, provided that it can be this tester's drape."""
    tester = silhouette.tester
    reach = Shape(silhouette.outline).reach if silhouette.camera else drape.reach
    if silhouette.scale_known:
        remedy = f"Check the scale ({silhouette.mm_per_pixel:.4g} mm a pixel), `specimen` and `disk`."
        check_coefficient(silhouette.area_mm2, tester, remedy)
    if reach.min() / reach.max() < _LEAST_ROUNDNESS * tester.disk_mm / tester.specimen_mm:
        raise MuslinError(
            f"its outline is too far from round for a {tester.specimen_mm:g} mm specimen on a "
            f"{tester.disk_mm:g} mm disk. Check the picture, `specimen` and `disk`."
        )
    doubts = _check_hem(silhouette, reach * silhouette.mm_per_pixel, remedy) if silhouette.scale_known else []
    if (drape.doubt or 0) > DOUBTFUL:
        doubts.insert(
            0,
            "the outline is doubtful, since the cloth is hard to tell from what lies around it. "
            "Check the annotated picture, or retake it on a plain ground of another colour.",
        )
    return replace(
        silhouette,
        traced=None if drape.doubt is None and not silhouette.camera else drape.outline,
        doubts=tuple(doubts),
    )


def _check_hem(silhouette: Silhouette, reach: np.ndarray, remedy: str) -> list[str]:
    """Refuse a hem that cannot hold the disk or that a round specimen cannot reach. Otherwise, any doubt."""
    outline_mm, tester = silhouette.outline_mm, silhouette.tester
    least_mm = (1 - _HEM_SLACK) * tester.disk_radius_mm
    if reach.min() < least_mm and (held_mm := polygon.inscribed_radius(outline_mm)) < least_mm:
        raise MuslinError(
            f"the hem passes {tester.disk_radius_mm - held_mm:.0f} mm inside the edge of the "
            f"{tester.disk_mm:g} mm disk, which cannot be. {remedy}"
        )
    beyond_mm = cv2.minEnclosingCircle(outline_mm.astype(np.float32))[1] - tester.specimen_radius_mm
    if beyond_mm <= _HEM_SLACK * tester.specimen_radius_mm:
        return []
    beyond = f"the hem reaches {beyond_mm:.0f} mm beyond the {tester.specimen_mm:g} mm specimen"
    corners = np.linalg.norm(np.fft.rfft(reach)[1:5]) * 2 / reach.sum()
    if corners < _SWATCH_CORNERS:
        raise MuslinError(f"{beyond}, which cannot be. {remedy}")
    return [f"{beyond}, so the specimen is not round or the scale is wrong. {remedy}"]


def check_coefficient(shadow_mm2: float, tester: Tester, remedy: str) -> None:
    """Refuse a shadow that is smaller than the disk or larger than the specimen."""
    coefficient = drape_coefficient(shadow_mm2, tester)
    if not -_COEFFICIENT_SLACK <= coefficient <= 1 + _COEFFICIENT_SLACK:
        limit = (
            f"smaller than the {tester.disk_mm:g} mm disk"
            if coefficient < 0
            else f"larger than the {tester.specimen_mm:g} mm specimen"
        )
        raise MuslinError(
            f"the shadow is {limit} (a drape coefficient of {coefficient:.3g}), which cannot be. {remedy}"
        )


def _is_a_garment(outline: np.ndarray, reach: np.ndarray) -> bool:
    """Whether an outline about its centroid, with these 360 radii, is tailored and the same on both sides."""
    # Turns are in radians a radius, so a circle's are 1.
    turns = 100 * polygon.turns(polygon.smoothed(polygon.resampled(outline, reach.mean() / 100), 1.5))
    straight = np.mean(abs(polygon.smoothed(turns, 6)) < 0.5)
    is_tailored = straight > _GARMENT_STRAIGHT_SHARE and polygon.smoothed(turns, 3).max() > _GARMENT_CORNER
    mirrored = reach[180 - np.arange(360)]
    return bool(is_tailored and np.std(reach - mirrored) < _GARMENT_ASYMMETRY * reach.std())


def _check_size(size: tuple[int, int], tester: Tester) -> None:
    if tester.picture_size and sorted(tester.picture_size) != sorted(size):
        raise MuslinError(
            f"it is {size[0]}x{size[1]} pixels but the reference picture is {tester.picture_size[0]}x"
            f"{tester.picture_size[1]}, so their scales may differ. Take both alike, or give `mm_per_pixel`."
        )


def _disk_centre(
    middle: np.ndarray, inside: list[Shape], size: tuple[int, int], scale: float, tester: Tester
) -> np.ndarray:
    """A visible disk's centre; else the picture's, if the drape is centred on that; else the shadow's."""
    for shape in inside:
        if shape.is_circle:
            return polygon.centroid(shape.outline)
    # Uneven folds pull a shadow's centroid some millimetres off the disk's centre.
    framed = (np.array(size) - 1) / 2
    return framed if np.hypot(*(middle - framed)) * scale < 0.1 * tester.overhang_mm else middle
