"""The errors that a user can mend. Each message is one line: the cause, then the remedy.

A message names an option by its Python keyword in backticks, as in "Give `mm_per_pixel`" or
"Ask for `garment=top`". Python shows that as it is; the command and the page put it in their own words.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

_OPTION = re.compile(r"`([a-z][a-z0-9_]*)(?:=([^`]*))?`")


class MuslinError(Exception):
    """One input cannot be done. A batch reports it, under the input's name, and goes on."""


class UsageError(MuslinError):
    """The call itself is wrong, so no input can be done."""


@contextmanager
def naming(subject: object, as_error: type[MuslinError] | None = None) -> Iterator[None]:
    """Put `subject`, usually a file, before the message of any MuslinError that the block raises.

    `as_error=UsageError` is for a file that every input needs, such as a table or a rig.
    """
    try:
        yield
    except MuslinError as error:
        raise (as_error or type(error))(f"{subject}: {error}") from None


def reword(message: str, spell: Callable[[str, str | None], str | None]) -> str:
    """The message with each option as `spell(keyword, value)` words it, or unchanged where that is None."""
    return _OPTION.sub(lambda option: spell(option[1], option[2]) or option[0], message)


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install line unless the modules of an optional extra are there."""
    for module in modules:
        if find_spec(module) is None:
            raise UsageError(
                f"this needs {module}, from the '{extra}' extra. "
                f"In a clone of Muslin, run: pip install '.[{extra}]'"
            )
