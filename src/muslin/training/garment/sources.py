"""The data behind the shipped garment models, as their cards credit it."""

from typing import Literal

from muslin.garment.sorting import STREET_SET
from muslin.model import Source

PAIRS = Source("VITON-HD", "CC BY-NC 4.0", "Choi, Park, Lee and Choo, CVPR 2021", commercial_use=False)
STREET = Source(STREET_SET, "Apache-2.0 (photographers unnamed)", "Yang, Luo and Lin, CVPR 2014")
HOME = Source("clothing-dataset", "CC0", "Alexey Grigorev and contributors", commercial_use=True)
OWN_PHOTOS = Source("The trainer's own photos", "not stated")
LABELLERS = Source(
    "Labels by DINOv2-small and MediaPipe Pose", "Apache-2.0", "Meta; Google", commercial_use=True
)


Credit = Literal["own", "viton-hd", "synthetic"]
OF_PAIRS = {
    "own": (Source("The trainer's own pairs", "not stated"),),
    "viton-hd": (PAIRS,),
    "synthetic": (STREET, HOME),
}
OF_SET = {"street": STREET, "studio": PAIRS, "catalogue": PAIRS, "home": HOME}
