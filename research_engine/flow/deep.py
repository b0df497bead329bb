"""A report by outline, be it deep or an approved plan: each section is a task, and then one opening."""

import asyncio
import dataclasses

from research_engine.core.records import ReportPlan
from research_engine.flow.compose import compose, gather
from research_engine.flow.draft import Draft
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task, section_of
from research_engine.flow.search import search
from research_engine.flow.select import Selection
from research_engine.flow.services import Services
from research_engine.flow.write import Answer
from research_engine.retrieval.outline import in_order, interleaved
from research_engine.retrieval.sections import first_fitting

OPENING_WORDS = 60


async def follow_outline(draft: Draft, task: Task, plan: ReportPlan, services: Services) -> Answer:
    """Sections are written side by side where the server has the slots. One that is empty is a gap."""
    services.events.emit(
        "plan", "plan", f"Planned: {' | '.join(plan.sections)}", questions=list(plan.sections)
    )
    await search(task, services)
    parts = [section_of(task, heading, plan) for heading in plan.sections]
    share = 1 if services.request.depth == "deep" else max(1 / len(parts), 1 / 3)
    selections = [await gather(part, services, share=share) for part in parts]
    slots = asyncio.Semaphore(services.writer.model.endpoint.slots)

    async def section(part: Task, selection: Selection) -> None:
        async with slots:
            await compose(draft, part, selection, Evidence(selection.shown), services, opens=False)

    writing = [asyncio.ensure_future(section(*pair)) for pair in zip(parts, selections, strict=True)]
    try:
        await asyncio.gather(*writing)
    finally:
        for unfinished in writing:
            unfinished.cancel()
        await asyncio.wait(writing)
    order = [part.question for part in parts]
    draft.pieces.sort(key=lambda piece: order.index(piece.question))
    quotes = [
        [
            quote
            for piece in draft.pieces
            if piece.question == question
            for f in piece.prose
            for quote in f.evidence
        ]
        for question in order
    ]
    written = {piece.question for piece in draft.pieces if piece.published}
    draft.gaps += [
        heading for heading, question in zip(plan.sections, order, strict=True) if question not in written
    ]
    shown = in_order(first_fitting(interleaved(quotes), services.writer.budget))
    opening = dataclasses.replace(task, words=OPENING_WORDS, wishes=("Write only the opening paragraph.",))
    return await compose(draft, opening, Selection(shown), Evidence(shown), services, opens=True)
