"""Plan a calculation on a table of records. The model names the operation, and settles narrow doubts."""

import dataclasses
import re
from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.inference.chat import Call
from research_engine.inference.odds import odds_among
from research_engine.lookup.figures import one_of
from research_engine.records import Condition, Operation, Plan
from research_engine.retrieval.passages import wording
from research_engine.retrieval.words import names, stem, terms, tokens
from research_engine.services import Services
from research_engine.tables import filters, linking
from research_engine.tables.grid import Grid
from research_engine.tables.query import PlanError, selected
from research_engine.threads import in_thread
from research_engine.writer import Writer

DOUBTS = 3  # words that are put to the model
_COUNTED = re.compile(r"\b(?:many|most|fewest|of) (?:the |different )?(\w+(?: \w+s\b)?)", re.I)
_GROUPED = re.compile(r"\b(?:by|per|each|every|which|what) (\w+(?: \w+)?)", re.I)


async def plan_records(operation: Operation, grid: Grid, question: str, services: Services) -> Plan:
    conditions = await _conditions(grid, question, services)
    operation = "share" if operation == "ratio" and len(conditions) < 2 else operation
    asked = terms(question) - terms(" ".join(condition.value for condition in conditions))
    fixed = {condition.column for condition in conditions if condition.test == "="}
    measures = [grid.columns[column] for column in grid.measures]
    others = [name for name in grid.columns if name not in measures]
    measure, about = _named(measures, asked), _named([name for name in others if name not in fixed], asked)
    if bound := linking.bound_in(question, "", grid):
        limited = _named(measures, terms(question.partition(bound[1])[2])) or measure
        conditions.append(
            dataclasses.replace(bound[0], column=limited or await _pick(measures, question, services))
        )
        measure = _named(measures, asked - terms(conditions[-1].column))
    elif "than" in tokens(question) and operation in ("count", "list"):
        raise PlanError  # a condition that no column of figures can test
    top = linking.how_many(question) if operation in ("highest", "lowest") and not bound else 1
    plan = _grouped(Plan(operation, conditions=tuple(conditions), top=top), grid, question, about)
    _require_numbers_used(plan, grid, question.replace(bound[1], "") if bound else question)
    if operation in ("lookup", "list") and not plan.per:
        return await _looked_up(plan, grid, question, measure, about, services)
    tallies = operation in ("count", "share", "sum") or bool(plan.per)
    if tallies and not measure and (bound or await _counts_rows(plan, grid, question, services.writer)):
        counted = (
            (about,) if about and not plan.per and operation != "share" and _is_a_name(about, asked) else ()
        )
        return dataclasses.replace(
            plan, operation="count" if operation in ("sum", "lookup") else operation, columns=counted
        )
    measure = measure or (
        about if about and grid.kinds[grid.columns.index(about)] == "date" and not tallies else ""
    )
    columns = (measure or await _pick(measures, question, services),)
    return dataclasses.replace(
        plan, operation="sum" if operation in ("count", "lookup") else operation, columns=columns
    )


async def _conditions(grid: Grid, question: str, services: Services) -> list[Condition]:
    """Whole cells, dates and names are plain. Any other word is a condition if the model agrees."""
    conditions = await in_thread(filters.spelled_values, grid, question)
    spelled = " ".join(condition.value for condition in conditions)
    conditions += [c for c in await in_thread(filters.periods, grid, question) if c.value not in spelled]
    named = terms(" ".join(names(question)))
    asked = terms(question)
    columns = " ".join(name for name in grid.columns if terms(name) <= asked)
    plain = linking.PLAIN | terms(f"total list every single {spelled} {columns}")
    left = frozenset(term for term in asked - plain if term.isalpha())
    found = await in_thread(filters.mentions, grid, left)
    unexplained = left - set(found) - named - terms(" ".join(grid.columns))
    unknown = [word for word in tokens(question) if stem(word) in unexplained]
    found |= await in_thread(filters.mentions, grid, await _synonyms(unknown, grid, services))
    doubts = 0
    for word in sorted(found, key=lambda word: (word not in named, found[word].rows)):
        mention = found[word]
        condition = Condition(mention.column, "=", mention.word)
        rows = set(await in_thread(selected, grid, Plan("count", conditions=tuple(conditions))))
        fewer = rows.intersection(await in_thread(selected, grid, Plan("count", conditions=(condition,))))
        if word in named:
            condition = dataclasses.replace(condition, value=_as_typed(word, question))
        elif fewer and fewer < rows and (doubts := doubts + 1) <= DOUBTS:
            odds = await services.writer.judge("plan", "restricts", question=question, **_shown(mention))
            if (odds or 0) < thresholds.RESTRICTS:
                continue
        else:
            continue
        if fewer and conditions and (conditions[-1].column, conditions[-1].test) == (condition.column, "="):
            words = sorted(
                [conditions.pop().value, condition.value],
                key=lambda w: question.find(w) % (len(question) + 1),
            )
            condition = dataclasses.replace(condition, value=" ".join(words))
        conditions.append(condition)
    return conditions


async def _synonyms(words: Sequence[str], grid: Grid, services: Services) -> frozenset[str]:
    if not words:
        return frozenset()
    known = await in_thread(filters.category_words, grid)
    return frozenset(map(stem, await services.collector.nearest_words(words, known)))


def _shown(mention: filters.Mention) -> dict[str, str]:
    return {"column": mention.column, "word": mention.word, "example": mention.example}


def _as_typed(term: str, question: str) -> str:
    return next((word for word in re.findall(r"\w+", question) if terms(word) == {term}), term)


def _named(columns: Sequence[str], asked: frozenset[str]) -> str:
    best = max(columns, key=lambda name: linking.likeness(name, asked), default="")
    return best if terms(best) & asked else ""


def _is_a_name(column: str, asked: frozenset[str]) -> bool:
    """The question has all of the column's name, as "How many cities" has, but not "How many orders"."""
    return terms(column) - terms("name") <= asked


def _grouped(plan: Plan, grid: Grid, question: str, about: str) -> Plan:
    """By a column that the question names, or by the months or years of its dates."""
    ranks = plan.operation in ("highest", "lowest")
    cues = [found for found in _GROUPED.finditer(question) if ranks or found[0][:2].lower() != "wh"]
    after = terms(" ".join(found[1] for found in cues))
    dated = [name for name, kind in zip(grid.columns, grid.kinds, strict=True) if kind == "date"]
    if about and about not in dated and _is_a_name(about, terms(question) if ranks else after):
        return dataclasses.replace(plan, per=about) if ranks or plan.operation != "list" else plan
    period = next((period for period in ("month", "year", "day") if period in after), "")
    return dataclasses.replace(plan, per=dated[0], period=period) if period and dated else plan


def _require_numbers_used(plan: Plan, grid: Grid, question: str) -> None:
    """A number that the plan pays no heed to was a condition, and without it the outcome would be wrong."""
    used = " ".join([str(plan.top), *grid.columns, *(condition.value for condition in plan.conditions)])
    above = grid.document.text[max(0, grid.start - 1000) : grid.start]
    known = {term.lstrip("0") for term in terms(f"{used} {above} {grid.document.title}")}
    if {term.lstrip("0") for term in terms(question) if term[0].isdigit()} - known:
        raise PlanError


async def _looked_up(
    plan: Plan, grid: Grid, question: str, measure: str, about: str, services: Services
) -> Plan:
    """Many rows' figures are added up, if an amount was asked for. Else they are listed."""
    free = [name for name in grid.columns if name not in {c.column for c in plan.conditions if c.test == "="}]
    if not plan.conditions and not (about and plan.operation == "list"):
        if not (measure and "total" in terms(question)):
            raise PlanError
        return dataclasses.replace(plan, operation="sum", columns=(measure,))
    rows = await in_thread(selected, grid, plan)
    filled = [name for name in free if any(row.cells[grid.columns.index(name)] for row in rows[:100])]
    texts = [name for name in filled if grid.kinds[grid.columns.index(name)] == "text"]
    figures = [name for name in filled if grid.columns.index(name) in grid.measures]
    filled = figures if figures and re.match(r"how (?:much|many)\b", question, re.I) else filled
    column = (
        measure
        or about
        or await _pick(texts if plan.operation == "list" and texts else filled, question, services)
    )
    amount = bool(re.search(r"\btotal|\bhow (?:much|many)\b", question, re.I))
    if grid.columns.index(column) in grid.measures and len(rows) > 1 and amount:
        return dataclasses.replace(plan, operation="sum", columns=(column,))
    return dataclasses.replace(plan, operation="lookup" if len(rows) == 1 else "list", columns=(column,))


async def _counts_rows(plan: Plan, grid: Grid, question: str, writer: Writer) -> bool:
    """As opposed to adding up a column that the question does not name."""
    if not grid.measures or plan.operation == "average":
        return not grid.measures
    # What has a date, a number or a kind of its own is a row: a notice, an order, a closure.
    kinds = (name for c, name in enumerate(grid.columns) if c not in grid.measures and name != plan.per)
    counted = terms(" ".join(found[1] for found in _COUNTED.finditer(question)))
    if counted & terms(" ".join(kinds)) and plan.operation != "sum":
        return True
    row = wording(next(iter(await in_thread(selected, grid, plan)), grid.rows[0]).passage)[:300]
    values = {"row": row, "question": question, "column": grid.columns[grid.measures[-1]]}
    reply = await writer.ask("plan", Call(prompts.messages("tally", **values), 1, odds=True))
    return odds_among(reply, ("count", "add")).get("count", plan.operation == "count") >= 0.5


async def _pick(columns: Sequence[str], question: str, services: Services) -> str:
    if sum(bool(re.fullmatch(r"column \d+", name)) for name in columns) > 1:
        raise PlanError("The table's columns have no names, so which is meant cannot be told.")
    shown = {name: name for name in columns}
    if not (chosen := await one_of(shown, question, services) if columns[1:] else columns):
        raise PlanError(
            f"Say which of the table's columns you mean: {', '.join(columns[:12])}." * bool(columns)
        )
    return chosen[0]
