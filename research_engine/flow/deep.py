"""A report by outline, deep or by an approved plan: its sections, more for what is open, an opening."""

import dataclasses
import functools
from collections.abc import Sequence

from research_engine.core.records import ReportPlan
from research_engine.flow import snapshots
from research_engine.flow.calculate import evidence_for
from research_engine.flow.compose import compose, gather, open_from_quotes
from research_engine.flow.critique import Review, critique
from research_engine.flow.draft import Draft
from research_engine.flow.evidence import Evidence
from research_engine.flow.gaps import add_section, knowing, task_for
from research_engine.flow.parallel import side_by_side
from research_engine.flow.plan import Task, outline, section_of
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.search import search
from research_engine.flow.select import Selection
from research_engine.flow.services import Services
from research_engine.inference.prompt_cache import Message
from research_engine.rendering.phrases import phrases


async def write_by_outline(draft: Draft, task: Task, services: Services) -> Review:
    plan, searches = await _outline(task, services)
    services.events.emit("plan", "plan", f"Planned: {' | '.join(plan.sections)}", questions=[*plan.sections])
    share = 1 if services.request.depth == "deep" else max(1 / len(plan.sections), 1 / 3)
    snapshots.estimate(services.events, services.writer, len(plan.sections) + 1, share)
    parts = [section_of(task, heading, plan, searches.get(heading)) for heading in plan.sections]
    await _write_sections(draft, parts, share, services)
    written = {piece.question for piece in draft.pieces if piece.published}
    draft.gaps += [part.heading for part in parts if part.heading and part.question not in written]
    review = await _deepen(draft, task, plan, services)
    table = (
        f"Then add the heading “{phrases(services.writer.language)['comparison']}” and a table, with a "
        f"column for each of {', '.join(plan.compared)} and a row for each point on which they are compared. "
        "A cell is a short statement with its numbers."
    )
    await open_from_quotes(draft, task, services, table * bool(plan.compared))
    return review


async def _outline(task: Task, services: Services) -> tuple[ReportPlan, dict[str, str]]:
    """The asker's, or else the model's after a first look. It words searches, so it sees no private text."""
    request, writer = services.request, services.writer
    if request.plan:
        await search(task, services)
        return request.plan, {}
    shown = (await gather(task, services, share=1 / 2)).shown
    look = Evidence([passage for passage in shown if not (request.web and passage.document.local)]).text()
    return await outline(task, request, functools.partial(writer.ask, "plan"), look, writer.scale)


async def _write_sections(draft: Draft, parts: Sequence[Task], share: float, services: Services) -> None:
    places = {part.question: place for place, part in enumerate(parts)}
    slots = services.writer.model.endpoint.slots

    async def write(part: Task, selection: Selection) -> None:
        try:
            evidence = await evidence_for(part.question, selection, services)
            written = [
                piece for piece in draft.pieces if places[piece.question] <= places[part.question] - slots
            ]
            await compose(draft, knowing(written, part, services), selection, evidence, services, opens=False)
            message = f"Wrote the section: {part.heading}"
            services.events.emit("synthesize", "written", message, heading=part.heading)
        finally:  # a stopped run has them in order too
            draft.pieces.sort(key=lambda piece: places[piece.question])

    await side_by_side(parts, lambda part: gather(part, services, share=share), write, slots)


async def _deepen(draft: Draft, task: Task, plan: ReportPlan, services: Services) -> Review:
    """Each round, the critic reads the whole report. What it finds open is searched for, as a new section."""
    tried = {*plan.sections, task.question}
    while True:
        review = await critique(task, _as_conversation(draft, task, services), services)
        draft.gaps += [gap for gap in review.open if gap not in tried]
        gap = next((gap for gap in (*review.open, *review.wanted) if gap not in tried), None)
        if not gap or draft.rounds >= services.rounds:
            return review
        tried.add(gap)
        part, seen = task_for(gap, task, draft, services)
        grew = await add_section(draft, dataclasses.replace(part, beside=plan.sections), seen, services)
        if draft.rounds >= services.rounds or not grew:  # an unchanged report would get the same review
            return review


def _as_conversation(draft: Draft, task: Task, services: Services) -> list[Message]:
    """As if the model had written it in one reply. In a small context, each section's start stands for it."""
    pieces = [piece for piece in draft.pieces if piece.published]
    room = 2 * services.writer.model.endpoint.context // max(1, len(pieces))  # characters: half the context
    report = "\n\n".join(
        f"## {piece.heading}\n" * bool(piece.heading) + " ".join(f.text for f in piece.published)[:room]
        for piece in pieces
    )
    return PROMPTS.messages("review", message=task.message, report=report) if pieces else []
