"""Make pairs with no real ones: python -m muslin.training.garment.synthetic LABELS PAIRS

A plain pattern is cut from the cloth of a home photo, and a street photo's top is clothed in it.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from muslin.garment.body import Body, find_body, limb_length
from muslin.garment.finish import light, on_white
from muslin.garment.panels import Cut, Panel
from muslin.garment.parse import Parse
from muslin.garment.parts import TOPS, Joint, Part, Scene
from muslin.garment.pattern import on_page
from muslin.garment.sew import Layout
from muslin.garment.sleeves import sleeve_share
from muslin.garment.spans import limb_mask
from muslin.garment.stages import VIEW
from muslin.garment.stance import POSTURE_TERMS
from muslin.garment.tops import top_panels
from muslin.garment.window import Window
from muslin.pictures import read_rgb, resize, write_picture
from muslin.training.garment.landmarks import TANK, YOKE, template
from muslin.training.garment.scenes import Entry, cropped, read_index

_SIZE = (2 * VIEW[0], 2 * VIEW[1])
_PAIRS_A_WEARER = 4
_NECK_LEVEL = -0.19


def write_pairs(labels: Path, output: Path) -> int:
    entries, rng = read_index(labels), np.random.default_rng(0)
    cloths = [entry.picture for entry in entries if entry.set == "home" and entry.view.parts.max() in TOPS]
    wearers = [entry for entry in entries if entry.set == "street" and _shows_a_top(entry)]
    for number, wearer in enumerate(wearers * _PAIRS_A_WEARER):
        worn, flat = dressed(
            _half_length(wearer, rng), _middle(read_rgb(cloths[rng.integers(len(cloths))])), rng
        )
        write_picture(output / f"image/{number:05}.jpg", worn)
        write_picture(output / f"cloth/{number:05}.jpg", flat)
    return len(wearers) * _PAIRS_A_WEARER


def _shows_a_top(entry: Entry) -> bool:
    areas = np.bincount(entry.view.parts.ravel(), minlength=len(Part))
    uncovered = areas[list(TOPS)].max() > 0.2 * areas[Part.T_SHIRT :].sum() and not areas[Part.JACKET]
    rows, columns = np.nonzero(np.isin(entry.view.parts, TOPS))
    chest = entry.joints[:2, :2].mean(axis=0)
    # The joints may be a bystander's.
    return bool(
        uncovered and np.hypot(columns - chest[0], rows - chest[1]).min() < len(entry.view.parts) / 20
    )


def _half_length(entry: Entry, rng: np.random.Generator) -> Parse:
    neck, pelvis = (entry.joints[pair : pair + 2, :2].mean(axis=0) for pair in (Joint.SHOULDER, Joint.HIP))
    height = float(np.hypot(*(pelvis - neck))) * rng.uniform(1.9, 2.6)
    view = cropped(
        entry.view, 0.6 * neck + 0.4 * pelvis, height, rng.normal(0, 3), rng.choice([-1, 1]), _SIZE
    )
    whole = np.ones(view.parts.shape, bool)
    window = Window(0, 0, _SIZE[1])
    return Parse(Scene.WORN, window, view.picture, view.parts, np.ones(len(Part)), view.joints[:, :2], whole)


def _middle(photo: np.ndarray) -> np.ndarray:
    height, width = photo.shape[:2]
    return resize(photo[height * 3 // 10 : height * 7 // 10, width * 7 // 20 : width * 13 // 20], _SIZE)


def dressed(parse: Parse, cloth: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The wearer in a top of that cloth, and the same top flat."""
    body, part = find_body(parse), max(TOPS, key=lambda part: np.count_nonzero(parse.parts == part))
    own = parse.parts == part
    cut = top_panels(parse, body, part, _landmarks(parse, body, own, rng), np.zeros(POSTURE_TERMS))
    outlines = [panel.outline for panel in cut.panels]
    layout = Layout(*on_page(np.vstack(outlines), VIEW))
    lit = (cloth * (light(cut, layout, _SIZE, float(cloth.mean()) / 255)[..., None] / 255)).astype(np.uint8)
    places = layout.to_page(_flat_places(cut, body, own), _SIZE).astype(np.float32)
    laid = cv2.remap(cloth, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    grey = cv2.medianBlur(cv2.cvtColor(parse.picture, cv2.COLOR_RGB2GRAY), 9) + 60.0
    shaded = laid * (grey / np.median(grey[own])).clip(0.6, 1.3)[..., None]
    worn = np.where(own[..., None], shaded.clip(0, 255).astype(np.uint8), parse.picture)
    return worn, on_white(lit.clip(0, 248), layout.shapes(outlines, _SIZE))


def _landmarks(parse: Parse, body: Body, own: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A plain top with the worn one's sleeves, and at least its length."""
    covered, shoulder = sleeve_share(parse, body, own), rng.uniform(0.34, 0.39)
    x, y = body.from_canvas(np.argwhere(own)[:, ::-1]).T
    hem = np.clip(np.percentile(y[abs(x) <= max(0.2, abs(x).min())], 98), rng.uniform(0.9, 1.1), 1.2)
    yoke, sleeve = (YOKE, 3.3 * min(covered + 0.1, 1.05)) if covered > 0.14 else (TANK, 0)
    return template(yoke, (hem - _NECK_LEVEL) / shoulder, sleeve) * shoulder + (0, _NECK_LEVEL)


def _flat_places(cut: Cut, body: Body, own: np.ndarray) -> np.ndarray:
    """The point of the flat garment that each of the photo's own pixels shows."""
    places = np.zeros((*own.shape, 2))
    for panel in cut.panels:
        arm = min(body.arms, key=lambda arm: np.hypot(*(arm[0] - panel.worn[0])))
        where = (
            own & limb_mask(body, own.shape, arm, 0.1 * limb_length(arm), limb_length(arm), 0.11)
            if panel.sleeve
            else own
        )
        back = Panel(panel.outline, panel.worn / body.trunk_px, panel.flat, own)
        places[where] = back.worn_at(np.argwhere(where)[:, ::-1] / body.trunk_px)
    return places


if __name__ == "__main__":
    print(f"{write_pairs(Path(sys.argv[1]), Path(sys.argv[2]))} pairs -> {sys.argv[2]}")
