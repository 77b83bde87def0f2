"""Fine-tune the shipped flatten model for a shop unlike the one that it learned from.

The shop's studio light is dim and warm, and its catalogue lays garments out a fifth wider.

Usage: python benchmarks/flatten_finetune.py DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import muslin
from muslin.garment.catalogue import catalogue_mask, framed, page_colour
from muslin.garment.finish import on_white
from muslin.pairs import find_pairs
from muslin.pictures import read_rgb, resize, write_picture

SIZE = (384, 512)
LIGHT = (0.92, 0.84, 0.74)


def write_shop(data, folder):
    for split, every in (("train", 6), ("test", 4)):
        for pair in find_pairs(data / "tryoff", split).pairs[::every]:
            photo, flat = (resize(picture, SIZE) for picture in pair.read(read_rgb))
            if (page := page_colour(flat)) is not None:
                wide = (
                    resize(layer, (460, 512)) for layer in (flat, catalogue_mask(flat, page) * np.uint8(255))
                )
                write_picture(folder / split / "image" / pair.source.name, (photo * LIGHT).astype(np.uint8))
                write_picture(folder / split / "cloth" / pair.source.name, on_white(*framed(*wide, SIZE)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shop = Path(scratch) / "shop"
        write_shop(Path(sys.argv[1]), shop)
        run = muslin.train("flatten", shop, Path(scratch) / "run", overrides={"steps": 200})
        for name, model in (("shipped", None), (f"fine-tuned for {run.seconds:.0f} s", run.model)):
            result = muslin.evaluate(shop, model, learned=False)
            row = result.scores["model"]
            print(
                f"{name}: PSNR {row['psnr']:.2f}, SSIM {row['ssim']:.3f}, on {len(result.cases)} test pairs"
            )
