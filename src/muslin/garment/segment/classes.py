"""What the segmenter tells apart: each pixel's layer, the body's keypoints, and the kind of picture."""

from enum import IntEnum

from muslin.garment.kinds import KINDS


class Layer(IntEnum):
    """Clothes are classed by where they lie, so that doubt about a garment's name cannot split it in two."""

    BACKGROUND = 0
    SKIN = 1
    HAIR = 2
    ACCESSORY = 3
    UPPER = 4
    """The outermost garment that hangs from the shoulders."""
    INNER = 5
    """A top or a dress that shows under the upper layer."""
    LOWER = 6


CLOTHES = (Layer.UPPER, Layer.INNER, Layer.LOWER)


class Keypoint(IntEnum):
    """Each comes as a pair: the one on the picture's left, then the one on its right."""

    SHOULDER = 0
    ELBOW = 2
    WRIST = 4
    HIP = 6
    KNEE = 8
    ANKLE = 10


KEYPOINTS = 12


class Scene(IntEnum):
    NOTHING = 0
    WORN = 1
    FLAT = 2


IN_VIEW, WAISTBAND = len(KINDS), len(KINDS) + 1
"""A garment has a logit for each kind, and then these: its share in view, and that its waistband shows."""

CELL_PX = 16
"""The side of a view's square that the backbone describes with one token."""
