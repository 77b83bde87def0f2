"""Faster forms of the wide 3x3 convolutions in which a large generator spends most of its time."""
