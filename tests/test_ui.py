"""The web UI's main ways, from a question to its quote."""

import re

import pytest
from author import TOPIC, first_facts
from browsing import QUOTE, ask_in, assert_accessible
from playwright.sync_api import expect
from samples import ANSWER, BRIDGE, QUESTION, pdf
from servers import says

pytest_plugins = ["browsing"]
pytestmark = pytest.mark.real


def test_ask_watch_reload_and_open_the_quote(stalled, web, page):
    web.add("/bridge", "Velmora Bridge", "😀 Filler stands here.\n" * 200 + BRIDGE)
    ask_in(page)
    for _ in range(2):
        expect(page.get_by_role("region", name="Steps")).to_contain_text("Read Velmora Bridge")
        expect(page.locator(".now")).to_contain_text(re.compile(r"Writing: \d+ tokens"))
        assert_accessible(page)
        page.reload()
    stalled.release.set()
    page.get_by_role("button", name=ANSWER).click()
    expect(page.locator("mark")).to_have_text(QUOTE)
    expect(page.locator("mark")).to_be_in_viewport()
    expect(page.get_by_role("link", name="Open the original")).to_have_attribute(
        "href", re.compile(f"^{web.url}/bridge#")
    )


def test_the_words_that_differ_are_marked_in_a_sentence_and_its_quote(model, web, page):
    model.script = [f"{ANSWER} The Velmora Bridge is 140 metres long."]
    web.add("/bridge", "Velmora Bridge", f"{QUOTE} The Velmora Bridge is 410 metres long.")
    ask_in(page)
    page.get_by_role("tab", name="Audit").click()
    page.get_by_role("button", name=re.compile("140 metres")).click()
    expect(page.locator(".differs")).to_have_text(["140 metres", "410 metres"])


def test_stop_then_resume_from_the_history_then_delete(stalled, page):
    ask_in(page)
    expect(page.locator(".now")).to_contain_text("tokens")
    page.get_by_role("button", name="Stop").click()
    assert stalled.closed.wait(2)
    expect(page.locator(".status")).to_have_text("stopped")
    page.get_by_role("link", name="History").click()
    page.get_by_label("Search the questions").fill("velmora")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("There are no runs yet.")).to_be_visible()


def test_a_dropped_file_is_the_source_and_the_export_still_opens_its_quote(page, web, notes, tmp_path):
    page.goto("/")
    page.get_by_label("Add files").set_input_files(notes)
    expect(page.get_by_role("button", name="Remove bridge.txt")).to_be_visible()
    ask_in(page)
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="HTML").click()
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_role("button", name=ANSWER).click()
    expect(page.locator("mark")).to_have_text(QUOTE)
    assert QUESTION not in web.queries


def test_the_library_takes_lists_searches_and_removes(page, notes):
    page.goto("/library")
    page.get_by_label("Add files").set_input_files(notes)
    expect(page.get_by_role("status")).to_have_text("1 document")
    page.get_by_label("Search the library").fill("railway")
    page.keyboard.press("Enter")
    expect(page.get_by_role("listitem").first).to_contain_text("410 metres")
    page.get_by_label("Search the library").fill("")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("status")).to_contain_text("It is empty")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_every_view_is_accessible_and_sentences_open_by_key(author, page, scheme, width):
    author.script = [lambda exchange: says(f"{first_facts(exchange)} It cost 9 million.")(exchange)]
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    ask_in(page, TOPIC, "Standard")
    page.locator("#panel-report .claim").first.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#panel-report .claim").nth(1)).to_have_attribute("aria-current", "true")
    expect(page.locator("mark")).to_be_in_viewport()
    assert_accessible(page)
    page.keyboard.press("Escape")
    tabs = {
        "Draft": "It cost 9 million.",
        "Critique": "of 10 overall",
        "Audit": "Why: no evidence sentence",
        "Graph": "Velmora Bridge traffic",
        "Steps": "Planned",
    }
    for tab, text in tabs.items():
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel")).to_contain_text(text)
        assert_accessible(page)
    page.emulate_media(media="print")
    expect(page.locator(".part-evidence")).to_be_visible()
    page.emulate_media(media="screen")
    for path in ("/", "/chat", "/history", "/library", "/monitor"):
        page.goto(path)
        expect(page.locator(".services li").first if path == "/" else page.locator("h1")).to_be_visible()
        assert_accessible(page)


def test_markup_in_a_title_page_question_or_draft_stays_text(model, web, page):
    trap = "<img src=x onerror=alert(1)> [a](javascript:alert(1)) ![b](http://tracker.example/c.png)"
    escaped = trap.replace("<", "&lt;")
    web.add("/bridge", f"Velmora Bridge {escaped}", f"{BRIDGE} {escaped}")
    model.script = [f"{ANSWER} It says {trap} twice."]
    ask_in(page, f"{QUESTION} {trap}")
    expect(page.get_by_role("tab", name="Draft")).to_be_visible()
    expect(page.locator("h1")).to_contain_text(trap)
    for tab in ("Draft", "Audit", "Graph", "Steps", "Report"):
        page.get_by_role("tab", name=tab).click()
    page.locator("#panel-report .claim").first.click()
    expect(page.get_by_role("region", name="Saved source")).to_contain_text(trap)
    assert page.locator("main img, [href^=javascript]").count() == 0


def say(page, message):
    page.get_by_role("textbox", name="Message").fill(message)
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.keyboard.press("Enter")


def test_a_chat_survives_a_reload_opens_its_quote_and_offers_the_web(model, stalled, page, notes):
    page.goto("/chat")
    page.get_by_label("Add files").set_input_files(notes)
    say(page, QUESTION)
    expect(page.locator(".now")).to_contain_text("Writing")
    page.reload()
    expect(page.locator(".said")).to_have_text(QUESTION)
    stalled.release.set()
    page.get_by_role("button", name=ANSWER).click()
    expect(page.locator("mark")).to_have_text(QUOTE)
    expect(page.get_by_role("log")).not_to_contain_text(re.compile("planner|retriever|answerer"))
    model.script = ["Not found."]
    say(page, "How do I bake sourdough bread?")
    expect(page.get_by_role("log")).to_contain_text("do not cover")
    assert_accessible(page)
    page.get_by_role("link", name="Chat").click()
    page.get_by_role("link", name=QUESTION).click()
    page.get_by_role("button", name="Research it on the web").click()
    expect(page.get_by_label("Question")).to_have_value("How do I bake sourdough bread?")
    assert page.request.get("/api/runs").json()["total"] == 0


def test_a_follow_up_under_a_report_is_kept_and_opens_its_quote(model, page):
    model.script = [ANSWER, opened := "The Velmora Bridge opened on 12 May 1932."]
    ask_in(page)
    say(page, "When did the Velmora Bridge open?")
    expect(page.get_by_role("log")).to_contain_text(opened)
    page.reload()
    page.get_by_role("log").get_by_role("button").click()
    expect(page.locator("mark")).to_have_text(opened)


def test_a_plan_is_edited_and_followed_and_then_asked_again(author, web, page):
    page.goto("/")
    page.get_by_label("Question").fill(TOPIC)
    page.get_by_role("button", name="Plan first").click()
    page.get_by_label("Sections, one a line").fill("Major repairs")
    assert_accessible(page)
    page.get_by_role("button", name="Start with this plan").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("repairs in 1984")
    web.add("/repairs", "Velmora Bridge repairs", "Crews finished major repairs in 1991.")
    page.get_by_role("button", name="What changed?").click()
    expect(page.get_by_role("tabpanel", name="Changes")).to_contain_text(
        re.compile("Was.*1984.*Now.*1991", re.S)
    )
    assert_accessible(page)


def test_a_collection_is_made_and_asked_and_its_pdf_opens_as_printed(page, tmp_path):
    (file := tmp_path / "bridge.pdf").write_bytes(pdf("A cover.", QUOTE))
    page.goto("/library")
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_placeholder("+ Collection").fill("Works")
    page.keyboard.press("Enter")
    expect(page.locator(".chip")).to_contain_text("Works")
    page.goto("/")
    page.get_by_label("Collection").select_option("Works")
    ask_in(page)
    page.get_by_role("button", name=ANSWER).click()
    expect(page.get_by_role("region", name="Page 2 as printed").locator("rect")).to_be_in_viewport()
    assert_accessible(page)
    page.get_by_role("button", name="Show the saved text").click()
    expect(page.locator("mark")).to_have_text(QUOTE)
