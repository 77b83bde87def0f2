"""Write the parser's training set: python -m muslin.training.garment.labelling DATA LABELS

LABELS must hold poses.json from scripts/label_poses.py. It gains a PNG of parts for each picture
and index.json, which lists them.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from muslin.files import write_bytes
from muslin.garment.catalogue import catalogue_mask, page_colour
from muslin.garment.edges import snap_to_edges
from muslin.garment.parts import BOTTOMS, TOPS, Part
from muslin.pictures import read_rgb, resize, write_picture
from muslin.training.garment.labelling.street import street_parts, with_skirts_renamed
from muslin.training.garment.labelling.teacher import (
    Features,
    chances,
    dino_features,
    fit_head,
    pixel_head,
)

Labelled = Iterator[tuple[Path, np.ndarray]]

_HOME_PARTS = {
    "dress": Part.DRESS,
    "jacket": Part.JACKET,
    "longsleeve": Part.T_SHIRT,
    "shirt": Part.SHIRT,
    "shorts": Part.TROUSERS,
    "skirt": Part.SKIRT,
    "t-shirt": Part.T_SHIRT,
    "trousers": Part.TROUSERS,
}


def _cells(labels: list[np.ndarray], features: Features) -> Tensor:
    size = features.label_size
    return torch.tensor(
        np.stack([cv2.resize(a, size, interpolation=cv2.INTER_NEAREST_EXACT) for a in labels])
    )


def _draw(features: Tensor, labels: Tensor, count: int = 8) -> tuple[Tensor, Tensor]:
    chosen = torch.randint(len(labels), (count,))
    return features[chosen], labels[chosen]


def _top_kinds(teacher: nn.Module, studio: Features, catalogue: Features, home: Features) -> list[Part]:
    """T-shirt or shirt, by the worn picture and the flat one together."""
    parts = torch.tensor([_HOME_PARTS[path.parent.name] for path in home.paths])
    tops = torch.isin(parts, torch.tensor(TOPS))
    whole, shirts = home.whole[tops], parts[tops] == Part.SHIRT
    probe = fit_head(nn.Linear(384, 2), lambda _: _draw(whole, shirts, 64), 300, 1e-3)
    kinds = []
    for patches, flat in zip(studio.patches, catalogue.whole, strict=True):
        t_shirt, shirt = chances(teacher, patches)[..., TOPS].sum(axis=(0, 1))
        kinds.append(TOPS[int(shirt / (shirt + t_shirt) + chances(probe, flat)[1] > 1)])
    return kinds


def _studio(teacher: nn.Module, studio: Features, kinds: list[Part], poses: list[list | None]) -> Labelled:
    """Every studio photo shows a top, so whatever clothes the chest is that top."""
    for path, patches, kind, pose in zip(studio.paths, studio.patches, kinds, poses, strict=True):
        photo, found = read_rgb(path), chances(teacher, patches).copy()
        rows = np.linspace(0, len(photo), len(found))[:, None]
        shoulder, hip = (pose[0][1], pose[6][1]) if pose else (0, len(photo))
        chest = ((0.75 - (rows - shoulder) / max(hip - shoulder, 1)) * 4).clip(0, 1)
        below = found[..., BOTTOMS].sum(axis=-1)
        above = found[..., (*TOPS, Part.JACKET)].sum(axis=-1)
        # What the teacher took for a dress goes to the top or the bottom, whichever it saw more of.
        above += found[..., Part.DRESS] * (above + chest + 1e-4) / (above + chest + below + 1e-4)
        bottom = BOTTOMS[int(found[..., BOTTOMS].sum(axis=(0, 1)).argmax())]
        found[..., Part.T_SHIRT :] = 0
        found[..., kind] = above
        found[..., bottom] = (1 - found.sum(axis=-1)).clip(0)
        yield path, snap_to_edges(photo, found)


def _catalogue(catalogue: Features, kinds: list[Part]) -> Labelled:
    for path, kind in zip(catalogue.paths, kinds, strict=True):
        picture = read_rgb(path)
        page = page_colour(picture)
        mask = np.zeros(picture.shape[:2], bool) if page is None else catalogue_mask(picture, page)
        if mask.mean() > 0.15:
            yield path, mask * np.uint8(kind)


def _home_chances(home: Features, catalogue: Features, flats: dict[Path, np.ndarray]) -> list[np.ndarray]:
    """Floors are learned from the rims of home photos, and garments from whole catalogue pictures."""
    rim = torch.ones(home.patches.shape[2:], dtype=torch.bool)
    rim[1:-1, 1:-1] = False
    height, width = rim.shape
    rows = [row for row, path in enumerate(catalogue.paths) if path in flats][::3]
    worn = np.stack(
        [resize(flats[catalogue.paths[row]].clip(0, 1) * 255, (width, height)) > 200 for row in rows]
    )
    patches = home.patches.movedim(1, -1)
    middles = patches[:, height // 3 : height // 2, width // 2 - 2 : width // 2 + 2].flatten(0, 2)
    garments = torch.cat([catalogue.patches.movedim(1, -1)[rows][torch.tensor(worn)], middles, middles])
    floors = patches[:, rim].flatten(0, 1)
    samples, labels = torch.cat([garments, floors]), torch.arange(len(garments) + len(floors)) < len(garments)
    probe = fit_head(nn.Linear(384, 2), lambda _: _draw(samples, labels, 512), 300, 1e-3)
    found = []
    for picture in patches:
        # Each patch takes the mean verdict of those that look like it, which evens out the probe's noise.
        tokens = picture.flatten(0, 1).float()
        unit = nn.functional.normalize(tokens - tokens.mean(0))
        chance = (12 * unit @ unit.T).softmax(1) @ probe(tokens).detach().softmax(1)[:, 1]
        found.append(chance.reshape(height, width).numpy())
    return found


def _home(teacher: nn.Module, home: Features, found: list[np.ndarray]) -> Labelled:
    for path, patches, chance in zip(home.paths, home.patches, found, strict=True):
        part = _HOME_PARTS[path.parent.name]
        if part is Part.TROUSERS:
            trousers, jeans = chances(teacher, patches)[..., (Part.TROUSERS, Part.JEANS)].sum(axis=(0, 1))
            part = Part.JEANS if jeans > trousers else part
        yield path, snap_to_edges(read_rgb(path), np.dstack([1 - chance, chance])) * np.uint8(part)


def label(data: Path, output: Path) -> None:
    torch.manual_seed(0)
    poses = json.loads((output / "poses.json").read_text())

    def features(name: str, pattern: str, size: tuple[int, int]) -> Features:
        return dino_features(sorted(data.glob(pattern)), size, output / "features" / f"{name}.pt")

    def pose(path: Path) -> list | None:
        return poses.get(path.relative_to(data).as_posix())

    # Street photos whose number ends in 1 are the test split.
    street = features("street", "parsing/photo/*[!1].jpg", (364, 546))
    studio = features("studio", "tryoff/train/image/*.jpg", (336, 448))
    catalogue = features("catalogue", "tryoff/train/cloth/*.jpg", (252, 336))
    home = features("home", "flat/*/*.jpg", (252, 336))

    known = [with_skirts_renamed(street_parts(data / f"parsing/label/{p.stem}.png")) for p in street.paths]
    cells = _cells(known, street)
    # The person stands in the middle, so the outer columns would only cost time.
    teacher = fit_head(
        pixel_head(len(Part)), lambda _: _draw(street.patches[..., 5:-5], cells[..., 20:-20]), 1200
    )
    kinds = _top_kinds(teacher, studio, catalogue, home)

    flats = dict(_catalogue(catalogue, kinds))

    index = []
    for name, labelled in {
        "street": zip(street.paths, known, strict=True),
        "studio": _studio(teacher, studio, kinds, [pose(path) for path in studio.paths]),
        "catalogue": flats.items(),
        "home": _home(teacher, home, _home_chances(home, catalogue, flats)),
    }.items():
        for path, parts in labelled:
            file = f"{name}/{path.parent.name}-{path.stem}.png"
            write_picture(output / file, parts)
            index.append({"set": name, "picture": str(path.resolve()), "parts": file, "joints": pose(path)})
    write_bytes(output / "index.json", json.dumps(index).encode())


if __name__ == "__main__":
    label(Path(sys.argv[1]), Path(sys.argv[2]))
