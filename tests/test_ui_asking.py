"""The question's form: nothing is asked without its files, and nothing typed is lost."""

import re

import pytest
from author import TOPIC
from browsing import ask_in, assert_accessible, searches
from playwright.sync_api import expect
from samples import ANSWER, BRIDGE, QUESTION

pytest_plugins = ["browsing"]
pytestmark = pytest.mark.real


def runs(site):
    return site.get("/api/runs").json()["total"]


def test_a_question_waits_for_its_file_starts_once_and_stays_off_the_web(user, page, site, web):
    page.goto("/")
    release = user.hold("**/api/uploads?*")
    user.attach(**{"Bréf & plan_txt": BRIDGE})
    user.ask(twice=True)
    expect(page.get_by_role("button", name="Research")).to_have_attribute("aria-busy", "true")
    expect(page.locator(".file")).to_have_attribute("aria-busy", "true")
    assert runs(site) == 0
    release()
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()
    expect(page.locator(".part-sources li")).to_have_text("Bréf & plan.txt")
    assert (runs(site), searches(web)) == (1, [])
    user.visit("Ask")
    expect(page.get_by_label("Question")).to_be_empty()


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setenv("UPLOAD_LIMIT_MB", "0.01")


def test_each_file_has_its_own_result_and_a_failed_one_holds_the_question_back(small_limit, user, page, site):
    page.goto("/")
    user.attach(large_txt="x " * 20_000, broken_pdf="%PDF-", bridge_txt=BRIDGE)
    expect(page.locator(".file")).to_have_text(
        [
            re.compile(text)
            for text in ("large.txt.*limit of 0.01 MB", "Cannot read broken.pdf", "Arrived: bridge")
        ]
    )
    user.ask()
    user.is_told("Nothing was asked, since 2 files")
    assert runs(site) == 0
    assert_accessible(page)
    user.press("Remove the 2 failed files")
    user.press("Research")
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()


def test_a_reload_in_mid_upload_does_not_send_the_question_to_the_web(user, page, site):
    page.goto("/")
    user.hold("**/api/uploads?*")
    user.attach(bridge_txt=BRIDGE)
    expect(page.locator(".file")).to_be_visible()
    page.reload()
    user.ask()
    user.is_told("bridge.txt could not be attached")
    expect(page.get_by_label("Web", exact=True)).not_to_be_checked()
    assert runs(site) == 0


def test_a_dropped_folder_is_read(page, tmp_path):
    (inner := tmp_path / "papers/inner").mkdir(parents=True)
    (inner / "bridge.txt").write_text(BRIDGE)
    (inner / ".DS_Store").write_text("?")
    page.goto("/")
    box = page.get_by_label("Question").bounding_box()
    data = {"items": [], "files": [str(inner.parent)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 5, "y": box["y"] + 9, "data": data})
    expect(page.locator(".file")).to_have_text([re.compile("Arrived: bridge.txt")])


def test_a_bad_value_under_the_folded_options_is_shown_with_its_error(user, page):
    page.goto("/")
    for label, value, told in [
        ("Refinement rounds", "99", "“Refinement rounds”"),
        ("Pages since", "whenever", "“Pages since” takes a date"),
        ("Never these sites", "a!b", "Give “Never these sites” one"),
    ]:
        page.locator("details").evaluate("details => details.open = true")
        page.get_by_label(label).fill(value)
        user.press(page.get_by_text("More options"))
        user.ask()
        user.is_told(told)
        expect(page.get_by_label(label)).to_be_focused()
        page.get_by_label(label).fill("")


def test_a_question_that_is_too_long_stays_with_advice_for_the_browser(page):
    ask_in(page, long := "Why? " * 900)
    expect(page.get_by_role("alert").filter(has_text="4,500 characters")).to_contain_text("with “Add files”")
    expect(page.get_by_label("Question")).to_have_value(long)


def test_what_was_typed_survives_navigation_a_reload_and_a_failure(user, page):
    page.goto("/")
    user.attach(bridge_txt=BRIDGE)
    page.get_by_label("Deep", exact=True).check()
    expect(page.get_by_label("Web", exact=True)).not_to_be_checked()
    user.press("Web", "checkbox")
    page.get_by_label("Question").fill(QUESTION)
    user.visit("History")
    page.go_back()
    page.reload()
    page.route("**/api/runs", lambda route: route.abort())
    user.press("Research")
    user.is_told("The server does not answer")
    expect(page.get_by_label("Question")).to_have_value(QUESTION)
    expect(page.get_by_label("Deep", exact=True)).to_be_checked()
    expect(page.get_by_label("Web", exact=True)).to_be_checked()
    expect(page.locator(".file")).to_contain_text("Arrived: bridge.txt")


def test_an_edited_plan_survives_a_reload_and_takes_a_file_added_after_it(author, user, page, web):
    page.goto("/")
    page.get_by_label("Question").fill(TOPIC)
    user.press("Plan first")
    page.get_by_label("Sections, one a line").fill("The designer")
    page.reload()
    expect(page.get_by_label("Sections, one a line")).to_have_value("The designer")
    page.get_by_label("Question").fill("Explain the ferry")
    user.press("Start with this plan")
    user.is_told("an earlier wording")
    page.get_by_label("Question").fill(TOPIC)
    user.attach(bridge_txt=BRIDGE)
    user.press("Start with this plan")
    expect(page.get_by_role("tabpanel")).to_contain_text("bridge.txt")
    assert searches(web) == []


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("RESEARCH_TOKEN", secret := "a+b/c=&d%41")
    return secret


def test_signing_in_leads_on_to_the_page_and_a_pasted_link_works(token, user, page):
    page.goto("/history?q=bridge")
    assert_accessible(page)
    page.get_by_label("Token").fill("wrong")
    user.press("Sign in")
    user.is_told("not this server’s token")
    page.get_by_label("Token").fill(token)
    user.press("Sign in")
    expect(page.get_by_label("Search the questions")).to_have_value("bridge")
    page.context.clear_cookies()
    user.press("Library", "link")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.goto(f"/?token={token}")
    expect(page.get_by_label("Question")).to_be_visible()
