"""What the parser can see: a part for each pixel, the body's joints, and the kind of picture."""

from enum import IntEnum


class Part(IntEnum):
    BACKGROUND = 0
    SKIN = 1
    HAIR = 2
    ACCESSORY = 3
    T_SHIRT = 4
    SHIRT = 5
    JACKET = 6
    TROUSERS = 7
    JEANS = 8
    SKIRT = 9
    DRESS = 10

    @property
    def category(self) -> str:
        return self.name.lower().replace("_", "-")


TOPS = (Part.T_SHIRT, Part.SHIRT)
LEGWEAR = (Part.TROUSERS, Part.JEANS)
BOTTOMS = (*LEGWEAR, Part.SKIRT)
GARMENTS = (*TOPS, Part.JACKET, *BOTTOMS, Part.DRESS)
FAMILIES = (TOPS, (Part.JACKET,), LEGWEAR, (Part.SKIRT,), (Part.DRESS,))
"""Garments of one family are cut alike."""


class Joint(IntEnum):
    """Each joint comes as a pair: the one on the picture's left, then the one on its right."""

    SHOULDER = 0
    ELBOW = 2
    WRIST = 4
    HIP = 6
    KNEE = 8
    ANKLE = 10


JOINT_COUNT = 12


class Scene(IntEnum):
    NOTHING = 0
    WORN = 1
    FLAT = 2
