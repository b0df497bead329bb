import json
import os
import sqlite3
from pathlib import Path

import pytest
from author import reports
from conftest import finish, spawn, wait_until
from hypothesis import given
from hypothesis import strategies as st
from samples import ANSWER, BRIDGE, ENGINEER, pdf

from research_engine.core.records import Document, Request
from research_engine.engine.request import settle
from research_engine.inference.chat_text import estimate_tokens
from research_engine.library.chunks import chunks_of
from research_engine.library.library import DOCUMENTS
from research_engine.library.records import RecordStore


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "papers").mkdir()
    (path / "bridge.txt").write_text(BRIDGE)
    (path / "engineer.md").write_text(ENGINEER)
    return path


@pytest.fixture
def found(research):
    return lambda *words: [
        os.path.basename(r["location"])
        for r in json.loads(research("library", "search", *words, "--json").out)
    ]


def test_ingest_skips_the_unchanged_replaces_the_changed_and_drops_the_deleted(research, found, folder):
    (folder / "same.txt").write_text("Ferries stopped.")
    (folder / "broken.pdf").write_text("%PDF-1.7 no")
    (folder / ".hidden").mkdir()
    (folder / ".hidden/secret.txt").write_text(BRIDGE)
    (folder / "loop").symlink_to(folder)
    assert research("ingest", folder).out == "3 added, 0 changed, 0 unchanged, 0 removed, 1 unread.\n"
    (folder / "bridge.txt").write_text("A tunnel replaced it.")
    (folder / "engineer.md").unlink()
    (folder / "same.txt").touch()
    assert research("ingest").out == "0 added, 1 changed, 1 unchanged, 1 removed, 1 unread.\n"
    assert (found("tunnel"), found("Halvorsen")) == (["bridge.txt"], [])


def test_a_folder_that_is_missing_for_now_keeps_its_documents(research, found, folder):
    research("ingest", folder)
    folder.rename(folder.with_name("unplugged"))
    assert "They stay" in research("ingest").err
    assert found("railway") == ["bridge.txt"]


def test_remove_takes_an_id_or_a_path_and_leaves_the_files_and_the_neighbours(
    research, found, folder, tmp_path
):
    (beside := tmp_path / "papers2").mkdir()
    (beside / "other.txt").write_text(BRIDGE)
    research("ingest", folder, beside)
    first = json.loads(research("library", "--json").out)[0]
    assert (
        research("library", "remove", first["id"]).status == research("library", "remove", folder).status == 0
    )
    assert (found("Halvorsen"), (folder / "bridge.txt").exists()) == (["other.txt"], True)
    assert research("library", "remove", folder).status == 2


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("东京的桥在1932年开通。", "桥什么时候开通"),
        ("東京の橋は1932年に開通しました。", "橋"),
        ("Die Straße heißt sha256.", 'Straße AND "sha256* NEAR('),
    ],
)
def test_any_script_is_searchable_and_a_query_stays_text(research, found, folder, text, query):
    (folder / "other.txt").write_text(text, encoding="utf-8")
    research("ingest", folder)
    assert found(query) == ["other.txt"]


def test_a_search_names_the_page_that_matched_in_a_chunk_of_several(research, tmp_path):
    (tmp_path / "life.pdf").write_bytes(pdf("The ferry sails at noon.", ENGINEER))
    research("ingest", "life.pdf")
    found = [json.loads(research("library", "search", word, "--json").out) for word in ("ferry", "Tromvik")]
    assert [(hit["page"], "ferry" in hit["text"]) for (hit,) in found] == [(1, True), (2, True)]


def test_the_library_answers_a_question_and_an_empty_one_says_so(ask, research, model, folder):
    assert "library is empty" in ask("--library").error
    research("ingest", folder)
    assert ask("--library").published == [ANSWER]


def test_a_folder_is_read_once_for_all_questions_but_joins_no_library(
    ask, research, model, folder, monkeypatch
):
    assert ask("--data-dir", folder).published == [ANSWER]
    monkeypatch.setattr("research_engine.library.reading.local_document", None)
    assert ask("--data-dir", folder).published == [ANSWER]
    assert json.loads(research("library", "--json").out) == []
    assert research("ingest", folder).out.startswith("2 added")


def test_our_own_reports_in_a_folder_are_no_evidence(ask, model, folder):
    ask("--data-dir", folder, "--out", folder / "run")
    assert not any("/run/" in source["location"] for source in ask("--data-dir", folder).result["sources"])


def test_a_kill_during_ingest_loses_nothing_that_was_stored(research, found, folder, tmp_path):
    for number in range(600):
        (folder / f"n{number}.txt").write_text(f"Report {number}. {BRIDGE * 150}")
    record_store, process = RecordStore(tmp_path / "home"), spawn("ingest", folder)
    wait_until(lambda: len(record_store.entries(DOCUMENTS)) > 1)
    assert found("Karsten") == ["engineer.md"]  # while the other process writes
    process.kill()
    finish(process)
    stored = len(record_store.entries(DOCUMENTS))
    changes = json.loads(research("ingest", folder, "--json").out)
    assert (changes["unchanged"], changes["added"]) == (stored, 602 - stored)
    with record_store.database.reading() as db:
        db.execute("INSERT INTO words(words, rank) VALUES ('integrity-check', 1)")


def test_a_newer_or_damaged_library_is_refused_and_left_alone(ask, model, research, folder, tmp_path):
    research("ingest", folder)
    db = sqlite3.connect(path := tmp_path / "home/library.sqlite3")
    db.execute("PRAGMA user_version = 99")
    db.close()
    assert "newer version" in research("library").error
    path.write_text("rubbish" * 200)
    assert "damaged" in research("ingest", folder).error
    assert ask("--data-dir", folder).published == [ANSWER]
    assert path.read_text() == "rubbish" * 200


@given(st.text("ab 1.\n#|桥", max_size=3000), st.integers(16, 300))
def test_no_chunk_is_empty_or_past_the_limit(text, limit):
    for chunk in chunks_of(Document("a", "A title", text), limit):
        assert chunk.text.strip() and estimate_tokens(chunk.with_heading) <= limit


def test_a_survey_spreads_its_evidence_skips_references_and_counts(report, model, folder):
    for number in range(30):
        finding = f"Steel arches of type {chr(97 + number) * 2} flex by {number + 3} percent in wind. "
        text = finding * (1 + 9 * (number == 0)) if number < 10 else f"Cod spawn in bay {number}."
        references = "## References\n\nNobody, A. (1999). Steel arches flex in wind. Arch Review."
        front = f"---\nauthor: Ada Lund and Bo Ek\nyear: 2011\ndoi: 10.1234/p{number}\n---\n"
        (folder / f"p{number}.md").write_text(f"{front}# Paper {number}\n\n{text}\n\n{references}")
    model.script = [reports]
    result = report("--data-dir", folder, question="Explain how steel arches flex in wind").result
    assert (result["survey"]["read"], result["survey"]["relevant"]) == (32, 10)
    assert f"32 documents read, 10 relevant, {result['survey']['cited']} cited" in result["report"]
    assert model.shown[0].count("Paper ") >= 6
    assert not any("Nobody" in prompt for prompt in model.prompts)
    assert (result["sources"][0]["authors"], result["sources"][0]["year"]) == (["Ada Lund", "Bo Ek"], 2011)
    assert "doi:10.1234/p" in result["report"]


def test_memory_cites_the_original_source_with_its_date(ask, research, model, web, monkeypatch):
    ask()
    assert json.loads(research("library", "--memory", "--json").out) == []
    monkeypatch.setenv("RESEARCH_PERSIST_MEMORY", "1")
    ask()
    web.requests.clear()
    outcome = ask("--no-web")
    source = outcome.result["sources"][0]
    assert (outcome.published, source["location"], web.requests) == ([ANSWER], f"{web.url}/bridge", [])
    assert f"remembered from {source['remembered']}" in outcome.result["report"]
    assert outcome.result["claims"][0]["citations"][0]["quote"] in BRIDGE
    assert ask().result["sources"][0]["remembered"] is None  # the page as it is today goes first


def test_with_memory_on_only_the_collection_answers(ask, research, model, folder, monkeypatch):
    monkeypatch.setenv("RESEARCH_PERSIST_MEMORY", "1")
    research("ingest", folder / "bridge.txt")
    research("ingest", folder / "engineer.md", "--collection", "People")
    assert ask("--library").published == [ANSWER]
    assert "bridge.txt" in research("library", "--memory").out
    assert "bridge.txt" not in str(ask("--collection", "People").result["sources"])


def test_a_data_folder_is_read_only_by_a_question_that_has_nowhere_else_to_look(folder):
    data = folder.rename("data").resolve()
    assert [settle(Request("Why?", web=web)).data_dirs for web in (None, True, False)] == [(), (), (data,)]


def stored_bytes():
    return b"".join(file.read_bytes() for file in Path("home").glob("library.sqlite3*"))


@pytest.mark.parametrize("how", ["removed", "deleted", "edited", "cached"])
def test_a_text_that_has_gone_leaves_no_word_in_the_file(ask, model, research, found, folder, how):
    (secret := folder / "secret.txt").write_text("The password is zyxqwvut. " * 400)
    ask("--data-dir", folder) if how == "cached" else research("ingest", folder)
    with RecordStore(Path("home")).database.reading() as db:  # as a server does, which keeps the log alive
        db.execute("SELECT * FROM state").fetchall()
        assert b"yxqwvut" in stored_bytes()
        if how in ("removed", "cached"):
            research("library", "remove", secret)
        else:
            secret.unlink() if how == "deleted" else secret.write_text("It was redacted.")
            research("ingest")
        assert b"yxqwvut" not in stored_bytes()
    assert found("railway", *["--cached"] * (how == "cached")) == ["bridge.txt"]


def test_the_words_that_an_earlier_version_deleted_go_too(research, found, folder):
    (folder / "secret.txt").write_text("The password is zyxqwvut. " * 400)
    (folder / "copy.txt").write_text(BRIDGE)
    research("ingest", folder)
    db = sqlite3.connect("home/library.sqlite3")
    db.executescript(
        """PRAGMA secure_delete = OFF; PRAGMA foreign_keys = ON; PRAGMA user_version = 2;
        DROP TRIGGER purging; DROP TRIGGER returned; DROP TABLE traces; DROP TABLE cached; DROP TABLE digests;
        DELETE FROM documents WHERE title = 'secret.txt'"""
    )
    db.close()
    (folder / "secret.txt").unlink()
    assert b"password is zyxqwvut" in stored_bytes()
    research("ingest")
    assert (b"yxqwvut" in stored_bytes(), found("railway")) == (False, ["bridge.txt"])


def test_a_removed_document_leaves_the_memory_too(ask, research, model, folder, monkeypatch):
    monkeypatch.setenv("RESEARCH_PERSIST_MEMORY", "1")
    research("ingest", folder)
    assert ask("--library").published == [ANSWER]
    research("library", "remove", folder / "bridge.txt")
    assert b"railway" not in stored_bytes()


def test_the_text_of_a_folder_that_was_asked_is_listed_and_can_be_deleted(ask, research, model, folder):
    for name in ("bridge.txt", "engineer.md"):
        os.renames(folder / name, folder / name[0] / name)
    ask("--data-dir", folder)
    assert f"{folder}  the text of 2 of its files" in research("library").out
    assert len(json.loads(research("library", "--cached", "--json").out)) == 2
    research("library", "remove", folder)
    assert research("library").out == ""


def test_copies_are_one_result_and_crowd_out_nothing(research, found, folder):
    text = "The share of tagged eels that passed the weir was high."
    for number in range(60):
        (folder / f"eels {number:02}.txt").write_text(text + "\n" * number)
    (folder / "final.txt").write_text(text)
    (folder / "tarn.txt").write_text("Few eels reach the tarn.")
    research("ingest", folder)
    assert found("share of tagged eels that passed the weir", "--limit", 4) == ["eels 00.txt", "tarn.txt"]
    assert found("final") == ["final.txt"]
    research("library", "collect", "One", folder / "eels 07.txt")
    assert found("weir", "--collection", "One") == ["eels 07.txt"]


def test_unset_newer_fields_leave_the_key_of_a_stored_batch_alone():
    assert Request("Why?").key.endswith("rounds=None, threshold=8.0)")
    assert Request("Why?", library=True).key != Request("Why?").key
