"""The kinds of file that Muslin reads and writes."""

PICTURE_OUTPUT_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")
PICTURE_SUFFIXES = (*PICTURE_OUTPUT_SUFFIXES, ".jfif", ".heic", ".heif")
PICTURE_SIDES = range(16, 8193)
"""The widths and heights at which a picture may be made."""
MESH_SUFFIXES = (".ply", ".obj", ".stl", ".glb")
