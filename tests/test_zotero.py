import contextlib
import errno
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

SCHEMA = """CREATE TABLE items(itemID, key); CREATE TABLE itemAttachments(itemID, parentItemID);
CREATE TABLE itemData(itemID, fieldID, valueID); CREATE TABLE fields(fieldID, fieldName);
CREATE TABLE itemDataValues(valueID, value); CREATE TABLE creators(creatorID, firstName, lastName);
CREATE TABLE itemCreators(itemID, creatorID, creatorTypeID, orderIndex);
CREATE TABLE creatorTypes(creatorTypeID, creatorType); PRAGMA wal_checkpoint"""
PAPER = """INSERT INTO items VALUES (1, 'PARENT00'), (2, 'AB12CD34');
INSERT INTO itemAttachments VALUES (2, 1);
INSERT INTO itemData VALUES (1, 1, 1); INSERT INTO fields VALUES (1, 'title');
INSERT INTO itemDataValues VALUES (1, 'On Arches'); INSERT INTO creatorTypes VALUES (1, 'author');
INSERT INTO creators VALUES (1, 'Ann', 'Ek'), (2, 'Bo', 'Dahl');
INSERT INTO itemCreators VALUES (1, 2, 1, 1), (1, 1, 1, 0)"""
FILE = Path("Zotero/storage/AB12CD34/x.txt")


@pytest.fixture
def zotero():
    """As a running Zotero holds its database."""
    FILE.parent.mkdir(parents=True)
    FILE.write_text("Steel arches flex in wind.")
    with contextlib.closing(sqlite3.connect("Zotero/zotero.sqlite")) as db:
        db.executescript(f"PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; {SCHEMA}")
        yield db


def test_a_paper_that_is_only_in_the_write_ahead_log_has_its_record(research, zotero):
    zotero.executescript(PAPER)
    before = {file: file.read_bytes() for file in Path("Zotero").glob("zotero*")}
    read = json.loads(research("read", FILE, "--json").out)
    assert (read["title"], read["authors"]) == ("On Arches", ["Ek, Ann", "Dahl, Bo"])
    assert {file: file.read_bytes() for file in Path("Zotero").glob("zotero*")} == before


def test_a_record_that_comes_after_its_file_was_read_is_taken_up(research, zotero):
    research("ingest", "Zotero/storage")
    zotero.executescript(PAPER)
    research("ingest")
    assert "On Arches" in research("library").out
    assert "1 unchanged" in research("ingest").out


def test_a_database_that_cannot_be_copied_is_told_of_and_costs_no_record(research, zotero, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    zotero.executescript(PAPER)
    research("ingest", "Zotero/storage")
    zotero.executescript("INSERT INTO items VALUES (3, 'ANOTHER0')")
    FILE.with_name("y.txt").write_text("Eels swim.")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", full)
        assert research("ingest").err.count("No space left") == 2
        assert research("library").out.count("On Arches") == 1
    research("ingest")
    assert research("library").out.count("On Arches") == 2
