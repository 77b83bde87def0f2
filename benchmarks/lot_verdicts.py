"""How often a report's verdict is wrong, on real repeats of one fabric and on pairs of fabrics.

python benchmarks/lot_verdicts.py DATA/cusick/silhouettes
"""

import argparse
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np

import muslin
from muslin.drape.layout import place_of
from muslin.drape.report.statistics import Mean, compare

DRAWS = 300


def fabrics_of(folder):
    """The readings of each specimen, for the fabrics that have twelve specimens."""
    readings = defaultdict(lambda: defaultdict(list))
    for path in sorted(folder.glob("*/*.jpg")):
        place = place_of(path)
        coefficient = muslin.measure(path, muslin.Tester(mm_per_pixel=1.396)).drape_coefficient
        readings[place.fabric][place.specimen].append(coefficient)
    return [np.array(list(specimens.values())) for specimens in readings.values() if len(specimens) == 12]


def verdicts(pairs, specimens, tolerance):
    """The shares of each verdict, and of "fail" by two simpler rules, for random lots of that size."""
    rng, counts = np.random.default_rng(0), Counter()
    for first, second in pairs * DRAWS:
        order = rng.permutation(12)
        lots = first[order[:specimens]], second[order[-specimens:]]
        found = compare(*(Mean.of(lot.mean(axis=1)) for lot in lots), tolerance)
        by_reading = compare(*(Mean.of(lot.ravel()) for lot in lots), tolerance)
        counts.update({found.verdict: 1, "means": abs(found.difference) > tolerance})
        counts["readings"] += by_reading.verdict == "fail"
    return {name: count / (len(pairs) * DRAWS) for name, count in counts.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("silhouettes", type=Path)
    fabrics = fabrics_of(parser.parse_args().silhouettes)
    print(
        f"{len(fabrics)} fabrics; SD of specimens:",
        np.round([one.mean(axis=1).std(ddof=1) for one in fabrics], 3),
    )
    print("| Lots | Tolerance | Specimens | Pass | Too few | Fail | Fail, by the means | Fail, by readings |")
    print("|---|---|---|---|---|---|---|---|")
    for tolerance in (0.03, 0.05):
        apart = [(a, b) for a, b in combinations(fabrics, 2) if abs(a.mean() - b.mean()) > tolerance]
        for name, pairs in (("One fabric", [(one, one) for one in fabrics]), ("Further apart", apart)):
            for specimens in (2, 3, 6):
                shares = verdicts(pairs, specimens, tolerance)
                cells = (
                    f"{shares.get(key, 0):.1%}"
                    for key in ("pass", "too few readings", "fail", "means", "readings")
                )
                print(f"| {name} | {tolerance} | {specimens} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
