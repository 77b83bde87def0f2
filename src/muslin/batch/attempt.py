"""Do one job, and turn its failure into one line."""

import errno
import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from muslin.errors import MuslinError, UsageError

Job = TypeVar("Job")
Result = TypeVar("Result")

_FAILS_EVERY_INPUT = (errno.ENOSPC, errno.EDQUOT)


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    result: Result | None = None
    error: str | None = None


def attempt(work: Callable[[Job], Result], job: Job) -> Outcome[Result]:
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


def attempt_remotely(work: Callable[[Job], Result], job: Job) -> Outcome[Result] | Exception:
    """Errors that end the batch travel as values, since pools wrap raised ones in a traceback."""
    try:
        return attempt(work, job)
    except (UsageError, OSError) as error:
        return error
