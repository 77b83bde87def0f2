"""Rebuild a shipped drape model in place.

python -m muslin.training.drape fill
python -m muslin.training.drape laws
python -m muslin.training.drape statistics
python -m muslin.training.drape segmenter --textures DATA/flat
python -m muslin.training.drape unprojection

Drapes, examples and the latest step are kept in --cache, so the same command carries on. Libraries hold
descriptors, which rest on the first three: after any of those, change DESCRIPTOR in drape/describe.py.
"""

import argparse
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch

import muslin
from muslin.drape.fit.inference import TABLE
from muslin.drape.fitted import store_fitted
from muslin.drape.outline.perspective import RAYS
from muslin.drape.outline.segment import SIDE
from muslin.files import PICTURE_SUFFIXES, find_inputs, write_bytes
from muslin.model.card import Card, Source
from muslin.model.runtime import SHIPPED
from muslin.pictures import fit_within, read_rgb
from muslin.training.drape import laws, segmenter, statistics, unprojection
from muslin.training.drape.descent import Recipe, train
from muslin.training.drape.drapes import cached, training_drapes
from muslin.training.export import Export, export_model

SIMULATED = Source("Drapes simulated by Muslin", "Apache-2.0", commercial_use=True)
CLOTHING = Source("Clothing dataset", "CC0", "Alexey Grigorev and contributors", commercial_use=True)
SEGMENTER = Recipe(drapes=400, examples=24_000, steps=12_000, batch=12, learning_rate=5e-3)
UNPROJECTION = Recipe(drapes=400, examples=6000, steps=2000, batch=32, learning_rate=6e-3)
STATISTICS_DRAPES = 1700


def make_segmenter(cache: Path, textures: Path) -> Export:
    photos = [
        fit_within(read_rgb(item.path, 256), (400, 400)) for item in find_inputs([textures], PICTURE_SUFFIXES)
    ]
    make = partial(segmenter.example, training_drapes(cache, SEGMENTER.drapes), photos)
    network = segmenter.Segmenter()
    data = torch.from_numpy(cached(cache / "segmenter", make, SEGMENTER.examples))
    train(network, segmenter.loss, data, SEGMENTER, cache / "segmenter.pt")
    conventions = {
        "photo": "RGB from 0 to 1, a multiple of 32 a side",
        "logits": "drape or bare disk; its shadow",
    }
    card = Card("drape-segmenter", conventions, asdict(SEGMENTER), (SIMULATED, CLOTHING))
    axes = {0: "batch", 2: "height", 3: "width"}
    return Export(
        network, {"photo": torch.rand(2, 3, SIDE, SIDE)}, ("logits",), card, {"photo": axes, "logits": axes}
    )


def make_unprojection(cache: Path) -> Export:
    make = partial(unprojection.example, training_drapes(cache, UNPROJECTION.drapes))
    data = torch.from_numpy(cached(cache / "unprojection", make, UNPROJECTION.examples))
    network = unprojection.Unprojection()
    train(network, unprojection.loss, data, UNPROJECTION, cache / "unprojection.pt")
    card = Card(
        "drape-unprojection", {"rays": RAYS, "lengths": "overhangs"}, asdict(UNPROJECTION), (SIMULATED,)
    )
    inputs = {"reach": data[:2, 0], "disk": data[:2, 1, :1], "slant": data[:2, 2:4]}
    return Export(
        network, inputs, ("true_reach",), card, {name: {0: "batch"} for name in (*inputs, "true_reach")}
    )


def make_fill(cache: Path) -> None:
    laws.data_sets(cache / "sets")
    muslin.train("fill", cache / "sets", cache / "fill")
    write_bytes(SHIPPED / "fill.onnx", (cache / "fill" / "model.onnx").read_bytes())


def make_laws(cache: Path) -> None:
    samples = [sample for data in laws.data_sets(cache / "sets") for sample in laws.samples_of(data)]
    store_fitted(laws.fit_laws(samples))
    print(laws.error_table(samples))


def make_statistics(cache: Path) -> None:
    drapes = training_drapes(cache, STATISTICS_DRAPES)
    silhouettes = [statistics.silhouette_of(drape) for drape in drapes]
    np.savez_compressed(TABLE, allow_pickle=False, **statistics.fit_table(drapes, silhouettes))
    store_fitted(statistics.fit_descriptor(drapes, silhouettes))


def _ship(export: Export) -> None:
    export_model(export, SHIPPED / f"{export.card.task}.onnx", "float16")


def main() -> None:
    makers: dict[str, Callable[[Path], None]] = {
        "fill": make_fill,
        "laws": make_laws,
        "statistics": make_statistics,
        "segmenter": lambda cache: _ship(make_segmenter(cache, arguments.textures)),
        "unprojection": lambda cache: _ship(make_unprojection(cache)),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", choices=makers)
    parser.add_argument("--textures", type=Path, help="the CC0 clothing dataset's photos, for the segmenter")
    parser.add_argument("--cache", type=Path, default=Path("muslin-out/drape-models"))
    arguments = parser.parse_args()
    if arguments.model == "segmenter" and not arguments.textures:
        parser.error("the segmenter needs --textures")
    torch.manual_seed(0)
    makers[arguments.model](arguments.cache)


if __name__ == "__main__":
    main()
