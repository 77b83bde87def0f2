import cv2
import numpy as np

from muslin.garment.flatten import Layout, flatten_garment
from muslin.model import load_model


def test_a_released_model_still_draws_its_own_outline_and_light(wearer, released_flatten_model):
    garment, page = wearer.in_a_top().garment("t-shirt"), Layout((192, 256))
    old, new = (flatten_garment(garment, page, model) for model in (released_flatten_model, None))
    masks = old.alpha > 127, new.alpha > 127
    assert 0.7 < np.logical_and(*masks).sum() / np.logical_or(*masks).sum() < 0.97
    assert abs(np.array(cv2.mean(old.picture, old.alpha)[:3]) - (60, 90, 170)).max() < 25
    assert load_model(released_flatten_model).card.recipe["stances"]
