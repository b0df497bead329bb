"""Each job is done with its first change to the disk failing, then its second, until none is reached.

It must end well or with a clear error, leave what was stored whole, and work when it is done again.
`pytest -s tests/test_faults.py` prints each job's number of fault points.
"""

import asyncio
import functools
import hashlib
import itertools
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from disk import Disk
from samples import ANSWER, BRIDGE, ENGINEER, QUESTION
from servers import fails

from research_engine.chat import reply
from research_engine.chat.conversation import Conversation, conversations, delete_run
from research_engine.cli import export, library
from research_engine.cli.arguments import parse
from research_engine.core.errors import ResearchError
from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.engine import Engine, Job
from research_engine.engine.request import settle
from research_engine.inference.chat import ChatModel
from research_engine.library.library import DOCUMENTS, Library
from research_engine.runs.folder import RunFolder
from research_engine.runs.history import history


@pytest.fixture
def home(tmp_path):
    (path := tmp_path / "home").mkdir()
    return path


def remains(home):
    """Many faults leave the same files, apart from random names, and a job is repeated once for them all."""
    return frozenset(
        (re.sub(r"[\da-f-]{16,}", "", str(path)), path.suffix == ".sqlite3" and path.read_bytes())
        for path in home.rglob("*")
    )


@pytest.fixture(params=["once", "stays full"])
def fault(request):
    return request.param


@pytest.fixture
def faults(request, fault, home, tmp_path):
    """`check` is told whether the job ended well. It runs after the fault, and after the job's repeat."""

    def through(job, check):
        before, repeated_from = shutil.copytree(home, tmp_path / "before"), set()
        for point in itertools.count(1):
            disk, ended_well = Disk(point, stays_full=fault == "stays full"), True
            try:
                try:
                    with disk.in_use():
                        job()
                except ResearchError as error:
                    assert disk.fault and str(tmp_path) in str(error), error
                    ended_well = False
                check(ended_well)
                if not ended_well and (left := remains(home)) not in repeated_from:
                    repeated_from.add(left)
                    job()
                    check(True)
            except BaseException as error:
                error.add_note(f"The fault was at {disk.fault}")
                raise
            if not disk.fault:
                break
            shutil.rmtree(home)
            shutil.copytree(before, home)
        assert point > 1
        print(f"\n{request.node.name}: {point - 1} fault points")

    return through


class Remembering(ChatModel):
    """Asks the scripted server each thing once, since that is most of a run's time."""

    def __init__(self, *args):
        super().__init__(*args)
        self._replies = {}

    async def complete(self, call, *args):
        if repr(call) not in self._replies:
            self._replies[repr(call)] = await super().complete(call, *args)
        return self._replies[repr(call)]


@pytest.fixture
def engine(model):
    """One for all the faults of a job, with a way to wait for its work."""
    with asyncio.Runner() as runner:
        engine = Engine(Settings.load(), client=Remembering)
        engine.wait = runner.run
        yield engine
        runner.run(engine.close())


@pytest.fixture
def start(engine, notes):
    def start(out=None, files=(notes,)):
        request = settle(Request(QUESTION, "quick", files))
        return engine.wait(Job(engine).start(request, out, lambda _: None))

    return start


def whole(path):
    """A run's result, after checking that its files belong to it."""
    result = (folder := RunFolder(path)).result()
    assert (folder.text("03_final_report.md"), folder.started().id) == (result.report, result.id)
    for source in result.sources:
        assert hashlib.sha256(folder.source_text(source).encode()).hexdigest() == source.sha256
    return result


def command(module, *arguments):
    args = parse(list(map(str, arguments)))
    return lambda: module.run(args)


def test_a_run_over_an_earlier_one(faults, start, home, tmp_path):
    (other := tmp_path / "other.txt").write_text(ENGINEER)
    earlier = start(home / "out", files=(other,))

    def check(ended_well):
        result = whole(home / "out")
        assert result.answer == ANSWER or (result == earlier and not ended_well)

    faults(lambda: start(home / "out"), check)


@pytest.mark.parametrize("fault", ["stays full"])
def test_a_resume(faults, engine, start, home, model, notes, tmp_path):
    (other := tmp_path / "other.txt").write_text("Ferries stopped.")
    model.script = [fails(400, "down"), ANSWER]
    with pytest.raises(ResearchError):
        start(home / "out", files=(other, notes))  # the answer will number them the other way round
    earlier = whole(home / "out")

    def check(ended_well):
        result = whole(home / "out")
        assert result.answer == ANSWER or (result == earlier and not ended_well)

    faults(lambda: engine.wait(Job(engine).resume(RunFolder(home / "out"), lambda _: None)), check)


def test_a_chat_turn(faults, engine, home, notes):
    def turn():
        return engine.wait(reply(engine, conversation, QUESTION, lambda _: None))

    def check(ended_well):
        turns = Conversation.reopen(home, conversation.id).turns()
        assert (turns[0], len(turns)) == (first, 1 + ended_well)
        assert all(whole(conversation.run_folder(turn.run).path).answer == ANSWER for turn in turns)

    conversation = Conversation.begin(home, Request("?", files=(notes,), web=False))
    first = turn()
    faults(turn, check)


def test_an_export(faults, start, home):
    result = start()
    (out := home / "report.md").write_text("The old one.")

    def check(ended_well):
        assert ANSWER in out.read_text() if ended_well else out.read_text() == "The old one."

    faults(command(export, "export", result.id, "--out", out), check)


def test_a_delete(faults, engine, start, home):
    def check(ended_well):
        listed = ({entry.id for entry in history(home)}, len(conversations(home)))
        assert whole(kept.folder) == kept
        if listed != ({kept.id}, 1):
            assert (ended_well, listed, whole(going.folder)) == (False, ({kept.id, going.id}, 3), going)
        assert not ended_well or len({file.parent for file in home.glob("*/2*/*")}) == 2

    going, kept = start(), start()
    for result in (going, going, kept):
        conversation = Conversation.begin(home, Request("?", web=False), RunFolder(Path(result.folder)))
        engine.wait(reply(engine, conversation, "Who are you?", lambda _: None))
    faults(lambda: delete_run(home, RunFolder(Path(going.folder))), check)


class Lengths:
    """An embedder that needs no server."""

    name, max_tokens = "lengths", 256

    def embed(self, texts):
        return np.array([[np.cos(len(text)), np.sin(len(text))] for text in texts], np.float32)


@pytest.fixture
def papers(tmp_path, monkeypatch):
    monkeypatch.setattr("research_engine.library.library.load_embedder", lambda *_: Lengths())
    monkeypatch.setattr(Settings, "load", functools.cache(Settings.load))  # it takes longer than the jobs
    (folder := tmp_path / "papers").mkdir()
    for name, text in {"same": BRIDGE, "changed": "Before.", "gone": ENGINEER}.items():
        (folder / f"{name}.txt").write_text(text)
    return folder


def shelved():
    """Each document's text and whether it is embedded, after checking the library's tables."""
    record_store = Library(Settings.load()).record_store
    entries = record_store.entries(DOCUMENTS)
    with record_store.database.reading() as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        db.execute("INSERT INTO words(words, rank) VALUES ('integrity-check', 1)")
        vectors = dict(db.execute("SELECT document, chunks FROM vectors"))
    for entry in entries:
        chunks = list(record_store.chunks(entry.id))
        assert chunks and not (entry.embedded and np.frombuffer(vectors[entry.id], "<i8").tolist() != chunks)
    texts = {
        Path(entry.location).stem: record_store.document(entry.location).text.strip() for entry in entries
    }
    return texts, all(entry.embedded for entry in entries)


@pytest.mark.parametrize(("fault", "is_the_first"), [("once", False), ("stays full", False), ("once", True)])
def test_an_ingest(faults, papers, is_the_first):
    ingest = command(library, "ingest", papers, "--collection", "Papers")
    before = {}
    if not is_the_first:
        ingest()
        before = shelved()[0]
    (papers / "gone.txt").unlink()
    after = {"same": BRIDGE, "changed": "After.", "new": "New."}
    for name in ("changed", "new"):
        (papers / f"{name}.txt").write_text(after[name])

    def check(ended_well):
        texts, embedded = shelved()
        assert all(texts.get(name) in (before.get(name), after.get(name)) for name in before | after)
        assert not ended_well or (texts, embedded) == (after, True)

    faults(ingest, check)


@pytest.mark.parametrize("fault", ["once"])
def test_a_reindex(faults, papers, monkeypatch):
    command(library, "ingest", papers)()
    before = shelved()[0]
    monkeypatch.setenv("MAX_CHUNK_TOKENS", "16")
    Settings.load.cache_clear()

    def check(ended_well):
        texts, embedded = shelved()
        assert texts == before and (embedded or not ended_well)

    faults(command(library, "library", "reindex"), check)


def test_a_removal_from_the_library(faults, papers):
    command(library, "ingest", papers)()
    before, files = shelved(), list(map(str, papers.iterdir()))

    def check(ended_well):
        record_store = Library(Settings.load()).record_store
        state = (shelved(), record_store.roots(), record_store.left_out(files))
        assert state == ((({}, True), [], set(files)) if ended_well else (before, [papers], set()))

    faults(command(library, "library", "remove", papers), check)
