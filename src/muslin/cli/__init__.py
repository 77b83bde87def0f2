"""The command line. Its modules import nothing heavy until a command runs."""

import logging
import sys
from typing import Annotated

import typer

from muslin import __version__
from muslin.cli import (
    demo,
    evaluate,
    fill,
    flatten,
    lab,
    library,
    measure,
    scan,
    serve,
    simulate,
    train,
    translate,
)
from muslin.cli.wording import say
from muslin.errors import MuslinError, UsageError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for module in (demo, flatten, fill, measure, lab, library, serve, simulate, scan, train, translate, evaluate):
    app.add_typer(module.app)


class _Notes(logging.Handler):
    """Prints what the package logs: training's progress as it is, and the rest as notes."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("muslin.training"):
            print(record.getMessage(), file=sys.stderr)
        else:
            say("note", record.getMessage())


def _show_version(asked: bool) -> None:
    if asked:
        print(f"muslin {__version__}")
        raise typer.Exit


@app.callback()
def muslin(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Make pictures of cloth comparable, and search by them."""


def main() -> None:
    # A name that the terminal cannot spell must not stop a batch.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = logging.getLogger("muslin")
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="muslin")
    except MuslinError as error:
        say("error", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        say("error", "memory ran out. Close other programs, or use fewer --workers, and run it again.")
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say("error", f"{place}{error.strerror or error}. Mend that, then run the command again.")
        sys.exit(1)
