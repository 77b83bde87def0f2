"""Do one job, and turn its failure into one line."""

import errno
import logging
import os
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from muslin.errors import MuslinError, UsageError

_FAILS_EVERY_INPUT = (errno.ENOSPC, errno.EDQUOT)


@dataclass(frozen=True)
class Outcome[Result]:
    result: Result | None = None
    error: str | None = None


def attempt[Job, Result](work: Callable[[Job], Result], job: Job) -> Outcome[Result]:
    try:
        return Outcome(work(job))
    except UsageError:
        raise
    except MuslinError as error:
        return Outcome(error=str(error))
    except OSError as error:
        if error.errno in _FAILS_EVERY_INPUT:
            raise
        place = Path(os.fsdecode(error.filename2 or error.filename or ""))
        place = place.parent if place.suffix == ".partial" else place
        return Outcome(error=f"{place}: {error.strerror or error}. Mend that, then run the command again.")
    except MemoryError:
        return Outcome(error="there is too little memory for it. Use fewer `workers`, or a smaller input.")
    except Exception as error:  # A fault that one odd input meets must not cost a night's batch.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {error}"
        return Outcome(error=f"it met a fault in Muslin ({' '.join(cause.split())}). Please report it.")


@dataclass(frozen=True)
class Reply:
    """What a worker sends back."""

    outcome: Outcome[Any] | Exception
    """An error that ends the batch travels as a value, since pools wrap raised ones in a traceback."""
    notes: Sequence[tuple[str, int, str]] = ()
    """The logger, level and text of each message that the job logged."""

    def open(self) -> Outcome[Any]:
        for name, level, message in self.notes:
            logging.getLogger(name).log(level, "%s", message)
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome


def attempt_remotely[Job, Result](work: Callable[[Job], Result], job: Job) -> Reply:
    log, kept = logging.getLogger("muslin"), BufferingHandler(capacity=1000)
    log.setLevel(logging.INFO)
    log.addHandler(kept)
    try:
        outcome = attempt(work, job)
    except (UsageError, OSError) as error:
        return Reply(error)
    finally:
        log.removeHandler(kept)
    return Reply(outcome, [(note.name, note.levelno, note.getMessage()) for note in kept.buffer])
