"""One contract for both vector stores, and search by meaning over real and scripted embedders."""

import contextlib
import json

import numpy as np
import pytest
from conftest import spawn, wait_until
from samples import BRIDGE

from benchmarks.web import free_port
from research_engine.library.database import Database
from research_engine.library.library import DOCUMENTS
from research_engine.library.qdrant import QdrantVectors
from research_engine.library.records import RecordStore
from research_engine.library.vectors import SqliteVectors

X, Y, Z = np.eye(3, dtype=np.float32)
CATS = "Cats sleep all day long. Cats purr when they are stroked."


@pytest.fixture(params=["sqlite", "qdrant"])
def open_store(request, tmp_path):
    def opened():
        if request.param == "sqlite":
            return contextlib.closing(SqliteVectors(Database(tmp_path / "library.sqlite3")))
        return contextlib.closing(QdrantVectors(str(tmp_path / "qdrant"), None, "test"))

    return opened


def test_the_nearest_come_first_and_only_from_the_documents_asked_for(open_store):
    with open_store() as store:
        assert store.nearest(X, [1], 5) == []
        store.put(1, [10, 11], np.array([Y, 0.6 * X + 0.8 * Z]))
        store.put(2, [20], np.array([X]))
        assert [chunk for chunk, _ in store.nearest(X, [1, 2], 2)] == [20, 11]
        assert store.nearest(X, [1], 1) == [(11, pytest.approx(0.6, abs=1e-3))]
        assert store.nearest(X, [], 1) == []


def test_vectors_are_replaced_dropped_and_kept(open_store):
    with open_store() as store:
        store.put(1, [10], np.array([X]))
        store.put(2, [20], np.array([X]))
        assert len(store.nearest(X, [1, 2], 5)) == 2
        store.put(1, [12], np.array([X]))
        store.drop([2, 3])
        assert [chunk for chunk, _ in store.nearest(X, [1, 2], 5)] == [12]
    with open_store() as store:
        assert [chunk for chunk, _ in store.nearest(X, [1, 2], 5)] == [12]


def test_a_cleared_store_takes_vectors_of_another_size(open_store):
    with open_store() as store:
        store.put(1, [10], np.array([X]))
        store.clear()
        store.put(2, [20], np.array([X[:2]]))
        assert [chunk for chunk, _ in store.nearest(X[:2], [1, 2], 5)] == [20]


@pytest.fixture
def embedder(serve, monkeypatch):
    """It knows cats from all else, and takes 90 characters."""

    def respond(exchange):
        if exchange.route == "/v1/models":
            return exchange.reply({"data": [{"id": server.name}]})
        texts = exchange.body["input"]
        if not all(0 < len(text.strip()) <= 90 for text in texts):
            return exchange.reply({"error": {"message": "input is too large to process"}}, 500)
        vectors = ([1, 0] if "Cats" in text or "feline" in text else [0, 1] for text in texts)
        return exchange.reply({"data": [{"embedding": vector} for vector in vectors]})

    server = serve(respond)
    server.name = "first"
    monkeypatch.setenv("EMBED_BASE_URL", server.url)
    return server


def chunk_texts(tmp_path):
    record_store = RecordStore(tmp_path / "home")
    return [
        chunk.text
        for entry in record_store.entries(DOCUMENTS)
        for chunk in record_store.chunks(entry.id).values()
    ]


@pytest.mark.parametrize("qdrant", [False, True])
def test_chunks_end_where_the_subject_changes_and_where_the_server_says(
    research, embedder, notes, tmp_path, monkeypatch, qdrant
):
    monkeypatch.setenv("QDRANT_URL", str(tmp_path / "qdrant") * qdrant)
    notes.write_text(f"{BRIDGE} {CATS}")
    assert research("ingest", notes).status == 0
    *bridge, cats = chunk_texts(tmp_path)
    assert (" ".join(bridge), cats, len(bridge) > 1) == (BRIDGE, CATS, True)
    assert [r["text"] for r in json.loads(research("library", "search", "feline", "--json").out)] == [CATS]


def test_a_change_of_embedder_is_noticed_and_keywords_work_meanwhile(research, embedder, notes):
    research("ingest", notes)
    embedder.name = "second"
    searched = research("library", "search", "railway")
    assert (searched.status, "another embedder" in searched.err) == (0, True)
    assert "embedded again" in research("ingest").err
    assert "another embedder" not in research("library", "search", "railway").err


@pytest.mark.parametrize("variable", ["EMBED_BASE_URL", "QDRANT_URL"])
def test_keyword_search_waits_for_no_service(research, embedder, notes, monkeypatch, variable):
    monkeypatch.setenv(variable, f"http://user:hunter2@127.0.0.1:{free_port()}")
    outcome = research("ingest", notes)
    assert (outcome.status, variable in outcome.error, "hunter2" in outcome.err) == (4, True, False)
    assert research("library", "search", "railway").status == 0


@pytest.mark.real
def test_the_real_embedder_finds_evidence_that_shares_no_word(
    research, ask, model, real_models, notes, tmp_path
):
    (other := tmp_path / "memo.txt").write_text("The physician prescribed antibiotics.")
    research("ingest", notes, other)
    ask("--library", "--out", tmp_path / "run", question="What medicine did the doctor give?")
    assert "antibiotics" in (tmp_path / "run/00_retrieved_chunks.json").read_text()


@pytest.mark.real
@pytest.mark.slow
def test_llama_cpp_cuts_and_embeds_chunks(research, real_models, notes, tmp_path, monkeypatch):
    monkeypatch.setenv("MAX_CHUNK_TOKENS", "256")  # so that the server takes 512
    with (log := tmp_path / "server.log").open("w") as file:  # a pipe would fill up
        server = spawn("models", "serve", "tiny", "--embeddings", "--port", port := free_port(), stderr=file)
    try:
        wait_until(lambda: b"Serving" in log.read_bytes())  # llama.cpp may be half-way through a line
        monkeypatch.setenv("EMBED_BASE_URL", f"http://127.0.0.1:{port}")
        notes.write_text(f"{BRIDGE} {CATS}")
        counts = []
        for home, threshold in (("joined", "2"), ("parted", "0")):
            monkeypatch.setenv("RESEARCH_HOME", str(tmp_path / home / "home"))
            monkeypatch.setenv("SEMANTIC_BOUNDARY_THRESHOLD", threshold)
            assert research("ingest", notes).status == 0
            counts.append(len(chunk_texts(tmp_path / home)))
        assert counts == [1, 5]
        notes.write_text("𐌰𐌱 " * 60, encoding="utf-8")  # far more tokens than it seems
        assert research("ingest", notes).status == 0
        assert len(chunk_texts(tmp_path / "parted")) > 1
    finally:
        server.kill()
        server.communicate()
