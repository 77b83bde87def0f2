"""Read intrinsics.csv, with the lens models that depth cameras' own software reports."""

import re
from pathlib import Path

from muslin.drape.camera import Lens
from muslin.errors import MuslinError
from muslin.tables import Row, Table, fold, number_readings, read_table

_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_LIST_COLUMNS = ("coeffs", "coefficients", "distortion_coefficients", "dist_coeffs", "distortion", "d")
_MODEL_COLUMNS = ("model", "distortion_model", "lens_model")
# RealSense's "modified" and "inverse" Brown-Conrady both run forwards in librealsense. They differ from
# OpenCV's only in applying the tangential terms after the radial ones, which is hundredths of a pixel.
_FISHEYE = re.compile("kannala|theta|equidistant|fisheye")
# Thin prism, tilt, a centre of distortion, and numbered terms whose order is not known.
_UNREAD_TERM = re.compile(r"s[1-4]|tau_?[xy]|cod[xy]|k[07-9]|p[34]|(c|d|dist\w*|coeff\w*)[ _\[]?\d\]?")
_UNDISTORT = (
    "Undistort the pictures with the camera's own software, and give that picture's fx, fy, cx and cy."
)


def read_lenses(path: Path) -> dict[str, list[Lens]]:
    """Each camera's lenses, by its folded name."""
    required = ("width", "height", "fx", "fy", "cx", "cy")
    table = read_table(path, required=("camera", *required))
    lenses: dict[str, list[Lens]] = {}
    for row in table.rows:
        width, height = (max(_readings(table, row, name)) for name in required[:2])
        fx, fy, cx, cy = (min(_readings(table, row, name)) for name in required[2:])
        if not (0 < cx < width and 0 < cy < height and width / 10 < fx < width * 50 and 0.5 < fy / fx < 2):
            raise MuslinError(f"line {row.line} is not a camera's intrinsics. Give all six values in pixels.")
        lens = Lens(round(width), round(height), fx, fy, cx, cy, _distortion(table, row))
        known = lenses.setdefault(fold(table.text(row, "camera")), [])
        if any(other.size == lens.size and other != lens for other in known):
            raise MuslinError(f"line {row.line} gives one camera and size a second time. Remove one line.")
        known.append(lens)
    return lenses


def _readings(table: Table, row: Row, name: str) -> list[float]:
    """What a cell may mean. In 465.636 the mark could group thousands, but no lens would fit that."""
    return list(number_readings(table.text(row, name)).values()) or [table.number(row, name)]


def _distortion(table: Table, row: Row) -> tuple[float, ...]:
    """Five terms in OpenCV's order, or eight where the rational ones are used."""

    def term(name: str) -> float:
        return min(_readings(table, row, name), key=abs) if table.text(row, name) else 0.0

    for column in table.columns:
        if _UNREAD_TERM.fullmatch(fold(column)) and term(column):
            raise MuslinError(
                f"line {row.line}: {column} is no term of OpenCV's {', '.join(_TERMS)}. "
                f"Name it as one of those, if it is. Otherwise: {_UNDISTORT}"
            )
    listed, model = (table.text(row, table.column(*names) or "") for names in (_LIST_COLUMNS, _MODEL_COLUMNS))
    terms = [term(name) for name in _TERMS]
    if not re.search(r"\d[ ,;]", listed):
        model += listed
    elif not any(terms):
        terms = _listed_terms(listed, row.line)
    only_radial = terms[5] and not any(terms[2:4] + terms[6:])
    if _FISHEYE.search(fold(model)) or (only_radial and not model):
        raise MuslinError(f"line {row.line} is a fisheye lens, which cannot be calibrated here. {_UNDISTORT}")
    return tuple(terms if any(terms[5:]) else terms[:5])


def _listed_terms(text: str, line: int) -> list[float]:
    """From one cell such as "[0.1, -0.2, 0, 0, 0.05]", as RealSense and ROS print them."""
    try:
        terms = [float(part) for part in re.split(r"[\s,;]+", text.strip("[]() "))]
    except ValueError:
        terms = []
    if len(terms) not in (4, 5, 8) or not all(abs(term) < 1e6 for term in terms):
        raise MuslinError(
            f"line {line}: the distortion is not 4, 5 or 8 numbers. Give it in columns {', '.join(_TERMS)}."
        )
    return terms + [0.0] * (len(_TERMS) - len(terms))
