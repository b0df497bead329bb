"""Conversations: a message is answered once, or comes back with the reason."""

import pytest
from browsing import assert_accessible, searches
from playwright.sync_api import expect
from samples import ANSWER, BRIDGE, QUESTION
from servers import fails

pytest_plugins = ["browsing"]
pytestmark = pytest.mark.real


def turns(site):
    return [chat["turns"] for chat in site.get("/api/chats").json()]


def test_an_unreadable_file_is_named_and_a_file_joins_after_the_first_message(user, page, site, model):
    model.script.insert(0, "Not found.")
    page.goto("/chat")
    user.attach(broken_pdf="%PDF-", soup_txt="Leek soup needs an hour on the stove.")
    expect(page.locator(".file").first).to_contain_text("Cannot read broken.pdf")
    user.press("Remove broken.pdf")
    user.say(QUESTION, twice=True)
    expect(page.get_by_role("log")).to_contain_text("do not cover")
    user.attach(bridge_txt=BRIDGE)
    user.say(QUESTION)
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()
    expect(page.locator(".about .chip")).to_contain_text(["soup.txt", "bridge.txt"])
    assert turns(site) == [2]


def test_a_question_for_the_web_is_shown_first_and_starts_one_run(user, page, site, web):
    page.goto("/")
    page.get_by_label("Question").fill("Half a thought")
    user.visit("Chat")
    user.attach(soup_txt="Leek soup needs an hour on the stove.")
    user.say(QUESTION)
    user.press("Research it on the web", twice=True)
    expect(page.get_by_label("Question")).to_have_value(QUESTION)
    expect(page.get_by_text("may hold words from your files")).to_be_visible()
    assert searches(web) == []
    user.ask(twice=True)
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()
    assert site.get("/api/runs").json()["total"] == 1
    user.visit("Ask")
    expect(page.get_by_label("Question")).to_have_value("Half a thought")


def test_a_turn_that_fails_after_a_reload_shows_its_error_and_gives_the_message_back(
    stalled, user, page, model
):
    model.script = [lambda exchange: stalled.release.wait() and fails(400, "the kettle is cold")(exchange)]
    page.goto("/chat")
    user.attach(bridge_txt=BRIDGE)
    user.say(QUESTION)
    expect(page.locator(".said")).to_have_text(QUESTION)
    page.reload()
    user.visit("History")
    user.visit("Chat")
    user.press(QUESTION, "link")
    expect(page.locator(".now")).to_be_visible()
    stalled.release.set()
    user.is_told("the kettle is cold")
    expect(page.get_by_role("textbox", name="Message")).to_have_value(QUESTION)


def test_a_lost_connection_leaves_one_turn(stalled, user, page, site):
    page.goto("/chat")
    user.attach(bridge_txt=BRIDGE)
    page.route("**/messages", lambda route: (route.fetch(), route.abort()))
    user.say(QUESTION)
    expect(page.locator(".now")).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator(".now")).to_contain_text("connection is lost")
    stalled.release.set()
    page.context.set_offline(False)
    expect(page.get_by_role("button", name=ANSWER)).to_have_count(1)
    expect(page.get_by_role("textbox", name="Message")).to_be_empty()
    assert turns(site) == [1]


def test_a_message_that_a_restart_cut_off_comes_back(stalled, user, page, site, start_site):
    page.goto("/chat")
    user.attach(bridge_txt=BRIDGE)
    user.say(QUESTION)
    expect(page.locator(".now")).to_contain_text("Writing")
    site.stop()
    start_site(port=site.port)
    user.is_told("was not answered")
    expect(page.get_by_role("textbox", name="Message")).to_have_value(QUESTION)


def test_two_tabs_under_one_report_share_a_conversation(user, page, site):
    run, other = site.ended(site.begin())["id"], page.context.new_page()
    for tab in (page, other):
        tab.goto(f"/runs/{run}")
        expect(tab.get_by_text("own copy of its sources")).to_be_visible()
    other.get_by_role("textbox", name="Message").fill("thanks")
    other.keyboard.press("Enter")
    expect(other.locator(".turn")).to_have_count(1)
    user.say(QUESTION)
    expect(page.locator(".turn .said")).to_have_text(["You: thanks", f"You: {QUESTION}"])
    assert turns(site) == [2]


def test_a_report_is_not_deleted_while_its_follow_up_is_answered(stalled, user, page, site, model):
    slow, model.script = model.script, model.script[1:]
    page.goto(f"/runs/{site.ended(site.begin())['id']}")
    model.script = slow
    user.say(QUESTION)
    expect(page.locator(".now")).to_contain_text("Writing")
    user.press("Delete")
    user.is_told("being answered")
    page.reload()
    user.press("Stop")
    user.is_told("The answer was stopped")
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()


def test_a_message_that_fails_after_its_tab_was_closed_is_back_in_a_new_one(page, site, model):
    model.script = [fails(400, "the kettle is cold")]
    chat = site.post("/api/chats", json={"web": True}).json()["id"]
    site.post(f"/api/chats/{chat}/messages", json={"message": QUESTION})
    page.goto(f"/chat/{chat}")
    expect(page.get_by_role("alert").filter(has_text="the kettle is cold")).to_be_visible()
    expect(page.get_by_role("textbox", name="Message")).to_have_value(QUESTION)


def test_a_stopped_message_is_not_joined_to_the_next(stalled, user, page):
    page.goto("/chat")
    user.attach(bridge_txt=BRIDGE)
    user.say(QUESTION)
    expect(page.locator(".now")).to_contain_text("Writing")
    (box := page.get_by_role("textbox", name="Message")).fill("And when?")
    user.press("Stop")
    expect(page.locator(".unanswered .said")).to_have_text(QUESTION)
    assert_accessible(page)
    user.press("Send it again")
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()
    expect(page.locator(".said")).to_have_count(1)
    expect(box).to_have_value("And when?")


def test_a_conversation_reopens_at_its_newest_message_and_links_its_report(user, page, site):
    run = site.ended(site.begin())["id"]
    chat = site.post("/api/chats", json={"run": run}).json()["id"]
    for number in range(10):
        site.post(f"/api/chats/{chat}/messages", json={"message": f"Who designed it, try {number}?"})
    page.goto("/chat")
    user.press("try 0", "link")
    expect(page.locator(".turn").last).to_be_in_viewport()
    expect(page.locator(".turn").first).not_to_be_in_viewport()
    expect(page.get_by_role("link", name=QUESTION)).to_have_attribute("href", f"/runs/{run}")


def test_a_file_is_taken_out_of_a_conversation(user, page, site):
    page.goto("/chat")
    user.attach(bridge_txt=BRIDGE, soup_txt="Leek soup needs an hour on the stove.")
    user.say(QUESTION)
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()
    user.press("Remove bridge.txt from the conversation")
    expect(page.locator(".about .chip")).to_have_text(["soup.txt✕"])
    assert site.get(f"/api/chats/{page.url.rpartition('/')[2]}").json()["sources"] == ["soup.txt"]


def test_a_message_is_sent_though_its_sender_left_during_the_upload(user, page, site):
    chat = site.post("/api/chats", json={}).json()["id"]
    page.goto(f"/chat/{chat}")
    release = user.hold("**/api/uploads?*")
    user.attach(bridge_txt=BRIDGE)
    user.say(QUESTION)
    user.visit("History")
    with page.expect_response("**/messages"):
        release()
    page.go_back()
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()
    expect(page.get_by_role("textbox", name="Message")).to_be_empty()
