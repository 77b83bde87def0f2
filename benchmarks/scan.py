"""Scans through the virtual rig against the truth, and their time beside Open3D's Poisson reconstruction.

Usage: python benchmarks/scan.py [--data DATA] [--open3d PYTHON] [--every N]

PYTHON is an interpreter that has open3d. It gets the fused and cleaned cloud, and neither its reading nor its
normal estimation is timed. Muslin's time runs from the depth files to the mesh.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import muslin
from muslin.drape.mesh import Mesh, read_mesh
from muslin.drape.scan import VirtualRig
from muslin.drape.scan.trial import as_shown, set_up, surface_error_mm, try_drape
from muslin.drape.tester import Tester

POISSON = """
import json, sys, time
import numpy as np, open3d

points = np.load(sys.argv[1]).astype(float)
cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(60))
normals = np.asarray(cloud.normals)
normals *= np.sign((normals * (points - (0, 0, -150))).sum(axis=1))[:, None]
start = time.perf_counter()
mesh, _ = open3d.geometry.TriangleMesh.create_from_point_cloud_poisson(cloud)
seconds = time.perf_counter() - start
far = open3d.geometry.PointCloud(mesh.vertices).compute_point_cloud_distance(cloud)
mesh.remove_vertices_by_mask(np.asarray(far) > 2)
np.savez(sys.argv[2], vertices=np.asarray(mesh.vertices), faces=np.asarray(mesh.triangles))
print(json.dumps(seconds))
"""


def drapes(data: Path | None, every: int) -> Iterator[tuple[str, Mesh, Tester]]:
    for tester in (Tester(300, 180), Tester(240, 120)):
        for seed, bending_mm in list(enumerate(np.geomspace(9, 34, 16), 100))[::every]:
            group = f"{'limp' if bending_mm < 18 else 'stiff'} {tester.specimen_mm:g}/{tester.disk_mm:g}"
            yield group, muslin.simulate(float(bending_mm), tester, seed=seed), tester
    for path in sorted(data.glob("cusick/meshes/*/*.obj"))[::every] if data else ():
        yield "cusick", read_mesh(path), Tester(300, 180)


def faults(made: Mesh, truth: Mesh, tester: Tester) -> tuple[float, float, bool]:
    a, b = muslin.measure(made, tester), muslin.measure(truth, tester)
    return surface_error_mm(made, truth), abs(a.drape_coefficient - b.drape_coefficient), a.nodes == b.nodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--open3d", metavar="PYTHON")
    parser.add_argument("--every", type=int, default=1, help="take every Nth drape")
    options = parser.parse_args()
    virtual, results, times = VirtualRig(seed=7), {}, []
    with tempfile.TemporaryDirectory() as scratch:
        rig, shot = set_up(virtual, Path(scratch)), Path(scratch, "shot")
        for seed, (group, truth, tester) in enumerate(drapes(options.data, options.every)):
            try:
                scanned = try_drape(truth, virtual, rig, shot, seed).scan
            except muslin.MuslinError as error:
                print(f"{group}, drape {seed}: REFUSED: {error}", flush=True)
                continue
            if options.open3d and group not in results:
                start = time.perf_counter()
                muslin.scan(shot, rig)
                seconds = time.perf_counter() - start
                files = [Path(scratch, "cloud.npy"), Path(scratch, "poisson.npz")]
                np.save(files[0], scanned.cloud)
                printed = subprocess.check_output([options.open3d, "-c", POISSON, *files])
                times.append((seconds, json.loads(printed.splitlines()[-1]), len(scanned.cloud)))
                poisson = Mesh(**np.load(files[1]))
                error_mm = surface_error_mm(as_shown(poisson, virtual), truth)
                print(f"{group}: Poisson, trimmed 2 mm from the points, is {error_mm:.2f} mm off", flush=True)
            error_mm, coefficient, same = row = faults(as_shown(scanned.mesh, virtual), truth, tester)
            results.setdefault(group, []).append(row)
            if error_mm >= 1 or coefficient > 0.01 or not same:
                print(
                    f"{group}, drape {seed}: missed: {error_mm:.2f} mm, {coefficient:.4f}, same nodes {same}"
                )

    print("drapes           count  error mm: mean  worst   coefficient: mean   worst  same nodes")
    for group, rows in results.items():
        error_mm, coefficient, same = np.array(rows).T
        print(
            f"{group:16} {len(rows):5} {error_mm.mean():15.2f} {error_mm.max():6.2f} "
            f"{coefficient.mean():19.4f} {coefficient.max():7.4f} {same.sum():11.0f}"
        )
    if times:
        ours, theirs, points = np.mean(times, axis=0)
        print(f"{points:.0f} points: Muslin {ours:.2f} s, Poisson {theirs:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
