"""Draw a measurement over its picture, so that a technician can check it at a glance."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from muslin.drape import polygon
from muslin.drape.indicators import centred_radii, find_nodes
from muslin.drape.measure import DrapeSource, Measurement, names_a_mesh
from muslin.drape.outline.silhouette import Silhouette
from muslin.pictures import read_rgb, resize

_SIDE = 720
_CAPTION = 64
_OUTLINE, _NODE, _TROUGH, _GUIDE = (230, 80, 0), (200, 30, 90), (0, 110, 200), (0, 140, 110)
_TRACED = (70, 70, 70)


def annotate(source: DrapeSource, measurement: Measurement) -> np.ndarray:
    """An RGB picture of the traced outline, its nodes and troughs, the disk and the flat specimen.

    Where a camera was taken out, the outline in the photo is grey and the true one orange.
    """
    silhouette = measurement.silhouette
    middle = polygon.centroid(silhouette.outline)
    is_drawn = isinstance(source, Silhouette) or names_a_mesh(source)
    reach_px = max(
        np.abs(silhouette.outline - middle).max(),
        silhouette.tester.specimen_radius_mm / silhouette.mm_per_pixel,
    )
    zoom = _SIDE / (2.25 * reach_px)

    def placed(points: np.ndarray) -> np.ndarray:
        return (points - middle) * zoom + _SIDE / 2

    pixels = read_rgb(1 - silhouette.coverage() if is_drawn else source)  # type: ignore[arg-type]
    page = np.full((_SIDE + _CAPTION, _SIDE, 3), 255, np.uint8)
    page[:_SIDE] = _zoomed(pixels, middle, zoom) // 2 + 128
    if silhouette.camera and silhouette.traced is not None and not is_drawn:
        _draw(page, placed(silhouette.traced), _TRACED, 2)
    _draw(page, placed(silhouette.outline), _OUTLINE, 2)
    if silhouette.scale_known:
        for radius_mm in (silhouette.tester.disk_radius_mm, silhouette.tester.specimen_radius_mm):
            circle = polygon.from_radii(np.full(180, radius_mm / silhouette.mm_per_pixel))
            _draw(page, placed(circle + silhouette.centre), _GUIDE, 1)

    radii = centred_radii(silhouette)
    hem = placed(polygon.from_radii(radii / silhouette.mm_per_pixel) * (1, -1) + middle)
    peaks, troughs = find_nodes(radii, silhouette.mm_per_pixel)
    for places, colour in ((peaks, _NODE), (troughs, _TROUGH)):
        for x, y in hem[places]:
            cv2.circle(page, (round(x), round(y)), 5, colour, cv2.FILLED, cv2.LINE_AA)
    picture = Image.fromarray(page)
    pen = ImageDraw.Draw(picture)
    for number, point in enumerate(hem[peaks] - _SIDE / 2, 1):
        x, y = point * (1 + 18 / np.hypot(*point)) + _SIDE / 2
        pen.text((x, y), str(number), _NODE, anchor="mm", font_size=17)
    pen.text((_SIDE / 2, _SIDE + _CAPTION / 2), _caption(measurement), "black", anchor="mm", font_size=20)
    return np.asarray(picture)


def _zoomed(pixels: np.ndarray, middle: np.ndarray, zoom: float) -> np.ndarray:
    size = np.array(pixels.shape[1::-1])
    smaller = np.maximum(1, np.rint(size * min(1.0, zoom))).astype(int)
    scale = zoom * size / smaller
    shift = _SIDE / 2 + scale / 2 - (middle + 0.5) * zoom
    matrix = np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]]])
    return cv2.warpAffine(
        resize(pixels, (smaller[0], smaller[1])), matrix, (_SIDE, _SIDE), borderValue=(255, 255, 255)
    )


def _draw(page: np.ndarray, outline: np.ndarray, colour: tuple[int, int, int], width: int) -> None:
    cv2.polylines(page, [np.rint(outline * 16).astype(np.int32)], True, colour, width, cv2.LINE_AA, shift=4)


def _caption(measurement: Measurement) -> str:
    nodes = f"{measurement.nodes} node{'' if measurement.nodes == 1 else 's'}"
    if measurement.drape_coefficient is None:
        return f"{nodes}; no scale, so no drape coefficient"
    return (
        f"Drape coefficient {measurement.drape_coefficient:.3f}, {nodes}, "
        f"amplitude {measurement.node_amplitude_mm:.1f} mm{' (doubtful)' if measurement.doubtful else ''}"
    )
