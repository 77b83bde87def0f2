"""What an evaluation found: every pair's scores, and their means."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from muslin.quality.predictions import MODEL, Prediction

Scores = dict[str, dict[str, float]]
"""By method, then by score."""

DRAPE_BANDS = (0.0, 0.2, 0.35, 0.5, 0.7, 1.0)


@dataclass(frozen=True)
class Column:
    heading: str
    digits: int
    higher_is_better: bool
    factor: float = 1

    def text(self, value: float | None) -> str:
        return "" if value is None else f"{value * self.factor:.{self.digits}f}"


# The first of these that a run has is the one by which its cases are ranked.
COLUMNS = {
    "skirt_error": Column("Skirt error", 2, False),
    "skirt_correlation": Column("Skirt correlation", 3, True),
    "height_error_mm": Column("Height error (mm)", 2, False),
    "dists": Column("DISTS x 100", 1, False, 100),
    "lpips": Column("LPIPS x 100", 1, False, 100),
    "ssim": Column("SSIM", 3, True),
    "psnr": Column("PSNR (dB)", 2, True),
    "cosine": Column("Cosine", 4, True),
    "cosine_variance": Column("Cosine variance", 7, False),
}


@dataclass(frozen=True)
class Case:
    name: str
    scores: Scores
    drape_coefficient: float | None = None
    refusal: str | None = None
    """Why the model made nothing, so that a blank page was scored in its place."""
    scale_known: bool = True


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Every pair's scores for the model and its baselines, and their means."""

    pairs: str
    model: Path
    subject: str
    layout: str
    cases: tuple[Case, ...]
    failures: tuple[tuple[str, str], ...]
    """The name and the message of each pair that could not be scored."""
    unmatched: tuple[Path, ...]
    notes: tuple[str, ...]
    shown: tuple[tuple[str, Case, Prediction], ...] = ()
    """The best, middle and worst cases, with their pictures."""
    report: Path | None = None
    """The web page, if one was written."""

    @cached_property
    def scores(self) -> Scores:
        """The mean of each score, and the variance of the cosine."""
        return _means(self.cases)

    @property
    def columns(self) -> dict[str, Column]:
        """The scores that this evaluation has, with the one that ranks its pairs first."""
        return {
            key: column for key, column in COLUMNS.items() if any(key in row for row in self.scores.values())
        }

    @cached_property
    def bands(self) -> dict[str, tuple[int, Scores]]:
        """For drapes: the number of pairs and the means in each band of drape coefficient."""
        bands = {}
        for low, high in pairwise(DRAPE_BANDS):
            cases = [
                case
                for case in self.cases
                if case.drape_coefficient is not None
                and low <= np.clip(case.drape_coefficient, 0, 0.999) < high
            ]
            if cases:
                bands[f"{low:g} to {high:g}"] = (len(cases), _means(cases))
        return bands

    def ranked(self) -> list[Case]:
        """From the model's best case to its worst."""
        key, column = next(iter(self.columns.items()))
        return sorted(self.cases, key=lambda case: case.scores[MODEL][key], reverse=column.higher_is_better)

    def as_line(self) -> dict[str, Any]:
        """The fields that `muslin evaluate --json` prints."""
        line = {
            "model": str(self.model),
            "subject": self.subject,
            "layout": self.layout,
            "pairs": len(self.cases),
            "refused": sum(case.refusal is not None for case in self.cases),
            "failed": dict(self.failures),
            "unmatched": [str(path) for path in self.unmatched],
            "scores": self.scores,
        }
        if self.bands:
            line["bands"] = {
                name: {"pairs": count, "scores": means} for name, (count, means) in self.bands.items()
            }
        return line


def _means(cases: Sequence[Case]) -> Scores:
    means = {}
    for method in dict.fromkeys(method for case in cases for method in case.scores):
        rows = [case.scores[method] for case in cases if method in case.scores]
        columns = {key: [row[key] for row in rows if key in row] for key in COLUMNS}
        means[method] = {key: float(np.mean(values)) for key, values in columns.items() if values}
        means[method]["cosine_variance"] = float(np.var(columns["cosine"]))
    return means
