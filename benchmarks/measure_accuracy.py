"""How near the drape coefficient comes to the exact one, on drawn shapes under hard conditions.

python benchmarks/measure_accuracy.py [--count 20] [--sheet FILE]
"""

import argparse
import io
import time

import cv2
import numpy as np
from PIL import Image

import muslin
from muslin.drape.annotate import annotate
from muslin.pictures import write_picture
from muslin.pictures.sheet import contact_sheet

SILHOUETTES = ("black on white", "white on black", "hard pixels", "transparent", "noisy JPEG", "blurred")
PHOTOS = ("dark", "pale", "pale with dark disk", "checked", "cast shadow", "grainy ground", "lit stage")
# Parts of these hems cannot be seen at all, since the fabric there is exactly the colour of the ground.
HIDDEN = ("hidden stripes", "hidden print")
PHOTOS += HIDDEN


def hem(rng):
    """Radius in mm as a function of angle, its node count and its exact drape coefficient."""
    nodes = int(rng.integers(4, 11))
    mean = rng.uniform(108, 135)
    depth = rng.uniform(0.4, 0.8) * min(mean - 90, 150 - mean, 100 / nodes + 4)
    oval, turn = rng.uniform(0, 0.15) * depth, rng.uniform(0, 2 * np.pi)
    coefficient = (mean**2 + (depth**2 + oval**2) / 2 - 90**2) / (150**2 - 90**2)
    return lambda a: mean + depth * np.cos(nodes * (a - turn)) + oval * np.cos(2 * a), nodes, coefficient


def draw(kind, seed):
    """A picture of that kind, its millimetres a pixel, and the true node count and coefficient."""
    rng = np.random.default_rng(seed)
    radius, nodes, coefficient = hem(rng)
    side = int(rng.integers(500, 900) if kind in PHOTOS else rng.integers(200, 700))
    scale = rng.uniform(370, 430) / side
    y, x = np.mgrid[:side, : side * 5 // 4].astype(np.float32)
    x, y = ((axis - axis.mean()) * scale - rng.uniform(-12, 12) for axis in (x, y))
    distance = np.hypot(x, y)

    def within(limit_mm):
        return np.clip((limit_mm - distance) / scale / 1.5 + 0.5, 0, 1).astype(np.float32)

    cloth = within(radius(np.arctan2(y, x)))
    picture = (
        _photo(kind, rng, x, y, cloth, within, scale) if kind in PHOTOS else _silhouette(kind, rng, cloth)
    )
    return picture, scale, nodes, coefficient


def _silhouette(kind, rng, cloth):
    if kind == "transparent":
        return np.dstack([np.full((*cloth.shape, 3), 255), cloth * 255]).astype(np.uint8)
    if kind == "hard pixels":
        return cloth < 0.5
    if kind == "blurred":
        cloth = cv2.GaussianBlur(cloth, (0, 0), len(cloth) / 200)
    grey = 255 * (cloth if kind == "white on black" else 1 - cloth)
    if kind == "noisy JPEG":
        grey[rng.random(grey.shape) < 0.005] = 128
        return _jpeg(grey + rng.normal(0, 8, grey.shape), 30)
    return np.rint(grey).astype(np.uint8)


def _photo(kind, rng, x, y, cloth, within, scale):
    def blotches(size_mm):
        noise = cv2.GaussianBlur(rng.normal(size=x.shape).astype(np.float32), (0, 0), size_mm / scale)
        return noise / noise.std()

    def lay(under, colour, share):
        return under + (colour - under) * share[..., None]

    ground = np.full((*x.shape, 3), rng.uniform(205, 235), np.float32)
    fabric = np.broadcast_to(rng.uniform(20, 150, 3), ground.shape)
    if kind.startswith("pale"):
        fabric = ground + rng.choice([-1, 1]) * rng.uniform(10, 16)
    elif kind == "checked":
        pitch = rng.uniform(0.15, 0.6)
        fabric = lay(fabric, ground - 20, np.sin(pitch * (x + 0.3 * y)) * np.sin(pitch * (y - 0.3 * x)) > 0)
    elif kind == "hidden stripes":
        fabric = lay(fabric, ground, np.sin((x + 0.4 * y) * rng.uniform(0.4, 0.9)) > 0)
    elif kind == "hidden print":
        fabric = lay(lay(ground - 25, fabric, blotches(5) > 0.4), ground, blotches(3) > 1)
    elif kind == "cast shadow":
        cast = cv2.GaussianBlur(np.roll(cloth, round(14 / scale), (0, 1)), (0, 0), 8 / scale)
        ground, fabric = lay(ground, 90, 0.6 * cast), fabric * 0.4
    elif kind == "grainy ground":
        ground = ground - 30 + 6 * blotches(0.8)[..., None]
    elif kind == "lit stage":
        ground, fabric = lay(ground * 0.1, ground, within(165)), fabric * 0.4
    picture = lay(ground, fabric, cloth)
    if kind in ("dark", "pale with dark disk", "hidden print"):
        picture = lay(picture, 170 if kind == "dark" else 40, within(90))
    for _ in range(25):
        place = (int(rng.integers(x.shape[1])), int(rng.integers(x.shape[0])))
        picture = cv2.circle(picture.astype(np.float32), place, int(rng.integers(1, 4)), (60, 60, 60), -1)
    light = (1 - 0.3 * (x**2 + y**2) / 300**2) * (0.85 + rng.uniform(-0.15, 0.15) * x / 250)
    return _jpeg(picture * light[..., None] + rng.normal(0, 2.5, picture.shape), 85)


def _jpeg(values, quality):
    file = io.BytesIO()
    Image.fromarray(np.clip(values, 0, 255).astype(np.uint8)).save(file, "JPEG", quality=quality)
    return file.getvalue()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--sheet", help="write each kind's worst case here")
    arguments = parser.parse_args()
    print(
        "| Picture | Mean error | Worst error | Right node count | Refused | ms |\n|---|---|---|---|---|---|"
    )
    worst = []
    for kind in SILHOUETTES + PHOTOS:
        errors, right, seconds, refused = [], 0, [], []
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            picture, scale, nodes, coefficient = draw(kind, seed)
            start = time.process_time()
            try:
                result = muslin.measure(picture, muslin.Tester(mm_per_pixel=scale))
            except muslin.MuslinError:
                refused.append(picture)
                continue
            seconds.append(time.process_time() - start)
            errors.append(abs(result.drape_coefficient - coefficient))
            right += result.nodes == nodes
            if errors[-1] == max(errors):
                shown = (picture, result)
        worst.append(refused[0] if refused else annotate(*shown))
        print(
            f"| {kind} | {np.mean(errors):.4f} | {max(errors, default=np.nan):.4f} "
            f"| {right} of {len(errors)} | {len(refused)} | {1000 * np.median(seconds):.0f} |"
        )
    if arguments.sheet:
        write_picture(arguments.sheet, contact_sheet([worst[:5], worst[5:10], worst[10:]], (380, 410)))


if __name__ == "__main__":
    main()
