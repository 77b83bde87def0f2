"""How well `muslin curate` sorts a mock export made of real pairs, with planted mix-ups and duplicates.

python benchmarks/curate_shop.py PAIRS [--split test] [--count 100] [--keep FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from muslin.pairs import find_pairs
from muslin.pairs.curate import curate
from muslin.pictures import fit_within, read_rgb, write_picture


def write_export(pairs, folder):
    """Each product gets a worn picture, a flat one and a close-up, in any order. Returns the first two."""
    rng = np.random.default_rng(0)
    planted = {}
    for number, pair in enumerate(pairs):
        worn, flat = (fit_within(picture, (384, 512)) for picture in pair.read(read_rgb))
        products = {f"{number:04} true": (worn, flat)}
        if number % 5 == 1:
            products = {
                f"{number:04} mixed-up": (fit_within(pairs[number - 1].read(read_rgb)[0], (384, 512)), flat)
            }
        elif number % 10 == 3:
            products[f"{number:04}b duplicate"] = tuple(
                fit_within(picture, (300, 400)) for picture in (worn, flat)
            )
        for name, pictures in products.items():
            paths = [folder / name / f"{place}.jpg" for place in rng.permutation(3)]
            for path, picture in zip(
                paths, (*pictures, flat[200:330, 140:240].repeat(3, 0).repeat(3, 1)), strict=True
            ):
                write_picture(path, picture)
            planted[name] = tuple(paths[:2])
    return planted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs")
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="leave the export and the result here")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        planted = write_export(
            find_pairs(arguments.pairs, arguments.split).pairs[: arguments.count], folder / "export"
        )
        found = {
            pair.name: pair for pair in curate(folder / "export", folder / "set", model=arguments.model).pairs
        }
    print("| Products | Count | Right two pictures | Flagged | No pair |\n|---|---|---|---|---|")
    for kind in ("true", "mixed-up", "duplicate"):
        names = [name for name in planted if name.endswith(kind)]
        pairs = [found[name] for name in names if name in found]
        right = sum((pair.worn, pair.flat) == planted[pair.name] for pair in pairs)
        flagged = sum(bool(pair.doubts) for pair in pairs)
        print(f"| {kind} | {len(names)} | {right} | {flagged} | {len(names) - len(pairs)} |")


if __name__ == "__main__":
    main()
