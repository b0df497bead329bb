"""Input so long that work which grew by its square would not end."""

import re

import pytest

from benchmarks.patterns import Pumps, uses
from research_engine.auditing.citations import cited_sentences
from research_engine.checking.checker import CLAIM_CHARS, Checker
from research_engine.core.records import Document, Passage, Place, Plan
from research_engine.flow import versions
from research_engine.flow.statements import statements_in
from research_engine.retrieval.outline import interleaved
from research_engine.retrieval.parts import Part, passages_in
from research_engine.retrieval.passages import passages, wording
from research_engine.retrieval.rows import column_names
from research_engine.retrieval.words import names, terms
from research_engine.tables.grid import MOST_COLUMNS, grids_of
from research_engine.tables.statement import calculate
from research_engine.tables.values import figure_in

LONG = 1_000_000
FACT = "The ferry leaves at noon."


def run_of(unit, chars=LONG):
    return unit * (chars // len(unit))


def document(text, title="a", **fields):
    return Document("a.md", title, text, **fields)


def test_the_benchmark_of_patterns_knows_how_each_is_called_and_what_makes_it_loop():
    called = {use.pattern.pattern: use.method for use in uses(["retrieval.substance"])}
    assert sorted(called.values()) == ["findall", "search"]
    assert {("", "<a"), ("<", "<"), ("<>", " ")} <= set(Pumps(re.compile(r"<[^>]*>\s+x")).found)


@pytest.mark.parametrize("unit", ["\n", " ", "【1", "(", "](", "<", "&", "a-", "[1-999]"])
@pytest.mark.parametrize("opening", ["```\n", "[2] x"])
def test_a_report_with_a_long_run_keeps_its_citation(opening, unit):
    chars = 20_000 if opening == "[2] x" and unit in ("](", "[1-999]") else 300_000
    markdown = f"{FACT} [1]\n\n[1] http://a.example/\n\n{opening}{run_of(unit, chars)}x"
    first = cited_sentences(markdown)[0]
    assert (first.text, first.targets) == (FACT, ("http://a.example/",))


def test_one_paragraph_may_have_thousands_of_links():
    found = cited_sentences("".join(f"The [ferry]({n}.pdf) leaves at noon. " for n in range(10_000)))
    assert [(s.text, s.targets) for s in found] == [(FACT, (f"{n}.pdf",)) for n in range(10_000)]


@pytest.mark.parametrize("unit", [" ", "[", "`", "[a](", "[1,", "(inferred ", "**", "1"])
def test_a_reply_with_a_long_run_keeps_its_sentence(unit):
    assert statements_in(f"{FACT}\nx{run_of(unit, 100_000)}x")[0].text == FACT


def test_long_runs_in_a_sentence_are_read_through():
    assert terms(run_of("ay", 4 * LONG)) == {run_of("ay", 4 * LONG)}
    assert names(run_of("-") + run_of("Osk, ", 100_000)) == ["Osk"]


def test_a_claim_too_long_for_the_model_to_read_is_refused():
    finding = Checker(None).check_text(run_of(f"{FACT} "), FACT)
    assert finding.verdict == "unsupported" and f"{CLAIM_CHARS:,} characters" in finding.reason


def test_one_long_list_is_interleaved_with_many_short_ones():
    lists = [range(200_000), *[[-1]] * 200_000]
    assert list(interleaved(lists)) == [0, *[-1] * 200_000, *range(1, 200_000)]


def test_a_numbered_part_is_looked_for_in_a_long_line_and_a_long_sheet():
    line, sheet = (
        document(run_of("a", 50 * LONG)),
        document(run_of("\n", 50 * LONG), places=(Place(0, "s", 1),)),
    )
    for source, part in ((line, Part("section", "2")), (sheet, Part("slide", "2"))):
        pieces = [Passage(source, at, at + 600) for at in range(0, len(source.text), 1000)]
        assert passages_in(part, pieces, []) == []


def test_a_header_of_any_width_is_read():
    assert column_names(f"{run_of('-')}x") == (f"{run_of('-')}x",)
    assert column_names(f"| a |{' |' * 100_000}{' b |' * 99_999}\n| c |")[-1] == "b"


def test_a_second_header_row_is_not_repeated_whole_with_each_row():
    text = f"| | |\n|---|---|\n| | {run_of('a')} |\n" + "| b | 1 |\n" * 5000
    assert max(len(wording(row)) for row in passages(document(text))) < 5000


def test_short_rows_are_not_filled_up_to_a_very_wide_one():
    assert grids_of(document(f"{run_of('|a', 100_000)}|\n" + "|a|1|\n" * 20_000)) == []
    (grid,) = grids_of(document(f"|a{run_of('|1', 100_000)}|\n" * 2))
    assert len(grid.columns) == MOST_COLUMNS


def test_digits_past_any_number_are_no_figure():
    assert figure_in(run_of("9")) is None


def test_a_sum_for_each_of_thousands_of_groups_names_the_largest():
    (grid,) = grids_of(
        document("| Firm | Sum |\n|---|---|\n" + "".join(f"| F{n} | {n} |\n" for n in range(9999)))
    )
    finding = calculate(grid, Plan("sum", columns=("Sum",), per="Firm"), "en")
    assert "F9998 (9,998); F9997" in finding.text and finding.calculation.working.endswith("F9951 (9,951); …")


def test_the_sentences_of_long_versions_are_paired_stretch_by_stretch(monkeypatch):
    monkeypatch.setattr(versions, "STRETCH", 10)
    ones, others = (
        list(passages(document("".join(f"Berth {n} costs {price}.\n\n" for n in range(first, 95)))))
        for first, price in ((0, "little"), (5, "much"))
    )
    assert versions._paired(ones, others) == list(zip(ones, [None] * 5 + others, strict=True))
