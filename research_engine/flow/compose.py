"""One task, from its search to its checked pieces. A report, a section and a gap all go this way."""

import dataclasses
from collections.abc import Collection

from research_engine.checking.grounding import grounding_score
from research_engine.core.records import Passage
from research_engine.core.threads import in_thread
from research_engine.flow import snapshots
from research_engine.flow.draft import Attempt, Draft
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task
from research_engine.flow.publish import opens_well, pieces_of
from research_engine.flow.repair import failures, repair
from research_engine.flow.search import search
from research_engine.flow.select import Selection, select
from research_engine.flow.services import Services
from research_engine.flow.write import Answer, write, write_again
from research_engine.retrieval.outline import in_order, interleaved
from research_engine.retrieval.sections import first_fitting

OPENING_WORDS = 70  # at the smallest budget
TABLE_WORDS = 210


async def gather(
    task: Task, services: Services, seen: Collection[Passage] = (), share: float = 1
) -> Selection:
    """Search, and select up to that share of the budget."""
    await search(task, services)
    await services.collector.reader.take_up(list(dict.fromkeys(quote.document for quote in task.cited)))
    budget, scale = round(share * services.writer.budget), services.writer.scale
    selection = await in_thread(select, task, services.finder, budget, scale, seen)
    snapshots.chosen(services.events, task.question, selection.shown, selection.ranked)
    return selection


async def compose(
    draft: Draft,
    task: Task,
    selection: Selection,
    evidence: Evidence,
    services: Services,
    *,
    opens: bool,
    after: tuple[Answer, str] | None = None,
) -> Answer:
    """Write, check and repair. With `opens`, it is the answer to the message.

    `after` is an earlier answer and its gap, for which the evidence has grown.
    """
    earlier = draft.published

    def keep(answer: Answer) -> None:
        draft.put(task.question, pieces_of(answer, opens, earlier, services.settings.allow_unverified))

    keep(
        answer := await (
            write_again(*after, evidence, services) if after else write(task, evidence, services)
        )
    )
    draft.attempts.append(Attempt(task.question, selection.ranked, answer.evidence.passages, answer.written))
    snapshots.drafted(services.folder, services.request.question, draft)
    for _ in range(2 if opens and not after and services.request.depth != "quick" else 1):
        if not (failed := failures(answer)) or answer.declines:
            break
        keep(answer := await repair(answer, services))
        mended = len(failures(answer)) < len(failed)
        draft.revisions, draft.revised = draft.revisions + 1, draft.revised or mended
        if not mended or (grounding_score([f for _, f in answer.checked]) or 0) >= services.request.threshold:
            break
    if opens:
        draft.missing = list(dict.fromkeys(answer.missing))
        draft.unconfirmed = not (services.settings.allow_unverified or answer.declines or opens_well(answer))
        is_a_report = services.request.depth != "quick" and len(draft.pieces) > 1
        if is_a_report and draft.has_an_opening:  # the critic says which of them the asker needs
            draft.missing = []
    return answer


async def open_from_quotes(draft: Draft, task: Task, services: Services, more: str = "") -> None:
    """The opening of a report in parts comes last, from the quotes that they rest on. It may have `more`."""
    quotes, points = dict[object, list[Passage]](), dict[str, str]()
    for piece in draft.pieces:
        for finding in piece.prose:
            quotes.setdefault((piece.question, finding.cell and finding.cell[0]), []).extend(finding.evidence)
            if not finding.cell:  # a survey's first row does not speak for the rest
                points.setdefault(piece.question, finding.text)
    shown = in_order(first_fitting(interleaved(quotes.values()), services.writer.budget))
    words = min(10 * round(OPENING_WORDS * services.writer.scale / 10), 2 * OPENING_WORDS)
    wishes = (
        *["\n".join(["The report's sections are written, and begin:", *points.values()])] * bool(points),
        f"Write only the report's opening: a paragraph of about {words} words that answers each thing "
        f"asked, the main one first, with its main reason. {more}".strip(),
    )
    opening = dataclasses.replace(task, words=words + TABLE_WORDS * bool(more), wishes=wishes)
    computed = next(
        (f for f in draft.published if f.calculation and not (f.calculation.formula or f.cell)), None
    )
    await compose(draft, opening, Selection(shown), Evidence(shown, computed), services, opens=True)
    draft.pieces.sort(key=lambda piece: piece.question != task.question)
