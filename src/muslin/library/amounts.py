"""Read a cell as a filter compares it: as a number with a unit or a currency, and as text."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from muslin.tables import fold, number_readings

MEASURES = {
    "mass": {"mg": 0.001, "g": 1.0, "kg": 1000.0, "oz": 28.349523125, "lb": 453.59237},
    "length": {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "ft": 304.8, "yd": 914.4},
    "mass by area": {"g/m2": 1.0, "kg/m2": 1000.0, "oz/yd2": 28.349523125 / 0.9144**2},
}
"""Units that convert into one another, each with its size in the first whose size is 1."""

SHARED_SIGNS = {
    "$": ("usd", "cad", "aud", "nzd", "sgd", "hkd", "mxn"),
    "\u00a5": ("jpy", "cny"),
    "kr": ("sek", "nok", "dkk", "isk"),
}
"""Signs that may stand for any of several currencies."""

_SPELLINGS = {
    spelling: unit
    for unit, spellings in {
        "eur": "\u20ac euro euros",
        "gbp": "\u00a3",
        "usd": "us$ $us",
        "cad": "c$ ca$",
        "aud": "a$ au$",
        "nzd": "nz$",
        "hkd": "hk$",
        "brl": "r$",
        "inr": "\u20b9 rs",
        "krw": "\u20a9",
        "chf": "fr sfr",
        "pln": "z\u0142",
        "czk": "k\u010d",
        "g": "gr gram grams",
        "kg": "kgs",
        "lb": "lbs",
        "in": 'inch inches "',
        "g/m2": "gsm g/m^2 g/qm gr/m2",
    }.items()
    for spelling in spellings.split()
}
_KNOWN = {*_SPELLINGS.values(), *SHARED_SIGNS, "%"}.union(*MEASURES.values(), *SHARED_SIGNS.values())
_LONGEST = 60
_AMOUNT = re.compile(
    r"(?:(?:from|ab|d\u00e8s|desde|vanaf|da|\u00e0 partir de|ca\.|about|~) ?)?"
    r"(?P<sign>[-+\u2212]?)(?P<before>[^\d\s.,+-]{1,4}\.?)? ?"
    r"(?P<digits>[-+]?[\d.,][\d.,'\u2019 ]*?(?:e[-+]?\d{1,3})?)(?:[.,][-\u2013\u2014]{1,2})?"
    r"(?:(?P<gap> ?)(?P<after>[^\d\s.,+'\u2013\u2014-]\S{0,11}))?"
)


@dataclass(frozen=True, slots=True)
class Amount:
    digits: str = ""
    """The number as it was typed; empty where the text is no amount."""
    unit: str = ""
    """In one spelling, such as "eur" or "g/m2"."""

    @property
    def number(self) -> float | None:
        """None also where it depends on which sign is the decimal one, as in "1,234"."""
        readings = set(number_readings(self.digits).values())
        return readings.pop() if len(readings) == 1 else None


@lru_cache(maxsize=65_536)
def read_amount(text: str) -> Amount:
    """Read such as "45,-", "CHF 20.-", "US$20", "From 15" or "120 g/m2", but no code such as "2XL"."""
    match = _AMOUNT.fullmatch(fold(text)) if len(text) <= _LONGEST else None
    if not match or not number_readings(digits := match["sign"] + match["digits"]):
        return Amount()
    before, after = (unit_of(match[side] or "") for side in ("before", "after"))
    if (before and not _is_unit(before)) or (after and not match["gap"] and not _is_unit(after)):
        return Amount()
    if before and after and before != after and after not in SHARED_SIGNS.get(before, ()):
        return Amount()
    return Amount(digits, after or before)


def unit_of(spelling: str) -> str:
    text = fold(spelling).rstrip(".")
    return _SPELLINGS.get(text, text)


def unit_in_heading(column: str) -> str:
    """ "g" for "Weight (g)"."""
    bracketed = re.search(r"[(\[](?:in )?([^)\]]+)", column)
    return unit if bracketed and _is_unit(unit := unit_of(bracketed[1])) else ""


def conversion(unit: str, into: str) -> float | None:
    """What an amount in one unit is multiplied by to be in another; None where it cannot be."""
    if unit == into or unit in SHARED_SIGNS.get(into, ()) or into in SHARED_SIGNS.get(unit, ()):
        return 1.0
    sizes = next((sizes for sizes in MEASURES.values() if unit in sizes and into in sizes), None)
    return sizes[unit] / sizes[into] if sizes else None


def _is_unit(unit: str) -> bool:
    return unit in _KNOWN or (len(unit) == 1 and unicodedata.category(unit) == "Sc")


def search_text(text: str) -> str:
    """The same for texts that differ only in case, spacing or Latin accents: "cleo" for "Cl\u00e9o"."""
    folded = fold(text)
    if folded.isascii():
        return folded
    # Other scripts' marks tell words apart, as in Japanese and Russian.
    bare = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", folded))
    return unicodedata.normalize("NFC", bare).translate(_STRUCK_LETTERS)


_STRUCK_LETTERS = str.maketrans(
    {
        "\u00f8": "o",
        "\u0142": "l",
        "\u0111": "d",
        "\u0131": "i",
        "\u00e6": "ae",
        "\u0153": "oe",
        "\u2019": "'",
    }
)
