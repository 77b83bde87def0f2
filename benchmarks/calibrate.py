"""Calibration on real cameras, beside the transforms that their owners published.

Usage: python benchmarks/calibrate.py DATA
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import muslin
from muslin.tables import read_table


def corners_mm(shot: Path) -> dict[str, np.ndarray]:
    """Each camera's view of the board's corners, lifted by the depth at their pixels. No Muslin geometry."""
    table, found = read_table(shot / "intrinsics.csv"), {}
    for row in table.rows:
        name = table.text(row, "camera")
        fx, fy, cx, cy = (table.number(row, key) for key in ("fx", "fy", "cx", "cy"))
        grey = cv2.imread(str(shot / f"{name}-color.jpg"), cv2.IMREAD_GRAYSCALE)
        rough = cv2.findChessboardCorners(grey, (9, 6))[1]
        x, y = (
            cv2.cornerSubPix(grey, rough, (len(grey) // 160,) * 2, (-1, -1), (3, 40, 1e-3)).reshape(-1, 2).T
        )
        depth = cv2.imread(str(shot / f"{name}-depth.png"), cv2.IMREAD_UNCHANGED)
        z = depth[np.rint(y).astype(int), np.rint(x).astype(int)].astype(float)
        found[name] = np.column_stack([(x - cx) / fx * z, (y - cy) / fy * z, z, np.ones(len(z))])
    return found


def gap_mm(to_first: np.ndarray, corners: np.ndarray, first: np.ndarray) -> float:
    return float(np.sqrt((((corners @ to_first.T) - first) ** 2).sum(axis=1).mean()))


def rig_gaps(data: Path) -> list[tuple[str, str, float, float]]:
    """(calibration shot, camera, Muslin's gap, the owners' gap), measured on the other shot."""
    rows = []
    for used, other in (("shot-1", "shot-2"), ("shot-2", "shot-1")):
        rig, seen = muslin.calibrate(data / "rig" / used, (9, 6), 50), corners_mm(data / "rig" / other)
        for name in list(seen)[1:]:
            theirs = np.loadtxt(data / "rig" / used / f"{name}-to-left-top.txt")
            gaps = [gap_mm(pose, seen[name], seen["left-top"]) for pose in (rig.cameras[name].pose, theirs)]
            rows.append((used, name, *gaps))
    return rows


if __name__ == "__main__":
    data = Path(sys.argv[1])
    for name, camera in muslin.calibrate(data / "chessboard", (9, 6), 25).cameras.items():
        print(f"chessboard {name}: fx {camera.lenses[0].fx:.2f}, error {camera.error_px:.3f} px")
    for used, name, ours, theirs in rig_gaps(data):
        print(f"rig, from {used}, {name}: {ours:.2f} mm RMS; the owners' transform {theirs:.2f}")
