"""A photo of a dressed person -> a flat catalogue picture of a garment, in the photo's own pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ImageColor

from muslin.errors import MuslinError, UsageError
from muslin.files import PICTURE_SIDES
from muslin.garment.catalogue import framed, laid_on, room_on
from muslin.garment.confidence import Evidence, misfit_of
from muslin.garment.cut_out import cut_out
from muslin.garment.kinds import GROUPS
from muslin.garment.migration import finishers_gain, is_version_1, with_tailors_outline
from muslin.garment.segment import Garment, find_garments
from muslin.garment.segment.close_up import close_up
from muslin.garment.segment.find import of_group
from muslin.garment.segment.segmenter import Point
from muslin.garment.texture.render import draft, render, shading_gain
from muslin.garment.warp.landmarks import find_landmarks, invents_shoulders
from muslin.garment.warp.panels import cut_pattern
from muslin.garment.warp.pose import is_seated, is_side_on
from muslin.model import ModelSource, load_model
from muslin.pictures import PictureSource, read_rgb, write_picture

SIZE = (768, 1024)
_WIDEST_MARGIN = 0.4
# Past either share of the garment, a flat picture would be more invented than seen.
_MOST_MISFIT, _MOST_INPAINTED = 0.35, 0.65


@dataclass(frozen=True)
class Flattened:
    """One garment, flat on its page."""

    picture: np.ndarray
    """height x width x RGB, on the background."""
    category: str
    alpha: np.ndarray
    """The garment's coverage, from 0 to 255."""
    filled: np.ndarray
    """255 where the cloth was inpainted rather than seen."""
    already_flat: bool
    """True where the photo showed the garment alone."""
    kind: str
    """A finer word than the category, such as hoodie, shorts or coat."""
    box: tuple[float, float, float, float]
    """The garment's left, top, width and height, as shares of the photo's width and height."""
    evidence: Evidence
    """The signs of trouble from which the confidence is worked out."""
    note: str | None
    """What the user should know of this result."""
    transparent: np.ndarray
    """height x width x RGBA, with no background."""

    @property
    def confidence(self) -> float:
        """From 0 to 1: the probability that the result is fit to publish."""
        return round(self.evidence.confidence, 3)

    @property
    def inpainted(self) -> float:
        """The share of the garment's outside that the photo did not show."""
        return round(self.evidence.inpainted, 3)

    def summary(self) -> dict[str, Any]:
        """All but the pictures, ready for JSON."""
        names = ("category", "kind", "confidence", "box", "inpainted", *(("note",) if self.note else ()))
        return {name: getattr(self, name) for name in names}

    def save(self, path: Path | str, transparent: bool = False) -> None:
        """Write the picture, in the format that the path's suffix names."""
        write_picture(path, self.transparent if transparent else self.picture)


@dataclass(frozen=True)
class Layout:
    """The page that a garment is laid on."""

    size: tuple[int, int] = SIZE
    background: str = "white"
    margin: float | None = None

    def __post_init__(self) -> None:
        if len(self.size) != 2 or any(side not in PICTURE_SIDES for side in self.size):
            raise UsageError(
                f"the size cannot be {self.size}. Give (width, height), "
                f"each from {PICTURE_SIDES[0]} to {PICTURE_SIDES[-1]}."
            )
        if self.margin is not None and not 0 <= self.margin <= _WIDEST_MARGIN:
            raise UsageError(f"`margin={self.margin}`: give a share of the page, from 0 to {_WIDEST_MARGIN}.")
        try:
            ImageColor.getrgb(self.background)
        except ValueError:
            raise UsageError(f"`background={self.background}`: give a colour's name, or #rrggbb.") from None


def flatten(
    photo: PictureSource,
    garment: str | None = None,
    size: tuple[int, int] = SIZE,
    model: ModelSource = None,
    *,
    background: str = "white",
    margin: float | None = None,
    min_confidence: float = 0,
    at: Point | None = None,
    segmenter: ModelSource = None,
) -> Flattened:
    """A flat picture of the "top", "bottom" or "dress" in a photo, or else of its main garment.

    Args:
        size: the page's width and height in pixels.
        model: a flatten model file, in place of the shipped one.
        background: a colour's name, or #rrggbb.
        margin: the least share of the page that stays free on each side.
        min_confidence: a result below this is an error.
        at: x and y as shares of the photo's width and height. The garment there is taken.
        segmenter: a model file from the `segmenter` recipe, in place of the shipped one.
    """
    layout = Layout(size, background, margin)
    check_group(garment)
    chosen = choose(_garments(photo, layout, min_confidence, at, segmenter), garment)
    return _confident([flatten_garment(chosen, layout, model)], min_confidence)[0]


def flatten_outfit(
    photo: PictureSource,
    size: tuple[int, int] = SIZE,
    model: ModelSource = None,
    *,
    background: str = "white",
    margin: float | None = None,
    min_confidence: float = 0,
    at: Point | None = None,
    segmenter: ModelSource = None,
) -> list[Flattened]:
    """Each garment of one figure that is mostly in view, the main one first.

    The arguments are `flatten`'s.
    """
    layout = Layout(size, background, margin)
    found = _garments(photo, layout, min_confidence, at, segmenter)
    whole = [garment for garment in found if garment.mostly_in_view] or [choose(found, None)]
    return _confident([flatten_garment(garment, layout, model) for garment in whole], min_confidence)


def check_group(group: str | None) -> None:
    if group is not None and group not in GROUPS:
        raise UsageError(
            f"there is no garment '{group}'. Use {', '.join(GROUPS)}, or flatten the whole outfit."
        )


def choose(found: list[Garment], group: str | None) -> Garment:
    """The first garment of that group, provided that it is mostly in view."""
    if not found:
        raise MuslinError("no garment is in view. Use a photo of a dressed person, or of a garment alone.")
    wanted = of_group(found, group)
    if not wanted:
        seen = ", ".join(garment.category for garment in found)
        raise MuslinError(f"no {group} is in view, only: {seen}. Ask for `garment={found[0].named.group}`.")
    if not wanted[0].mostly_in_view:
        raise MuslinError(
            f"most of the {wanted[0].named.group if group else 'garment'} is out of view, "
            "and would have to be invented. Use a photo that shows it whole."
        )
    return wanted[0]


def _garments(
    photo: PictureSource, layout: Layout, min_confidence: float, at: Point | None, segmenter: ModelSource
) -> list[Garment]:
    if not 0 <= min_confidence <= 1:
        raise UsageError(f"`min_confidence={min_confidence}`: give a probability, from 0 to 1.")
    if at is not None and not (len(at) == 2 and all(0 <= share <= 1 for share in at)):
        raise UsageError("`at` is x and y as shares of the photo's width and height. Give each from 0 to 1.")
    # A garment may take up only half of the photo's shorter side.
    return find_garments(read_rgb(photo, enough=2 * max(*layout.size, SIZE[0])), segmenter, at)


def _confident(results: list[Flattened], least: float) -> list[Flattened]:
    kept = [result for result in results if result.confidence >= least]
    if not kept:
        best = max(result.confidence for result in results)
        raise MuslinError(
            f"the result's confidence is {best:.2f}, under `min_confidence={least}`. "
            "Use a photo from the front, with nothing before the garment."
        )
    return kept


def flatten_garment(garment: Garment, layout: Layout, model: ModelSource = None) -> Flattened:
    """Lay one garment flat. One that lies flat already, or that no pattern follows, is only cut out."""
    loaded, photo = load_model(model, "flatten", ("flatten",)), garment.figure.photo
    if not garment.worn:
        return _only_cut_out(garment, layout, "the picture shows the garment alone")
    if is_side_on(garment.figure.keypoints):
        return _only_cut_out(garment, layout, "the wearer is seen from the side")
    if garment.named.group != "top" and is_seated(garment.figure.keypoints):
        return _only_cut_out(garment, layout, "the wearer is not standing")
    seen, released = close_up(garment), is_version_1(loaded)
    marks = find_landmarks(garment, load_model(None, "flatten") if released else loaded)
    if released:
        marks = with_tailors_outline(marks, garment, seen, loaded)
    pattern = cut_pattern(marks, seen, garment.named)
    misfit = misfit_of(pattern, seen)
    if garment.kind == "jumpsuit" or misfit > _MOST_MISFIT or invents_shoulders(marks, garment):
        return _only_cut_out(garment, layout, "no flat pattern follows this garment as it is worn")
    drafted = draft(pattern, photo, seen, tailored=garment.category == "jacket")
    if drafted is None or drafted.inpainted > _MOST_INPAINTED:
        return _only_cut_out(garment, layout, "most of the garment is hidden")
    room = room_on(layout.size, layout.margin)
    page = drafted.page.enlarged(0.995 * np.divide(room, cv2.boundingRect(drafted.alpha)[2:]).min())
    gain = (finishers_gain if released else shading_gain)(drafted, loaded)
    rgba = render(pattern, photo, seen, drafted, page, gain)
    evidence = Evidence.of_draft(garment, misfit, drafted)
    return _result(garment, rgba, ~drafted.known * np.uint8(255), layout, evidence, None)


def _only_cut_out(garment: Garment, layout: Layout, reason: str) -> Flattened:
    rgba = cut_out(garment, room_on(layout.size, layout.margin))
    evidence = Evidence.of(garment, as_worn=float(garment.worn))
    return _result(garment, rgba, None, layout, evidence, f"{reason}, so it is only cut out.")


def _result(
    garment: Garment,
    rgba: np.ndarray,
    hidden: np.ndarray | None,
    layout: Layout,
    evidence: Evidence,
    note: str | None,
) -> Flattened:
    alpha = np.ascontiguousarray(rgba[..., 3])
    hidden = np.zeros_like(alpha) if hidden is None else cv2.resize(hidden, alpha.shape[::-1])
    rgba, hidden = framed([rgba, hidden], alpha, layout.size, layout.margin)
    alpha = np.ascontiguousarray(rgba[..., 3])
    size = (
        garment.figure.photo.shape[:2]
        if garment.figure.quarter_turns % 2
        else garment.figure.photo.shape[1::-1]
    )
    left, top, width, height = np.divide(garment.box, np.tile(size, 2)).round(4).tolist()
    return Flattened(
        picture=laid_on(rgba, ImageColor.getrgb(layout.background)[:3]),
        category=garment.category,
        alpha=alpha,
        filled=cv2.threshold(cv2.min(hidden, alpha), 127, 255, cv2.THRESH_BINARY)[1],
        already_flat=not garment.worn,
        kind=garment.kind,
        box=(left, top, width, height),
        evidence=evidence,
        note=note,
        transparent=cv2.copyTo(rgba, alpha),
    )
