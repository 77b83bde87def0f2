"""Views that no labelled photo has: other cloth, prints, garments, skin, backdrops and cameras."""

import string
from dataclasses import dataclass, replace

import cv2
import numpy as np

from muslin.garment.kinds import KINDS
from muslin.garment.segment.classes import CLOTHES, Keypoint, Layer, Scene
from muslin.garment.segment.morphology import depth_in, dilated
from muslin.garment.segment.window import PADDING, Window
from muslin.pictures import resize
from muslin.training.garment.labels import Labelled
from muslin.training.garment.segmenter.views import Size, View, box_of, framed, trimmed, turned, viewed

Random = np.random.Generator
_SKIN_TONES = np.array([(240, 205, 180), (214, 160, 125), (170, 115, 80), (95, 60, 42)])
_SELDOM_WORN = np.array(
    [
        k.category == "t-shirt" or k.name in ("hoodie", "jacket", "joggers", "leggings", "shorts")
        for k in KINDS
    ]
)


def blend(under: np.ndarray, over: np.ndarray, mask: np.ndarray) -> np.ndarray:
    alpha = cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.55)
    return cv2.blendLinear(over, under, alpha, 1 - alpha)


def random_colour(rng: Random) -> np.ndarray:
    """White, black and skin's own tones are the hard ones, so they come often."""
    choices = (rng.uniform(215, 252), rng.uniform(12, 50), rng.uniform(60, 200), rng.choice(_SKIN_TONES))
    return (
        choices[rng.integers(4)] + rng.normal(0, 4, 3) if rng.random() < 0.6 else rng.uniform(10, 245, 3)
    ).clip(0, 255)


def with_other_hues(picture: np.ndarray, rng: Random) -> np.ndarray:
    """Every hue turned by one random angle; greys stay grey."""
    return cv2.transform(picture, cv2.Rodrigues(np.full(3, rng.uniform(0, 2 * np.pi) / np.sqrt(3)))[0])


def dyed(picture: np.ndarray, mask: np.ndarray, colour: np.ndarray, contrast: float) -> np.ndarray:
    """The whole picture in one colour, at the brightness that gives the masked part that mean."""
    mean = np.mean(cv2.mean(picture, mask.view(np.uint8))[:3])
    return cv2.transform(picture, np.column_stack([np.full((3, 3), contrast / 3), colour - contrast * mean]))


def motif(size: Size, centre: np.ndarray, reach: float, rng: Random) -> np.ndarray:
    """The mask of some lettering, or of a thing with no garment's shape: a disk, a box or a flower."""
    mask = np.zeros(size[::-1], np.uint8)
    if rng.random() < 0.5:
        for line in range(rng.integers(1, 4)):
            word = "".join(rng.choice(list(string.ascii_letters), rng.integers(3, 8)))
            start = (centre + reach * np.array([-1, 0.55 * line - 0.3])).astype(int).tolist()
            cv2.putText(
                mask, word, start, int(rng.integers(8)), reach / 9 / len(word), 1, int(1 + reach / 14)
            )
        return mask > 0
    turn = np.linspace(0, 2 * np.pi, rng.choice([3, 4, 4, 6, 90, 90]), endpoint=False) + rng.uniform(0, 7)
    radius = reach * (1 + max(rng.uniform(-0.2, 0.3), 0) * np.sin(rng.integers(2, 12) * turn))
    return cv2.fillPoly(mask, [(centre + (radius * [np.cos(turn), np.sin(turn)]).T).astype(np.int32)], 1) > 0


def stripes(size: Size, rng: Random) -> np.ndarray:
    y, x = np.indices(size[::-1])
    angle, period = rng.choice([0, np.pi / 2]) + rng.normal(0, 0.06), np.exp(rng.uniform(1.5, 4.8))
    return (x * np.cos(angle) + y * np.sin(angle)) / period % 1 < rng.uniform(0.2, 0.6)


def photographed(picture: np.ndarray, rng: Random) -> np.ndarray:
    saturation = 0 if rng.random() < 0.03 else rng.uniform(0.75, 1.25)
    mix = (
        (saturation * np.eye(3) + (1 - saturation) / 3)
        * rng.normal(1, 0.025, (3, 1))
        * rng.uniform(0.85, 1.12)
    )
    picture = cv2.transform(picture, np.column_stack([mix, np.full(3, rng.uniform(-12, 12))]))
    blur = rng.uniform(0.5, 1.2)
    if rng.random() < 0.4:
        sharpness = float(rng.choice([-1, 0.6, 1.2]))
        return cv2.addWeighted(picture, 1 + sharpness, cv2.GaussianBlur(picture, (0, 0), blur), -sharpness, 0)
    return picture


@dataclass(frozen=True)
class Augmenter:
    """It borrows cloth, garments, bystanders and backdrops from the pictures that it is given."""

    entries: list[Labelled]

    def view(self, entry: Labelled, size: Size, rng: Random) -> View:
        quarter_turns = int(rng.integers(1, 4)) if rng.random() < 0.1 else 0
        view = framed(entry, size[::-1] if quarter_turns % 2 else size, rng)
        if view.scene is Scene.WORN:
            view = self._other_skin(view, rng)
            view = self._redressed(view, rng) if rng.random() < 0.45 else view
            view = _bared(view, rng) if rng.random() < 0.42 else view
        elif view.kinds and rng.random() < 0.2:
            view = _on_a_hanger(view, rng)
        if Layer.LOWER in view.kinds and view.scene is Scene.WORN and rng.random() < 0.3:
            view = _matching(view, rng)
        else:
            for layer in CLOTHES:
                view = self._other_cloth(view, view.layers == layer, rng)
        view = _with_a_bag(view, rng) if view.keypoints.any() and rng.random() < 0.1 else view
        view = self._elsewhere(view, rng) if rng.random() < 0.5 else view
        view = trimmed(view, rng) if rng.random() < 0.45 else view
        return _finished(turned(view, quarter_turns) if quarter_turns else view, rng)

    def empty_view(self, size: Size, rng: Random) -> View:
        """A picture with no garment: a place, a pattern, or things that are not clothes."""
        picture = self._backdrop(size, rng)
        for _ in range(rng.choice([0, 0, 1, 1, 2, 5, 20])):
            surface = self._backdrop(size, rng) if rng.random() < 0.7 else self._swatch(size, rng)
            picture = blend(
                picture, surface, motif(size, rng.normal(0.5, 0.15, 2) * size, rng.uniform(15, 90), rng)
            )
        view = View.empty(picture)
        return _finished(trimmed(view, rng) if rng.random() < 0.5 else view, rng)

    def _any(self, scene: Scene, rng: Random) -> Labelled:
        drawn = [self.entries[index] for index in rng.integers(len(self.entries), size=12)]
        return next((entry for entry in drawn if entry.scene is scene), drawn[0])

    def _swatch(self, size: Size, rng: Random) -> np.ndarray:
        entry = self._any(Scene.FLAT, rng)
        return viewed(entry, Window.around(tuple(box_of(entry.layers > 0)), size, 0.35)).picture

    def _backdrop(self, size: Size, rng: Random) -> np.ndarray:
        """A studio wall, a loud pattern, or a strip of a real picture from beside its subject."""
        entry, choice = self.entries[rng.integers(len(self.entries))], rng.random()
        left, _, width, _ = box_of(entry.layers > 0).astype(int)
        strip = entry.picture[:, :left] if rng.random() < 0.5 else entry.picture[:, left + width :]
        if choice < 0.35 and strip.shape[1] > 40:
            rows = int(rng.uniform(0.3, 1) * len(strip))
            top = rng.integers(len(strip) - rows + 1)
            return resize(np.ascontiguousarray(strip[top : top + rows]), size)
        if choice > 0.93:
            noise = rng.integers(0, 256, (*rng.integers(4, 60, 2), 3), np.uint8)
            return cv2.resize(noise, size, interpolation=int(rng.integers(3)))
        colour = (
            min(rng.uniform(205, 275), 255) + rng.normal(0, 1.5, 3)
            if choice < 0.8
            else rng.uniform(0, 255, 3)
        )
        corners = colour + rng.normal(0, max(rng.uniform(-6, 10), 0), (3, 3, 1))
        wall = cv2.resize(corners.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
        return blend(wall, with_other_hues(255 - wall, rng), stripes(size, rng)) if choice > 0.88 else wall

    def _elsewhere(self, view: View, rng: Random) -> View:
        backdrop, figure = self._backdrop(view.size, rng), view.layers > 0
        if rng.random() < 0.3:
            shadow = np.roll(figure.astype(np.float32), rng.integers(-10, 11, 2), (0, 1))
            light = 1 - rng.uniform(0.05, 0.35) * cv2.GaussianBlur(shadow, (0, 0), rng.uniform(1, 6))
            backdrop = (backdrop * light[..., None]).astype(np.uint8)
        if view.scene is Scene.WORN and rng.random() < 0.15:
            entry = self._any(Scene.WORN, rng)
            window = Window.around(tuple(box_of(entry.layers > 0)), view.size, rng.uniform(1, 1.8))
            aside = rng.choice([-1, 1]) * rng.uniform(0.3, 0.5) * window.scale * view.size[0]
            bystander = viewed(entry, replace(window, left=window.left + aside))
            if np.count_nonzero(bystander.layers) < 0.8 * figure.sum():
                backdrop = blend(backdrop, bystander.picture, bystander.layers > 0)
        # The new backdrop may reach past the old photo, unless that cut the figure off.
        cut_off = (figure & (cv2.dilate((~view.on_photo).view(np.uint8), np.ones((3, 3))) > 0)).any()
        return replace(view, picture=blend(backdrop, view.picture, figure), on_photo=view.on_photo | ~cut_off)

    def _other_skin(self, view: View, rng: Random) -> View:
        skin, choice = view.layers == Layer.SKIN, rng.random()
        if choice < 0.05:
            dummy = skin | (view.layers == Layer.HAIR)
            plastic = dyed(cv2.blur(view.picture, (7, 7)), dummy, random_colour(rng), 0.25)
            return replace(view, picture=blend(view.picture, plastic, dummy))
        if choice < 0.3:
            darker = cv2.transform(view.picture, np.diag(rng.uniform(0.45, 0.95) ** np.array([1, 1.2, 1.35])))
            return replace(view, picture=blend(view.picture, darker, skin))
        return view

    def _other_cloth(self, view: View, mask: np.ndarray, rng: Random) -> View:
        if mask.sum() < 200:
            return view
        picture, choice = view.picture, rng.random()
        # Colour is most of what tells jeans from trousers, so the lower layer is seldom dyed.
        chance = 0.4 if (view.layers[mask][0] == Layer.LOWER) else 1
        if choice < 0.15 * chance:
            picture = with_other_hues(picture, rng)
        elif choice < 0.4 * chance:
            picture = dyed(picture, mask, random_colour(rng), rng.uniform(0.4, 1))
        if rng.random() < 0.36:
            trim = np.any([_trim(mask, view.layers == Layer.SKIN, rng) for _ in range(rng.integers(1, 3))], 0)
            picture = blend(picture, dyed(picture, mask, random_colour(rng), 0.6), trim)
        if rng.random() < 0.12:
            panels = view.arms > 0 if rng.random() < 0.4 and view.keypoints.any() else stripes(view.size, rng)
            picture = blend(picture, dyed(picture, mask, random_colour(rng), 0.6), panels)
        if rng.random() < 0.35 * chance:
            depth = depth_in(mask)
            centre = np.flip(rng.choice(np.argwhere(depth >= 0.6 * depth.max())))
            ink = dyed(picture, mask, random_colour(rng), 0.3)
            if rng.random() < 0.3:
                ink = framed(self._any(Scene.WORN, rng), view.size, rng).picture
            picture = blend(
                picture, ink, motif(view.size, centre, rng.uniform(0.2, 0.8) * depth.max(), rng) & (depth > 3)
            )
        return replace(view, picture=blend(view.picture, picture, mask))

    def _redressed(self, view: View, rng: Random) -> View:
        """A garment from a home photo laid on the wearer, since street photos have few hoodies or shorts."""
        offered = (self._any(Scene.FLAT, rng) for _ in range(3))
        entry = max(
            offered, key=lambda entry: sum(kind @ _SELDOM_WORN for kind in entry.kinds.values()) > 0.5
        )
        if entry.scene is not Scene.FLAT or not view.keypoints.any():
            return view
        ((layer, kind),) = entry.kinds.items()
        old = (
            view.layers == layer if layer is Layer.LOWER else np.isin(view.layers, (Layer.UPPER, Layer.INNER))
        )
        if view.whole_areas[layer] == 0 or (view.layers == layer).sum() < 0.95 * view.whole_areas[layer]:
            return view
        (left, top, width, height), (x, y, wide, high) = box_of(old), box_of(entry.layers > 0)
        scale = np.sqrt(1.25 * old.sum() / np.count_nonzero(entry.layers))
        neck = y + (np.count_nonzero(entry.layers[int(y) :], axis=1) > 0.4 * wide).argmax()
        shoulders = top + (old[int(top) :].sum(axis=1) > 0.4 * width).argmax()
        laid = Window(
            x + wide / 2 - (left + width / 2) / scale, neck - shoulders / scale, 1 / scale, view.size
        )
        new = _hood_down(viewed(entry, laid), shoulders, rng)
        cloth = new.layers > 0
        if (old & ~cloth).sum() > 0.2 * old.sum() or high * scale > 1.4 * height:
            return view
        # The head, the neck and the hands stay in front.
        front = np.zeros_like(view.layers)
        neck_base = view.keypoints[:2, :2].mean(axis=0) - (0, 0.22 * width)
        for centre in (neck_base, *view.keypoints[Keypoint.WRIST : Keypoint.HIP, :2]):
            cv2.circle(front, centre.astype(int).tolist(), int(0.25 * width), 1, -1)
        cloth &= ~((front > 0) & (view.layers == Layer.SKIN)) & (view.layers != Layer.HAIR)
        cloth &= (layer is Layer.UPPER) | (view.layers != Layer.UPPER)
        if not cloth.any():
            return view
        matching = dyed(view.picture, old, np.median(new.picture[cloth], axis=0), 0.3)
        areas = view.whole_areas.copy()
        areas[layer] = (cloth | old).sum()
        return replace(
            view,
            picture=blend(blend(view.picture, matching, old), new.picture, cloth),
            layers=np.where(cloth | old, layer, view.layers).astype(np.uint8),
            kinds=view.kinds | {layer: kind},
            whole_areas=areas,
            waistband_shows=None,
        )


def _hood_down(view: View, shoulders: float, rng: Random) -> View:
    """A hood that lay flat above the shoulders, bunched up on them as it is worn."""
    rows = np.arange(view.size[1])
    sources = np.where(rows < shoulders, shoulders - (shoulders - rows) * rng.uniform(1.3, 3), rows)
    layers = view.layers[sources.clip(0).astype(int)] * (sources >= 0)[:, None]
    return replace(view, picture=view.picture[sources.clip(0).astype(int)], layers=layers)


def _matching(view: View, rng: Random) -> View:
    """The whole outfit in one colour, as a suit is, so that only the cut tells its pieces apart."""
    colour, picture = random_colour(rng), view.picture
    for mask in (view.layers == layer for layer in CLOTHES):
        picture = blend(picture, dyed(view.picture, mask, colour, rng.uniform(0.5, 0.9)), mask)
    return replace(view, picture=picture)


def _trim(mask: np.ndarray, skin: np.ndarray, rng: Random) -> np.ndarray:
    """Bands round a garment's neck and cuffs, or a band along its waist, its hem or its sides."""
    if rng.random() < 0.4:
        return dilated(skin, max(round(box_of(mask)[2] * rng.uniform(0.025, 0.07)), 1))
    width = max(round(box_of(mask)[2] * rng.uniform(0.03, 0.16)), 1)
    moves = [[(width, 0)], [(-width, 0)], [(0, width // 2 + 1), (0, -width // 2)]]
    return ~np.all([np.roll(mask, move, (0, 1)) for move in moves[rng.choice(3, p=(0.4, 0.4, 0.2))]], axis=0)


def _bared(view: View, rng: Random) -> View:
    """The top cut off above the waist, and perhaps at the armholes, with the wearer's skin in its place."""
    top, skin = view.layers == Layer.UPPER, view.layers == Layer.SKIN
    if set(view.kinds) != {Layer.UPPER, Layer.LOWER} or skin.sum() < 150 or not view.keypoints.any():
        return view
    if KINDS[view.kinds[Layer.UPPER].argmax()].category == "jacket":
        return view
    points = view.keypoints[:, :2]
    neck, hips = points[:2].mean(axis=0), points[Keypoint.HIP : Keypoint.HIP + 2].mean(axis=0)
    rows, columns = np.indices(top.shape)
    trunk, length, sleeveless = max(hips[1] - neck[1], 1), rng.uniform(0.35, 0.68), rng.random() < 0.6
    down, across = (rows - neck[1]) / trunk, abs(columns - neck[0]) / trunk
    bare = (down > length + rng.uniform(-0.1, 0.6) * across**2) & (view.arms != 1)
    if sleeveless:
        armhole = rng.uniform(0.17, 0.25) + 2 * down.clip(0) ** 2
        scoop = (across / rng.uniform(0.1, 0.16)) ** 2 + ((down + 0.12) / rng.uniform(0.15, 0.32)) ** 2 < 1
        bare |= (across > armhole) | (view.arms == 1) & (down > 0.25) | scoop
    bare &= top
    if not (top & ~bare).any():
        return view
    # Skin is smooth, and darkens towards its outline. It keeps a trace of the cloth's light.
    roundness = cv2.GaussianBlur((view.layers > 0).astype(np.float32), (0, 0), 0.05 * trunk + 0.5)
    navel = np.exp(-((across / 0.012) ** 2) - ((down - 0.74) / 0.02) ** 2)
    light = (0.68 + 0.36 * roundness) * (1 - 0.45 * navel)
    tone = np.percentile(view.picture[skin], rng.uniform(50, 75), axis=0)
    flesh = dyed(cv2.GaussianBlur(view.picture, (0, 0), 0.05 * trunk + 0.5), top, tone, 0.15)
    flesh = (flesh * light[..., None] ** np.array([1, 1.2, 1.3])).clip(0, 255).astype(np.uint8)
    name = ("bra" if length < 0.52 else "tank top") if sleeveless else None
    kinds = {Layer.UPPER: np.array([kind.name == name for kind in KINDS], np.float32)} if name else {}
    areas = view.whole_areas.copy()
    areas[Layer.UPPER] *= (top & ~bare).sum() / top.sum()
    layers = np.where(bare, Layer.SKIN, view.layers).astype(np.uint8)
    picture = blend(view.picture, flesh, bare)
    return replace(view, picture=picture, layers=layers, kinds=view.kinds | kinds, whole_areas=areas)


def _with_a_bag(view: View, rng: Random) -> View:
    """A bag at one hip, on a strap from a shoulder. The street photos' labels often leave such straps out."""
    points = view.keypoints[:, :2]
    shoulder, hip = points[rng.integers(2)], points[Keypoint.HIP + rng.integers(2)]
    trunk = np.hypot(*(hip - shoulder)) + 1
    start = 0.65 * shoulder + 0.35 * points[:2].mean(axis=0) - (0, 0.12 * trunk)
    end = hip + 0.8 * (hip - points[Keypoint.HIP : Keypoint.HIP + 2].mean(axis=0))
    line = np.array([start, (start + end) / 2 + rng.normal(0, 0.03 * trunk, 2), end]).astype(np.int32)
    bag = cv2.polylines(
        np.zeros_like(view.layers), [line], False, 1, int(1 + rng.uniform(0.01, 0.06) * trunk)
    )
    low, high = (end + np.outer((-1, 1), rng.uniform(0.1, 0.22, 2) * trunk)).astype(int).tolist()
    shown = (cv2.rectangle(bag, low, high, 1, -1) > 0) & (view.layers != Layer.HAIR)
    leather = dyed(cv2.blur(view.picture, (9, 9)), shown, random_colour(rng) * rng.uniform(0.4, 1), 0.2)
    layers = np.where(shown, Layer.ACCESSORY, view.layers).astype(np.uint8)
    return replace(view, picture=blend(view.picture, leather, shown), layers=layers)


def _on_a_hanger(view: View, rng: Random) -> View:
    left, top, width, _ = box_of(view.layers > 0)
    shape = np.array(
        [(0, -0.3), (0.05, -0.25), (0, -0.18), (0, -0.06), (0.36, 0.08), (-0.36, 0.08), (0, -0.06)]
    )
    line = (left + width / 2, top) + shape * width * rng.uniform(0.6, 1.2)
    hanger = cv2.polylines(
        np.zeros_like(view.layers), [line.astype(np.int32)], False, 1, int(rng.integers(1, 6))
    )
    wood = np.full_like(view.picture, random_colour(rng))
    return replace(view, picture=blend(view.picture, wood, (hanger > 0) & (view.layers == 0)))


def _finished(view: View, rng: Random) -> View:
    picture = photographed(view.picture, rng)
    # A photo in a screenshot ends on the page's white.
    picture[~view.on_photo] = PADDING if rng.random() < 0.85 else 255
    return replace(view, picture=picture, layers=view.layers * view.on_photo)
