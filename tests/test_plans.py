import dataclasses
import io
import json
import sys
from pathlib import Path

import pytest
from author import TOPIC, best_fact, last_message
from servers import says

import research_engine
from research_engine.cli.plan import approved
from research_engine.core.records import ReportPlan

OURS = ["Major repairs", "Parking for caravans", "Steel arches"]
PARTS = ["Steel arches", "Freight traffic", "Major repairs"]


@pytest.fixture(autouse=True)
def _one_fact_a_section(author):
    author.script = [lambda x: (says("Not found.") if f"“{OURS[1]}”" in last_message(x) else best_fact)(x)]


def headings(result):
    return [section["heading"] for section in result["sections"] if section["role"] == "findings"]


def test_a_plan_is_printed_before_any_search_and_followed_as_edited(research, author, web):
    printed = research("ask", "--plan", TOPIC).out
    assert [f"Section: {part}" for part in PARTS] == printed.splitlines()[2:5] and not web.requests
    kept = [line for line in printed.splitlines() if not line.startswith("Section")]
    Path("plan.txt").write_text(
        "\r\n".join([*kept, "", *(f"SECTION : {s}" for s in OURS), "search: rivets"]), "utf-16"
    )
    result = research("ask", "--plan-file", "plan.txt", "--json").result
    assert (headings(result), result["gaps"]) == ([OURS[0], OURS[2]], [OURS[1]])
    assert "rivets" in web.queries and "freight" not in " ".join(c["text"] for c in result["claims"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Question: Why?\nChapter: One", "Line 2"),
        ("Question: Why?", "sections"),
        ("Question: Why?\nSection: One\nWords: many", "words"),
        ('{"question": ', "not valid JSON"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(research, text, cause):
    Path("plan.txt").write_text(text)
    outcome = research("ask", "--plan-file", "plan.txt")
    assert outcome.status == 2 and cause in outcome.error


def test_a_plan_s_wishes_reach_the_writer(research, author):
    Path("plan.txt").write_text(
        f"Question: {TOPIC}\nSection: Steel arches\nLayout: bullets\nAudience: my landlord"
    )
    research("ask", "--plan-file", "plan.txt")
    assert "bullets" in author.shown[0] and "my landlord" in author.shown[0]


def test_a_quick_answer_has_no_plan(research, author):
    assert "standard or deep" in research("ask", "--plan", "--depth", "quick", TOPIC).error


def test_a_terminal_edits_the_plan_and_a_slip_loses_no_edit(monkeypatch, capsys):
    Path("editor.py").write_text(
        "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\ntext = file.read_text()\n"
        "file.write_text(text.replace('Sektion', 'Section') if 'Sektion' in text else text + 'Sektion: Two')"
    )
    monkeypatch.setenv("VISUAL", f"{sys.executable} editor.py")
    monkeypatch.setattr("sys.stdin", io.StringIO("e\n\ne\n\n"))
    assert approved(ReportPlan("Why?", ("One",))).sections == ("One", "Two")
    assert "must begin with" in capsys.readouterr().err


def test_the_http_and_python_apis_take_a_changed_plan(author, site):
    plan = site.post("/api/plan", json={"question": TOPIC}).json()
    assert plan["sections"] == PARTS and site.get("/api/runs").json()["total"] == 0
    result = site.post(
        "/api/research", json={"question": TOPIC, "plan": plan | {"sections": OURS[:1]}}
    ).json()
    assert headings(result) == OURS[:1]
    result = research_engine.research(
        TOPIC, review_plan=lambda p: dataclasses.replace(p, sections=tuple(OURS[2:]))
    )
    assert headings(json.loads(result.to_json())) == OURS[2:]
