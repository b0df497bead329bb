"""The flow. The caller finalizes, however a run ends.

message → brief → gather → outline → write → verify → review → finalize
                    ▲                  ▲                │
                    └────── gaps ──────┴──── revise ────┘
"""

import dataclasses
from pathlib import Path

from research_engine.agent import Exploration, explore
from research_engine.answering import answer_each
from research_engine.brief import Brief, intent_of, read_brief
from research_engine.changes import changes_since
from research_engine.conclude import conclude
from research_engine.draft import Draft
from research_engine.gather.evidence import gather
from research_engine.gather.sources import with_guess
from research_engine.intent import Intent
from research_engine.lookup import computed, is_settled
from research_engine.planning import approved_sections, brief_of
from research_engine.report import compose
from research_engine.report.closing import frame
from research_engine.report.length import trimmed
from research_engine.report.review import on_topic
from research_engine.report.table import table, wants_a_table
from research_engine.runs.folder import RunFolder
from research_engine.services import Services


async def research(draft: Draft, services: Services) -> None:
    writer, request = services.writer, services.writer.request
    await services.collector.reader.read_named()
    if request.plan:
        services.collector.categories = request.plan.categories or request.categories
        await follow(draft, await brief_of(request.plan, writer), services)
    else:
        await answer(draft, await intent_of(writer), services)
    await conclude(draft, services)
    if request.earlier:
        draft.changes = await changes_since(RunFolder(Path(request.earlier)), draft, services)


async def answer(draft: Draft, intent: Intent, services: Services) -> None:
    writer, request = services.writer, services.writer.request
    first, planned = intent.asks[0], request.depth != "quick" and not intent.asks[1:]
    if planned and (figure := await computed(first, services)):
        draft.title, draft.pieces = first.question, [dataclasses.replace(figure, relevance=1.0)]
        compose.critique(draft, services)
    else:
        await follow(
            draft, await read_brief(request, intent, writer, lambda: is_settled(first, services)), services
        )


async def follow(draft: Draft, brief: Brief, services: Services) -> None:
    request = services.writer.request
    brief = await with_guess(brief, services.collector, services.writer)
    draft.title, draft.words = brief.question, brief.wish.words or request.words
    explored = await explore(brief, services) if request.mode == "agent" and brief.form != "summary" else None
    await (short_answer if brief.form in ("fact", "summary") else report)(draft, brief, explored, services)


async def short_answer(draft: Draft, brief: Brief, explored: Exploration | None, services: Services) -> None:
    await answer_each(draft, brief, services, explored.text if explored else None)
    if services.writer.request.depth != "quick":
        for piece in [piece for piece in draft.pieces if piece.role == "answer" and piece.relevance is None]:
            draft.replace(piece, await on_topic(piece, brief.question, services))
        compose.critique(draft, services)


async def report(draft: Draft, brief: Brief, explored: Exploration | None, services: Services) -> None:
    collector = services.collector
    for section in explored.sections(brief) if explored else ():
        await compose.add(draft, section, brief, services)
    evidence = await gather(
        brief, collector, services.writer, look=not (explored and collector.index.documents)
    )
    if evidence.paragraphs and wants_a_table(brief):
        draft.pieces += await table(brief, evidence, services)
    sections = await (approved_sections if brief.approved else compose.planned)(
        brief, evidence.beyond(draft.pieces), services
    )
    await compose.add_sections(draft, sections, brief, services)
    draft.gaps = await compose.gaps(draft, brief, evidence, services)
    compose.critique(draft, services)
    await compose.research_gaps(draft, brief, services)
    await compose.revise(draft, brief, services)
    if brief.approved:  # a section that needed more research came last
        draft.pieces.sort(key=lambda p: brief.parts.index(p.question) if p.question in brief.parts else -1)
    draft.pieces = trimmed(await frame(brief, draft.pieces, services), brief.wish)
