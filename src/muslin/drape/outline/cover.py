"""The printed cover disk. Its markers give a photo's scale, tilt and centre, and the warp's direction.

Eight markers lie on a ring, the first along the warp. A ninth, inside them, has the disk's diameter in
millimetres for its number. The cover's frame has x along the warp, y to its left and z up, in mm.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw

from muslin.drape import polygon
from muslin.drape.markers import MARKERS, PAPERS_MM, true_scale_pdf
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import MuslinError, UsageError
from muslin.pictures import fit_within

_RING_IDS = range(992, 1000)
# In disk radii. These are the format of every cover that has been printed, so they never change.
_RING, _MARKER_SIDE, _SIZE_MARKER_AT = 0.7, 0.3, (0.0, 0.28)
_PLACES = _RING * polygon.from_radii(np.ones(len(_RING_IDS)))
_RADIUS_PX = 1000
_PRINT_MARGIN_MM = 10
# Four fix a plane's projection; with six, a wrong one shows.
_LEAST_MARKERS = 6
# A marker's six cells then have about five pixels each.
_SEARCH_PX = 640
# Of the disk's radius. A curled cover misplaces its markers by more.
_MOST_MISFIT = 0.006


@dataclass(frozen=True, eq=False)
class Cover:
    """The centres of the markers that a photo shows."""

    places_mm: np.ndarray
    """N x 2, in the cover's frame."""
    pixels: np.ndarray
    """N x 2, in the photo."""


def cover_disk(tester: Tester = CUSICK) -> bytes:
    """A PDF of the cover disk for the tester, at true scale."""
    needed_mm = tester.disk_mm + 2 * _PRINT_MARGIN_MM
    paper_mm = next((paper[::-1] for paper in PAPERS_MM if needed_mm <= min(paper)), None)
    if paper_mm is None or tester.disk_mm < 40:
        raise UsageError(f"`disk={tester.disk_mm:g}`: a cover can be printed for disks of 40 to 820 mm.")
    px_per_mm = _RADIUS_PX / tester.disk_radius_mm
    page = Image.new("L", (round(paper_mm[0] * px_per_mm), round(paper_mm[1] * px_per_mm)), 255)
    left, top = page.width // 2 - _RADIUS_PX, page.height // 2 - _RADIUS_PX
    page.paste(cover_picture(tester), (left, top))
    pen, line = ImageDraw.Draw(page), max(1, round(0.2 * px_per_mm))
    pen.ellipse((left, top, left + 2 * _RADIUS_PX - 1, top + 2 * _RADIUS_PX - 1), outline=0, width=line)
    pen.text(
        (page.width / 2, top + 2 * _RADIUS_PX + 8 * px_per_mm),
        f"Print at actual size, and check that the circle is {tester.disk_mm:g} mm across, both ways.\n"
        "Glue it to thin, flat card and cut it out.\nLay it on the specimen with the arrow along the warp.",
        0,
        anchor="ma",
        align="center",
        font_size=3.5 * px_per_mm,
    )
    return true_scale_pdf([page.convert("1", dither=Image.Dither.NONE)], px_per_mm)


@lru_cache(maxsize=4)
def cover_picture(tester: Tester) -> Image.Image:
    """The cover's face in grey, on a square that the disk just fills, with the warp to the right."""
    face = Image.new("L", (2 * _RADIUS_PX,) * 2, 255)
    side = round(_MARKER_SIDE * _RADIUS_PX)

    def pixel(x: float, y: float) -> tuple[int, int]:
        return round(_RADIUS_PX * (1 + x)), round(_RADIUS_PX * (1 - y))

    for number, (x, y) in [*zip(_RING_IDS, _PLACES, strict=True), (round(tester.disk_mm), _SIZE_MARKER_AT)]:
        marker = Image.fromarray(MARKERS.generateImageMarker(number, side))
        face.paste(marker, pixel(x - _MARKER_SIDE / 2, y + _MARKER_SIDE / 2))
    pen = ImageDraw.Draw(face)
    pen.line([pixel(-0.4, 0), pixel(0.36, 0)], 0, 8)
    pen.line([pixel(0, -0.05), pixel(0, 0.05)], 0, 8)
    pen.polygon([pixel(0.44, 0), pixel(0.34, 0.04), pixel(0.34, -0.04)], 0)
    pen.text(pixel(0, -0.2), f"warp\n{tester.disk_mm:g} mm", 0, anchor="mm", align="center", font_size=90)
    return face


def find_cover(pixels: np.ndarray, outline: np.ndarray, tester: Tester) -> Cover | None:
    """The cover within a drape's outline (N x 2, in the pixels of this 8-bit picture), if one lies there."""
    left, top, width, height = cv2.boundingRect(np.maximum(outline, 0).astype(np.float32))
    crop = pixels[top : top + height, left : left + width]
    small = fit_within(crop, (_SEARCH_PX, _SEARCH_PX))
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    settings.minMarkerPerimeterRate = 0.1
    corners, ids, _ = cv2.aruco.ArucoDetector(MARKERS, settings).detectMarkers(small)
    if ids is None:
        return None
    zoom = np.divide(crop.shape[1::-1], small.shape[1::-1])
    centres = {
        int(number): (_crossing(quad[0]) + 0.5) * zoom - 0.5 + (left, top)
        for number, quad in zip(ids.ravel(), corners, strict=True)
    }
    ring = [number for number in _RING_IDS if number in centres]
    # A print passes for one marker now and then.
    if len(ring) < 2:
        return None
    if len(ring) < _LEAST_MARKERS:
        raise MuslinError(
            f"only {len(ring)} of the cover disk's 8 outer markers can be read. "
            "Retake it sharp and without glare."
        )
    places, found = _PLACES[np.subtract(ring, _RING_IDS[0])], np.array([centres[number] for number in ring])
    to_cover = cv2.findHomography(found, places)[0]
    if np.abs(cv2.perspectiveTransform(found[None], to_cover)[0] - places).max() > _MOST_MISFIT:
        raise MuslinError("the cover disk does not lie flat. Glue it to flat card, and retake the photo.")
    for number, centre in centres.items():
        off = np.abs(cv2.perspectiveTransform(centre[None, None], to_cover)[0, 0] - _SIZE_MARKER_AT).max()
        if off < _MARKER_SIDE / 2 and number != round(tester.disk_mm):
            raise MuslinError(
                f"its cover is printed for a {number} mm disk, but the tester's is {tester.disk_mm:g} mm. "
                f"Give `disk={number}` and the `specimen`'s diameter, or print the right cover."
            )
    return Cover(places * tester.disk_radius_mm, found)


def _crossing(quad: np.ndarray) -> np.ndarray:
    """Where a marker's diagonals cross, which is its centre in any perspective and under any blur."""
    a, b, c, d = np.column_stack([quad.astype(float), np.ones(4)])
    x, y, w = np.cross(np.cross(a, c), np.cross(b, d))
    return np.array([x / w, y / w])
