"""Do one piece of work on many inputs, in order, so that one failure stops nothing else."""

from muslin.batch.attempt import Outcome
from muslin.batch.resume import Line, as_lines, process_files, run_resumable
from muslin.batch.run import run_batch

__all__ = ["Line", "Outcome", "as_lines", "process_files", "run_batch", "run_resumable"]
