"""The command line. Its modules import nothing heavy until a command runs."""

import sys
from typing import Annotated

import typer

from muslin import __version__
from muslin.cli import (
    demo,
    evaluate,
    fill,
    flatten,
    library,
    measure,
    scan,
    serve,
    simulate,
    train,
    translate,
)
from muslin.errors import MuslinError, UsageError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for module in (demo, flatten, fill, measure, library, serve, simulate, scan, train, translate, evaluate):
    app.add_typer(module.app)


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
    try:
        app(prog_name="muslin")
    except MuslinError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        print(
            "error: memory ran out. Close other programs, or use fewer --workers, and run it again.",
            file=sys.stderr,
        )
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(
            f"error: {place}{error.strerror or error}. Mend that, then run the command again.",
            file=sys.stderr,
        )
        sys.exit(1)
