"""What a garment is called: its fine kind, its category, and where on the body it is worn."""

from dataclasses import dataclass

CATEGORIES = {
    "t-shirt": "top",
    "shirt": "top",
    "jacket": "top",
    "trousers": "bottom",
    "jeans": "bottom",
    "skirt": "bottom",
    "dress": "dress",
}
"""Each category, with the word by which a user asks for it."""
GROUPS = tuple(dict.fromkeys(CATEGORIES.values()))


@dataclass(frozen=True)
class Kind:
    name: str
    category: str

    @property
    def group(self) -> str:
        return CATEGORIES[self.category]

    def is_cut_like(self, other: Kind) -> bool:
        """Whether both hang from the same place, and agree in having legs."""
        return self.group == other.group and (self.name == "skirt") == (other.name == "skirt")


_NAMES = {
    "t-shirt": ("t-shirt", "long-sleeved top", "sweatshirt", "jumper", "hoodie", "polo", "tank top", "bra"),
    "shirt": ("shirt", "blouse"),
    "jacket": ("jacket", "hoodie", "blazer", "coat", "cardigan", "waistcoat"),
    "trousers": ("trousers", "joggers", "leggings", "shorts"),
    "jeans": ("jeans", "shorts"),
    "skirt": ("skirt",),
    "dress": ("dress", "jumpsuit"),
}
KINDS = tuple(Kind(name, category) for category, names in _NAMES.items() for name in names)
"""In the order of the segmenter's outputs.

A hoodie that zips open is a jacket, and denim shorts are jeans.
"""
