"""The library's page."""

import re

import pytest
from browsing import QUOTE, assert_accessible
from conftest import finish, spawn
from playwright.sync_api import expect
from samples import BRIDGE, QUESTION, pdf, zipped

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


def test_failures_come_first_with_a_count_and_a_zip_names_what_it_left_unread(user, page, tmp_path):
    files = {f"note {number:02}.txt": b"Remark %d." % number for number in range(24)}
    files |= {"pack.zip": zipped({"a.txt": BRIDGE, "b.pdf": "%PDF-"}), "z.pdf": pdf(QUOTE, password="x")}
    page.goto("/library")
    page.get_by_label("Add files").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": body} for name, body in files.items()]
    )
    user.is_told("1 of 26 files could not be added")
    user.is_told("pack.zip: b.pdf was not read")
    expect(first := page.locator(".file").first).to_contain_text("z.pdf")
    expect(first).to_be_in_viewport()
    page.reload()
    user.is_told("pack.zip: b.pdf was not read")
    expect(page.locator(".file")).to_have_count(2)


def test_collections_are_saved_listed_renamed_and_deleted(user, page, site):
    for name in ("a.txt", "b.txt"):
        site.post("/api/library", files={"file": (name, f"{name} says: {BRIDGE}")})
    page.goto("/library")
    page.get_by_label("Add a.txt to a collection").fill("Works")
    page.reload()
    user.press("Save")
    user.press("Works (1)")
    expect(page.get_by_role("listitem").get_by_role("link")).to_have_text(["a.txt"])
    assert_accessible(page)
    page.get_by_label("New name for Works").fill("Bridges")
    user.press("Rename")
    expect(page.get_by_role("button", name="Bridges (1)")).to_have_attribute("aria-pressed", "true")
    user.press("Delete the collection")
    expect(page.get_by_role("status")).to_have_text("2 documents")
    assert site.get("/api/collections").json() == {}
    page.goto("/library?collection=Bridges")
    expect(page.get_by_role("status")).to_have_text("The collection “Bridges” is no longer there.")
    expect(page.get_by_role("listitem")).to_have_count(0)


def test_passages_are_in_view_among_many_names_and_go_with_their_document(user, page, research, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for number in range(30):
        (folder / f"ferry {number:02}.txt").write_text(f"Remark {number}.")
    (folder / "ferry times.txt").write_text("The ferry sails at noon, and the last ferry at dusk.")
    research("ingest", folder)
    page.goto("/library")
    page.get_by_label("Search the library").fill("ferry")
    user.press("Search the text")
    expect(passage := page.locator(".passage", has_text="at noon")).to_be_in_viewport()
    user.press("Remove")
    expect(page.get_by_role("status")).to_contain_text("30 documents")
    expect(passage).to_have_count(0)


def test_a_document_shows_its_pages_and_leads_to_its_original(user, page, site):
    body = pdf("Leek soup needs an hour on the stove.", QUOTE)
    page.goto(f"/library/{site.post('/api/library', files={'file': ('a.pdf', body)}).json()['id']}")
    expect(page.locator(".saved > *")).to_have_text(["page 1", re.compile("Leek"), "page 2", QUOTE])
    address = page.get_by_role("link", name="Open the original").get_attribute("href")
    assert site.get(address).content == body
    expect(page.get_by_role("link", name="page 2")).to_have_attribute("href", f"{address}#page=2")
    assert_accessible(page)


def test_the_text_of_a_folder_that_was_asked_is_shown_and_deleted(user, page, site, notes, tmp_path):
    (folder := tmp_path / "papers").mkdir()
    notes.rename(folder / notes.name)
    finish(spawn("ask", "--depth", "quick", QUESTION, "--data-dir", folder))
    page.goto("/library")
    expect(page.get_by_role("listitem")).to_contain_text(f"{folder}1 file")
    user.press("Delete the text")
    expect(page.get_by_role("listitem")).to_have_count(0)
    assert site.get("/api/cached").json() == []


def test_one_name_in_two_dropped_folders_is_two_documents(page, tmp_path):
    for year in ("2025", "2026"):
        (tmp_path / "r" / year).mkdir(parents=True)
        (tmp_path / "r" / year / "summary.txt").write_text(f"All went well in {year}.")
    page.goto("/library")
    expect(page.get_by_role("status")).to_contain_text("It is empty")
    browser = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path / "r")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 300, "data": dragged})
    expect(page.get_by_role("listitem")).to_contain_text(["r/2026/summary.txt", "r/2025/summary.txt"])
