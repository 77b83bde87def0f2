import io
import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import muslin
from muslin.pictures import encode_picture, read_native, read_rgb, resize
from muslin.tables import read_table

pytestmark = pytest.mark.slow

BOTTOMS = re.compile("^(trousers|jeans|shorts|skirt)", re.I)
ALL = re.compile(r"Download \d+ picture")


@pytest.fixture(scope="module")
def blurred(drawn):
    return encode_picture(resize(resize(read_rgb(drawn.photo()), (150, 200)), (384, 512))[:, ::-1])


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return [row.cells for row in read_table(files.pop("flattened.csv")).rows], files


def test_a_batch_marks_each_bad_photo_and_saves_the_rest_at_once(page, user, server, drawn):
    user.visit(server, "Garments")
    blank = encode_picture(np.full((300, 300, 3), 200, np.uint8))
    user.give({"été.png": drawn.photo(), "notes.png": b"text", "ÉTÉ.jpg": drawn.photo(), "wall.png": blank})
    user.sees_progress("2 of 4 done, 2 failed")
    expect(page.locator("#strip .failed")).to_contain_text(["notes.pngThis is not a picture", "wall.pngNo "])

    rows, files = unzipped(user.download(ALL))
    expected = muslin.flatten_outfit(drawn.photo(), size=(768, 1024))[0]
    kind = expected.kind.replace(" ", "-")
    assert list(files) == [f"été-{kind}.png", f"ÉTÉ-{kind}-2.png"]
    assert all(np.array_equal(read_rgb(file), expected.picture) for file in files.values())
    assert [(row["input"], bool(row["output"]), bool(row["error"])) for row in rows] == [
        ("été.png", True, False),
        ("notes.png", False, True),
        ("ÉTÉ.jpg", True, False),
        ("wall.png", False, True),
    ]


def test_review_starts_with_the_least_confident_and_a_reload_keeps_its_verdicts(
    page, user, server, drawn, blurred
):
    photos = {"sharp.png": drawn.photo(), "blurred.png": blurred}
    worst, best = sorted(photos, key=lambda name: muslin.flatten(photos[name]).confidence)
    user.visit(server, "Garments")
    user.give({name: photos[name] for name in (best, worst)})
    user.press("Review, least confident first")
    review = page.get_by_role("dialog")
    expect(review.locator("h2")).to_have_text(worst)

    assert review.locator(".photo").bounding_box() == review.locator(".photo img").bounding_box()
    review.get_by_label("Actual pixels").check()
    flat = review.locator(".flat")
    assert flat.bounding_box()["height"] == 1024
    review.get_by_label("Show the inpainted part").check()
    assert flat.locator(".inpainted").bounding_box() == flat.bounding_box()

    page.keyboard.press("r")
    expect(review.locator("h2")).to_have_text(best)
    page.keyboard.press("k")
    page.keyboard.press("Escape")
    page.reload()
    user.sees_progress("2 of 2 done, 1 rejected")
    rows, files = unzipped(user.download(ALL))
    assert [(row["input"], row["review"]) for row in rows] == [(worst, "rejected"), (best, "kept")]
    assert list(files) == [rows[1]["output"]]


def test_no_earlier_result_can_be_saved_while_a_new_one_is_made(page, user, server, drawn, gate):
    user.visit(server, "Garments")
    user.give({"photo.png": drawn.photo()})
    expect(user.button("Download")).to_be_visible()
    gate.clear()
    page.get_by_label("Size").fill("96x128")
    page.get_by_label("Background").select_option("transparent")
    expect(user.button("Download")).to_have_count(0)
    expect(user.button(ALL)).to_be_disabled()
    gate.set()
    assert read_native(user.download("Download")).shape == (128, 96, 4)


def test_choosing_another_garment_shows_and_searches_for_it_and_keeps_the_focus(page, user, server, drawn):
    user.visit(server, "Garments")
    user.give({"photo.png": drawn.photo()})
    chip = page.locator("#result").get_by_role("button", name=BOTTOMS)
    with page.expect_request("**/search?*garment=bottom*"):
        chip.press("Enter")
    expect(page.get_by_alt_text(BOTTOMS)).to_be_visible()
    expect(chip).to_be_focused()


def test_a_click_on_the_photo_takes_the_garment_there(page, user, server, drawn):
    user.visit(server, "Garments")
    user.give({"photo.png": drawn.photo()})
    expect(user.cards.first).to_have_text(drawn.title)
    photo = page.locator("#result .photo")
    size = photo.bounding_box()
    photo.click(position={"x": 0.4 * size["width"], "y": 0.9 * size["height"]})
    expect(page.get_by_alt_text(BOTTOMS)).to_be_visible()
    user.press("Reset")
    expect(page.get_by_alt_text(re.compile("laid flat"))).not_to_have_attribute("alt", BOTTOMS)


def test_the_demos_photo_finds_its_product_under_its_whole_title(page, user, server, drawn):
    user.visit(server, "Garments")
    user.press("Try the demo's picture")
    expect(user.cards.first).to_have_text(drawn.title)
    assert user.cards.first.evaluate("title => title.scrollWidth <= title.clientWidth")
    expect(page.locator(".gallery li").first.get_by_text("Likeness score")).to_be_hidden()

    user.button("Show more").press("Enter")
    expect(user.cards).to_have_count(14)
    expect(page.locator(".gallery li").nth(12)).to_be_focused()
    rows = user.table("Download matches")
    assert [row["match title"] for row in rows] == user.cards.all_text_contents()

    user.button("More like this").first.click()
    expect(user.cards.first).not_to_have_text(drawn.title)


def test_filters_compare_numbers_replace_a_limit_and_take_their_error_with_them(page, user, server, drawn):
    user.visit(server, "Garments")
    user.give({"photo.png": drawn.photo()})
    # The table has no row for this one.
    user.filter("name", "is", "other-5")
    expect(user.cards).to_have_text(["other-5"])
    user.press("name is other-5 \u00d7")
    user.filter("price", None, "50")
    expect(user.cards).to_have_text(["Basic"])
    user.filter("price", "is under", "100")
    expect(user.cards).to_have_text([drawn.title, "Basic"])
    user.filter("price", "is over", "cheap")
    expect(page.get_by_role("alert")).to_contain_text("number")
    user.press("price is over cheap \u00d7")
    expect(page.get_by_role("alert")).to_have_count(0)
    user.filter("title", None, "cleo")
    expect(user.cards).to_have_text([drawn.title])
    user.filter("price", "is under", "1")
    expect(page.locator("#matches")).to_have_text("Nothing in this library meets the filters.")
    assert user.download("Download matches").decode("utf-8-sig").startswith("match rank,match name")
