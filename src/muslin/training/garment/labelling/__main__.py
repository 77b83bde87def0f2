"""Write the segmenter's training set.

python -m muslin.training.garment.labelling DATA CLOTHING LABELS [MODEL]

CLOTHING is a copy of clothing-dataset, and LABELS must hold poses.json from scripts/label_poses.py. It gains
a PNG of layers for each picture, and index.json. With a segmenter's MODEL file, DATA/people is labelled too.
Pictures that are labelled already are passed over.
"""

import json
import sys
from collections.abc import Callable, Container, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from muslin.files import write_bytes
from muslin.garment.kinds import KINDS
from muslin.garment.segment.classes import Layer
from muslin.model import load_model
from muslin.pictures import read_rgb, write_picture
from muslin.training.garment.labelling.home import home_photos, label_home
from muslin.training.garment.labelling.people import label_person, on_the_figure
from muslin.training.garment.labelling.review import Review, read_reviews
from muslin.training.garment.labelling.street import prior, street_garments
from muslin.training.garment.labelling.teachers import kind_probabilities
from muslin.training.garment.labels import layered

Labels = tuple[np.ndarray, dict[Layer, list[float]]] | None
_LEAST_AREA_PX = 1500


def _label_street(photo: np.ndarray, label: Path) -> Labels:
    layers, categories = layered(*street_garments(label))
    named = {layer: name for layer, name in categories.items() if (layers == layer).sum() > _LEAST_AREA_PX}
    kinds = {
        # SigLIP adds little to a category that has one common kind, or to a strip of a shirt under a coat.
        layer: [float(kind.name == name) for kind in KINDS]
        if name in ("skirt", "dress") or (layer is Layer.INNER and name == "shirt")
        else kind_probabilities(photo, layers == layer, prior(layer, name))
        for layer, name in named.items()
    }
    return (layers, kinds) if kinds else None


def _pictures(
    data: Path, clothing: Path, model: Path | None, reviewed: Container[str]
) -> Iterator[tuple[str, Path, Callable[[np.ndarray], Labels]]]:
    for path, label in sorted(home_photos(clothing, reviewed)):
        yield "home", path, partial(label_home, label=label)
    # Street photos whose number ends in 1 are the test split.
    for path in sorted(data.glob("parsing/photo/*[!1].jpg")):
        yield "street", path, partial(_label_street, label=data / f"parsing/label/{path.stem}.png")
    # The segmenter is often wrong about these, so only those whose layers passed review are used.
    for path in sorted(data.glob("people/*.jpg")) if model else ():
        if path.stem in reviewed:
            yield "people", path, partial(label_person, segmenter=load_model(model, tasks=("segment",)))


def label(data: Path, clothing: Path, output: Path, model: Path | None = None) -> None:
    poses = {data / name: pose for name, pose in json.loads((output / "poses.json").read_bytes()).items()}
    index, reviews = [], read_reviews()
    for name, path, labeller in _pictures(data, clothing, model, reviews):
        review = reviews.get(path.stem, Review(True, {}))
        if not review.used:
            continue
        kept, row = output / name / f"{path.stem}.json", None
        if not kept.exists():
            if labels := labeller(read_rgb(path)):
                write_picture(kept.with_suffix(".png"), labels[0])
                row = {
                    "set": name,
                    "picture": str(path.resolve()),
                    "layers": f"{name}/{path.stem}.png",
                    "keypoints": on_the_figure(poses.get(path), labels[0]),
                    "kinds": {layer.name.lower(): kinds for layer, kinds in labels[1].items()},
                }
            write_bytes(kept, json.dumps(row).encode())
        if row := json.loads(kept.read_bytes()):
            given = row["kinds"].items()
            row["kinds"] = {layer: review.kinds.get(Layer[layer.upper()], kinds) for layer, kinds in given}
            index.append(row | {"waistband": review.waistband})
    write_bytes(output / "index.json", json.dumps(index).encode())


if __name__ == "__main__":
    label(*map(Path, sys.argv[1:]))
