"""DISTS on VITON-HD's test pairs: as shipped, cut out, and after fine-tuning on that many training pairs.

Usage: python benchmarks/flatten_studio.py DATA [PAIRS]
"""

import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import muslin
from muslin.garment.cut_out import cut_out_on_page
from muslin.garment.flatten import SIZE, Layout, choose, flatten_garment
from muslin.garment.segment import find_garments
from muslin.pairs import find_pairs
from muslin.pictures import read_rgb
from muslin.quality.learned import PerceptualMetrics
from muslin.quality.predictions import catalogue_view


def fine_tuned(pairs, count, folder):
    for pair in find_pairs(pairs, "train").pairs[:count]:
        for side, path in (("image", pair.source), ("cloth", pair.target)):
            (folder / "pairs" / side).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / "pairs" / side)
    return muslin.train("flatten", folder / "pairs", folder / "run", overrides={"credit": "viton-hd"}).model


def attempts(photo, models):
    """Each method's page. A refusal scores as a blank one."""
    try:
        garment = choose(find_garments(photo), None)
    except muslin.MuslinError:
        return dict.fromkeys(("cut-out", *models), np.full_like(photo, 255))
    made = {name: flatten_garment(garment, Layout(), model).picture for name, model in models.items()}
    return {"cut-out": cut_out_on_page(garment, SIZE), **made}


def main(data, count=0):
    pairs, judge, scores = Path(data) / "tryoff", PerceptualMetrics(["dists"]), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        models = {"shipped": None} | (
            {"fine-tuned": fine_tuned(pairs, int(count), Path(scratch))} if count else {}
        )
        for pair in find_pairs(pairs, "test").pairs:
            photo, flat = pair.read(read_rgb)
            made = {method: catalogue_view(page) for method, page in attempts(photo, models).items()}
            for method, score in judge.scores(made, catalogue_view(flat)).items():
                scores[method].append(100 * score["dists"])
    for method, values in scores.items():
        print(f"{method:12} DISTS x 100 {np.mean(values):.1f}, of {len(values)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
