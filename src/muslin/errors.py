"""The errors that a user can mend. Each message is one line: the cause, then the remedy."""

from importlib.util import find_spec


class MuslinError(Exception):
    """One input cannot be done. A batch reports it, under the input's name, and goes on."""


class UsageError(MuslinError):
    """The call itself is wrong, so no input can be done."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install line unless the modules of an optional extra are there."""
    for module in modules:
        if find_spec(module) is None:
            raise UsageError(
                f"this needs {module}, from the '{extra}' extra. "
                f"In a clone of Muslin, run: pip install '.[{extra}]'"
            )
