"""What is removed, deleted or renamed in the library, and all that knew it before."""

import json
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from samples import BRIDGE, QUESTION

from research_engine.chat import reply
from research_engine.chat.conversation import Conversation
from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.engine import Engine
from research_engine.library import collected
from research_engine.library.database import Database
from research_engine.library.library import DOCUMENTS
from research_engine.library.records import RecordStore
from research_engine.library.sync import sync

LEASE = "The lease ends in May."


@pytest.fixture(autouse=True)
def files(_own_world):
    Path("a").mkdir()
    for name, text in {"bridge": BRIDGE, "copy": LEASE, "lease": LEASE}.items():
        Path(f"a/{name}.txt").write_text(text)


@pytest.fixture
def held(research):
    return lambda *flags: [
        Path(e["location"]).stem for e in json.loads(research("library", "--json", *flags).out)
    ]


def watched(path="a"):
    settings = Settings.load()
    sync(RecordStore(settings.home), [Path(path).resolve()], "documents", settings, asked=False)


def stored():
    return b"".join(file.read_bytes() for file in Path("home").glob("library.sqlite3*"))


@pytest.mark.parametrize("twin", [("remove",), ("collect", "Drafts")])
def test_a_renamed_file_is_not_taken_for_its_deleted_twin(research, held, twin):
    research("ingest", "a")
    research("library", "collect", "K", "a/lease.txt")
    research("library", *twin, "a/copy.txt")
    os.remove("a/copy.txt")
    watched()
    os.rename("a/lease.txt", "a/new.txt")
    watched()
    assert (held(), held("--collection", "K")) == (["bridge", "new"], ["new"])


def test_a_removed_file_comes_back_only_when_it_is_named(research, held):
    research("ingest", "a")
    research("library", "remove", "a/bridge.txt")
    for routine in ((), ("a",)):
        assert "you removed" in research("ingest", *routine).err
        assert held() == ["copy", "lease"]
    research("ingest", "a/bridge.txt")
    assert held() == ["bridge", "copy", "lease"]
    research("library", "remove", "a")
    research("ingest", "a")
    assert held() == ["bridge", "copy", "lease"]


def test_a_deleted_file_leaves_the_memory(research, ask, model, held, monkeypatch):
    monkeypatch.setenv("RESEARCH_PERSIST_MEMORY", "1")
    research("ingest", "a")
    ask("--library")
    assert held("--memory") == ["bridge"]
    os.remove("a/bridge.txt")
    research("ingest")
    assert (held("--memory"), b"Halvorsen" in stored()) == ([], False)


def test_clearing_a_folder_s_cache_forgets_the_folder_but_no_research(
    research, ask, model, held, monkeypatch
):
    monkeypatch.setenv("RESEARCH_PERSIST_MEMORY", "1")
    ask("--data-dir", "a")
    research("library", "remove", "a", "--cached")
    assert (held("--cached"), held("--memory")) == ([], ["bridge"])
    with RecordStore(Path("home")).database.reading() as db:
        assert db.execute("SELECT path FROM cached").fetchall() == []


def test_an_edit_leaves_the_index_to_be_purged_later(research):
    research("ingest", "a")
    Path("a/bridge.txt").write_text("Otters eat crabs.")
    watched("a/bridge.txt")
    with RecordStore(Path("home")).database.reading() as db:
        assert db.execute("SELECT 1 FROM state WHERE name = 'unpurged'").fetchall()
    research("ingest")
    assert b"halvorsen" not in stored().lower()


def test_a_run_follows_its_collection_through_new_names(research, ask, model):
    research("ingest", "a", "--collection", "K")
    run = ask("--collection", "K").result["id"]
    research("library", "rename", "K", "L")
    research("library", "rename", "L", "M")
    again = research("again", run, "--json")
    assert (again.status, json.loads(again.out)["unchanged"]) == (0, 1)
    assert research("library", "uncollect", "K").status == 2


@pytest.mark.parametrize("way", ["removed", "uncollected", "deleted"])
async def test_a_chat_stops_answering_from_a_file_that_has_left_its_sources(model, way):
    settings, folder = Settings.load(), Path("a").resolve()
    async with Engine(settings) as engine:
        library, database = engine.library, engine.library.record_store.database
        watched()
        collected.collect("K", folder.iterdir(), database)
        sources = {
            "removed": Request("", library=True, web=False),
            "uncollected": Request("", library=True, collections=("K",), web=False),
            "deleted": Request("", data_dirs=(folder,), web=False),
        }
        conversation = Conversation.begin(settings.home, sources[way])
        assert "Halvorsen" in (await reply(engine, conversation, QUESTION, print)).answer
        if way == "removed":
            library.remove(library.find(["a/bridge.txt"], DOCUMENTS))
        elif way == "uncollected":
            collected.uncollect("K", [folder / "bridge.txt"], database)
            collected.rename("K", "L", database)
        else:
            shutil.move("a/bridge.txt", "bridge.txt")
        assert "Halvorsen" not in (await reply(engine, conversation, QUESTION, print)).answer


def test_deleted_text_is_overwritten_though_sqlite_was_built_to_leave_it(monkeypatch, tmp_path):
    def connect(*arguments, real=sqlite3.connect, **options):
        (db := real(*arguments, **options)).execute("PRAGMA secure_delete = OFF")
        return db

    monkeypatch.setattr(sqlite3, "connect", connect)
    with Database(tmp_path / "library.sqlite3").reading() as db:
        assert db.execute("PRAGMA secure_delete").fetchone() == (1,)
