"""Gather a drape test's readings into lots, and write them out."""

import base64
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from muslin import __version__
from muslin.batch import Line, run_resumable
from muslin.drape.captures import Paths, Progress, find_captures, no_progress
from muslin.drape.measure import table_row
from muslin.drape.outline.silhouette import joined
from muslin.drape.report.readings import Measured, Reading, readings_of, take
from muslin.drape.report.statistics import Comparison, Mean, compare
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import UsageError, reword
from muslin.files import DEFAULT_OUTPUT, companion, made_from, plan_output, write_bytes
from muslin.tables import write_table

SIDES = ("face", "back")
# The page holds a picture of each, of about 25 kB.
MAX_READINGS = 2000
_LOTS_TABLE = "-by-lot.csv"


@dataclass(frozen=True)
class Entry:
    """One reading as the report lists it."""

    lot: str
    specimen: str | None
    side: str | None
    name: str
    measured: Measured

    @property
    def line(self) -> Mapping[str, Any]:
        return self.measured.line or {}

    @property
    def left_out(self) -> str | None:
        """Why it is in no mean."""
        if self.line.get("drape_coefficient") is None or self.line.get("doubtful"):
            return self.measured.error or self.line.get("note") or "it has no drape coefficient."
        return None


@dataclass(frozen=True)
class Specimen:
    name: str | None
    sides: dict[str | None, list[Entry]]

    def side_mean(self, side: str | None, key: str = "drape_coefficient") -> float:
        return float(np.mean([entry.line[key] for entry in self.sides[side]]))

    def mean(self, key: str = "drape_coefficient") -> float:
        """Face and back weigh the same, however many readings each has."""
        return float(np.mean([self.side_mean(side, key) for side in self.sides]))


@dataclass(frozen=True)
class Lot:
    name: str
    entries: list[Entry]
    comparison: Comparison | None = None

    @cached_property
    def counted(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.left_out]

    @cached_property
    def specimens(self) -> list[Specimen]:
        found: dict[str | int, Specimen] = {}
        for number, entry in enumerate(self.counted):
            specimen = found.setdefault(entry.specimen or number, Specimen(entry.specimen, {}))
            specimen.sides.setdefault(entry.side, []).append(entry)
        return list(found.values())

    def mean(self, key: str = "drape_coefficient") -> Mean | None:
        return Mean.of([specimen.mean(key) for specimen in self.specimens]) if self.specimens else None

    def side_mean(self, side: str) -> float | None:
        means = [specimen.side_mean(side) for specimen in self.specimens if side in specimen.sides]
        return float(np.mean(means)) if means else None

    @property
    def reading_sd(self) -> float | None:
        return (
            Mean.of([entry.line["drape_coefficient"] for entry in self.counted]).sd if self.counted else None
        )

    @property
    def departures(self) -> list[str]:
        """What a reader should know before relying on the lot's figures."""
        named = [specimen for specimen in self.specimens if specimen.name]
        uncorrected = {entry.line.get("note") for entry in self.counted} - {None}
        found = {
            f"{len(self.entries) - len(self.counted)} of its readings are left out": self.entries
            != self.counted,
            "it has fewer than two specimens, so there is no interval": len(self.specimens) < 2,
            "readings that name no specimen count as one each, so if they share a specimen the interval is "
            "too narrow": len(named) < len(self.specimens),
            "not every specimen was read both face up and back up": any(
                not set(SIDES) <= set(specimen.sides) for specimen in self.specimens
            ),
        }
        return [text + "." for text, holds in found.items() if holds] + sorted(map(str, uncorrected))


@dataclass(frozen=True)
class Report:
    """A drape test. Coefficients run from 0 to 1, except on the page, which gives percentages."""

    tester: Tester
    tested: list[Lot] = field(repr=False)
    conditions: Mapping[str, str]
    against: str | None
    tolerance: float | None
    sources: tuple[Path, ...] = ()
    """The files and folders that the readings came from."""

    @property
    def rows(self) -> list[Line]:
        """One for each reading."""
        return [
            {"lot": entry.lot, "specimen": entry.specimen, "side": entry.side, "input": entry.name}
            | {"counted": not entry.left_out}
            | table_row(entry.line)
            | ({"error": entry.measured.error} if entry.measured.error else {})
            | ({"note": entry.line["note"]} if entry.line.get("note") else {})
            for lot in self.tested
            for entry in lot.entries
        ]

    @property
    def lots(self) -> list[Line]:
        """One line for each lot, ready for JSON."""
        return [self._line(lot) for lot in self.tested]

    @cached_property
    def html(self) -> str:
        """One printable page that needs no other file and runs no script."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {"percent": _percent, "data_uri": _data_uri, "sentence": _sentence}
        entries = [entry for lot in self.tested for entry in lot.counted]
        return environment.get_template("report.html").render(
            report=self,
            today=date.today(),
            version=__version__,
            ranges={
                key: _range(entries, key) for key in ("mm_per_pixel", "camera_distance_mm", "camera_tilt_deg")
            },
        )

    def save(self, output: str | os.PathLike[str] = DEFAULT_OUTPUT) -> Path:
        """Write the page, and beside it the tables of readings and of lots. Gives the page's path."""
        page = plan_output(self.sources, Path(output), "report.html", [".csv", _LOTS_TABLE])
        with made_from(*self.sources):
            write_table(companion(page, ".csv"), self.rows)
            write_table(
                companion(page, _LOTS_TABLE), [{**self.conditions, **line} for line in self.lots], ["lot"]
            )
            write_bytes(page, self.html.encode(errors="replace"))
        return page

    def _line(self, lot: Lot) -> Line:
        mean, nodes = lot.mean(), lot.mean("nodes")
        line: Line = {"lot": lot.name, "readings": len(lot.counted), "specimens": len(lot.specimens)}
        line |= _with_interval("drape_coefficient", *((mean.value, mean.margin) if mean else ()))
        line |= {f"drape_coefficient_{side}": lot.side_mean(side) for side in SIDES}
        line |= {
            "specimen_sd": mean and mean.sd,
            "reading_sd": lot.reading_sd,
            "nodes": nodes and nodes.value,
        }
        line |= {"specimen_mm": self.tester.specimen_mm, "disk_mm": self.tester.disk_mm}
        if self.against is not None and lot.name != self.against:
            found = lot.comparison
            line |= {"against": self.against, "tolerance": self.tolerance}
            line |= _with_interval("difference", *((found.difference, found.margin) if found else ()))
            line["verdict"] = found.verdict if found else "too few readings"
        if lot.departures:
            line["note"] = joined(lot.departures)
        return {key: round(value, 5) if isinstance(value, float) else value for key, value in line.items()}


def report(
    readings: str | os.PathLike[str] | Paths | Iterable[Reading],
    tester: Tester = CUSICK,
    *,
    conditions: Mapping[str, str] | None = None,
    against: str | os.PathLike[str] | None = None,
    tolerance: float | None = None,
    references: Paths = (),
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Measure a drape test's readings, and give the means by side, specimen and lot.

    `readings` are folders laid out as LOT/SPECIMEN/face or back, or `Reading`s. `conditions` are printed as
    given, such as the operator and the atmosphere. `against` is an approved lot, by name or as its folder,
    and `tolerance` is how far another lot's mean drape coefficient may lie from its own. `references` are
    pictures to pass over. A reading that fails or is doubtful is listed, and left out of the means.
    """
    if (against is None) != (tolerance is None):
        raise UsageError(
            "a verdict needs both the approved lot, as `against`, and a `tolerance` such as 0.05."
        )
    if tolerance is not None and not 0 < tolerance < 1:
        raise UsageError(
            f"`tolerance={tolerance:g}`: the coefficient runs from 0 to 1, so five points are 0.05."
        )
    entries, paths = [], []
    for item in [readings] if isinstance(readings, str | os.PathLike) else readings:
        if isinstance(item, Reading):
            entries.append(Entry(item.lot, item.specimen, item.side, item.name, take(item.source, tester)))
            _check_count(len(entries))
        else:
            paths.append(Path(item))
    found = readings_of(find_captures(paths, references))
    approved = None if against is None else os.fspath(against)
    # Readings from memory may come from a stranger, whose lot names must not open folders.
    if paths and approved and approved not in {one.lot for one in found} and Path(approved).is_dir():
        paths.append(Path(approved))
        found, approved = _with_approved(found, Path(approved), references)
    names = list(dict.fromkeys([*(entry.lot for entry in entries), *(one.lot for one in found)]))
    if approved is not None and approved not in names:
        raise UsageError(
            f"`against={approved}` is no lot here. Name one of {', '.join(names)}, or its folder."
        )
    if not names:
        raise UsageError("there are no readings. Give some captures.")
    _check_count(len(found))
    entries += _taken(found, tester, workers, progress)
    lots = _lots(entries, approved, tolerance)
    return Report(tester, lots, dict(conditions or {}), approved, tolerance, tuple(paths))


def _check_count(count: int) -> None:
    if count > MAX_READINGS:
        raise UsageError(f"a report holds at most {MAX_READINGS:,} readings. Report fewer lots at a time.")


def _with_approved(found: list[Reading], folder: Path, references: Paths) -> tuple[list[Reading], str]:
    """The readings with those of the approved lot's folder, which may be among them, and that lot's name."""
    own = readings_of(find_captures([folder], references))
    if len({one.lot for one in own}) != 1:
        raise UsageError(f"`against={folder}` holds several lots. Name the approved one's own folder.")
    files = {Path(one.name).resolve() for one in own}
    others = [one for one in found if Path(one.name).resolve() not in files]
    name = own[0].lot + (" (approved)" if own[0].lot in {one.lot for one in others} else "")
    return [*(replace(one, lot=name) for one in own), *others], name


def _taken(readings: list[Reading], tester: Tester, workers: int | None, progress: Progress) -> list[Entry]:
    sources = [one.source for one in readings]
    with closing(run_resumable(partial(take, tester=tester), sources, workers=workers)) as outcomes:
        return [
            Entry(
                one.lot,
                one.specimen,
                one.side,
                one.name,
                outcome.result or Measured(None, error=outcome.error),
            )
            for one, outcome in zip(readings, progress(outcomes, len(readings)), strict=True)
        ]


def _lots(entries: list[Entry], approved: str | None, tolerance: float | None) -> list[Lot]:
    by_name = defaultdict(list)
    for entry in entries:
        by_name[entry.lot].append(entry)
    lots = {name: Lot(name, own) for name, own in by_name.items()}
    standard = lots[approved].mean() if approved is not None else None
    for name, lot in lots.items():
        if standard and tolerance and name != approved and (mean := lot.mean()):
            lots[name] = replace(lot, comparison=compare(mean, standard, tolerance))
    return list(lots.values())


def _with_interval(key: str, value: float | None = None, margin: float | None = None) -> Line:
    low, high = (None, None) if value is None or margin is None else (value - margin, value + margin)
    return {key: value, f"{key}_low": low, f"{key}_high": high}


def _range(entries: list[Entry], key: str) -> tuple[float, float] | None:
    values = [entry.line[key] for entry in entries if entry.line.get(key) is not None]
    return (min(values), max(values)) if values else None


def _percent(share: float | None, sign: str = "") -> str:
    return "\N{EN DASH}" if share is None else f"{100 * share:{sign}.1f}".replace("-", "\N{MINUS SIGN}")


def _data_uri(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _sentence(message: str) -> str:
    """A message for a reader who has no options to type."""
    plain = reword(message, lambda keyword, value: f"the {keyword.replace('_', ' ')} {value or ''}".strip())
    return plain[:1].upper() + plain[1:]
