"""The card inside each model file: all that is needed to run it, and where it came from."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from muslin.errors import UsageError

CARD_KEY = "muslin.card"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Source:
    """Data or pretrained weights that a model learned from."""

    name: str
    licence: str
    credit: str = ""
    commercial_use: bool | None = None
    """None where the licence does not say, or is not known."""


@dataclass(frozen=True)
class Card:
    task: str
    """Which code runs the model: "flatten", "fill", "translate" or a descriptor's name."""
    conventions: dict[str, Any] = field(default_factory=dict)
    """Sizes, ranges and meanings of the inputs and outputs, in the task's own terms."""
    recipe: dict[str, Any] = field(default_factory=dict)
    data: tuple[Source, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Card:
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION:
                raise UsageError(
                    f"its card has format {fields['format_version']}, from a later Muslin. Upgrade."
                )
            return cls(**{**fields, "data": tuple(Source(**source) for source in fields["data"])})
        except ValueError, KeyError, TypeError:
            raise UsageError("it has no Muslin card. Make one with muslin train or muslin convert.") from None
