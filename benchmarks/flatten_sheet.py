"""A sheet of 48 unpicked results: the first of each category, in the order of the test photos' names.

Usage: python benchmarks/flatten_sheet.py DATA SHEET.png
"""

import sys
from contextlib import suppress
from pathlib import Path

from muslin.garment.parts import GARMENTS, TOPS

import muslin
from muslin.pictures import read_rgb, write_picture
from muslin.pictures.sheet import contact_sheet

COUNTS = {"t-shirt": 7, "shirt": 6, "jacket": 7, "trousers": 7, "jeans": 7, "skirt": 7, "dress": 7}


def first_results(photos, parts):
    found = {part.category: [] for part in parts}
    for photo in photos:
        with suppress(muslin.MuslinError):
            for result in muslin.flatten_outfit(photo, size=(288, 384)):
                found.get(result.category, []).append((read_rgb(photo), result.picture))
        if all(len(results) >= COUNTS[name] for name, results in found.items()):
            break
    return [
        picture for name, results in found.items() for pair in results[: COUNTS[name]] for picture in pair
    ]


if __name__ == "__main__":
    data = Path(sys.argv[1])
    studio, street = (sorted(data.glob(name)) for name in ("tryoff/test/image/*.jpg", "parsing/photo/*1.jpg"))
    pictures = first_results(studio + street, TOPS) + first_results(street, GARMENTS[len(TOPS) :])
    write_picture(sys.argv[2], contact_sheet([pictures[i : i + 12] for i in range(0, 96, 12)], (240, 320)))
