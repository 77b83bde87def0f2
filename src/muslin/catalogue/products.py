"""A product has variants, and those have pictures."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from muslin.tables import find_column


@dataclass(frozen=True)
class Variant:
    """One thing that a customer can buy, such as a size of a colour."""

    line: int
    """Its line in the export."""
    key: str
    """Tells it from its product's other variants, in tomorrow's export too."""
    cells: dict[str, str]
    pictures: tuple[str, ...] = ()
    """Files or web addresses, as the export spells them."""


@dataclass(frozen=True)
class Product:
    name: str
    variants: tuple[Variant, ...]
    shared_pictures: tuple[str, ...] = ()
    """Those that the export gives to no variant in particular."""
    category: str = ""
    """The shop's own word for it, in lower case."""

    @property
    def pictures(self) -> tuple[str, ...]:
        """All of them once, with the variants' first."""
        own = (picture for variant in self.variants for picture in variant.pictures)
        return tuple(dict.fromkeys((*own, *self.shared_pictures)))


@dataclass(frozen=True)
class Catalogue:
    platform: str | None
    """"Magento", "Shopify", "WooCommerce" or "Google Merchant"; None for a table of the user's own."""
    key: str
    """The column that names the products."""
    products: tuple[Product, ...]
    separator: str = ","
    """The table's, which helps to tell a decimal comma."""

    @property
    def pictures(self) -> list[str]:
        return list(dict.fromkeys(picture for product in self.products for picture in product.pictures))


def assemble(name: str, variants: Sequence[Variant], gallery: Sequence[str], category: str) -> Product:
    """A product whose variants have distinct keys, and whose sizes have all the pictures of their colour.

    Exports often list a colour's further views under one of its sizes only.
    """
    by_first: dict[str, dict[str, None]] = defaultdict(dict)
    first_of_colour: dict[str, str] = {}
    colours = [
        variant.cells.get(find_column(variant.cells, "color", "colour") or "", "") for variant in variants
    ]
    for variant, colour in zip(variants, colours, strict=True):
        if variant.pictures:
            by_first[variant.pictures[0]].update(dict.fromkeys(variant.pictures))
            if colour:
                first_of_colour.setdefault(colour, variant.pictures[0])
    completed, seen = [], Counter[str]()
    for variant, colour in zip(variants, colours, strict=True):
        first = variant.pictures[0] if variant.pictures else first_of_colour.get(colour, "")
        seen[variant.key] += 1
        key = f"{variant.key}#{seen[variant.key]}"
        completed.append(replace(variant, key=key, pictures=tuple(by_first.get(first, ()))))
    owned = {picture for pictures in by_first.values() for picture in pictures}
    shared = tuple(picture for picture in dict.fromkeys(gallery) if picture not in owned)
    return Product(name, tuple(completed), shared, category)
