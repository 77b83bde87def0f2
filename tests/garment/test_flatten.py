import io

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image

import muslin
from muslin.demo.figure import dressed_figure
from muslin.garment.warp.template import curve
from muslin.pictures import read_native, read_rgb, resize, write_picture

RED = np.array((196, 62, 58))


@pytest.fixture(scope="module")
def figure():
    return dressed_figure()


@pytest.fixture(scope="module")
def top(figure):
    return muslin.flatten(figure)


def usual_colour(result):
    return np.median(result.picture[result.alpha == 255], axis=0)


def best_match(picture, motif):
    """The highest correlation of a motif with the picture, over sizes, proportions and small turns."""
    grey, wanted = (
        cv2.cvtColor(resize(a, (a.shape[1] // 3, a.shape[0] // 3)), cv2.COLOR_RGB2GRAY)
        for a in (picture, motif)
    )
    turned = [
        np.asarray(Image.fromarray(grey).rotate(turn, Image.Resampling.BILINEAR))
        for turn in (-4, -2, 0, 2, 4)
    ]
    sized = [
        cv2.resize(wanted, None, fx=k, fy=k * tall)
        for k in np.arange(1, 2.1, 0.05)
        for tall in (0.92, 1, 1.08)
    ]
    return max(cv2.matchTemplate(page, one, cv2.TM_CCOEFF_NORMED).max() for page in turned for one in sized)


def test_the_garment_comes_alone_upright_and_centred_on_white(top):
    assert (top.category, top.picture.shape) == ("t-shirt", (1024, 768, 3))
    assert (top.picture[top.alpha == 0] == 255).all()
    left, up, width, height = cv2.boundingRect(top.alpha)
    assert abs(left + width / 2 - 384) < 3 and abs(up + height / 2 - 512) < 3
    assert ((top.alpha > 127) != (top.alpha > 127)[:, ::-1]).mean() < 0.005
    assert abs(usual_colour(top) - RED).max() < 25


def test_the_lettering_is_the_photos_own_and_reads_the_right_way(figure, top):
    lettering = figure[380:442, 296:496]
    assert best_match(top.picture, lettering) > 0.83
    assert best_match(top.picture, lettering[:, ::-1]) < 0.7


def test_hair_and_hand_are_gone_and_marked_as_filled(top):
    hue, saturation, value = cv2.split(cv2.cvtColor(top.picture, cv2.COLOR_RGB2HSV))
    skin_or_hair = (top.alpha == 255) & (hue > 7) & (hue < 16) & (saturation > 60) | (value < 50)
    # Cream letters on red pass through skin's hue at their edges, in lines too thin to survive this.
    assert cv2.erode(skin_or_hair.astype(np.uint8), np.ones((7, 7), np.uint8)).sum() < 100
    assert 0.03 < (top.filled > 0).sum() / (top.alpha > 0).sum() < 0.4
    assert not top.filled[top.alpha == 0].any()


def test_a_neckband_keeps_its_own_colour_and_a_plain_neck_gets_none(figure, top):
    neckline = curve(np.array([(330, 258), (342, 300), (386, 320), (428, 294), (437, 248)], float))
    ringed = cv2.polylines(figure.copy(), [neckline.astype(np.int32)], False, (30, 60, 200), 13)
    with_band, without = (
        np.sum(r.picture[:280, :, 2] > r.picture[:280, :, 0] + 80.0) for r in (muslin.flatten(ringed), top)
    )
    assert with_band > 2500 and without == 0


def test_a_garment_that_is_mostly_out_of_view_is_never_drawn_whole(figure):
    portrait = figure[:790]
    assert [result.category for result in muslin.flatten_outfit(portrait, size=(96, 128))] == ["t-shirt"]
    with pytest.raises(muslin.MuslinError, match="most of the bottom is out of view"):
        muslin.flatten(portrait, garment="bottom")


def test_a_result_says_where_the_garment_lies_in_the_photo(top):
    np.testing.assert_allclose(np.multiply(top.box, (768, 1024) * 2), (180, 246, 430, 504), atol=22)
    assert top.summary().keys() == {"category", "kind", "confidence", "box", "inpainted"}


def test_the_background_and_the_margin_are_the_users(figure):
    result = muslin.flatten(figure, size=(200, 200), background="#102030", margin=0.25)
    assert (result.picture[result.alpha == 0] == (16, 32, 48)).all()
    assert max(cv2.boundingRect(result.alpha)[2:]) == pytest.approx(100, abs=2)


def test_a_result_under_the_least_confidence_is_an_error(figure, top):
    with pytest.raises(muslin.MuslinError, match=f"confidence is {top.confidence:.2f}"):
        muslin.flatten(figure, min_confidence=top.confidence + 0.002)


def test_a_photo_on_its_side_gives_the_upright_ones_result(figure, top):
    result = muslin.flatten(np.rot90(figure))
    left, up, width, height = top.box
    assert (result.picture == top.picture).all()
    np.testing.assert_allclose(result.box, (up, 1 - left - width, height, width), atol=0.002)


def test_a_garment_that_is_not_worn_is_not_invented(figure):
    with pytest.raises(muslin.MuslinError, match=r"no dress is in view.*`garment=top`"):
        muslin.flatten(figure, garment="dress")


@pytest.mark.parametrize(
    "name", ["coffee", "chelsea", "rocket", "brick", "text", "checkerboard", "coins", "moon"]
)
def test_a_picture_with_no_garment_gets_a_message(name):
    with pytest.raises(muslin.MuslinError, match="no garment is in view"):
        muslin.flatten(getattr(skimage.data, name)())


@pytest.mark.parametrize(
    ("shape", "grey"), [((1, 1), 0), ((3, 4000), 255), ((4000, 3), 0), ((600, 400), 255)]
)
def test_a_blank_picture_of_any_shape_gets_a_message(shape, grey):
    with pytest.raises(muslin.MuslinError, match="no garment is in view"):
        muslin.flatten(np.full(shape, grey, np.uint8))


def test_a_garment_on_a_bed_comes_back_without_the_bed(top):
    bed = np.dstack([resize(skimage.data.gravel(), (768, 1024)) // 3 + tone for tone in (60, 120, 150)])
    again = muslin.flatten(np.where(top.alpha[..., None] > 127, top.picture, bed))
    before, after = top.alpha > 127, again.alpha > 127
    assert again.already_flat and (before & after).sum() > 0.95 * (before | after).sum()
    blue_before, blue_after = ((r.picture[..., 2] > r.picture[..., 0] + 30.0).sum() for r in (top, again))
    assert blue_after < blue_before + 0.002 * after.sum()


def test_the_main_person_is_taken_wherever_they_stand(figure):
    scene = np.full((1100, 2000, 3), 225, np.uint8)
    scene[76:, 1000:1768] = figure
    scene[588:, 200:584] = resize(figure, (384, 512))[..., ::-1]
    assert abs(usual_colour(muslin.flatten(scene, size=(192, 256))) - RED).max() < 25
    assert abs(usual_colour(muslin.flatten(scene, size=(192, 256), at=(0.2, 0.75))) - RED[::-1]).max() < 25


def test_a_rotated_phone_photo_gives_the_upright_ones_result(figure, top):
    exif, file = Image.Exif(), io.BytesIO()
    exif[274] = 6
    Image.fromarray(np.rot90(figure)).save(file, "PNG", exif=exif)
    assert (muslin.flatten(file.getvalue()).picture == top.picture).all()


@pytest.mark.parametrize("size", [(1024, 512), (16, 16), (301, 900)])
def test_any_size_keeps_the_garments_proportions(figure, top, size):
    result = muslin.flatten(figure, size=size)
    assert result.picture.shape[:2] == result.alpha.shape == result.filled.shape == size[::-1]
    (*_, width, height), (*_, usual_width, usual_height) = (cv2.boundingRect(r.alpha) for r in (result, top))
    assert abs(width - height * usual_width / usual_height) < 0.02 * width + 2


def test_the_transparent_picture_laid_on_white_is_the_usual_one(top):
    assert abs(read_rgb(top.transparent).astype(int) - top.picture).max() <= 1


def test_a_bad_file_does_not_stop_a_batch_and_a_second_run_gives_the_same_bytes(cli, tmp_path, figure):
    write_picture(tmp_path / "in/Ткань.JPG", figure)
    (tmp_path / "in/cut.jpg").write_bytes((tmp_path / "in/Ткань.JPG").read_bytes()[:9000])
    (tmp_path / "in/notes.txt").write_text("not a picture")
    for folder in ("a", "b"):
        run = cli(
            "flatten",
            "in",
            "-o",
            folder,
            "--json",
            "--garment",
            "all",
            "--mask",
            "--transparent",
            "--size",
            "192x256",
        )
    cut, shirt, *_ = run.lines
    assert run.code == 1 and "cut off" in cut["error"]
    assert shirt["output"] == "b/Ткань-t-shirt.png" and shirt["kind"] == "t-shirt"
    assert read_native(tmp_path / shirt["output"]).shape == (256, 192, 4)
    first, second = ({p.name: p.read_bytes() for p in (tmp_path / folder).glob("[!.]*")} for folder in "ab")
    assert first == second and len(first) == 2 * (len(run.lines) - 1)


def test_a_name_that_the_terminal_cannot_spell_does_not_stop_the_command(cli, tmp_path, figure, monkeypatch):
    write_picture(tmp_path / "Ткань.jpg", figure)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert cli("flatten", "Ткань.jpg").code == 0 and (tmp_path / "muslin-out/Ткань.png").is_file()


@pytest.mark.parametrize(
    "option", [("--size", "huge"), ("--model", "none.onnx"), ("--background", "plaid"), ("--at", "3,4")]
)
def test_wrong_usage_exits_2(cli, tmp_path, figure, option):
    write_picture(tmp_path / "a.jpg", figure)
    assert cli("flatten", "a.jpg", *option).code == 2
