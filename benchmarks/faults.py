"""Kill real commands at random moments, interrupt them, fill their disk and lock their output.

After each fault, every file in view must open. The same command must then end as an unbroken run does.
Usage: python benchmarks/faults.py [KILLS_OF_EACH_COMMAND [VERB...]]
"""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

import muslin
from muslin.demo import drawn_silhouette
from muslin.demo.figure import dressed_figure
from muslin.model import Model
from muslin.pictures import read_native, resize, write_picture
from muslin.tables import read_table

TINY = "size=32x32 generator.width=4 generator.depth=3 discriminator.width=4 validate_every=10"
COMMANDS = {
    "train": f"train pix2pix pairs -o out --steps 60 {' '.join(f'--set {field}' for field in TINY.split())}",
    "index": "index out --garments photos",
    "export": "index out --garments export.csv photos --prune --descriptor built-in",
    "list": "list shop -o out/shop.npz",
    "report": "report lots -o out --mm-per-pixel 0.5",
    "fit": "fit lots/a lots/b -o out --mm-per-pixel 0.5",
    "simulate": "simulate --count 12 -o out",
    "flatten": "flatten photos -o out --mask --size 192x256",
}
KILLS_IN_A_ROW = 5


def prepare(folder):
    figure = resize(dressed_figure(), (384, 512))
    for number in range(30):
        photo = np.roll(figure, number, axis=1)
        write_picture(folder / f"photos/{number:02}.jpg", photo)
        write_picture(folder / f"pairs/trainA/{number}.png", resize(photo, (32, 32)))
        write_picture(folder / f"pairs/trainB/{number}.png", 255 - resize(photo, (32, 32)))
        write_picture(
            folder / f"lots/{'ab'[number % 2]}/s{number}-face.png",
            np.roll(drawn_silhouette(), number, axis=0),
        )
    rows = (f"p{n // 3},{f'Top {n}' * (n % 3 == 0)},https://shop.example/{n:02}.jpg\n" for n in range(15))
    (folder / "export.csv").write_text("Handle,Title,Image Src\n" + "".join(rows))
    with muslin.Library(folder / "shop") as shop:
        shop.index(garments=folder / "photos", descriptor="built-in")


def start(folder, command, largest_file=None):
    def limit():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if largest_file is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    return subprocess.Popen(
        [sys.executable, "-m", "muslin", *command.split()],
        cwd=folder,
        env={**os.environ, "XDG_CACHE_HOME": str(folder / "cache")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=limit,
    )


def ended(process, *codes):
    said = process.communicate(timeout=300)[1]
    assert "Traceback" not in said and process.returncode in codes, f"exit {process.returncode}: {said}"
    return said


def stored(out):
    """What the folder holds, by name. It raises if any file in view does not open."""
    openers = {
        ".png": read_native,
        ".ply": muslin.read_mesh,
        ".onnx": Model,
        ".npz": lambda path: dict(np.load(path)),
        ".csv": read_table,
        ".html": lambda path: path.read_text().rindex("</html>"),
        ".pt": lambda path: torch.load(path, weights_only=True),
    }
    files = [path for path in out.rglob("[!.]*") if path.suffix in openers]
    for path in files:
        openers[path.suffix](path)
    # Checkpoints, their log and its curves also hold how long each step took.
    found = {p.name: p.read_bytes() for p in files if p.suffix != ".pt" and p.stem not in ("curves", "log")}
    try:
        with muslin.Library(out) as library:
            found |= {entry.path: library.preview(entry.id) for entry in library.entries()}
    except muslin.UsageError as error:
        assert "there is no library here" in str(error)
    return found


def products(out):
    """Each picture's product and columns, if the folder is a library."""
    with muslin.Library(out) as library:
        return (
            {entry.path: (entry.name, entry.details) for entry in library.entries()} if library.exists else {}
        )


def campaign(folder, command, kills, rng):
    out = folder / "out"

    def finish():
        ended(start(folder, command), 0)
        assert (stored(out), products(out)) == (whole, named), "it did not end as the unbroken run did"
        assert not [*out.rglob(".*.partial")], "it left a scrap behind"
        shutil.rmtree(out)

    began = time.monotonic()
    ended(start(folder, command), 0)
    seconds, whole = time.monotonic() - began, stored(out)
    named = products(out)
    assert whole
    shutil.rmtree(out)

    met = 0
    while met < kills:
        before, process = stored(out), start(folder, command)
        with suppress(subprocess.TimeoutExpired):
            process.wait(rng.uniform(0.1, 0.95) * seconds)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        ended(process, 0, -signal.SIGKILL)
        met += process.returncode != 0
        assert before.items() <= stored(out).items() <= whole.items(), "a stored result was lost or is wrong"
        if process.returncode == 0 or met % KILLS_IN_A_ROW == 0 or met == kills:
            finish()

    process = start(folder, command)
    while not any(out.glob("[!.]*")) and process.poll() is None:
        time.sleep(0.01)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGINT)
    # One that is already shutting down dies of the signal, which a shell also reports as 130.
    ended(process, 0, 130, -signal.SIGINT)
    assert stored(out).items() <= whole.items()
    finish()

    # No file may grow past this, which is how a full disk looks to a program.
    assert "error" in ended(start(folder, command, largest_file=9000), 1)
    assert stored(out).items() <= whole.items()
    finish()

    out.mkdir(mode=0o555)
    if not os.access(out, os.W_OK):
        assert "error" in ended(start(folder, command), 1, 2)
    out.chmod(0o755)
    finish()


def main(kills=25, *verbs):
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        prepare(Path(name))
        for verb in verbs or COMMANDS:
            campaign(Path(name), COMMANDS[verb], int(kills), rng)
            print(f"{verb}: killed {kills} times while running, and nothing was lost", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
