import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

GIVE_FILE = """([kind, bytes]) => {
  const files = new DataTransfer();
  files.items.add(new File([new Uint8Array(bytes)], `${kind}.png`));
  const event = new Event(kind);
  document.dispatchEvent(Object.assign(event, { clipboardData: files, dataTransfer: files }));
}"""
PHONE = {"width": 360, "height": 740}


def test_pictures_are_dropped_pasted_and_taken_with_the_camera(page, user, server, drawn):
    user.visit(server, "Drapes")
    for kind, nodes in (("drop", 4), ("paste", 8)):
        page.evaluate(GIVE_FILE, [kind, list(drawn.drape(nodes))])
        expect(user.indicator("Nodes")).to_have_text(str(nodes))
    user.give({"image.jpg": drawn.drape(6)}, "[capture=environment]")
    expect(user.indicator("Nodes")).to_have_text("6")


def test_a_double_click_removes_one_picture_and_every_removal_can_be_undone(page, user, server):
    user.visit(server, "Drapes")
    user.give(dict.fromkeys("abc", b"text"))
    user.sees_progress("0 of 3 done, 3 failed")
    names = user.rows.locator("strong")
    second = user.rows.nth(1).get_by_role("button").first
    second.press("Enter")
    expect(page.locator("#result h2")).to_have_text("b")
    expect(second).to_be_focused()
    expect(page.locator("#result")).to_contain_text("not a picture")
    expect(second).not_to_contain_text("not a picture")

    user.button("Remove a").dblclick()
    expect(names).to_have_text(["b", "c"])
    user.press("Remove all")
    expect(user.button("Undo")).to_be_focused()
    user.press("Undo")
    user.press("Undo")
    expect(names).to_have_text(["a", "b", "c"])
    user.press("Remove b")
    page.reload()
    expect(names).to_have_text(["a", "c"])


def test_trying_again_after_a_lost_connection_sends_what_was_waiting(page, user, serving, make_app, drawn):
    with serving(make_app()) as server:
        user.visit(server, "Drapes")
        user.give({"a.png": drawn.drape(4)})
        user.sees_progress("1 of 1 done")
    user.give({"b.png": drawn.drape(7)})
    expect(page.get_by_role("alert")).to_contain_text("Muslin does not answer")
    with serving(make_app(), urlsplit(server.url).port):
        user.press("Try again")
        expect(user.indicator("Nodes")).to_have_text("7")
        expect(page.get_by_role("alert")).to_have_count(0)


def test_the_page_works_under_a_prefix_and_says_when_the_token_is_wrong(page, user, serving, make_app, token):
    from fastapi import FastAPI

    outer = FastAPI()
    outer.mount("/muslin", make_app(token=token))
    with serving(outer) as server:
        page.goto(server.url + "muslin")
        page.get_by_label("Token").fill("wrong")
        user.press("Continue")
        expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
        page.get_by_label("Token").fill(token)
        user.press("Continue")
        page.get_by_role("link", name="API").click()
        example = page.locator(".example", has_text="disk_picture")
        expect(example).to_contain_text(re.compile("Authorization: Bearer .*/muslin/api/measure"))
        expect(page.locator("section", has_text="POST /api/search")).to_contain_text("mm_per_pixel")


@pytest.mark.slow
@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 800}], ids=["phone", "desktop"])
def test_each_screen_fits_and_passes_the_accessibility_checks(page, user, server, drawn, size):
    def check():
        violations = Axe().run(page).response["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]

    page.set_viewport_size(size)
    user.visit(server, "Garments")
    check()
    user.give({"photo.png": drawn.photo(), "notes.png": b"text"})
    expect(user.cards).to_have_count(12)
    check()
    user.press("Full size")
    check()
    user.press("Close")

    user.press("Drapes")
    user.press("Use the tester of mill")
    user.give({"a.png": drawn.drape(5)} | {f"{number}.png": b"text" for number in range(19)})
    user.sees_progress("1 of 20 done, 19 failed")
    page.evaluate("scrollTo(0, 0)")
    for part in (page.get_by_label("Scale, mm"), user.indicator("Drape coefficient")):
        box = part.bounding_box()
        assert 0 < box["y"] < size["height"] - box["height"]
    user.press("Group captures")
    user.press("Group 20 captures")
    check()
    user.press("Done")
    expect(user.cards).to_have_count(7)
    check()
    user.press("Report")
    expect(user.button("Download report")).to_be_enabled()
    check()

    page.goto(server.url + "api.html")
    expect(page.locator(".example").first).to_be_visible()
    check()
