"""A laboratory fine-tunes fill on its own meshes, of fabrics unlike any that the shipped model has seen.

Its stand-in scans are simulated spacer knits: stiff in bending, and far softer in shear and stretch.

Usage: python benchmarks/fill_finetune.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from fill_quality import report, simulated_cases

import muslin
from muslin.drape.dataset import Design, make_dataset
from muslin.drape.mesh import write_mesh
from muslin.drape.simulate import Fabric, simulate
from muslin.drape.tester import CUSICK

FABRICS, DRAPES = 20, 4

if __name__ == "__main__":
    folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
    for number, length in enumerate(np.linspace(16, 30, FABRICS)):
        shear = rng.uniform(1.5, 4)
        fabric = Fabric(length, length * rng.uniform(0.8, 1), None, 350, shear, 3 * shear)
        for drape in range(DRAPES):
            write_mesh(
                folder / f"scans/knit-{number:02}/{drape}.glb", simulate(fabric, seed=DRAPES * number + drape)
            )
    make_dataset(folder / "pairs", Design(CUSICK), [folder / "scans"])
    tuned = muslin.train("fill", folder / "pairs", folder / "run", overrides={"start": "fill"})
    print(f"fine-tuned in {tuned.seconds:.0f} s")
    report(simulated_cases(folder / "pairs"), {"fine-tuned": str(tuned.model)})
