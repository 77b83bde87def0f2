"""Run each stated limit from just inside and just outside, under a cap on memory and time.

Usage: python benchmarks/limits.py [WORD]    (Linux; only the cases that have that word)
"""

import os
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from speed import MUSLIN, cold, row

import muslin
from muslin.demo import drawn_silhouette
from muslin.demo.figure import dressed_figure
from muslin.drape.mesh import MAX_FILE_BYTES, ring_mesh
from muslin.drape.report.report import MAX_READINGS
from muslin.pictures import resize, write_picture
from muslin.tables import MAX_BYTES, MAX_CELLS

CAP_BYTES, CAP_SECONDS = 6_000_000_000, 300


def photo(name, size):
    cv2.imwrite(name, resize(dressed_figure()[..., ::-1], size))


def silhouette(name, side):
    turn = np.linspace(0, 2 * np.pi, 2000)
    hem = side * (0.5 + (0.36 + 0.04 * np.cos(7 * turn)) * np.array([np.cos(turn), np.sin(turn)]))
    cv2.imwrite(name, cv2.fillPoly(np.zeros((side, side), np.uint8), [hem.T.astype(np.int32)], 255))


def mesh(name, rays):
    """It has 2,000 triangles for each ray."""
    turn, along = np.linspace(0, 2 * np.pi, rays, endpoint=False), np.linspace(0, 60, 998)[:, None]
    slope = 1 + 0.2 * np.sin(7 * turn)
    reach = 90 + along * np.cos(slope)
    muslin.write_mesh(
        name, ring_mesh(np.dstack([reach * np.cos(turn), reach * np.sin(turn), -along * np.sin(slope)]))
    )


def table(name, cells):
    write_picture("catalogue/0000000.png", muslin.flatten(dressed_figure(), size=(192, 256)).picture)
    muslin.Library("shop").index(garments="catalogue")
    line = "{:07}.png,19.90,Wool and silk,https://shop.example/products/0000000,In stock\n"
    lines = (line.format(number) for number in range(cells // 5 - 1))
    Path(name).write_text("file,price,fibre,url,stock\n" + "".join(lines))


def readings(folder, count):
    for number in range(count):
        write_picture(
            f"{folder}/s{number // 6}-face-{number % 6}.png", np.roll(drawn_silhouette(), number % 5)
        )


def hollow(name, size):
    with Path(name).open("wb") as file:
        file.truncate(size)


# The limit, how to make the input, the command, and whether it must be refused.
CASES = (
    ("250 megapixels", lambda: photo("a.jpg", (13680, 18240)), "flatten a.jpg", False),
    ("250 megapixels", lambda: silhouette("a.png", 15800), "measure a.png", False),
    ("250 megapixels", None, "fill a.png", False),
    ("250 megapixels", lambda: silhouette("b.png", 15850), "fill b.png", True),
    ("8192 pixels a side", None, "flatten a.jpg --size 8192x8192", False),
    ("8192 pixels a side", None, "flatten a.jpg --size 8193x8192", True),
    ("10 million triangles", lambda: mesh("a.ply", 5000), "render a.ply", False),
    ("10 million triangles", None, "measure a.ply", False),
    ("10 million triangles", lambda: mesh("b.ply", 5050), "render b.ply", True),
    ("500 MB of mesh", lambda: hollow("b.stl", MAX_FILE_BYTES + 1), "render b.stl", True),
    ("20 million cells of table", lambda: table("a.csv", MAX_CELLS), "index shop --table a.csv", False),
    ("20 million cells of table", lambda: table("c.csv", MAX_CELLS + 5), "index shop --table c.csv", True),
    ("500 MB of table", lambda: hollow("b.csv", MAX_BYTES + 1), "index shop --table b.csv", True),
    ("2,000 readings", lambda: readings("a", MAX_READINGS), "report a --mm-per-pixel 0.5", False),
    ("2,000 readings", lambda: readings("b", MAX_READINGS + 1), "report b --mm-per-pixel 0.5", True),
    ("1,000 letters", lambda: table("d.csv", 10), f"search shop --text {'a' * 1000}", False),
    ("1,000 letters", None, f"search shop --text {'a' * 1001}", True),
    ("10,000 matches", lambda: table("d.csv", 10), "search shop --like 0000000 --top 10000", False),
    ("10,000 matches", None, "search shop --like 0000000 --top 10001", True),
    ("limpest fabric", None, "simulate --bending-length 2.5", False),
    ("limpest fabric", None, "simulate --bending-length 2.3", True),
    ("2 million pairs", None, "dataset --fabrics 1001 --drapes 2000 --turns 0 -o set", True),
)


def main(word=""):
    row("Limit", "Command", "Outcome", "Seconds", "Peak (MB)")
    for limit, make, command, refused in CASES:
        if word in limit:
            if make:
                make()
            capped = f"prlimit --data={CAP_BYTES} timeout {CAP_SECONDS} {MUSLIN} {command} 2> said"
            seconds, peak = cold("sh", "-c", f"{capped}; echo $? > code")
            code, said = int(Path("code").read_text()), Path("said").read_text()
            right = code in (1, 2) and len(said.splitlines()) == 1 if refused else code == 0
            outcome = ("refused" if refused else "done") if right else f"FAILED with {code}: {said[-300:]!r}"
            row(limit, f"`{command[:60]}`", outcome, f"{seconds:.1f}", f"{peak:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(*sys.argv[1:])
