"""Printed markers, which the scanner's targets and the cover disk share."""

import io
from collections.abc import Sequence

import cv2
from PIL import Image

MARKERS = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_1000)
PAPERS_MM = ((297, 210), (420, 297), (594, 420), (841, 594), (1189, 841))
"""A4 to A0."""


def true_scale_pdf(pages: Sequence[Image.Image], px_per_mm: float) -> bytes:
    content = io.BytesIO()
    pages[0].save(
        content, "PDF", resolution=px_per_mm * 25.4, save_all=True, append_images=pages[1:], title="Muslin"
    )
    return content.getvalue()
