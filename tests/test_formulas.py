"""The model writes a formula over figures that it cites, and code computes it."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies

from research_engine.core.records import Document
from research_engine.retrieval.passages import passages, sentences
from research_engine.tables.arithmetic import Arithmetic, FormulaError
from research_engine.tables.formula import computed

ACCOUNTS = """Alder's accounts were as follows (in thousands):

|  | 2019 | 2018 |
| --- | --- | --- |
| Revenue | $1,250 | $1,000 |
| Net income | 300 | (50) |
| Earnings per share | 1.50 | 1.25 |

Its fleet cost $2.5 million. Its depot cost $400 thousand.

Its ferries cost $5 million and $3 million. Its docks cost $45 million and €30 million.
"""
SHOWN = [s for passage in passages(Document("a.md", "Alder", ACCOUNTS)) for s in sentences(passage)]
ASKED = "what were the net margin, the average, the change and the cost in 2019, over 14 months?"


def checked(sentence, cited=SHOWN):
    return computed(sentence, cited, SHOWN, ASKED, "en")


@pytest.mark.parametrize(
    ("sentence", "text"),
    [
        ("The net margin was {= 300 / 1,250 * 100}% in 2019.", "The net margin was 24% in 2019."),
        ("Net income rose by ${= 300 − (−50)} thousand.", "Net income rose by $350 thousand."),
        ("Average revenue was ${= ($1250 + $1000) ÷ 2} thousand.", "Average revenue was $1,125 thousand."),
        (
            "The change in revenue was ${= 1,000 - 1,250} thousand.",
            "The change in revenue was -$250 thousand.",
        ),
        ("The margin was {= 300 / 1,250 * 100}%, or about 24%.", "The margin was 24%, or about 24%."),
        ("Earnings per share rose by ${= 1.50 - 1.25}.", "Earnings per share rose by $0.25."),
        ("Revenue was {= 1,250 / 14} thousand a month.", "Revenue was 89.29 thousand a month."),
    ],
)
def test_code_puts_the_outcome_in_the_sentence(sentence, text):
    finding = checked(sentence)
    assert (finding.text, finding.verdict, finding.published) == (text, "inferred", True)


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("The net margin was {= 310 / 1,250 * 100}%.", "does not give “310”"),
        ("The net margin was {= 50 / 1,000 * 100}% in 2019.", "not those of 2019"),
        ("Revenue rose by ${= 1,250 - 1,000} million.", "in thousands"),
        ("Revenue rose by ${= 1,250 - 1,000}.", "in thousands"),
        ("The depot cost {= 400 / 2.5} of the fleet.", "thousands and millions"),
        ("The net margin of Zorvath was {= 300 / 1,250}.", "Zorvath"),
        ("Revenue grew {= 1,250 / 1,000} times, thanks to fraud by greedy ferry captains.", "only what is"),
        ("The net margin was {= 300 / 1,000 * 100}% in 2019.", "not those of 2019"),
        ("The net margin was {= 50 / 1,000 * 100}% in 2018.", "as -50"),
        ("Net income rose by ${= 300 - (50)} thousand.", "as -50"),
        ("The net margin was {= 300 / 1,250}%.", "multiplied by 100"),
        ("The change was ${= 1,250 * 15%} thousand.", "15 / 100"),
        ("Revenue was ${= 300} thousand.", "needs no formula"),
        ("Revenue fell by ${= 1,250 - 1,000} thousand.", "figure rose"),
        ("The ferries cost ${= 5 + 3} billion.", "in millions"),
        ("The docks cost ${= 45 + 30} million.", "two currencies"),
        ("The margin was {= 100 / 4}%.", "no figure of a source"),
        ("The margin was {= 300 / (1,250 - 1,250)}.", "divides by zero"),
        ("The margin was {= 300 ** 1,250}.", "only figures"),
        ("The margin was {= __import__('os').getpid()}.", "only figures"),
        ("The margin was {= 300 (1,250)}.", "only figures"),
    ],
)
def test_an_unsound_formula_is_refused_with_its_reason(sentence, reason):
    finding = checked(sentence)
    assert not finding.published and reason in finding.reason


def test_figures_of_two_scales_are_converted_in_the_formula():
    finding = checked("The depot cost {= 400 / (2.5 * 1000)} of the fleet.", cited=SHOWN[-4:-2])
    assert finding.text == "The depot cost 0.16 of the fleet."


def test_a_figure_that_was_shown_but_not_cited_is_cited_and_named():
    finding = checked("The net margin was {= 300 / 1,250 * 100}% in 2019.", cited=SHOWN[:1])
    assert [row[1:] for row in finding.calculation.shown] == [
        ("Revenue", "$1,250 (2019)"),
        ("Net income", "300 (2019)"),
    ]
    assert computed(finding.calculation.formula, finding.evidence, (), ASKED, "en") == finding


@settings(derandomize=True)
@given(strategies.text("0123456789.,+-*/() e_x", max_size=30))
def test_any_text_gives_a_number_or_a_reason(text):
    try:
        assert isinstance(Arithmetic.read(text).value(), Fraction)
    except FormulaError as error:
        assert str(error)


def test_a_figure_from_each_of_two_files_is_shown_with_its_working_and_verified(ask, research, model):
    Path("alder.md").write_text(ACCOUNTS)
    Path("birch.md").write_text("Birch had revenue of $500 thousand in 2019.")
    model.script = ["Alder's revenue was {= 1,250 / 500} times that of Birch in 2019 [2]."]
    result = ask(
        "--file", "alder.md", "--file", "birch.md", question="How many times Birch's revenue?"
    ).result
    assert result["answer"] == "Alder's revenue was 2.5 times that of Birch in 2019."
    assert "Working: 1,250 / 500 = 2.5" in result["report"] and len(result["claims"][0]["citations"]) == 2
    assert research("verify", result["folder"]).status == 0
    result["claims"][0]["text"] = result["claims"][0]["text"].replace("2.5", "3.5")
    Path(result["folder"], "result.json").write_text(json.dumps(result))
    assert research("verify", result["folder"]).status == 1
