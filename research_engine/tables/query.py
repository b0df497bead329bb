"""Run a plan on a table. Code writes the SQL, and every value from a person or a model is a parameter."""

import contextlib
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from research_engine.core.records import Condition, Plan
from research_engine.readers.tables import MISSING
from research_engine.retrieval.words import stem, tokens
from research_engine.tables.grid import Grid, Row
from research_engine.tables.values import figure_in, readings

SECONDS = 10
_FUNCTIONS = {"sum": "sum", "average": "avg", "count": "count"}
_AMBIGUOUS = (
    "Nothing in the column “{}” shows whether the day or the month is first. Write dates as 2024-05-31."
)
_ORDER_TESTS = (">", ">=", "<", "<=")


class PlanError(Exception):
    """The table cannot give what a plan asks. With a message, the reader should be told why."""


@dataclass(frozen=True, slots=True)
class Cell:
    row: Row
    column: int | None  # None, where the row itself is counted
    value: float

    @property
    def text(self) -> str:
        return "" if self.column is None else self.row.cells[self.column]


def selected(grid: Grid, plan: Plan) -> list[Row]:
    """The rows that it names, or else all but the totals, as far as they meet its conditions."""
    rows = [grid.names[name] for name in plan.rows] or [row for row in grid.rows if not row.is_total]
    for name in dict.fromkeys(condition.column for condition in plan.conditions):
        own = [condition for condition in plan.conditions if condition.column == name]
        passing = [_passing(grid, condition) for condition in own]
        # A row cannot be in two towns, so then either is meant.
        either = all(condition.test == "=" for condition in own) and not set.intersection(*passing)
        cells, column = (set.union if either else set.intersection)(*passing), grid.columns.index(name)
        rows = [row for row in rows if row.cells[column] in cells]
    return rows


def _passing(grid: Grid, condition: Condition) -> set[str]:
    column = grid.columns.index(condition.column)
    counts = Counter(row.cells[column] for row in grid.rows)
    if condition.test == "!=":
        return set(counts) - _passing(grid, Condition(condition.column, "=", condition.value))
    if grid.kinds[column] == "date":
        return _dated(condition, counts)
    if grid.kinds[column] == "text" and condition.test == "=":
        return matching(condition.value, counts)
    if (bound := figure_in(condition.value)) is None:
        raise PlanError
    values = {cell: figure.value for cell in counts if (figure := grid.figure(cell))}
    return _compared(values, condition.test, bound.value)


def matching(value: str, counts: Counter[str]) -> set[str]:
    """The cells that hold a value's words. "Virginia" is no "West Virginia" where a cell is just that,
    and in a column of categories "Widget" is no "Widget Pro"."""
    wanted = [stem(token) for token in tokens(value)]
    start = max(wanted, key=len, default="")[:-1]  # a plain search is far quicker than stemming every cell
    likely = (cell for cell in counts if not cell.isascii() or start in cell.lower())
    words = {cell: [stem(token) for token in tokens(cell)] for cell in likely}
    exact = {cell for cell in words if words[cell] == wanted}
    if not wanted or (exact and 2 * len(counts) <= counts.total()):
        return {cell for cell in exact if cell.casefold() == value.casefold()} or exact
    if exact:
        return {cell for cell in words if words[cell][: len(wanted)] == wanted}
    return {cell for cell in words if set(wanted).issubset(words[cell])}


def _dated(condition: Condition, counts: Counter[str]) -> set[str]:
    """The value is the start of an ISO date, so 2019-05 is all of May."""
    length = len(condition.value)
    outcomes = [
        _compared({cell: date[:length] for cell, date in reading.items()}, condition.test, condition.value)
        for reading in readings(counts)
    ]
    if outcomes[0] != outcomes[-1]:
        raise PlanError(_AMBIGUOUS.format(condition.column))
    return outcomes[0]


def dates_in(grid: Grid, column: int) -> dict[str, str]:
    first, *other = readings({row.cells[column] for row in grid.rows})
    if other:
        raise PlanError(_AMBIGUOUS.format(grid.columns[column]))
    return first


def _compared(values: dict[str, float] | dict[str, str], test: str, bound: float | str) -> set[str]:
    if test not in (*_ORDER_TESTS, "="):
        raise PlanError
    with _database() as run:
        found = run(f"SELECT key FROM json_each(?) WHERE value {test} ?", json.dumps(values), bound)
        return {str(cell) for (cell,) in found}


def figures(grid: Grid, rows: Sequence[Row], columns: Sequence[int]) -> list[Cell]:
    """Among named figures a dash is nil. Among records it is a value that is not known."""
    known = {text: grid.figure(text) for text in {row.cells[c] for row in rows for c in columns}}
    nil = {text for text in known if grid.names and MISSING.fullmatch(text) and not text[0].isalpha()}
    return [
        Cell(row, column, figure.value if (figure := known[row.cells[column]]) else 0.0)
        for row in rows
        for column in columns
        if known[row.cells[column]] or row.cells[column] in nil
    ]


def ranked(
    keyed: Sequence[tuple[str, float]], function: str, *, descending: bool = True
) -> list[tuple[str, float]]:
    """The sum, average or count for each key. Keys that differ only in their letters' case are one."""
    with _database([(key.casefold(), key, value) for key, value in keyed]) as run:
        order = "DESC" if descending else "ASC"
        found = run(
            f"SELECT min(name), round({_FUNCTIONS[function]}(value), 9) AS outcome FROM cells "
            f"GROUP BY key ORDER BY outcome {order}, min(rowid)"
        )
        return [(str(key), float(value)) for key, value in found]


def aggregate(cells: Sequence[Cell], function: str) -> float:
    if not cells:
        raise PlanError
    return ranked([("", cell.value) for cell in cells], function)[0][1]


@contextlib.contextmanager
def _database(
    cells: Sequence[tuple[str, str, float]] = (),
) -> Iterator[Callable[..., list[tuple[str | float, ...]]]]:
    """Read-only once it is filled, and stopped when its time is up."""
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE cells (key TEXT, name TEXT, value REAL)")
        db.executemany("INSERT INTO cells VALUES (?, ?, ?)", cells)
        db.execute("PRAGMA query_only = ON")
        deadline = time.monotonic() + SECONDS
        db.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        try:
            yield lambda sql, *parameters: db.execute(sql, parameters).fetchall()
        except sqlite3.OperationalError as error:
            raise PlanError(
                f"The calculation was stopped after {SECONDS} s ({error}). Split the table."
            ) from None
