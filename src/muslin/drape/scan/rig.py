"""A calibrated rig, and its file."""

import json
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from muslin.drape.camera import Lens
from muslin.errors import MuslinError
from muslin.files import write_bytes

FORMAT = "muslin-rig"
FORMAT_VERSION = 2
"""Version 2 allows eight distortion terms. A rig that needs only five is written as version 1."""
_MAX_BYTES = 1_000_000


@dataclass(frozen=True, eq=False)
class Camera:
    pose: np.ndarray
    """The 4x4 matrix from the camera's frame to the rig's, in millimetres."""
    lenses: tuple[Lens, ...]
    error_px: float = 0.0
    """RMS distance in the pictures between the corners and where the rig expects them."""
    error_mm: float = 0.0
    """The same in space: with the measured depth where there is one, else across the line of sight."""
    shots: int = 0


@dataclass(frozen=True, eq=False)
class Rig:
    """Cameras by name. The rig's frame is that of the first."""

    cameras: dict[str, Camera]
    depth_unit_mm: float | None = None
    notes: tuple[str, ...] = ()
    """What calibration passed over. The file does not keep these."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rig file, as JSON."""
        cameras = {
            name: {
                "camera_to_rig_mm": camera.pose.round(9).tolist(),
                "lenses": [asdict(lens) for lens in camera.lenses],
                "error_px": round(camera.error_px, 4),
                "error_mm": round(camera.error_mm, 4),
                "shots": camera.shots,
            }
            for name, camera in self.cameras.items()
        }
        terms = [len(lens.distortion) for camera in self.cameras.values() for lens in camera.lenses]
        head = {
            "format": FORMAT,
            "format_version": 2 if 8 in terms else 1,
            "depth_unit_mm": self.depth_unit_mm,
        }
        text = json.dumps({**head, "cameras": cameras}, indent=2, ensure_ascii=False)
        # One row of a matrix to a line.
        text = re.sub(r"\[\n([-+\d\s.,e]+)\]", lambda row: f"[{' '.join(row[1].split())}]", text)
        write_bytes(Path(path), f"{text}\n".encode())

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Rig:
        try:
            with Path(path).open("rb") as file:
                stored = json.loads(file.read(_MAX_BYTES))
            if stored["format"] != FORMAT:
                raise ValueError
            if stored["format_version"] > FORMAT_VERSION:
                raise MuslinError(
                    f"the rig file is of format {stored['format_version']}, and this Muslin reads up to "
                    f"{FORMAT_VERSION}. Upgrade Muslin."
                )
            cameras = {name: _camera(fields) for name, fields in stored["cameras"].items()}
            unit_mm = stored["depth_unit_mm"]
            if not cameras or not (unit_mm is None or 0 < unit_mm < np.inf):
                raise ValueError
            return Rig(cameras, unit_mm)
        except OSError as error:
            raise MuslinError(f"the rig file cannot be opened ({error.strerror}). Check the path.") from None
        except ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError:
            raise MuslinError("this is not a sound rig file. Calibrate again to write one.") from None


def _camera(fields: dict[str, Any]) -> Camera:
    pose = np.array(fields["camera_to_rig_mm"], float).reshape(4, 4)
    turn = pose[:3, :3]
    if not (np.abs(pose) < 1e9).all() or not np.allclose(turn @ turn.T, np.eye(3), atol=1e-4):
        raise ValueError
    if np.linalg.det(turn) < 0 or (pose[3] != (0, 0, 0, 1)).any():
        raise ValueError
    lenses = tuple(map(_lens, fields["lenses"]))
    return Camera(pose, lenses, float(fields["error_px"]), float(fields["error_mm"]), int(fields["shots"]))


def _lens(fields: dict[str, Any]) -> Lens:
    fx, fy, cx, cy = (float(fields[name]) for name in ("fx", "fy", "cx", "cy"))
    distortion = tuple(map(float, fields["distortion"]))
    lens = Lens(int(fields["width"]), int(fields["height"]), fx, fy, cx, cy, distortion)
    if len(distortion) not in (5, 8) or not np.isfinite(lens.numbers).all() or min(*lens.size, fx, fy) <= 0:
        raise ValueError
    return lens
