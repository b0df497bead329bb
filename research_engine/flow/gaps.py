"""What is still open is searched for again, in text that the model has not yet seen."""

import dataclasses
from collections.abc import Sequence

from research_engine.core.errors import ContextOverflowError
from research_engine.core.records import Passage
from research_engine.flow.calculate import evidence_for
from research_engine.flow.compose import compose, gather
from research_engine.flow.critique import Review
from research_engine.flow.draft import Draft, Piece
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task
from research_engine.flow.select import Selection
from research_engine.flow.services import Services
from research_engine.flow.write import Answer
from research_engine.inference.chat_text import estimate_tokens
from research_engine.retrieval.collector import may_leave
from research_engine.retrieval.passages import sentences

ADDED_WORDS = 120
REPLY_TOKENS = 1200  # kept free for the answer that is written again, and its repair


async def research_gaps(draft: Draft, answer: Answer, review: Review, services: Services) -> None:
    """A round takes one gap, and has the answer written again. A round that is left goes to what the critic
    merely wanted, which gets a section. A slow server has no time for that."""
    task, tried = answer.task, set[str]()
    for _ in range(services.rounds if answer.conversation else 0):
        gaps = [*draft.missing, *draft.gaps, *[task.question] * (not draft.published)]
        if not (gap := next((gap for gap in gaps if gap not in tried), None)):
            break
        tried.add(gap)
        part, seen = task_for(gap, task, draft, services)
        if (found := await gather(part, services, seen, _share_left(answer, services))).shown:
            answer = await _write_again(draft, answer, gap, found, services)
    for wanted in review.wanted if services.writer.scale > 1 and draft.rounds < services.rounds else ():
        part, seen = task_for(wanted, task, draft, services)
        await add_section(draft, dataclasses.replace(part, words=ADDED_WORDS), seen, services, share=1 / 2)


def _share_left(answer: Answer, services: Services) -> float:
    """Half a budget, or what the answer's conversation has room for."""
    used = sum(estimate_tokens(message["content"]) for message in answer.conversation)
    room = services.writer.model.endpoint.context - used - REPLY_TOKENS
    return min(1 / 2, max(1 / 8, room / services.writer.budget))


async def add_section(
    draft: Draft, part: Task, seen: set[Passage], services: Services, share: float = 1
) -> bool:
    """Whether there was anything to add."""
    before, found = len(draft.published), await gather(part, services, seen, share)
    evidence = await evidence_for(part.question, found, services)
    part = knowing(draft.pieces, part, services)
    if (await compose(draft, part, found, evidence, services, opens=False)).missing:
        draft.put(part.question, [])  # what it wrote beside that would pass for the answer
    if grew := len(draft.published) > before:
        draft.gaps = [gap for gap in draft.gaps if gap != part.question]
    return grew


def knowing(written: Sequence[Piece], part: Task, services: Services) -> Task:
    """Where sources are few, each section is shown the same ones. A slow server has no time to read this."""
    chars = services.writer.budget if services.writer.scale > 1 else 0  # a quarter as many tokens
    said = (" ".join(finding.text for finding in piece.prose) for piece in written)
    return dataclasses.replace(part, said="\n".join(text[: chars // len(written)] for text in said).strip())


def task_for(gap: str, task: Task, draft: Draft, services: Services) -> tuple[Task, set[Passage]]:
    """Begin a round. With it comes what the model has read, and had read when it worded the gap."""
    draft.rounds += 1
    services.events.emit("critique", "gaps", f"Researching a gap: {gap}", questions=[gap])
    seen = {passage for attempt in draft.attempts for passage in attempt.shown}
    private = task.private or not may_leave(passage.document for passage in seen)
    searches = (gap, *task.searches * (gap == task.question))
    return Task(
        task.message, gap, searches=searches, products=task.products, private=private, heading=gap
    ), seen


async def _write_again(
    draft: Draft, answer: Answer, gap: str, found: Selection, services: Services
) -> Answer:
    """The earlier answer stays until the new one is whole, and for good if that has no opening.

    The gap stays too, unless the new answer quotes what was found for it."""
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
    draft.pieces, draft.unconfirmed = new.pieces, new.unconfirmed
    added = {sentence for passage in found.shown for sentence in sentences(passage)}
    quotes_it = any(added.intersection(finding.evidence) for finding in new.published)
    closed = not again.missing and (quotes_it or gap == answer.task.question)
    draft.missing, draft.gaps = new.missing, [gap] * (not (closed or new.missing))
    return again
