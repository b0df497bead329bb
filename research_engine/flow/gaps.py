"""What is still open is searched for again, in text that the model has not yet seen."""

import dataclasses

from research_engine.core.errors import ContextOverflowError
from research_engine.core.records import Passage
from research_engine.flow.compose import compose, gather
from research_engine.flow.draft import Draft
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task
from research_engine.flow.select import Selection
from research_engine.flow.services import Services
from research_engine.flow.write import Answer
from research_engine.retrieval.collector import may_leave


async def research_gaps(draft: Draft, answer: Answer, services: Services) -> None:
    """A round takes one gap, and has the answer written again."""
    task, tried = answer.task, set[str]()
    for _ in range(services.rounds if answer.conversation else 0):
        gaps = [*draft.missing, *draft.gaps, *[task.question] * (not draft.published)]
        if not (gap := next((gap for gap in gaps if gap not in tried), None)):
            return
        tried.add(gap)
        part, seen = task_for(gap, task, draft, services)
        if (found := await gather(part, services, seen, share=1 / 2)).shown:
            answer = await _write_again(draft, answer, gap, found, services)


def task_for(gap: str, task: Task, draft: Draft, services: Services) -> tuple[Task, set[Passage]]:
    """Begin a round. With it comes what the model has read, and had read when it worded the gap."""
    draft.rounds += 1
    services.events.emit("critique", "gaps", f"Researching a gap: {gap}", questions=[gap])
    seen = {passage for attempt in draft.attempts for passage in attempt.shown}
    private = task.private or not may_leave(passage.document for passage in seen)
    searches = task.searches * (gap == task.question)
    return Task(task.message, gap, searches=searches, private=private, heading=gap), seen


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
