"""Read the model's plan for a table of records into its own names, and hold it against the question."""

import dataclasses
import difflib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from research_engine.checking.prose import plain_line
from research_engine.checking.quantities import quantities
from research_engine.records import Condition, Operation, Plan
from research_engine.retrieval.words import terms
from research_engine.tables.grid import Grid
from research_engine.tables.query import PlanError, matching
from research_engine.tables.sketch import short_names

_OPERATIONS: tuple[Operation, ...] = get_args(Operation)
_CONDITION = re.compile(r"(.+?) (!=|<>|>=|<=|=|<|>|contains) (.+)")
_TESTS = {"<>": "!=", "contains": "="}
SAME_NAME = 0.6  # difflib's ratio, from which the model meant a name


def read_plan(reply: str, grid: Grid, question: str) -> Plan:
    """Raises `PlanError` if it names no operation, or something that the table lacks."""
    first, *rest = map(plain_line, reply.splitlines() or [""])
    said = first.lower().replace("percentage", "percent").replace("difference", "change")
    if not (operation := max((o for o in _OPERATIONS if o in said), key=len, default=None)):
        raise PlanError
    fields: dict[str, list[str]] = {"column": [], "where": [], "per": [], "top": []}
    for label, _, value in (line.partition(": ") for line in rest):
        parts = re.split("; | AND " if label == "Where" else "; ", value)
        fields.get(label.lower().rstrip("s"), []).extend(
            p for p in parts if p.lower() not in ("all", "none", "")
        )
    columns, stated = short_names(grid), {quantity.value for quantity in quantities(question)}
    top = next(
        (int(number) for number in fields["top"] if number.isdecimal() and int(number[:4]) in stated), 1
    )
    plan = Plan(
        operation,
        (),
        _named(fields["column"], columns),
        tuple(dict.fromkeys(_condition(text, grid) for text in fields["where"])),
        "".join(_named(fields["per"][:1], columns)),
        max(top, 1),
    )
    return _of_records(plan, grid, question)


def closest(said: str, names: Mapping[str, str]) -> str:
    """The name that the model meant, if any. Each comes with the spelling that it was shown in."""

    def closeness(name: str) -> float:
        spellings = {name.lower(), names[name].lower(), name.rpartition(" › ")[2].lower()}
        ratio = max(difflib.SequenceMatcher(None, said.lower(), known).ratio() for known in spellings)
        numbers = {term for term in terms(said) if term[0].isdigit()}
        holds = bool(terms(said)) and terms(said) <= terms(name)
        return (ratio + holds * SAME_NAME) * (numbers <= terms(name))

    best = max(names, key=closeness)
    return best if closeness(best) >= SAME_NAME and said.lower().strip(" .") != "none" else ""


def _named(said: Sequence[str], names: Mapping[str, str]) -> tuple[str, ...]:
    if not all(found := [closest(text, names) for text in said]):
        raise PlanError
    return tuple(dict.fromkeys(found))


def _condition(text: str, grid: Grid) -> Condition:
    """A value that its column lacks is looked for in the others."""
    if not (found := _CONDITION.fullmatch(text)):
        raise PlanError
    (name,), value = (
        _named([found[1]], short_names(grid)),
        found[3].strip("'\"%" if found[3][0] in "'\"" else ""),
    )
    test, column = _TESTS.get(found[2], found[2]), grid.columns.index(name)
    if grid.kinds[column] == "text" and test == "=":
        texts = [column, *(c for c, kind in enumerate(grid.kinds) if kind == "text")]
        holding = (c for c in texts if matching(value, Counter(row.cells[c] for row in grid.rows)))
        name = grid.columns[next(holding, column)]
    return Condition(name, test, value)


def _of_records(plan: Plan, grid: Grid, question: str) -> Plan:
    """A condition that the question does not give would leave out rows in silence, so its plan is refused."""
    asked = terms(question)
    stated = {quantity.value for quantity in quantities(question)}
    for condition in plan.conditions:
        numbers = {quantity.value for quantity in quantities(condition.value)}
        if grid.kinds[grid.columns.index(condition.column)] == "number" and not numbers <= stated | {0}:
            raise PlanError
    needs_figures = plan.operation not in ("lookup", "list", "count") and not plan.per
    if needs_figures and not plan.columns and len(grid.measures) == 1:
        plan = dataclasses.replace(plan, columns=(grid.columns[grid.measures[0]],))
    if plan.operation == "lookup" and not plan.columns:
        named = tuple(name for name in grid.columns if terms(name) & asked)
        plan = dataclasses.replace(plan, columns=named or grid.columns)
    return plan


def unused(plan: Plan, grid: Grid, question: str) -> list[Condition]:
    """Values of a table of records that the question spells out, and the plan pays no heed to."""
    used = terms(" ".join([*grid.columns, *(condition.value for condition in plan.conditions)]))
    asked, found = terms(question) - used, []
    for column, name in enumerate(grid.columns):
        if grid.kinds[column] == "text" and name != plan.per:
            values = {row.cells[column] for row in grid.rows if not row.is_total}
            named = [value for value in values if len(value) > 2 and (own := terms(value)) and own <= asked]
            found += [Condition(name, "=", value) for value in sorted(named, key=len)[-1:]]
    return found
