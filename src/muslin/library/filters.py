"""Turn conditions such as "price<50" into a query for the variants that meet them all."""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from muslin.errors import UsageError
from muslin.library.amounts import (
    MEASURES,
    SHARED_SIGNS,
    conversion,
    read_amount,
    search_text,
    unit_in_heading,
)
from muslin.tables import find_column, fold, number_readings

_CONDITION = re.compile(r"(.+?)(<=|>=|!=|==?|<|>|~)(.*)", re.S)
_MOST_CHOICES = 200
# Longer codes, such as serial numbers, do not survive as floats.
_LARGEST_NUMBER = 1e15


@dataclass(frozen=True)
class Filter:
    """SQL that tests the rows of `ROWS`: each entry with each variant that it shows, or with none."""

    ROWS = "entries LEFT JOIN shows ON shows.entry = entries.id"
    test: str = "1"
    values: tuple[object, ...] = ()

    def __and__(self, other: Filter) -> Filter:
        return Filter(f"{self.test} AND {other.test}", self.values + other.values)

    def __or__(self, other: Filter) -> Filter:
        return Filter(f"({self.test} OR {other.test})", self.values + other.values)

    def select(self, db: sqlite3.Connection, columns: str, rest: str = "") -> sqlite3.Cursor:
        return db.execute(f"SELECT {columns} FROM {self.ROWS} WHERE {self.test} {rest}", self.values)


def make_filter(db: sqlite3.Connection, where: Sequence[str]) -> Filter:
    """Refuses a comparison of numbers that some cell, among those that the other conditions admit, defies."""
    fields = {str(name): field for field, name in db.execute("SELECT id, name FROM columns")}
    by_text, comparisons = Filter(), []
    for condition in where:
        parts = _CONDITION.fullmatch(condition.encode(errors="replace").decode())
        if not parts:
            raise UsageError(
                f"the filter {condition!r} compares nothing. Write it as fibre=wool or price<50."
            )
        name, sign, value = (part.strip() for part in parts.groups())
        column = find_column(fields, name)
        if value.count("|") >= _MOST_CHOICES:
            raise UsageError(f"the filter on {name} lists over {_MOST_CHOICES} values. List fewer.")
        if sign[0] in "<>" and column:
            comparisons.append((condition, column, sign, value))
        elif sign[0] not in "<>" and (column or fold(name) == "name"):
            by_text &= _text_filter(fields.get(column or ""), fold(name) == "name", sign, value)
        else:
            known = ", ".join(dict.fromkeys(["name", *fields]))
            raise UsageError(f"the filter {condition!r} names no column of this library. It has: {known}.")
    whole = by_text
    for condition, column, sign, value in comparisons:
        try:
            whole &= _number_filter(db, by_text, fields[column], column, sign, value)
        except ValueError as cause:
            raise UsageError(f"the filter {condition!r} {cause}") from None
    return whole


def _cells(field: int, test: Filter) -> Filter:
    return Filter(
        f"variant IN (SELECT variant FROM cells WHERE field = {field} AND {test.test})", test.values
    )


def _text_filter(field: int | None, is_name: bool, sign: str, value: str) -> Filter:
    choices = tuple(map(search_text, value.split("|")))
    one = "instr(folded, ?)" if sign == "~" else "folded = ?"
    texts = Filter(f"({' OR '.join([one] * len(choices))})", choices)
    found = texts if is_name else Filter("0")
    if field is not None:
        for choice in value.split("|") if sign != "~" else ():
            if (number := _typed_number(choice)) is not None:
                texts |= Filter("(number = ? AND ? IN ('', unit))", (number, read_amount(choice).unit))
        found = found | _cells(field, texts) if is_name else _cells(field, texts)
    return Filter(f"NOT coalesce({found.test}, 0)", found.values) if sign == "!=" else found


def _number_filter(
    db: sqlite3.Connection, among: Filter, field: int, column: str, sign: str, value: str
) -> Filter:
    number, wanted = _typed_number(value), read_amount(value).unit
    if number is None:
        raise ValueError("needs a plain number, such as 1250.5, with or without a unit.")
    cells = f"FROM cells WHERE field = {field}"
    if among.values:
        cells += f" AND variant IN (SELECT variant FROM {Filter.ROWS} WHERE {among.test})"

    def named(variant: int) -> str:
        query = (
            f"SELECT name, text FROM {Filter.ROWS} JOIN cells USING (variant) WHERE variant = ? AND field = ?"
        )
        name, text = db.execute(query, (variant, field)).fetchone() or ("", "")
        return f"{str(text)[:60]!r} for {name}"

    if not db.execute("SELECT 1 FROM cells WHERE field = ? AND number IS NOT NULL", (field,)).fetchone():
        texts = db.execute("SELECT CAST(text AS TEXT) FROM cells WHERE field = ? LIMIT 1", (field,))
        if not any(read_amount(text).digits for (text,) in texts):
            raise ValueError(f"needs numbers, but {column} holds none. Use = or ~.")
    # A cell with no digit, such as "on request", has no amount, like an empty one.
    unread = f"SELECT variant, CAST(text AS TEXT) {cells} AND number IS NULL AND text GLOB '*[0-9]*' LIMIT 1"
    for variant, text in db.execute(unread, among.values):
        readings = sorted(set(number_readings(read_amount(text).digits).values()), key=abs)
        doubt = f"may mean {' or '.join(f'{n:g}' for n in readings)}" if readings else "is not one number"
        raise ValueError(
            f"needs numbers, but {column} is {named(variant)}, which {doubt}. "
            "Mend that cell, or add a condition that leaves it out."
        )
    units = f"SELECT unit, min(variant) {cells} AND number IS NOT NULL GROUP BY unit"
    examples = {str(unit): variant for unit, variant in db.execute(units, among.values)}
    try:
        factors = _factors(list(examples), unit_in_heading(column), wanted)
    except ValueError as remedy:
        mixed = " and ".join(named(variant) for variant in list(examples.values())[-3:])
        raise ValueError(f"cannot compare {column}, which is {mixed}. {remedy}") from None
    tests = Filter("0")
    for unit, factor in factors.items():
        # Rounding keeps 0.15 kg from being a hair over or under 150 g.
        tests |= Filter(f"(unit = ? AND number {sign} ?)", (unit, float(f"{number / factor:.15g}")))
    return _cells(field, tests)


def _factors(units: list[str], heading: str, wanted: str) -> dict[str, float]:
    """For each of the cells' units that takes part, what turns its amounts into the filter's unit."""
    named = sorted({unit or heading for unit in units} - {""})
    for sign, currencies in SHARED_SIGNS.items():
        if sign in named and sum(unit in currencies for unit in named) == 1:
            named.remove(sign)
    is_measure = any(unit in MEASURES[measure] for unit in named for measure in ("mass", "length"))
    if "" in units and not heading and (len(named) > 1 or is_measure):
        example = "weight (g)" if is_measure else "price (EUR)"
        raise ValueError(f"Give every cell its unit, or put the usual one in the heading, as in {example!r}.")
    if not wanted and not heading and len(named) > 1:
        raise ValueError(f"Say which unit the limit is in, as in '50 {named[0]}'.")
    is_chosen, wanted = bool(wanted), wanted or heading or "".join(named)
    bare = heading or "".join(named) or wanted
    factors = {unit: conversion(unit or bare, wanted) for unit in units}
    alike = {unit for unit in named if unit in SHARED_SIGNS or unit in SHARED_SIGNS.get(wanted, ())}
    if len({unit for unit in named if conversion(unit, wanted)}) > 1 and alike:
        raise ValueError("Write each currency as its code, such as USD.")
    if units and not any(factors.values()):
        raise ValueError(f"None of it is in {wanted}.")
    if not is_chosen and not all(factors.values()):
        raise ValueError(f"Say which unit the limit is in, as in '50 {wanted}'.")
    return {unit: factor for unit, factor in factors.items() if factor}


def _typed_number(text: str) -> float | None:
    """In a filter, a point is a decimal sign, and so is a comma that cannot part thousands."""
    digits = read_amount(text).digits
    readings = number_readings(digits)
    if "," in digits and len(readings) > 1:
        return None
    number = readings.get(".", readings.get(","))
    return number if number is None or abs(number) < _LARGEST_NUMBER else None
