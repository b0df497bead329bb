"""Real Chromium on a real server. Each test checks that no script failed and no other host was asked.

PYTEST_DONT_REWRITE, since tests import it before pytest does.
"""

import zlib
from dataclasses import dataclass

import pytest
from axe_playwright_python.sync_playwright import Axe
from conftest import need
from playwright.sync_api import Page, expect, sync_playwright
from samples import QUESTION

from research_engine.core.settings import Settings
from research_engine.sources.browser import find_chromium
from research_engine.sources.searxng import BROAD_QUERY

expect.set_options(timeout=30_000)
QUOTE = "Ingrid Halvorsen designed the Velmora Bridge."


def pytest_generate_tests(metafunc):
    """A test with a `user` runs at both widths and with both hands. Half of the tests pair them each way."""
    if "user" in metafunc.fixturenames:
        hands = ["mouse", "keys"][:: (-1) ** zlib.crc32(metafunc.function.__name__.encode())]
        pairs = list(zip([1280, 390], hands, strict=True))
        usual = len(metafunc.function.__name__) % 2  # the other is left to ALL_TESTS
        ways = [
            pytest.param(pair, id=f"{pair[0]}-{pair[1]}", marks=[pytest.mark.slow] * (number != usual))
            for number, pair in enumerate(pairs)
        ]
        metafunc.parametrize("user", ways, indirect=True)


@pytest.fixture(scope="module")
def browser():
    need(program := find_chromium(Settings()), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site.url) as context:
        page, faults, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog)
        )
        page.on("request", lambda request: asked.append(request.url))
        yield page
    assert faults == []
    assert [url for url in asked if not url.startswith((site.url, "file:", f"blob:{site.url}"))] == []


@dataclass
class User:
    page: Page
    hand: str

    def press(self, target, role="button", *, twice=False):
        """A control by its name, or a locator. The keyboard has to reach it by Tab."""
        control = self.page.get_by_role(role, name=target).first if isinstance(target, str) else target
        expect(control).to_be_visible()
        if self.hand == "mouse":
            return control.click(click_count=1 + twice)
        for _ in range(200):
            if control.evaluate("element => element === document.activeElement"):
                break
            self.page.keyboard.press("Tab")
        expect(control).to_be_focused()
        for _ in range(1 + twice):
            self.page.keyboard.press("Space" if role == "checkbox" else "Enter")
        return None

    def visit(self, name):
        self.press(link := self.page.get_by_role("navigation").get_by_role("link", name=name))
        expect(link).to_have_attribute("aria-current", "page")

    def attach(self, **texts):
        """`name_txt` stands for name.txt."""
        files = [
            {"name": ".".join(name.rsplit("_", 1)), "mimeType": "text/plain", "buffer": text.encode()}
            for name, text in texts.items()
        ]
        self.page.get_by_label("Add files").set_input_files(files)

    def ask(self, question=QUESTION, **options):
        self.page.get_by_label("Quick", exact=True).check()
        self.page.get_by_label("Question").fill(question)
        self.press("Research", **options)

    def say(self, message, **options):
        self.page.get_by_role("textbox", name="Message").fill(message)
        expect(self.page.get_by_role("button", name="Send")).to_be_enabled()
        self.press("Send", **options)

    def is_told(self, words):
        expect(self.page.get_by_role("alert").filter(has_text=words)).to_be_in_viewport()

    def hold(self, pattern):
        """Requests wait until the function that is returned lets them go."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))

        def release():
            while not held:
                self.page.wait_for_timeout(20)
            self.page.unroute(pattern)  # which lets them go on
            return len(held)

        return release


@pytest.fixture
def user(page, request):
    width, hand = request.param
    page.set_viewport_size({"width": width, "height": 800})
    yield User(page, hand)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def searches(web):
    """Apart from the health check's."""
    return [query for query in web.queries if query and query != BROAD_QUERY]


def ask_in(page, question=QUESTION, depth="Quick"):
    if page.url == "about:blank":
        page.goto("/")
    page.get_by_label(depth, exact=True).check()
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def assert_accessible(page):
    found = Axe().run(page).response["violations"]
    assert [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
