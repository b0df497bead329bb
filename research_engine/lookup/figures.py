"""Plan a calculation on a table of named figures. The model names the operation. It picks a row or a
column only where the question's own words leave doubt, since it often slips where they do not."""

import functools
import re
from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.inference.chat import Call
from research_engine.inference.encoders import Ranker
from research_engine.inference.odds import odds_among
from research_engine.records import Operation, Plan
from research_engine.retrieval.words import terms
from research_engine.services import Services
from research_engine.tables import linking
from research_engine.tables.grid import Grid
from research_engine.tables.query import PlanError
from research_engine.tables.statement import year_of
from research_engine.threads import in_thread
from research_engine.writer import Writer

_OPERATIONS: dict[str, Operation | None] = {
    "lookup": "lookup",
    "sum": "sum",
    "average": "average",
    "maximum": "highest",
    "minimum": "lowest",
    "count": "count",
    "difference": "change",
    "percent": "percent change",
    "ratio": "ratio",
    "share": "share",
    "text": None,
}
_RANKS = re.compile(
    r"\w(?:er|est)\b(?<!other)|\b(?:more|most|less|least|top|max\w*|min\w*|peak|worst|first|last)\b", re.I
)
_ADDS = re.compile(r"\b(?:plus|together|combined)\b", re.I)
_OF_TWO = ("change", "percent change", "ratio", "share")


async def operation_for(question: str, writer: Writer) -> Operation | None:
    """None, for a question that no figure answers."""
    reply = await writer.ask("plan", Call(prompts.messages("operation", question=question), 1, odds=True))
    odds = odds_among(reply, list(_OPERATIONS))
    operation = _OPERATIONS[max(odds, key=odds.__getitem__)] if odds else None
    # Several figures in a row make the model think of a sum. A lookup shows them all, and misleads nobody.
    each = operation == "sum" and "respective" in question.lower()
    unranked = operation in ("highest", "lowest") and not _RANKS.search(question)
    return "lookup" if each or unranked else operation


async def plan_figures(operation: Operation, grid: Grid, question: str, services: Services) -> Plan:
    asked, years = linking.words_of(question), linking.years_in(question)
    by_year = any(year_of(grid.columns[column]) for column in grid.measures)
    if years and not by_year and set(years).isdisjoint(await in_thread(linking.years_in, grid.document.text)):
        raise PlanError
    choices = linking.column_choices(grid, question, asked, spanning=operation in ("sum", "average", "count"))
    if not choices:
        raise PlanError
    columns = await _columns(choices, grid, question, services)
    rows = await _rows(operation, grid, question, columns, services)
    if operation.endswith("change") and len(columns) == 1 and len(rows) < 2 and by_year:
        columns = (_year_before(columns[0], grid), *columns)
    if operation in _OF_TWO and len(columns) > 2 and not years:
        columns = columns[:2] if len(rows) < 2 else columns[:1]  # the latest
    if operation in ("highest", "lowest") and not rows and len(columns) > 1:
        raise PlanError
    if operation in ("share", "ratio") and len(rows) == len(columns) == 1:
        rows, columns = _with_the_whole(rows[0], columns[0], grid)
    if operation == "share":
        rows, columns = (_part_first(names, grid) for names in (rows, columns))
    bound = linking.bound_in(question, columns[0], grid) if operation in ("count", "lookup") else None
    if bound and (operation == "count" or not rows):
        return Plan("count" if operation == "count" else "list", rows, columns, bound[:1])
    if (
        operation == "sum"
        and len(rows) == 1
        and not terms(question) & terms("sum total combined together overall")
    ):
        operation = "lookup"
    if operation == "count" or (operation in ("sum", "average") and len(rows) == len(columns) == 1):
        operation = "lookup" if rows else operation
    one_term = len(rows) == len(columns) == 1 and not grid.names[rows[0]].is_total and _ADDS.search(question)
    if operation == "lookup" and (not rows or (one_term and not _ADDS.search(" ".join((*rows, *columns))))):
        raise PlanError
    return Plan(operation, rows, columns, top=linking.how_many(question) if not rows else 1)


async def _columns(
    choices: Sequence[Sequence[str]], grid: Grid, question: str, services: Services
) -> tuple[str, ...]:
    """What the model picks for one year holds for the others, so that a quarter is not set against a year."""
    short, chosen = grid.short_names, list[str]()
    for names in choices:
        if len(names) > 1 and not chosen:
            names = (await one_of({name: short[name] for name in names}, question, services))[:1]
            names = names or [name for name in grid.columns[1:] if terms(name) == terms("total")]
        if not names:
            raise PlanError
        chosen.append(max(names, key=lambda name: len(terms(name) & terms(" ".join(chosen)))))
    return linking.in_order_asked(chosen, question) if not year_of(chosen[0]) else tuple(chosen)


async def _rows(
    operation: Operation, grid: Grid, question: str, columns: Sequence[str], services: Services
) -> tuple[str, ...]:
    """No rows means all of them."""
    rows = _Rows(operation, grid, question, columns)
    if (plain := await in_thread(rows.spelled_out)) is not None:
        return plain
    offered = await in_thread(rows.offered, services.collector.ranker)
    return await in_thread(rows.checked, await picked(offered, question, services.writer))


class _Rows:
    """The rows that a question means: by its words, or else by the model's pick among a few."""

    def __init__(self, operation: Operation, grid: Grid, question: str, columns: Sequence[str]) -> None:
        self._operation, self._grid, self._question, self._columns = operation, grid, question, columns
        self._names = list(grid.names)
        self._asked = linking.words_of(question) - terms(" ".join(c for c in columns if not year_of(c)))
        self._across = len(columns) > 1 and operation != "lookup"
        self._just_one = self._across and operation != "sum"

    @functools.cached_property
    def _found(self) -> list[str]:
        words = linking.words_of(self._question) if self._operation == "share" else self._asked
        return linking.spelled_out(self._names, words, 1 if self._just_one else 4)

    @functools.cached_property
    def _left(self) -> frozenset[str]:
        return linking.unexplained(self._grid, self._asked, [*self._found, *self._columns])

    @functools.cached_property
    def _by_words(self) -> list[str]:
        return sorted(self._names, key=lambda name: -linking.likeness(name, self._asked))

    def spelled_out(self) -> tuple[str, ...] | None:
        """None, where the words leave doubt."""
        operation, question, names, asked = self._operation, self._question, self._names, self._asked
        years, found = linking.years_in(question), self._found
        by_year = years and sum(map(bool, map(year_of, names))) > len(names) / 2
        if by_year and not linking.spelled_out(names, asked, 1):
            return tuple(name for name in names if year_of(name) in years)
        over_rows = not self._across and operation in (
            "highest",
            "lowest",
            "count",
            *["average"] * (not found),
        )
        if over_rows and (
            len(found) > 1 or operation != "count" or linking.bound_in(question, "", self._grid)
        ):
            return (
                linking.in_order_asked(found, question)
                if len(found) > 1
                else _of_one_group(self._grid, asked)
            )
        too_few = operation in ("sum", "ratio") and not self._across
        in_doubt = len(found) == 1 and (too_few or linking.has_rivals(found[0], names, asked))
        named = terms(" ".join(found))
        if found and not in_doubt and not any(own & self._left and own >= named for own in map(terms, names)):
            return linking.in_order_asked(found, question)
        return None

    def offered(self, ranker: Ranker) -> dict[str, str]:
        names = self._names
        scores = ranker.rank(self._question, names[: thresholds.RANKED_ROWS])
        by_meaning = [name for name, _ in sorted(zip(names, scores, strict=False), key=lambda pair: -pair[1])]
        near = {*self._by_words[: thresholds.OFFERED_ROWS], *by_meaning[: thresholds.OFFERED_ROWS]}
        near |= {name for name in names[-1:] if self._grid.names[name].is_total}
        return {name: name for name in names if name in near}

    def checked(self, chosen: Sequence[str]) -> tuple[str, ...]:
        if not chosen and (self._left or self._operation == "lookup"):
            raise PlanError
        if chosen and all(self._grid.names[name].is_total for name in chosen):
            best, *others = self._by_words
            own = (self._asked - linking.PLAIN - terms(" ".join(chosen))) & terms(best)
            if own - terms(" ".join(others)):
                raise PlanError  # the question has a word of one row alone, so the total is someone else's
        return tuple(chosen[:1]) if self._just_one else linking.in_order_asked(chosen, self._question)


def _of_one_group(grid: Grid, asked: frozenset[str]) -> tuple[str, ...]:
    """The rows under the lone name that the question spells out, if it does."""
    groups = linking.spelled_out(list({row.group: None for row in grid.rows}), asked, 1)
    return tuple(
        name
        for name, row in grid.names.items()
        if row.group in groups and not row.is_total and terms(name) != terms(row.group)
    )


async def one_of(shown: dict[str, str], question: str, services: Services) -> list[str]:
    """The name that is clearly nearest in meaning, or else the model's pick."""
    alike = (await services.collector.meaning()).similarity
    near = await in_thread(
        lambda: sorted(((alike(question, shown[name]), name) for name in shown), reverse=True)
    )
    if near[0][0] - near[1][0] >= thresholds.CLEAR_COLUMN:
        return [near[0][1]]
    return await picked(shown, question, services.writer)


async def picked(shown: dict[str, str], question: str, writer: Writer) -> list[str]:
    listed = "; ".join(name.replace(";", ",") for name in shown.values())
    reply = await writer.ask("plan", Call(prompts.messages("pick", names=listed, question=question), 40))
    said = [name for line in reply.text.partition("\n\n")[0].splitlines() for name in line.split("; ")]
    meant = [await in_thread(linking.closest, name, shown) for name in said]
    return list(dict.fromkeys(filter(None, meant)))


def _year_before(column: str, grid: Grid) -> str:
    earlier = [grid.columns[c] for c in grid.measures if 0 < year_of(grid.columns[c]) < year_of(column)]
    if not earlier:
        raise PlanError
    return max(earlier, key=lambda name: (year_of(name), len(terms(name) & terms(column))))


def _with_the_whole(row: str, column: str, grid: Grid) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A lone figure is set against the next total below it, or else the one beside it."""
    names = list(grid.names)
    if not grid.names[row].is_total and (
        below := [name for name in names[names.index(row) :] if grid.names[name].is_total]
    ):
        return (row, below[0]), (column,)
    beside = [name for name in grid.columns[1:] if terms("total") <= terms(name) and name != column]
    return (row,), (column, *beside[:1])


def _part_first(names: tuple[str, ...], grid: Grid) -> tuple[str, ...]:
    return tuple(
        sorted(
            names, key=lambda n: terms("total") <= terms(n) or (n in grid.names and grid.names[n].is_total)
        )
    )
