"""What the second release stored, in /srv/research, opens whole. `released-2/` holds it as it was written."""

import io
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from author import TOPIC
from samples import ANSWER, QUESTION

from research_engine.checking.checker import Checker
from research_engine.inference.encoders import Entailment
from research_engine.rendering.markdown import render
from research_engine.runs.folder import RunFolder

RUNS = ["report", "calculation", "versions"]


@pytest.fixture(autouse=True)
def _copies(tmp_path):
    shutil.copytree(Path(__file__).parent / "released-2", tmp_path, dirs_exist_ok=True)


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items() if key != "folder")
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


@pytest.mark.parametrize("run", RUNS)
def test_a_run_keeps_every_field_verifies_and_exports(research, run):
    old = json.loads(Path(run, "result.json").read_bytes())
    assert holds(json.loads(research("resume", run, "--json").out), old)
    assert research("verify", run).status == 0
    cited = {line for line in old["report"].splitlines() if "[" in line or line.startswith((">", "|"))}
    assert cited and cited <= set(render(RunFolder(Path(run)).result()).splitlines())
    for kind in ("html", "docx"):
        assert research("export", run, "--format", kind, "--out", f"exported.{kind}").status == 0


def test_the_same_checker_under_later_rules_only_lists_its_doubts(research, monkeypatch):
    name = json.loads(Path("report/result.json").read_bytes())["checker"]
    doubting = Checker(SimpleNamespace(entail=lambda *_: Entailment(0.1, 0.0)), name=name)
    monkeypatch.setattr("research_engine.cli.verify.load_checker", lambda *_, **__: doubting)
    outcome = research("verify", "report", "--json")
    assert (outcome.status, bool(json.loads(outcome.out)["doubts"])) == (0, True)


def test_an_interrupted_run_finishes_from_its_saved_sources(research, author, web):
    web.pages.clear()
    result = research("resume", "interrupted", "--json").result
    assert (result["question"], result["status"], len(result["sources"])) == (TOPIC, "answered", 3)


def test_a_stored_batch_opens_and_is_not_given_as_today_s_answer(research, model, monkeypatch):
    (folder,) = Path("batch").iterdir()
    assert json.loads(research("resume", folder, "--json").out)["answer"] == ANSWER
    stored = json.loads((folder / "request.json").read_bytes())
    stored["request"]["files"] = [str(Path("bridge.txt").absolute())]
    (folder / "request.json").write_text(json.dumps(stored))
    monkeypatch.setattr("research_engine.engine.batch.RunFolder", lambda _: RunFolder(folder))
    outcome = research("ask", "--batch", "questions.txt", "--file", "bridge.txt", "--depth", "quick")
    assert "asked afresh" in outcome.err and len(model.calls) == 1


def test_the_library_keeps_its_documents_and_collections(research):
    assert "Halvorsen" in research("library", "search", "bridge", "--collection", "Bridges").out
    assert len(json.loads(research("library", "--json").out)) == 2


def test_a_conversation_goes_on(research, model, monkeypatch):
    (folder,) = Path("home/chats").iterdir()
    opening = folder / "conversation.json"
    opening.write_text(opening.read_text().replace("/srv/research", str(Path.cwd())))
    before, model.script = (folder / "turns.jsonl").read_text(), ["Crews finished major repairs in 1984."]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"When did crews finish it?\n")))
    assert "1984" in research("chat", "--resume", folder.name).out
    assert (folder / "turns.jsonl").read_text().startswith(before) and QUESTION in model.told("plan")[0]
