"""Standard and deep reports, against a scripted author."""

import datetime
import json
import re
import threading
from pathlib import Path

import pytest
from author import PAGES, PLAN, TOLLS, verdict
from conftest import stored
from research_engine.stages.questions import (
    clean_heading,
    compared_items,
    is_other_version,
    keywords,
    kind_of,
    topic_of,
)
from samples import ANSWER, BRIDGE, QUESTION

from research_engine.rendering.phrases import phrases


def headings(result):
    return re.findall(r"^#+ (.*)", result["report"], re.M)[1:]


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        (QUESTION, "lookup"),
        ("How many arches has it?", "lookup"),
        ("Wer hat die Brücke entworfen?", "lookup"),
        ("solid-state batteries", "broad"),
        ("Why do bridges fail?", "broad"),
        ("What is new in Rust 2.0?", "overview"),
        ("How do tea and coffee differ?", "comparison"),
    ],
)
def test_the_kind_of_question_decides_the_shape(question, kind):
    assert kind_of(question) == kind


def test_compared_items_are_read_from_the_question():
    assert compared_items("How do tea, mate and coffee differ in taste?") == ["tea", "mate", "coffee"]
    assert compared_items("Rust vs. Go for servers") == ["Rust", "Go"]


def test_a_keyword_query_leaves_out_a_tail_that_names_no_subject():
    assert keywords("What kinds of tea are there, and what is each best for?") == "kinds tea"
    assert keywords("Why is tea bitter, and how does milk help?") == "tea bitter milk help"


@pytest.mark.parametrize(
    ("title", "other"),
    [
        ("Rust 2.1 notes", True),
        ("Rust 2.40", True),
        ("Rust 2.4.1", False),
        ("Rust 2", False),
        ("Go 1", False),
    ],
)
def test_another_release_is_told_by_its_title(title, other):
    assert is_other_version(title, "What is new in Rust 2.4?") is other


def test_a_heading_neither_asks_nor_invents():
    texts = ["**1. design history:**", "Who built it?", "Collapse in 1999", "See http://a.example"]
    assert [clean_heading(text, "") for text in texts] == ["Design history", None, None, None]
    assert [topic_of(q) for q in ("What are the risks of ice?", "What is it for?")] == ["Risks of ice", None]


def test_a_report_has_its_sections_its_files_and_its_roles(report, author):
    result = report().result
    assert headings(result) == [
        "Executive summary",
        "Findings",
        "Design",
        "Traffic",
        "Repairs",
        "Evidence",
        "Sources",
        "Verification",
    ]
    assert "127.0.0.1, undated" in result["report"]
    assert author.roles == ["plan", "write", "write", "write", "critique", "summary"]
    folder = Path(result["folder"])
    assert [path.name[:2] for path in sorted(folder.glob("0*"))] == ["00", "01", "02", "03", "04", "05"]
    assert {"source", "text", "score"} <= set(stored(result, "00_retrieved_chunks.json")["passages"][0])
    summary = stored(result, "04_run_summary.json")
    assert (summary["revised"], summary["grounding_score"]) == (False, result["audit"]["grounding_score"])
    assert datetime.datetime.fromisoformat(summary["timestamp"])
    agents = {json.loads(line)["agent"] for line in (folder / "events.jsonl").read_text().splitlines()}
    assert agents == {"planner", "researcher", "writer", "verifier", "critic"}


def test_a_look_up_stays_short(report, author, notes):
    author.replies |= {"write": [ANSWER], "critique": [verdict(9, [TOLLS])]}
    result = report("--file", notes, question=QUESTION).result
    assert (result["answer"], headings(result)) == (ANSWER, ["Evidence", "Sources", "Verification"])
    assert author.roles == ["write", "critique"]


def test_a_topic_that_nothing_bears_on_calls_no_model(report, author):
    assert (report(question="Explain sea otters").status, author.roles) == (3, [])


def test_code_sets_evidence_usage_and_the_mean(report, author):
    author.replies["critique"] = [verdict(10) | {"evidence_usage": 1, "overall": 1}]
    evaluation = stored(report().result, "02_evaluation.json")
    assert evaluation["scores"]["evidence_usage"] == 7.8
    assert evaluation["overall"] == pytest.approx((30 + 7.8) / 4)


@pytest.mark.parametrize("reply", ["A fine report.", verdict(11), '{"relevance": 9,'])
def test_without_a_usable_critique_no_score_is_made_up(report, author, reply):
    author.replies["critique"] = [reply]
    result = report().result
    assert (result["status"], result["evaluation"]["overall"], result["evaluation"]["scores"]) == (
        "answered",
        None,
        None,
    )
    assert "no usable critique" in result["evaluation"]["note"]
    assert author.roles.count("critique") == 2


def test_a_plan_in_prose_is_asked_for_twice_and_then_taken_from_the_headings(report, author):
    author.replies["plan"] = ["First I would look at the design."]
    result = report().result
    assert author.roles.count("plan") == 2
    assert sum(section["role"] == "findings" for section in result["sections"]) >= 2


def test_the_planner_knows_the_date_and_its_stale_years_are_dropped(report, author, model, web):
    author.replies["plan"] = [
        {"sections": [s | {"question": s["question"][:-1] + " in 2023?"} for s in PLAN["sections"]]}
    ]
    report(question="Explain the latest on the Velmora Bridge")
    assert datetime.date.today().isoformat() in model.prompts[0]
    assert "Who designed the steel arches?" in web.queries
    assert not any("2023" in query for query in web.queries)


def test_gaps_are_researched_until_a_round_finds_nothing(report, author):
    author.replies["critique"] = [
        verdict(9, [TOLLS]),
        verdict(9, ["Which shellfish do hungry sea otters eat below a bridge at night?"]),
        verdict(9, ["Unasked?"]),
    ]
    result = report("--depth", "deep").result
    assert "Drivers pay tolls at the eastern gate." in result["report"]
    assert (result["gaps"], author.roles.count("critique")) == (
        ["Which shellfish do hungry sea otters eat below a bridge at night?"],
        2,
    )


def test_a_gap_question_about_the_review_itself_is_dropped(report, author):
    author.replies["critique"] = [verdict(9, ["How can the suggested fixes help the bridge?", "What next?"])]
    assert report().result["evaluation"]["gap_questions"] == []


def test_a_gap_keeps_to_the_subject_and_its_release(report, author, web):
    web.add("/old", "Velmora 1 tolls", "Drivers pay tolls to a ferryman at the western gate.")
    author.replies["critique"] = [verdict(9, ["Where do drivers pay bridge tolls?"])]
    result = report(question="Explain the Velmora 2 bridge").result
    assert "Where do drivers pay bridge tolls? (Velmora 2)" in web.queries
    assert "eastern gate" in result["report"]
    assert "ferryman" not in result["report"]


def test_a_sentence_about_the_text_is_not_a_finding(report, author):
    author.replies["write"] = [
        "The text discusses steel arches. It notes that freight traffic peaks in autumn."
    ]
    published = report().published
    assert "Freight traffic peaks in autumn." in published
    assert not any("discusses" in text for text in published)


def test_headings_copied_from_the_evidence_are_not_part_of_a_finding(report, author):
    author.replies["write"] = ["Velmora Bridge › Traffic: Freight traffic peaks in autumn."]
    assert "Freight traffic peaks in autumn." in report().published


def test_a_sub_question_that_points_back_is_given_its_topic(report, author, web):
    author.replies["plan"] = [
        {"sections": [*PLAN["sections"], {"heading": "Tolls", "question": "Who pays its tolls?"}]}
    ]
    report()
    assert "Who pays its tolls? (Velmora Bridge)" in web.queries


def test_rounds_bounds_the_gap_research(report, author):
    author.replies["critique"] = [verdict(9, [TOLLS])]
    assert "tolls at the eastern" not in report("--rounds", "0").result["report"]


def test_an_empty_section_is_a_gap_whatever_the_critic_says(report, author):
    author.replies["plan"] = [
        {"sections": [*PLAN["sections"], {"heading": "Otters", "question": "What do otters eat?"}]}
    ]
    result = report().result
    assert result["gaps"] == result["evaluation"]["gap_questions"] == ["What do otters eat?"]
    assert "Otters" not in headings(result)


def test_a_low_score_is_revised_until_it_reaches_the_threshold(report, author, model):
    author.replies["revise"] = [author.best_source]
    author.replies["critique"] = [verdict(4), verdict(9)]
    result = report().result
    assert "designed to flex in wind" in result["report"]
    assert "Add detail." in model.prompts[author.roles.index("revise")]
    assert (stored(result, "04_run_summary.json")["revised"], author.roles.count("revise")) == (True, 1)
    assert "flex" not in Path(result["folder"], "01_draft_report.md").read_text()


@pytest.mark.parametrize(("revision", "second"), [("Olga Berg painted the arches.", 9), (PAGES["design"], 2)])
def test_a_revision_that_is_worse_is_dropped(report, author, revision, second):
    author.replies |= {"critique": [verdict(4), verdict(second)], "revise": [revision]}
    result = report().result
    assert not re.search("Olga|flex", result["report"])
    assert (result["evaluation"]["scores"]["clarity"], author.roles.count("revise")) == (4, 1)


def test_revision_ends_after_five_passes(report, author):
    facts = PAGES["design"].split(". ")
    author.replies["critique"] = [verdict(score) for score in range(1, 9)]
    author.replies["revise"] = [f"{facts[0]}{'.' if n % 2 else '!'}" for n in range(8)]
    assert (
        stored(report("--threshold", "10", "--rounds", "1").result, "04_run_summary.json")["revision_passes"]
        == 5
    )


def test_no_section_repeats_another_or_opens_with_an_orphaned_pronoun(report, author):
    said = "Ingrid Halvorsen designed the steel arches."
    author.replies["write"] = [
        said,
        f"{said} Olga Berg built a ferry. It carries freight traffic over the water.",
        said,
    ]
    result = report().result
    texts = [
        result["claims"][i]["text"]
        for s in result["sections"]
        if s["role"] == "findings"
        for i in s["claims"]
    ]
    assert texts.count(said) == 1
    assert not any(text.startswith("It ") for text in texts)
    assert "A railway carries freight traffic over the water." in texts


def test_the_summary_is_verified_like_the_rest(report, author):
    facts = [text.split(". ")[0] for text in PAGES.values()][:3]
    author.replies["summary"] = [f"It won the Berg Prize. {'. '.join(facts)}."]
    result = report().result
    assert "Berg Prize" not in result["report"]
    assert f"## Conclusion\n\n{facts[2]}." in result["report"]


def test_words_sets_the_length_and_a_shortfall_is_stated(report, author):
    author.replies["write"] = [author.best_source]
    assert "of the 900 words asked for" in report("--words", "900").result["report"]
    assert sum(len(text.split()) for text in report("--words", "25").published) <= 29


def test_the_topic_in_two_wordings_is_no_comparison(report, author):
    grid = {"items": ["Bridge", "Velmora Bridge"], "criteria": ["Design", "Traffic"]}
    author.replies["plan"].insert(0, grid)
    result = report(question="Which parts has the Velmora Bridge, and how do they differ?").result
    assert (result["table"], author.roles.count("plan")) == (None, 2)


def test_a_comparison_gets_a_table_of_checked_claims(report, author, web):
    web.pages.clear()
    web.add(
        "/a",
        "Aske",
        "Aske is a ferry port. The Aske harbour depth is 12 metres. The Aske population is 900 people.",
    )
    web.add("/b", "Brill", "Brill is a fishing port. The Brill harbour depth is 7 metres.")
    author.replies["plan"] = [{"items": ["Aske", "Brill"], "criteria": ["harbour depth", "population"]}]
    cells = [
        "The Aske harbour depth is 12 metres.",
        "The Aske population is 900 people.",
        "The Brill harbour depth is 7 metres.",
    ]
    author.replies["write"] = [
        "Aske is a ferry port.",
        "Brill is a fishing port.",
        *cells,
        "The Brill population is 40 people.",
    ]
    result = report(question="Compare Aske and Brill").result
    table = result["table"]
    assert (table["items"], table["criteria"]) == (["Aske", "Brill"], ["Harbour depth", "Population"])
    assert [i if i is None else result["claims"][i]["text"] for row in table["cells"] for i in row] == [
        *cells,
        None,
    ]
    assert re.search(r"\| \*\*Brill\*\* \| The Brill harbour.*\| not found \|", result["report"])


def test_an_overview_follows_the_sections_of_its_source(report, author, tmp_path):
    body = "".join(f"\n## {n}. {name.title()}\n\n{text}\n" for n, (name, text) in enumerate(PAGES.items(), 1))
    (tmp_path / "news.md").write_text(
        f"# Velmora 2 changes\n{body}\n## References\n\nBerg wrote a long book on it.\n"
    )
    result = report("--file", "news.md", question="What changed in Velmora 2?").result
    assert headings(result)[2:7] == ["Design", "Traffic", "Repairs", "Tolls", "Evidence"]
    assert "plan" not in author.roles


def test_sources_that_disagree_are_quoted_side_by_side(ask, model, web):
    web.add(
        "/other",
        "Bridges",
        "The Velmora Bridge opened on 12 May 1934. The Aske Bridge opened on 12 May 1901.",
    )
    model.script = ["The Velmora Bridge opened on 12 May 1932."]
    result = ask(question="When was the Velmora Bridge opened?").result
    assert [[side["quote"][-5:] for side in pair["citations"]] for pair in result["disagreements"]] == [
        ["1932.", "1934."]
    ]
    assert re.search(r"\| “.*1932\.” \[1\].*\| “.*1934\.” \[2\]", result["report"])


def dated(web, path, text, date):
    web.add(path, "Velmora Bridge", text)
    meta = f'<meta property="article:published_time" content="{date}"></head>'
    web.pages[path] = ("Velmora Bridge", web.pages[path][1].replace("</head>", meta))


def test_copies_of_one_text_are_one_source_and_the_newer_is_kept(ask, model, web):
    text = f"{BRIDGE} {PAGES['repairs']} {PAGES['tolls']}"
    dated(web, "/bridge", text, "2019-01-01")
    dated(web, "/mirror", f"{text} Share this page with your friends.", "2024-03-01")
    result = ask().result
    assert [(source["location"], source["date"]) for source in result["sources"]] == [
        (f"{web.url}/mirror", "2024-03-01")
    ]
    assert "127.0.0.1, 2024-03-01" in result["report"]


def test_site_and_date_filters_are_enforced_whatever_the_engine_returns(ask, model, web):
    web.pages.clear()
    for path, date in {
        "/new/a": "2024-03-01",
        "/new/old": "2019-01-01",
        "/new/ads/a": "2024-03-01",
        "/newer": "2024-03-01",
    }.items():
        dated(web, path, f"{BRIDGE} See {path}.", date)
    result = ask(
        "--site", f"{web.host}/new", "--exclude-site", f"{web.host}/new/ads", "--since", "2020"
    ).result
    assert [source["location"] for source in result["sources"]] == [f"{web.url}/new/a"]
    assert {request.route for request in web.requests} == {"/search", "/new/a", "/new/old"}
    assert "site:127.0.0.1" in web.queries[0]


def test_no_local_text_goes_into_a_web_query(report, author, web, model, tmp_path):
    (tmp_path / "memo.md").write_text(
        "# Zebrafish plan\n\nZebrafish Holdings designed the steel arches of the Velmora Bridge."
    )
    author.replies["write"] = ["Zebrafish Holdings designed the steel arches.", author.first_fact]
    author.replies["critique"] = [verdict(9, ["Who owns Zebrafish Holdings?"])]
    assert "Zebrafish Holdings" in report("--file", "memo.md", "--web").result["report"]
    assert "Zebrafish" not in model.prompts[0]
    assert not any("zebrafish" in request.path.lower() for request in web.requests)


def test_a_german_question_over_english_sources(ask, author, web):
    web.add("/bridge", "Velmora Bridge", BRIDGE)
    true, false = (
        "Ingrid Halvorsen hat die Brücke von Velmora entworfen.",
        "Olga Berg hat die Brücke von Velmora gebaut.",
    )
    author.replies |= {"translate": [QUESTION], "write": [f"{true} {false}"]}
    result = ask(question="Wer hat die Brücke von Velmora entworfen?").result
    assert [(claim["text"], claim["verdict"]) for claim in result["claims"]] == [
        (true, "unchecked"),
        (false, "unsupported"),
    ]
    assert "## Belege" in result["report"] and "> Ingrid Halvorsen designed" in result["report"]
    searches = [(r.query["q"], r.query.get("language")) for r in web.requests if r.route == "/search"]
    assert searches[:2] == [("Wer hat die Brücke von Velmora entworfen?", "de"), (QUESTION, None)]


def test_language_overrides_the_question(ask, author, model, notes):
    author.replies["translate"] = ["Qui a conçu le pont de Velmora ?"]
    assert "## Vérification" in ask("--file", notes, "--language", "French").result["report"]
    assert "Write in French." in model.prompts[-1]


@pytest.mark.parametrize("language", ["de", "fr", "es", "zh"])
def test_each_translation_has_every_phrase_and_placeholder(language):
    def shape(table):
        return {key: sorted(re.findall(r"{\w+}", text)) for key, text in table.items()}

    assert shape(phrases(language)) == shape(phrases("en"))


def test_a_fast_server_gets_more_evidence_and_a_pass_over_the_whole_draft(
    report, author, model, web, monkeypatch
):
    steps = " ".join(
        f"Ingrid Halvorsen designed the steel arches for span number {n}." for n in range(100, 200)
    )
    web.add("/spans", "Velmora Bridge spans", steps)
    model.props["default_generation_settings"]["n_ctx"] = 32768
    report()
    slow = model.calls[1]
    assert "smooth" not in author.roles
    model.calls.clear()
    author.speed, author.replies["smooth"] = (
        3000,
        [f"## 2\n{PAGES['traffic']}\n## 3\nOlga Berg did the repairs."],
    )
    result = report().result
    assert len(str(model.calls[1]["messages"])) > 3 * len(str(slow["messages"]))
    assert model.calls[1]["max_tokens"] > 2 * slow["max_tokens"]
    assert "peaks in autumn" in result["report"] and "Olga" not in result["report"]


def test_sections_are_written_side_by_side_when_the_server_has_slots(report, author, model):
    model.props["total_slots"] = 3
    together = threading.Barrier(3, timeout=20)
    author.replies["write"] = [lambda exchange: (together.wait(), author.first_fact(exchange))[1]]
    assert "Design" in headings(report().result)
    assert not together.broken


def test_the_headings_of_a_local_file_stay_out_of_web_queries(report, author, web, tmp_path):
    body = "".join(f"\n## Zebrafish {name}\n\nThis part is about the {name} plans.\n" for name in PAGES)
    (tmp_path / "memo.md").write_text(f"# Merger memo\n{body}")
    author.replies["write"] = ["Olga Berg sold it."]
    result = report("--file", "memo.md", "--web", question="Summarize the merger memo").result
    assert stored(result, "04_run_summary.json")["gap_rounds"] == 1
    assert not any("Zebrafish" in query for query in web.queries)
