"""A table as a model is shown it, and the calculation that the model names, in the table's own words."""

import difflib
import heapq
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from research_engine.core.records import Condition, Operation, Plan
from research_engine.inference.reply_text import fields_in
from research_engine.retrieval.words import terms
from research_engine.tables.grid import SAMPLE_ROWS, Grid
from research_engine.tables.query import PlanError, matching
from research_engine.tables.values import figure_in, readings

NAMED_ROWS = 30  # that are shown
SHOWN_COLUMNS = 40
SHOWN_VALUES = 4
SAME_NAME = 0.8  # difflib's ratio, from which the model meant a name
_OPERATIONS: dict[str, Operation] = {name: name for name in get_args(Operation) if name != "formula"}
_CONDITION = re.compile(r"(.+?) ?(!=|<=|>=|=|<|>)=? ?(.+)")
_AND = re.compile(r" and (?=(?:(?! and )[^=<>]){1,100}[=<>])", re.I)  # before a condition, not in a value
_ISO_START = re.compile(r"\d{4}(?:-\d\d){0,2}")
_PLAN_START = re.compile(r"^(?=[ *#>-]*+operation\W{0,4}:)", re.I | re.M)
_PERIODS = ("day", "month", "year")


def described(grid: Grid, question: str) -> str:
    """Of a large table, the names and values that share most words with the question."""
    asked = terms(question)
    caption = [f"Table: {grid.caption} {grid.unit}".strip()] * bool(grid.caption or grid.unit)
    columns = _nearest(grid.columns[bool(grid.names) :], asked, SHOWN_COLUMNS)
    if grid.names:
        rows = _nearest(list(grid.names), asked, NAMED_ROWS)
        label = f" ({_listed(grid.columns[:1])})" * (grid.columns[0] != "column 1")  # what each row is
        return "\n".join([*caption, f"Columns: {_listed(columns)}", f"Rows{label}: {_listed(rows)}"])
    starts = re.compile("|".join(re.escape(term[: max(3, len(term) - 1)]) for term in asked) or "$^", re.I)
    lines = []
    for column in map(grid.columns.index, columns):
        counts = Counter(row.cells[column] for row in grid.rows if row.cells[column] and not row.is_total)
        kind, values = grid.kinds[column], [value for value, _ in counts.most_common(SHOWN_VALUES)]
        if kind == "text":  # a plain search first, since stemming every cell of a large table is slow
            likely = [value for value in counts if starts.search(value)][:1000]
            values = _nearest(list(dict.fromkeys(values + likely)), asked, SHOWN_VALUES)
        elif kind == "date":  # a date that is shown would become a filter
            values = [f"days in {years}"] if (years := _years(list(counts))) else values
        lines.append(
            f"Column {grid.columns[column]} ({kind}): {_listed(values[: None if kind == 'text' else 1])}"
        )
    return "\n".join([*caption, *lines])


def _years(cells: Sequence[str]) -> str:
    """The first and the last, by a sample, since reading dates is slow."""
    dates = readings([*cells[:: 1 + len(cells) // SAMPLE_ROWS], *cells[-1:]])[0].values()
    years = sorted({date[:4] for date in dates})
    return "–".join(years[:1] + years[1:][-1:])


def first_plan(reply: str) -> Mapping[str, Sequence[str]]:
    """A model may go on to another calculation, whose lines are no part of the first."""
    return fields_in("".join(_PLAN_START.split(reply)[:2]))


def plan_from(fields: Mapping[str, Sequence[str]], grid: Grid) -> Plan:
    """A name or a condition that fits nothing spoils the plan: without it the figure would be another."""

    def said(name: str) -> list[str]:
        return [part.strip() for line in fields.get(name, ()) for part in line.split(";") if part.strip()]

    if (operation := _OPERATIONS.get("".join(said("operation")[:1]).lower().rstrip("."))) is None:
        raise PlanError
    rows = tuple(_meant(name, list(grid.names)) for name in said("rows"))
    columns = tuple(_meant(name, grid.columns) for name in said("columns"))
    per, period, top = "".join(said("per")[:1]), "", "".join(said("top")[:1])
    if per.lower() in _PERIODS and "date" in grid.kinds:
        per, period = grid.columns[grid.kinds.index("date")], per.lower()
    chosen = rows and operation != "count"  # by their names, so nothing is left for a condition to choose
    tests = (test for line in said("where") for test in _AND.split(line))
    conditions = () if chosen else tuple(_condition(test, grid) for test in tests)
    count = max(1, int(top)) if top.isdecimal() and len(top) < 5 else 1
    return Plan(operation, rows, columns, conditions, per and _meant(per, grid.columns), period, count)


def _condition(line: str, grid: Grid) -> Condition:
    if not (found := _CONDITION.fullmatch(line)):
        raise PlanError
    column, value = grid.columns.index(_meant(found[1], grid.columns)), found[3].strip("\"' ")
    if grid.kinds[column] == "text":  # the value is published, and "is not" would pass every row
        is_sound = bool(matching(value, Counter(row.cells[column] for row in grid.rows)))
    elif grid.kinds[column] == "date":  # compared as text, so any other spelling would pass the wrong rows
        is_sound = bool(_ISO_START.fullmatch(value))
    else:  # "50k" would be taken for 50
        known = filter(None, map(grid.figure, {row.cells[column] for row in grid.rows}))
        bound, units = figure_in(value), (figure.unit.lower() for figure in known)
        is_sound = bound is not None and (bound.unit in ("", "%") or bound.unit.lower() in units)
    if not is_sound:
        raise PlanError
    return Condition(grid.columns[column], found[2], value)


def _meant(said: str, names: Sequence[str]) -> str:
    """The name that the model meant. It may be misspelt or cut short, but not have another number."""

    def closeness(name: str) -> float:
        spellings = {_listed([name]).lower(), name.rpartition(" › ")[2].lower()}
        ratio = max(difflib.SequenceMatcher(None, said.lower(), known).ratio() for known in spellings)
        numbers = {term for term in terms(said) if term[0].isdigit()}
        return (ratio + SAME_NAME * (frozenset() < terms(said) <= terms(name))) * (numbers <= terms(name))

    if not names or closeness(best := max(names, key=closeness)) < SAME_NAME:
        raise PlanError
    return best


def _nearest(names: Sequence[str], asked: frozenset[str], most: int) -> list[str]:
    kept = set(heapq.nlargest(most, names, key=lambda name: len(terms(name) & asked)))
    return [name for name in names if name in kept]


def _listed(names: Sequence[str]) -> str:
    return "; ".join(name.replace(";", ",")[:100] for name in names)
