"""Word the options that messages name as the command's own flags."""

import sys

from muslin.errors import reword

# Keywords whose flag is not simply the keyword with dashes.
_FLAGS = {
    "output": "-o",
    "specimen_mm": "--specimen",
    "disk_mm": "--disk",
    "square_mm": "--square",
    "thickness_mm": "--thickness",
    "distance_mm": "--distance",
    "elevation_degrees": "--elevation",
    "noise_mm": "--noise",
    "weight_gsm": "--weight",
    "shear_n_per_m": "--shear",
    "stretch_n_per_m": "--stretch",
    "start": "--from",
}


def with_flags(message: str) -> str:
    return reword(message, _flag)


def say(kind: str, message: object) -> None:
    """Print an "error" or a "note" on standard error."""
    print(f"{kind}: {with_flags(str(message))}", file=sys.stderr)


def _flag(keyword: str, value: str | None) -> str:
    flag = _FLAGS.get(keyword, "--" + keyword.replace("_", "-"))
    return flag if value in (None, "True") else f"{flag} {value}"
