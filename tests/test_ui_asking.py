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


def with_an_edited_plan(user, page):
    page.goto("/")
    page.get_by_label("Question").fill(TOPIC)
    user.press("Plan first")
    page.get_by_label("Sections, one a line").fill("Major repairs")


def sections_asked_for(page, press):
    with page.expect_request(lambda request: request.url.endswith("/api/runs")) as sent:
        press()
    expect(page.get_by_role("tabpanel")).to_contain_text("repairs in 1984")
    return sent.value.post_data_json["plan"]["sections"]


def test_the_research_button_uses_the_edited_plan_after_a_full_stop_too(author, user, page):
    with_an_edited_plan(user, page)
    page.get_by_label("Question", exact=True).fill(f"{TOPIC}.")
    assert sections_asked_for(page, lambda: user.press("Research")) == ["Major repairs"]


def test_a_plan_can_be_kept_for_a_reworded_question(author, user, page, site):
    with_an_edited_plan(user, page)
    page.get_by_label("Question", exact=True).fill(f"{TOPIC} in short")
    user.press("Research")
    user.is_told("an earlier wording")
    assert runs(site) == 0
    assert sections_asked_for(page, lambda: user.press("Use it all the same")) == ["Major repairs"]


def test_a_question_starts_though_its_asker_left_during_the_upload(user, page, site):
    page.goto("/")
    release = user.hold("**/api/uploads?*")
    user.attach(bridge_txt=BRIDGE)
    user.ask()
    user.visit("History")
    release()
    expect(page.get_by_role("link", name=QUESTION)).to_be_visible()
    assert runs(site) == 1


def test_a_question_that_could_not_start_meanwhile_says_so_on_return(user, page):
    page.goto("/")
    release = user.hold("**/api/uploads?*")
    user.attach(broken_pdf="%PDF-")
    user.ask()
    user.visit("Monitor")
    release()
    user.visit("Ask")
    user.is_told("broken.pdf could not be attached")
    expect(page.get_by_label("Question")).to_have_value(QUESTION)


@pytest.mark.parametrize(("label", "value"), [("Search in", "news"), ("Who gathers the sources", "agent")])
def test_a_menu_that_is_set_is_shown_after_a_reload(page, label, value):
    page.goto("/")
    page.get_by_text("More options").click()
    page.get_by_label(label).select_option(value)
    page.reload()
    expect(page.get_by_label(label)).to_be_visible()
    expect(page.get_by_label(label)).to_have_value(value)


def test_planning_has_a_clock_and_stop_frees_the_model(stalled, user, page, model):
    del model.asides["outline"]
    page.goto("/")
    page.get_by_label("Question").fill(TOPIC)
    user.press("Plan first")
    expect(page.locator(".now .clock")).to_have_text(re.compile(r"0:(?!00)\d\d"))
    assert stalled.writing.wait(30)
    user.press("Stop")
    assert stalled.closed.wait(30)
    expect(page.locator(".now")).to_have_count(0)
    expect(page.get_by_label("Question")).to_have_value(TOPIC)


def test_a_chosen_collection_that_has_vanished_does_not_become_the_whole_library(page, site):
    document = site.post("/api/library", files={"file": ("bridge.txt", BRIDGE)}).json()["id"]
    site.put(works := f"/api/library/{document}/collections?name=Works")
    page.goto("/")
    page.get_by_label("Collection").select_option("Works")
    site.delete(works)
    page.reload()
    expect(page.get_by_label("Collection").locator(":checked")).to_have_text("Works (no longer there)")
    ask_in(page)
    expect(page.get_by_role("alert").filter(has_text="Works")).to_be_visible()
