"""Time each verb through the command line, Python and HTTP, beside its peer, in one run. Linux only.

    python benchmarks/speed.py DATA [SECTION...] [--batch N]

The sections are peers, commands, interfaces, large and batches. Garments are searched with the default
descriptor, which is downloaded on first use.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import requests
from clock import ONE_CORE, clock

import muslin
from muslin.pictures import read_rgb, resize, write_picture

# A child inherits its parent's peak memory, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""
MUSLIN = str(Path(sys.executable).with_name("muslin"))
CUSICK_SCALE = ("--mm-per-pixel", 1.396)
GARMENTS_INDEXED = 20


def cold(*command, repeats=1):
    """The best time in seconds, and the peak megabytes of its largest process."""
    runs = []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *map(str, command)], capture_output=True)
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        wall_s, processor_s, peak_mb = map(float, done.stdout.split())
        runs.append((processor_s if ONE_CORE else wall_s, peak_mb))
    return min(runs)


def median_ms(work, repeats, timer=clock):
    """After one call to warm up."""
    return 1000 * statistics.median(timeit.repeat(work, timer=timer, number=1, repeat=repeats + 1)[1:])


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


@contextmanager
def served(*libraries):
    """The server's address, and a clock that counts its time as well as the client's."""
    command = [MUSLIN, "serve", *libraries, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        server_clock = (~server.pid << 3) | 2  # What clock_getcpuclockid gives, which Python lacks.
        try:
            url = re.search(r"http://\S+?/", server.stderr.readline())[0]
            yield url, (lambda: clock() + time.clock_gettime(server_clock)) if ONE_CORE else clock
        finally:
            server.terminate()


def post(url, path):
    files = {"picture": path.read_bytes()} if path else None
    requests.post(url, files=files, timeout=300).raise_for_status()


def saved_at(path, size):
    name = Path(f"{path.stem}-{size[0]}.jpg")
    write_picture(name, resize(read_rgb(path), size))
    return name


def copies(paths, count, name):
    folder = Path(name)
    folder.mkdir(exist_ok=True)
    for number, path in enumerate(islice(cycle(paths), count)):
        shutil.copy(path, folder / f"{number}.jpg")
    return folder


def studio_photos(data):
    return sorted(data.glob("tryoff/test/image/*"))


def silhouettes(data):
    return sorted(data.glob("cusick/silhouettes/*/*"))


def index_commands(data):
    catalogue = copies(sorted(data.glob("tryoff/test/cloth/*")), GARMENTS_INDEXED, "catalogue")
    return {
        f"`index`, {GARMENTS_INDEXED} garments": ("index", "shop", "--garments", catalogue),
        "`index`, 425 drapes": ("index", "mill", "--fabrics", data / "cusick/silhouettes", *CUSICK_SCALE),
    }


def interfaces(data, large=False):
    for command in index_commands(data).values():
        cold(MUSLIN, *command)
    photo, drape = studio_photos(data)[40], silhouettes(data)[40]
    shop, mill = muslin.Library("shop"), muslin.Library("mill")

    # Each verb as the command's words, a Python function of the picture, and an HTTP route.
    flatten = "flatten", lambda path: muslin.flatten(path).save("x.png"), "flatten?format=png"
    outfit = "flatten --garment all", muslin.flatten_outfit, "flatten?garment=all"
    fill = "fill", lambda path: write_picture("x.png", muslin.fill(path).picture), "fill?format=png"
    mesh = "fill --mesh", lambda path: muslin.write_mesh("x.ply", muslin.fill(path).mesh), "fill?format=ply"
    measure = "measure", muslin.measure, "measure"
    by_photo = "search shop", shop.search, "search?library=shop"
    by_words = "search shop --text red", lambda _: shop.search(text="red"), "search?library=shop&text=red"
    by_product = "search shop --like 1", lambda _: shop.search(like="1"), "search?library=shop&like=1"
    by_drape = "search mill", mill.search, "search?library=mill"
    if large:
        cases = {
            "6000x8000": (saved_at(photo, (6000, 8000)), 1, (flatten, by_photo)),
            "6928x6928": (saved_at(drape, (6928, 6928)), 1, (fill, measure)),
        }
    else:
        cases = {
            "768x1024": (photo, 1, (flatten, outfit, by_photo)),
            "none": (None, 3, (by_words, by_product)),
            "256x256": (drape, 9, (fill, mesh, measure, by_drape)),
        }
    row("Verb", "Picture", "Command, cold (s)", "Its peak (MB)", "Python, warm (ms)", "HTTP, warm (ms)")
    with served("shop", "mill") as (url, http_clock):
        for size, (path, repeats, verbs) in cases.items():
            for words, call, route in verbs:
                seconds, peak = cold(MUSLIN, *words.split(), *filter(None, [path]))
                python_ms = median_ms(partial(call, path), repeats)
                http_ms = median_ms(partial(post, f"{url}api/{route}", path), repeats, http_clock)
                row(f"`{words}`", size, f"{seconds:.2f}", f"{peak:.0f}", f"{python_ms:.0f}", f"{http_ms:.0f}")


def batches(data, largest):
    row("Verb", "Inputs", "Seconds", "Largest process (MB)")
    for verb, inputs in (("flatten", studio_photos(data)), ("fill", silhouettes(data))):
        for count in (largest // 10, largest):
            folder = copies(inputs, count, f"{verb}-{count}")
            seconds, peak = cold(MUSLIN, verb, folder, "-o", folder / "out")
            row(f"`{verb}`", str(count), f"{seconds:.1f}", f"{peak:.0f}")


def commands(data):
    muslin.simulate(15)  # Its loops are compiled once after installing, which is not timed.
    fabric = data / "cusick/silhouettes/fabric-01"
    named = {
        "`--help`": ("--help",),
        "`demo`": ("demo",),
        **index_commands(data),
        "`list`, 425 drapes": ("list", "mill"),
        "`cover-disk`": ("cover-disk",),
        "`report`, 48 captures": ("report", fabric, *CUSICK_SCALE),
        "`fit`, 48 captures": ("fit", fabric, *CUSICK_SCALE),
        "`simulate`, one drape": ("simulate", "--bending-length", 15, "-o", "drapes"),
        "`render`, one mesh": ("render", "drapes"),
        "`virtual-rig`, one drape": ("virtual-rig", "drapes", "-o", "trial"),
        "`calibrate`, four cameras": (
            "calibrate",
            "trial/calibration",
            "--board=9x6",
            "--square=25",
            "-o",
            "rig.json",
        ),
        "`scan`, one drape": ("scan", "trial/drapes", "--rig", "rig.json"),
        "`evaluate`, 12 drapes": ("evaluate", data / "cusick", "--limit", 12, *CUSICK_SCALE),
    }
    row("Command, cold", "Seconds", "Peak (MB)")
    seconds, peak = cold(sys.executable, "-c", "import torch")
    row('`python -c "import torch"`, for scale', f"{seconds:.2f}", f"{peak:.0f}")
    for name, arguments in named.items():
        seconds, peak = cold(MUSLIN, *arguments)
        row(name, f"{seconds:.2f}", f"{peak:.0f}")


def peers(data, rounds=3):
    import torch

    from muslin.training.networks.generators import CoarseToFine, UNet

    def flatten(photos):
        return lambda: muslin.flatten(next(photos), size=(512, 1024)).save("x.png")

    studio, drapes = cycle(studio_photos(data)), cycle(silhouettes(data))
    street = cycle(sorted(data.glob("parsing/photo/*1.jpg")))
    flattening = {
        "`flatten` at 512x1024 from a studio photo, beside pix2pixHD": flatten(studio),
        "The same from a street photo": flatten(street),
    }
    filling = {
        "`fill` at 256x256, beside pix2pix": lambda: write_picture("x.png", muslin.fill(next(drapes)).picture)
    }
    row(
        "Warm, from file to file", "Muslin (ms)", "The peer's generator alone, in eager PyTorch (ms)", "Ratio"
    )
    for peer, shape, ours in (
        (CoarseToFine(), (1024, 512), flattening),
        (UNet(norm="batch"), (256, 256), filling),
    ):
        theirs = partial(peer.build(3, 3).eval().requires_grad_(False), torch.zeros(1, 3, *shape))
        theirs()
        # They take turns, so that a slow spell of the machine meets both.
        turns = [
            [
                1000 * timeit.timeit(theirs, timer=clock, number=1),
                *(median_ms(work, 9) for work in ours.values()),
            ]
            for _ in range(rounds)
        ]
        peer_ms, *own = map(statistics.median, zip(*turns, strict=True))
        for name, own_ms in zip(ours, own, strict=True):
            row(name, f"{own_ms:.1f}", f"{peer_ms:.0f}", f"{peer_ms / own_ms:.1f}")


def main(data, sections, batch):
    runs = {
        "peers": peers,
        "commands": commands,
        "interfaces": interfaces,
        "large": partial(interfaces, large=True),
        "batches": partial(batches, largest=batch),
    }
    data = data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for section in sections or runs:
            runs[section](data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--batch", type=int, default=1000, help="inputs in the larger batch")
    main(**vars(parser.parse_args()))
