"""A garment's descriptor: a unit vector, near to that of the same garment in another picture."""

import numpy as np

from muslin.errors import MuslinError
from muslin.garment.catalogue import catalogue_mask, framed, page_colour
from muslin.garment.flatten import cut_out_part, flatten_part, look_at
from muslin.garment.outfit import check_kind, chosen_garment
from muslin.garment.parse import Parse
from muslin.garment.parts import Part, Scene
from muslin.model import Model, ModelSource, load_model
from muslin.pictures import PictureSource, fit_within, letterbox, read_rgb

SWATCH = (144, 192)
"""The size of what the descriptor sees: RGB, then the garment's coverage."""
_METHOD = 1
"""Goes up with any change after which a stored vector cannot be compared with a new one."""
_DETAIL = (2 * SWATCH[0], 2 * SWATCH[1])

# The network knows mostly tops, so the parser's category has a share too. Categories that it
# may confuse lie close together: along tops, dresses, skirts and legwear.
_CATEGORY_SHARE = 0.15
_CATEGORIES: dict[Part | None, tuple[float, ...]] = {
    Part.T_SHIRT: (0.9, 0.44, 0, 0),
    Part.SHIRT: (0.9, 0.44, 0, 0),
    Part.JACKET: (0.9, 0.44, 0, 0),
    Part.DRESS: (0.44, 0.8, 0.41, 0),
    Part.SKIRT: (0, 0.41, 0.8, 0.44),
    Part.TROUSERS: (0, 0, 0.44, 0.9),
    Part.JEANS: (0, 0, 0.44, 0.9),
    None: (0.5, 0.5, 0.5, 0.5),
}


def descriptor_name() -> str:
    """Changes with the method and the weights, so that a library never mixes two descriptors."""
    return f"garment-{_METHOD}-{_describer().fingerprint}"


def describe_catalogue(picture: PictureSource) -> np.ndarray:
    """The descriptor of a catalogue's picture, whether that shows the garment alone or worn."""
    photo, parsed, model = look_at(picture, _DETAIL, None)
    try:
        part = chosen_garment(parsed, None)
        return describe_swatches(swatches(photo, parsed, part, model), part)
    except MuslinError:
        # The user has said that it is a garment, even if it is of no kind that the parser knows.
        on_its_page = page_swatch(photo)
        return describe_swatches([whole_swatch(photo) if on_its_page is None else on_its_page])


def describe_query(
    photo: PictureSource, garment: str | None = None, raw: bool = False, model: ModelSource = None
) -> np.ndarray:
    """The descriptor of the "top", "bottom" or "dress" in a photo, or else of its main garment."""
    check_kind(garment)
    if raw:
        return describe_swatches([whole_swatch(read_rgb(photo, SWATCH[1]))])
    pixels, parsed, loaded = look_at(photo, _DETAIL, model)
    part = chosen_garment(parsed, garment)
    return describe_swatches(swatches(pixels, parsed, part, loaded), part)


def describe_swatches(
    views: list[np.ndarray], part: Part | None = None, model: ModelSource = None
) -> np.ndarray:
    """One descriptor for several views of a garment."""
    look, category = (
        _describer(model).run(swatch=np.stack(views))["descriptor"].sum(axis=0),
        _CATEGORIES[part],
    )
    shares = ((look, 1 - _CATEGORY_SHARE), (category, _CATEGORY_SHARE))
    return np.concatenate(
        [np.multiply(v, share**0.5 / np.linalg.norm(v)) for v, share in shares], dtype=np.float32
    )


def swatches(photo: np.ndarray, parsed: Parse, part: Part, model: Model) -> list[np.ndarray]:
    """A flat garment's one view; or a worn one flattened, and then as it is worn."""
    if parsed.scene is Scene.FLAT and (on_its_page := page_swatch(photo)) is not None:
        return [on_its_page]
    as_it_is = np.dstack(cut_out_part(photo, parsed, part, SWATCH))
    if parsed.scene is Scene.FLAT:
        return [as_it_is]
    flat = flatten_part(photo, parsed, part, _DETAIL, model)
    return [np.dstack(framed(flat.picture, flat.alpha, SWATCH)), as_it_is]


def page_swatch(picture: np.ndarray) -> np.ndarray | None:
    """The garment on a plain page, whose outline is then known exactly; else None."""
    picture = fit_within(picture, (512, 512))
    page = page_colour(picture)
    mask = None if page is None else catalogue_mask(picture, page)
    if mask is None or mask.mean() < 0.05:
        return None
    return np.dstack(framed(picture, mask * np.uint8(255), SWATCH))


def whole_swatch(picture: np.ndarray) -> np.ndarray:
    return np.dstack(
        [letterbox(picture, SWATCH), letterbox(np.full(picture.shape[:2], 255, np.uint8), SWATCH, 0)]
    )


def _describer(model: ModelSource = None) -> Model:
    return load_model(model, "describe", ("describe",))
