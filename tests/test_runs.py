"""Resuming, listing, following and batches."""

import asyncio
import errno
import json
import os
import re
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from author import TOLLS, TOPIC, first_facts
from conftest import ROOT, finish, spawn, stored, wait_until
from samples import ANSWER, BRIDGE, QUESTION
from servers import fails, says

import research_engine
from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.engine import Engine, Job
from research_engine.engine.request import settle
from research_engine.runs.folder import RunFolder
from research_engine.runs.history import history

# Dies as by `kill -9`, at the first event of a stage once its kind of work is under way.
KILLED_AT = """
import os, sys
from research_engine.runs.folder import RunFolder
stage, log = sys.argv.pop(1), RunFolder.log
def log_and_die(folder, event):
    log(folder, event)
    if f"{event.stage}.{event.kind}" == stage:
        os._exit(9)
RunFolder.log = log_and_die
save = RunFolder.save
RunFolder.save = lambda *args: os._exit(9) if stage == "finalize" else save(*args)
from research_engine.cli import main
main()
"""
STAGES = """start.started search.query ingest.read plan.plan select.evidence synthesize.draft
    verify.verdict revise.started critique.started critique.gaps finalize"""


@pytest.mark.parametrize("stage", STAGES.split())
@pytest.mark.slow
def test_a_run_killed_at_any_stage_resumes_without_repeating_finished_work(
    report, research, author, model, web, stage, monkeypatch
):
    monkeypatch.setenv("PAGE_CACHE_HOURS", "0")  # so that only the journal can spare a fetch
    author.asides["critique"] = f"Mark: 7\nOpen: {TOLLS}"
    author.script = [lambda exchange: says(f"{first_facts(exchange)} Olga Berg sold it.")(exchange)]
    whole = report("--threshold", "10").result
    calls, requests = list(model.calls), Counter(request.path for request in web.requests)
    model.calls.clear()
    web.requests.clear()
    assert (
        finish(
            spawn(
                stage,
                "ask",
                TOPIC,
                "--threshold",
                "10",
                "--out",
                "run",
                command=[sys.executable, "-c", KILLED_AT],
            )
        ).status
        == 9
    )
    with Path("run/events.jsonl").open("a") as events:
        events.write('{"seq": 99, "tor')
    resumed = research("resume", "run", "--json").result
    assert (resumed["report"], resumed["usage"]["model_calls"]) == (
        whole["report"],
        whole["usage"]["model_calls"],
    )
    assert model.calls == calls
    if stage != "ingest.read":  # where other fetches were under way, and are rightly made again
        assert Counter(request.path for request in web.requests) == requests
    events = [json.loads(line) for line in research("tail", "run", "--json").out.splitlines()]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))


@pytest.mark.parametrize("fault", ["dies", "sleeps"])
def test_a_run_resumes_after_losing_the_model_server(report, research, author, monkeypatch, fault):
    monkeypatch.setenv("LLM_IDLE_TIMEOUT", "1")
    lost = (lambda _: None) if fault == "dies" else (lambda _: threading.Event().wait(3))
    author.asides["critique"] = [lambda _: lost, "Mark: 9"]
    failed = report()
    assert (failed.status, failed.result["status"]) == (4, "failed")
    assert "Ingrid Halvorsen designed the steel arches." in failed.published
    assert re.search(f"{failed.result['id']} +failed", research("runs").out)
    assert research("resume", failed.result["id"], "--json").result["status"] == "answered"
    assert (author.roles.count("plan"), author.roles.count("report")) == (1, 1)


def test_on_a_full_disk_the_answer_is_printed_and_the_run_resumes(research, model, notes, monkeypatch):
    def full(_):
        if model.calls:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        outcome = research("ask", "--depth", "quick", "--file", notes, "--out", "run", QUESTION)
    assert outcome.status == 1
    assert ANSWER in outcome.out
    assert "No space left" in outcome.error and "research resume" in outcome.error
    assert (research("resume", "run", "--json").published, len(model.calls)) == ([ANSWER], 1)


def test_a_live_run_is_locked_listed_and_followed(research, author, model):
    release = threading.Event()
    author.asides["critique"] = lambda _: release.wait(60) and "Mark: 9"
    process = spawn("ask", TOPIC)
    wait_until(lambda: "critique" in author.roles)
    (entry,) = json.loads(research("runs", "--json").out)
    assert entry["status"] == "running"
    for arguments in (["resume", entry["id"]], ["ask", QUESTION, "--out", entry["folder"]]):
        assert "still working" in research(*arguments).error
    tail = spawn("tail")
    assert any("critic" in line for line in tail.stdout)
    release.set()
    assert "Saved in" in tail.stdout.read()
    assert (finish(process).status, finish(tail).status) == (0, 0)


def test_a_finished_run_can_be_moved_and_resuming_only_prints_it(ask, research, model, notes, tmp_path):
    Path(ask("--file", notes).result["folder"]).rename(tmp_path / "moved")
    assert ANSWER in research("resume", "moved").out
    assert len(model.calls) == 1
    assert "research runs" in research("resume", "nothing").error


def test_a_batch_waits_out_an_outage_and_skips_what_is_finished(research, model, web, tmp_path):
    lines = [QUESTION, "", json.dumps({"question": "What do sea otters eat?"})]
    (tmp_path / "questions.txt").write_bytes("\r\n".join(lines).encode("utf-16"))
    model.script += ["Not found."]
    working = web.respond
    web.respond = lambda exchange: exchange.reply("", 503) if len(web.requests) < 2 else working(exchange)
    first = research("ask", "--batch", "questions.txt", "--depth", "quick")
    assert [json.loads(line)["status"] for line in first.out.splitlines()] == ["answered", "not_found"]
    assert "Trying again" in first.err
    assert len(research("runs").out.splitlines()) == 2
    web.requests.clear()
    assert research("ask", "--batch", "questions.txt", "--depth", "quick").out == first.out
    assert (web.requests, len(model.calls)) == ([], 2)


def test_a_batch_does_not_wait_for_a_fault_that_time_cannot_cure(research, model, web, tmp_path):
    (tmp_path / "questions.txt").write_text(QUESTION)
    web.respond = lambda exchange: exchange.reply("", 403)
    assert research("ask", "--batch", "questions.txt").status == 4


def test_the_example_in_the_manual_runs(model, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text(BRIDGE)
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.S)[1], {}
    )
    out = capsys.readouterr().out
    assert ANSWER in out and "verifier" in out and "Ingrid Halvorsen designed the Velmora Bridge." in out


async def test_the_public_api_is_whole_and_works_inside_an_event_loop(model, notes):
    assert all(getattr(research_engine, name).__name__ == name for name in research_engine.__all__)
    assert research_engine.research(QUESTION, files=notes, depth="quick").answer == ANSWER
    with pytest.raises(research_engine.UsageError):
        research_engine.research("")


def test_resuming_reads_a_named_file_again_once_it_is_mended(ask, research, model, notes):
    notes.write_bytes(bytes(range(256)))
    assert ask("--file", notes, "--out", "run").status == 1
    notes.write_text(BRIDGE)
    assert research("resume", "run", "--json").published == [ANSWER]


def last_event(research, run):
    return json.loads(research("tail", run, "--json").out.splitlines()[-1])


def test_a_resume_that_cannot_start_leaves_the_saved_result_and_tells_today_s_cause(
    report, research, author, model
):
    author.asides["critique"] = lambda _: fails(400, "yesterday's cause")
    saved = report().result
    model.stop()
    resumed = research("resume", saved["id"])
    assert json.loads(Path(saved["folder"], "result.json").read_bytes()) == saved
    event, cause = last_event(research, saved["id"]), resumed.error.removeprefix("research: ")
    assert (resumed.status, event["kind"]) == (4, "finished")
    assert event["data"] == {"message": f"Failed: {cause}", "status": "failed", "error": cause}
    assert "yesterday" in saved["report"] and "yesterday" not in resumed.out


UNCOUNTED = ("progress", "notice")  # these come by the clock, or only when a model is loaded


async def stopped_at(step, work):
    """Stop a job at its event of this number. False if it has none."""
    heard = []

    def listen(event):
        heard.extend([event] * (event.kind not in UNCOUNTED))
        if len(heard) == step and not task.cancelling():
            task.cancel()

    await asyncio.wait([task := asyncio.create_task(work(listen))])
    return task.cancelled() and heard[-1].data


async def test_stop_resume_and_stop_again_never_shrinks_the_saved_report(author, tmp_path):
    folder, extents, heard = RunFolder(tmp_path / "run"), [], []
    async with Engine(Settings.load()) as engine:
        await Job(engine).start(settle(Request(TOPIC)), None, heard.append)
        late = [event.kind for event in heard if event.kind not in UNCOUNTED].index("evaluation") + 1
        await stopped_at(late, lambda listen: Job(engine).start(settle(Request(TOPIC)), folder.path, listen))
        saved = folder.result()
        for step in range(1, late - 8, 3):
            told = await stopped_at(step, lambda listen: Job(engine).resume(folder, listen))
            assert told == {"message": "Stopped", "status": "cancelled", "error": None}
            extents.append(len(folder.result().report))
        assert saved.sections and min(extents) >= len(saved.report)
        assert (await Job(engine).resume(folder, heard.append)).status == "answered"


def test_an_earlier_run_stays_in_out_until_the_new_one_has_finished(ask, research, model, notes):
    earlier = ask("--file", notes, "--out", "run").result
    Path("run/work").mkdir()
    model.script = [fails(400, "down"), "It opened on 12 May 1932."]
    failed = ask("--file", notes, "--out", "run", question="When did the Velmora Bridge open?").result
    assert (failed["status"], stored(earlier, "result.json")) == ("failed", earlier)
    assert (research("verify", "run").status, last_event(research, "run")["run"]) == (0, failed["id"])
    resumed = research("resume", "run", "--json").result
    assert (resumed["id"], resumed["folder"]) == (failed["id"], earlier["folder"])
    assert stored(resumed, "request.json")["id"] == last_event(research, "run")["run"] == failed["id"]
    assert [name for name in os.listdir("run") if name[0] in ".wj" and name != ".lock"] == []


def test_a_result_that_is_cut_off_anywhere_is_listed_as_damaged(ask, model, notes, tmp_path):
    file = Path(ask("--file", notes).result["folder"], "result.json")
    whole = file.read_bytes()
    for end in [0, *(line.end() for line in re.finditer(b"\n", whole[:-1])), len(whole) - 2]:
        file.write_bytes(whole[:end])
        assert [(e.status, e.question) for e in history(tmp_path / "home")] == [("damaged", QUESTION)]


def test_a_batch_says_which_lines_it_skips(research, model, notes):
    Path("q.txt").write_text(f"# of lanes?\n{json.dumps({'question': f'#1: {QUESTION}'})}")
    outcome = research("ask", "--batch", "q.txt", "--depth", "quick", "--file", notes)
    assert "line 1: skipped" in outcome.err and json.loads(outcome.out)["question"].startswith("#1")
    Path("q.txt").write_text('{"question": ["a"]}')
    assert "line 1" in research("ask", "--batch", "q.txt").error


@pytest.mark.parametrize("source", ["--file docs/bridge.txt", "--data-dir docs", "--library"])
def test_a_batch_is_asked_afresh_once_its_sources_have_changed(research, model, source):
    def batch():
        research("ingest", "docs")
        return research("ask", "--batch", "q.txt", "--depth", "quick", *source.split())

    Path("docs").mkdir()
    Path("docs/bridge.txt").write_text(BRIDGE)
    Path("q.txt").write_text(QUESTION)
    first = batch().result
    again = batch()
    assert again.result == first and "the stored result of" in again.err
    Path("docs/bridge.txt").write_text(BRIDGE.replace("Ingrid", "Olga"))
    model.script = [answer := ANSWER.replace("Ingrid", "Olga")]
    assert batch().published == [answer]


def test_a_batch_is_asked_afresh_after_a_change_of_model_or_damage(research, model, notes, monkeypatch):
    def batch():
        return research("ask", "--batch", "q.txt", "--depth", "quick", "--file", notes)

    Path("q.txt").write_text(QUESTION)
    first = batch().result
    monkeypatch.setenv("HTTP_TIMEOUT", "5")
    assert batch().result == first
    monkeypatch.setenv("LLM_MODEL", "another")
    assert ": LLM_MODEL. It is asked afresh" in batch().err
    Path(first["folder"], "result.json").write_text("{")
    assert (batch().published, len(model.calls)) == ([ANSWER], 3)


def test_an_export_goes_through_a_link_and_keeps_the_old_file_s_mode(ask, research, model, notes):
    (old := Path("old.md")).touch(0o600)
    Path("link.md").symlink_to(old)
    research("export", ask("--file", notes).result["id"], "--out", "link.md")
    assert (ANSWER in old.read_text(), old.stat().st_mode & 0o777) == (True, 0o600)
