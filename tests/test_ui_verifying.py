"""Auditing a report in the browser, and one that the browser printed."""

from pathlib import Path

import pytest
from browsing import assert_accessible
from cited_reports import MILL, PAGE, STYLES, WEIR, assert_two_of_three, write_sources
from conftest import finish, spawn
from playwright.sync_api import expect
from samples import ANSWER

pytest_plugins = ["browsing"]
pytestmark = pytest.mark.real


def test_a_pasted_report_shows_each_sentence_beside_its_source(user, page):
    page.goto("/")
    user.visit("Verify")
    user.press("Verify")
    user.is_told("Paste a report")
    page.get_by_label("Report", exact=True).fill(f"Nobody <q>cites</q> this. {STYLES['bare numbers']}")
    user.attach(mill_md=MILL, weir_md=WEIR)
    user.press("Verify")
    expect(page.locator("p.problem")).to_contain_text(
        "Cited sentences that hold: 2 of 3. Not checked: 1 with no citation."
    )
    user.visit("History")
    user.visit("Verify")
    expect(page.locator(".claim.uncited")).to_contain_text("Nobody <q>cites</q> this.")
    user.press(page.locator(".claim.unsupported"))
    expect(page.locator(".pane mark")).to_have_text("It ground 60 sacks a day.")
    expect(page.locator(".pane .verdict")).to_have_text("not backed")
    assert_accessible(page)
    page.keyboard.press("Escape")
    with page.expect_download() as saved:
        user.press("Save as a page")
    assert "2 of 3" in Path(saved.value.path()).read_text(encoding="utf-8")


def test_links_that_only_the_clipboard_s_html_holds_are_kept(page, web):
    page.goto("/verify")
    paste = """(box, [plain, html]) => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text/plain", plain);
        clipboardData.setData("text/html", html);
        box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
    }"""
    copied = f'<p>{ANSWER} <a href="{web.url}/bridge">Bridges</a></p>'
    page.get_by_label("Report", exact=True).evaluate(paste, [f"{ANSWER} Bridges", copied])
    page.get_by_role("button", name="Verify").click()
    expect(page.locator(".notice")).to_contain_text("1 of 1")


def test_a_printed_page_s_links_and_notes_are_followed(browser):
    write_sources()
    Path("report.html").write_text(PAGE.replace('href="mill', f'href="{Path.cwd().as_uri()}/mill'))
    with browser.new_page() as page:
        page.goto(Path("report.html").resolve().as_uri())
        page.pdf(path="report.pdf")
    assert_two_of_three(finish(spawn("verify", "report.pdf")))
