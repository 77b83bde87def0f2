"""Work that each pair needs once, kept in the user's cache so that a run resumes without doing it again."""

import logging
import pickle
from collections.abc import Callable, Sequence

from platformdirs import user_cache_path

from muslin import __version__
from muslin.files import write_bytes
from muslin.model import Model
from muslin.pairs import Pair
from muslin.training.pictures import fingerprint

log = logging.getLogger("muslin.training")


_AT_ONCE = 64


def prepared[Prepared](
    name: str, pairs: Sequence[Pair], model: Model, work: Callable[[list[Pair], Model], list[Prepared | None]]
) -> list[tuple[Pair, Prepared]]:
    """Each pair with what `work` made of it, leaving out those of which it made nothing."""
    results: list[Prepared | None] = []
    for start in range(0, len(pairs), _AT_ONCE):
        chunk = list(pairs[start : start + _AT_ONCE])
        kept = (
            user_cache_path("muslin")
            / name
            / __version__
            / f"{model.fingerprint}-{fingerprint(chunk)}.pickle"
        )
        if not kept.exists():
            log.info(f"preparing {name} for pairs {start + 1} to {start + len(chunk)} of {len(pairs)}")
            write_bytes(kept, pickle.dumps(work(chunk, model)))
        results += pickle.loads(kept.read_bytes())
    if None in results:
        log.info(f"{results.count(None)} of {len(pairs)} pairs cannot be used, and are left out")
    return [(pair, result) for pair, result in zip(pairs, results, strict=True) if result is not None]
