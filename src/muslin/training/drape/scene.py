"""Photograph a drape with a pinhole camera: on a cluttered bench, with prints, lace and hard shadows.

The numbers here are the ranges that scenes are drawn from. Colours are RGB from 0 to 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from muslin.drape.camera import Lens, frame_along, moved, unit
from muslin.drape.mesh import Mesh, ring_mesh
from muslin.drape.outline.cover import cover_picture
from muslin.drape.raster import rasterise, smooth_normals
from muslin.drape.tester import Tester

_TEXTURE_PX = 256
_BENCH_MM = 1400
_SHADOW_PX = 224


@dataclass(frozen=True, eq=False)
class View:
    lens: Lens
    pose: np.ndarray
    """4x4, from the camera to the disk's frame, in mm."""

    @classmethod
    def aimed(
        cls,
        size: tuple[int, int],
        focal_px: float,
        distance_mm: float,
        tilt_deg: float = 0,
        azimuth_deg: float = 0,
        at_mm: tuple[float, float] = (0, 0),
    ) -> View:
        """From that distance and direction of the disk's centre, looking at a point of the disk's plane."""
        tilt, azimuth = np.radians([tilt_deg, azimuth_deg])
        towards = np.array([np.sin(tilt) * np.cos(azimuth), np.sin(tilt) * np.sin(azimuth), np.cos(tilt)])
        place = distance_mm * towards
        lens = Lens(*size, focal_px, focal_px, (size[0] - 1) / 2, (size[1] - 1) / 2)
        ahead = np.array([*at_mm, 0]) - place
        # The picture's right lies over the disk frame's x, as `Camera` takes it to.
        return cls(lens, frame_along(ahead, np.cross(ahead, (0, 1, 0)), place))

    def on_plane(self, z_mm: float | np.ndarray) -> np.ndarray:
        """Where each pixel's ray reaches that height: height x width x 2."""
        lens = self.lens
        x = ((np.arange(lens.width) - lens.cx) / lens.fx).astype(np.float32)
        y = ((np.arange(lens.height) - lens.cy) / lens.fy).astype(np.float32)[:, None]
        rays = [float(a) * x + (float(b) * y + float(c)) for a, b, c in self.pose[:3, :3]]
        along = (z_mm - float(self.pose[2, 3])) / rays[2]
        return np.dstack([along * rays[i] + float(self.pose[i, 3]) for i in (0, 1)])


def bare_disk(tester: Tester, thickness_mm: float) -> Mesh:
    angles = np.linspace(0, 2 * np.pi, 256, endpoint=False)
    rim = tester.disk_radius_mm * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return ring_mesh(np.array([rim, rim - (0, 0, 0.01), rim - (0, 0, thickness_mm + 0.02)]))


def photograph(
    mesh: Mesh,
    tester: Tester,
    view: View,
    rng: np.random.Generator,
    textures: Sequence[np.ndarray] = (),
    *,
    cover: str | None = None,
    warp_deg: float = 0.0,
    bare: bool = False,
    hard_shadow: bool = False,
    least_contrast: float = 0.04,
    shrunk: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """A photo (height x width x 3, uint8), and the shares of each pixel that mesh and shadow cover (x 2).

    `cover` lays a "plain" or a "printed" cover disk on top. `textures` are photos to cut cloth and benches
    from. The mean colours of cloth and bench differ by at least `least_contrast` in some channel.
    A `shrunk` photo stands for a far larger one, whose noise and JPEG blocks have been averaged away.
    """
    bench_mm = min(-rng.uniform(70, 260), float(mesh.vertices[:, 2].min()) - 5)
    lights = [_light(rng) for _ in range(1 if hard_shadow else rng.choice([1, 1, 2, 3]))]
    mask, height_mm, facing = seen(mesh, view, lights[0])
    on_cloth, on_bench = view.on_plane(height_mm), view.on_plane(bench_mm)

    ground = _ground(rng, textures)
    ground_colour = np.array(cv2.mean(ground)[:3])
    texture = _plain(rng, _colour(rng)) if bare else _cloth(rng, textures, ground_colour)
    while np.abs(cv2.mean(texture)[:3] - ground_colour).max() < least_contrast:
        texture = _plain(rng, _colour(rng))
    bench = _sampled(ground, on_bench, rng.uniform(300, 900), rng)
    _clutter(bench, view, bench_mm, tester, rng)
    radius = np.hypot(on_cloth[..., 0], on_cloth[..., 1]) + 1e-3
    # Cloth that hangs shows its print foreshortened.
    unrolled = on_cloth * (1 - 0.6 * height_mm / radius)[..., None]
    cloth = _sampled(texture, unrolled, rng.uniform(120, 480), rng)

    ambient = rng.uniform(0.35, 0.65) if hard_shadow else rng.uniform(0.3, 1)
    shadows = [
        _shadow(
            mesh, light, on_bench, bench_mm, 0 if hard_shadow or rng.random() < 0.5 else rng.uniform(2, 45)
        )
        for light in lights
    ]
    tint = rng.uniform(0.85, 1.15, 3).astype(np.float32)
    shadow = np.mean(shadows, axis=0)
    bench *= 1 - np.minimum((1 - ambient) * tint, 0.9) * shadow[..., None]
    relief = 0 if rng.random() < 0.12 else rng.uniform(0.2, 0.75)
    on_disk = _inside(radius, tester.disk_radius_mm, view)
    if not bare and rng.random() < 0.14:
        holes = _sampled(_blotches(rng, rng.uniform(0.6, 3)), unrolled, 256, rng) > rng.uniform(-0.6, 0.8)
        behind = _mixed(bench, _colour(rng), on_disk)
        cloth = _mixed(cloth, behind, holes * np.float32(rng.uniform(0.4, 0.95)))
    cloth *= (1 - relief * (1 - facing))[..., None]
    if not bare and relief:
        # Folds catch the bench's own light and a sheen, or show the cloth's other side.
        glow = _sampled(_blotches(rng, rng.uniform(6, 25)), on_cloth, 300, rng) * rng.uniform(
            0, 0.3
        ) + rng.uniform(-0.1, 0.15)
        glow = np.clip(glow * np.minimum(-height_mm / rng.uniform(3, 30), 1), -0.2, 0.45)
        cloth = _mixed(cloth, (ground_colour * rng.uniform(0.5, 1)).astype(np.float32), glow)
    if cover == "plain":
        cloth = _mixed(cloth, _colour(rng), on_disk)
    elif cover == "printed":
        cloth = _mixed(cloth, _printed_cover(tester, view, warp_deg)[..., None], on_disk)
    return _exposed(_mixed(bench, cloth, mask), rng, shrunk), np.dstack([mask, shadow * (1 - mask)])


def _light(rng: np.random.Generator) -> np.ndarray:
    return unit(np.array([*rng.normal(0, rng.uniform(0.15, 0.5), 2), 1]))


def seen(mesh: Mesh, view: View, light: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel: the share that the mesh covers, its height in mm, and its cosine to the light."""
    size = view.lens.size
    fine = view.lens.resized((2 * size[0], 2 * size[1]))
    x, y, depth = moved(mesh.vertices, np.linalg.inv(view.pose)).T
    pixels = np.column_stack([fine.fx * x / depth + fine.cx, fine.fy * y / depth + fine.cy])
    # From above the highest surface is the nearest, and the rasteriser gives the normal's last component.
    areas = mesh.face_areas() @ frame_along(light, np.array([1.0, 0, 0]), np.zeros(3))[:3, :3]
    normals = smooth_normals(mesh.faces, areas, len(pixels))
    top, facing = rasterise(
        np.column_stack([pixels, mesh.vertices[:, 2]]), normals, mesh.faces, areas, *fine.size
    )
    covered = np.isfinite(top)
    mask, height_mm, facing = (
        cv2.resize(values, size, interpolation=cv2.INTER_AREA)
        for values in (covered.astype(np.float32), np.where(covered, top, np.float32(0)), facing)
    )
    share = np.maximum(mask, 1e-3)
    return mask, height_mm / share, facing / share


def _shadow(
    mesh: Mesh, light: np.ndarray, on_bench: np.ndarray, bench_mm: float, blur_mm: float
) -> np.ndarray:
    """The shadow of the mesh and of the stand's post, for each pixel of the bench."""
    slant = light[:2] / light[2]
    centre = bench_mm * slant
    px_per_mm = _SHADOW_PX / (400 + 5 * blur_mm + 2 * np.abs(centre).max() * 0.5)
    cast = (mesh.vertices[:, :2] - np.outer(mesh.vertices[:, 2], slant)) * px_per_mm + _SHADOW_PX / 2
    angles = np.count_nonzero(mesh.faces[:, 0] == 0)
    page = np.zeros((_SHADOW_PX, _SHADOW_PX), np.uint8)
    for ring in cast[1:].reshape(-1, angles, 2)[::-3]:
        cv2.fillPoly(page, [np.rint(ring * 16).astype(np.int32)], 255, cv2.LINE_AA, 4)
    foot = np.rint(_SHADOW_PX / 2 - centre * px_per_mm).astype(int)
    cv2.line(page, (_SHADOW_PX // 2,) * 2, foot.tolist(), 255, round(20 * px_per_mm), cv2.LINE_AA)
    shadow: np.ndarray = page.astype(np.float32) / 255
    if blur_mm:
        shadow = cv2.GaussianBlur(shadow, (0, 0), blur_mm * px_per_mm)
    places = (on_bench - centre.astype(np.float32)) * np.float32(px_per_mm) + _SHADOW_PX / 2
    return cv2.remap(shadow, places, None, cv2.INTER_LINEAR)


def _inside(radius_mm: np.ndarray, limit_mm: float, view: View) -> np.ndarray:
    px_per_mm = view.lens.fx / float(np.linalg.norm(view.pose[:3, 3]))
    return np.clip((limit_mm - radius_mm) * px_per_mm + 0.5, 0, 1)


def _printed_cover(tester: Tester, view: View, warp_deg: float) -> np.ndarray:
    px_per_mm = 2 * view.lens.fx / float(np.linalg.norm(view.pose[:3, 3]))
    side = round(tester.disk_mm * px_per_mm)
    face = cv2.resize(np.asarray(cover_picture(tester)), (side, side), interpolation=cv2.INTER_AREA)
    printed = face.astype(np.float32) / 255 * 0.85 + 0.08
    cos, sin = np.cos(np.radians(warp_deg)), np.sin(np.radians(warp_deg))
    places = view.on_plane(0.0) @ np.array([[cos, sin], [sin, -cos]]) * side / tester.disk_mm + (side - 1) / 2
    return cv2.remap(printed, places.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _mixed(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    return under + (over - under) * share[..., None]


def _colour(rng: np.random.Generator) -> np.ndarray:
    grey = rng.choice([rng.uniform(0.02, 0.2), rng.uniform(0.1, 0.95), rng.uniform(0.6, 0.98)])
    return np.clip(grey + rng.normal(0, rng.choice([0.015, 0.06, 0.25]), 3), 0.01, 1).astype(np.float32)


def _blotches(rng: np.random.Generator, size_px: float) -> np.ndarray:
    cells = int(np.clip(_TEXTURE_PX / size_px / 2.5, 3, _TEXTURE_PX))
    noise = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(noise, (_TEXTURE_PX, _TEXTURE_PX), interpolation=cv2.INTER_CUBIC)


def _plain(rng: np.random.Generator, colour: np.ndarray) -> np.ndarray:
    grain = _blotches(rng, rng.uniform(0.4, 2)) * np.float32(rng.choice([0.005, 0.02, 0.08]))
    return cv2.merge([channel * (1 + grain) for channel in colour])


def _photo_patch(rng: np.random.Generator, textures: Sequence[np.ndarray], of_ground: bool) -> np.ndarray:
    """The middle of a garment's photo shows cloth, and its corners a floor or a bed."""
    photo = textures[int(rng.integers(len(textures)))]
    height, width = photo.shape[:2]
    side = int(min(height, width) * (0.2 if of_ground else rng.uniform(0.2, 0.45)))
    share = rng.integers(2, size=2) if of_ground else rng.uniform(0.35, 0.65, 2)
    top, left = (share * (height - side, width - side)).astype(int)
    return (
        cv2.resize(photo[top : top + side, left : left + side], (_TEXTURE_PX,) * 2).astype(np.float32) / 255
    )


def _pattern(rng: np.random.Generator) -> np.ndarray:
    """Stripes, checks, dots or blotches, as a mask."""
    wave = np.sin(np.arange(_TEXTURE_PX, dtype=np.float32) * 2 * np.pi / rng.choice([4, 8, 12, 16, 32, 64]))
    across, down = np.meshgrid(wave, wave)
    fields = (across, across * down, across + down - 0.8, _blotches(rng, np.exp(rng.uniform(0, 3))))
    return np.clip(4 * (fields[rng.choice(4, p=(0.2, 0.15, 0.15, 0.5))] - rng.uniform(-0.3, 0.6)), 0, 1)


def _cloth(rng: np.random.Generator, textures: Sequence[np.ndarray], ground: np.ndarray) -> np.ndarray:
    like_ground = np.clip(ground * rng.uniform(0.6, 1.15) + rng.normal(0, 0.02, 3), 0, 1).astype(np.float32)
    kind = rng.random()
    if kind < 0.3 and textures:
        return _photo_patch(rng, textures, of_ground=False)
    texture = _plain(rng, like_ground if rng.random() < 0.3 else _colour(rng))
    for _ in range(0 if kind < 0.68 else rng.integers(1, 3)):
        ink = ground.astype(np.float32) if rng.random() < 0.25 else _colour(rng)
        texture = _mixed(texture, ink, _pattern(rng).astype(np.float32))
    return texture


def _ground(rng: np.random.Generator, textures: Sequence[np.ndarray]) -> np.ndarray:
    kind = rng.random()
    if kind < 0.2 and textures:
        return _photo_patch(rng, textures, of_ground=True)
    pale = np.clip(rng.uniform(0.55, 0.98) + rng.normal(0, 0.04, 3), 0, 1).astype(np.float32)
    texture = _plain(rng, pale if rng.random() < 0.6 else _colour(rng))
    if kind > 0.93:  # A cutting mat, or tiles.
        pitch = rng.choice([8, 16, 64])
        texture[::pitch] = texture[:, ::pitch] = _colour(rng)
    elif kind > 0.83:  # Wood.
        texture *= 1 + rng.uniform(0.03, 0.12) * _blotches(rng, 1)[:1, :, None]
    return texture


def _sampled(
    texture: np.ndarray, places_mm: np.ndarray, span_mm: float, rng: np.random.Generator
) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    matrix = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0]])
    matrix = matrix * _TEXTURE_PX / span_mm + (0, 0, rng.uniform(0, _TEXTURE_PX))
    return cv2.remap(
        texture, cv2.transform(places_mm, matrix), None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )


def _clutter(
    bench: np.ndarray, view: View, bench_mm: float, tester: Tester, rng: np.random.Generator
) -> None:
    """Draw what lies on a bench: its edge, a lit stage, paper, markers, rulers, pens, cups and specks."""
    picture = np.clip(bench * 255, 0, 255).astype(np.uint8)
    to_camera = np.linalg.inv(view.pose)
    turns = np.exp(2j * np.pi * np.arange(48) / 48)
    square = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2

    def pixels(points: np.ndarray) -> np.ndarray:
        ahead = moved(np.column_stack([points.real, points.imag, np.full(len(points), bench_mm)]), to_camera)
        flat = ahead[:, :2] / np.maximum(ahead[:, 2:], 50) * view.lens.fx + (view.lens.cx, view.lens.cy)
        return np.rint(flat * 16).astype(np.int32)

    def paint(colour: np.ndarray, *outlines: np.ndarray) -> None:
        cv2.fillPoly(
            picture, [pixels(points) for points in outlines], (colour * 255).tolist(), cv2.LINE_AA, 4
        )

    def box(centre: complex, length: float, width: float, heading: complex) -> np.ndarray:
        return centre + (square.real * length + 1j * square.imag * width) * heading

    reach, black = tester.specimen_radius_mm * (1 - bench_mm / view.pose[2, 3]), np.full(3, 0.06)
    if rng.random() < 0.07:
        paint(_colour(rng) * 0.3, square * _BENCH_MM * 2, turns * reach * rng.uniform(1.05, 1.4))
    for _ in range(rng.choice([0, 1, 2, 4, 7])):
        outwards = np.exp(2j * np.pi * rng.random())
        heading = outwards * 1j * np.exp(1j * rng.normal(0, rng.choice([0.05, 1])))
        near, kind, colour = outwards * reach * rng.uniform(0.75, 1.7), rng.integers(6), _colour(rng)
        if kind == 0:
            paint(colour, box(near + outwards * (_BENCH_MM / 2 + 20), _BENCH_MM, 2 * _BENCH_MM, outwards))
        elif kind == 1:
            middle = near + outwards * 90
            paint(rng.uniform(0.7, 1) + rng.normal(0, 0.03, 3), box(middle, 297, 210, heading))
            for cell in rng.integers(-4, 5, (rng.choice([0, 12, 30]), 2)) @ (1, 1j):
                paint(black, box(middle + 20 * cell * heading, 20, 20, heading))
        elif kind in (2, 3):
            width = rng.uniform(6, 40)
            paint(colour, box(near, rng.uniform(120, 400), width, heading))
            for tick in range(-60, 61, 10) if kind == 2 else ():
                paint(black, box(near + heading * (tick + 0.3j * width), 1, 0.4 * width, heading))
        elif kind == 4:
            paint(colour, near + outwards * 30 + turns * rng.uniform(8, 45))
        else:
            for speck in rng.normal(0, reach * 1.2, (15, 2)) @ (1, 1j):
                paint(colour * 0.5, speck + turns[::6] * rng.uniform(0.5, 3))
    bench[:] = picture / np.float32(255)


def _exposed(scene: np.ndarray, rng: np.random.Generator, shrunk: bool) -> np.ndarray:
    """Uneven light, a little blur, sensor noise and JPEG."""
    light = 1 + rng.uniform(0, 0.12) * rng.standard_normal((3, 3), np.float32)
    scene = scene * cv2.resize(light, scene.shape[1::-1], interpolation=cv2.INTER_CUBIC)[..., None]
    blur_px = rng.uniform(0.2, 0.5 if shrunk else 0.7)
    scene = cv2.GaussianBlur(scene, (0, 0), blur_px) * np.float32(255 * rng.uniform(0.7, 1.1))
    if shrunk:
        scene += rng.standard_normal(scene.shape, np.float32) * np.float32(rng.uniform(0, 0.7))
        return np.rint(scene.clip(0, 255)).astype(np.uint8)
    scene += rng.standard_normal(scene.shape[:2], np.float32)[..., None] * np.float32(rng.uniform(0, 2.5))
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(80, 99)))
    decoded = cv2.imdecode(
        cv2.imencode(".jpg", scene.clip(0, 255).astype(np.uint8), quality)[1], cv2.IMREAD_COLOR
    )
    return np.asarray(decoded)
