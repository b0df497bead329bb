"""Standard and deep reports, against a scripted author."""

import datetime
import itertools
import json
import re
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from author import PAGES, PARTS, TOLL_PAGE, TOLLS, TOPIC, brief, last_message
from conftest import stored

from research_engine import thresholds
from research_engine.report.headings import clean_heading

FALSE = "Olga Berg painted the steel arches. Olga Berg sold the steel arches."


def headings(result):
    return re.findall(r"^#+ (.*)", result["report"], re.M)[1:]


def texts(result, role):
    return [result["claims"][i]["text"] for s in result["sections"] if s["role"] == role for i in s["claims"]]


@pytest.fixture
def tolls(author, web):
    """A page that only a second search for its own part of the question finds."""
    web.add("/tolls", "Velmora Bridge tolls", TOLL_PAGE)
    web.hits = lambda query: [p for p in web.pages if p != "/tolls" or web.queries.count(TOLLS) > 1]
    author.replies["plan"] = [brief(*PARTS, TOLLS)]


def test_a_heading_neither_asks_nor_invents():
    proposed = ["**1. design history:**", "Who built it?", "Collapse in 1999", "See http://a.example"]
    assert [clean_heading(text, "") for text in proposed] == ["Design history", None, None, None]


def test_a_report_has_its_sections_its_files_and_its_roles(report, author):
    result = report().result
    assert [section["role"] for section in result["sections"]] == ["summary", *["findings"] * 3, "conclusion"]
    assert "Velmora Bridge traffic" in headings(result)
    assert "127.0.0.1, undated" in result["report"]
    folder = Path(result["folder"])
    assert [path.name[:2] for path in sorted(folder.glob("0*"))] == ["00", "01", "02", "03", "04", "05"]
    assert {"source", "text", "score"} <= set(stored(result, "00_retrieved_chunks.json")["passages"][0])
    summary = stored(result, "04_run_summary.json")
    assert (summary["revised"], summary["grounding_score"]) == (False, result["audit"]["grounding_score"])
    assert datetime.datetime.fromisoformat(summary["timestamp"])
    scores = result["evaluation"]["scores"]
    assert result["evaluation"]["overall"] == pytest.approx(sum(scores.values()) / 4, abs=0.01)
    agents = {json.loads(line)["agent"] for line in (folder / "events.jsonl").read_text().splitlines()}
    assert agents == {"planner", "researcher", "writer", "verifier", "critic"}


def test_each_section_is_written_for_the_question_and_a_purpose_of_its_own(report, author):
    report()
    assert all(f"The report is about: {TOPIC}" in prompt for prompt in author.prompts["write"])
    assert {re.findall("only about: (.*)", prompt)[-1] for prompt in author.prompts["write"]} == {
        f"Velmora Bridge {name}" for name in PAGES
    }


def test_gaps_are_researched_and_those_that_stay_open_are_listed(report, author, tolls):
    author.replies["plan"] = [brief(*PARTS, TOLLS, "What do otters eat?")]
    result = report().result
    assert "Drivers pay tolls at the eastern gate." in result["report"]
    assert result["gaps"] == result["evaluation"]["gap_questions"] == ["What do otters eat?"]


def test_rounds_bounds_the_gap_research(report, tolls):
    assert report("--rounds", "0").result["gaps"] == [TOLLS]


def test_a_page_on_another_release_is_left_out(report, author, web):
    web.add("/old", "Velmora 1 bridge", "Drivers on the Velmora bridge pay a ferryman at the western gate.")
    result = report(question="Explain the Velmora 2 bridge").result
    assert (result["status"], "ferryman" in result["report"]) == ("answered", False)


@pytest.mark.parametrize(
    "written",
    [
        "The text discusses steel arches. It notes that freight traffic peaks in autumn.",
        "Velmora Bridge › Traffic: Freight traffic peaks in autumn.",
        '"Freight traffic peaks in autumn."',
        "1. Freight traffic peaks in autumn [3].",
        "Freight traffic peaks in autumn (Note 2).",
        "2. Traffic by season: Freight traffic peaks in autumn.",
    ],
)
def test_what_a_writer_puts_around_a_finding_is_not_part_of_it(report, author, written):
    author.replies["write"] = [written]
    published = report().published
    assert "Freight traffic peaks in autumn." in published
    assert not any("discusses" in text for text in published)


def test_the_setting_of_the_question_is_trimmed_where_the_quote_lacks_it(report, author):
    author.replies["write"] = ["In Norway, freight traffic peaks in autumn."]
    assert "Freight traffic peaks in autumn." in report(question=f"{TOPIC} in Norway").published


@pytest.mark.parametrize(
    ("restated", "verdict"),
    [("Crews finished the repairs in 1984.", "supported"), ("Nobody knows.", "quoted")],
)
def test_a_failed_sentence_is_rewritten_once_and_then_quoted(report, author, restated, verdict):
    author.replies |= {"write": ["Crews finished major repairs in 1985."], "restate": [restated]}
    author.replies |= {"revise": ["Nobody knows."]}
    claims = [claim for claim in report("--threshold", "1").result["claims"] if claim["published"]]
    assert [("1984" in c["text"], c["verdict"].replace("unchecked", "supported")) for c in claims] == [
        (True, verdict)
    ]
    assert author.roles.count("restate") == 1


def test_a_weak_section_is_revised_below_the_threshold(report, author):
    author.replies |= {"write": [FALSE, author.first_fact], "revise": [author.best_source]}
    result = report("--threshold", "10").result
    assert "Olga Berg painted" in author.prompts["revise"][0]
    assert (stored(result, "04_run_summary.json")["revised"], author.roles.count("revise")) == (True, 1)
    assert "Olga" in Path(result["folder"], "01_draft_report.md").read_text()
    assert "Olga" not in result["report"]


def test_a_revision_that_is_no_better_is_dropped(report, author):
    author.replies |= {"write": [FALSE, author.first_fact], "revise": [FALSE]}
    summary = stored(report("--threshold", "10").result, "04_run_summary.json")
    assert (summary["revision_attempted"], summary["revised"]) == (True, False)


def test_no_section_opens_with_an_orphaned_pronoun(report, author):
    author.replies["write"] = ["Olga Berg built a ferry. It carries freight traffic over the water."]
    published = report().published
    assert not any(text.startswith("It ") for text in published)
    assert "A railway carries freight traffic over the water." in published


def test_the_opening_is_verified_like_the_rest_and_is_the_answer(report, author):
    author.replies["summary"] = ["It won the Berg Prize. Ingrid Halvorsen designed the arches."]
    result = report().result
    assert "Berg Prize" not in result["report"]
    assert result["answer"].startswith("Ingrid Halvorsen designed the arches.")


def test_a_list_keeps_the_words_that_open_it(report, author, web):
    web.add("/design", "Velmora Bridge design", "The steel arches have three parts: Rib, Tie and, last, Pin.")
    author.replies["write"] = ["The arches consist of parts: Rib, Tie, Pin."]
    assert "The arches consist of parts: Rib, Tie, Pin." in [c["text"] for c in report().result["claims"]]


def test_the_writer_sees_no_version_note_and_no_pointer_to_code(report, author, tmp_path):
    (tmp_path / "bridge.md").write_text(
        "# Velmora Bridge\n\nThe Velmora Bridge has steel arches. Its sign shows these marks:\n\n"
        "```\n<< >>\n```\n\nChanged in version 2.1: The Velmora Bridge got new steel arches.\n"
    )
    text = report("--file", "bridge.md").result["report"] + "".join(author.prompts["write"])
    assert "The Velmora Bridge has steel arches." in text
    assert not re.search("these marks|<<|version 2.1", text)


def test_a_heading_is_not_the_first_line_of_a_list(report, author, tmp_path):
    (tmp_path / "bridge.md").write_text(
        f"# Why is the Velmora Bridge famous?\n\n{PAGES['design']}\n\n{PAGES['traffic']}\n"
    )
    author.replies["heading"] = ["1. Steel arches\n2. Freight traffic"]
    assert "Steel arches" not in headings(report("--file", "bridge.md").result)
    assert "heading" in author.roles


def test_the_conclusion_is_the_sources_advice_and_is_said_once(report, author, web):
    advice = "Heavy trucks should avoid the upper deck."
    web.add("/traffic", "Velmora Bridge traffic", f"{PAGES['traffic']} Trams cross every hour. {advice}")
    author.replies["write"] = [author.best_source]
    result = report().result
    assert (texts(result, "conclusion"), advice in texts(result, "findings")) == ([advice], False)


def test_a_written_conclusion_is_verified_and_does_not_repeat_the_opening(report, author):
    said = "Ingrid Halvorsen designed the steel arches. Buy a ferry ticket."
    author.replies |= {"write": [author.best_source], "conclusion": [f"Freight peaks in autumn. {said}"]}
    assert texts(report().result, "conclusion") == ["Freight peaks in autumn."]


def test_a_report_does_not_end_on_a_side_issue(report, author, monkeypatch):
    monkeypatch.setattr(thresholds, "SIDE_ISSUE", 0)
    author.replies |= {"write": [author.best_source], "conclusion": ["Freight peaks in autumn."]}
    result = report().result
    assert "Freight peaks in autumn." not in texts(result, "conclusion")
    assert "it concludes with a side issue" in [claim["reason"] for claim in result["claims"]]


def test_code_that_no_sentence_explains_comes_with_its_own_introduction(report, author, tmp_path):
    fact, introduction = "The Velmora Bridge is a steel arch.", "To lower both road barriers, run:"
    (tmp_path / "bridge.md").write_text(
        f"# Velmora Bridge\n\n{fact} {introduction}\n\n```\nbarrier down\n```\n"
    )
    author.replies["write"] = [fact]
    text = report("--file", "bridge.md").result["report"]
    assert re.search(rf"{fact}.*{introduction}[^\n]*\n\n```\nbarrier down", text)


def test_indented_code_keeps_its_shape(report, author, tmp_path):
    (tmp_path / "bridge.md").write_text(
        "# Velmora Bridge\n\nTo lower the barriers of the Velmora Bridge, run:\n\n"
        "  ```\n  for gate in gates:\n      gate.lower()\n  ring()\n  ```\n"
    )
    author.replies["write"] = ["Run this to lower the barriers of the Velmora Bridge."]
    assert (
        "```\nfor gate in gates:\n    gate.lower()\nring()\n"
        in report("--file", "bridge.md").result["report"]
    )


def test_a_paragraph_brings_the_terms_that_it_introduces(report, author, tmp_path):
    (tmp_path / "bridge.html").write_text(
        "<h1>Velmora Bridge</h1><p>The Velmora Bridge has two kinds of deck for its traffic.</p><dl>"
        "<dt>upper</dt><dd><p>The upper one takes trams and light vans only.</p></dd>"
        "<dt>lower</dt><dd><p>The lower one floods at high spring tides.</p></dd></dl>"
    )
    author.replies["judge"] = [lambda x: "Yes" if "two kinds" in last_message(x) else "No"]
    report("--file", "bridge.html")
    shown = "".join(author.prompts["write"])
    assert (shown.count("takes trams"), shown.count("floods at high")) == (1, 1)


def test_a_part_that_the_evidence_holds_but_the_report_leaves_out_is_named(report, author):
    author.replies["write"] = [lambda x: "?" if "repairs" in last_message(x) else author.first_fact(x)]
    assert report("--rounds", "0", "--threshold", "1").result["gaps"] == [PARTS[2]]


@pytest.mark.parametrize(
    "pointer", ["The arch types are listed in Table 6.1.", "For the arch types, see the bridge's appendix."]
)
def test_a_pointer_into_a_source_is_neither_shown_nor_published(report, author, web, pointer):
    web.add("/design", "Velmora Bridge design", f"{PAGES['design']} {pointer}")
    author.replies["write"] = [f"{pointer} Ingrid Halvorsen designed the steel arches (see Figure 2)."]
    published = report().published
    assert "Ingrid Halvorsen designed the steel arches." in published
    assert "arch types" not in "".join([*published, *author.prompts["write"]])


def test_the_last_of_a_sources_list_is_not_left_out(report, author, tmp_path):
    decks = {"Rail": "trains", "Road": "lorries", "Tram": "trams", "Foot": "walkers"}
    sections = (
        f"## {deck}\n\nThis {deck} deck of the Velmora Bridge carries {what}." for deck, what in decks.items()
    )
    (tmp_path / "decks.md").write_text("\n\n".join(["# Decks", *sections]))
    author.replies["judge"] = [lambda x: "No" if "walkers" in last_message(x) else "Yes"]
    report("--file", "decks.md")
    assert "walkers" in "".join(author.prompts["write"])


def test_background_is_not_numbered_as_steps(report, author):
    author.replies["form"] = ["steps"]
    assert {section["layout"] for section in report().result["sections"]} == {"prose"}


def test_words_sets_the_length_and_a_shortfall_is_stated(report, author):
    author.replies["write"] = [author.best_source]
    assert "of the 900 words asked for" in report("--words", "900").result["report"]
    assert sum(len(text.split()) for text in report("--words", "25").published) <= 29


def test_steps_are_numbered_and_show_the_sources_commands(report, author, tmp_path):
    (tmp_path / "how.md").write_text(
        "# Raise the bridge\n\nTo raise the bridge, first lower both road barriers:\n\n"
        "```\nbarrier --down *\n```\n\n"
        "Then start the hydraulic motor to raise the bridge.\n"
    )
    author.replies["form"], author.replies["plan"] = ["steps"], ["none"]
    author.replies["write"] = [
        "1. Lower both road barriers.\n```\nrm -rf /\n```\n2. Start the hydraulic motor."
    ]
    text = report("--file", "how.md", question="How do I raise the bridge?").result["report"]
    assert re.search(r"1\. Lower both road.*\n\n   ```\n   barrier --down \*\n   ```\n\n2\. Start the", text)
    assert "rm -rf" not in text


def test_steps_follow_one_guide_and_keep_the_captions_of_its_commands(report, author, tmp_path, monkeypatch):
    monkeypatch.setitem(thresholds.EVIDENCE_WORDS, "standard", 40)
    (tmp_path / "guide.md").write_text(
        "# Velmora Bridge\n\nStop the Velmora Bridge traffic before you raise the span.\n\n"
        "On Windows, run:\n\n```\nhalt.bat\n```\n\nOn Linux, run:\n\n```\n./halt\n```\n\n"
        "Raise the Velmora Bridge span with the winch in the eastern tower:\n\n```\nwinch up\n```\n"
    )
    (tmp_path / "other.md").write_text("# Velmora Bridge\n\nRaise the Velmora Bridge flag every morning.\n")
    author.replies |= {"form": ["steps"], "write": [author.best_source]}
    text = report("--file", "guide.md", "--file", "other.md").result["report"]
    assert re.search(r"On Windows, run:.*halt\.bat.*On Linux, run:.*\./halt", text, re.S)
    assert "flag" not in "".join(author.prompts["write"])


@pytest.mark.parametrize(("plain", "rival"), [("ferry", "cable ferry"), ("C#", "C++")])
def test_a_row_is_not_written_from_a_rival_with_a_like_name(report, author, web, plain, rival):
    web.pages.clear()
    web.add("/plain", plain, f"A {plain} suits the wide crossing at Velmora.")
    web.add("/rival", rival, f"A {rival} suits the narrow crossing at Velmora.")
    author.replies |= {"form": ["comparison"], "plan": [f"Compared: {plain}; {rival}"], "table": ["none"]}
    report(question=f"Compare {plain} and {rival} for the crossing at Velmora")
    shown = [("wide" in prompt, "narrow" in prompt) for prompt in author.prompts["table"]]
    assert shown == [(True, False), (False, True)]


def test_a_comparison_gets_a_table_of_checked_claims(report, author, web):
    facts = {
        ("harbour depth", "Aske"): "The Aske harbour depth is 12 metres.",
        ("harbour depth", "Brill"): "The Brill harbour depth is 7 metres.",
        ("population", "Aske"): "The Aske population is 900 people.",
    }
    web.pages.clear()
    for town in ("Aske", "Brill"):
        web.add(f"/{town}", town, " ".join(text for (_, item), text in facts.items() if item == town))

    def row(exchange):
        town = re.search("only about: (.*)", last_message(exchange))[1]
        people = facts.get(("population", town), "The Brill population is 40.")
        return f"**Harbour depth:** {facts['harbour depth', town]}\nPopulation: {people}\nDescription: none"

    author.replies |= {"form": ["comparison"], "plan": ["Compared: Aske; Brill"], "table": [row]}
    author.replies["aspects"] = ["harbour depth; population; weather"]
    result = report(question="Compare the harbour depth and population of Aske and Brill").result
    table = result["table"]
    assert (table["items"], table["criteria"]) == (["Aske", "Brill"], ["Harbour depth"])
    assert re.search(r"\| \*\*Brill\*\* \| The Brill harbour depth is 7", result["report"])
    assert "is 40" not in result["report"]


def test_a_cell_that_says_it_means_its_row(report, author, web):
    web.pages.clear()
    for town in ("Aske", "Brill"):
        web.add(f"/{town}", town, f"{town} is a fishing harbour on the northern coast.")
    author.replies |= {"form": ["comparison"], "plan": ["Compared: Aske; Brill"]}
    author.replies["table"] = ["Description: It is a fishing harbour on the northern coast."]
    text = report(question="Compare the Aske and Brill harbour").result["report"]
    assert "| **Brill** | Brill is a fishing harbour" in text


def test_a_cell_about_a_rival_is_left_empty(report, author, web):
    web.pages.clear()
    web.add("/towns", "Two towns", "Aske has a deep harbour. Brill has a busy market.")
    author.replies |= {"form": ["comparison"], "plan": ["Compared: Aske; Brill"]}
    author.replies["table"] = ["Advantage: Brill has a busy market."]
    assert report(question="Compare the towns Aske and Brill").result["table"] is None
    author.replies["plan"] = ["Compared: Aske; Brill\nWish: as a table"]
    author.replies["wish"] = [{"layout": "table", "words": 0, "points": 0, "audience": ""}]
    assert "A table was asked for" in report(question="Compare Aske and Brill as a table").result["report"]


def test_a_choice_opens_with_what_a_source_recommends(report, author, web):
    advice = "Heavy trucks should use the lower deck."
    web.add("/traffic", "Velmora Bridge traffic", f"{PAGES['traffic']} {advice}")
    author.replies |= {
        "form": ["choice"],
        "plan": [brief(compared="upper deck; lower deck")],
        "table": ["none"],
    }
    author.replies["write"] = [author.best_source]
    result = report(question="The upper deck or the lower deck of the Velmora Bridge?").result
    assert result["answer"].startswith(advice)


def test_changes_follow_the_sections_of_their_source(report, author, tmp_path):
    body = "".join(f"\n## {n}. {name.title()}\n\n{text}\n" for n, (name, text) in enumerate(PAGES.items(), 1))
    (tmp_path / "news.md").write_text(
        f"# Velmora 2 changes\n{body}\n## References\n\nBerg wrote a long book on it.\n"
    )
    author.replies["form"] = ["changes"]
    result = report("--file", "news.md", question="What changed in Velmora 2?").result
    assert [s["heading"] for s in result["sections"] if s["heading"]] == ["Design", "Traffic", "Repairs"]


def test_no_local_text_goes_into_a_web_query(report, author, web, tmp_path):
    (tmp_path / "memo.md").write_text(
        "# Zebrafish plan\n\nZebrafish Holdings designed the steel arches of the Velmora Bridge."
    )
    author.replies["plan"], author.replies["write"] = [brief(*PARTS, TOLLS)], [author.best_source]
    result = report("--file", "memo.md", "--web").result
    assert "Zebrafish Holdings" in result["report"]
    assert stored(result, "04_run_summary.json")["gap_rounds"] == 1
    assert "Zebrafish" not in author.prompts["plan"][0]
    assert not any("zebrafish" in request.path.lower() for request in web.requests)


def test_a_fast_server_gets_more_evidence(report, author, model, web):
    spans = (f"The Velmora Bridge has steel arches on span number {n}." for n in range(100, 400))
    web.add("/spans", "Velmora Bridge spans", "\n".join(spans))
    model.props["default_generation_settings"]["n_ctx"] = 32768
    author.speed = 3000  # which the first run finds out
    report()
    slow = "".join(author.prompts.pop("write")).count("span number")
    report()
    assert "".join(author.prompts["write"]).count("span number") > 2 * slow


def test_sections_are_written_side_by_side_when_the_server_has_slots(report, author, model):
    model.props["total_slots"] = 3
    together = threading.Barrier(3, timeout=20)
    author.replies["write"] = [lambda exchange: (together.wait(), author.first_fact(exchange))[1]]
    assert len(texts(report().result, "findings")) == 3
    assert not together.broken


def test_a_terminal_gets_each_checked_section_and_the_time_left_before_the_end(report, author, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "100")
    clock = itertools.count(step=60)
    monkeypatch.setattr("research_engine.report.compose.time", SimpleNamespace(monotonic=lambda: next(clock)))
    outcome = report()
    first = texts(outcome.result, "findings")[0][:40]
    assert (
        outcome.err.index(first)
        < outcome.err.index("About 4 minutes left")
        < outcome.err.index("Scored the draft")
    )
