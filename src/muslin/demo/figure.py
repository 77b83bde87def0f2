"""Draw a dressed figure, so that the demo needs nobody's photograph."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from muslin.garment.warp.template import curve

SIZE = (768, 1024)
_SKIN, _HAIR, _DENIM = (222, 172, 142), (74, 48, 32), (58, 84, 128)

_FACE = [(362, 62), (410, 72), (432, 122), (424, 182), (386, 222), (344, 204), (318, 150), (324, 90)]
_NECK = [(346, 190), (412, 186), (420, 244), (462, 276), (388, 350), (310, 290), (346, 252)]
_HAIR_BEHIND = [(366, 36), (432, 58), (460, 140), (470, 240), (390, 250), (296, 256), (292, 150), (308, 70)]
_LOCK = [
    (372, 44),
    (354, 84),
    (330, 140),
    (334, 230),
    (322, 330),
    (298, 376),
    (282, 300),
    (292, 160),
    (314, 70),
]
_LEFT_ARM = [
    (196, 410),
    (262, 430),
    (246, 560),
    (236, 680),
    (228, 770),
    (236, 840),
    (204, 862),
    (186, 800),
    (190, 750),
    (178, 610),
]
_RIGHT_ARM = [
    (530, 400),
    (590, 376),
    (664, 530),
    (650, 580),
    (560, 680),
    (506, 730),
    (466, 716),
    (484, 676),
    (530, 640),
    (592, 540),
]
_LEFT_LEG = [(276, 720), (390, 730), (386, 860), (366, 1040), (320, 1060), (272, 1040), (256, 830)]
_RIGHT_LEG = [(400, 730), (510, 720), (536, 820), (524, 1040), (480, 1060), (432, 1040), (408, 860)]
# Each run is a smooth curve, and two runs meet in a corner.
_SHORTS = [
    [(274, 690), (512, 690)],
    [(512, 690), (538, 800), (548, 936)],
    [(548, 936), (480, 950), (410, 946)],
    [(410, 946), (396, 860)],
    [(396, 860), (382, 948)],
    [(382, 948), (312, 952), (244, 940)],
    [(244, 940), (250, 800), (274, 690)],
]
_SHIRT = [
    [(334, 256), (346, 296), (386, 314), (424, 290), (432, 246)],
    [(432, 246), (480, 264), (534, 286), (572, 334), (610, 408)],
    [(610, 408), (572, 434), (532, 448)],
    [(532, 448), (516, 424)],
    [(516, 424), (506, 520), (510, 620), (528, 722)],
    [(528, 722), (470, 742), (390, 750), (310, 744), (260, 724)],
    [(260, 724), (274, 620), (276, 530), (266, 448)],
    [(266, 448), (260, 468)],
    [(260, 468), (220, 464), (180, 446)],
    [(180, 446), (200, 366), (232, 308), (284, 280), (334, 256)],
]


def dressed_figure() -> np.ndarray:
    """A figure in a lettered T-shirt and denim shorts, with a hand on the hip and hair over a shoulder."""
    rng = np.random.default_rng(7)
    picture = np.linspace(232, 218, SIZE[1], dtype=np.float32)[:, None, None] * np.ones(
        (1, SIZE[0], 3), np.float32
    )
    shirt, shorts = (np.vstack([curve(np.array(run, float)) for run in runs]) for runs in (_SHIRT, _SHORTS))
    hair, denim = _HAIR * (1 + 0.25 * _noise(rng, 1.2, 30)), _DENIM * (1 + 0.07 * _noise(rng, 0.7, 2))
    for outline, colour, folds in (
        (_closed(_HAIR_BEHIND), hair, 1.0),
        (_closed(_NECK), _SKIN, 0),
        (_closed(_LEFT_LEG), _SKIN, 0),
        (_closed(_RIGHT_LEG), _SKIN, 0),
        (shorts, denim, 1.2),
        (_closed(_LEFT_ARM), _SKIN, 0),
        (_closed(_RIGHT_ARM), _SKIN, 0),
        (shirt, _print(), 1.6),
        (_closed([(560, 644), (540, 696), (498, 730), (462, 716), (484, 676), (524, 648)]), _SKIN, 0),
        (_closed(_FACE), _features(), 0),
        (_closed(_LOCK), hair, 1.0),
    ):
        _lay(picture, outline, np.asarray(colour, np.float32), folds * _noise(rng, 13, 55)[..., 0])
    return (picture + rng.normal(0, 1.2, (*SIZE[::-1], 1))).clip(0, 255).astype(np.uint8)


def _closed(points: list[tuple[int, int]]) -> np.ndarray:
    return curve(np.array([points[-1], *points, *points[:2]], float))[8:-8]


def _noise(rng: np.random.Generator, across: float, down: float) -> np.ndarray:
    shrink = max(1, int(min(across, down) / 2))
    small = rng.standard_normal((SIZE[1] // shrink, SIZE[0] // shrink), np.float32)
    noise = cv2.resize(
        cv2.GaussianBlur(small, (0, 0), across / shrink, sigmaY=down / shrink),
        SIZE,
        interpolation=cv2.INTER_CUBIC,
    )
    return (noise / noise.std())[..., None]


def _lay(picture: np.ndarray, outline: np.ndarray, colour: np.ndarray, folds: np.ndarray) -> None:
    """Paint a shape as a cushion lit from the upper left, with its shadow on what lies behind."""
    mask = cv2.fillPoly(
        np.zeros(SIZE[::-1], np.uint8), [(outline * 16).astype(np.int32)], 255, cv2.LINE_AA, 4
    )
    height = cv2.stackBlur(5 * np.sqrt(cv2.distanceTransform(mask, cv2.DIST_L2, 5)), (21, 21)) + 2 * folds
    down, across = np.gradient(height)
    light = 0.5 + 0.52 * (1 + 0.35 * across + 0.25 * down) / np.sqrt(1 + across**2 + down**2)
    alpha = (mask / np.float32(255))[..., None]
    picture *= 1 - 0.16 * cv2.blur(alpha, (17, 17), anchor=(8, 13))[..., None]
    picture += alpha * (colour * light[..., None] - picture)


def _print() -> np.ndarray:
    cloth = Image.new("RGB", SIZE, (196, 62, 58))
    pen = ImageDraw.Draw(cloth)
    pen.text((390, 408), "MUSLIN", (250, 244, 230), anchor="mm", font_size=50, stroke_width=1)
    for top, colour in ((450, (250, 244, 230)), (472, (240, 190, 80)), (494, (40, 60, 100))):
        pen.rounded_rectangle((304, top, 476, top + 12), 6, colour)
    pen.line([(x, y + 5) for x, y in curve(np.array(_SHIRT[0], float))], (170, 50, 48), 16, "curve")
    return np.asarray(cloth.rotate(2.5, Image.Resampling.BICUBIC, center=(390, 290), fillcolor=(196, 62, 58)))


def _features() -> np.ndarray:
    face = np.full((*SIZE[::-1], 3), _SKIN, np.uint8)
    for centre, axes, colour in (
        ((353, 134), (9, 4), _HAIR),
        ((401, 130), (9, 4), _HAIR),
        ((352, 119), (13, 2), _HAIR),
        ((401, 115), (13, 2), _HAIR),
        ((380, 166), (9, 3), (190, 135, 110)),
        ((382, 188), (15, 5), (184, 100, 96)),
    ):
        cv2.ellipse(face, centre, axes, -4, 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
    return cv2.GaussianBlur(face, (0, 0), 1.2)
