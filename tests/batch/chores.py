"""Small pieces of work, and a command that does them, in a module that workers can import."""

import errno
import logging
import os
import signal
import time
from functools import partial
from pathlib import Path

import typer

from muslin.cli import app, main
from muslin.cli.report import run_and_report
from muslin.errors import MuslinError, UsageError
from muslin.files import write_bytes


def act(job):
    match job:
        case "bad":
            raise MuslinError("it is bad.")
        case "usage":
            raise UsageError("the call is wrong.")
        case "bug":
            return 1 / 0
        case "full":
            raise OSError(errno.ENOSPC, "No space left on device")
        case "locked":
            raise PermissionError(errno.EACCES, "Permission denied", "out/.0123.partial")
        case "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        case "note":
            logging.getLogger("muslin.chores").info("%s is odd.", job)
        case "threads":
            return os.environ["OMP_NUM_THREADS"]
    return job


def nap(job):
    time.sleep(job)
    return os.getpid()


def where(job):
    import ray

    time.sleep(0.03)
    return job, os.getpid(), ray.get_runtime_context().get_node_id()


def shout(job, ending):
    source, output = job
    time.sleep(0.01)
    write_bytes(output, source.read_bytes().upper() + ending.read_bytes())
    with Path("done.log").open("a") as log:
        log.write(f"{source.name}\n")
    return {"output": output}


def command(workers: int = 1, ray: str | None = None):
    inputs = sorted(Path("in").iterdir())
    jobs = [(path, Path("out", path.name)) for path in inputs]
    work = partial(shout, ending=Path("ending"))
    run_and_report(work, jobs, inputs, as_json=True, workers=workers, ray=ray)


def run():
    app.add_typer(extra := typer.Typer())
    extra.command("shout")(command)
    main()
