from dataclasses import replace

import pytest

from muslin import MuslinError
from muslin.garment.flatten import choose
from muslin.garment.segment.classes import Layer


def test_the_skirt_of_what_looks_like_a_dress_is_given_on_request(wearer):
    outfit = wearer.in_a_top(hem=35).wearing(Layer.LOWER, [(0, 35), (16, 35), (22, 80), (0, 80)])
    dress = replace(outfit.garment("dress"), layers=(Layer.UPPER, Layer.LOWER))
    assert choose([dress], None).category == "dress"
    assert choose([dress], "bottom").box[1] == pytest.approx(wearer.pixels((0, 35))[1], abs=4)


def test_a_plain_top_is_not_passed_off_as_a_dress_or_a_bottom(wearer):
    for group in ("dress", "bottom"):
        with pytest.raises(MuslinError, match=f"no {group} is in view"):
            choose([wearer.in_a_top().garment("t-shirt")], group)
