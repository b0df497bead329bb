"""What the first release stored, in /srv/research, opens whole. `released/` holds it as it was written."""

import io
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from author import TOPIC

from research_engine.checking.checker import Checker
from research_engine.inference.encoders import Entailment
from research_engine.rendering.markdown import render
from research_engine.runs.folder import RunFolder

RELEASED = Path(__file__).parent / "released"
DESIGNED = "Ingrid Halvorsen designed the steel arches."


@pytest.fixture(autouse=True)
def _copies(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def test_a_run_opens_verifies_and_reads_as_it_did(research):
    report = Path("report/03_final_report.md").read_text(encoding="utf-8")
    assert research("verify", "report").status == 0
    assert research("resume", "report").out.strip() == report.strip()
    again = render(RunFolder(Path("report")).result())
    cited = [line for line in report.splitlines() if "[" in line or line.startswith(">")]
    assert cited and set(cited) <= set(again.splitlines())


def test_every_stored_field_of_a_result_is_kept(research):
    def holds(new, old):
        if isinstance(old, dict):
            return all(
                holds(new[key], value) for key, value in old.items() if key not in ("format", "folder")
            )
        return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old

    old = json.loads(Path("report/result.json").read_bytes())
    assert holds(json.loads(research("resume", "report", "--json").out), old)


@pytest.mark.parametrize("kind", ["md", "html", "json", "docx", "bibtex"])
def test_a_run_exports(research, kind):
    assert research("export", "report", "--format", kind, "--out", "exported").status == 0
    assert kind == "docx" or "Velmora Bridge design" in Path("exported").read_text(encoding="utf-8")


def test_an_interrupted_run_starts_again_from_its_saved_sources_and_says_so(research, author):
    result = research("resume", "interrupted", "--json").result
    assert (result["question"], result["status"]) == (TOPIC, "answered")
    assert len(result["sources"]) == 4
    assert "starts again from the sources that it had saved" in result["report"]


def test_the_library_is_searched(research):
    assert DESIGNED in research("library", "search", "steel arches").out


def test_the_library_keeps_documents_whose_files_are_out_of_reach_and_takes_collections(research):
    before = json.loads(research("library", "--json").out)
    research("ingest")
    assert before and json.loads(research("library", "--json").out) == before
    assert json.loads(research("library", "collect", "Old", before[0]["id"], "--json").out) == {"Old": 1}


def test_a_conversation_goes_on(research, author, monkeypatch):
    (folder,) = Path("home/chats").iterdir()
    before = (folder / "turns.jsonl").read_text(encoding="utf-8")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"When did crews finish major repairs?\n")))
    assert "1984" in research("chat", "--resume", folder.name).out
    assert (folder / "turns.jsonl").read_text(encoding="utf-8").startswith(before)
    assert [research("verify", run.parent).status for run in folder.rglob("result.json")] == [0, 0]


def test_a_stricter_checker_lists_its_doubts_apart_and_an_edited_claim_is_damage(research, monkeypatch):
    doubting = Checker(SimpleNamespace(entail=lambda *_: Entailment(0.1, 0.0)), name="stricter")
    monkeypatch.setattr("research_engine.cli.verify.load_checker", lambda *_, **__: doubting)
    stored = Path("report/result.json")
    stored.write_text(
        stored.read_text(encoding="utf-8").replace('"unchecked"', '"supported"'), encoding="utf-8"
    )
    outcome = research("verify", "report", "--json")
    found = json.loads(outcome.out)
    assert (outcome.status, found["problems"], bool(found["doubts"])) == (0, [], True)
    stored.write_text(
        stored.read_text(encoding="utf-8").replace('"text": "Ingrid', '"text": "Olga'), encoding="utf-8"
    )
    assert research("verify", "report").status == 1
