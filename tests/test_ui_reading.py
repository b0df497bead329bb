"""A run's page and the history: each shows its true state."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from author import TOPIC
from browsing import ask_in, assert_accessible
from playwright.sync_api import expect
from samples import ANSWER, BRIDGE, QUESTION, pdf
from servers import fails

pytest_plugins = ["browsing"]
pytestmark = pytest.mark.real


def opened(page, site, **fields):
    result = site.ended(run := site.begin(**fields))["result"]
    page.goto(f"/runs/{run}")
    return result


def edited(result, **fields):
    Path(result["folder"], "result.json").write_text(json.dumps(result | fields, indent=2))


def test_a_resume_that_fails_gives_today_s_cause_and_no_step_says_finished(stalled, user, page, site, model):
    monitor = page.context.new_page()
    monitor.goto("/monitor")
    expect(monitor.get_by_role("status")).to_contain_text("as they happen")
    ask_in(page)
    assert stalled.writing.wait(30)
    user.press("Stop", twice=True)
    expect(page.locator(".status")).to_have_text("stopped")
    model.script = [fails(400, "the kettle is cold")]
    user.press("Resume")
    user.is_told("the kettle is cold")
    model.stop()
    user.press("Resume")
    user.is_told("Lost the connection to the model server")
    expect(page.locator("main")).not_to_contain_text("kettle")
    expect(monitor.get_by_role("main").get_by_role("list")).to_contain_text(
        re.compile("Failed.*Failed.*Stopped")
    )
    expect(monitor.get_by_role("main")).not_to_contain_text(re.compile("Finished|research doctor"))


def test_a_filter_that_leaves_no_result_is_named(page, site):
    opened(page, site, sites=["example.org"])
    expect(page.locator(".part-tried")).to_contain_text("example.org")
    expect(page.locator("main")).not_to_contain_text(re.compile("gave no results|--site"))


def test_a_comparison_fits_the_screen_and_a_quoted_row_is_a_table(user, page, site):
    rows = "".join(f"Bridge {n},{n}00,Designer {n}\n" for n in range(40))
    table = f"Name,Metres,Designer\n{rows}Velmora Bridge,410,Ingrid Halvorsen\n"
    upload = site.post("/api/uploads", files={"file": ("bridges.csv", table)}).json()["id"]
    result = site.ended(site.begin(uploads=[upload]))["result"]
    edited(
        result, table={"items": ["Velmora"], "criteria": ["Designer", "Cost", "Span"], "cells": [[0, 0, 0]]}
    )
    page.goto(f"/runs/{result['id']}")
    cell = page.locator(".part-comparison .claim").last
    expect(cell).to_be_visible()
    assert page.locator(".part-comparison td").last.bounding_box()["width"] > 150
    user.press(cell)
    saved = page.get_by_role("region", name="Saved source")
    expect(saved.locator("td mark")).to_have_text(["Velmora Bridge", "410", "Ingrid Halvorsen"])
    expect(saved.locator("td mark").first).to_be_in_viewport()
    expect(saved.locator("th").first).to_be_in_viewport()
    assert "|" not in page.locator("main").text_content().replace(
        page.locator(".split > .unseen").text_content(), ""
    )
    assert_accessible(page)


def test_a_removed_sentence_says_why_though_it_passed_its_check(user, page, site):
    result = site.ended(site.begin())["result"]
    repeat = result["claims"][0] | {"text": "Again.", "verdict": "supported", "published": False}
    edited(result, claims=[*result["claims"], repeat | {"reason": "it repeats a point"}])
    page.goto(f"/runs/{result['id']}?tab=audit")
    user.press("Again.")
    expect(page.locator(".pane .row .verdict")).to_have_text("removed")
    expect(page.locator(".pane")).to_contain_text("Removed: it repeats a point")


def test_an_export_shows_its_progress_or_its_reason_and_the_menu_closes(model, user, page, site):
    model.script.insert(0, "Not found.")
    opened(page, site, question="How do I bake sourdough bread?")
    user.press(menu := page.locator(".menu summary"))
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="BibTeX")).to_be_hidden()
    user.press(menu)
    user.press("BibTeX")
    user.is_told("cites no source")
    release = user.hold("**/export?*")
    user.press(menu)
    user.press("Word")
    expect(menu).to_have_text("Making the Word file")
    with page.expect_download():
        assert release() == 1
    expect(menu).to_have_text("Export")


def test_the_history_keeps_its_search_and_a_damaged_run_can_be_deleted(user, page, site):
    result = site.ended(site.begin())["result"]
    site.ended(site.begin("How do I bake sourdough bread?"))
    page.goto("/history")
    page.get_by_label("Search the questions").fill("velmora")
    expect(page.get_by_role("status")).to_have_text("1 run")
    (file := Path(result["folder"], "result.json")).write_bytes(file.read_bytes()[:600])
    user.press(QUESTION, "link")
    expect(page.locator(".toolbar .status")).to_have_text("damaged")
    page.go_back()
    expect(page.get_by_label("Search the questions")).to_have_value("velmora")
    user.press("Delete")
    expect(page.get_by_role("status")).to_have_text("0 runs")


@pytest.mark.parametrize("width", [1280, 390])
def test_tab_follows_the_page_while_a_quote_is_open(author, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    ask_in(page, TOPIC, "Standard")
    claims = page.locator("#panel-report .claim:visible")
    claims.first.click()
    assert claims.count() > 2
    for claim in claims.all()[1:]:
        page.keyboard.press("Tab")
        expect(claim).to_have_attribute("aria-current", "true")
        expect(page.locator(".pane")).not_to_have_attribute("aria-busy", "true")
        expect(claim).to_be_focused()
        own, pane = claim.bounding_box(), page.locator(".pane").bounding_box()
        assert own["y"] < pane["y"] or own["x"] < pane["x"]
    page.keyboard.press("Enter")
    expect(page.locator(".pane")).to_be_focused()
    page.keyboard.press("Escape")
    expect(claims.last).to_be_focused()


def test_a_page_that_could_not_load_can_be_tried_again(user, page, site):
    run = site.ended(site.begin())["id"]
    page.route("**/api/runs/*", lambda route: route.abort(), times=1)
    page.goto(f"/runs/{run}")
    user.is_told("The server does not answer")
    user.press("Try again")
    expect(page.get_by_role("button", name=ANSWER)).to_be_visible()


def test_a_resumed_run_lists_each_step_once_and_counts_every_try(stalled, page, site):
    run = site.begin()
    assert stalled.writing.wait(30)
    site.post(f"/api/runs/{run}/cancel")
    log = Path(site.ended(run)["folder"], "events.jsonl")
    first, *rest = map(json.loads, log.read_text().splitlines())
    first["timestamp"] = (datetime.fromisoformat(first["timestamp"]) - timedelta(hours=1)).isoformat()
    log.write_text("".join(f"{json.dumps(event)}\n" for event in [first, *rest]))
    site.post(f"/api/runs/{run}/resume")
    site.ended(run)
    page.goto(f"/runs/{run}?tab=steps")
    for step in (QUESTION, "Read Velmora Bridge", "Stopped", "Resumed", "Finished: answered"):
        expect(page.locator(".steps").get_by_text(step, exact=True)).to_have_count(1)
    expect(page.locator(".toolbar")).to_contain_text(re.compile(r"6\d min"))


def test_the_monitor_names_a_run_by_its_question_and_the_history_finds_it_without_accents(user, page, site):
    page.goto("/monitor")
    expect(page.get_by_role("status")).to_contain_text("as they happen")
    run = site.ended(site.begin(question := "Who designed the café on the Velmora Bridge?"))["id"]
    expect(page.get_by_role("listitem").filter(has_text="Finished").get_by_role("link")).to_have_text(
        question
    )
    assert_accessible(page)
    user.visit("History")
    for words, found in [(run[:2], "0 runs"), ("CAFE bridge", "1 run"), (run[-6:], "0 runs"), (run, "1 run")]:
        page.get_by_label("Search the questions").fill(words)
        expect(page.get_by_role("status")).to_have_text(found)


def test_a_printed_quote_that_begins_mid_line_is_all_in_view_on_a_phone(page, site):
    upload = site.post("/api/uploads", files={"file": ("bridge.pdf", pdf(BRIDGE))}).json()["id"]
    result = site.ended(site.begin(uploads=[upload]))["result"]
    layout = json.loads((file := Path(result["folder"], "sources/1-page-1.json")).read_text())
    width, words = layout["width"], result["claims"][0]["citations"][0]["quote"].split()
    places = [(0.7, 0), (0.8, 0), *((0.08 + 0.1 * n, 1) for n in range(len(words) - 2))]
    layout["words"] = [
        [word, int(x * width), 400 + 30 * line, int((x + 0.09) * width), 420 + 30 * line]
        for word, (x, line) in zip(words, places, strict=True)
    ]
    file.write_text(json.dumps(layout))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"/runs/{result['id']}")
    page.get_by_role("button", name=ANSWER).click()
    expect(marks := page.locator(".printed rect")).to_have_count(2)
    for mark in marks.all():
        expect(mark).to_be_in_viewport(ratio=0.99)


def test_what_changed_asks_for_an_upload_s_new_version_and_a_change_opens_both_quotes(
    user, page, site, tmp_path
):
    upload = site.post("/api/uploads", files={"file": ("bridge.txt", BRIDGE)}).json()["id"]
    opened(page, site, uploads=[upload])
    expect(new := page.get_by_label("New version of bridge.txt")).to_be_hidden()
    user.press("What changed?")
    assert_accessible(page)
    (file := tmp_path / "revised.txt").write_text(BRIDGE.replace("Ingrid", "Olga"))
    new.set_input_files(file)
    user.press("Compare")
    expect(page.get_by_role("tabpanel", name="Changes")).to_contain_text("Now: “Olga")
    exported = site.get(f"/api/runs/{page.url.rpartition('/')[2]}/export?format=html")
    (tmp_path / "report.html").write_bytes(exported.content)
    for address in (page.url, (tmp_path / "report.html").as_uri()):
        page.goto(address)
        user.press(ANSWER)
        expect(page.locator(".saved mark")).to_contain_text("Olga Halvorsen designed")
        user.press("Quote 2")
        expect(page.locator(".saved mark")).to_contain_text("Ingrid Halvorsen designed")
        assert_accessible(page)
