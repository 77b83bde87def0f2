"""How often a drape finds its own fabric: odd specimens against even ones, then the reverse.

python benchmarks/fabric_search.py SILHOUETTES --mm-per-pixel 1.396

SILHOUETTES holds FABRIC/specimen-NUMBER-CAPTURE.jpg, of a 300 mm specimen on a 180 mm disk.
"""

import argparse
from pathlib import Path

import numpy as np

import muslin
from muslin.drape.describe import describe, hem_statistics, surface_statistics
from muslin.drape.indicators import indicators
from muslin.drape.match import LIKE_DISTANCE, FabricModel, FabricRanker
from muslin.drape.outline.silhouette import find_silhouette
from muslin.pictures import read_grey

CLASSIC = (
    "drape_coefficient",
    "nodes",
    "node_amplitude_mm",
    "node_amplitude_unevenness",
    "node_angle_unevenness",
    "fold_depth_index",
    "drape_distance_ratio",
)


def nearest_capture(vectors, fabric):
    def scores(queries):
        distances = np.linalg.norm(vectors - queries.mean(axis=0), axis=1)
        return [-distances[fabric == number].min() for number in range(fabric.max() + 1)]

    return scores


def adapted(vectors, fabric):
    """Muslin's ranking for any vector, with each value in units of its scatter within fabrics."""
    means = np.array([vectors[fabric == number].mean(axis=0) for number in range(fabric.max() + 1)])
    unit = (vectors - means[fabric]).std(axis=0) + 1e-9
    model = FabricModel(vectors / unit, fabric)
    return lambda queries: model.log_likelihoods(queries / unit)


def as_shipped(vectors, fabric):
    return FabricRanker(vectors, fabric.tolist()).scores


def ranks(vectors, method, fabric, specimen, asked=None):
    """The true fabric's rank for each capture, and for each specimen's captures together.

    `asked` holds the queries' vectors, where they differ from the library's.
    """
    asked = vectors if asked is None else asked
    single, together = [], []
    for parity in (0, 1):
        stored = specimen % 2 == parity
        scores = method(vectors[stored], fabric[stored])
        for own, number in sorted(set(zip(fabric[~stored], specimen[~stored], strict=True))):
            captures = asked[(fabric == own) & (specimen == number)]
            for found, queries in [(together, captures), *((single, row[None]) for row in captures)]:
                values = np.array(scores(queries))
                found.append(np.sum(values >= values[own]))
    return np.array(single), np.array(together)


def best_scores(vectors, fabric, specimen, size, one_specimen):
    """The best score of captures whose fabric is in a random library of that size, and of those left out."""
    rng, count, held, left_out = np.random.default_rng(size), fabric.max() + 1, [], []
    for absent, parity, _ in np.ndindex(count, 2, 3):
        chosen = rng.choice(np.delete(np.arange(count), absent), size, replace=False)
        stored = np.isin(fabric, chosen) & (specimen % 2 == parity) & ((specimen <= 2) | (not one_specimen))
        scores = as_shipped(vectors[stored], fabric[stored])
        for own in rng.choice(chosen, 4):
            held.append(scores(rng.choice(vectors[(fabric == own) & (specimen % 2 != parity)])).max())
            left_out.append(scores(rng.choice(vectors[fabric == absent])).max())
    return np.array(held), np.array(left_out)


def print_calibration(vectors, fabric, specimen):
    print("\n| Library | Score under 0.5: its fabric is there | Its fabric is left out |\n|---|---|---|")
    all_held = []
    for size, one_specimen in ((1, True), (1, False), (4, True), (4, False), (fabric.max(), False)):
        held, left_out = best_scores(vectors, fabric, specimen, size, one_specimen)
        all_held += list(held)
        stored = "one specimen" if one_specimen else "half the specimens"
        print(
            f"| {size} fabrics, {stored} each | {np.mean(held < 0.5):.0%} | {np.mean(left_out < 0.5):.0%} |"
        )
    tenth = np.quantile(all_held, 0.1)
    print(f"Nine in ten lie within a distance of {LIKE_DISTANCE * np.sqrt(1 / tenth - 1):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("silhouettes", type=Path)
    parser.add_argument("--mm-per-pixel", type=float, required=True)
    arguments = parser.parse_args()
    paths = sorted(arguments.silhouettes.glob("*/specimen-*"))
    fabric = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    specimen = np.array([int(path.stem.split("-")[1]) for path in paths])
    tester = muslin.Tester(mm_per_pixel=arguments.mm_per_pixel)
    shadows = [find_silhouette(path, tester) for path in paths]
    classic = np.array(
        [[getattr(found, name) or 0 for name in CLASSIC] for found in map(indicators, shadows)]
    )
    hem = np.array([hem_statistics(shadow) for shadow in shadows])
    shading = np.array([surface_statistics(shadow) for shadow in shadows])
    shipped = np.array([describe(shadow) for shadow in shadows])
    hard = np.array([describe(read_grey(path) > 127, tester) for path in paths])
    methods = {
        "Drape coefficient, nearest capture": (classic[:, :1], nearest_capture),
        "Drape coefficient": (classic[:, :1], adapted),
        "Classic indicators": (classic, adapted),
        "Statistics of the filled surface": (shading, adapted),
        "Statistics of the silhouette": (hem, adapted),
        "Both together": (np.hstack([hem, shading]), adapted),
        "`muslin search`": (shipped, as_shipped),
        "`muslin search` with thresholded queries": (shipped, as_shipped, hard),
        "`muslin search` with no scale given": (np.array([describe(path) for path in paths]), as_shipped),
    }
    print("| Search by | Top-1, one capture | Top-3 | Mean reciprocal rank | Top-1, a specimen's captures |")
    print("|---|---|---|---|---|")
    for name, (vectors, method, *asked) in methods.items():
        single, together = ranks(vectors, method, fabric, specimen, *asked)
        figures = (single == 1, single <= 3, 1 / single, together == 1)
        print(f"| {name} | " + " | ".join(f"{np.mean(values):.3f}" for values in figures) + " |")
    print(f"{len(single)} captures, {len(together)} specimens, {fabric.max() + 1} fabrics")
    print_calibration(shipped, fabric, specimen)


if __name__ == "__main__":
    main()
