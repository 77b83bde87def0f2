"""Do one piece of work on many inputs, in order, so that one failure stops nothing else."""

from muslin.batch.attempt import Job, Outcome
from muslin.batch.run import run_batch

__all__ = ["Job", "Outcome", "run_batch"]
