"""Pictures as shops bring them.

Main pictures, headless crops, small prints, loud backdrops and turned photos.

It uses only `muslin.flatten`, so it also runs against an earlier release.

Usage: python benchmarks/flatten_shop.py DATA [CHECK...]
"""

import json
import re
import sys
from pathlib import Path

import cv2
import numpy as np

import muslin
from muslin.pictures import read_rgb

PAGE, COUNT = (384, 512), 40
BOTTOMS = ("trousers", "jeans", "skirt")
INKS = ((224, 172, 140), (250, 250, 250))
LOUD = ((255, 0, 220), (0, 255, 40))
# OpenPose's points.
NOSE, NECK, HIP = 0, 1, 8


def flattened(photo, **options):
    try:
        return muslin.flatten(photo, size=PAGE, **options)
    except muslin.MuslinError:
        return None


def near(picture, colour, reach):
    return np.linalg.norm(picture - np.float32(colour), axis=-1) < reach


def main_pictures(data, one_colour=False):
    paths = sorted(data.glob("shop/media/**/*_main.jpg"))
    styles = {path.name.split("-")[0]: path for path in paths}
    return list(styles.values())[:: len(styles) // COUNT + 1] if one_colour else paths


def is_on_sale(result, path):
    on_sale_below = bool(re.match(r"[mw](p|sh)\d", path.name))
    return result is not None and not result.already_flat and (result.category in BOTTOMS) == on_sale_below


def studio_photos(data):
    """VITON-HD's photos from the front, each with its nose, neck and hip."""
    for name, points in sorted(json.loads((data / "tryoff/train/poses.json").read_bytes()).items()):
        points = np.reshape(points, (-1, 3))[[NOSE, NECK, HIP]]
        if points[:, 2].min() > 0.3:
            yield read_rgb(data / "tryoff/train/image" / f"{Path(name).stem}.jpg"), *points[:, :2]


def on_sale(data):
    """The main picture gives the garment that is on sale."""
    for path in main_pictures(data):
        yield is_on_sale(flattened(path), path)


def headless(data):
    """A top that is cropped below the chin and below the hips is flattened."""
    for _, (photo, nose, neck, hip) in zip(range(COUNT), studio_photos(data), strict=False):
        result = flattened(photo[int(0.4 * nose[1] + 0.6 * neck[1]) : int(hip[1] + 0.1 * (hip - neck)[1])])
        cut_out = result is None or result.already_flat or getattr(result, "note", None)
        yield not cut_out and result.category not in BOTTOMS


def stamped(data):
    """At least half of a skin-toned or white badge on the chest of a plain top survives."""
    done = 0
    for photo, _, neck, hip in studio_photos(data):
        ink, trunk = INKS[done % 2], np.hypot(*(hip - neck))
        x, y = (neck + 0.36 * (hip - neck)).astype(int)
        cloth = photo[y - 14 : y + 14, x - 20 : x + 20].reshape(-1, 3)
        if cloth.std(axis=0).max() > 14 or near(cloth, ink, 110).any():
            continue
        badge = cv2.circle(np.zeros(photo.shape[:2], np.uint8), (x, y), round(0.045 * trunk), 1, -1) > 0
        before, after = (
            flattened(p, garment="top") for p in (photo, np.where(badge[..., None], np.uint8(ink), photo))
        )
        if before is None or after is None:
            yield False
        else:
            inked = [(near(r.picture, ink, 55) & (r.alpha == 255)).sum() for r in (before, after)]
            # A top is about 1.2 trunks long.
            yield (
                inked[1] - inked[0]
                > 0.5 * badge.sum() * (cv2.boundingRect(after.alpha)[3] / 1.2 / trunk) ** 2
            )
        if (done := done + 1) == COUNT:
            return


def loud_backdrop(data):
    """Before a backdrop of loud checks, under a thousandth of the garment takes their colours."""
    for path in main_pictures(data, one_colour=True):
        photo = read_rgb(path).copy()
        _, patches = cv2.connectedComponents((photo.min(axis=2) > 246).view(np.uint8))
        backdrop = np.isin(patches, patches[0]) & (patches > 0)
        photo[backdrop] = np.uint8(LOUD)[(np.indices(backdrop.shape) // 40).sum(axis=0) % 2][backdrop]
        result = flattened(photo)
        loud = result and np.logical_or(*(near(result.picture, colour, 110) for colour in LOUD))
        yield is_on_sale(result, path) and loud[result.alpha > 127].mean() < 0.001


def turned(data):
    """A photo that lies on its side or its head gives the garment upright."""
    for number, path in enumerate(main_pictures(data, one_colour=True)):
        upright, other = (flattened(np.rot90(read_rgb(path), turns)) for turns in (0, 1 + number % 3))
        masks = [result.alpha > 127 for result in (upright, other) if result]
        yield len(masks) == 2 and np.logical_and(*masks).sum() > 0.95 * np.logical_or(*masks).sum()


if __name__ == "__main__":
    for check in (on_sale, headless, stamped, loud_backdrop, turned):
        if check.__name__ in (sys.argv[2:] or [check.__name__]):
            passed = list(check(Path(sys.argv[1])))
            print(f"{check.__name__:14} {sum(passed)} of {len(passed)}: {check.__doc__}", flush=True)
