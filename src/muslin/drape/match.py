"""Rank a library's fabrics by how likely each is to have made the query's drape.

Fabrics scatter about the library's mean, and captures about their fabric (probabilistic linear discriminant
analysis). Both scatters start from what simulated fabrics show, and follow the library as it grows.
"""

import math
from collections.abc import Sequence

import numpy as np

# The descriptor's own scatter counts for this many captures in each dimension, and for this many fabrics.
_PRIOR_CAPTURES = 2
_PRIOR_FABRICS = 8
# Real drapes stray further than a normal distribution allows, so it is Student's, of this many degrees.
_TAILS = 10
# A query may be another capture of a specimen in the library, and then resembles that capture by this much.
_SAME_SPECIMEN_CHANCE = 0.1
_SAME_SPECIMEN_LIKENESS = 0.85
_OTHER_FRAMING_CHANCE = 0.1
# In the descriptor's units, a picture that is framed otherwise may lie anywhere in a range this wide.
_FRAMING_RANGE = 100
_STEADY_FRAMING = 2.5
_NATS_PER_SCORE = 10
# Fabrics differ along the descriptor's first few axes. The others mostly add noise to a distance.
_TELLING_AXES = 6
LIKE_DISTANCE = 2.15
"""The mean square distance that scores 0.5. Nine in ten real captures lie within it of a library that holds
their fabric; benchmarks/fabric_search.py finds that by leaving whole fabrics out."""


class FabricRanker:
    """Built once from a library's descriptors and each one's fabric."""

    def __init__(self, vectors: np.ndarray, names: Sequence[str]) -> None:
        places: dict[str, int] = {}
        fabric = np.array([places.setdefault(name, len(places)) for name in names], int)
        self.names = list(places)
        self._telling, self._fabric = vectors[:, :-1][:, :_TELLING_AXES].astype(float), fabric
        self._by_shape = FabricModel(vectors[:, :-1], fabric) if places else None
        self._with_framing = (
            FabricModel(vectors, fabric) if _is_framed_alike(vectors[:, -1], fabric) else None
        )

    def scores(self, queries: np.ndarray) -> np.ndarray:
        """One score for each of `names`, for one capture or for several of one specimen.

        It runs from 0 to 1, and is over 0.5 only if the drape is as near to that fabric as another specimen
        of it would be. The likeliest fabric comes first, and the others fall behind it by their likelihood.
        """
        if self._by_shape is None:
            return np.empty(0)
        queries = np.atleast_2d(queries)
        likelihoods = self._by_shape.log_likelihoods(queries[:, :-1])
        if self._with_framing and queries[:, -1].all():
            alike, other = np.log(1 - _OTHER_FRAMING_CHANCE), np.log(_OTHER_FRAMING_CHANCE / _FRAMING_RANGE)
            likelihoods = np.logaddexp(
                self._with_framing.log_likelihoods(queries) + alike, likelihoods + other
            )
        odds = (LIKE_DISTANCE / np.maximum(self._distances(queries), 1e-3)) ** 2
        behind = np.exp((likelihoods - likelihoods.max()) / _NATS_PER_SCORE)
        odds = np.minimum(odds, odds[likelihoods.argmax()] * behind)
        return odds / (1 + odds)

    def _distances(self, queries: np.ndarray) -> np.ndarray:
        """The mean square, in units of the scatter, from each fabric or from one of its own captures."""
        asked = queries[:, : self._telling.shape[1]].mean(axis=0)
        variances = (1 + 1 / len(queries)) / 2 + 2 / (np.bincount(self._fabric) + 1)
        distances = np.mean((asked - _means(self._telling, self._fabric)) ** 2, axis=1) / variances
        from_captures = np.mean((asked - self._telling) ** 2, axis=1) / (1 - _SAME_SPECIMEN_LIKENESS**2)
        np.minimum.at(distances, self._fabric, from_captures)
        return distances


class FabricModel:
    """The likelihood of a capture under each fabric, for vectors whose repeats scatter by about 1."""

    def __init__(self, vectors: np.ndarray, fabric: np.ndarray) -> None:
        vectors = vectors.astype(np.float64)
        counts, dimensions = np.bincount(fabric), vectors.shape[1]
        means = _means(vectors, fabric)
        residuals = vectors - means[fabric]
        repeats, prior = len(vectors) - len(counts), _PRIOR_CAPTURES * dimensions
        scatter = residuals.T @ residuals
        # Repeats may all be near copies, so they can raise the expected scatter but never lower it.
        usual = max(1.0, float(np.median(np.diag(scatter)) + dimensions) / (repeats + dimensions)) * np.eye(
            dimensions
        )
        within = (scatter + prior * usual) / (repeats + prior)
        self._centre = means.mean(axis=0)
        apart = means - self._centre
        between = (apart.T @ apart + _PRIOR_FABRICS * usual) / (len(counts) + _PRIOR_FABRICS)

        whitening = np.linalg.inv(np.linalg.cholesky(within)).T
        self._between, axes = np.linalg.eigh(whitening.T @ between @ whitening)
        self._axes = whitening @ axes
        self._log_volume = np.linalg.slogdet(self._axes)[1]
        # Captures come in near copies, so each further one counts for half.
        evidence = (counts[:, None] + 1) / 2 * self._between
        self._means = apart @ self._axes * evidence / (evidence + 1)
        self._doubts = self._between / (evidence + 1)
        captures = (vectors - self._centre) @ self._axes
        self._specimens = (
            self._means[fabric] + _SAME_SPECIMEN_LIKENESS * (captures - self._means[fabric])
        ).astype(np.float32)
        self._specimen_squares = np.einsum("ij,ij->i", self._specimens, self._specimens)
        self._fabric, self._counts = fabric, counts

    def log_likelihoods(self, queries: np.ndarray) -> np.ndarray:
        """Of one specimen's captures, under each fabric."""
        points = (queries - self._centre) @ self._axes
        mean = points.mean(axis=0)
        # However many captures there are, half of the scatter is the specimen's own.
        noise = (1 + 1 / len(points)) / 2
        variances = noise + self._doubts
        new_specimen = self._student(
            ((mean - self._means) ** 2 / variances).sum(axis=1), np.log(variances).sum(axis=1)
        )

        near = 1 - _SAME_SPECIMEN_LIKENESS**2
        squares = (
            self._specimen_squares[:, None]
            - 2 * self._specimens @ points.T.astype(np.float32)
            + (points**2).sum(axis=1)
        )
        nearest = np.full((len(self._counts), len(points)), np.inf)
        np.minimum.at(nearest, self._fabric, np.maximum(squares, 0).astype(np.float64))
        same_specimen = self._student(nearest.mean(axis=1) / near, len(mean) * np.log(near)) - np.log(
            self._counts
        )

        return np.logaddexp(
            new_specimen + np.log(1 - _SAME_SPECIMEN_CHANCE), same_specimen + np.log(_SAME_SPECIMEN_CHANCE)
        )

    def _student(self, squares: np.ndarray, log_determinant: np.ndarray) -> np.ndarray:
        dimensions = len(self._between)
        constant = (
            math.lgamma((_TAILS + dimensions) / 2)
            - math.lgamma(_TAILS / 2)
            - dimensions / 2 * math.log(_TAILS * math.pi)
        )
        return (
            constant
            + self._log_volume
            - log_determinant / 2
            - (_TAILS + dimensions) / 2 * np.log1p(squares / _TAILS)
        )


def _means(vectors: np.ndarray, fabric: np.ndarray) -> np.ndarray:
    sums = np.stack([np.bincount(fabric, column) for column in vectors.T], axis=1)
    return sums / np.bincount(fabric)[:, None]


def _is_framed_alike(framing: np.ndarray, fabric: np.ndarray) -> bool:
    """Whether pictures with no scale show each fabric at one size, as a fixed camera does."""
    repeats = len(fabric) - len(np.unique(fabric))
    if repeats < 5 or not framing.all():
        return False
    residuals = framing - _means(framing[:, None], fabric)[fabric, 0]
    return bool(residuals @ residuals / repeats < _STEADY_FRAMING**2)
