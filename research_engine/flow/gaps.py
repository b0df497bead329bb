"""What is still open is searched for again, in text that the model has not yet seen."""

import dataclasses

from research_engine.core.errors import ContextOverflowError
from research_engine.core.records import ReportPlan
from research_engine.flow.compose import compose, gather
from research_engine.flow.draft import Draft
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task
from research_engine.flow.select import Selection
from research_engine.flow.services import Services
from research_engine.flow.write import Answer
from research_engine.retrieval.collector import may_leave


async def research_gaps(
    draft: Draft, answer: Answer, plan: ReportPlan | None, rounds: int, services: Services
) -> None:
    """A round takes one gap. A report by outline gains a section, and any other answer is written again."""
    task, tried = answer.task, {*plan.sections, answer.task.question} if plan else set[str]()
    for _ in range(rounds if answer.conversation else 0):
        gaps = [*draft.missing, *draft.gaps, *[task.question] * (not draft.published)]
        if not (gap := next((gap for gap in gaps if gap not in tried), None)):
            return
        tried.add(gap)
        draft.rounds += 1
        services.events.emit("critique", "gaps", f"Researching a gap: {gap}", questions=[gap])
        seen = {passage for attempt in draft.attempts for passage in attempt.shown}
        computed = answer.evidence.calculation.evidence if answer.evidence.calculation else ()
        private = task.private or not may_leave(passage.document for passage in (*seen, *computed))
        searches = task.searches * (gap == task.question)
        part = Task(task.message, gap, searches=searches, private=private, heading=gap)
        if not (found := await gather(part, services, seen, share=1 / 2)).shown:
            continue
        if plan:
            await _add_section(draft, part, found, services)
        else:
            answer = await _write_again(draft, answer, gap, found, services)


async def _add_section(draft: Draft, part: Task, found: Selection, services: Services) -> None:
    before = len(draft.published)
    if (await compose(draft, part, found, Evidence(found.shown), services, opens=False)).missing:
        draft.put(part.question, [])  # what it wrote beside that would pass for the answer
    elif len(draft.published) > before:
        draft.missing = [gap for gap in draft.missing if gap != part.question]
        draft.gaps = [gap for gap in draft.gaps if gap != part.question]


async def _write_again(
    draft: Draft, answer: Answer, gap: str, found: Selection, services: Services
) -> Answer:
    """The earlier answer stays until the new one is whole, and for good if that has no opening."""
    evidence = Evidence([*answer.evidence.passages, *found.shown], answer.evidence.calculation)
    new = dataclasses.replace(draft, pieces=[], gaps=[])
    try:
        again = await compose(new, answer.task, found, evidence, services, opens=True, after=(answer, gap))
    except ContextOverflowError as overflow:
        services.collector.reading.notes.append(f"A gap could not be researched. {overflow}")
        return answer
    draft.revisions, draft.revised = new.revisions, new.revised
    if draft.published and not new.has_an_opening:
        return answer
    draft.pieces, draft.missing, draft.unconfirmed = new.pieces, new.missing, new.unconfirmed
    draft.gaps = [gap] * (bool(again.missing) and not new.missing)
    return again
