"""Flatten's scores on the test pairs beside its baselines, and on white garments apart.

Usage: python benchmarks/flatten_quality.py DATA [MODEL]
"""

import sys
from pathlib import Path

import numpy as np

import muslin
from muslin.pairs import find_pairs
from muslin.pictures import read_rgb


def is_white(flat):
    """Whether the middle of a catalogue picture is about as light as its page."""
    height, width = flat.shape[:2]
    return (
        np.median(flat[height // 3 : 2 * height // 3, width // 3 : 2 * width // 3], axis=(0, 1)).min() > 225
    )


if __name__ == "__main__":
    pairs = Path(sys.argv[1]) / "tryoff"
    result = muslin.evaluate(pairs, *sys.argv[2:], learned=["dists"])
    for method, row in result.scores.items():
        print(f"{method:16} DISTS {100 * row['dists']:.1f}  SSIM {row['ssim']:.3f}  PSNR {row['psnr']:.1f}")
    white = {pair.name for pair in find_pairs(pairs, "test").pairs if is_white(read_rgb(pair.target))}
    for name, wanted in (("white on white", True), ("the rest", False)):
        scores = [case.scores["model"]["dists"] for case in result.cases if (case.name in white) == wanted]
        print(f"{name:16} DISTS x 100 {100 * np.mean(scores):.1f}, of {len(scores)}")
    print(f"{sum(case.refusal is not None for case in result.cases)} of {len(result.cases)} refused")
