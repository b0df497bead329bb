"""The library over HTTP: uploads, originals, collections and cached folders."""

import json
from pathlib import Path

import pytest
from conftest import wait_until
from hypothesis import given
from hypothesis import strategies as st
from samples import BRIDGE, ENGINEER, pdf

from research_engine.core.settings import Settings
from research_engine.library.library import DOCUMENTS, Library
from research_engine.web.uploads import safe_path


@pytest.fixture
def add(site):
    return lambda name, body, how="refuse": site.post(
        "/api/library", files={"file": (name, body)}, params={"same_name": how}
    )


def texts(site):
    return sorted(
        (entry["name"], site.get(f"/api/library/{entry['id']}/text").json()["after"].strip())
        for entry in site.get("/api/library").json()
    )


def test_an_upload_with_another_document_s_bytes_is_kept_and_outlives_it(site, add, research, notes):
    research("ingest", notes)
    first = add("first.txt", BRIDGE).json()["id"]
    add("second.txt", "An old text.")
    assert add("second.txt", BRIDGE).status_code == 409
    assert add("second.txt", BRIDGE, "replace").json()["id"] == add("second.txt", BRIDGE).json()["id"]
    site.delete(f"/api/library/{first}")
    research("library", "remove", notes)
    assert texts(site) == [("second.txt", BRIDGE.strip())]


def test_one_name_in_two_folders_is_two_documents(site, add):
    for name, text, how in [
        ("r/2025/summary.txt", "Old.", "refuse"),
        ("r/2026/summary.txt", "New.", "refuse"),
        ("r/2026/summary.txt", "Newer.", "replace"),
        ("r/2025/summary.txt", "Other.", "rename"),
    ]:
        assert add(name, text, how).status_code == 201
    assert texts(site) == [
        ("r/2025/summary (2).txt", "Other."),
        ("r/2025/summary.txt", "Old."),
        ("r/2026/summary.txt", "Newer."),
    ]
    assert len(list(Path("home/library-files").iterdir())) == 3


@given(st.text("ab./\\: é\0", max_size=900) | st.sampled_from(["../../x", "/etc/x", "C:\\a\\b", "a/.git/b"]))
def test_an_upload_s_path_stays_below_its_folder_and_visible(given_name):
    path = safe_path(given_name)
    assert not path.is_absolute() and not any(part.startswith(".") for part in path.parts)
    assert 0 < len(bytes(path)) <= 600


@pytest.mark.parametrize(
    "name", ["2024.01 January invoices/a.txt", "v1.0 of contract B/Dr. Berg's last letter"]
)
def test_a_dot_in_a_name_cuts_nothing_off(name):
    assert safe_path(name).as_posix() == name


def test_the_command_removes_an_upload_s_file(site, add, research):
    research("library", "remove", add("a/b.txt", BRIDGE).json()["id"])
    assert list(Path("home/library-files").iterdir()) == []


def test_a_restart_finishes_the_removal_of_an_upload(site, add, start_site):
    add("b.txt", BRIDGE)
    record_store = Library(Settings.load()).record_store
    record_store.remove(record_store.entries(DOCUMENTS))
    start_site()
    wait_until(lambda: not list(Path("home/library-files").iterdir()))
    assert record_store.entries(DOCUMENTS) == []


def test_an_original_is_given_only_as_it_was_read(site, add, research, notes):
    reply = site.get(f"/api/library/{add('a.pdf', body := pdf(ENGINEER)).json()['id']}/original")
    assert (reply.content, reply.headers["content-type"]) == (body, "application/pdf")
    page = site.get(f"/api/library/{add('a.html', f'<p>{BRIDGE}').json()['id']}/original")
    assert page.headers["content-disposition"].startswith("attachment")
    research("ingest", notes)
    address = f"/api/library/{json.loads(research('library', '--json').out)[0]['id']}/original"
    assert site.get(address).text == BRIDGE
    notes.write_text("Something that was never in the library.")
    assert site.get(address).status_code == 409
