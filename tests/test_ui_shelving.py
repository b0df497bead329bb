"""The library's page."""

import re

import pytest
from browsing import QUOTE, assert_accessible
from playwright.sync_api import expect
from samples import BRIDGE, pdf

pytest_plugins = ["browsing"]
pytestmark = pytest.mark.real


@pytest.mark.slow
def test_every_document_of_many_is_reached_by_page_or_name_and_opens(user, page, research, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for number in range(210):
        (folder / f"note {number:03}.txt").write_text(f"This is remark {number} about bridges.")
    research("ingest", folder)
    page.goto("/library?offset=150")
    user.press("Older")
    expect(page.get_by_role("status")).to_contain_text("210 documents; 201 to 210")
    page.get_by_label("Search the library").fill("NOTE 007")
    expect(page.get_by_role("status")).to_have_text("1 document by that name")
    user.press("note 007", "link")
    expect(page.locator(".saved")).to_have_text("This is remark 7 about bridges.")
    assert_accessible(page)
    page.go_back()
    expect(page.get_by_label("Search the library")).to_have_value("NOTE 007")


def test_a_search_names_the_page_of_its_words_and_opens_there(user, page, site):
    site.post("/api/library", files={"file": ("a.pdf", pdf("Leek soup needs an hour on the stove.", QUOTE))})
    page.goto("/library")
    page.get_by_label("Search the library").fill("Halvorsen")
    user.press("Search the text")
    expect(found := page.get_by_role("listitem")).to_contain_text("a.pdf · page 2")
    user.press(found.get_by_role("link"))
    expect(page.locator("mark")).to_have_text(QUOTE)


def test_a_new_version_replaces_the_old_or_stands_beside_it(user, page, site):
    old = site.post("/api/library", files={"file": ("bridge.txt", BRIDGE)}).json()["id"]
    site.put(f"/api/library/{old}/collections", params={"name": "Works"})
    page.goto("/library")
    user.attach(bridge_txt="It was rebuilt.")
    user.press("Replace")
    expect(page.locator(".file")).to_contain_text("Arrived")
    (new,) = site.get("/api/library").json()
    assert (new["collections"], site.get(f"/api/library/{new['id']}/text").json()["after"]) == (
        ["Works"],
        "It was rebuilt.\n",
    )
    user.attach(bridge_txt="It was painted.")
    user.press("Keep both")
    expect(page.get_by_role("listitem").get_by_role("link")).to_have_text(["bridge (2).txt", "bridge.txt"])


def test_a_failed_file_stays_on_the_page_until_it_is_dismissed(user, page):
    page.goto("/library")
    release = user.hold("**/api/library?*")
    user.attach(broken_pdf="%PDF-", bridge_txt=BRIDGE)
    user.visit("History")
    release()
    user.visit("Library")
    expect(page.get_by_role("status")).to_have_text("1 document")
    page.reload()
    expect(page.locator(".file")).to_have_text([re.compile("Cannot read broken.pdf")])
    user.press("Dismiss broken.pdf")
    expect(page.locator(".file")).to_have_count(0)


def test_the_library_is_indexed_again_from_its_page(user, page, site, tmp_path):
    site.post("/api/library", files={"file": ("bridge.txt", BRIDGE)})
    next(tmp_path.glob("home/library-files/*/bridge.txt")).write_text("A ferry runs there now.")
    page.goto("/library")
    user.press("Index again")
    expect(page.get_by_text("The library was indexed again.")).to_be_visible()
    assert (
        site.get("/api/library/search", params={"q": "ferry"}).json()[0]["text"] == "A ferry runs there now."
    )
