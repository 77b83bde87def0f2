"""The first paper's Table I: its method, its baseline, and on request each of its three changes alone.

    python benchmarks/table_one.py DATA -o RUNS             trains and scores; the same command carries on
    python benchmarks/table_one.py DATA -o RUNS --one-step  times a step of both recipes at full size

DATA holds train/ and test/ pairs.
"""

import argparse
import json
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, median, stdev

import numpy as np
import torch

import muslin
from muslin.batch import run_batch
from muslin.files import write_bytes
from muslin.pairs import find_pairs
from muslin.pictures import read_rgb, resize
from muslin.quality.scores import psnr, ssim, wrapped_psnr
from muslin.training.batches import batches
from muslin.training.learner import Learner
from muslin.training.overrides import override
from muslin.training.papers import PIX2PIXHD, TILED_CLOTHES
from muslin.training.processes import join_processes

SCORED_SIZE = (192, 256)
# The paper's sides divided by each key, with networks to suit.
SCALES = {
    1: {},
    4: {"size": (128, 256), "generator.downsamplings": 3},
    8: {"size": (64, 128), "generator.width": 16, "generator.downsamplings": 2, "discriminator.width": 32},
}


def variants(vgg):
    perceptual = {"losses.perceptual.network": vgg}
    if "vgg16" in vgg:
        perceptual["losses.perceptual.layers"] = ["relu5_3"]  # Its last, as relu5_4 is VGG19's.
    return {
        "pix2pixhd": PIX2PIXHD,
        "+ one discriminator": override(PIX2PIXHD, {"discriminator.scales": 1}),
        "+ weighted features": override(PIX2PIXHD, {"losses.feature_matching.layers": [3, 1.5, 1.5, 1]}),
        "+ perceptual loss": override(PIX2PIXHD, perceptual),
        "tiled-clothes": override(TILED_CLOTHES, perceptual),
    }


def small(pixels):
    return resize(pixels, SCORED_SIZE)


def read_small(path):
    return small(read_rgb(path, enough=SCORED_SIZE[1]))


def scored(make, pairs):
    """Mean scores of `make(photo's path)` against the targets."""
    cases = [(small(make(pair.source)), read_small(pair.target)) for pair in pairs]
    return {score.__name__: fmean(score(*case) for case in cases) for score in (psnr, ssim, wrapped_psnr)}


def train_and_score(data, job):
    recipe, folder = job
    record = folder / "scores.json"
    if not record.exists():
        run = muslin.train(recipe, data, folder)
        scores = scored(
            lambda path: muslin.translate(read_small(path), run.model), find_pairs(data, "test").pairs
        )
        write_bytes(record, json.dumps({**scores, "seconds": run.seconds}).encode())
    return json.loads(record.read_text())


def print_row(name, runs):
    def cell(key, digits):
        values = [run[key] for run in runs if key in run]
        spread = f" ± {stdev(values):.{digits}f}" if len(values) > 1 else ""
        return f"{fmean(values):.{digits}f}{spread}" if values else ""

    cells = (cell("psnr", 2), cell("ssim", 3), cell("wrapped_psnr", 2), cell("seconds", 0))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def table(options):
    length = {"steps": options.steps, "validate_every": options.steps, "keep": "latest"}
    length["average"] = options.average
    jobs = {
        (name, seed): (
            override(recipe, {**SCALES[options.scale], **length, "seed": seed}),
            options.output / f"{name.strip('+ ').replace(' ', '-')}-{options.steps}-{seed}",
        )
        for seed in range(options.seeds)
        for name, recipe in variants(options.vgg).items()
        if options.ablations or not name.startswith("+")
    }
    runs = {}
    outcomes = run_batch(partial(train_and_score, options.data), list(jobs.values()), options.workers)
    for (name, _), outcome in zip(jobs, outcomes, strict=True):
        if outcome.error:
            raise SystemExit(outcome.error)
        runs.setdefault(name, []).append(outcome.result)

    print("| Method | PSNR | SSIM | PSNR wrapped in 8 bits | Training, s |\n|---|---|---|---|---|")
    for name, results in runs.items():
        print_row(name, results)
    mean = np.mean([read_small(pair.target) for pair in find_pairs(options.data).pairs[:300]], 0).astype(
        np.uint8
    )
    for name, make in {
        "Blank page": lambda path: np.full_like(mean, 255),
        "Mean garment": lambda path: mean,
        "The photo itself": read_small,
    }.items():
        print_row(name, [scored(make, find_pairs(options.data, "test").pairs)])


def one_step(options):
    for name in ("pix2pixhd", "tiled-clothes"):
        recipe = replace(variants(options.vgg)[name], steps=4)
        learner = Learner(recipe, recipe.build(options.data), join_processes().device)
        steps, waits, began = [], [], time.perf_counter()
        for step, batch in enumerate(batches(learner.task, 0, range(recipe.steps), 1)):
            waits.append(time.perf_counter() - began)
            learner.step(batch, step, recipe.steps)
            steps.append(time.perf_counter() - began)
            began = time.perf_counter()
        print(
            f"{name}: {median(steps[1:]):.2f} s a step on {torch.get_num_threads()} threads, "
            f"{sum(waits[1:]) / sum(steps[1:]):.1%} of it waiting for data"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("muslin-out/table-one"))
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--average", type=float, default=0.995, help="the decay of the weights' moving average"
    )
    parser.add_argument("--ablations", action="store_true", help="also each of the three changes alone")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--vgg", default="vgg19", help="vgg19, vgg16, a hub name or a file")
    parser.add_argument("--scale", type=int, choices=SCALES, default=8, help="1 is the paper's own 512x1024")
    parser.add_argument("--one-step", action="store_true")
    arguments = parser.parse_args()
    (one_step if arguments.one_step else table)(arguments)
