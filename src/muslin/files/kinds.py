"""The kinds of file that Muslin reads and writes, and the sizes of its pictures."""

import re

from muslin.errors import UsageError

PICTURE_OUTPUT_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")
PICTURE_SUFFIXES = (*PICTURE_OUTPUT_SUFFIXES, ".jfif", ".avif", ".gif", ".heic", ".heif")
PICTURE_SIDES = range(16, 8193)
"""The widths and heights at which a picture may be made."""
MESH_SUFFIXES = (".ply", ".obj", ".stl", ".glb")


def parse_size(text: str) -> tuple[int, int]:
    """(width, height) in pixels from "768x1024"."""
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text)
    if not match or not all(int(side) in PICTURE_SIDES for side in match.groups()):
        raise UsageError(
            f"`size={text}`: give width x height, "
            f"each from {PICTURE_SIDES[0]} to {PICTURE_SIDES[-1]}, such as 768x1024."
        )
    return int(match[1]), int(match[2])
