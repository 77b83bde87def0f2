"""The drape coefficient from photos: pinhole renders of unseen fabrics, and real phone photos.

python benchmarks/drape_photos.py DATA [--cache muslin-out/drape-models] [--only camera|renders|real|shading]
"""

import argparse
import io
import pickle
import sys
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from PIL import ExifTags, Image

import muslin
from muslin.drape import polygon
from muslin.drape.annotate import annotate
from muslin.drape.baselines import straight_skirt
from muslin.drape.outline.perspective import RAYS, Camera, true_outline_mm
from muslin.drape.outline.silhouette import Silhouette, find_silhouette
from muslin.drape.outline.trace import trace
from muslin.drape.tester import CUSICK, drape_coefficient
from muslin.pictures import read_grey, write_picture
from muslin.pictures.sheet import contact_sheet
from muslin.tables import read_table
from muslin.training.drape.drapes import CAPTURES, unseen_drapes
from muslin.training.drape.scene import View, bare_disk, photograph, seen

SIZE = (1024, 768)
TARGET = 0.015
PLAIN = ("black_bluish", "dark_gray", "light_blue", "light_pink", "maroon", "red")


def phone(distance_mm, tilt_deg, azimuth_deg=0, at_mm=(0, 0), size=SIZE):
    """A view zoomed so that the flat specimen spans about 70% of the height, and its 35 mm focal length."""
    px_per_mm = np.hypot(*size) / np.hypot(36, 24)
    equivalent_mm = round(0.7 * size[1] * distance_mm / CUSICK.specimen_mm / px_per_mm)
    return View.aimed(
        size, equivalent_mm * px_per_mm, distance_mm, tilt_deg, azimuth_deg, at_mm
    ), equivalent_mm


def any_phone(rng):
    return phone(rng.uniform(500, 1200), rng.uniform(0, 20), rng.uniform(0, 360), rng.uniform(-25, 25, 2))


def jpeg(pixels, equivalent_mm=None):
    exif, file = Image.Exif(), io.BytesIO()
    if equivalent_mm:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = equivalent_mm
    Image.fromarray(pixels).save(file, "JPEG", quality=92, exif=exif)
    return file.getvalue()


def shadow(mesh, view):
    return np.rint(255 - 255 * seen(mesh, view, np.array([0, 0, 1.0]))[0]).astype(np.uint8)


def row(name, errors, doubtful=None):
    """NaN is a refusal."""
    errors = np.abs(errors)
    doubtful = np.zeros(len(errors), bool) if doubtful is None else np.array(doubtful)
    silent = np.sum((errors > TARGET) & ~doubtful)
    print(
        f"| {name} | {np.nanmean(errors):.4f} | {np.nanmax(errors):.3f} "
        f"| {np.sum(errors <= TARGET)} of {len(errors)} "
        f"| {np.isnan(errors).sum()} | {doubtful.sum()} | {silent} |"
    )


def heading(first):
    print(
        f"\n| {first} | Mean error | Worst | Within 0.015 | Refused | Called doubtful | Off, and not said |"
    )
    print("|---" * 7 + "|")


def by_fill_heights(camera, outline):
    """The peer: move each point of the outline along its ray to the depth that `fill` gives the hem."""
    on_plane = camera.to_plane_mm(outline)
    hem = on_plane
    for _ in range(4):
        drop_mm = muslin.fill(Silhouette.from_outline(hem)).drop_mm[:, -1]
        ray = np.rint(np.arctan2(hem[:, 1], hem[:, 0]) / (2 * np.pi) * RAYS).astype(int) % RAYS
        hem = on_plane + (on_plane - camera.place_mm[:2]) * drop_mm[ray, None] / camera.place_mm[2]
    return hem


def camera_alone(name, meshes):
    """With the camera and the outline exact, so that only the hem's depth is unknown."""
    methods = {
        "Perspective left in": Camera.to_plane_mm,
        "The hem at `fill`'s depth, four rounds": by_fill_heights,
        "Muslin": lambda camera, outline: true_outline_mm(camera, outline, CUSICK),
    }
    rng, errors = np.random.default_rng(1), []
    for mesh in meshes:
        view, true = any_phone(rng)[0], muslin.measure(mesh).drape_coefficient
        view = replace(view, lens=view.lens.resized((512, 384)))
        camera, outline = Camera(view.lens, view.pose), trace(shadow(mesh, view))[0].outline
        errors.append(
            [drape_coefficient(polygon.area(one(camera, outline)), CUSICK) - true for one in methods.values()]
        )
    heading(name)
    for method, own in zip(methods, np.transpose(errors), strict=True):
        row(method, own)


def scene(mesh, seed):
    """One camera's photos of the bare disk, of the drape, and of the drape under the cover disk."""
    rng = np.random.default_rng([19, seed])
    (view, equivalent_mm), warp_deg = any_phone(rng), rng.uniform(0, 180)

    def photo(subject, **options):
        pixels, _ = photograph(subject, CUSICK, view, rng, hard_shadow=True, least_contrast=0.15, **options)
        return jpeg(pixels, equivalent_mm)

    disk = photo(bare_disk(CUSICK, 3), bare=True)
    return disk, photo(mesh), photo(mesh, cover="printed", warp_deg=warp_deg), warp_deg


def scenes(drapes, cache, first_seed):
    path = cache / f"scenes-{first_seed}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps([scene(drape.mesh, first_seed + n) for n, drape in enumerate(drapes)]))
    return pickle.loads(path.read_bytes())


def edges_alone():
    """The peer: while this holds, photos are traced with no segmenter."""
    return patch("muslin.drape.outline.trace.segment", side_effect=muslin.MuslinError("no segmenter"))


def renders(drapes, cache, first_seed):
    found, tiles, turns = defaultdict(list), [], []
    for drape, (disk, plain, covered, warp_deg) in zip(
        drapes, scenes(drapes, cache, first_seed), strict=True
    ):
        true = muslin.measure(drape.mesh).drape_coefficient
        for name, photo, reference, tracer in (
            ("The cover disk, by edges alone", covered, None, edges_alone),
            ("The cover disk", covered, None, nullcontext),
            ("The bare disk", plain, disk, nullcontext),
        ):
            try:
                with tracer():
                    result = muslin.measure(photo, muslin.make_tester(disk_picture=reference))
            except muslin.MuslinError as error:
                found[name].append((np.nan, False))
                print(f"{name}: {error}", file=sys.stderr)
                continue
            found[name].append(((result.drape_coefficient or np.nan) - true, result.doubtful))
            if tracer is nullcontext and abs(found[name][-1][0]) > TARGET:
                tiles.append(annotate(photo, result))
            if result.warp_angle_deg is not None:
                turns.append(abs((result.warp_angle_deg - warp_deg + 90) % 180 - 90))
    heading("Rendered photos, scale from")
    for name, results in found.items():
        row(name, *zip(*results, strict=True))
    print(f"The warp's angle is off by {np.mean(turns):.2f} degrees, and at worst {max(turns):.2f}.")
    if tiles:
        rows = [tiles[start : start + 6] for start in range(0, len(tiles), 6)]
        write_picture(cache / "misses.png", contact_sheet(rows, (320, 350)))


def real_photos(data):
    table = read_table(data / "drape-photos" / "readings.csv")
    for line in table.rows:
        tester = muslin.Tester(
            *(table.number(line, name) for name in ("specimen_mm", "disk_mm", "mm_per_pixel"))
        )
        yield (
            data / "drape-photos" / table.text(line, "file"),
            tester,
            table.number(line, "drape_coefficient"),
        )


def real(data):
    heading("Real photos")
    for name, tracer in (("By edges alone", edges_alone), ("Muslin", nullcontext)):
        results = []
        for path, tester, true in real_photos(data):
            try:
                with tracer():
                    result = muslin.measure(path, tester)
                results.append((result.drape_coefficient - true, "outline is doubtful" in result.note))
            except muslin.MuslinError:
                results.append((np.nan, False))
        row(name, *zip(*results, strict=True))


def shading(data):
    """The correlation over the skirt between a plain cloth's brightness and each fill's."""
    print("\n| Photo | `fill` | Straight skirt | Darker with radius |\n|---|---|---|---|")
    rows = {}
    for path, tester, _ in real_photos(data):
        if path.stem[:-2] in PLAIN:
            silhouette = find_silhouette(path, tester)
            y, x = np.indices(silhouette.size[::-1])
            radius = np.hypot(x - silhouette.centre[0], y - silhouette.centre[1]) * tester.mm_per_pixel
            skirt = (cv2.erode(silhouette.coverage(), np.ones((9, 9))) > 0.99) & (
                radius > tester.disk_radius_mm
            )
            photo = cv2.medianBlur(read_grey(path), 7)[skirt]
            fills = (muslin.fill(silhouette).picture, straight_skirt(silhouette).picture, -radius)
            rows[path.stem] = [np.corrcoef(photo, one[skirt])[0, 1] for one in fills]
    for name, values in {**rows, "Mean": np.mean([*rows.values()], axis=0)}.items():
        print(f"| {name} | " + " | ".join(f"{value:.2f}" for value in values) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("muslin-out/drape-models"))
    parser.add_argument("--only", choices=("camera", "renders", "real", "shading"))
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    if arguments.only in (None, "camera"):
        camera_alone("Simulated drapes", [drape.mesh for drape in unseen_drapes(arguments.cache)[::3]])
        meshes = sorted((arguments.data / "cusick" / "meshes").rglob("*.obj"))
        camera_alone("Real drapes' meshes", map(muslin.read_mesh, meshes))
    if arguments.only in (None, "renders"):
        renders(unseen_drapes(arguments.cache)[::CAPTURES], arguments.cache, arguments.first_seed)
    if arguments.only in (None, "real"):
        real(arguments.data)
    if arguments.only in (None, "shading"):
        shading(arguments.data)


if __name__ == "__main__":
    main()
