"""How well bending lengths are found: by `fit` on simulated fabrics, and against instruments on real ones.

python benchmarks/bending_length.py DATA [--cache muslin-out/drape-models]
"""

import argparse
from pathlib import Path

import numpy as np

import muslin
from muslin.drape.outline.silhouette import find_silhouette
from muslin.drape.simulate import Fabric, bending_length_mm
from muslin.drape.stiffness import bending_length_mm as from_coefficient
from muslin.drape.tester import CUSICK
from muslin.tables import read_table
from muslin.training.drape.drapes import CAPTURES, rings_of, unseen_drapes
from muslin.training.drape.statistics import silhouette_of

KAWABATA_UNM = 98.1
# Kawabata's weft for these is ten times their warp, where FAST finds the two alike: a slipped decimal point.
SLIPPED = ("F6", "F7")


def simulated(cache):
    drapes = unseen_drapes(cache)
    hems = [silhouette_of(drape) for drape in drapes]
    true = np.array([drape.fabric.bending_lengths_mm[:2] for drape in drapes[::CAPTURES]])
    groups = [hems[start : start + CAPTURES] for start in range(0, len(hems), CAPTURES)]
    print("| Method | Mean error | Worst | Within 8% | Within 1.645 standard errors |\n|---|---|---|---|---|")

    def row(name, found, errors=None):
        misses = np.abs(found / true - 1)
        held = "" if errors is None else f"{np.mean(np.abs(np.log(found / true)) < 1.645 * errors):.0%}"
        print(
            f"| {name} | {misses.mean():.1%} | {misses.max():.0%} | {np.mean(misses < 0.08):.0%} | {held} |"
        )

    coefficients = [np.mean([muslin.measure(hem).drape_coefficient for hem in group]) for group in groups]
    row(
        "One length, from six drape coefficients",
        np.array([[from_coefficient(min(c, 0.97), CUSICK)[0]] for c in coefficients]),
    )
    for count in (1, 3, CAPTURES):
        fits = [muslin.fit(group[:count], warp_angle=0) for group in groups]
        lengths = np.array([one.fabric.bending_lengths_mm[:2] for one in fits])
        row(f"`fit`, {count} captures", lengths, np.array([one.errors for one in fits]))
    meshes = [muslin.simulate(Fabric(26, 12), seed=seed) for seed in range(CAPTURES)]
    print("A 26/12 mm fabric:", np.round(muslin.fit(meshes, warp_angle=0).fabric.bending_lengths_mm[:2], 1))


def real_repeats(data):
    """Odd against even specimens of the real fabrics that have twelve. Their warps are not known."""
    tester, gaps, against_law = muslin.Tester(mm_per_pixel=1.396), [], []
    for folder in sorted((data / "cusick" / "silhouettes").iterdir()):
        hems = [find_silhouette(path, tester) for path in sorted(folder.glob("specimen-*-1.jpg"))]
        if len(hems) == 12:
            first, second = (muslin.fit(half) for half in (hems[::2], hems[1::2]))
            lengths = np.array([one.fabric.bending_lengths_mm[:2] for one in (first, second)])
            gaps += list(np.abs(lengths[0] / lengths[1] - 1))
            law = from_coefficient(first.as_line()["drape_coefficient"], CUSICK)[0]
            against_law.append(np.sqrt(lengths[0].prod()) / law)
    print(f"\nOn {len(against_law)} real fabrics, two fits of six specimens differ by {np.mean(gaps):.1%}.")
    print(f"The fits are {min(against_law):.2f} to {max(against_law):.2f} times the coefficient's length.")


def effective_curvature(curvatures, areas):
    """Friction is a moment of one size, so it stiffens a sheet as if it were bent this much everywhere."""
    return np.sum(areas * curvatures**2) / np.sum(areas * curvatures)


def drape_curvature(length_mm):
    """Per mm, from the turn of the normal over a simulated skirt."""
    rings = rings_of(muslin.simulate(Fabric(length_mm)))
    outwards, around = np.gradient(rings, axis=0), (np.roll(rings, -1, 1) - np.roll(rings, 1, 1)) / 2
    normals = np.cross(outwards, around)
    areas = np.linalg.norm(normals, axis=2)
    normals /= areas[..., None]
    turns = np.gradient(normals, axis=0), (np.roll(normals, -1, 1) - np.roll(normals, 1, 1)) / 2
    rates = [
        np.linalg.norm(t, axis=2) / np.linalg.norm(step, axis=2)
        for t, step in zip(turns, (outwards, around), strict=True)
    ]
    return effective_curvature(np.hypot(*rates), areas)


def cantilever_curvature(length_mm):
    """Per mm, in a strip twice its bending length long, which is where it droops to about 41.5 degrees."""
    along = np.linspace(0, 2, 201)
    angle = np.zeros_like(along)
    for _ in range(200):
        curvature = np.cumsum(((2 - along) * np.cos(angle))[::-1])[::-1] * along[1]
        angle += 0.3 * (np.cumsum(curvature) * along[1] - angle)
    return effective_curvature(curvature, 1) / length_mm


def instruments(data):
    table = read_table(data / "tables" / "petrak-2021.csv")
    print(
        "\n| Fabric | Muslin | 90% interval | FAST | Kawabata | Predicted from friction |\n"
        + "|---" * 6
        + "|"
    )
    rows = []
    for row in table.rows:
        value = {name: table.number(row, name) for name in table.columns[1:]}
        value["kes_b_weft"] /= 10 if table.text(row, "fabric") in SLIPPED else 1
        fast, kawabata = (
            bending_length_mm(np.sqrt(value[warp] * value[warp.replace("warp", "weft")]) * unit, value["gsm"])
            for warp, unit in (("fast_b_warp_unm", 1), ("kes_b_warp", KAWABATA_UNM))
        )
        estimate, low, high = from_coefficient(value["dc"], CUSICK)
        # Kawabata's rigidity has no friction in it. What a cantilever reads beyond that is friction.
        friction = (fast**3 - kawabata**3) * cantilever_curvature(fast)
        predicted = np.cbrt(kawabata**3 + friction / drape_curvature(estimate))
        rows.append((estimate, low, high, fast, kawabata, predicted))
        print(
            f"| {table.text(row, 'fabric')} | "
            + "{:.1f} | {:.1f} to {:.1f} | {:.1f} | {:.1f} | {:.1f} |".format(*rows[-1])
        )
    estimate, low, high, *others = np.array(rows).T
    for name, lengths in zip(("FAST", "Kawabata", "From friction"), others, strict=True):
        ratios, held = lengths / estimate, np.sum((low <= lengths) & (lengths <= high))
        print(
            f"{name}: {ratios.mean():.2f} times Muslin's ({ratios.min():.2f} to {ratios.max():.2f}), "
            f"{held} of 9 held"
        )
    logs = np.log(others[:2] / estimate)
    rest = [np.delete(logs, fabric, axis=1) for fabric in range(len(rows))]
    held = sum(
        np.sum(np.abs(logs[:, i] - one.mean()) < 1.645 * one.std(ddof=1)) for i, one in enumerate(rest)
    )
    print(
        f"Shift {logs.mean():.3f}, scatter {logs.std(ddof=1):.3f}. "
        f"Each fabric left out in turn: {held} of 18 held"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("muslin-out/drape-models"))
    arguments = parser.parse_args()
    simulated(arguments.cache)
    real_repeats(arguments.data)
    instruments(arguments.data)


if __name__ == "__main__":
    main()
