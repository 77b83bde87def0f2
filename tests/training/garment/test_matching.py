import cv2
import numpy as np
import pytest

from muslin.garment import pattern
from muslin.garment.catalogue import catalogue_mask, page_colour
from muslin.pictures import encode_picture, read_rgb
from muslin.training.garment.landmarks import fit_landmarks

# The right half of each outline, from the back of the neck round to the middle of the hem.
T_SHIRT = [(0, 70), (42, 60), (112, 98), (156, 205), (108, 222), (100, 190), (104, 450), (0, 456)]
SWEATER = [
    (0, 60),
    (38, 52),
    (104, 88),
    (140, 250),
    (152, 460),
    (120, 462),
    (104, 260),
    (92, 200),
    (90, 400),
    (0, 404),
]


def catalogue_picture(half, colour):
    outline = np.vstack([half, np.multiply(half, (-1, 1))[::-1]]) + np.array([192, 0])
    mask = cv2.fillPoly(np.zeros((512, 384), np.uint8), [outline], 1) > 0
    return read_rgb(encode_picture(np.where(mask[..., None], np.uint8(colour), np.uint8(246)), ".jpg")), mask


@pytest.mark.parametrize("colour", [(10, 10, 10), (200, 30, 40), (252, 252, 252)])
def test_a_garment_is_told_from_its_page_even_white_on_white(colour):
    picture, true = catalogue_picture(T_SHIRT, colour)
    found = catalogue_mask(picture, page_colour(picture))
    assert (found & true).sum() / (found | true).sum() > 0.98


@pytest.mark.parametrize(("half", "sleeve", "cuff", "hem"), [(T_SHIRT, 0.35, 3, 6), (SWEATER, 1, 4, 8)])
def test_landmarks_land_on_the_corners_of_cuff_and_hem(half, sleeve, cuff, hem):
    landmarks = fit_landmarks(catalogue_picture(half, 0)[1], sleeve).landmarks
    for landmark, corner in ((pattern.CUFF_OUTER, cuff), (pattern.HEM, hem), (pattern.HEM_CENTRE, -1)):
        assert np.hypot(*(landmarks[landmark] - half[corner])) < 10
