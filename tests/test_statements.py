"""How a model's Markdown is read."""

import pytest
from hypothesis import given, strategies

from research_engine.flow.statements import statements_in


def read(text, **options):
    return [(s.text, s.cites) for s in statements_in(text, **options)]


@pytest.mark.parametrize(
    "written",
    [
        "Oak resists dents [2, 3].",
        "Oak resists dents. [2][3]",
        "Oak resists dents [2], [3].",
        "**Oak** resists dents [2-3].",
        "Oak resists [dents](http://never.example) [Sources 2 and 3].",
        "> Oak [2] resists dents[3].",
    ],
)
def test_numbers_are_read_however_they_are_written(written):
    assert read(written) == [("Oak resists dents.", (2, 3))]


@pytest.mark.parametrize(
    "mark", ["[inferred from 2, 3]", "(Inferred from [2] and [3])", "Inferred from [2, 3]"]
)
def test_advice_is_known_by_its_mark(mark):
    fact, advice = statements_in(f"Oak is hard [1]. Choose oak {mark}.")
    assert (fact.inferred, advice.inferred, advice.text, advice.cites) == (False, True, "Choose oak.", (2, 3))


def test_a_mark_that_stands_as_a_sentence_belongs_to_the_one_before():
    advice, fact = statements_in("Choose oak. Inferred from 2, 3. Its age is inferred from 40 rings [1].")
    assert (advice.text, advice.inferred, advice.cites) == ("Choose oak.", True, (2, 3))
    assert (fact.text, fact.inferred) == ("Its age is inferred from 40 rings.", False)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("[2] states that oak is hard.", "A source states that oak is hard."),
        ("Source [2] also recommends oak.", "A source also recommends oak."),
        ("According to [2], oak is hard.", "According to a source, oak is hard."),
        ("Oak is hard, as noted in [2].", "Oak is hard, as noted in a source."),
        ("The guide [2] states that oak is hard.", "The guide states that oak is hard."),
    ],
)
def test_a_number_that_stands_for_its_source_leaves_a_whole_sentence(written, said):
    assert read(f"Pine is soft [1]. {written}") == [("Pine is soft.", (1,)), (said, (2,))]


def test_an_index_in_code_and_a_year_in_brackets_are_no_citations():
    assert read("Use `rows[1]` as Vey (1911) did [4].") == [("Use `rows[1]` as Vey (1911) did.", (4,))]


def test_a_subscript_and_a_power_stay():
    assert read("Take sys.argv[1] modulo 2**10 [4].") == [("Take sys.argv[1] modulo 2**10.", (4,))]


def test_a_sentence_without_numbers_takes_those_of_the_next():
    assert read("Oak is hard. Pine is soft [3]. Ash is rare.") == [
        ("Oak is hard.", (3,)),
        ("Pine is soft.", (3,)),
        ("Ash is rare.", ()),
    ]


@pytest.mark.parametrize("cut", ["It costs 3.", "It costs about", "Run:\n```\nrm -r"])
def test_what_was_cut_short_is_left_out(cut):
    assert not any(
        s.is_code or "costs" in s.text for s in statements_in(f"Oak is hard [1].\n{cut}", finished=False)
    )


@pytest.mark.parametrize(
    ("written", "missing"),
    [
        ("Not found: Who runs it?", "Who runs it?"),
        ("**Not found:** Who runs it? It shut in 1990.", "Who runs it?"),
        ("Not found.", ""),
        ("Not Found (404) is sent for a missing page [1].", None),
        ("The sources do not mention a cost.", "The sources do not mention a cost."),
        ("The source code does not contain a licence [1].", None),
    ],
)
def test_not_found_is_told_from_a_claim(written, missing):
    assert [s.not_found for s in statements_in(written)] == [missing]


def test_steps_go_on_past_code_that_is_not_indented():
    said = statements_in("1. Stop it [1].\n```\nhalt\n```\nIt takes a while [2].\n\n2. Start it [3].")
    assert len({s.block for s in said}) == 1
    assert [s.runs_on for s in said] == [False, True, True, False]


def test_a_short_label_heads_its_list():
    said = statements_in(
        "Oak wins [1].\n\n1. **Oak**:\n   - It is hard [1].\n2. **Pine**:\n   - It is soft [2]."
    )
    assert [(s.block.heading, s.block.layout) for s in said] == [
        (None, "prose"),
        ("Oak", "bullets"),
        ("Pine", "bullets"),
    ]


def test_a_cell_is_a_statement_about_its_row_and_column():
    table = "| Wood | Wear | Cost | Source |\n|---|---|---|---|\n| Oak | hard [1] | dear | [2] |"
    table += "\n| Ash | - | Not found | |"
    assert read(table) == [("Oak, Wear: hard", (1,)), ("Oak, Cost: dear", (1, 2))]


PIECES = [
    "Oak",
    " is. ",
    "[1]",
    "[inferred",
    "]",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "  ",
    "|",
    "|---|",
    "```",
    "`",
    "**",
    ":",
    "# ",
]


@given(strategies.lists(strategies.sampled_from(PIECES), max_size=40).map("".join), strategies.booleans())
def test_any_reply_can_be_read(text, finished):
    assert all(statement.text.strip() for statement in statements_in(text, finished=finished))


def test_a_long_list_of_numbers_is_still_a_citation():
    (statement,) = statements_in(f"Oak is hard {list(range(1, 90))}.")
    assert (statement.text, len(statement.cites)) == ("Oak is hard.", 89)


def test_a_citation_after_the_closing_fence_is_the_code_s():
    code, after = statements_in("```\nheatctl fill\n``` [9]\n\n## Then\nRestart it [5].")
    assert (code.text, code.cites, after.block.heading) == ("heatctl fill", (9,), "Then")


def test_what_is_not_specified_is_a_gap_unless_a_source_says_so():
    fact, gap = statements_in("The order is not specified [1]. The price is not mentioned.")
    assert (fact.not_found, gap.not_found) == (None, "The price is not mentioned.")
