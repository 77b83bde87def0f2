"""A set of picture pairs as training reads it: split, resized and kept in its own kind."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from muslin.errors import MuslinError, UsageError
from muslin.model.planes import CHANNELS, bits_of, kind_of
from muslin.pairs import Pair, find_pairs
from muslin.pictures import resize

log = logging.getLogger("muslin.training")

_HELD_OUT = 0.05
_MOST_VALIDATED = 100
_SAMPLED_FOR_KIND = 32
_CACHE_BYTES = 2**30


def split_pairs(data: Path, reverse: bool = False) -> tuple[list[Pair], list[Pair]]:
    """Pairs to train on and to validate on: the set's own validation split, else some held out by name."""
    found = find_pairs(data, "train", reverse)
    for path in found.unmatched:
        log.warning(f"note: {path}: it has no partner, so it is left out.")
    training = list(found.pairs)
    known = set(training)
    validation = _scrambled([pair for pair in find_pairs(data, "val", reverse).pairs if pair not in known])
    if not validation:
        validation = _scrambled(training)[: min(_MOST_VALIDATED, max(1, round(_HELD_OUT * len(training))))]
        training = [pair for pair in training if pair not in validation]
    if not training:
        raise UsageError(f"{data}: it has too few pairs to train and validate on. Give at least two.")
    return training, validation[:_MOST_VALIDATED]


def _scrambled(pairs: Sequence[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: hashlib.sha256(ascii(pair.name).encode()).digest())


def fingerprint(pairs: Sequence[Pair]) -> str:
    """The same for a set that was moved, and different for another set."""
    files = [(pair.name, pair.source.stat().st_size, pair.target.stat().st_size) for pair in pairs]
    return hashlib.sha256(ascii(files).encode()).hexdigest()[:8]


class PairPictures:
    """Each pair's two pictures at one size. The next pair stands in for one that cannot be read."""

    def __init__(self, pairs: Sequence[Pair], size: tuple[int, int]) -> None:
        self._pairs, self._size = pairs, size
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
        source, target = (resize(pixels, self._size) for pixels in self._pairs[index].read())
        if (len(self._cache) + 1) * (source.nbytes + target.nbytes) < _CACHE_BYTES:
            self._cache[index] = source, target
        return source, target

    def kinds(self) -> tuple[str, str, int]:
        """The richest kind of input and of target, and the targets' bits, in a sample from across the set."""
        places = np.linspace(0, len(self) - 1, min(len(self), _SAMPLED_FOR_KIND)).astype(int)
        sources, targets = zip(*(self[int(place)] for place in places), strict=True)
        richest = [max(map(kind_of, side), key=CHANNELS.__getitem__) for side in (sources, targets)]
        return richest[0], richest[1], max(map(bits_of, targets))
