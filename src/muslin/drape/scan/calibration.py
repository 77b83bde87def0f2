"""From a folder of pictures of a target to a rig."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from muslin.drape.camera import Lens, Size, length, lens_for, moved, project, rms
from muslin.drape.scan.bundle import Bundle, Sighting, adjust
from muslin.drape.scan.corners import Corners, find_corners
from muslin.drape.scan.depth import parse_depth_unit, read_depth
from muslin.drape.scan.folder import INTRINSICS, Shot, find_shots, given_lenses
from muslin.drape.scan.placement import face_to_camera, place
from muslin.drape.scan.rig import Camera, Rig
from muslin.drape.scan.target import Target
from muslin.drape.scan.zhang import estimate_lens
from muslin.errors import MuslinError, naming
from muslin.pictures import read_grey
from muslin.tables import fold

# As a share of the focal length, so that it holds for any picture size: 2 px at 640x480.
_MAX_ERROR = 0.004
_MAX_DEPTH_SCALE_ERROR = 0.05
_MIN_BASELINE_PER_DISTANCE = 0.015


@dataclass(frozen=True, eq=False)
class _Picture:
    camera: str
    shot: str
    size: Size
    faces: dict[int, Corners]
    given: list[Lens]
    depth: Path | None


def calibrate(
    folder: str | os.PathLike[str],
    board: tuple[int, int],
    square_mm: float,
    depth_unit: str | float | None = None,
    thickness_mm: float = 5.0,
) -> Rig:
    """Every camera's lens and pose, from shots of a flat board or of the T target.

    `board` counts inner corners, across and down. `thickness_mm` is that of the T's panels.
    """
    target, unit_mm, folder = (
        Target(*board, square_mm, thickness_mm),
        parse_depth_unit(depth_unit),
        Path(folder),
    )
    shots = find_shots(folder)
    pictures = [picture for shot in shots for picture in _look(shot, target)]
    names = _camera_names(shots, pictures, target)
    notes: list[str] = []

    lenses, estimated, sightings = {}, set(), []
    for name in names:
        own = [picture for picture in pictures if picture.camera == name and picture.faces]
        lenses[name] = list({lens.size: lens for picture in own for lens in picture.given}.values())
        with naming(f"camera {name}"):
            if not lenses[name]:
                estimated.add(name)
                lenses[name] = [_lens_by_zhang(own, target)]
            for picture in own:
                sightings += _sightings(picture, picture.given or lenses[name], target, unit_mm, notes)

    sightings, poses, targets = place(sightings, names, target)
    bundle = adjust(sightings, target, poses, targets, estimated)
    _check_errors(sightings, bundle)
    _check_apart(bundle.cameras, float(np.median([length(pose[:3, 3]) for pose in targets.values()])))
    cameras = {}
    for name in names:
        mine = [i for i, seen in enumerate(sightings) if seen.camera == name]
        cameras[name] = Camera(
            bundle.cameras[name],
            (bundle.lenses[name],) if name in estimated else tuple(lenses[name]),
            error_px=rms(np.concatenate([bundle.errors_px[i] for i in mine])),
            error_mm=rms(np.concatenate([bundle.errors_mm[i] for i in mine])),
            shots=len({sightings[i].shot for i in mine}),
        )
    return Rig(cameras, unit_mm, tuple(notes))


def _look(shot: Shot, target: Target) -> list[_Picture]:
    given, pictures = given_lenses(shot), []
    for camera, files in shot.files.items():
        if "color" in files:
            with naming(files["color"].relative_to(shot.top)):
                grey = read_grey(files["color"])
            size, lenses = (grey.shape[1], grey.shape[0]), given.get(fold(camera), [])
            pictures.append(
                _Picture(camera, shot.name, size, find_corners(grey, target), lenses, files.get("depth"))
            )
    return pictures


def _camera_names(shots: Sequence[Shot], pictures: Sequence[_Picture], target: Target) -> list[str]:
    """Every camera, in the order of intrinsics.csv and then by name. Each must have seen the target."""
    if not pictures:
        raise MuslinError(
            "the folder holds no pictures of a target. Name them CAMERA-color.png or CAMERA01.jpg."
        )
    seeing = {picture.camera for picture in pictures if picture.faces}
    sought = f"board of {target.columns}x{target.rows} inner corners"
    if not seeing:
        raise MuslinError(
            f"no picture shows a {sought}. Give `board` as the squares each way, less one. "
            "The T's markers need squares of 25 pixels or more."
        )
    names = sorted({camera for shot in shots for camera in shot.files})
    listed = list(dict.fromkeys(name for shot in shots for name in given_lenses(shot)))
    for name in listed:
        if name not in map(fold, names):
            raise MuslinError(
                f"camera {name} is in {INTRINSICS} but has no picture. Add one, or remove its row."
            )
    for name in names:
        if name not in seeing:
            raise MuslinError(
                f"camera {name} has no colour picture that shows the whole {sought}, so its pose cannot be "
                "determined. Add a shot in which it and a neighbour see the target."
            )
    order = {name: index for index, name in enumerate(listed)}
    return sorted(names, key=lambda name: order.get(fold(name), len(order)))


def _lens_by_zhang(pictures: Sequence[_Picture], target: Target) -> Lens:
    size = pictures[0].size
    if any(picture.size != size for picture in pictures):
        raise MuslinError(f"its pictures differ in size. Export them at one size, or give {INTRINSICS}.")
    views = [corners for picture in pictures for corners in picture.faces.values()]
    return estimate_lens([target.corners[index] for index, _ in views], [pixels for _, pixels in views], size)


def _sightings(
    picture: _Picture, lenses: Sequence[Lens], target: Target, unit_mm: float | None, notes: list[str]
) -> list[Sighting]:
    lens = lens_for(lenses, picture.size)
    if lens is None:
        raise MuslinError(
            f"{INTRINSICS} has no row for pictures of {picture.size[0]}x{picture.size[1]}, as in shot "
            f"{picture.shot}. Add one."
        )
    sightings = [
        Sighting(picture.camera, picture.shot, face, index, pixels, lens, np.full(len(index), np.nan))
        for face, (index, pixels) in picture.faces.items()
    ]
    if picture.depth is None:
        return sightings
    with naming(picture.depth.name):
        depth_mm = read_depth(picture.depth, unit_mm)
    depth_lens = lens_for(lenses, (depth_mm.shape[1], depth_mm.shape[0]))
    if depth_lens is None:
        raise MuslinError(
            f"its depth picture is {depth_mm.shape[1]}x{depth_mm.shape[0]}, another shape than its colour "
            f"picture. Align it to colour, or add a row of that size to {INTRINSICS}."
        )
    sightings = [_with_depth(seen, depth_mm, depth_lens, target) for seen in sightings]
    if not any(np.isfinite(seen.depth_mm).any() for seen in sightings):
        notes.append(f"camera {picture.camera}'s depth picture is empty on the target in shot {picture.shot}")
    return sightings


def _with_depth(seen: Sighting, depth_mm: np.ndarray, lens: Lens, target: Target) -> Sighting:
    # Real cameras read the squares and their corners millimetres apart, so no plane is fitted to both.
    column, row = np.rint(project(seen.lens.rays(seen.pixels), lens.numbers)).astype(int).T + 1
    read_mm = np.pad(depth_mm, 1)[row.clip(0, lens.height + 1), column.clip(0, lens.width + 1)]
    if np.count_nonzero(read_mm) < len(read_mm) / 3:
        return seen
    ratios = read_mm / moved(target.corners[seen.index], face_to_camera(seen, target))[:, 2]
    ratio = np.median(ratios[read_mm > 0])
    if abs(ratio - 1) > _MAX_DEPTH_SCALE_ERROR:
        raise MuslinError(
            f"in shot {seen.shot} its depth puts the target {ratio:.3g} times as far away as the squares do. "
            "Check `square` and `depth_unit`, and that the depth picture is this camera's."
        )
    return replace(seen, depth_mm=np.where(np.abs(ratios - ratio) < 0.02, read_mm, np.nan))


def _check_errors(sightings: Sequence[Sighting], bundle: Bundle) -> None:
    errors_px = [rms(errors) for errors in bundle.errors_px]
    worst, error_px = max(zip(sightings, errors_px, strict=True), key=lambda pair: pair[1] / pair[0].lens.fx)
    if not error_px <= _MAX_ERROR * worst.lens.fx:
        raise MuslinError(
            f"camera {worst.camera} is {error_px:.1f} px off the others in shot {worst.shot}: it or the "
            "target moved, or its files or intrinsics are another camera's. Remove that shot, or start again."
        )


def _check_apart(poses: dict[str, np.ndarray], distance_mm: float) -> None:
    for a, b in combinations(poses, 2):
        if length(poses[a][:3, 3] - poses[b][:3, 3]) < _MIN_BASELINE_PER_DISTANCE * distance_mm:
            raise MuslinError(
                f"cameras {a} and {b} come out in one place: their pictures are copies, or show different "
                "plain boards. Check the files, or use the marked T from `print_target`."
            )
