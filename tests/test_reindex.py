"""The library keeps what it has while files are read again."""

import json
import os
from pathlib import Path

import pytest
from samples import BRIDGE, ENGINEER, pdf
from test_vectors import embedder as embedder

from research_engine.core.settings import Settings
from research_engine.library.library import DOCUMENTS, Library
from research_engine.library.sync import sync

CATS = "Cats sleep all day long."


class StopError(Exception):
    pass


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "papers").mkdir()
    (path / "bridge.txt").write_text(BRIDGE)
    (path / "cats.txt").write_text(CATS)
    (path / "life.pdf").write_bytes(pdf(ENGINEER))
    return path


def found(query, library=None):
    hits = (library or Library(Settings.load())).search(query, DOCUMENTS, 10).hits
    return {Path(hit.location).name for hit in hits}


def cuts():
    record_store = Library(Settings.load()).record_store
    return {
        Path(entry.location).name: len(record_store.chunks(entry.id))
        for entry in record_store.entries(DOCUMENTS)
    }


def test_every_document_is_cut_again_wherever_its_file_is(research, folder, tmp_path, monkeypatch):
    research("ingest", folder, "--collection", "Works")
    library = Library(Settings.load())
    (upload := tmp_path / "upload.pdf").write_text("%PDF-1.7 no")
    sync(library.record_store, [upload], "documents", library.settings)
    upload.write_bytes(pdf("The ferry sails at noon."))
    (folder / "bridge.txt").unlink()
    (folder / "life.pdf").write_text("%PDF-1.7 no")
    monkeypatch.setenv("MAX_CHUNK_TOKENS", "16")
    before, changes = cuts(), json.loads(research("library", "reindex", "--json").out)
    assert (changes["added"], changes["unchanged"], changes["removed"], len(changes["unread"])) == (
        1,
        1,
        0,
        2,
    )
    assert all(cuts()[name] > before[name] for name in ("bridge.txt", "life.pdf", "upload.pdf"))
    assert found("railway Tromvik ferry") == {"bridge.txt", "life.pdf", "upload.pdf"}
    assert json.loads(research("library", "collections", "--json").out) == {"Works": 3}


def test_search_works_at_each_step_and_a_stop_there_loses_nothing(research, folder, embedder):
    research("ingest", folder)
    library, steps = Library(Settings.load()), []

    def progress(*step):
        assert found("feline", library) == {"cats.txt"} and "bridge.txt" in found("railway", library)
        if step not in steps:
            steps.append(step)
            raise StopError

    for _ in range(7):
        with pytest.raises(StopError):
            library.reindex(progress)
    assert library.reindex(progress).unchanged == 3
    assert [phase for phase, _, _ in steps] == ["Reading"] * 4 + ["Embedding"] * 3


def test_a_library_that_is_open_takes_up_another_embedder(research, folder, embedder):
    research("ingest", folder)
    (library := Library(Settings.load())).search("feline", DOCUMENTS, 10)
    embedder.name = "second"
    assert "embedded again" in library.reindex(lambda *_: None).notes[0]
    assert found("feline") == {"cats.txt"}


def test_an_embedder_that_is_down_costs_no_vector(research, folder, embedder):
    research("ingest", folder)
    working, embedder.respond = embedder.respond, lambda exchange: exchange.reply("", 503)
    assert research("library", "reindex").status == 4
    embedder.respond = working
    assert found("feline") == {"cats.txt"}


def test_a_document_that_is_removed_meanwhile_stays_out(research, folder):
    research("ingest", folder)
    (folder / "cats.txt").write_text("Cats purr.")
    library = Library(Settings.load())
    cats = library.find([str(folder / "cats.txt")], DOCUMENTS)
    library.reindex(lambda *_: library.remove(cats))
    assert set(cuts()) == {"bridge.txt", "life.pdf"}


@pytest.mark.parametrize("fault", ["half written", "on a drive that is away"])
def test_a_file_that_is_unreadable_for_a_while_keeps_its_text(research, folder, fault):
    research("ingest", folder)
    (file := folder / "life.pdf").unlink()
    file.write_text("%PDF-1.7 no") if fault == "half written" else file.symlink_to("away/life.pdf")
    assert "keeps its earlier text" in research("ingest").err
    library = Library(Settings.load())
    assert (
        "life.pdf"
        in sync(library.record_store, [folder], "documents", library.settings, asked=False).warnings[0]
    )
    assert found("Tromvik") == {"life.pdf"}
    file.unlink()
    file.write_bytes(pdf("The ferry sails at noon."))
    assert "life.pdf" not in research("ingest").err
    assert (found("Tromvik"), found("ferry")) == (set(), {"life.pdf"})


def test_a_file_that_was_emptied_loses_its_text(research, folder):
    research("ingest", folder)
    (folder / "cats.txt").write_text("")
    research("ingest")
    assert found("Cats") == set()


def test_an_entry_is_found_by_its_id(research, folder):
    research("ingest", folder)
    record_store = Library(Settings.load()).record_store
    entry = record_store.entries(DOCUMENTS)[1]
    assert [record_store.entry(number) for number in (entry.id, 99, 10**30)] == [entry, None, None]


def test_more_paths_than_a_statement_takes_and_names_of_any_bytes(research, folder):
    names = [os.fsdecode(b"caf\xe9.txt"), 'a "b\\ ü.txt', *(f"{n}.txt" for n in range(1100))]
    for name in names:
        (folder / name).write_text(CATS)
    assert research("ingest", *(folder / name for name in names)).out.startswith("1,102 added")
    assert research("ingest").out.startswith("0 added, 0 changed, 1,102 unchanged")
