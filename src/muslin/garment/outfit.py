"""Which garments a picture shows, and which of them the user means."""

import numpy as np

from muslin.errors import MuslinError, UsageError
from muslin.garment.catalogue import page_colour
from muslin.garment.parse import Parse
from muslin.garment.parts import BOTTOMS, GARMENTS, TOPS, Part, Scene

KINDS = {"top": (*TOPS, Part.JACKET), "bottom": BOTTOMS, "dress": (Part.DRESS,)}

# As shares of the canvas, and of all the clothes on it.
_LEAST_AREA = 0.012
_LEAST_SHARE = 0.06
# Any lone object is a little like a flat garment, while a person is hard to mistake.
_LEAST_CERTAINTY = {Scene.WORN: 0.35, Scene.FLAT: 0.8, Scene.NOTHING: 1.0}
_LEAST_ON_A_PAGE = 0.55


def check_kind(garment: str | None) -> None:
    if garment is not None and garment not in KINDS:
        raise UsageError(
            f"there is no garment '{garment}'. Use {', '.join(KINDS)}, or flatten the whole outfit."
        )


def garments_in(parse: Parse) -> list[Part]:
    """Those in view: what hangs from the shoulders first, and the larger first."""
    areas = np.bincount(parse.parts.ravel(), minlength=len(Part)) / parse.parts.size
    least = max(_LEAST_AREA, _LEAST_SHARE * areas[Part.T_SHIRT :].sum())
    found = [part for part in GARMENTS if areas[part] > least]
    on_a_page = (
        found and parse.scene is Scene.FLAT and page_colour(parse.picture[parse.photo_box]) is not None
    )
    needed = _LEAST_ON_A_PAGE if on_a_page else _LEAST_CERTAINTY[parse.scene]
    if not any(parse.certainty[part] > needed for part in found):
        raise MuslinError("no garment is in view. Use a photo of a dressed person, or of a garment alone.")
    if parse.scene is Scene.FLAT:
        return [max(found, key=lambda part: areas[part])]
    # A picture of trousers often catches the hem of a top.
    return sorted(found, key=lambda part: -areas[part] * (0.25 if part in BOTTOMS else 1))


def chosen_garment(parse: Parse, garment: str | None) -> Part:
    found = garments_in(parse)
    wanted = [part for part in found if garment is None or part in KINDS[garment]]
    if not wanted:
        kind = next(name for name, parts in KINDS.items() if found[0] in parts)
        seen = ", ".join(part.category for part in found)
        raise MuslinError(f"no {garment} is in view, only: {seen}. Ask for --garment {kind}.")
    return wanted[0]
