"""A set of picture pairs as training reads it: split, resized and kept in its own kind."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from muslin.errors import MuslinError, UsageError, naming
from muslin.model.planes import CHANNELS, bits_of, edge_plane, kind_of
from muslin.pairs import Pair, find_pairs
from muslin.pictures import read_labels, resize, sample_nearest

log = logging.getLogger("muslin.training")

_HELD_OUT = 0.05
_MOST_VALIDATED = 100
_SAMPLED_FOR_KIND = 32
# No grey picture that is meant to be seen stays under this level, and few label sets have more classes.
_DARK = 64
# Many label sets mark pixels of no class so.
_VOID = 255
_CACHE_BYTES = 2**30


def split_pairs(data: Path, reverse: bool = False) -> tuple[list[Pair], list[Pair]]:
    """Pairs to train on and to validate on: the set's own validation split, else some held out by name."""
    found = find_pairs(data, "train", reverse)
    for path in found.unmatched:
        log.warning(f"note: {path}: it has no partner, so it is left out.")
    training = list(found.pairs)
    known = set(training)
    validation = _in_hash_order(
        [pair for pair in find_pairs(data, "val", reverse).pairs if pair not in known]
    )
    if not validation:
        validation = _in_hash_order(training)[
            : min(_MOST_VALIDATED, max(1, round(_HELD_OUT * len(training))))
        ]
        training = [pair for pair in training if pair not in validation]
    if not training:
        raise UsageError(f"{data}: it has too few pairs to train and validate on. Give at least two.")
    return training, validation[:_MOST_VALIDATED]


def _in_hash_order(pairs: Sequence[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: hashlib.sha256(ascii(pair.name).encode()).digest())


def fingerprint(pairs: Sequence[Pair]) -> str:
    """The same for a set that was moved, and different for another set."""
    files = [(pair.name, pair.source.stat().st_size, pair.target.stat().st_size) for pair in pairs]
    return hashlib.sha256(ascii(files).encode()).hexdigest()[:8]


def are_label_maps(pairs: Sequence[Pair]) -> bool:
    """Whether the inputs hold class numbers: as brightness, they would all be nearly black."""
    largest = []
    for pair in pairs[:: max(1, len(pairs) // _SAMPLED_FOR_KIND)]:
        with suppress(MuslinError):
            pair.read()  # A file that does not open says nothing either way.
            try:
                labels = pair.read(input_reader=read_labels)[0]
            except MuslinError:
                return False
            largest.append(labels[labels != _VOID].max(initial=0))
    return bool(largest) and 0 < max(largest) < (_VOID if pairs[0].labelled else _DARK)


def count_classes(pairs: Sequence[Pair]) -> int:
    """One more than the largest class number in any input."""
    largest = 0
    for pair in pairs:
        with suppress(MuslinError):
            labels = pair.read(input_reader=read_labels)[0] if pair.side_by_side else read_labels(pair.source)
            largest = max(largest, int(labels.max()))
    return largest + 1


class PairPictures:
    """Each pair's two pictures at one size. The next pair stands in for one that cannot be read."""

    def __init__(self, pairs: Sequence[Pair], size: tuple[int, int], labels: bool = False) -> None:
        """With `labels`, each input is height x width x 2: the class number, and 1 on an instance's edge."""
        self._pairs, self._size, self._labels = pairs, size, labels
        self._cache: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._unreadable: set[int] = set()

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        for offset in range(len(self)):
            place = (index + offset) % len(self)
            try:
                if place not in self._unreadable:
                    return self._cache.get(place) or self._read(place)
            except MuslinError as error:
                self._unreadable.add(place)
                log.warning(f"note: pair {self._pairs[place].name} is left out: {error}")
        raise UsageError(f"none of {len(self)} pairs can be read. Mend those that are listed above.")

    def _read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        pair = self._pairs[index]
        source, target = pair.read(input_reader=read_labels if self._labels else None)
        source = self._with_edges(source, pair.instances) if self._labels else resize(source, self._size)
        target = resize(target, self._size)
        if (len(self._cache) + 1) * (source.nbytes + target.nbytes) < _CACHE_BYTES:
            self._cache[index] = source, target
        return source, target

    def _with_edges(self, labels: np.ndarray, instances: Path | None) -> np.ndarray:
        labels = sample_nearest(labels, self._size)
        if instances is None:
            return np.dstack([labels, np.zeros_like(labels)])
        with naming(instances):
            edges = edge_plane(sample_nearest(read_labels(instances), self._size))[0]
        return np.dstack([labels, edges.astype(labels.dtype)])

    def kinds(self) -> tuple[str, str, int]:
        """The richest kind of input and of target, and the targets' bits, in a sample from across the set."""
        places = np.linspace(0, len(self) - 1, min(len(self), _SAMPLED_FOR_KIND)).astype(int)
        sources, targets = zip(*(self[int(place)] for place in places), strict=True)
        richest = [max(map(kind_of, side), key=CHANNELS.__getitem__) for side in (sources, targets)]
        return richest[0], richest[1], max(map(bits_of, targets))
