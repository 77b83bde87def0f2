"""What was seen stays, what was hidden is inpainted, and the wearer's shading goes."""

from dataclasses import replace

import cv2
import numpy as np

from muslin.garment.catalogue import catalogue_mask, page_colour
from muslin.garment.flatten import Layout, flatten_garment
from muslin.garment.segment.classes import Layer
from muslin.garment.segment.edges import Palettes, settled, trims
from muslin.garment.segment.morphology import without_islands
from muslin.garment.texture.neck import _tidied
from muslin.garment.texture.page import Page
from muslin.garment.warp.masks import Region
from muslin.pictures import encode_picture, read_rgb

PAGE = Layout((384, 512))
Y, X = np.indices((900, 560))
TRUNK = np.s_[230:420, 130:254]


def test_an_edge_that_the_segmenter_misplaces_is_settled_by_the_photos_colours():
    true = np.hypot(X - 280, Y - 300)[:600] < 150
    picture = np.where(true[..., None], np.uint8((60, 90, 170)), np.uint8((200, 200, 190)))
    rough = cv2.GaussianBlur(np.roll(true, 4, axis=1).astype(np.float32), (0, 0), 4)
    regions = (rough > 0.5).view(np.uint8)
    assert (settled(rough, regions, Palettes.of(picture, regions, rough < 0)) != true).sum() < 0.1 * (
        (rough > 0.5) != true
    ).sum()


def test_no_backdrop_skin_or_hair_is_left_on_the_garment(wearer):
    hairy = wearer.in_a_top().wearing(Layer.HAIR, [(7, -30), (11, -10), (13, 16), (8, 14), (6, -12)])
    result = flatten_garment(hairy.garment("t-shirt"), PAGE)
    red, green, blue = result.picture[result.alpha == 255].T.astype(int)
    assert (blue < np.maximum(red, green) + 25).sum() < 30
    assert 0.03 < result.inpainted < 0.3


def test_a_white_neckband_that_the_segmenter_took_for_skin_is_kept(wearer):
    top = wearer.in_a_top()
    garment = top.garment("t-shirt", (20, 30, 70))
    band = (cv2.dilate(np.uint8(top.layers == Layer.UPPER), np.ones((15, 15))) > 0) & (
        top.layers == Layer.SKIN
    )
    garment.figure.photo[band & (Y < 200)] = 245
    result = flatten_garment(garment, PAGE)
    assert (result.picture[result.alpha == 255].min(axis=1) > 200).sum() > 600


def test_a_band_across_the_body_is_a_trim_and_a_lit_strip_down_an_arm_is_not():
    regions = np.where((X < 300) & (Y > 300), np.uint8(Region.GARMENT), np.uint8(Region.SKIN))
    band = (abs(X - 150) < 50) & (Y > 292) & (Y <= 300)
    strip, speck = (X >= 300) & (X < 308) & (abs(Y - 500) < 50), (abs(X - 250) < 4) & (Y > 292) & (Y <= 300)
    assert np.array_equal(trims(band | strip | speck, regions), band)


def test_creases_and_shadows_go_and_a_print_stays(wearer):
    folds = 1 - 0.3 * np.maximum(np.sin((X + 0.5 * Y) / 7) * np.sin(Y / 45), 0) ** 2 - (X - 200) / 900
    printed = np.hypot(X - 280, Y - 235) < 16
    cloth = np.where(printed[..., None], (110, 110, 110), (205, 205, 205)) * folds[..., None]
    picture = flatten_garment(wearer.in_a_top().garment("t-shirt", cloth), PAGE).picture[..., 0]
    assert picture[TRUNK].std() < 0.75 * cloth[300:420, 220:340].std()
    assert cv2.blur(picture, (15, 15))[150:230, 170:214].min() < 0.7 * np.median(picture[TRUNK])


def test_a_v_neck_stays_pointed_and_a_scoop_stays_round(wearer):
    def fullness(neckline):
        """The opening's width three quarters of the way down, over its greatest width."""
        result = flatten_garment(wearer.in_a_top(neckline).garment("t-shirt", (120, 120, 120)), PAGE)
        widths = ((result.picture[..., 0] < 98) & (result.alpha == 255))[:256, 120:264].sum(axis=1)
        rows = np.flatnonzero(widths > 2)
        return widths[rows[3 * len(rows) // 4]] / widths.max()

    assert fullness([(0, 8), (4, 0), (8, -7.5)]) < 0.45 < 0.55 < fullness([(0, 8), (4, 7), (7, 2), (8, -7.5)])


def test_a_wobbly_neckline_is_faired_and_a_notch_or_a_crescent_keeps_its_shape():
    page, (y, x) = Page((192, 256), 1, np.zeros(2)), np.indices((256, 192)) - np.array([[[20]], [[95.5]]])
    scoop = (y >= 0) & (np.hypot(x, y) < 30)
    wobbly = (y >= 0) & (np.hypot(x, y) < 30 + 1.5 * np.cos(12 * np.arctan2(x, y)))
    assert ((_tidied(wobbly, page) > 0) != scoop).sum() < 0.8 * (wobbly != scoop).sum()

    notched = (y >= 0) & (np.hypot(x, 2 * y) < 30) | (y >= 0) & (abs(x) < (45 - y) / 8)
    assert ((_tidied(notched, page) > 0) != notched).mean() < 0.06 * notched.mean()

    crescent = scoop & (np.hypot(x, y + 20) > 34) & ~((x > 0) & (y > 2) & (y < 9))
    assert (_tidied(crescent, page) > 0)[crescent & (y > 9)].mean() > 0.95


def test_a_sleeve_that_lies_across_the_trunk_is_not_printed_on_it(wearer):
    top = wearer.in_a_top(sleeve=30)
    keypoints = top.keypoints.copy()
    keypoints[5] = wearer.pixels((-5, 30))
    forearm = cv2.line(np.zeros_like(top.layers), *keypoints[[3, 5]].astype(int).tolist(), 1, 40) > 0
    crossed = replace(
        top, keypoints=keypoints, arms=np.float32(forearm), layers=np.uint8(np.where(forearm, 4, top.layers))
    )
    cloth = np.where((forearm | (abs(X - 280) > 85))[..., None], 230, [50] * 3)
    assert (
        flatten_garment(crossed.garment("long-sleeved top", cloth), PAGE).picture[230:400, 150:234].max()
        < 120
    )


def test_a_garment_that_lies_aslant_is_stood_upright(wearer):
    turn = cv2.getRotationMatrix2D((280, 300), 15, 1)
    aslant = cv2.warpAffine(wearer.in_a_top().layers, turn, (560, 900), flags=cv2.INTER_NEAREST)
    garment = replace(wearer, layers=aslant * (aslant == Layer.UPPER)).garment("t-shirt")
    result = flatten_garment(
        replace(garment, figure=replace(garment.figure, scene=np.array([0, 0, 1]))), PAGE
    )
    mask = result.alpha > 127
    assert result.already_flat and (mask & mask[:, ::-1]).sum() > 0.97 * mask.sum()


def test_a_garment_is_told_from_its_page_even_white_on_white(wearer):
    true = wearer.in_a_top().layers == Layer.UPPER
    for colour in ((10, 10, 10), (200, 30, 40), (252, 252, 252)):
        picture = read_rgb(encode_picture(np.where(true[..., None], np.uint8(colour), np.uint8(246)), ".jpg"))
        found = catalogue_mask(picture, page_colour(picture))
        assert (found & true).sum() / (found | true).sum() > 0.98


def test_a_hem_band_carries_on_under_a_hand(wearer):
    top = wearer.in_a_top()
    layers = cv2.rectangle(top.layers.copy(), (300, 380), (340, 460), int(Layer.SKIN), -1)
    cloth = np.where(Y[..., None] > 415, (230, 40, 40), (40, 40, 50))
    result = flatten_garment(replace(top, layers=layers).garment("t-shirt", cloth), PAGE)
    row = np.flatnonzero(result.alpha[:, 240] == 255).max() - 14
    assert result.filled[row, 240] and result.picture[row, 120:265, 0].min() > 170


def test_a_side_stripe_of_the_shoes_colour_stays(wearer):
    legs = [(0, 35), (14, 35), (17.5, 52), (17, 90), (16, 128), (4, 128), (3, 90), (0, 61)]
    shod = wearer.wearing(Layer.LOWER, legs).wearing(
        Layer.ACCESSORY, [(3, 128), (18, 128), (18, 140), (3, 140)]
    )
    depth = cv2.distanceTransform(np.uint8(shod.layers >= Layer.ACCESSORY), cv2.DIST_L2, 3)
    stripe = (depth > 5) & (depth < 10) & (abs(X - 280) > 55)
    result = flatten_garment(shod.garment("joggers", np.where(stripe[..., None], (40, 30, 20), 200)), PAGE)
    assert (result.picture[200:420, :192, 0].min(axis=1) < 110).mean() > 0.9


def test_a_scrap_of_shadow_under_the_arm_goes_and_a_drawstring_stays(wearer):
    cloth = np.full((900, 560, 3), (220, 210, 90))
    cloth[265:300, 352:362], cloth[170:260, 292:296] = (30, 20, 10), (10, 10, 140)
    picture = flatten_garment(wearer.in_a_top().garment("t-shirt", cloth), PAGE).picture[..., 0]
    assert picture[230:400, 260:].min() > 110
    assert (picture[:, 192:240].min(axis=1) < 90).sum() > 70


def test_a_zip_that_the_segmenter_took_for_the_shirt_beneath_stays(wearer):
    zipped = wearer.in_a_top(sleeve=53).wearing(Layer.INNER, [(0, 0), (0.6, 0), (0.6, 55), (0, 55)])
    picture = flatten_garment(zipped.garment("jacket", (200, 200, 200)), PAGE).picture
    assert (picture[200:400, 170:214, 1].min(axis=1) < 100).all()


def test_the_end_of_a_zip_stays_where_it_meets_the_trousers(wearer):
    legs = [(0, 45), (16, 45), (17, 90), (16, 128), (4, 128), (0, 61)]
    dressed = wearer.wearing(Layer.LOWER, legs).in_a_top(sleeve=53)
    zipped = dressed.wearing(Layer.INNER, [(0, 47), (0.6, 47), (0.6, 55), (0, 55)])
    garment = zipped.garment("jacket", (200, 200, 200))
    garment.figure.photo[zipped.layers == Layer.INNER] = 150, 20, 20
    assert (flatten_garment(garment, PAGE).picture[..., 1] < 90).sum() > 100


def test_the_shirt_beneath_is_not_left_in_the_tip_of_an_open_neck(wearer):
    undone = wearer.in_a_top(sleeve=53).wearing(Layer.INNER, [(0, -2), (1.6, -2), (0, 13)])
    result = flatten_garment(undone.garment("jacket", (200, 200, 200)), PAGE)
    assert (result.picture[..., 1] < 90).sum() < 30


def test_trousers_are_not_left_in_a_slit_that_the_segmenter_missed(wearer):
    legs = [(0, 45), (16, 45), (17, 90), (16, 128), (4, 128), (0, 61)]
    x, y = wearer.pixels((0, 56))
    cloth = np.where((abs(X - x) < (Y - y + 26) / 5)[..., None], (40, 30, 20), (210, 205, 110))
    result = flatten_garment(wearer.wearing(Layer.LOWER, legs).in_a_top().garment("shirt", cloth), PAGE)
    assert (result.picture[..., 0] < 110).sum() < 5


def test_a_pocket_of_the_trousers_colour_stays(wearer):
    legs = [(0, 45), (16, 45), (17, 90), (16, 128), (4, 128), (0, 61)]
    cloth = np.where(((abs(X - 315) < 22) & (abs(Y - 240) < 26))[..., None], (40, 30, 20), (210, 205, 110))
    result = flatten_garment(wearer.wearing(Layer.LOWER, legs).in_a_top().garment("t-shirt", cloth), PAGE)
    assert (result.picture[120:300, 192:280, 0] < 70).sum() > 2000


def test_a_small_patch_that_hangs_by_a_thread_is_an_island_and_a_second_front_is_not():
    fronts = (abs(abs(X - 280) - 60) < 50) & (abs(Y - 300) < 100)
    island, thread = np.hypot(X - 330, Y - 440) < 10, (X == 330) & (Y > 390) & (Y < 440)
    left = without_islands(fronts | island | thread, 0.04)
    assert left[fronts].all() and not left[island].any()
