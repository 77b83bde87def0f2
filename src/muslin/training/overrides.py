"""Read and change any field of a recipe by its dotted name, such as `losses.content.weight`."""

import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from muslin.errors import UsageError


def settings(part: Any, prefix: str = "") -> dict[str, Any]:
    """Every value of a recipe under its dotted name. As overrides, they give the same recipe again."""
    found: dict[str, Any] = {}
    hints = get_type_hints(type(part))
    for field in fields(part):
        name, value = prefix + field.name, getattr(part, field.name)
        if is_dataclass(value):
            chosen = len(_kinds(hints[field.name])) > 1
            found |= part_settings(value, name) if chosen else settings(value, name + ".")
        elif _is_parts(value):
            for member in value:
                found |= settings(member, f"{name}.{_kind(type(member))}.")
        else:
            found[name] = TypeAdapter(Any).dump_python(value, mode="json")
    return found


def part_settings(part: Any, name: str) -> dict[str, Any]:
    """The settings that make the recipe's field `name` this part, where it may hold other kinds."""
    return {f"{name}.kind": _kind(type(part)), **settings(part, name + ".")}


def override[Part](recipe: Part, changes: Mapping[str, Any]) -> Part:
    """A copy with these values. Tables may be nested or dotted, and a value may be text as typed."""
    # A part's kind comes first, since choosing it resets the part's fields.
    for name, value in sorted(_dotted(changes), key=lambda change: not change[0].endswith(".kind")):
        recipe = _changed(recipe, name.replace("-", "_").split("."), value, name)
    return recipe


def read_overrides(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        raise UsageError(f"{path}: there is no such file. Check the path.") from None
    except ValueError as error:
        raise UsageError(f"{path}: this is not TOML ({error}). Write lines such as: steps = 1000") from None


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _kind(kind: type) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower()


def _kinds(hint: Any) -> dict[str, Any]:
    """The dataclasses that a field may hold, by name."""
    if isinstance(hint, type) and is_dataclass(hint):
        return {_kind(hint): hint}
    return {name: kind for member in get_args(hint) for name, kind in _kinds(member).items()}


def _is_parts(value: Any) -> bool:
    return isinstance(value, tuple) and bool(value) and all(map(is_dataclass, value))


def _changed(part: Any, path: list[str], value: Any, name: str) -> Any:
    head, *rest = path
    hint = _choose({f.name: get_type_hints(type(part))[f.name] for f in fields(part)}, head, name)
    old = getattr(part, head)
    new: Any
    if _is_parts(old):
        kind = _choose(_kinds(hint), rest[0] if rest else "", name)
        members = old if kind in map(type, old) else (*old, kind())
        new = tuple(_changed(m, rest[1:] or [""], value, name) if type(m) is kind else m for m in members)
    elif is_dataclass(old) and (not rest or (rest == ["kind"] and len(_kinds(hint)) > 1)):
        kind = _choose(_kinds(hint), str(value).lower().replace("-", "_"), name)
        new = old if type(old) is kind else kind()
    elif is_dataclass(old):
        new = _changed(old, rest, value, name)
    elif rest:
        raise UsageError(f"{name}: {head} is a single value. Set {head} itself.")
    else:
        new = _parsed(value, hint, name)
    return replace(part, **{head: new})


def _choose(choices: Mapping[str, Any], key: str, name: str) -> Any:
    if key not in choices:
        raise UsageError(f"{name}: the recipe has no '{key}' there. Use one of: {', '.join(choices)}.")
    return choices[key]


def _parsed(value: Any, hint: Any, name: str) -> Any:
    if isinstance(value, str) and getattr(hint, "__origin__", None) is tuple:
        with suppress(ValueError):
            value = tomllib.loads(f"value = {value}")["value"]
        if not isinstance(value, list):
            value = re.split(r"\s*,\s*|(?<=\d)[xX](?=\d)", str(value).strip("[]() "))
    if isinstance(value, str) and getattr(hint, "__origin__", None) is Literal:
        value = next((choice for choice in get_args(hint) if str(choice) == value.lower()), value)
    try:
        parsed = TypeAdapter(hint).validate_python(value)
    except ValidationError as error:
        raise UsageError(f"{name} cannot be {value!r}. {error.errors()[0]['msg']}.") from None
    if isinstance(parsed, float) and not math.isfinite(parsed):
        raise UsageError(f"{name} cannot be {value!r}. Give a finite number.")
    return parsed
