"""Tables as data: how they are read, what is computed from them, and what the report shows."""

import contextlib
import json
import statistics
from pathlib import Path
from typing import get_args

import docx
import openpyxl
import pytest
from author import last_message, numbered
from hypothesis import given, settings, strategies
from samples import placed_pdf, saved
from servers import says

from research_engine.core.records import Condition, Document, Operation, Plan
from research_engine.readers import read_bytes
from research_engine.retrieval.passages import passages, wording
from research_engine.tables import query
from research_engine.tables.grid import grids_of
from research_engine.tables.planning import described, plan_from
from research_engine.tables.query import PlanError
from research_engine.tables.statement import calculate
from research_engine.tables.values import figure_in

ACCOUNTS = """The ferry company's accounts were as follows (in thousands):

|  | Years ended December 31, |  |
| --- | --- | --- |
|  | 2019 | 2018 |
| Fares | $1,250 | $1,000 |
| Freight | 300 | (50) |
| Total income | $1,550 | $950 |
"""
ORDERS = [
    ("Date", "Customer", "Town", "Amount"),
    ("2021-05-03", "Alder Ltd", "Osk", "1200.50"),
    ("2021-05-20", "Birch Mills", "West Osk", "80.00"),
    ("2021-06-01", "ALDER LTD", "Norby", "19.50"),
    ("2021-06-14", "Total Marine", "Osk", "700.00"),
    ("Total", "", "", "2000.00"),
]
ALDER = Plan("sum", columns=("Amount",), conditions=(Condition("Customer", "=", "Alder"),))


def table(text):
    (grid,) = grids_of(Document("a.md", "a", text))
    return grid


def markdown(rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]) + "\n"


def saved_as(suffix, rows):
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        return saved(book)
    if suffix == "docx":
        grid = (document := docx.Document()).add_table(len(rows), len(rows[0]))
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                grid.cell(r, c).text = cell
        return saved(document)
    if suffix == "pdf":  # the header is on the first page alone
        pages = rows[:3], rows[3:]
        cells = (
            [(50 + 130 * c, 100 + 14 * r, x) for r, row in enumerate(p) for c, x in enumerate(row) if x]
            for p in pages
        )
        return placed_pdf(*cells)
    tags = ["th", *["td"] * len(rows)]
    html = "".join(
        f"<tr>{''.join(f'<{t}>{x}</{t}>' for x in row)}</tr>" for t, row in zip(tags, rows, strict=False)
    )
    texts = {"html": f"<html><body><table>{html}</table></body></html>", "md": markdown(rows)}
    return texts.get(suffix, "\n".join(map(",".join, rows))).encode()


def cites_the_calculation(exchange):
    says("It is 1 [0]." if 0 in numbered(last_message(exchange)) else "Not found.")(exchange)


@pytest.fixture
def figure(ask, model, tmp_path):
    def answer(question, text, plan):
        """The writer cites the calculation if there is one."""
        (tmp_path / "table.md").write_text(text)
        model.asides["calculate"] = "Operation: " + plan.replace(" / ", "\n")
        model.script = [cites_the_calculation]
        return ask("--file", "table.md", question=question).result

    return answer


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "docx", "html", "md", "pdf"])
def test_every_format_gives_the_same_sum_and_leaves_out_the_totals_row(suffix):
    (grid,) = grids_of(read_bytes(saved_as(suffix, ORDERS), f"orders.{suffix}"))
    assert grid.kinds == ("date", "text", "text", "number")
    assert calculate(grid, ALDER, "en").calculation.working == "1,200.5 + 19.5 = 1,220.00"
    assert "4 rows is 2,000.00" in calculate(grid, Plan("sum", columns=("Amount",)), "en").text


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("$1,327.9", 1327.9),
        ("(411.4)", -411.4),
        ("$(17,334)", -17334),
        ("(8.8)%", -8.8),
        ("98 452", 98452),
        ("1.234,56 €", 1234.56),
        ("340 kg", 340),
        ("CHF 1'200", 1200),
        ("−3", -3),
        ("12²", 12),
        ("1.2.3", None),
        ("A1", None),
    ],
)
def test_figures_are_read_as_people_write_them(cell, value):
    assert getattr(figure_in(cell), "value", None) == value


def test_one_decimal_comma_shows_how_the_rest_are_meant():
    grid = table(markdown([("Ort", "Betrag"), ("Osk", "1.200"), ("Norby", "3,5")]))
    assert "1,203.5" in calculate(grid, Plan("sum", columns=("Betrag",)), "en").text


@given(strategies.lists(strategies.integers(-(10**9), 10**9), min_size=2, max_size=60))
def test_sums_and_averages_are_exact_to_the_cent(cents):
    grid = table(markdown([("Item", "Cost"), *(("rope", f"{cent / 100:,.2f}") for cent in cents)]))
    outcomes = [
        calculate(grid, Plan(way, columns=("Cost",)), "en").calculation.working for way in ("sum", "average")
    ]
    total, mean = (figure_in(working.rpartition("= ")[2]).value for working in outcomes)
    assert round(total * 100) == sum(cents)
    assert mean == pytest.approx(statistics.fmean(cents) / 100, abs=0.0051)


@pytest.mark.parametrize(
    ("conditions", "count"),
    [
        ([("Town", "=", "osk")], 2),
        ([("Town", "=", "Osk"), ("Town", "=", "Norby")], 3),
        ([("Town", "!=", "Osk")], 2),
        ([("Amount", ">", "80")], 2),
        ([("Date", "=", "2021-05")], 2),
        ([("Date", ">=", "2021-05-20"), ("Amount", "<", "100")], 2),
    ],
)
def test_rows_are_filtered(conditions, count):
    plan = Plan("count", conditions=tuple(Condition(*condition) for condition in conditions))
    assert calculate(table(markdown(ORDERS)), plan, "en").calculation.matched == count


def test_a_header_of_two_rows_gives_the_year_s_own_column(figure):
    result = figure("What were the fares in 2018?", ACCOUNTS, "lookup / Rows: fares / Columns: 2018")
    assert result["answer"] == "Fares: $1,000 (Years ended December 31, 2018), in thousands."
    rows = map(wording, passages(Document("", "", ACCOUNTS)))
    assert "Freight; Years ended December 31, 2019: 300; Years ended December 31, 2018: (50)" in rows


@pytest.mark.parametrize(
    ("plan", "working"),
    [
        ("change / Rows: Freight / Columns: 2018; 2019", "300 − (−50) = 350"),
        ("percent change / Rows: Fares / Columns: 2019; 2018", "(1,250 − 1,000) ÷ 1,000 = 25%"),
        ("average / Rows: Fares / Columns: 2019; 2018", "(1,250 + 1,000) ÷ 2 = $1,125"),
        ("share / Rows: Freight; Total income / Columns: 2019", "300 ÷ 1,550 = 19.35%"),
        ("ratio / Rows: Fares / Rows: Freight / Columns: 2019", "1,250 ÷ 300 = 4.17"),
    ],
)
def test_a_figure_is_computed_and_code_s_own_sentence_reports_it(figure, plan, working):
    result = figure("How did the company do?", ACCOUNTS, plan)
    assert (result["status"], result["claims"][0]["verdict"]) == ("answered", "inferred")
    assert f"Working: {working}\n" in result["report"] and "It is 1" not in result["report"]


@pytest.mark.parametrize("names", ["Rows: Fares / Columns: 2016", "Rows: Pensions / Columns: 2019"])
def test_a_year_or_a_row_that_the_table_lacks_is_not_answered_with_another(figure, names):
    assert figure("How did the company do?", ACCOUNTS, f"lookup / {names}")["status"] == "not_found"


def test_the_largest_row_is_never_the_totals_row(figure):
    rows = [("State", "Vans", "Total"), ("Osk", "5", "71"), ("Norby", "9", "295"), ("Totals", "14", "366")]
    result = figure("Which state has the highest total?", markdown(rows), "highest / Columns: Total")
    assert "Norby (295)" in result["answer"] and "366" not in result["report"]


def test_groups_are_ranked(figure):
    result = figure(
        "Which customer spent most?", markdown(ORDERS), "highest / Columns: Amount / Per: Customer"
    )
    assert result["answer"].startswith("ALDER LTD (1,220) is highest")


def test_a_sum_shows_its_rows_and_verify_computes_it_again(figure, research):
    result = figure(
        "How much did Alder spend?", markdown(ORDERS), "sum / Columns: Amount / Where: Customer = Alder"
    )
    assert "| 2021-06-01 | ALDER LTD | Norby | 19.50 |" in result["report"]
    assert (len(result["claims"][0]["citations"]), research("verify", result["folder"]).status) == (2, 0)
    result["claims"][0]["text"] = result["claims"][0]["text"].replace("1,220", "1,221")
    Path(result["folder"], "result.json").write_text(json.dumps(result))
    outcome = research("verify", result["folder"])
    assert outcome.status != 0 and "not what its table gives" in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("plan", "outcome"),
    [
        ("sum / Columns: amount / Where: Town = 'west osk'", "West Osk: 80.00"),
        ("sum / Columns: Amount / Where: Town != Norby", "is 1,980.50"),
        ("sum / Columns: Amount / Where: Date >= 2021-05-20", "is 799.50"),
        ("count / Where: Amount > 100", "2 rows where Amount > 100"),
        ("count / Columns: Town", "3 different values of Town"),
        ("highest / Columns: Amount / Per: month", "2021-05 (1,280.5)"),
        ("change / Columns: Amount / Where: Town = Osk; Town = Norby", "1,881.00"),
        ("sum / Columns: Amount / Where: Date >= 2021-05-10 and Date < 2021-06-10", "is 99.50"),
        ("sum / Columns: Amount / Where: Date >= 06/01/2021", "Not found"),
        ("sum / Columns: Amount / Where: Date != May", "Not found"),
        ("sum / Columns: Amount / Where: Date > 2021-05-10 to 2021-06-10", "Not found"),
        ("count / Where: Amount > 1k", "Not found"),
        ("sum / Columns: Amount / Where: Berth = 17", "Not found"),
        ("sum / Columns: Amount / Where: Town != Oks, which was fined", "Not found"),
        ("sum / Columns: Amount / Where: in the north", "Not found"),
        ("sum / Columns: Amount / Where: Customer = Quarrel", "Not found"),
    ],
)
def test_a_condition_is_applied_or_there_is_no_figure(figure, plan, outcome):
    assert outcome in figure("What was spent?", markdown(ORDERS), plan)["answer"]


NAMES = strategies.lists(
    strategies.sampled_from([*ORDERS[0], "Fares", "Freight", "2018", "2019", "month"]), max_size=3
)


@settings(max_examples=600)
@given(
    strategies.sampled_from([ACCOUNTS, markdown(ORDERS)]),
    strategies.sampled_from(get_args(Operation)),
    strategies.fixed_dictionaries({}, optional={"rows": NAMES, "columns": NAMES, "per": NAMES}),
    strategies.lists(strategies.sampled_from(["Town = Osk", "Town > 3", "Date < x", "2019 > 5"]), max_size=2),
)
def test_any_plan_gives_a_cited_figure_or_none(text, operation, names, where):
    with contextlib.suppress(PlanError):
        plan = plan_from(names | {"operation": [operation], "where": where}, grid := table(text))
        assert calculate(grid, plan, "en").evidence


def test_of_a_large_table_the_model_sees_the_values_that_the_question_names():
    rows = [
        ("Town", "Boat", "Fee"),
        *((f"Osk {n % 9}", "Tern", "2") for n in range(500)),
        ("Norby", "Auk", "9"),
    ]
    shown = described(table(markdown(rows)), "What did norby pay?")
    assert "Norby" in shown and len(shown) < 200


def test_a_second_calculation_in_the_reply_does_not_change_the_first(figure):
    rows = [("Town", "Boat", "Fee"), ("Osk", "Tern", "2"), ("Osk", "Auk", "9"), ("Norby", "Auk", "4")]
    plans = "sum / Columns: Fee / Where: none / Per: none /  / Operation: sum / Where: Town = Osk / Per: Boat"
    assert figure("All fees?", markdown(rows), plans)["answer"] == "The sum of Fee over 3 rows is 15."


def test_a_value_may_hold_an_and_and_a_bound_its_column_s_unit(figure):
    rows = [("Firm", "Town", "Load"), ("Salt and Tar", "Osk", "9 kg"), ("Salt and Tar", "Osk", "2 kg")]
    plan = "count / Where: Firm = Salt and Tar and Load > 5 kg"
    assert "1 row where Firm matches Salt and Tar," in figure("How many?", markdown(rows), plan)["answer"]


def test_the_model_is_told_what_the_named_rows_are():
    rows = [("Port", "Boats", "Tons"), ("Osk", "4", "20"), ("Norby", "7", "90")]
    assert described(table(markdown(rows)), "Which port?").endswith("Rows (Port): Osk; Norby")
    assert "\nRows: Fares; " in described(table(ACCOUNTS), "Fares?")


def test_the_model_sees_the_years_of_a_column_of_dates():
    rows = [("Paid", "Boat", "Fee"), ("04/03/2021", "Tern", "2"), ("28/11/2020", "Auk", "9")]
    assert "Column Paid (date): days in 2020–2021" in described(table(markdown(rows)), "Fees?")


@pytest.mark.parametrize(("count", "listed"), [(30, 30), (450, 200)])
def test_a_list_is_complete_or_says_that_it_is_cut(figure, count, listed):
    rows = [("Name", "Title"), *((f"Person {n}", "Deckhand") for n in range(count)), ("Pia Lund", "Pilot")]
    result = figure("List every deckhand", markdown(rows), "list / Columns: Name / Where: Title = Deckhand")
    answer = result["report"].partition("## Evidence")[0]
    assert answer.count("| Deckhand |\n") == listed and len(result["answer"].split()) <= 60
    assert f"{count} rows" in result["answer"] and " more" in result["answer"]
    assert (f"These are {listed} of the {count} rows" in result["report"]) == (listed < count)


def test_past_a_few_dozen_rows_a_sum_cites_its_filter_and_a_sample(figure):
    rows = [("Town", "Boat", "Fee"), *(("Osk", "Tern", "2") for _ in range(500)), ("Norby", "Auk", "9")]
    result = figure("What fees did Osk pay?", markdown(rows), "sum / Columns: Fee / Where: Town = Osk")
    assert "500 rows where Town matches Osk is 1,000" in result["answer"]
    assert len(result["claims"][0]["citations"]) == 12 and "12 of the 500 rows" in result["report"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            [("03/04/2021", "Osk", "5"), ("04/03/2021", "Osk", "7")],
            "day or the month",
        ),
        ([("2021-03-04", "Osk", "$5"), ("2021-03-05", "Osk", "€7")], "different units"),
    ],
)
def test_what_is_ambiguous_is_named_and_not_guessed(figure, rows, cause):
    plan = "sum / Columns: Fee / Where: Date = 2021-03"
    result = figure("What are the fees for March 2021?", markdown([("Date", "Town", "Fee"), *rows]), plan)
    assert result["status"] == "not_found" and cause in result["report"]


@pytest.mark.parametrize("value", ["x'); DROP TABLE cells; --", "__import__('os')"])
def test_what_a_model_writes_is_only_ever_a_value(value):
    for condition in (Condition("Town", "=", value), Condition("Amount", value, "1")):
        with pytest.raises(PlanError):
            calculate(table(markdown(ORDERS)), Plan("count", conditions=(condition,)), "en")


def test_a_query_is_stopped_when_its_time_is_up(monkeypatch):
    monkeypatch.setattr(query, "SECONDS", -1)
    with pytest.raises(PlanError, match="stopped"):
        query.ranked([(str(n), n) for n in range(2000)], "sum")


@pytest.mark.parametrize(
    ("top", "cell", "ending"),
    [
        ("| Town | Port | Amount |\n|---|---|---|", "n/a", "is 30. Rows left out for having no figure: 1."),
        ("| Town | Port | Amount |\n|---|---|---|", "１２", "is 42."),
        ("| Place | Place | Cost |\n|---|---|---|\n| Town | Port | Amount |", "12", "is 42."),
    ],
)
def test_a_sum_takes_every_figure_or_counts_the_rows_without_one(top, cell, ending):
    text = f"{top}\n| Osk | A | 10 |\n| Osk | B | 20 |\n| Norby | C | {cell} |"
    (grid,) = grids_of(Document("", "", text))
    assert calculate(grid, Plan("sum", columns=grid.columns[-1:]), "en").text.endswith(ending)
