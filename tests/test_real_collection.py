"""A question to a collection, with the `tiny` model and the real encoders. Its wording is not tested."""

import json
from pathlib import Path

import pytest
from conftest import finish, spawn, stored
from samples import BRIDGE, ENGINEER, QUESTION

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_models")]


def run(*arguments):
    outcome = finish(spawn(*arguments))
    assert outcome.status in (0, 3), outcome.err  # answered or not found: that is up to the model
    return outcome


def asked():
    """The evidence that was selected, and everything that the run stored."""
    result = run("ask", "--depth", "quick", "--json", "--collection", "Works", QUESTION).result
    files = (file for file in Path(result["folder"]).rglob("*") if file.is_file())
    return json.dumps(stored(result, "00_retrieved_chunks.json")), b"".join(map(Path.read_bytes, files))


def test_a_collection_is_asked_before_and_after_a_removal(monkeypatch):
    monkeypatch.setenv("RESEARCH_PERSIST_MEMORY", "1")
    Path("bridge.txt").write_text(BRIDGE)
    Path("engineer.txt").write_text(f"{ENGINEER} She often walked over the Velmora Bridge.")
    Path("outside.txt").write_text("Olaf Quistgaard designed the Velmora Bridge.")
    run("ingest", "outside.txt")
    run("ingest", "bridge.txt", "engineer.txt", "--collection", "Works")

    evidence, everything = asked()
    assert "Ingrid Halvorsen designed the Velmora Bridge." in evidence
    assert b"Quistgaard" not in everything

    run("library", "remove", "bridge.txt")
    evidence, everything = asked()
    assert "She often walked over the Velmora Bridge." in evidence
    assert [word for word in (b"bridge.txt", b"410 metres", b"Quistgaard") if word in everything] == []
    assert b"410 metres" not in b"".join(map(Path.read_bytes, Path("home").glob("library.sqlite3*")))
