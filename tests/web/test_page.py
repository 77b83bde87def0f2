"""The page, in a real Chromium."""

import re
import shutil

import pytest

from muslin import flatten
from muslin.pictures import read_rgb
from muslin.tables import read_table

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

BOTTOMS = re.compile("trousers|jeans|skirt", re.I)
GIVE_FILE = """([kind, bytes]) => {
  const files = new DataTransfer();
  files.items.add(new File([new Uint8Array(bytes)], `${kind}.png`));
  document.dispatchEvent(kind === "paste"
    ? new ClipboardEvent(kind, { clipboardData: files }) : new DragEvent(kind, { dataTransfer: files }));
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield driver.chromium.launch(executable_path=program, args=[offline])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked.url))
        yield page
        assert faults == []


def choose(page, name, content):
    page.set_input_files("#files", {"name": name, "mimeType": "image/png", "buffer": content})


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_bytes()


def visit(page, server):
    page.goto(server.url)
    expect(page.locator("#welcome li")).to_have_count(3)


def test_a_technician_measures_turns_searches_and_downloads_a_drape(page, server, drawn):
    visit(page, server)
    choose(page, f"{drawn.markup}.png", drawn.drape(5))
    expect(page.locator(".indicators div", has_text="Nodes").locator("dd")).to_have_text("5")
    expect(page.locator("#result h2")).to_have_text(f"{drawn.markup}.png")
    best = page.locator(".gallery li").first
    expect(best.locator("strong")).to_have_text("nodes-5")
    expect(best).to_contain_text(drawn.markup)
    assert [link.get_attribute("href") for link in page.locator(".gallery a").all()] == [
        "https://mill.example/5"
    ]

    canvas = page.locator("canvas")
    before = canvas.evaluate("canvas => canvas.toDataURL()")
    canvas.press("ArrowLeft")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert canvas.evaluate("canvas => canvas.toDataURL()") != before

    page.get_by_label("Column").select_option("weight")
    page.get_by_label("Comparison").select_option("is at most")
    page.get_by_label("Value").fill("100")
    page.get_by_role("button", name="Filter", exact=True).click()
    expect(page.locator(".gallery strong")).to_have_text(["nodes-6"])
    assert b"'=1+1" in downloaded(page, page.get_by_text("Download CSV"))
    [row] = read_table(downloaded(page, page.get_by_text("Download all measurements"))).rows
    assert row.cells["nodes"] == "5"
    assert downloaded(page, page.locator("figure:has(canvas) button")).startswith(b"glTF")


def test_pictures_are_dropped_and_pasted_on_a_phones_width(page, server, drawn):
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, server)
    for kind, nodes in (("drop", 4), ("paste", 8)):
        page.evaluate(GIVE_FILE, [kind, list(drawn.drape(nodes))])
        expect(page.locator("#result h2")).to_have_text(f"{kind}.png")
        expect(page.locator(".gallery strong").first).to_have_text(f"nodes-{nodes}")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    choose(page, "notes.png", b"no picture")
    expect(page.locator("#result .error")).to_contain_text("This is not a picture")


def test_a_merchandiser_finds_and_downloads_a_garment(page, server, drawn):
    visit(page, server)
    page.get_by_role("button", name="Garments").click()
    choose(page, "photo.png", drawn.photo())
    expect(page.locator(".gallery strong")).to_have_text(["worn", "other"])
    flat = read_rgb(downloaded(page, page.get_by_role("button", name="Download", exact=True)))
    assert abs(flat - flatten(drawn.photo()).picture.astype(int)).mean() < 1


def test_picking_a_garment_of_an_outfit_shows_and_searches_for_that_one(page, server, data):
    visit(page, server)
    page.get_by_role("button", name="Garments").click()
    page.set_input_files("#files", data / "parsing" / "photo" / "0001.jpg")
    with page.expect_request("**/search?*garment=bottom*"):
        page.get_by_role("button", name=BOTTOMS).click()
    expect(page.get_by_alt_text(BOTTOMS)).to_be_visible()


def test_the_page_asks_for_a_token_until_it_is_right(page, locked_server, token):
    page.goto(locked_server.url)
    for given in ("wrong", token):
        page.get_by_label("Token").fill(given)
        with page.expect_response("**/api/status") as answer:
            page.get_by_role("button", name="Continue").click()
        assert answer.value.status == (200 if given == token else 401)
    expect(page.locator("#tester")).to_be_visible()


def test_the_reference_page_lists_the_calls(page, server):
    page.goto(server.url + "api.html")
    expect(page.locator("section", has_text="POST /api/search")).to_contain_text("mm_per_pixel")
