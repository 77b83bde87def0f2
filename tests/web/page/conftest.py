"""The page, in a real Chromium, or with MUSLIN_TEST_BROWSER=firefox in Firefox.

Firefox ESR 153 needs Playwright 1.60, since 1.66 sends it a command that it lacks.
"""

import os
import shutil
import threading

import pytest

import muslin
from muslin.tables import read_table

playwright = pytest.importorskip("playwright.sync_api")
TIMEOUT_MS = 20_000
playwright.expect.set_options(timeout=TIMEOUT_MS)

DESKTOP = {"width": 1280, "height": 800}
_PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox", "firefox-esr")}


@pytest.fixture(scope="package")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="package")
def browser(downloads):
    name = os.environ.get("MUSLIN_TEST_BROWSER", "chromium")
    program = next(filter(None, map(shutil.which, _PROGRAMS[name])), None)
    if not program:
        pytest.skip(f"{name} is not installed")
    with playwright.sync_playwright() as driver:
        if name == "firefox":
            yield driver.firefox.launch(
                channel="moz-firefox", executable_path=program, downloads_path=downloads
            )
        else:
            offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            yield driver.chromium.launch(executable_path=program, downloads_path=downloads, args=[offline])


class User:
    """The steps that the tests share."""

    def __init__(self, page, downloads):
        self.page, self._downloads = page, downloads
        self.rows = page.locator("#strip li")
        self.cards = page.locator(".gallery h3")

    def visit(self, server, tab):
        self.page.goto(server.url)
        self.press(tab)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=isinstance(name, str))

    def press(self, name):
        self.button(name).click()

    def give(self, files, field="#files"):
        given = [
            {"name": name, "mimeType": "image/png", "buffer": content} for name, content in files.items()
        ]
        self.page.set_input_files(field, given)

    def sees_progress(self, text):
        playwright.expect(self.page.locator(".progress")).to_contain_text(text)

    def indicator(self, name):
        return self.page.locator(".indicators dl div", has_text=name).locator("dd")

    def filter(self, column, comparison, value):
        self.page.get_by_label("Column").select_option(column)
        if comparison:
            self.page.get_by_label("Comparison").select_option(label=comparison)
        self.page.get_by_label("Value").fill(value)
        self.press("Filter")

    def download(self, name):
        """Playwright hears of no download in a stock Firefox, so this watches the folder."""
        before = set(self._downloads.iterdir())
        self.press(name)
        for _ in range(TIMEOUT_MS // 50):
            self.page.wait_for_timeout(50)
            new = list(set(self._downloads.iterdir()) - before)
            if len(new) == 1 and new[0].suffix not in (".part", ".crdownload") and new[0].stat().st_size:
                return new[0].read_bytes()
        pytest.fail(f"{name} saved nothing")

    def table(self, name):
        return [row.cells for row in read_table(self.download(name)).rows]


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=DESKTOP) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        is_own = ("http://127.0.0.1:", "blob:", "data:")
        page.on("request", lambda asked: asked.url.startswith(is_own) or faults.append(asked.url))
        yield page
        assert faults == []


@pytest.fixture
def user(page, downloads):
    return User(page, downloads)


@pytest.fixture(scope="package")
def flattened():
    return {}


@pytest.fixture(autouse=True)
def gate(flattened, monkeypatch):
    """The server flattens each photo once for all of these tests, and only while this gate is open."""
    real, gate = muslin.flatten_outfit, threading.Event()

    def flatten_outfit(photo, **options):
        gate.wait(30)
        key = photo, str(options)
        if key not in flattened:
            flattened[key] = real(photo, **options)
        return flattened[key]

    monkeypatch.setattr(muslin, "flatten_outfit", flatten_outfit)
    gate.set()
    yield gate
    gate.set()
