"""Time each verb through the command line, Python and HTTP, beside its peer, in one run.

Usage: python benchmarks/speed.py DATA [LARGEST_BATCH]    (Linux; the default batch is 1000)
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import timeit
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import requests
import torch

import muslin
from muslin.pictures import read_rgb, resize, write_picture
from muslin.training.networks.generators import CoarseToFine, UNet

# A child inherits its parent's peak memory, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
MUSLIN = str(Path(sys.executable).with_name("muslin"))


def cold(*command, repeats=1):
    """The best wall time in seconds, and the peak megabytes of its largest process."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    runs = (subprocess.run(launch, capture_output=True, check=True).stdout for _ in range(repeats))
    return min(tuple(map(float, run.split())) for run in runs)


def median_ms(work, repeats):
    """After one call to warm up."""
    return 1000 * statistics.median(timeit.repeat(work, number=1, repeat=repeats + 1)[1:])


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


@contextmanager
def served(*libraries):
    with subprocess.Popen(
        [MUSLIN, "serve", *libraries, "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://\S+?/", server.stderr.readline())[0]
        finally:
            server.terminate()


def post(url, path):
    requests.post(url, files={"picture": path.read_bytes()}, timeout=60).raise_for_status()


def in_three_sizes(name, path, sizes):
    pixels = read_rgb(path)
    for size in sizes:
        write_picture(f"{name}-{size[0]}.jpg", resize(pixels, size))
    return {f"{width}x{height}": Path(f"{name}-{width}.jpg") for width, height in sizes}


def doors(photos, silhouettes):
    photos = in_three_sizes("photo", photos[40], [(120, 160), (768, 1024), (6000, 8000)])
    drapes = in_three_sizes("drape", silhouettes[40], [(128, 128), (256, 256), (6928, 6928)])
    shop, mill = muslin.Library("shop"), muslin.Library("mill")
    verbs = [
        (["flatten"], photos, lambda p: muslin.flatten(p).save("x.png"), "flatten?format=png"),
        (["fill"], drapes, lambda p: write_picture("x.png", muslin.fill(p).picture), "fill?format=png"),
        (["measure"], drapes, muslin.measure, "measure"),
        (["search", "shop"], photos, shop.search, "search?library=shop"),
        (["search", "mill"], {"256x256": drapes["256x256"]}, mill.search, "search?library=mill"),
    ]
    row("Verb", "Input", "Command, cold (s)", "Peak (MB)", "Python, warm (ms)", "HTTP, warm (ms)")
    with served("shop", "mill") as url:
        for verb, inputs, call, route in verbs:
            for size, path in inputs.items():
                repeats = 7 if len(size) < 9 else 1
                seconds, peak = cold(MUSLIN, *verb, path, repeats=min(repeats, 2))
                warm = (
                    median_ms(partial(f, path), repeats) for f in (call, partial(post, f"{url}api/{route}"))
                )
                row(" ".join(verb), size, f"{seconds:.2f}", f"{peak:.0f}", *(f"{ms:.0f}" for ms in warm))


def batches(photos, silhouettes, largest):
    row("Verb", "Inputs", "Cores", "Seconds", "Peak (MB)")
    for verb, inputs in (("flatten", photos), ("fill", silhouettes)):
        for count, cores in ((1, 2), (largest // 10, 2), (largest, 2), (largest, 1)):
            folder = Path(f"{verb}-{count}-{cores}")
            folder.mkdir()
            for number, path in enumerate(islice(cycle(inputs), count)):
                shutil.copy(path, folder / f"{number}.jpg")
            chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
            seconds, peak = cold("taskset", "-c", chosen, MUSLIN, verb, folder, "-o", folder / "out")
            row(verb, str(count), str(cores), f"{seconds:.1f}", f"{peak:.0f}")


def other_verbs(data):
    muslin.simulate(15)  # Its loops are compiled once after installing, which is not timed.
    row("Command, cold", "Seconds", "Peak (MB)")
    for name, *arguments in (
        ("--help",),
        ("demo",),
        ("index", "shop", "--garments", data / "tryoff/test/cloth"),
        ("index", "mill", "--fabrics", data / "cusick/silhouettes", "--mm-per-pixel", 1.396),
        ("simulate", "--bending-length", 15, "-o", "drapes"),
        ("render", "drapes"),
        ("virtual-rig", "drapes", "-o", "trial"),
        ("calibrate", "trial/calibration", "--board", "9x6", "--square", 25, "-o", "rig.json"),
        ("scan", "trial/drapes", "--rig", "rig.json"),
        ("evaluate", data / "cusick", "--mm-per-pixel", 1.396),
    ):
        seconds, peak = cold(MUSLIN, name, *arguments, repeats=3 if name == "--help" else 1)
        row(
            " ".join([name, *map(str, arguments[:1])]).replace(f"{data}/", ""),
            f"{seconds:.2f}",
            f"{peak:.0f}",
        )
    row(
        'python -c "import torch"',
        *map(format, cold(sys.executable, "-c", "import torch", repeats=3), (".2f", ".0f")),
    )


@torch.no_grad()
def peers(photos, silhouettes, street_photos):
    photo, silhouette, street = cycle(photos), cycle(silhouettes), cycle(street_photos)
    row("Warm, file to file", "Muslin (ms)", "Peer in eager PyTorch (ms)", "Ratio")
    for name, ours, peer, shape in (
        (
            "flatten at 512x1024, pix2pixHD",
            lambda: muslin.flatten(next(photo), size=(512, 1024)).save("x.png"),
            CoarseToFine(),
            (1024, 512),
        ),
        (
            "the same from a street photo",
            lambda: muslin.flatten(next(street), size=(512, 1024)).save("x.png"),
            CoarseToFine(),
            (1024, 512),
        ),
        (
            "fill at 256x256, pix2pix",
            lambda: write_picture("x.png", muslin.fill(next(silhouette)).picture),
            UNet(norm="batch"),
            (256, 256),
        ),
    ):
        theirs = partial(peer.build(3, 3).eval(), torch.zeros(1, 3, *shape))
        # They take turns, so that a slow spell of the machine meets both.
        rounds = [(median_ms(ours, 20), median_ms(theirs, 2)) for _ in range(5)]
        own_ms, peer_ms = map(statistics.median, zip(*rounds, strict=True))
        row(name, f"{own_ms:.1f}", f"{peer_ms:.0f}", f"{peer_ms / own_ms:.1f}")


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    inputs = sorted(data.glob("tryoff/test/image/*")), sorted(data.glob("cusick/silhouettes/*/*"))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        peers(*inputs, sorted(data.glob("parsing/photo/*1.jpg")))
        other_verbs(data)
        doors(*inputs)
        batches(*inputs, int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
