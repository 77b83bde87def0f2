from dataclasses import replace

import pytest

from muslin import MuslinError
from muslin.garment.flatten import choose
from muslin.garment.kinds import KINDS
from muslin.garment.segment.classes import Layer
from muslin.garment.segment.find import Garment, _joined


def test_the_skirt_of_what_looks_like_a_dress_is_given_on_request(wearer):
    outfit = wearer.in_a_top(hem=35).wearing(Layer.LOWER, [(0, 35), (16, 35), (22, 80), (0, 80)])
    dress = replace(outfit.garment("dress"), layers=(Layer.UPPER, Layer.LOWER))
    assert choose([dress], None).category == "dress"
    assert choose([dress], "bottom").box[1] == pytest.approx(wearer.pixels((0, 35))[1], abs=4)


def test_a_plain_top_is_not_passed_off_as_a_dress_or_a_bottom(wearer):
    for group in ("dress", "bottom"):
        with pytest.raises(MuslinError, match=f"no {group} is in view"):
            choose([wearer.in_a_top().garment("t-shirt")], group)


@pytest.mark.parametrize(("top", "garments"), [(31, 1), (5, 2)])
def test_a_waistband_that_was_taken_for_a_top_joins_its_shorts(wearer, top, garments):
    shorts = wearer.wearing(Layer.LOWER, [(0, 38), (14, 38), (18, 75), (2, 75), (0, 61)])
    figure = shorts.wearing(Layer.UPPER, [(0, top), (13, top), (14, 38), (0, 38)]).garment("shorts").figure
    each = [Garment(figure, (layer,)) for layer in (Layer.LOWER, Layer.UPPER, Layer.INNER)]
    assert sum(garment.area > 0 for garment in _joined(each, 0.005)) == garments


@pytest.mark.parametrize(("dress_logit", "garments"), [(9.5, 2), (11, 1)])
def test_a_top_and_a_skirt_are_joined_only_if_they_are_surely_one_dress(wearer, dress_logit, garments):
    outfit = wearer.in_a_top(hem=35).wearing(Layer.LOWER, [(0, 35), (16, 35), (22, 80), (0, 80)])
    figure = outfit.garment("blouse").figure
    figure.garments[..., [known.name for known in KINDS].index("dress")] = dress_logit
    each = [Garment(figure, (layer,)) for layer in (Layer.UPPER, Layer.LOWER, Layer.INNER)]
    assert sum(garment.area > 0 for garment in _joined(each, 0.005)) == garments


@pytest.mark.parametrize(("hoodie_logit", "kind"), [(9.5, "sweatshirt"), (11, "hoodie")])
def test_only_a_sure_hoodie_is_called_one(wearer, hoodie_logit, kind):
    garment = wearer.in_a_top().garment("sweatshirt")
    garment.figure.garments[..., [known.name for known in KINDS].index("hoodie")] = hoodie_logit
    assert garment.kind == kind
