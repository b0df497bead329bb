"""Deep reports, against a scripted writer."""

import threading

import pytest
from author import PAGES, TOLL_PAGE, TOLLS, best_fact, numbered, writes
from servers import fails, says

from research_engine.core.records import Finding
from research_engine.flow.deep import _cut_to
from research_engine.flow.draft import Draft, Piece

OPENING = "Halvorsen designed the arches."
PARTS = ["Steel arches", "Freight traffic", "Major repairs"]


def headings(result):
    return [section["heading"] for section in result["sections"] if section["heading"]]


def test_sections_are_written_side_by_side_and_then_the_opening(report, author):
    author.props["total_slots"], together = 3, threading.Barrier(3, timeout=20)
    author.script = [*[lambda exchange: (together.wait(), best_fact(exchange))] * 3, OPENING]
    result = report("--depth", "deep").result
    assert headings(result) == PARTS and not together.broken
    assert result["answer"] == OPENING and len(numbered(author.shown[-1])) == 3


def test_the_outline_follows_a_first_look_and_each_section_has_its_search_and_knows_the_others(
    report, author, web, monkeypatch
):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "2000")
    author.asides["outline"] = "Section: Steel arches | flexing steel\nSection: Major repairs | rusted rivet"
    author.script = [best_fact, best_fact, OPENING]
    assert headings(report("--depth", "deep").result) == ["Steel arches", "Major repairs"]
    assert "Crews finished major repairs" in author.told("outline")[0]
    assert {"flexing steel", "rusted rivet"} <= set(web.queries)
    first, second = (shown.partition("The whole message")[2] for shown in author.shown[:2])
    assert "Major repairs" in first and "Halvorsen designed the steel arches" in second


def test_a_section_is_searched_for_by_its_own_searches_alone(report, author, web):
    author.asides["outline"] = "Section: Spans | flexing steel | steel arches\nCompared: tar\nCompared: pitch"
    author.script = [best_fact, OPENING]
    report("--depth", "deep")
    assert [query for query in web.queries if "steel" in query or "Spans" in query] == [
        "flexing steel",
        "steel arches",
    ]


def test_a_section_keeps_its_first_searches_and_they_name_the_product(report, author, web):
    author.asides["plan"] = "Kind: question\nProduct: Velmora 2"
    author.asides["outline"] = (
        "Section: Spans | steel arches | Velmora wind\n\n## Section 1: Spans\nThey flex."
    )
    author.script = [best_fact, OPENING]
    assert headings(report("--depth", "deep").result) == ["Spans"]
    assert web.queries[-2:] == ["Velmora steel arches", "Velmora wind"]


@pytest.mark.parametrize(("wish", "is_kept"), [(" in 400 words", True), ("", False)])
def test_an_outline_sets_no_length_that_was_not_asked_for(report, author, wish, is_kept):
    author.asides["outline"], author.script = "Section: Steel arches\nWords: 400", [best_fact, OPENING]
    report("--depth", "deep", question=f"Explain the Velmora Bridge{wish}")
    assert ("Write about 200 words" in author.shown[0]) == is_kept


def test_a_heading_within_a_section_names_that_section(report, author):
    author.asides["outline"] = "Section: Steel arches"
    author.script = [f"{OPENING}\n\nIn wind:\n- The steel arches were designed to flex in wind.", OPENING]
    assert headings(report("--depth", "deep").result) == ["Steel arches", "Steel arches › In wind"]


def test_drafts_that_fail_have_each_source_quoted_once_under_a_heading_of_its_own(report, author):
    author.asides["outline"] = "Section: History | steel arches | major repairs"
    wrong = (
        "Olga Berg designed the steel arches. The steel arches were designed to flex in 1850. "
        "Crews finished major repairs in 1985."
    )
    author.script = [wrong, wrong]
    outcome = report("--depth", "deep")
    assert headings(outcome.result) == ["History", "History › Velmora Bridge repairs"]
    assert outcome.published == [PAGES["design"], PAGES["repairs"]]


def test_the_opening_is_told_how_each_section_begins(report, author):
    author.script = [*[best_fact] * 3, OPENING]
    sections = report("--depth", "deep").published[1:]
    assert len(sections) == 3 and "\n".join(sections) in author.shown[-1].partition("The whole message")[2]


def test_no_search_is_worded_by_a_model_that_has_seen_a_file(report, author, web, tmp_path):
    (own := tmp_path / "own.txt").write_text("The Velmora Bridge and its steel arches go to Zorvath.")
    author.asides["critique"] = "Answered: no\nMark: 5\nOpen: Who is Zorvath?"
    author.script = [best_fact]
    report("--depth", "deep", "--file", own, "--web")
    assert "Zorvath" not in author.told("outline")[0] and "Zorvath" in str(author.shown)
    assert "Steel arches" in web.queries and "Zorvath" not in str(web.queries)


def test_what_is_open_becomes_a_section_before_the_opening_is_written(report, author, web):
    web.add("/tolls", "Tolls", TOLL_PAGE)
    web.hits = lambda query: ["/tolls"] if "tolls" in query else ["/design", "/traffic", "/repairs"]
    author.asides["critique"] = [f"Answered: no\nMark: 5\nOpen: {TOLLS}", "Answered: yes\nMark: 9"]
    author.script = [*[best_fact] * 4, OPENING]
    result = report("--depth", "deep").result
    assert (headings(result), result["gaps"]) == ([*PARTS, TOLLS], [])
    assert author.roles[-4:] == ["critique", "write", "critique", "write"] and "tolls" in author.shown[-1]


def test_a_gap_that_cannot_be_filled_leaves_the_next_round_to_what_else_is_wanted(report, author, web):
    web.add("/tolls", "Tolls", TOLL_PAGE)
    web.add("/paint", "Paint", "Nobody recorded the colour of the first paint.")
    web.hits = lambda query: [f"/{name}" for name in ("tolls", "paint") if name in query] or ["/design"]
    author.asides["outline"] = "Section: Steel arches"
    author.asides["critique"] = f"Answered: no\nMark: 5\nOpen: Which paint was used?\nNext: {TOLLS}"
    author.script = [best_fact, "Not found", best_fact, OPENING]
    result = report("--depth", "deep", "--rounds", "2").result
    assert (headings(result), result["gaps"]) == (["Steel arches", TOLLS], ["Which paint was used?"])
    assert author.roles.count("critique") == 1


def test_a_report_is_cut_for_the_critic_only_as_far_as_it_must_be_and_in_its_longest_section():
    long, short = ([f"Pier {n} stands on granite." for n in range(count)] for count in (200, 3))
    pieces = [
        Piece(heading, heading=heading, findings=tuple(Finding(text, "supported", 1) for text in texts))
        for heading, texts in (("Long", long), ("Short", short))
    ]
    whole, cut = (_cut_to(tokens, Draft(pieces=pieces)) for tokens in (4000, 400))
    assert whole.split("\n") == ["## Long", *long, "", "## Short", *short]
    assert cut.endswith("\n".join(["granite.", "", "## Short", *short])) and 20 < cut.count("Pier") < 80


def test_with_no_rounds_what_is_open_is_a_gap(report, author):
    author.asides["critique"] = f"Answered: no\nMark: 5\nOpen: {TOLLS}"
    author.script = [*[best_fact] * 3, OPENING]
    assert report("--depth", "deep", "--rounds", "0").result["gaps"] == [TOLLS]


def test_a_comparison_has_its_table_below_the_opening(report, author):
    author.asides["outline"] += "\nCompared: arches\nCompared: railway"
    table = (
        "| | arches | railway |\n|-|-|-|\n| steel | designed by Ingrid Halvorsen [{Halvorsen}] | Not found |"
    )
    author.script = [*[best_fact] * 3, writes(f"{OPENING}\n\n## Comparison\n{table}")]
    result = report("--depth", "deep").result
    assert "arches, railway" in author.shown[-1] and headings(result)[0] == "Comparison"
    assert result["table"]["criteria"] == ["arches"] and result["answer"] == OPENING


def test_it_says_how_long_it_will_take_and_a_stopped_one_keeps_its_sections(report, research, author):
    author.asides["plan"] = lambda _: says("Kind: question", speed=8)
    author.script = [best_fact, best_fact, fails(500, "out of memory")]
    stopped = report("--depth", "deep")
    assert "About 27 minutes left" in stopped.err and headings(stopped.result) == PARTS[:2]
    author.script, before = [best_fact, OPENING], len(author.calls)
    resumed = research("resume", "--json", stopped.result["folder"]).result
    assert (headings(resumed), resumed["status"], len(author.calls) - before) == (PARTS, "answered", 2)


def test_a_section_and_the_opening_have_the_calculation(report, author, tmp_path):
    (orders := tmp_path / "orders.csv").write_text("Customer,Amount\n" + "Acme,200\nBirch,7\n" * 300)
    author.asides |= {
        "outline": "Section: Acme",
        "calculate": "Operation: sum\nWhere: Customer = Acme\nColumns: Amount",
    }
    author.script = ["It is what was calculated [0]."]
    assert "60,000" in report("--depth", "deep", "--file", orders, question="total for Acme").result["answer"]


def test_a_sentence_s_number_backs_no_figure_in_a_heading(report, author):
    author.asides["outline"] = "Section: Why 5 workers died\nSection: Repairs of 1984"
    author.script = [best_fact, OPENING]
    assert headings(report("--depth", "deep").result) == ["Repairs of 1984"]
