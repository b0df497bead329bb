"""Answer from a table: find the ones that a question may be about, plan, and compute."""

import heapq
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.gather.collector import Collector
from research_engine.intent import Ask
from research_engine.lookup.figures import operation_for, plan_figures
from research_engine.lookup.records import plan_records
from research_engine.records import Finding, Passage
from research_engine.retrieval.passages import context
from research_engine.retrieval.words import names, terms, tokens
from research_engine.services import Services
from research_engine.tables import linking
from research_engine.tables.grid import Grid
from research_engine.tables.query import PlanError
from research_engine.tables.statement import calculate, year_of
from research_engine.threads import in_thread

OPENING_CHARS = 3000
TRIED = 2
SCANNED_ROWS = 1000  # of a table of records, for the question's words


def likely_tables(ask: Ask, candidates: Sequence[Passage], collector: Collector) -> list[tuple[float, Grid]]:
    """Best first, on the ranker's scale. A source that is nothing but a table is always worth a try."""
    asked, grids = linking.words_of(ask.question), collector.grids()
    usable = [grid for grid in grids if grid.measures or ask.kind == "list" or _is_the_source(grid)]
    near = heapq.nlargest(thresholds.RANKED_TABLES, usable, key=lambda grid: _shared(grid, asked, ask))
    scored = []
    for grid in near:
        (score,) = collector.ranker.rank(ask.question, [_described(grid, asked)])
        last = grid.rows[-1].passage.end
        rows = (c.score for c in candidates if c.document is grid.document and grid.start <= c.start < last)
        score = max(score, *rows, thresholds.TABLE_FLOOR if _is_the_source(grid) else score)
        scored.append((score + thresholds.NAMED_ROW_BONUS * _names_a_row(grid, asked, ask), grid))
    best = sorted((pair for pair in scored if pair[0] >= thresholds.TABLE_FLOOR), key=lambda pair: -pair[0])
    return [
        (score, grid)
        for score, grid in best[:TRIED]
        if score >= best[0][0] - thresholds.TABLE_LEAD or (not grid.names and _names_a_row(grid, asked, ask))
    ]


async def from_tables(ask: Ask, grids: Sequence[Grid], services: Services) -> tuple[Finding, bool] | None:
    """The best outcome, and whether it accounts for every word of the question."""
    writer, question, asked = services.writer, ask.question, linking.words_of(ask.question)
    operation = await operation_for(question, writer) if grids else None
    operation = (
        "list"
        if ask.kind == "list" and operation in (None, "lookup", "count") and "many" not in tokens(question)
        else operation
    )
    named, outcomes = terms(" ".join(names(question))), list[tuple[Finding, frozenset[str]]]()
    for grid in grids:
        try:
            if grid.names:
                plan = await plan_figures(
                    operation if operation and operation != "list" else "lookup", grid, question, services
                )
            else:
                plan = await plan_records(operation or "lookup", grid, question, services)
            finding = await in_thread(calculate, grid, plan, writer.language)
        except PlanError as error:
            writer.notes += filter(None, [str(error)])
            continue
        used = [*plan.rows, *plan.columns, plan.per, *(f"{c.column} {c.value}" for c in plan.conditions)]
        if not (left := linking.unexplained(grid, asked, used)):
            return finding, True
        if operation is None:  # the model took it for a question of prose, and nothing shows otherwise
            continue
        # A name that the plan leaves out must be the whole source's, or the figure is someone else's.
        others = (left & named) - terms(grid.document.text[:OPENING_CHARS].partition("\n|")[0])
        of_all = all(grid.names[row].is_total for row in plan.rows)
        if not (others and (of_all or await in_thread(_is_narrower, others, grids))):
            outcomes.append((finding, left))
    best = min(outcomes, key=lambda outcome: len(outcome[1]), default=None)
    return (best[0], False) if best else None


def _is_narrower(named: frozenset[str], grids: Sequence[Grid]) -> bool:
    """Whether these are names of rows, or would have to be."""
    return any(not grid.names or named & terms(" ".join(grid.names)) for grid in grids)


def _is_the_source(grid: Grid) -> bool:
    return 2 * (grid.rows[-1].passage.end - grid.start) >= len(grid.document.text) - 500


def _labels(grid: Grid) -> list[str]:
    texts = [column for column, kind in enumerate(grid.kinds) if kind == "text"]
    return list(grid.names) or list({row.cells[c]: None for row in grid.rows[:SCANNED_ROWS] for c in texts})


def _shared(grid: Grid, asked: frozenset[str], ask: Ask) -> float:
    above = terms(" ".join([grid.caption, *grid.rows[0].passage.headings[-2:], *grid.columns]))
    best = max((linking.likeness(label, asked) for label in _labels(grid)), default=0)
    return len(above & asked - linking.PLAIN) + best + _names_a_row(grid, asked, ask)


def _names_a_row(grid: Grid, asked: frozenset[str], ask: Ask) -> bool:
    """And every year that is asked for. A record is named by a proper name in one of its cells."""
    if not grid.names:
        proper = [terms(name) for name in names(ask.question)]
        return any(name and name <= cell for cell in map(terms, _labels(grid)) for name in proper)
    years = set(linking.years_in(ask.question))
    named = linking.spelled_out(list(grid.names), asked, 1)
    return bool(named and terms(named[0]) - terms("total")) and years <= set(map(year_of, grid.columns))


def _described(grid: Grid, asked: frozenset[str]) -> str:
    labels = heapq.nlargest(4, _labels(grid), key=lambda label: linking.likeness(label, asked))
    return (
        f"{context(grid.rows[0].passage)}: {grid.caption} {'; '.join(labels)}. {'; '.join(grid.columns[:12])}"
    )
