"""The simulator against the elastica, against itself on smaller cells, and against real silhouettes.

Usage: python benchmarks/simulation.py DATA DRAPES PLOT.png
DRAPES is a data set on the 300/180 tester, from muslin dataset.
"""

import sys
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import muslin
from muslin.drape.dataset import read_dataset
from muslin.drape.simulate import Fabric, cantilever, random_fabric, simulate
from muslin.drape.tester import Tester

ELASTICA = {1: 0.1246, 4: 0.4776, 8: 0.8843, 20: 1.864, 100: 5.888}
BANDS = np.array([0.2, 0.35, 0.5, 0.62, 0.74, 0.86, 1.0])


def strips() -> None:
    print("weight x length^3 / rigidity | drop / reach | elastica")
    for load, expected in ELASTICA.items():
        reach, drop = cantilever(Fabric(18.6), 18.6 * load ** (1 / 3))
        print(f"{load} | {drop / reach:.4f} | {expected}")


def convergence_and_speed(count: int = 20) -> None:
    rng = np.random.default_rng(100)
    for name in ("300/180", "240/120"):
        tester, changes, seconds = Tester.named(name), [], []
        for seed in range(count):
            fabric = random_fabric(rng, (seed + 0.5) / count)
            start = time.process_time()
            usual = simulate(fabric, tester, seed)
            seconds.append(time.process_time() - start)
            meshes = usual, simulate(fabric, tester, seed, fineness=2)
            changes.append(np.ptp([muslin.measure(mesh, tester).drape_coefficient for mesh in meshes]))
        print(
            f"{name}: halving the cells moves the coefficient by {np.mean(changes):.4f} on average and "
            f"{max(changes):.4f} at most; {np.mean(seconds):.2f} CPU s a drape, {max(seconds):.2f} at most"
        )


def measured(pictures: list[Path], tester: Tester) -> np.ndarray:
    results = [muslin.measure(picture, tester) for picture in pictures]
    return np.array([(m.drape_coefficient, m.nodes, m.fold_depth_index or 0) for m in results])


def beside_real(data: Path, drapes: Path, plot: Path) -> None:
    dataset = read_dataset(drapes)
    real = measured(sorted((data / "cusick/silhouettes").glob("*/*.jpg")), Tester(mm_per_pixel=1.396))
    made = measured([drapes / pair.picture("silhouettes") for pair in dataset.pairs], dataset.tester)
    print("coefficient | real, simulated: count | nodes | fold depth index")
    bands = [
        [rows[np.digitize(rows[:, 0], BANDS) == k] for k in range(1, len(BANDS))] for rows in (real, made)
    ]
    for low, high, a, b in zip(BANDS[:-1], BANDS[1:], *bands, strict=True):
        (_, nodes_a, depth_a), (_, nodes_b, depth_b) = a.mean(axis=0), b.mean(axis=0)
        print(
            f"{low}-{high} | {len(a)}, {len(b)} | {nodes_a:.1f}, {nodes_b:.1f} | {depth_a:.2f}, {depth_b:.2f}"
        )

    figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(made))
    for axis, column, label in zip(axes, (1, 2), ("nodes", "fold depth index"), strict=True):
        axis.scatter(
            made[:, 0], made[:, column] + jitter * (column == 1), 4, alpha=0.3, label="simulated drapes"
        )
        x, y = np.array([band.mean(axis=0)[[0, column]] for band in bands[0]]).T
        spread = [band[:, column].std() for band in bands[0]]
        axis.errorbar(x, y, spread, color="black", marker="o", capsize=3, label="real: mean and s.d. by band")
        axis.set(xlabel="drape coefficient", ylabel=label)
    axes[0].legend(frameon=False)
    figure.savefig(plot, dpi=100)


if __name__ == "__main__":
    strips()
    convergence_and_speed()
    beside_real(*map(Path, sys.argv[1:4]))
