"""A model's review of the teachers' labels, from contact sheets of the photos and their layers.

review.csv names a photo by its stem, and says whether its layers are right enough to learn from. Where a
garment's kind is given, as category/kind, that replaces SigLIP's. It also says whether the lower garment's
waistband shows.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

from muslin.garment.kinds import KINDS, Kind
from muslin.garment.segment.classes import CLOTHES, Layer


@dataclass(frozen=True)
class Review:
    used: bool
    kinds: dict[Layer, list[float]]
    waistband: str = ""


def read_reviews() -> dict[str, Review]:
    with Path(__file__).with_name("review.csv").open(newline="") as file:
        return {
            row["photo"]: Review(row["used"] == "yes", _kinds(row), row["waistband"])
            for row in csv.DictReader(file)
        }


def _kinds(row: dict[str, str]) -> dict[Layer, list[float]]:
    named = {layer: row[layer.name.lower()].split("/") for layer in CLOTHES if row[layer.name.lower()]}
    places = {layer: KINDS.index(Kind(name, category)) for layer, (category, name) in named.items()}
    return {layer: [float(other == place) for other in range(len(KINDS))] for layer, place in places.items()}
