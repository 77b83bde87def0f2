"""Which garments a photo shows, what each is called, and which of them the photo is about."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from muslin.garment.kinds import CATEGORIES, KINDS, Kind
from muslin.garment.segment.classes import CLOTHES, IN_VIEW, WAISTBAND, Keypoint, Layer, Scene
from muslin.garment.segment.morphology import top_band
from muslin.garment.segment.segmenter import Point, Segmentation, segment, sigmoid, softmax
from muslin.garment.segment.window import Box, Window
from muslin.model import ModelSource, load_model
from muslin.pictures import resize

# As shares of the view, and of all the clothes in it.
_LEAST_AREA, _LEAST_SHARE = 0.015, 0.05
_LEAST_CERTAINTY = 0.7
# A stray patch of a layer, as a share of the layer's largest.
_STRAY = 0.04
_LEAST_IN_VIEW = 0.6
# The probability at which a user's word for a garment is believed over the segmenter's.
_PLAUSIBLE = 0.12
# Where a whole outfit is in view, the picture is most often about its outermost top.
_LEANING = {Layer.UPPER: 1.0, Layer.INNER: 0.4, Layer.LOWER: 0.3}
_CUT_THROUGH = 0.2
# A top that reaches the waist is at least this high for its width.
_LOWEST_TOP = 0.45
_CATEGORY_OF_KIND = np.array([[kind.category == category for category in CATEGORIES] for kind in KINDS])
# A hoodie is drawn with its hood up, so it takes this probability to be one. A high collar gets up to 0.7.
_SURELY_HOODED = 0.73
_HOODED = [KINDS.index(Kind("hoodie", category)) for category in ("t-shirt", "jacket")]
_HOODLESS = [KINDS.index(Kind("sweatshirt", "t-shirt")), KINDS.index(Kind("jacket", "jacket"))]
# A top and a skirt look somewhat like a dress when they are taken together, and often get over 0.5.
_SURELY_ONE_DRESS = 0.75
_SAME_NAME = np.array([[kind.name == other.name for other in KINDS] for kind in KINDS])
_IS_BOTTOM = np.array([kind.group == "bottom" for kind in KINDS])
_IS_DRESS = np.array([kind.group == "dress" for kind in KINDS])


@dataclass(frozen=True, eq=False)
class Garment:
    figure: Segmentation
    layers: tuple[Layer, ...]
    """The layers that are this garment, the largest first."""
    said_to_be: str | None = None
    """Its group, where the user's word has settled the segmenter's doubt."""

    @cached_property
    def probability(self) -> np.ndarray:
        """Over the figure's view: that each pixel shows this garment."""
        probability = self.figure.probabilities[..., list(self.layers)].sum(axis=2)
        _, patches, boxes, _ = cv2.connectedComponentsWithStats((probability > 0.5).view(np.uint8))
        areas = np.append(0, boxes[1:, cv2.CC_STAT_AREA])
        stray = ((areas > 0) & (areas < _STRAY * areas.max()))[patches]
        return np.where(stray, 0.3 * probability, probability)

    @cached_property
    def other_layers(self) -> np.ndarray:
        """Over the figure's view: each pixel's likeliest layer apart from this garment's own."""
        return (self.figure.probabilities * ~np.isin(list(Layer), self.layers)).argmax(axis=2)

    @cached_property
    def area(self) -> float:
        """Its share of the figure's view."""
        return float(np.mean(self.probability > 0.5))

    @property
    def worn(self) -> bool:
        return bool(self.figure.scene[Scene.WORN] > self.figure.scene[Scene.FLAT])

    @property
    def certainty(self) -> float:
        """The segmenter's mean probability over the garment, times that of there being any garment."""
        return float(self.probability[self.probability > 0.5].mean() * (1 - self.figure.scene[Scene.NOTHING]))

    def _pooled(self, cells: np.ndarray) -> np.ndarray:
        return _mean_under(self.probability**2, cells)

    @cached_property
    def covered(self) -> float:
        """The probability that a bottom's waistband is hidden, or that a top does not hang over one."""
        lower = self.figure.layers == Layer.LOWER
        if not lower.any() or len(self.layers) > 1 or self.category in ("jacket", "dress"):
            return 0.0
        band = _mean_under(top_band(lower).astype(np.float32), self.figure.garments)
        return float(sigmoid(band[WAISTBAND] * (-1 if self.named.group == "bottom" else 1)))

    @cached_property
    def kinds(self) -> np.ndarray:
        """The probability of each of KINDS."""
        possible = (
            (self.layers[0] is Layer.LOWER) == _IS_BOTTOM if self.worn and len(self.layers) == 1 else True
        )
        possible = possible & np.array([self.said_to_be in (None, kind.group) for kind in KINDS])
        kinds = softmax(np.where(possible, self._pooled(self.figure.garments)[:IN_VIEW], -np.inf))
        if kinds[_HOODED].sum() < _SURELY_HOODED:
            kinds[_HOODLESS], kinds[_HOODED] = kinds[_HOODLESS] + kinds[_HOODED], 0
        return kinds

    @cached_property
    def named(self) -> Kind:
        """The likeliest kind within the likeliest category."""
        category = (self.kinds @ _CATEGORY_OF_KIND).argmax()
        return KINDS[int((self.kinds @ _SAME_NAME * _CATEGORY_OF_KIND[:, category]).argmax())]

    @property
    def name_certainty(self) -> float:
        """The probability of its category."""
        return float((self.kinds @ _CATEGORY_OF_KIND).max())

    @property
    def category(self) -> str:
        return self.named.category

    @property
    def kind(self) -> str:
        return self.named.name

    @property
    def features(self) -> np.ndarray:
        """The backbone's mean over the garment."""
        return self._pooled(self.figure.features)

    @cached_property
    def in_view(self) -> float:
        """The share of the garment that lies within the photo, as the segmenter judges it."""
        left, top, width, height = self.upright_box
        slack, (rows, columns) = 2 * self.figure.window.scale, self.figure.photo.shape[:2]
        if min(left, top, columns - left - width, rows - top - height) > slack and not self._ends_on_a_page():
            return 1.0
        share = float(sigmoid(self._pooled(self.figure.garments)[IN_VIEW]))
        # The skirt of a dress looks whole, but nothing hangs from shoulders that are not there.
        no_shoulders = self.worn and np.isnan(self.figure.keypoints[: Keypoint.ELBOW]).all()
        return share / 2 if no_shoulders and top <= slack and self.named.group != "bottom" else share

    def _ends_on_a_page(self) -> bool:
        """Whether the whole figure stops at one row, as it does where a photo is set in a web page."""
        widths = np.count_nonzero(self.figure.layers, axis=1)
        last = int(np.flatnonzero(widths).max(initial=0))
        return self.worn and bool((self.probability[max(last - 2, 0)] > 0.5).sum() > 0.3 * widths.max())

    @property
    def mostly_in_view(self) -> bool:
        return self.in_view >= _LEAST_IN_VIEW

    @cached_property
    def upright_box(self) -> Box:
        """In the pixels of the figure's upright photo."""
        return self.figure.window.box_in_photo(cv2.boundingRect((self.probability > 0.5).view(np.uint8)))

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, width and height in the pixels of the photo as it was given."""
        (left, top, width, height), (rows, columns) = self.upright_box, self.figure.photo.shape[:2]
        corners = np.clip([(left, top), (left + width, top + height)], 0, (columns, rows))
        for _ in range(self.figure.quarter_turns):
            corners, rows, columns = np.column_stack([corners[:, 1], columns - corners[:, 0]]), columns, rows
        (x0, y0), (x1, y1) = np.sort(corners, axis=0).round().astype(int).tolist()
        return x0, y0, x1 - x0, y1 - y0

    def mask(self, size: tuple[int, int]) -> np.ndarray:
        """Booleans over the photo as it was given, at any width and height."""
        rows, columns = self.figure.photo.shape[:2]
        scale = max(rows, columns) / max(size)
        whole = Window(0, 0, scale, (max(1, round(columns / scale)), max(1, round(rows / scale))))
        turned = np.rot90(whole.resampled(self.probability, self.figure.window), self.figure.quarter_turns)
        return resize(np.ascontiguousarray(turned), size) > 0.5


def _mean_under(weights: np.ndarray, cells: np.ndarray) -> np.ndarray:
    weights = resize(weights, cells.shape[1::-1])
    return np.tensordot(weights, cells, 2) / (weights.sum() + 1e-6)


def find_garments(photo: np.ndarray, model: ModelSource = None, at: Point | None = None) -> list[Garment]:
    """The garments of the main figure in an RGB photo, the one that the photo is about first.

    With `at`, they are those of the figure at that point, and the one nearest to the point comes first.
    """
    figure = segment(photo, load_model(model, "segment", ("segment",)), at)
    each = sorted((Garment(figure, (layer,)) for layer in CLOTHES), key=lambda garment: -garment.area)
    least = max(_LEAST_AREA, _LEAST_SHARE * sum(garment.area for garment in each))
    found = [garment for garment in _joined(each, least) if garment.area > least]
    if not any(garment.certainty > _LEAST_CERTAINTY for garment in found):
        return []
    if at is not None:
        point = figure.window.to_view(np.multiply(at, photo.shape[1::-1]))[::-1]
        return sorted(
            found, key=lambda garment: np.hypot(*(np.argwhere(garment.probability > 0.5) - point).T).min()
        )
    return sorted(found, key=lambda garment: (not garment.mostly_in_view, -_prominence(garment)))


def _prominence(garment: Garment) -> float:
    """A photographer who cuts through a garment's top means another one."""
    cut_through = garment.upright_box[1] <= 2 * garment.figure.window.scale
    return (
        garment.area * garment.in_view**4 * _LEANING[garment.layers[0]] * (_CUT_THROUGH if cut_through else 1)
    )


def of_group(found: list[Garment], group: str | None) -> list[Garment]:
    """Those of that group, or else what may well be one: a long top for a dress, or a dress's skirt."""
    if wanted := [garment for garment in found if group in (None, garment.named.group)]:
        return wanted
    lower = [garment for garment in found if garment.layers == (Layer.LOWER,)] if group == "dress" else []
    pairs = [replace(g, layers=(*g.layers, Layer.LOWER)) for g in found if lower and g is not lower[0]]
    halves = [replace(g, layers=(layer,)) for g in found if g.worn and g.layers[1:] for layer in g.layers]
    in_group = np.array([kind.group == group for kind in KINDS])
    return [
        replace(g, said_to_be=group)
        for g in (*pairs, *halves, *found)
        if g.area > _LEAST_AREA and g.kinds[in_group].sum() > _PLAUSIBLE
    ]


def _is_waistband(upper: Garment, lower: Garment) -> bool:
    """A low band with bare skin all along its top and a bottom all along its foot hangs from nothing."""
    band, layers = upper.probability > 0.5, upper.figure.layers
    width, height = cv2.boundingRect(band.view(np.uint8))[2:]
    if not 0 < height < _LOWEST_TOP * width or band[:2].any() or lower.area < upper.area:
        return False
    above, below = (layers[np.roll(band, rows, axis=0) & ~band] for rows in (-2, 2))
    return bool(min(np.mean(above == Layer.SKIN), np.mean(below == Layer.LOWER)) > 0.7)


def _joined(largest_first: list[Garment], least: float) -> list[Garment]:
    """Layers are one garment if nobody wears them, or if part of a dress or of shorts was taken for a top."""
    figure, order = largest_first[0].figure, [garment.layers[0] for garment in largest_first]
    if not largest_first[0].worn:
        return [Garment(figure, tuple(order))]
    of_layer = dict(zip(order, largest_first, strict=True))
    if _is_waistband(of_layer[Layer.UPPER], of_layer[Layer.LOWER]):
        return [Garment(figure, (Layer.LOWER, Layer.UPPER)), of_layer[Layer.INNER]]
    above = Layer.INNER if of_layer[Layer.INNER].area > least else Layer.UPPER
    dress = Garment(figure, (above, Layer.LOWER))
    if of_layer[above].area > least and dress.kinds[_IS_DRESS].sum() > _SURELY_ONE_DRESS:
        return [dress, *(of_layer[layer] for layer in order if layer not in dress.layers)]
    return largest_first
