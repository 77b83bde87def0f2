"""The data behind the shipped garment models, as their cards credit it."""

from typing import Literal

from muslin.model import Source

STREET = Source("Clothing Co-Parsing", "Apache-2.0", "Yang, Luo and Lin, CVPR 2014", commercial_use=True)
PEOPLE = Source(
    "Photos of people, in part from Fashionpedia",
    "CC BY 2.0, Unsplash, Pexels, Burst and Freestocks",
    "Their photographers; Jia and others, ECCV 2020",
    commercial_use=True,
)
HOME = Source("clothing-dataset", "CC0", "Alexey Grigorev and contributors", commercial_use=True)
LABELLERS = Source(
    "Labels by SAM 2.1, SigLIP and MediaPipe Pose", "Apache-2.0", "Meta; Google", commercial_use=True
)
DINO = Source("facebook/dinov2-small", "Apache-2.0", "Meta", commercial_use=True)
VITON_HD = Source("VITON-HD", "CC BY-NC 4.0", "Choi, Park, Lee and Choo, CVPR 2021", commercial_use=False)
OWN_PHOTOS = Source("The trainer's own photos", "not stated")

Credit = Literal["own", "viton-hd"]
OF_PAIRS = {"own": Source("The trainer's own pairs", "not stated"), "viton-hd": VITON_HD}
OF_SET = {"street": STREET, "people": PEOPLE, "home": HOME, "studio": OWN_PHOTOS, "catalogue": OWN_PHOTOS}
