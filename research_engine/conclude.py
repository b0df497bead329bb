"""Close a run: decide whether it answered the question, and find where its sources disagree."""

from research_engine.draft import Draft
from research_engine.retrieval.passages import sentences
from research_engine.services import Services
from research_engine.threads import in_thread

RIVALS = 30  # of the best paragraphs, in which another view is looked for


async def conclude(draft: Draft, services: Services) -> None:
    ranked = list(dict.fromkeys(passage for piece in draft.pieces for passage in piece.candidates))
    for piece in (p for p in draft.sections if not any(finding.calculation for finding in p.findings)):
        others = (
            piece.candidates if piece.role == "answer" else [s for p in ranked[:RIVALS] for s in sentences(p)]
        )
        for pair in await in_thread(services.checker.disagreements, piece.cited, others):
            if pair not in draft.disagreements and pair[::-1] not in draft.disagreements:
                draft.disagreements.append(pair)
    published = [piece for piece in draft.pieces if piece.published]
    if not published and services.collector.failure:  # "not found" would be untrue: nobody looked
        raise services.collector.failure
    if published:
        answered = any(piece.answers for piece in published) and not draft.missing
        draft.status = "answered" if answered else "partial"
