"""A report by outline, deep or by an approved plan: its sections, more for what is open, an opening."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

from research_engine.core.records import ReportPlan
from research_engine.flow import snapshots
from research_engine.flow.calculate import evidence_for
from research_engine.flow.compose import compose, gather, open_from_quotes
from research_engine.flow.critique import Review, critique
from research_engine.flow.draft import Draft, Piece
from research_engine.flow.evidence import Evidence
from research_engine.flow.gaps import add_section, knowing, task_for
from research_engine.flow.parallel import side_by_side
from research_engine.flow.plan import Task, outline, section_of
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.search import search
from research_engine.flow.select import Selection
from research_engine.flow.services import Services
from research_engine.inference.chat_text import estimate_tokens
from research_engine.inference.prompt_cache import Message
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.outline import interleaved


async def write_by_outline(draft: Draft, task: Task, services: Services) -> Review:
    plan, searches = await _outline(task, services)
    services.events.emit("plan", "plan", f"Planned: {' | '.join(plan.sections)}", questions=[*plan.sections])
    share = 1 if services.request.depth == "deep" else max(1 / len(plan.sections), 1 / 3)
    snapshots.estimate(services.events, services.writer, len(plan.sections) + 1, share)
    parts = [section_of(task, heading, plan, searches.get(heading, ())) for heading in plan.sections]
    await _write_sections(draft, parts, share, services)
    written = {piece.question for piece in draft.pieces if piece.published}
    draft.gaps += [part.heading for part in parts if part.heading and part.question not in written]
    review = await _deepen(draft, task, plan, services)
    table = (
        f"Then add the heading “{phrases(services.writer.language)['comparison']}” and a table, with a "
        f"column for each of {', '.join(plan.compared)} and a row for each point that is known of most of "
        "them. A cell is a short sentence that names its subject, with its numbers."
    )
    await open_from_quotes(draft, task, services, table * bool(plan.compared))
    return review


async def _outline(task: Task, services: Services) -> tuple[ReportPlan, dict[str, list[str]]]:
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
    """What the critic finds open is searched for, as a new section. It rereads a report that grew."""
    tried, review, grew = {*plan.sections, task.question}, Review(), True
    while True:
        if grew:
            review = await critique(task, _as_conversation(draft, task, services), services)
            draft.gaps += [gap for gap in review.open if gap not in tried]
        gap = next((gap for gap in (*review.open, *review.wanted) if gap not in tried), None)
        if not gap or draft.rounds >= services.rounds:
            return review
        tried.add(gap)
        part, seen = task_for(gap, task, draft, services)
        grew = await add_section(draft, dataclasses.replace(part, beside=plan.sections), seen, services)
        if draft.rounds >= services.rounds:
            return review


def _as_conversation(draft: Draft, task: Task, services: Services) -> list[Message]:
    """As if the model had written it in one reply."""
    report = _cut_to(services.writer.model.endpoint.context // 2, draft)
    return PROMPTS.messages("review", message=task.message, report=report) if report else []


def _cut_to(tokens: int, draft: Draft) -> str:
    """The report. If it is too long, its longest sections lose their last sentences."""
    sections = (
        [line for piece in pieces for line in _lines(piece)]
        for _, pieces in itertools.groupby(draft.pieces, lambda piece: piece.question)
    )
    lines = interleaved([(at, n, line) for n, line in enumerate(own)] for at, own in enumerate(sections))
    spent = itertools.accumulate(estimate_tokens(line) for *_, line in lines)
    return "\n".join(line for *_, line in sorted(lines[: sum(total <= tokens for total in spent)])).strip()


def _lines(piece: Piece) -> list[str]:
    heading = [f"\n## {piece.heading}"] * bool(piece.heading and piece.published)
    return [*heading, *(finding.text for finding in piece.published)]
