"""Where the evidence holds a table, the model names a calculation and code does it."""

from research_engine.core.records import Finding
from research_engine.core.threads import in_thread
from research_engine.flow.evidence import Evidence
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.select import Selection
from research_engine.flow.services import Services
from research_engine.inference.chat import Call
from research_engine.retrieval.index import Index
from research_engine.tables.grid import Grid, grids_of
from research_engine.tables.planning import described, first_plan, plan_from
from research_engine.tables.query import PlanError
from research_engine.tables.statement import calculate

BEST = 3  # sections
SHORT_TABLE = 12  # rows


async def evidence_for(question: str, selection: Selection, services: Services) -> Evidence:
    return Evidence(selection.shown, await calculation_for(question, selection, services))


async def calculation_for(question: str, selection: Selection, services: Services) -> Finding | None:
    if (grid := await in_thread(_best_table, selection, services.collector.index)) is None:
        return None
    # A prompt for each kind of table: shown both, a small model names rows of records, which have no names.
    table = await in_thread(described, grid, question)
    prompt = PROMPTS.messages(
        "calculate" if grid.names else "calculate_records", table=table, question=question
    )
    reply = await services.writer.ask("select", Call(prompt, 160))
    try:
        plan = plan_from(first_plan(reply.text), grid)
        return await in_thread(calculate, grid, plan, services.writer.language)
    except PlanError as error:
        services.collector.reading.notes += filter(None, [str(error)])
        return None


def _best_table(selection: Selection, index: Index) -> Grid | None:
    """That of the best sections, unless it is short and holds no figures."""
    shown = {passage for passage in selection.shown if passage.kind == "row"}
    rows = (passage for section in selection.sections[:BEST] for passage in section if passage in shown)
    if (row := next(rows, None)) is None:
        return None
    for grid in grids_of(row.document, index.passages_of(row.document)):
        if grid.start - 500 <= row.start < grid.rows[-1].passage.end:
            return grid if grid.measures or len(grid.rows) > SHORT_TABLE else None
    return None
