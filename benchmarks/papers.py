"""Train both papers' recipes at full size for a given time, and score them. The same command carries on.

    python benchmarks/papers.py PAIRS --minutes 60

PAIRS holds train/ and test/ pairs of worn and flat garments. The drapes are simulated first, as many as the
second paper scanned, on the CPU; that and the scoring come on top of the minutes.
"""

import argparse
import logging
import time
from pathlib import Path

import muslin
from muslin.drape.dataset import Design


def main(pairs, output, minutes, drapes, limit, changes):
    logging.basicConfig(format="%(message)s")
    logging.getLogger("muslin").setLevel(logging.INFO)
    muslin.make_dataset(output / "drapes", Design(drapes=drapes, split="paper"))
    runs = {"drape-filling": output / "drapes", "tiled-clothes": pairs, "pix2pixhd": pairs}
    overrides = dict(change.split("=", 1) for change in changes)
    rows = [
        "| Recipe | Steps | Seconds a step | PSNR | SSIM | Cosine | Mean target's cosine |",
        "|---" * 7 + "|",
    ]
    for done, (name, data) in enumerate(runs.items()):
        # A run that ends early leaves its time to the others.
        share, began = minutes / (len(runs) - done), time.monotonic()
        run = muslin.train(name, data, output / name, minutes=share, overrides=overrides)
        minutes = max(0, minutes - (time.monotonic() - began) / 60)
        scores = muslin.evaluate(data, run.model, output=output / f"{name}.html", limit=limit).scores
        model, mean = scores["model"], scores["mean target"]
        rows.append(
            f"| `{name}` | {run.step} of {run.steps} | {run.seconds / run.step:.3f} | {model['psnr']:.2f} "
            f"| {model['ssim']:.3f} | {model['cosine']:.3f} | {mean['cosine']:.3f} |"
        )
    print(*rows, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/papers"))
    parser.add_argument("--minutes", type=float, default=60, help="of training, for the three runs together")
    parser.add_argument("--drapes", type=int, default=100, help="of each of 51 fabrics")
    parser.add_argument("--limit", type=int, default=200, help="pairs to score")
    parser.add_argument("--set", dest="changes", action="append", default=[], metavar="FIELD=VALUE")
    main(**vars(parser.parse_args()))
